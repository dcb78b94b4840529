package orchestrate

import (
	"context"
	"slices"
	"time"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// Wait returns the run once it has ended, or as it is after the time given or when the server stops.
func (e *Env) Wait(ctx context.Context, id string, atMost time.Duration) (*topology.Run, error) {
	timeout := time.After(atMost)
	for last := atMost <= 0; ; {
		ended := e.o.ended.next(e.name)
		run, err := e.store.Run(ctx, id)
		if run == nil || last {
			return run, err
		}
		// A run that is carried out here is read again only when it has cleared up after itself, however
		// many others end meanwhile.
		if x := e.o.execution(store.ServiceName{Env: e.name, Service: run.Service}); x != nil && x.id == id {
			ended = x.over
		} else if run.State.Ended() {
			return run, err
		}
		select {
		case <-ended:
		case <-timeout:
			last = true
		case <-e.o.alive.Done():
			last = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Steps returns all of a run's steps, by id.
func (e *Env) Steps(ctx context.Context, run string) ([]topology.StepReport, error) {
	parts, reports, err := e.store.Journal(ctx, run)
	for _, p := range parts {
		for position, step := range p.Steps {
			report := &reports[p.First+position]
			for _, before := range slices.Concat(step.After, step.Catch) {
				report.After = append(report.After, p.First+before)
			}
		}
	}
	return reports, err
}

// Changed returns a channel that is closed when the environment may have new events, steps or logs,
// from any server. Take it before reading, and take a new one each time.
func (e *Env) Changed() <-chan struct{} { return e.o.changed.next(e.name) }
