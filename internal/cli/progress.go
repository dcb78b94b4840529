package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/client"
)

const (
	// maxListedSteps is the size of run beyond which progress is a count, not a line for each step.
	maxListedSteps = 300
	// The server answers as soon as the run ends, so these seconds delay only the display.
	terminalRefresh = 0.2
	pipeRefresh     = 1.0
	silentRefresh   = 30.0
)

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
