package orchestrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/plan"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// An operation that may be tried again waits firstBackOff, then twice as long each time.
const (
	firstBackOff = time.Second
	maxBackOff   = 30 * time.Second
)

// result is what became of an Operate or Evaluate step.
type result struct {
	step    *step
	outcome topology.Outcome
	err     error
	skipped bool
	retries int
	// beside says that it may have left files or processes beside this server.
	beside bool
}

// launch runs a step whose start is stored. Its goroutine reads only what never changes of the step.
func (x *execution) launch(s *step) {
	x.inFlight++
	log := x.logs.of(s.report)
	go func() {
		ctx, span := x.env.o.config.Tracer.Start(x.ctx, "step")
		r := result{step: s}
		r.err = x.perform(ctx, &r, log)
		if span.IsRecording() {
			describe(span, s, r.err)
		}
		span.End()
		x.results <- r
	}()
}

func describe(span trace.Span, s *step, failure error) {
	span.SetAttributes(attribute.String("inventory.step", s.Title()))
	if failure != nil {
		span.SetStatus(codes.Error, "the step failed")
	}
}

func (x *execution) perform(ctx context.Context, r *result, log *stepLog) (err error) {
	defer x.env.contain(&err)
	job, err := x.prepare(ctx, r.step)
	if err != nil {
		return err
	}
	if r.skipped = job.Skip; job.Skip {
		return nil
	}
	var outputs tosca.Values
	for pause := firstBackOff; r.step.Kind == topology.Operate; pause = min(2*pause, maxBackOff) {
		if outputs, err = x.operate(ctx, r, job, log); err == nil {
			break
		}
		if r.retries == r.step.Retries || ctx.Err() != nil {
			return err
		}
		fmt.Fprintf(log, "[attempt %d of %d failed; trying again in %s]\n", r.retries+1, r.step.Retries+1, pause)
		if !sleep(ctx, pause) {
			return err
		}
		r.retries++
	}
	// The operation has run, so its outcome is worth storing even if the run is stopping.
	alive := trace.ContextWithSpan(x.env.o.alive, trace.SpanFromContext(ctx))
	return persist(alive, func() (err error) {
		r.outcome, err = x.env.planner.Conclude(alive, job, outputs)
		return err
	})
}

func (x *execution) prepare(ctx context.Context, s *step) (job *plan.Job, err error) {
	defer x.env.contain(&err)
	err = persist(ctx, func() (err error) {
		job, err = x.env.planner.Prepare(ctx, s.part.Service, s.Step)
		return err
	})
	return job, err
}

// operate makes one attempt at an operation.
func (x *execution) operate(ctx context.Context, r *result, job *plan.Job, log *stepLog) (tosca.Values, error) {
	o, s, service := x.env.o, r.step, r.step.part.Service
	call := operation.Call{
		Environment: x.env.name, Service: service.Name, Instance: s.Instance, Target: s.Target, Hosts: job.Hosts,
		Operation: job.Operation, StepKey: s.part.Key + "-" + strconv.Itoa(s.position),
		Implementation: job.Implementation, Artifacts: job.Artifacts,
		Context: job.Context, Inputs: job.Inputs, Outputs: job.Outputs, Grants: service.Spec.Grants, Log: log,
		Secrets:  tosca.MapValue(service.Spec.Inputs).Secrets(),
		Topology: func(ctx context.Context) (*operation.Topology, error) { return x.env.topology(ctx, service.Name) },
	}
	if o.runner.KeepsState(job.Implementation) {
		if err := x.addState(ctx, &call, cmp.Or(s.Relationship, s.Instance.ID)); err != nil {
			return nil, err
		}
	}
	if err := acquire(ctx, o.operations); err != nil {
		return nil, err
	}
	defer func() { <-o.operations }()
	ran, err := o.runner.Run(ctx, call)
	r.beside = r.beside || ran.BesideServer
	return ran.Outputs, err
}

// addState gives a call what its tool last saved for an instance or a relationship, and a way to save more.
func (x *execution) addState(ctx context.Context, call *operation.Call, id string) error {
	o := x.env.o
	call.SaveState = func(state []byte) error {
		return persist(o.alive, func() error { return x.env.store.SaveToolState(o.alive, x.id, o.holder, id, state) })
	}
	return persist(ctx, func() (err error) {
		call.State, err = x.env.store.ToolState(ctx, call.Service, id)
		return err
	})
}

// conclude puts a result in the batch. A step that the run's stopping cut short stays as it was stored.
func (x *execution) conclude(r result) {
	x.inFlight--
	s, config := r.step, &x.env.o.config
	s.report.Attempts += r.retries
	if r.beside {
		x.batch.Edits = append(x.batch.Edits, x.homes.settle(s.Instance.ID, config.Server)...)
	}
	switch {
	case r.err != nil && x.ctx.Err() != nil:
		return
	case r.err != nil:
		x.fail(s, r.err)
		x.log.Warn("step failed", "step", s.Title(), "error", r.err)
	case r.skipped:
		x.passOver(s)
	default:
		x.succeed(s, topology.StepSucceeded)
		x.keep(r.outcome)
	}
	if s.Kind == topology.Operate {
		config.StepEnded(x.env.name, s.report.State, s.report.Ended.Sub(s.report.Started))
	}
}

func (x *execution) keep(outcome topology.Outcome) {
	x.batch.Edits = append(x.batch.Edits, outcome.Edits...)
	x.batch.Tasks = append(x.batch.Tasks, outcome.Tasks...)
	if outcome.Outputs != nil {
		x.batch.Outputs = outcome.Outputs
	}
	if len(outcome.Results) > 0 {
		results := tosca.Values{}
		maps.Copy(results, x.run.Results)
		maps.Copy(results, outcome.Results)
		x.run.Results = results
	}
}
