package orchestrate

import (
	"bytes"
	"context"
	"time"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// refreshKey is the template metadata that sets how often a service is refreshed.
const refreshKey = "inventory.refresh"

// newRun gives the write of a run that does not exist yet.
func (l *lane) newRun(verb topology.Verb, actor string) *store.Write {
	run := &topology.Run{ID: topology.NewID(), Service: l.service, Verb: verb, Actor: actor, State: topology.RunQueued, Created: time.Now().UTC()}
	return &store.Write{Service: l.service, Actor: actor, Run: run}
}

// draft adds to a write what a submission does.
func (e *Env) draft(ctx context.Context, w *store.Write, turn *store.Turn, submission store.Submission) error {
	if err := e.draftSteps(ctx, w, turn, submission); err != nil {
		return err
	}
	if submission.Expect != nil && !bytes.Equal(submission.Expect, planFingerprint(w.Plan)) {
		return topology.Refuse(topology.StalePlan, "the saved plan is stale: %s or what it uses has changed since it was made; plan again", w.Service)
	}
	return nil
}

func (e *Env) draftSteps(ctx context.Context, w *store.Write, turn *store.Turn, submission store.Submission) (err error) {
	if submission.Request.Verb == topology.Resume {
		return e.draftResume(ctx, w, turn, submission.Skip)
	}
	plan, err := e.plan(ctx, submission.Request)
	if err != nil {
		return err
	}
	addPlan(w, turn, plan)
	switch submission.Request.Verb {
	case topology.Deploy, topology.Update, topology.Rollback, topology.Add:
		if w.Commit != nil {
			w.Refresh, err = e.admitTemplate(ctx, &w.Commit.Service.Spec)
		}
	default:
	}
	return err
}

func (e *Env) plan(ctx context.Context, request *topology.Request) (plan *topology.Plan, err error) {
	defer e.contain(&err)
	ctx, span := e.o.config.Tracer.Start(ctx, "plan")
	defer span.End()
	return e.planner.Plan(ctx, request)
}

// admitTemplate refuses a template that lacks artifacts, and returns when its service is to be refreshed.
func (e *Env) admitTemplate(ctx context.Context, spec *topology.Spec) (*store.Schedule, error) {
	template, err := e.Template(ctx, spec.Template, spec.Additions)
	if err != nil {
		return nil, err
	}
	if err := ingest.Deployable(template).Err(); err != nil {
		return nil, &topology.Refusal{Code: topology.Invalid, Err: err}
	}
	own := template.Metadata[refreshKey]
	if own.Kind() == tosca.Absent {
		return &store.Schedule{Every: e.o.config.Refresh}, nil
	}
	every, err := time.ParseDuration(own.Reveal())
	if err != nil || every != 0 && every < time.Second {
		return nil, topology.Refuse(topology.Invalid, "the metadata %s is %s, but must be a duration of 1s or more, such as 90s or 5m, or 0 for never", refreshKey, own.Quoted())
	}
	return &store.Schedule{Every: every, Own: true}, nil
}

// addPlan adds a plan's commit and steps to a write. The part follows the steps that its run has.
func addPlan(w *store.Write, turn *store.Turn, plan *topology.Plan) {
	w.Turn, w.Plan = turn, plan
	if plan.Commit.Service == nil {
		return
	}
	w.Commit, w.Tasks = &plan.Commit, plan.Commit.Tasks
	w.Parts = []*store.Part{{
		Key: topology.NewID(), First: w.Run.Steps, Parent: store.NoParent,
		Service: plan.Commit.Service, Steps: plan.Steps, Tasks: awaitedIDs(w.Taken),
	}}
	w.Run.Steps += len(plan.Steps)
	w.Run.Revision = plan.Commit.Service.Revision
}

// planFingerprint covers what a reader of the plan agreed to. It leaves out ids, which are new each
// time, and the revision, which a refresh moves on.
func planFingerprint(plan *topology.Plan) []byte {
	agreed := struct {
		Changes      []topology.Difference
		Notes, Steps []string
		Links        []string
		Spec         topology.Spec
		Nodes        map[topology.NodePath]topology.Indexes
	}{Changes: plan.Changes, Notes: plan.Notes}
	for n := range plan.Steps {
		agreed.Steps = append(agreed.Steps, plan.Steps[n].Title())
	}
	for _, r := range plan.Commit.Link {
		agreed.Links = append(agreed.Links, r.Source.Address.String(), r.Requirement, r.Target.Address.String())
	}
	if service := plan.Commit.Service; service != nil {
		agreed.Spec, agreed.Nodes = service.Spec, service.Nodes
	}
	return fingerprint(agreed)
}

// open stores a drafted write as its run's start. A run with no steps ends in the same transaction.
func (l *lane) open(ctx context.Context, w *store.Write) error {
	if last := l.execution.Load(); last != nil {
		// The service is free, so that run has ended here and is clearing up, or another server ended it.
		last.stop(store.ErrFenced)
		<-last.over
	}
	o, run := l.env.o, w.Run
	run.State, run.Started, run.Server = topology.RunRunning, time.Now().UTC(), o.config.Server
	w.Opens, w.Holder = true, o.holder
	if run.Steps == 0 {
		run.State, run.Ended = topology.RunSucceeded, run.Started
		w.Closes, w.Gone = true, w.Commit != nil && w.Commit.Service.Spec.Gone
		w.Parts, w.Settled = nil, []store.Settlement{{Tasks: awaitedIDs(w.Taken)}}
	}
	if err := l.env.write(ctx, w); err != nil || w.Closes {
		return err
	}
	x := l.newExecution(ctx, run, w.Fence+1, w.Parts, w.Steps)
	if w.Commit != nil {
		x.homes.made(w.Commit.Create)
	}
	l.start(x)
	return nil
}
