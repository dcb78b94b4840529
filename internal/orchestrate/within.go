package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// This file holds what plans again inside a run: Change steps, and the tasks that a run lets through.
// The execution's own goroutine does it, so none of the run's writes can conflict with such a plan.

// change carries out the first Change step that is waiting.
func (x *execution) change() error {
	s := x.changes[0]
	x.changes = x.changes[1:]
	request, err := x.requestOf(s)
	if err == nil && request == nil {
		x.passOver(s)
		return nil
	}
	if err == nil {
		err = x.replanning(func(turn *store.Turn) error {
			plan, err := x.env.plan(x.ctx, request)
			if err != nil || plan.Commit.Service == nil {
				return err
			}
			return x.extend(turn, plan, nil, s)
		})
	}
	switch {
	case err != nil && transient(x.ctx, err):
		return cmp.Or(context.Cause(x.ctx), err)
	case err != nil:
		x.fail(s, err)
	case s.child == nil:
		x.succeed(s, topology.StepSucceeded)
	}
	return nil
}

// requestOf returns nil for a step that has nothing to do.
func (x *execution) requestOf(s *step) (*topology.Request, error) {
	if isSettle(s.part.Part) {
		return &topology.Request{Verb: topology.Settle, Service: x.run.Service, Within: true}, nil
	}
	job, err := x.prepare(x.ctx, s)
	if err != nil || job.Skip {
		return nil, err
	}
	return job.Request, nil
}

// replanning repeats an attempt through conflicts and outages.
func (x *execution) replanning(attempt func(*store.Turn) error) error {
	return persist(x.ctx, func() error {
		return x.env.racing(x.ctx, func() error {
			turn, err := x.env.store.Turn(x.ctx, x.run.Service, "")
			switch {
			case err != nil:
				return err
			case turn.Running != x.id:
				return store.ErrFenced
			default:
				return attempt(turn)
			}
		})
	})
}

// extend commits a plan as a new part of the run: a step's, or else one aside for tasks.
func (x *execution) extend(turn *store.Turn, plan *topology.Plan, tasks []store.PendingTask, parent *step) error {
	run := x.run
	w := &store.Write{Service: run.Service, Actor: run.Actor, Run: &run, Holder: x.env.o.holder, Taken: tasks}
	addPlan(w, turn, plan)
	w.Plan = nil // the run keeps the plan that it was asked for
	if w.Parts[0].Aside = parent == nil; parent != nil {
		w.Parts[0].Parent = parent.report.ID
	}
	if err := x.write(w); err != nil {
		return err
	}
	x.run = run
	x.homes.made(plan.Commit.Create)
	x.openPart(x.add(w.Parts[0]))
	return nil
}

// await stores a step's tasks, unless that was done before a crash.
func (x *execution) await(s *step) {
	if s.report.State != topology.StepRunning {
		x.start(s)
		if x.batch.Await == nil {
			x.batch.Await = map[int][]topology.Task{}
		}
		x.batch.Await[s.report.ID] = s.Tasks
	}
	x.awaiting = append(x.awaiting, s)
	nudge(x.poked)
}

// attendTasks ends the steps whose tasks are over. While any still waits, the service's own tasks go
// through, since the service that it waits for may be waiting for this one.
func (x *execution) attendTasks() error {
	if err := x.letTasksThrough(); err != nil {
		return cmp.Or(context.Cause(x.ctx), err)
	}
	var awaited []store.AwaitedTask
	err := persist(x.ctx, func() (err error) {
		awaited, err = x.env.store.Awaited(x.ctx, x.id)
		return err
	})
	if err != nil {
		return cmp.Or(context.Cause(x.ctx), err)
	}
	open, failures := map[int]bool{}, map[int][]error{}
	for _, task := range awaited {
		if task.Error == "" {
			open[task.Step] = true
		} else {
			failures[task.Step] = append(failures[task.Step], fmt.Errorf("the service %s could not follow: %s", task.Service, task.Error))
		}
	}
	x.awaiting = slices.DeleteFunc(x.awaiting, func(s *step) bool {
		switch id := s.report.ID; {
		case open[id]:
			return false
		case len(failures[id]) > 0:
			x.fail(s, errors.Join(failures[id][:min(len(failures[id]), namedFailures)]...))
		default:
			x.succeed(s, topology.StepSucceeded)
		}
		return true
	})
	return nil
}

// letTasksThrough does no more than it must: only when some run awaits a task, and no policy's. Tasks
// that went through earlier end first, unless they are waiting too.
func (x *execution) letTasksThrough() error {
	for _, p := range x.open {
		if p.Aside && !slices.ContainsFunc(x.awaiting, func(s *step) bool { return x.outermost(s.part) == p }) {
			return nil
		}
	}
	return x.replanning(func(turn *store.Turn) error {
		tasks := slices.DeleteFunc(turn.Tasks, func(t store.PendingTask) bool { return t.Kind == topology.Fire && !t.Awaited })
		if len(awaitedIDs(tasks)) == 0 {
			return nil
		}
		plan, taken, err := x.env.planTasks(x.ctx, x.run.Service, tasks, true)
		if err == nil && plan.Commit.Service != nil {
			if err = x.extend(turn, plan, taken, nil); err == nil {
				return nil
			}
		}
		if transient(x.ctx, err) {
			return err
		}
		return x.env.write(x.ctx, x.lane.dismissal(taken, err))
	})
}

func (x *execution) outermost(p *part) *part {
	for p.Parent != store.NoParent {
		p = x.steps[p.Parent].part
	}
	return p
}
