package orchestrate

import (
	"context"
	"errors"
	"sync/atomic"

	"example.com/inventory/internal/store"
)

// lane is one service as this process sees it. It exists only while something uses it.
type lane struct {
	env     *Env
	service string
	// deciding admits one goroutine at a time to start a run, so that requests to one server do not
	// plan against each other. The store settles races between servers.
	deciding  chan struct{}
	execution atomic.Pointer[execution]
	// due says that the service's time to be refreshed has come.
	due atomic.Bool

	// The orchestrator's mutex guards these.
	users           int
	kicked, working bool
}

func (l *lane) name() store.ServiceName {
	return store.ServiceName{Env: l.env.name, Service: l.service}
}

// withLane keeps a service's lane while use runs. It reports false if the server is draining.
func (o *Orchestrator) withLane(name store.ServiceName, use func(*lane)) bool {
	o.mutex.Lock()
	if o.accepting.Err() != nil {
		o.mutex.Unlock()
		return false
	}
	l := o.lanes[name]
	if l == nil {
		l = &lane{env: o.Env(name.Env), service: name.Service, deciding: make(chan struct{}, 1)}
		o.lanes[name] = l
		o.inUse.Add(1)
	}
	l.users++
	o.mutex.Unlock()
	defer l.leave()
	use(l)
	return true
}

func (l *lane) leave() {
	o := l.env.o
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if l.users--; l.users == 0 {
		delete(o.lanes, l.name())
		o.inUse.Done()
	}
}

// spawn runs work on a goroutine that keeps the lane.
func (l *lane) spawn(work func()) {
	l.env.o.mutex.Lock()
	l.users++
	l.env.o.mutex.Unlock()
	go func() {
		defer l.leave()
		work()
	}()
}

// inLane runs work while no other goroutine starts a run of the service.
func (e *Env) inLane(ctx context.Context, service string, work func(*lane) error) error {
	err := ErrDraining
	e.o.withLane(store.ServiceName{Env: e.name, Service: service}, func(l *lane) {
		err = l.decide(ctx, func() error { return work(l) })
	})
	return err
}

func (l *lane) decide(ctx context.Context, work func() error) error {
	if err := acquire(ctx, l.deciding); err != nil {
		return err
	}
	defer func() { <-l.deciding }()
	return work()
}

// execution returns the run of a service that this process is carrying out, or nil.
func (o *Orchestrator) execution(name store.ServiceName) *execution {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if l := o.lanes[name]; l != nil {
		return l.execution.Load()
	}
	return nil
}

// kick has a service look at what is stored for it.
func (o *Orchestrator) kick(name store.ServiceName) { o.withLane(name, (*lane).kick) }

func (l *lane) kick() {
	o := l.env.o
	o.mutex.Lock()
	idle := !l.working
	l.kicked, l.working = true, true
	o.mutex.Unlock()
	if idle {
		l.spawn(l.work)
	}
}

// takeKick reports whether the lane has been kicked since it was last asked.
func (l *lane) takeKick() bool {
	l.env.o.mutex.Lock()
	defer l.env.o.mutex.Unlock()
	l.working, l.kicked = l.kicked, false
	return l.working
}

// work answers kicks. Whatever fails here is still stored, and the next survey brings it back.
func (l *lane) work() {
	o := l.env.o
	for l.takeKick() {
		err := l.decide(o.accepting, func() error {
			if x := l.execution.Load(); x != nil {
				nudge(x.poked)
				return nil
			}
			if err := acquire(o.accepting, o.background); err != nil {
				return err
			}
			defer func() { <-o.background }()
			return l.env.racing(o.accepting, func() error { return l.next(o.accepting) })
		})
		if errors.Is(err, store.ErrFenced) {
			l.kick() // the queued run was cancelled, or another server started it
		} else {
			o.complain("starting a run", err, "environment", l.env.name, "service", l.service)
		}
	}
}

// next does the one thing that has waited longest. Its write kicks the lane again if more waits.
func (l *lane) next(ctx context.Context) error {
	turn, err := l.env.store.Turn(ctx, l.service, "")
	switch {
	case err != nil:
		return err
	case turn.Running != "":
		return l.adopt(ctx, turn.Running)
	case len(turn.Tasks) > 0 && (turn.Queued == 0 || turn.Tasks[0].Stamp < turn.Next):
		_, err := l.mend(ctx, turn)
		return err
	case turn.Queued > 0:
		return l.startQueued(ctx, turn)
	case l.due.Swap(false):
		return l.refresh(ctx)
	default:
		return nil
	}
}

// adopt goes on with a run whose server has died or let it go.
func (l *lane) adopt(ctx context.Context, id string) error {
	run, fence, err := l.env.store.Claim(ctx, id, l.env.o.lease())
	if run == nil {
		return err
	}
	parts, reports, err := l.env.store.Journal(ctx, id)
	if errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
		return err
	}
	x := l.newExecution(ctx, run, fence, parts, reports)
	x.log.Info("going on with a run")
	if err != nil {
		x.stop(err)
	}
	l.start(x)
	return nil
}

func (l *lane) start(x *execution) {
	l.execution.Store(x)
	l.env.o.running.Add(1)
	l.spawn(x.carryOut)
}
