package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// ErrFenced says that the run has been written by someone else, who has it now. Nothing was stored.
var ErrFenced = errors.New("another server has taken the run over")

// errStored ends a transaction that finds that it has been stored before.
var errStored = errors.New("the write is stored already")

// Write is all that one transaction does for a service and its run. Every change to a run, a task or
// a service's state is one of these.
type Write struct {
	// ID is new for each write. The run keeps it, so that a write whose reply was lost can be repeated.
	ID             string
	Service, Actor string

	// Run is as it will be, or nil. Fence is what is stored, or 0 for a new run: each write and each
	// takeover adds one to it. Holder is the process that carries the run out.
	Run    *topology.Run
	Fence  int64
	Holder string
	// Submission is kept with a queued run, and Plan with one that starts.
	Submission *Submission
	Plan       *topology.Plan
	Receipt    *Receipt
	Parts      []*Part
	Steps      []topology.StepReport
	Logs       []topology.Log

	// Turn was read before planning. A write that Opens takes the service, and conflicts if any run has
	// had it since. One that Closes gives it up; if nothing is left undone, Gone then deletes it.
	Turn                *Turn
	Opens, Closes, Gone bool
	Commit              *topology.Commit
	Refresh             *Schedule
	Edits               []topology.Edit
	Outputs             tosca.Values

	// Await are tasks by the id of the step that awaits them.
	Tasks   []topology.Task
	Await   map[int][]topology.Task
	Taken   []PendingTask
	Settled []Settlement

	tries int
}

// timeout is how long a server that hangs in the write can keep its locks from the others. It follows
// the write's size, and grows with each try in case that was too little.
func (w *Write) timeout() time.Duration {
	size := len(w.Edits) + len(w.Tasks)
	if c := w.Commit; c != nil {
		size += len(c.Create) + len(c.Save) + len(c.Delete) + len(c.Link) + len(c.Rewrite) + len(c.Unlink) + len(c.Guards)
	}
	return (30*time.Second + time.Duration(size)*5*time.Millisecond) << min(w.tries, 3)
}

// Aftermath is what a write leaves for the server to do.
type Aftermath struct {
	// Attend are the services that may have something to do now.
	Attend  []string
	Deleted bool
}

// Advance stores a write. Its error may be ErrConflict or ErrFenced. After ErrUnknownOutcome, a write
// that has a run may be given again.
func (e *Env) Advance(ctx context.Context, w *Write) (after Aftermath, err error) {
	p, err := e.encodeWrite(w)
	if err != nil {
		return after, err
	}
	err = e.Update(withTimeout(ctx, w.timeout()), func(tx *Tx) (err error) {
		after, err = tx.advance(ctx, w, p)
		return err
	})
	w.tries++
	if isDuplicate(err) {
		// It is the run that is there already, or else the idempotency key.
		if run, readErr := e.Run(ctx, w.cause("").Run); readErr != nil {
			err = readErr
		} else if err = ErrConflict; run != nil && w.Fence == 0 {
			err = errStored
		}
	}
	if errors.Is(err, errStored) {
		return Aftermath{Attend: []string{w.Service}}, nil
	}
	return after, err
}

func (w *Write) cause(detail string) Cause {
	cause := Cause{Service: w.Service, Actor: w.Actor, Detail: detail}
	if w.Run != nil {
		cause.Run = w.Run.ID
	}
	return cause
}

// encodeWrite gives the parameters of writeRun.
func (e *Env) encodeWrite(w *Write) (params, error) {
	var failures []error
	keep := func(sealed []byte, err error) []byte {
		failures = append(failures, err)
		return sealed
	}
	fields, parts, receipts := params{}, []params{}, []params{}
	if w.Run != nil {
		fields = encodeRun(w.Run)
		fields["fence"], fields["holder"], fields["write"] = w.Fence+1, orNull(w.Holder), w.ID
	}
	if w.Submission != nil {
		fields["sealedSubmission"] = keep(sealGob(e, w.Submission))
	}
	if w.Plan != nil {
		fields["sealedPlan"] = keep(sealGob(e, summarize(w.Plan)))
	}
	for place, part := range w.Parts {
		parts = append(parts, params{"place": place, "sealed": keep(sealGob(e, part))})
	}
	if k := w.Receipt; k != nil {
		receipts = append(receipts, params{"key": k.Key, "created": time.Now().UTC(), "sealed": keep(e.seal(k.Fingerprint))})
	}
	return params{
		"service": w.Service, "run": w.cause("").Run, "fence": w.Fence, "fields": fields,
		"parts": parts, "entries": encodeEntry(w.Steps, w.Logs), "receipts": receipts,
	}, errors.Join(failures...)
}

func (tx *Tx) advance(ctx context.Context, w *Write, p params) (after Aftermath, err error) {
	was, turn, err := tx.writeRun(ctx, w, p)
	if err != nil {
		return after, err
	}
	if w.Opens && (turn.Running != "" || !turn.Same(w.Turn)) {
		return after, conflict("another run has had the service %s", w.Service)
	}
	if err := tx.writeChange(ctx, w); err != nil {
		return after, err
	}
	own, unfinished := w.serviceFields(turn)
	if after.Deleted = w.Closes && w.Gone && !unfinished; after.Deleted {
		if err := tx.DeleteService(ctx, w.cause("")); err != nil {
			return after, err
		}
	}
	moved := w.Run != nil && w.Run.State != was
	if moved {
		tx.Record(RunChanged, w.cause(string(w.Run.State)))
	}
	var woken []topology.Task
	matters := moved || w.Commit != nil || len(w.Tasks)+len(w.Await)+len(w.Taken)+len(w.Settled) > 0
	if matters || len(tx.offers) > 0 {
		woken, err = tx.wake(ctx, w)
	}
	if err == nil && (matters || len(woken) > 0) {
		after.Attend, err = tx.tell(ctx, w, woken, own, after.Deleted)
	}
	return after, err
}

// writeRun locks and writes the run, and locks its service. It returns the state that the run had.
func (tx *Tx) writeRun(ctx context.Context, w *Write, p params) (was topology.RunState, turn *Turn, err error) {
	find := matchRun + " " + lock("r") + " WITH r, [r.fence, r.write, r.state] AS was SET r += $fields"
	switch {
	case w.Run == nil:
		find = "WITH [0, null, null] AS was"
	case w.Fence == 0:
		find = "CREATE (r:Run {env: $env}) SET r += $fields WITH [0, null, null] AS was"
	}
	rows, err := tx.run(ctx, find+`
		FOREACH (part IN $parts | CREATE (p:Part {env: $env, run: $run, number: $fence + 1}) SET p += part)
		FOREACH (entry IN $entries | CREATE (n:Entry {env: $env, run: $run, number: $fence + 1}) SET n += entry)
		FOREACH (receipt IN $receipts | CREATE (k:Receipt {env: $env, run: $run}) SET k += receipt)
		WITH was
		CALL () { `+matchService+" "+lock("s")+` RETURN collect([s.run, s.failed, s.turns, `+lastColumn("s", "revision")+`]) AS services }
		RETURN was, services`, p)
	switch {
	case err != nil:
		return "", nil, err
	case len(rows) > 0 && rows[0].list(0).text(1) == w.ID:
		return "", nil, errStored
	case len(rows) == 0 || rows[0].list(0).int64(0) != w.Fence:
		return "", nil, ErrFenced
	}
	turn = &Turn{}
	for _, s := range rows[0].rows(1) {
		turn.Exists, turn.Running, turn.Failed, turn.turns = true, s.text(0), s.texts(1), s.int64(2)
	}
	return topology.RunState(rows[0].list(0).text(2)), turn, nil
}

// writeChange drops tool state first: after the deletions, each of its seeks would take time for them all.
func (tx *Tx) writeChange(ctx context.Context, w *Write) (err error) {
	if err := tx.dropToolState(ctx, w); err != nil {
		return err
	}
	switch {
	case w.Commit != nil:
		err = tx.Commit(ctx, w.cause(string(w.Run.Verb)), w.Commit, w.Edits)
	case len(w.Edits) > 0 || w.Outputs != nil:
		err = tx.Apply(ctx, w.cause(""), w.Edits, w.Outputs)
	}
	return err
}

// serviceFields gives what the write does to its service's turn, and whether failed runs remain.
func (w *Write) serviceFields(turn *Turn) (fields params, unfinished bool) {
	fields, failed := params{}, slices.Clone(turn.Failed)
	if w.Commit != nil && w.Commit.TakesOver {
		failed, fields["failed"] = nil, nil
	}
	if w.Opens && w.Run != nil {
		fields["run"] = w.Run.ID
	}
	if w.Closes {
		failed = slices.DeleteFunc(failed, func(id string) bool { return slices.Contains(w.Run.Resumes, id) })
		if w.Run.State != topology.RunSucceeded {
			failed = append(failed, w.Run.ID)
		}
		fields["run"], fields["turns"], fields["unfinished"], fields["failed"] = nil, turn.turns+1, len(failed) > 0, nil
		if len(failed) > 0 {
			fields["failed"] = failed
		}
	}
	if w.Refresh != nil {
		maps.Copy(fields, w.Refresh.fields())
	}
	return fields, len(failed) > 0
}

// tell does what reaches beyond the write's own service, under the lock that wake took. That orders it
// with all others, so the state that it gives each service is true when the lock is given up.
func (tx *Tx) tell(ctx context.Context, w *Write, woken []topology.Task, own params, deleted bool) (attend []string, err error) {
	if err := tx.takeTasks(ctx, w.Taken); err != nil {
		return nil, err
	}
	told, err := tx.writeTasks(ctx, w, woken)
	if err != nil {
		return nil, err
	}
	if attend, err = tx.settleTasks(ctx, w.Settled); err != nil {
		return nil, err
	}
	if w.Closes && w.Run.Done < w.Run.Steps {
		if err := tx.stopAwaiting(ctx, w.Run.ID); err != nil {
			return nil, err
		}
	}
	if deleted {
		if err := tx.dropRemains(ctx, w.Service); err != nil {
			return nil, err
		}
		attend = append(attend, w.Service) // a deploy may be queued
	}
	waiting, err := tx.restate(ctx, w, own, distinct(append(told, w.Service)))
	return append(attend, waiting...), err
}

// dropRemains deletes what is kept by the name of a service that is gone.
func (tx *Tx) dropRemains(ctx context.Context, service string) error {
	_, err := tx.run(ctx, `
		CALL () { MATCH (t:Task {env: $env, pending: $service}) USING INDEX SEEK t:Task(env, pending) DELETE t }
		CALL () { MATCH (t:ToolState {env: $env, service: $service}) USING INDEX SEEK t:ToolState(env, service, id) WHERE t.id IS NOT NULL DELETE t }`,
		params{"service": service})
	return err
}

// restate works out the states of services, and returns those that have tasks or queued runs. A Rematch
// may well find nothing, so it does not hide that a service is FAILED or DEGRADED.
func (tx *Tx) restate(ctx context.Context, w *Write, own params, services []string) (waiting []string, err error) {
	rows, err := tx.run(ctx, `
		UNWIND $services AS name
		MATCH (s:Service {env: $env, name: name}) USING INDEX SEEK s:Service(env, name)
		FOREACH (_ IN CASE WHEN name = $service THEN [1] END | SET s += $own)
		WITH s, name, s.state AS was,
			EXISTS { MATCH (r:Run {env: $env, open: name}) USING INDEX SEEK r:Run(env, open) WHERE r.state = 'QUEUED' } AS queued,
			COLLECT { MATCH (t:Task {env: $env, pending: name}) USING INDEX SEEK t:Task(env, pending) RETURN DISTINCT t.kind } AS tasks
		WITH s, name, was, queued OR size(tasks) > 0 AS waiting, CASE
			WHEN s.run IS NOT NULL OR queued OR any(kind IN tasks WHERE kind <> 'REMATCH') THEN 'CHANGING'
			WHEN s.failed IS NOT NULL THEN 'FAILED'
			WHEN `+degraded("name")+` THEN 'DEGRADED'
			WHEN size(tasks) > 0 AND EXISTS {
				MATCH (watch:Want {env: $env, kind: 'ALL', service: name}) USING INDEX SEEK watch:Want(env, kind, service) } THEN 'CHANGING'
			ELSE 'ACTIVE' END AS state
		FOREACH (_ IN CASE WHEN state <> was THEN [1] END | SET s.state = state)
		RETURN name, was, state, waiting`, params{"services": services, "service": w.Service, "own": own})
	for _, r := range rows {
		if cause := w.cause(r.text(2)); r.text(1) != r.text(2) {
			cause.Service = r.text(0)
			tx.Record(ServiceStateChanged, cause)
		}
		if r.bool(3) {
			waiting = append(waiting, r.text(0))
		}
	}
	return waiting, err
}
