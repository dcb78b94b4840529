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

const (
	// maxListedSteps is the size of run beyond which progress is a count, not a line for each step.
	maxListedSteps = 300
	// The server answers as soon as the run ends, so these seconds delay only the display.
	terminalRefresh = 0.2
	pipeRefresh     = 1.0
	silentRefresh   = 30.0
)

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

// progress shows a run: a line for each step that ends, and on a terminal a status line beneath them.
type progress struct {
	screen
	width  int
	silent bool
	shown  map[int]string // the state in which each step was last printed
	status string
}

func (p *progress) showPlan(plan *planView) {
	if plan != nil && !p.silent {
		p.clear()
		p.plan(plan, true)
	}
}

func (p *progress) nextRequest(c *change) client.Variables {
	variables := client.Variables{"id": c.Run.ID, "plan": c.Plan == nil, "lines": summaryLines, "wait": pipeRefresh, "steps": maxListedSteps}
	switch {
	case p.silent:
		variables["wait"] = silentRefresh
	case p.width > 0:
		variables["wait"] = terminalRefresh
	}
	if p.silent || c.Run.Progress.Total > maxListedSteps {
		variables["state"], variables["steps"] = running, 3
	}
	return variables
}

func (p *progress) update(run *runView) {
	if p.silent {
		return
	}
	p.clear()
	listed := run.Progress.Total <= maxListedSteps
	var inFlight []string
	slices.SortStableFunc(run.Steps, func(a, b stepView) int { return a.lastMoved().Compare(b.lastMoved()) })
	for _, step := range run.Steps {
		if step.State == running {
			inFlight = append(inFlight, step.label())
		}
		if listed && p.shown[step.Index] != step.State {
			p.shown[step.Index] = step.State
			p.showStep(step)
		}
	}
	status := fmt.Sprintf("%d of %s done", run.Progress.Done, counted(run.Progress.Total, "step"))
	if run.State == queued {
		status = "waiting for the run before it"
	}
	switch {
	case run.ended():
	case p.width > 0:
		now := time.Now()
		line := fmt.Sprintf("[%s] %s  %s", durationText(run.CreatedAt, &now), status, strings.Join(inFlight, ", "))
		fmt.Fprint(p, p.paint(span{fmt.Sprintf("%.*s", p.width-1, line), cyan}))
	case status != p.status && (!listed || run.State == queued):
		p.linef("%s", status)
	}
	p.status = status
}

func (s stepView) lastMoved() time.Time { return *cmp.Or(s.FinishedAt, s.StartedAt, &time.Time{}) }

func (p *progress) showStep(step stepView) {
	took := span{" " + durationText(step.StartedAt, step.FinishedAt), faint}
	switch {
	case step.State == succeeded:
		p.line(span{"done     ", green}, span{text: step.label()}, took)
	case step.State == failed:
		p.line(span{"failed   ", red}, span{text: step.label()}, took)
	case step.State == running && p.width == 0:
		p.linef("running  %s", step.label())
	}
}

func (p *progress) clear() {
	if p.width > 0 && p.status != "" {
		fmt.Fprint(p, "\r\x1b[K")
	}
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
