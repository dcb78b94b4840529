package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// errCancelled stops a run for good. One that stops with context.Canceled or store.ErrFenced is left
// for another server, and any other cause fails it.
var errCancelled = errors.New("the run was cancelled")

const (
	// stepsPerWrite bounds a transaction.
	stepsPerWrite = 5000
	// logDelay is how long a log may wait for a write to share.
	logDelay = 200 * time.Millisecond
	// lingerTime is how long an outcome may wait for others while most of a run's slots are still busy.
	lingerTime = 25 * time.Millisecond
)

// execution carries one run out. One goroutine owns it and makes all its writes: it gathers what has
// happened since the last into one transaction, and starts the steps which that has recorded as begun.
type execution struct {
	lane *lane
	env  *Env
	id   string
	log  *slog.Logger
	span trace.Span
	// ctx ends, with a cause, when steps in flight must stop.
	ctx  context.Context
	stop context.CancelCauseFunc
	// Other goroutines reach it only through these.
	results chan result
	poked   chan struct{}
	over    chan struct{}
	logs    *logBuffer
	fence   atomic.Int64

	run topology.Run
	schedule
	homes homes
	// batch is the next write, and touched the steps that it reports.
	batch   store.Write
	touched []*step
}

func (l *lane) newExecution(ctx context.Context, run *topology.Run, fence int64, parts []*store.Part, reports []topology.StepReport) *execution {
	o := l.env.o
	x := &execution{
		lane: l, env: l.env, id: run.ID, run: *run, logs: newLogBuffer(), homes: newHomes(),
		log:     o.config.Logger.With("environment", l.env.name, "service", l.service, "run", run.ID),
		results: make(chan result, o.config.Parallelism), poked: make(chan struct{}, 1), over: make(chan struct{}),
	}
	x.fence.Store(fence)
	ctx, x.span = o.config.Tracer.Start(trace.ContextWithSpanContext(o.operating, trace.SpanContextFromContext(ctx)), "run",
		trace.WithAttributes(attribute.String("inventory.environment", l.env.name), attribute.String("inventory.service", l.service),
			attribute.String("inventory.run", run.ID), attribute.String("inventory.verb", string(run.Verb))))
	x.ctx, x.stop = context.WithCancelCause(ctx)
	x.restore(parts, reports)
	if run.Cancelling {
		x.stop(errCancelled)
	}
	return x
}

// hear takes what a survey found of the run.
func (x *execution) hear(stored store.RunningRun) {
	switch {
	case stored.Holder != x.env.o.holder && stored.Fence > x.fence.Load():
		x.stop(store.ErrFenced)
	case stored.Cancelling:
		x.stop(errCancelled)
	}
	nudge(x.poked)
}

func (x *execution) carryOut() {
	defer x.span.End()
	if err := x.work(); err != nil {
		x.stop(err)
	}
	for x.inFlight > 0 {
		x.conclude(<-x.results)
	}
	w, after, err := x.leave()
	x.stop(nil)
	if err == nil {
		x.env.wrote(w, after)
	} else {
		x.log.Warn("leaving a run to another server or a later try", "error", err)
	}
	x.env.o.running.Add(-1)
	x.lane.execution.Store(nil)
	close(x.over)
	if err == nil {
		x.lane.kick()
	}
}

// work returns when there is nothing more that this server can start.
func (x *execution) work() (err error) {
	defer x.env.contain(&err)
	for x.ctx.Err() == nil {
		if err := x.homes.locate(x); err != nil {
			return err
		}
		more := x.advance()
		draining := x.env.o.accepting.Err() != nil
		var starting []*step
		if !draining {
			starting = x.admit()
		}
		if idle := x.inFlight+len(starting) == 0 && !more; idle && (draining || x.stalled()) {
			return nil
		}
		if err := x.flush(); err != nil {
			return err
		}
		for _, s := range starting {
			x.launch(s)
		}
		if len(x.changes) > 0 && !draining {
			err = x.change()
		} else if !more {
			err = x.wait(draining)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wait returns when something has happened that may let steps start, or there are logs to store.
func (x *execution) wait(draining bool) error {
	var drain <-chan struct{}
	if !draining {
		drain = x.env.o.accepting.Done()
	}
	for logged := (<-chan time.Time)(nil); ; {
		select {
		case r := <-x.results:
			x.conclude(r)
			x.gather()
			return nil
		case <-x.poked:
			if len(x.awaiting) > 0 && !draining {
				return x.attendTasks()
			}
		case <-x.logs.filled:
			if logged == nil {
				logged = time.After(logDelay)
			}
		case <-logged:
			return nil
		case <-drain:
			return nil
		case <-x.ctx.Done():
			return nil
		}
	}
}

// gather takes the results that have come, and lingers for more while enough operations are in flight
// to keep the machine busy. A write costs about as much as a short script.
func (x *execution) gather() {
	linger := time.After(lingerTime)
	for x.inFlight > x.env.o.config.Parallelism/4 || len(x.results) > 0 {
		select {
		case r := <-x.results:
			x.conclude(r)
		case <-linger:
			return
		}
	}
}

// flush stores the batch, if it holds anything.
func (x *execution) flush() error {
	if w := x.takeBatch(); len(w.Steps)+len(w.Logs)+len(w.Edits)+len(w.Settled) > 0 {
		return x.write(w)
	}
	return nil
}

// takeBatch returns the batch as a write of the run as it stands, and starts a new one.
func (x *execution) takeBatch() *store.Write {
	w, run := x.batch, x.run
	w.Service, w.Actor, w.Run, w.Holder, w.Logs = run.Service, run.Actor, &run, x.env.o.holder, x.logs.take()
	for _, s := range x.touched {
		w.Steps, s.touched = append(w.Steps, s.report), false
	}
	x.batch, x.touched = store.Write{}, x.touched[:0]
	return &w
}

// errUnstored is a write that the database refused, after which memory is ahead of the journal.
var errUnstored = errors.New("the run's progress could not be stored")

func (x *execution) write(w *store.Write) error {
	after, err := x.store(w)
	if err == nil {
		x.env.wrote(w, after)
	} else if w.Commit == nil && !errors.Is(err, store.ErrFenced) {
		x.unstored = fmt.Errorf("%w: %w", errUnstored, err)
	}
	return err
}

// store waits for the database for as long as the server lives.
func (x *execution) store(w *store.Write) (store.Aftermath, error) {
	w.ID, w.Fence = topology.NewID(), x.fence.Load()
	after, err := x.env.advance(trace.ContextWithSpan(x.env.o.alive, x.span), w)
	if err == nil {
		x.fence.Add(1)
	}
	return after, err
}

// leave makes the last write: it ends the run, or gives it to another server.
func (x *execution) leave() (w *store.Write, after store.Aftermath, err error) {
	cause := context.Cause(x.ctx)
	if errors.Is(cause, store.ErrFenced) || x.env.o.alive.Err() != nil {
		return nil, after, cause
	}
	if x.unstored == nil {
		if x.finished() || cause != nil && !errors.Is(cause, context.Canceled) {
			w = x.ending(cause)
		} else {
			w = x.takeBatch()
			w.Holder = x.homes.heir
		}
		if after, err = x.store(w); err == nil || transient(x.env.o.alive, err) {
			return w, after, err
		}
		x.unstored = fmt.Errorf("%w: %w", errUnstored, err)
	}
	return x.abandon()
}

// abandon fails the run as its journal has it, so that it can be resumed once the fault is mended.
func (x *execution) abandon() (w *store.Write, after store.Aftermath, err error) {
	parts, reports, err := x.env.store.Journal(x.env.o.alive, x.id)
	if err != nil {
		return nil, after, err
	}
	cause := x.unstored
	x.takeBatch()
	x.restore(parts, reports)
	w = x.ending(cause)
	after, err = x.store(w)
	return w, after, err
}

// ending gives the write that ends the run. The cause is why it stopped early, if it did.
func (x *execution) ending(cause error) *store.Write {
	if x.finished() && !errors.Is(cause, errUnstored) {
		cause = nil
	}
	x.run.State, x.run.Ended = topology.RunSucceeded, time.Now().UTC()
	if cause != nil || x.failed() {
		x.interrupt(cause)
		x.run.State, x.run.Error = topology.RunFailed, x.explain(cause)
		if errors.Is(cause, errCancelled) {
			x.run.State = topology.RunCancelled
		}
		x.span.SetStatus(codes.Error, string(x.run.State))
	}
	w := x.takeBatch()
	w.Closes = true
	var latest *topology.Service
	for _, p := range x.parts {
		if !p.over {
			w.Settled = append(w.Settled, store.Settlement{Tasks: p.Tasks, Error: x.run.Error})
		}
		if latest == nil || p.Service.Revision > latest.Revision {
			latest = p.Service
		}
	}
	w.Gone = latest != nil && latest.Spec.Gone
	return w
}
