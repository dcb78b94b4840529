package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"example.com/inventory/internal/operation/place"
)

// session is the helper's side of one server's connection.
type session struct {
	*wire[reply]
	helper *helper
	policy Policy
	cells  [2]*cell // without and with the network

	stepsMu sync.Mutex
	steps   map[uint64]*step
	running sync.WaitGroup
}

// step is a command in flight. Its process leads a session, by which its children are known.
type step struct {
	pid     int
	keep    string
	started time.Time
	exited  chan syscall.WaitStatus
	// Guarded by the session's lock.
	stopped bool
	failure string
}

// maxBurst bounds how many steps are started before a request to stop one is looked at.
const maxBurst = 64

// receive passes requests on until the connection or the session ends.
func (s *session) receive(requests chan<- request, done <-chan struct{}) {
	defer close(requests)
	for {
		var r request
		if s.in.Decode(&r) != nil {
			return
		}
		select {
		case requests <- r:
		case <-done:
			return
		}
	}
}

// startAll enters each cell once, since passing work between threads takes as long as a fork.
func (s *session) startAll(burst []request) {
	for which, network := range [...]bool{false, true} {
		launches := slices.DeleteFunc(slices.Clone(burst), func(r request) bool { return r.Launch == nil || r.Launch.Network != network })
		if len(launches) == 0 {
			continue
		}
		var unconfinable error
		if s.cells[which] == nil {
			s.cells[which], unconfinable = s.helper.cell(s.policy, network)
		}
		s.cells[which].do(func() {
			for _, r := range launches {
				err := unconfinable
				if err == nil {
					err = s.start(r.Step, *r.Launch)
				}
				if err != nil {
					s.send(reply{Step: r.Step, Ended: true, Failure: err.Error()})
				}
			}
		})
	}
}

// start forks from the calling thread.
func (s *session) start(id uint64, l launch) error {
	stdout, outEnd, err := outputPipe()
	if err != nil {
		return err
	}
	defer syscall.Close(outEnd)
	stderr, errEnd, err := outputPipe()
	if err != nil {
		syscall.Close(stdout)
		return err
	}
	defer syscall.Close(errEnd)

	st := &step{keep: l.Keep, started: time.Now(), exited: make(chan syscall.WaitStatus, 1)}
	if err := s.fork(st, l, outEnd, errEnd); err != nil {
		syscall.Close(stdout)
		syscall.Close(stderr)
		return err
	}
	s.stepsMu.Lock()
	s.steps[id] = st
	s.stepsMu.Unlock()
	s.running.Go(func() { s.follow(id, st, stdout, stderr) })
	return nil
}

func (s *session) fork(st *step, l launch, stdout, stderr int) error {
	program, err := lookPath(l.Args[0], s.policy.searchPath())
	if err != nil {
		return err
	}
	h := s.helper
	h.mu.Lock() // so that the step is known before it can be reaped
	defer h.mu.Unlock()
	st.pid, err = syscall.ForkExec(program, l.Args, &syscall.ProcAttr{
		Dir: l.Dir, Env: l.Env, Files: []uintptr{h.null.Fd(), uintptr(stdout), uintptr(stderr)},
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if errors.Is(err, syscall.E2BIG) {
		return fmt.Errorf("the inputs are too large for environment variables (%s); pass large data as an artifact", largest(l.Env))
	} else if err != nil {
		return fmt.Errorf("starting %s: %w", program, err)
	}
	limitProcess(st.pid, s.policy.Memory)
	h.steps[st.pid], h.childless = st, false
	h.forked.Signal()
	return nil
}

func largest(env []string) string {
	var top string
	for _, entry := range env {
		if len(entry) > len(top) {
			top = entry
		}
	}
	name, value, _ := strings.Cut(top, "=")
	return fmt.Sprintf("%s has %d bytes", name, len(value))
}

// follow relays a step's output, and reports its end once all that its process wrote is sent.
func (s *session) follow(id uint64, st *step, stdout, stderr int) {
	outputs := [2]output{
		{fd: stdout, open: &s.helper.pipes, send: func(data []byte) { s.send(reply{Step: id, Stdout: data}) }},
		{fd: stderr, open: &s.helper.pipes, send: func(data []byte) { s.send(reply{Step: id, Stderr: data}) }},
	}
	var status syscall.WaitStatus
	select {
	case status = <-st.exited:
	case <-time.After(relayDelay):
		outputs[0].startRelay()
		outputs[1].startRelay()
		status = <-st.exited
	}

	s.stepsMu.Lock()
	delete(s.steps, id)
	end := reply{Step: id, Ended: true, Status: status.ExitStatus(), Failure: st.failure}
	stopped := st.stopped
	s.stepsMu.Unlock()
	if stopped {
		signalSession(st.pid, syscall.SIGKILL)
	}
	if status.Signaled() {
		end.Status = 128 + int(status.Signal())
	}
	outputs[0].finish()
	outputs[1].finish()
	s.send(end)
}

// stop asks a step to end, and kills it if it does not.
func (s *session) stop(id uint64) {
	s.signal(id, syscall.SIGTERM, "")
	time.AfterFunc(place.Grace, func() { s.signal(id, syscall.SIGKILL, "") })
}

func (s *session) signal(id uint64, sig syscall.Signal, failure string) {
	s.stepsMu.Lock()
	defer s.stepsMu.Unlock()
	if st := s.steps[id]; st != nil {
		st.stopped = true
		if failure != "" {
			st.failure = failure
		}
		if sig == syscall.SIGTERM && st.keep != "" {
			sig = syscall.SIGINT // which a tool's plug-ins leave to the tool
		}
		signalSession(st.pid, sig)
	}
}

// inFlight returns the steps that have run for at least so long, by process.
func (s *session) inFlight(age time.Duration) map[int]uint64 {
	s.stepsMu.Lock()
	defer s.stepsMu.Unlock()
	found := map[int]uint64{}
	for id, st := range s.steps {
		if time.Since(st.started) >= age {
			found[st.pid] = id
		}
	}
	return found
}

// abandon ends the steps in flight, and returns the files that they were to keep.
func (s *session) abandon() (keeping []string) {
	s.stepsMu.Lock()
	steps := maps.Clone(s.steps)
	s.stepsMu.Unlock()
	for id, st := range steps {
		if st.keep == "" {
			s.signal(id, syscall.SIGKILL, "")
		} else {
			s.stop(id)
			keeping = append(keeping, st.keep)
		}
	}
	s.running.Wait()
	return keeping
}
