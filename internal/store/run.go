package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// A Run node has the fields of topology.Run, and also: open, which is its service's name until it
// ends; fence, holder and write (see Write); sealedSubmission while it is queued; and sealedPlan.
const (
	matchRun   = "MATCH (r:Run {env: $env, id: $run}) USING INDEX SEEK r:Run(env, id)"
	runColumns = "[r.id, r.service, r.verb, r.state, r.actor, r.revision, r.created, r.started, r.ended, r.error, r.code, " +
		"r.steps, r.done, r.running, r.failed, r.cancelling, r.resumes, r.server, r.results]"
)

func encodeRun(run *topology.Run) params {
	fields := params{
		"id": run.ID, "service": run.Service, "verb": string(run.Verb), "state": string(run.State), "actor": run.Actor,
		"revision": run.Revision, "created": run.Created.UTC(), "started": timeOrNull(run.Started), "ended": timeOrNull(run.Ended),
		"error": orNull(run.Error), "code": orNull(string(run.Code)), "server": orNull(run.Server), "open": run.Service,
		"steps": run.Steps, "done": run.Done, "running": run.Running, "failed": run.Failed,
	}
	if len(run.Resumes) > 0 {
		fields["resumes"] = run.Resumes
	}
	if len(run.Results) > 0 {
		fields["results"] = string(run.Results.AppendJSON(nil))
	}
	if run.State != topology.RunQueued {
		fields["sealedSubmission"] = nil
	}
	if run.State.Ended() {
		fields["open"] = nil
	}
	return fields
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC()
}

func decodeRun(r row) (*topology.Run, error) {
	run := &topology.Run{
		ID: r.text(0), Service: r.text(1), Verb: topology.Verb(r.text(2)), State: topology.RunState(r.text(3)), Actor: r.text(4),
		Revision: r.int(5), Created: r.time(6), Started: r.time(7), Ended: r.time(8), Error: r.text(9), Code: topology.Code(r.text(10)),
		Steps: r.int(11), Done: r.int(12), Running: r.int(13), Failed: r.int(14), Resumes: r.texts(16), Server: r.text(17),
	}
	run.Cancelling = r.bool(15) && !run.State.Ended()
	var err error
	run.Results, err = tosca.ParseStored(r.text(18))
	return run, err
}

// firstRun decodes the runColumns that start a result. It returns nil if there is no row.
func firstRun(rows []row, err error) (*topology.Run, error) {
	if len(rows) == 0 {
		return nil, err
	}
	return decodeRun(rows[0].list(0))
}

// Run returns nil if there is none.
func (e *Env) Run(ctx context.Context, id string) (*topology.Run, error) {
	return firstRun(e.read(ctx, matchRun+" RETURN "+runColumns, params{"run": id}))
}

// RunFilter chooses runs. Before is the id of the last run of the page before.
type RunFilter struct {
	Service string
	States  []topology.RunState
	Before  string
	Limit   int
}

// match gives the clauses that find the filter's runs, and the order in which their index has them.
func (f RunFilter) match() (clauses, order string, p params) {
	states := make([]string, len(f.States))
	for n, state := range f.States {
		states[n] = string(state)
	}
	clauses, order = "MATCH (r:Run {env: $env}) USING INDEX SEEK r:Run(env, id)", "r.env DESC, r.id DESC"
	if f.Service != "" {
		clauses, order = "MATCH (r:Run {env: $env, service: $service}) USING INDEX SEEK r:Run(env, service, id)", "r.env DESC, r.service DESC, r.id DESC"
	}
	const pastEveryID = "g"
	return clauses + " WHERE r.id < $before AND (size($states) = 0 OR r.state IN $states)", order,
		params{"service": f.Service, "states": states, "before": cmp.Or(f.Before, pastEveryID), "limit": f.Limit}
}

// Runs lists runs, the newest first.
func (e *Env) Runs(ctx context.Context, filter RunFilter) ([]*topology.Run, error) {
	match, order, p := filter.match()
	rows, err := collected(e.read(ctx, match+" WITH r ORDER BY "+order+" LIMIT $limit"+returnAll(runColumns), p))
	runs := make([]*topology.Run, len(rows))
	for n, r := range rows {
		if runs[n], err = decodeRun(r); err != nil {
			return nil, err
		}
	}
	return runs, err
}

// CountRuns counts the runs that pass the filter, on all pages.
func (e *Env) CountRuns(ctx context.Context, filter RunFilter) (int, error) {
	filter.Before = ""
	match, _, p := filter.match()
	rows, err := e.read(ctx, match+" RETURN count(r)", p)
	if err != nil {
		return 0, err
	}
	return rows[0].int(0), nil
}

// detailedChanges is how many of a plan's differences keep their values. Events have all of them.
const detailedChanges = 1000

// planSummary is the part of a plan that is for people.
type planSummary struct {
	Changes         []topology.Difference
	Affected, Notes []string
}

func summarize(plan *topology.Plan) planSummary {
	summary := planSummary{plan.Changes, plan.Affected, plan.Notes}
	if len(plan.Changes) > detailedChanges {
		summary.Changes = append([]topology.Difference(nil), plan.Changes...)
		for n := detailedChanges; n < len(summary.Changes); n++ {
			summary.Changes[n].Values = nil
		}
	}
	return summary
}

// RunPlan returns the Changes, Affected and Notes of a run, or nil if it has no plan. Only the first
// detailedChanges have their values.
func (e *Env) RunPlan(ctx context.Context, run string) (*topology.Plan, error) {
	rows, err := e.read(ctx, matchRun+" WHERE r.sealedPlan IS NOT NULL RETURN r.sealedPlan", params{"run": run})
	if len(rows) == 0 {
		return nil, err
	}
	summary, err := unsealGob[planSummary](e, rows[0].bytes(0))
	return &topology.Plan{Changes: summary.Changes, Affected: summary.Affected, Notes: summary.Notes}, err
}

// AskToCancel marks a running run for its holder to stop, and returns any run as it is then.
func (e *Env) AskToCancel(ctx context.Context, id, actor string) (run *topology.Run, err error) {
	err = e.Update(ctx, func(tx *Tx) error {
		rows, err := tx.run(ctx, matchRun+" "+lock("r")+`
			WITH r, r.state = 'RUNNING' AND r.cancelling IS NULL AS news
			FOREACH (_ IN CASE WHEN news THEN [1] END | SET r.cancelling = true)
			RETURN `+runColumns+", news", params{"run": id})
		if run, err = firstRun(rows, err); run != nil && rows[0].bool(1) {
			tx.Record(RunChanged, Cause{Service: run.Service, Actor: actor, Run: id, Detail: "CANCELLING"})
		}
		return err
	})
	return run, err
}

// ExpireRuns deletes the runs, idempotency keys and saved plans that were over before a time, but not
// a failed run that can still be resumed.
func (e *Env) ExpireRuns(ctx context.Context, before time.Time) error {
	const batch = 200
	firstID := fmt.Sprintf("%08x", before.UnixMilli()>>16) // ids start with their time
	for _, statement := range []string{`
		MATCH (r:Run {env: $env}) USING INDEX SEEK r:Run(env, id)
		WHERE r.id < $firstID AND r.ended < $before
			AND NOT EXISTS { MATCH (s:Service {env: $env, name: r.service}) USING INDEX SEEK s:Service(env, name) WHERE r.id IN s.failed }
		WITH r LIMIT $batch
		CALL (r) { MATCH (p:Part {env: $env, run: r.id}) USING INDEX SEEK p:Part(env, run) DELETE p }
		CALL (r) { MATCH (n:Entry {env: $env, run: r.id}) USING INDEX SEEK n:Entry(env, run, number) WHERE n.number > 0 DELETE n }
		DETACH DELETE r RETURN count(*)`, `
		MATCH (k:Receipt {env: $env}) USING INDEX SEEK k:Receipt(env, key) WHERE k.key IS NOT NULL AND k.created < $before
		WITH k LIMIT $batch DELETE k RETURN count(*)`, `
		MATCH (p:SavedPlan {env: $env}) USING INDEX SEEK p:SavedPlan(env, id) WHERE p.id IS NOT NULL AND p.created < $before
		WITH p LIMIT $batch DELETE p RETURN count(*)`,
	} {
		for deleted := batch; deleted == batch; {
			rows, err := e.write(ctx, statement, params{"before": before.UTC(), "firstID": firstID, "batch": batch})
			if err != nil {
				return err
			}
			deleted = rows[0].int(0)
		}
	}
	return nil
}

// sealGob stores plain data that may hold secrets. Gob goes by the names of fields, so fields may be
// added and removed between releases, but not renamed.
func sealGob[T any](e *Env, value T) ([]byte, error) {
	var plain bytes.Buffer
	if err := gob.NewEncoder(&plain).Encode(value); err != nil {
		return nil, err
	}
	return e.seal(compress(plain.Bytes()))
}

func unsealGob[T any](e *Env, sealed []byte) (value T, err error) {
	packed, err := e.unseal(sealed)
	if err != nil {
		return value, err
	}
	plain, err := decompress(packed)
	return value, errors.Join(err, gob.NewDecoder(bytes.NewReader(plain)).Decode(&value))
}
