package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
)

// Part is the steps that one commit gave a run. A run's parts are never changed, and number its steps
// in the order in which they were added.
type Part struct {
	// Key and a step's position make its step key. A resumed run keeps them.
	Key string
	// First is the id of its first step.
	First int
	// Parent is the id of the Change step that made it, or NoParent. Those with none are carried out in
	// order, unless they are Aside: made for tasks that the run let through.
	Parent int
	Aside  bool
	// Service is as its commit left it.
	Service *topology.Service
	Steps   []topology.Step
	// Skip are the positions of the steps that an operator passed over.
	Skip []int
	// Tasks are the ids of the awaited tasks that end with it.
	Tasks []string
}

// NoParent is the Parent of a part that no step made.
const NoParent = -1

// Report is one of its steps before anything has happened to it.
func (p *Part) Report(position int) topology.StepReport {
	step := &p.Steps[position]
	report := topology.StepReport{ID: p.First + position, Kind: step.Kind, Name: step.Name, State: topology.StepPending}
	if step.Instance.Address.Service != "" {
		report.Instance = step.Instance.Address.String()
	}
	if step.Target.Address.Service != "" {
		report.Target = step.Target.Address.String()
	}
	return report
}

// A run's journal is an Entry node for each write that starts or ends steps or has logs, numbered by
// the write's fence. Hundreds of steps thus cost one node, and a reader goes on from a number.
const (
	matchEntries = "MATCH (n:Entry {env: $env, run: $run}) USING INDEX SEEK n:Entry(env, run, number)"
	entryOrder   = "n.env, n.run, n.number"
	// logBits is how many bits of a log's cursor are its place within its entry.
	logBits = 20
)

// encodeEntry returns a list of one entry, or of none if there is nothing to say.
func encodeEntry(steps []topology.StepReport, logs []topology.Log) []params {
	entry := params{}
	if len(steps) > 0 {
		entry["steps"] = compress([]byte(marshal(steps)))
	}
	if len(logs) > 0 {
		logged := make([]int, len(logs))
		for n, log := range logs {
			logged[n] = log.Step
		}
		slices.Sort(logged)
		entry["logs"], entry["logged"] = compress([]byte(marshal(logs))), slices.Compact(logged)
	}
	if len(entry) == 0 {
		return []params{}
	}
	return []params{entry}
}

func unpackList[T any](packed []byte) (list []T, err error) {
	text, err := decompress(packed)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("reading a run's journal: %w", err)
	}
	return list, nil
}

// StepsSince returns, by id, the last report of each step that has started or ended past a cursor, and
// the cursor to go on from. The reports have no After.
func (e *Env) StepsSince(ctx context.Context, run string, after int64) ([]topology.StepReport, int64, error) {
	rows, err := collected(e.read(ctx, matchEntries+`
		WHERE n.number > $after AND n.steps IS NOT NULL
		WITH n ORDER BY `+entryOrder+returnAll("[n.number, n.steps]"), params{"run": run, "after": after}))
	var all []topology.StepReport
	for _, r := range rows {
		reports, err := unpackList[topology.StepReport](r.bytes(1))
		if err != nil {
			return nil, after, err
		}
		all, after = append(all, reports...), r.int64(0)
	}
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b topology.StepReport) int { return a.ID - b.ID })
	return slices.CompactFunc(all, func(a, b topology.StepReport) bool { return a.ID == b.ID }), after, err
}

// Journal returns a run's parts, and the state of each of their steps by id.
func (e *Env) Journal(ctx context.Context, run string) (parts []*Part, reports []topology.StepReport, err error) {
	// Parts are read last, so that none is missing for a step that is reported.
	moved, _, err := e.StepsSince(ctx, run, 0)
	if err != nil {
		return nil, nil, err
	}
	rows, err := e.read(ctx, `
		MATCH (p:Part {env: $env, run: $run}) USING INDEX SEEK p:Part(env, run)
		RETURN p.sealed ORDER BY p.number, p.place`, params{"run": run})
	for _, r := range rows {
		part, err := unsealGob[*Part](e, r.bytes(0))
		if err != nil {
			return nil, nil, fmt.Errorf("reading the steps of run %s: %w", run, err)
		}
		parts = append(parts, part)
		for position := range part.Steps {
			reports = append(reports, part.Report(position))
		}
	}
	for _, report := range moved {
		if report.ID < len(reports) {
			reports[report.ID] = report
		}
	}
	return parts, reports, err
}

// Logs returns up to limit logs past a cursor. A negative step means all steps.
func (e *Env) Logs(ctx context.Context, run string, step int, after int64, limit int) (found []topology.Log, err error) {
	const entriesAtOnce = 32
	for from := after >> logBits; ; {
		rows, err := collected(e.read(ctx, matchEntries+`
			WHERE n.number >= $from AND n.logged IS NOT NULL AND ($step < 0 OR $step IN n.logged)
			WITH n ORDER BY `+entryOrder+" LIMIT $limit"+returnAll("[n.number, n.logs]"),
			params{"run": run, "from": from, "step": step, "limit": entriesAtOnce}))
		for _, r := range rows {
			logs, err := unpackList[topology.Log](r.bytes(1))
			if err != nil {
				return nil, err
			}
			for n, log := range logs {
				if log.Cursor = r.int64(0)<<logBits + int64(n); log.Cursor > after && (step < 0 || log.Step == step) {
					found = append(found, log)
				}
			}
			if from = r.int64(0) + 1; len(found) >= limit {
				return found[:limit], nil
			}
		}
		if len(rows) < entriesAtOnce {
			return found, err
		}
	}
}
