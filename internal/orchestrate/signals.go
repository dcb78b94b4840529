package orchestrate

import "sync"

// signals wake all who wait for news of an environment. The zero value is ready.
type signals struct {
	mutex    sync.Mutex
	channels map[string]chan struct{}
}

// next returns a channel that the next raise closes.
func (s *signals) next(env string) <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.channels == nil {
		s.channels = map[string]chan struct{}{}
	}
	if s.channels[env] == nil {
		s.channels[env] = make(chan struct{})
	}
	return s.channels[env]
}

func (s *signals) raise(env string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if channel := s.channels[env]; channel != nil {
		close(channel)
		delete(s.channels, env)
	}
}

func (s *signals) raiseAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, channel := range s.channels {
		close(channel)
	}
	clear(s.channels)
}
