package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/client"
)

const (
	succeeded = "SUCCEEDED"
	failed    = "FAILED"
	running   = "RUNNING"
	queued    = "QUEUED"

	runFields     = `id state service verb actor createdAt startedAt finishedAt error errorCode outputs progress { total done running failed }`
	stepFields    = `{ index name address target state attempts startedAt finishedAt error }`
	outcomeFields = `{ name state revision outputs }`

	awaitQuery client.Document = `query($id: ID!, $wait: Float, $state: StepState, $steps: Int, $plan: Boolean!, $lines: Int) {
		result: run(id: $id, wait: $wait) { ` + runFields + ` plan @include(if: $plan) ` + planFields + `
			steps(state: $state, operationsOnly: true, first: $steps) ` + stepFields + ` } }`
	failedStepsQuery client.Document = `query($id: ID!) { result: run(id: $id) { steps(state: FAILED, first: 10) ` + stepFields + ` } }`
	outcomeQuery     client.Document = `query($name: String!) { result: service(name: $name) ` + outcomeFields + ` }`
)

// runView is a run as the API shows it.
type runView struct {
	ID         string     `json:"id"`
	State      string     `json:"state"`
	Service    string     `json:"service"`
	Verb       string     `json:"verb"`
	Actor      string     `json:"actor"`
	CreatedAt  *time.Time `json:"createdAt"`
	StartedAt  *time.Time `json:"startedAt"`
	FinishedAt *time.Time `json:"finishedAt"`
	Error      string     `json:"error,omitempty"`
	ErrorCode  string     `json:"errorCode,omitempty"`
	Outputs    values     `json:"outputs"`
	Progress   struct {
		Total   int `json:"total"`
		Done    int `json:"done"`
		Running int `json:"running"`
		Failed  int `json:"failed"`
	} `json:"progress"`
	Plan  *planView  `json:"plan,omitempty"`
	Steps []stepView `json:"steps,omitempty"`
}

func (r *runView) ended() bool { return r.State != queued && r.State != running }

type stepView struct {
	Index      int        `json:"index"`
	Name       string     `json:"name"`
	Address    string     `json:"address"`
	Target     string     `json:"target,omitempty"`
	State      string     `json:"state"`
	Attempts   int        `json:"attempts"`
	StartedAt  *time.Time `json:"startedAt"`
	FinishedAt *time.Time `json:"finishedAt"`
	Error      string     `json:"error,omitempty"`
}

func (s stepView) label() string { return strings.TrimSpace(s.Address + " " + s.Name + " " + s.Target) }

// outcome is how a change left its service.
type outcome struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Revision int    `json:"revision"`
	Outputs  values `json:"outputs"`
}

// follow shows a run's plan and progress until it ends, and leaves its end in the change.
func (a *app) follow(ctx context.Context, c *change, silent bool) error {
	display := progress{screen: screenOf(a.stderr), width: terminalWidth(a.stderr), silent: silent, shown: map[int]string{}}
	display.showPlan(c.Plan)
	if c.Run.ended() {
		return nil
	}
	err := a.persist(ctx, func(heard func()) error {
		defer display.clear()
		for !c.Run.ended() {
			run, err := find[runView](ctx, a, "run "+c.Run.ID, awaitQuery, display.nextRequest(c))
			if err != nil {
				return err
			}
			heard()
			if c.Plan == nil {
				c.Plan = run.Plan
				display.showPlan(c.Plan)
			}
			display.update(run)
			c.Run, run.Plan, run.Steps = run, nil, nil
		}
		var err error
		c.Service, err = ask[*outcome](ctx, a, outcomeQuery, client.Variables{"name": c.Run.Service})
		return err
	})
	if err != nil && !c.Run.ended() {
		if ctx.Err() != nil {
			err = errInterrupted
		}
		return fmt.Errorf("%w; the run goes on at the server\n  to follow it:  inventory wait %[2]s\n  to stop it:    inventory cancel %[2]s", err, c.Run.ID)
	}
	return err
}

// conclude prints the result of a run that has ended, and fails if the run did.
func (a *app) conclude(ctx context.Context, c *change) error {
	run := c.Run
	switch {
	case run.ErrorCode != "":
		return client.Errors{{Message: run.Error, Extensions: client.Extensions{Code: run.ErrorCode}}}
	case run.State != succeeded:
		return a.reportFailure(ctx, c)
	}
	took := durationText(run.CreatedAt, run.FinishedAt)
	if c.sent != nil {
		took = durationText(c.sent, new(time.Now()))
	}
	err := show(a, c, func(s screen) {
		done := spanf("%s finished in %s", strings.ToLower(run.Verb), took)
		if c.Service == nil {
			s.line(span{run.Service + ": ", bold}, done, spanf("."))
			return
		}
		s.line(span{run.Service + ": ", bold}, done, spanf("; the service is "), stateSpan(c.Service.State), spanf("."))
		if len(run.Outputs) > 0 {
			s.section("Outputs of the workflow", run.Outputs.rows())
		} else if slices.Contains([]string{"DEPLOY", "UPDATE", "ADD", "ROLLBACK"}, run.Verb) {
			s.section("Outputs", c.Service.Outputs.rows())
		}
	})
	if err != nil || a.json || c.Service == nil || c.Service.State != "DEGRADED" {
		return err
	}
	problems, err := list[problem](ctx, a, problemsQuery, client.Variables{"service": run.Service}, summaryLines)
	for _, p := range problems {
		a.warn(p.Address + " " + p.Requirement + ": " + p.Reason)
	}
	return err
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func (a *app) reportFailure(ctx context.Context, c *change) error {
	run := c.Run
	details, err := find[runView](ctx, a, "run "+run.ID, failedStepsQuery, client.Variables{"id": run.ID})
	if err == nil {
		run.Steps = details.Steps
	}
	s := screenOf(a.stderr)
	for _, step := range run.Steps {
		if step.Error == "" || !strings.Contains(squeezed(run.Error), squeezed(step.Error)) {
			s.line(span{"\n" + step.label() + " failed:", red})
			s.linef("  %s", strings.ReplaceAll(strings.TrimSpace(step.Error), "\n", "\n  "))
		}
	}
	s.line(span{"error: ", red}, spanf("%s", cmp.Or(run.Error, "the run is "+strings.ToLower(run.State))))
	s.linef("Its whole output: inventory logs %s", run.ID)
	if a.json {
		if err := a.printJSON(c); err != nil {
			return err
		}
	}
	return errReported
}
