package orchestrate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/plan"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Env is the orchestrator as one environment sees it.
type Env struct {
	o       *Orchestrator
	name    string
	store   *store.Env
	planner *plan.Planner
	// trial is a template that only this Env knows, or nil.
	trial *tosca.Template
}

// Env is one environment. It costs no round trip.
func (o *Orchestrator) Env(name string) *Env {
	e := &Env{o: o, name: name, store: o.store.Env(name)}
	e.planner = &plan.Planner{Check: o.runner.Check,
		Reader: e.store, Inventory: e.store, Catalog: e,
		Invoke: func(ctx context.Context, service string, f *tosca.Function, args []tosca.Value) (tosca.Value, error) {
			return o.runner.Invoke(ctx, name, service, f, args)
		},
	}
	return e
}

// Demands is the planner's, for the matcher to explain.
func (e *Env) Demands(ctx context.Context, service string, request *topology.Request, address topology.Address, requirement string) (matcher.Request, error) {
	return e.planner.Demands(ctx, service, request, address, requirement)
}

// contain turns a panic into an error. Stored work is tried again after a restart, so a fault that one
// template sets off would otherwise keep the server down for all.
func (e *Env) contain(err *error) {
	if fault := recover(); fault != nil {
		e.o.config.Logger.Error("panic", "environment", e.name, "fault", fault, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error (the server's log has more): %v", fault)
	}
}

// racing repeats an attempt to plan and commit until no other change gets in between. After the first
// conflict racers take turns, so each plans on what the one before it stored.
func (e *Env) racing(ctx context.Context, attempt func() error) error {
	err := attempt()
	for errors.Is(err, store.ErrConflict) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err = e.store.WithPlacementLock(ctx, attempt)
	}
	return err
}

// doubtTime is how long a request waits to learn what became of a commit whose reply was lost.
const doubtTime = 20 * time.Second

// write stores a write that a client may be waiting for, so it fails at once if the database is away.
func (e *Env) write(ctx context.Context, w *store.Write) error {
	ctx = context.WithoutCancel(ctx)
	w.ID = topology.NewID()
	after, err := e.store.Advance(ctx, w)
	if errors.Is(err, store.ErrUnknownOutcome) && (w.Run != nil || w.Receipt != nil) {
		patience, cancel := context.WithTimeout(e.o.operating, doubtTime)
		defer cancel()
		doubt := err
		if after, err = e.advance(patience, w); errors.Is(err, store.ErrUnavailable) {
			err = doubt
		}
	}
	if err == nil {
		e.wrote(w, after)
	}
	return err
}

// advance stores a write exactly once, waiting for the database until patience ends.
func (e *Env) advance(patience context.Context, w *store.Write) (after store.Aftermath, err error) {
	err = persist(patience, func() (err error) {
		after, err = e.store.Advance(context.WithoutCancel(patience), w)
		return err
	})
	return after, err
}

// wrote clears away what a write deleted, and then wakes all whom it concerns.
func (e *Env) wrote(w *store.Write, after store.Aftermath) {
	o := e.o
	if after.Deleted {
		o.complain("removing a service's work folders", o.runner.RemoveService(e.name, w.Service), "service", w.Service)
		o.complain("reporting an undeploy", e.store.ReportUndeployed(o.alive, o.config.Server, w.Service), "service", w.Service)
	} else {
		instances, _ := w.Removed()
		for _, id := range instances {
			o.complain("removing a work folder", o.runner.RemoveInstance(e.name, w.Service, id), "service", w.Service)
		}
	}
	if w.Run != nil && w.Run.State.Ended() {
		o.config.RunEnded(e.name, w.Run)
		o.config.Logger.Info("run ended", "environment", e.name, "service", w.Service, "run", w.Run.ID, "verb", w.Run.Verb,
			"state", w.Run.State, "steps", w.Run.Steps, "took", w.Run.Ended.Sub(w.Run.Created))
		o.ended.raise(e.name)
	}
	o.changed.raise(e.name)
	for _, service := range after.Attend {
		o.kick(store.ServiceName{Env: e.name, Service: service})
	}
}
