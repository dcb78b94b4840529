package resolvers

import (
	"context"
	"slices"
	"strconv"
	"time"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const maxWait = time.Hour

func waitOf(seconds *float64) time.Duration {
	return time.Duration(min(given(seconds), maxWait.Seconds()) * float64(time.Second))
}

func (query) Run(ctx context.Context, id string, wait *float64) (*graph.Run, error) {
	s := sessionOf(ctx)
	run, err := s.runs.Wait(ctx, id, waitOf(wait))
	return s.runOf(run), err
}

func (query) Runs(ctx context.Context, service *string, state *graph.RunState, first *int, after *string) (*graph.RunConnection, error) {
	s := sessionOf(ctx)
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	filter := store.RunFilter{Service: given(service), Before: w.after, Limit: w.limit()}
	if state != nil {
		filter.States = []topology.RunState{topology.RunState(*state)}
	}
	runs, err := s.env.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	return served(ctx, s, pageOf(w, runs, s.runsOf, func(run *topology.Run) string { return run.ID },
		func(ctx context.Context) (int, error) { return s.env.CountRuns(ctx, filter) }), nil)
}

func (mutation) CancelRun(ctx context.Context, id string) (*graph.Run, error) {
	s := sessionOf(ctx)
	run, err := s.runs.Cancel(ctx, id, s.principal.Name)
	return s.runOf(run), err
}

// run leads to a run's plan and journal, which may be large, so each run's are read by themselves.
type run struct {
	*session
	stored *topology.Run
}

func (s *session) runsOf(runs []*topology.Run) []*graph.Run { return each(runs, s.runOf) }

func (s *session) runOf(r *topology.Run) *graph.Run {
	if r == nil {
		return nil
	}
	return &graph.Run{
		ID: r.ID, Service: r.Service, Verb: string(r.Verb), Actor: r.Actor, State: graph.RunState(r.State),
		Revision: unlessZero(r.Revision), Resumes: r.Resumes, Cancelling: r.Cancelling,
		CreatedAt: r.Created, StartedAt: r.Started, FinishedAt: r.Ended,
		Error: unlessZero(r.Error), ErrorCode: unlessZero(string(r.Code)), Outputs: jsonOf(r.Results),
		Progress: &graph.Progress{Total: r.Steps, Done: r.Done, Running: r.Running, Failed: r.Failed},
		RunLinks: run{s, r},
	}
}

func (r run) reports(ctx context.Context) ([]topology.StepReport, error) {
	return r.runs.Steps(ctx, r.stored.ID)
}

func (r run) Plan(ctx context.Context) (*graph.Plan, error) {
	p, err := r.env.RunPlan(ctx, r.stored.ID)
	if p == nil || err != nil {
		return nil, err
	}
	return r.planOf(p, r.stored.Steps, r.reports), nil
}

func (r run) Steps(ctx context.Context, state *graph.StepState, operationsOnly *bool, first, offset *int) ([]*graph.Step, error) {
	// Clients ask these of every run that they wait for, and its counts often answer without its journal.
	if asked := given(state); asked == graph.StepStateFailed && r.stored.Failed == 0 || asked == graph.StepStateRunning && r.stored.Running == 0 {
		return nil, nil
	}
	reports, err := r.reports(ctx)
	if err != nil {
		return nil, err
	}
	reports, err = slice(slices.DeleteFunc(reports, func(step topology.StepReport) bool {
		return state != nil && step.State != topology.StepState(*state) || given(operationsOnly) && step.Kind != topology.Operate
	}), first, offset)
	return spending(ctx, r.session, each(reports, stepOf), err)
}

func stepOf(step topology.StepReport) *graph.Step {
	return &graph.Step{
		Index: step.ID, Kind: string(step.Kind), Name: step.Name, Address: unlessZero(step.Instance), Target: unlessZero(step.Target),
		After: step.After, State: graph.StepState(step.State), Attempts: step.Attempts,
		StartedAt: momentOrNull(step.Started), FinishedAt: momentOrNull(step.Ended), Error: unlessZero(step.Error),
	}
}

func momentOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// allSteps stands for no step's index.
const allSteps = -1

func stepOrAll(step *int) int {
	if step == nil {
		return allSteps
	}
	return *step
}

func (r run) Logs(ctx context.Context, step, first *int, after *string) ([]*graph.LogEntry, error) {
	limit, err := bounded("first", first, maxPage, maxPage)
	if err != nil {
		return nil, err
	}
	cursor, err := parseNumber(after)
	if err != nil {
		return nil, err
	}
	logs, err := r.env.Logs(ctx, r.stored.ID, stepOrAll(step), cursor, limit)
	return spending(ctx, r.session, each(logs, logOf), err)
}

func logOf(log topology.Log) *graph.LogEntry {
	return &graph.LogEntry{
		Cursor: strconv.FormatInt(log.Cursor, 10), Step: log.Step, Address: unlessZero(log.Instance), Operation: log.Name, At: log.Time, Text: log.Text,
	}
}

type plan struct {
	*session
	differences []topology.Difference
	reports     func(context.Context) ([]topology.StepReport, error)
}

func (s *session) planOf(p *topology.Plan, steps int, reports func(context.Context) ([]topology.StepReport, error)) *graph.Plan {
	counts := map[graph.Action]int{}
	for _, difference := range p.Changes {
		counts[graph.Action(difference.Action)]++
	}
	translated := &graph.Plan{Affected: p.Affected, Notes: p.Notes, StepCount: steps, PlanLists: plan{s, p.Changes, reports}}
	for _, action := range graph.AllAction {
		if counts[action] > 0 {
			translated.Summary = append(translated.Summary, &graph.ActionCount{Action: action, Count: counts[action]})
		}
	}
	return translated
}

func (p plan) Differences(ctx context.Context, first, offset *int) ([]*graph.Difference, error) {
	differences, err := slice(p.differences, first, offset)
	return spending(ctx, p.session, each(differences, differenceOf), err)
}

func (p plan) Steps(ctx context.Context, first, offset *int) ([]*graph.Step, error) {
	reports, err := p.reports(ctx)
	if err != nil {
		return nil, err
	}
	reports, err = slice(reports, first, offset)
	return spending(ctx, p.session, each(reports, stepOf), err)
}

func plannedSteps(p *topology.Plan) []topology.StepReport {
	part := store.Part{Steps: p.Steps}
	reports := make([]topology.StepReport, len(p.Steps))
	for n := range reports {
		reports[n] = part.Report(n)
		reports[n].After = slices.Concat(p.Steps[n].After, p.Steps[n].Catch)
	}
	return reports
}
