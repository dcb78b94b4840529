package orchestrate

import (
	"context"
	"errors"
	"slices"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// Notify stores a notification at once, whoever has the service. If the service is free, what follows
// from it is committed too before the answer, and is the change's Run.
func (e *Env) Notify(ctx context.Context, notification topology.Notification, options Options) (*Change, error) {
	receipt, err := receiptFor(options.Key, notification, notification.Outputs.Values)
	if err != nil {
		return nil, err
	}
	outcome, err := e.planner.Notify(ctx, notification)
	if err != nil || options.DryRun || options.Save {
		return &Change{Plan: &topology.Plan{}}, err
	}
	change := &Change{}
	err = e.inLane(ctx, notification.Address.Service, func(l *lane) error {
		w := &store.Write{Service: l.service, Actor: options.Actor, Receipt: receipt, Edits: outcome.Edits, Tasks: outcome.Tasks, Outputs: outcome.Outputs}
		if err := e.write(ctx, w); errors.Is(err, store.ErrConflict) {
			_, _, err = e.turnOrRepeat(ctx, l.service, receipt)
			return err
		} else if err != nil || len(w.Tasks) == 0 {
			return err
		}
		// The notification is stored, so it has succeeded; the lane has been kicked should this fail.
		e.o.complain("acting on a notification", e.racing(ctx, func() error {
			turn, err := e.store.Turn(ctx, l.service, "")
			if err == nil && !turn.Busy() && len(turn.Tasks) > 0 {
				change, err = l.mend(ctx, turn)
			}
			return err
		}), "service", l.service)
		return nil
	})
	return change, err
}

// mend plans a free service's pending tasks. Tasks that need nothing done make no run.
func (l *lane) mend(ctx context.Context, turn *store.Turn) (*Change, error) {
	plan, taken, err := l.env.planTasks(ctx, l.service, turn.Tasks, false)
	if err == nil && plan.Commit.Service != nil {
		w := l.newRun(topology.Mend, "")
		w.Taken = taken
		addPlan(w, turn, plan)
		if err = l.open(ctx, w); err == nil {
			return &Change{Plan: plan, Run: w.Run}, nil
		}
	}
	if transient(ctx, err) {
		return &Change{}, err
	}
	w := l.dismissal(taken, err)
	return &Change{Run: w.Run}, l.env.write(ctx, w)
}

// planTasks plans as many of the oldest tasks as can be met together, so that one which is refused
// takes no other with it. With an error, taken is that one.
func (e *Env) planTasks(ctx context.Context, service string, tasks []store.PendingTask, within bool) (plan *topology.Plan, taken []store.PendingTask, err error) {
	for taken = tasks; ; taken = taken[:len(taken)/2] {
		plan, err = e.plan(ctx, &topology.Request{Verb: topology.Mend, Service: service, Tasks: merge(taken), Within: within})
		if err == nil || len(taken) == 1 || transient(ctx, err) {
			return plan, taken, err
		}
	}
}

// dismissal gives the write that ends tasks with no change. A refusal is kept as a failed run, for
// people to find; it leaves the service as it is.
func (l *lane) dismissal(tasks []store.PendingTask, refusal error) *store.Write {
	w, settled := &store.Write{Service: l.service}, store.Settlement{Tasks: awaitedIDs(tasks)}
	if refusal != nil {
		w, settled.Error = l.newRun(topology.Mend, ""), refusal.Error()
		refuse(w.Run, refusal)
	}
	w.Taken, w.Settled = tasks, []store.Settlement{settled}
	return w
}

func awaitedIDs(tasks []store.PendingTask) (ids []string) {
	for _, task := range tasks {
		if task.Awaited {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// merge keeps the tasks' order, which matters, and has each trigger or policy set off once.
func merge(pending []store.PendingTask) (tasks []topology.Task) {
	fired := map[string]int{}
	for _, task := range pending {
		if task.Kind != topology.Fire {
			tasks = append(tasks, task.Task)
		} else if first, again := fired[task.Name]; again {
			tasks[first].Instances = slices.Compact(slices.Sorted(slices.Values(slices.Concat(tasks[first].Instances, task.Instances))))
		} else {
			fired[task.Name], tasks = len(tasks), append(tasks, task.Task)
		}
	}
	return tasks
}
