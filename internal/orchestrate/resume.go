package orchestrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// draftResume gives a write the parts of the service's failed runs, with their keys and finished
// steps, one run after the other.
func (e *Env) draftResume(ctx context.Context, w *store.Write, turn *store.Turn, skip []string) error {
	if !turn.Exists {
		return topology.Refuse(topology.NotFound, "there is no service %q", w.Service)
	}
	if len(turn.Failed) == 0 {
		return topology.Refuse(topology.Invalid, "%s has no failed run to resume", w.Service)
	}
	var steps []resumedStep
	for _, id := range turn.Failed {
		parts, reports, err := e.store.Journal(ctx, id)
		if err != nil {
			return err
		}
		steps, w.Parts = appendResumed(steps, parts, reports), append(w.Parts, parts...)
	}
	w.Turn, w.Plan, w.Run.Resumes, w.Run.Steps = turn, &topology.Plan{}, turn.Failed, len(steps)
	for _, name := range skip {
		step, err := findStep(steps, name)
		if err != nil {
			return err
		}
		step.part.Skip = append(step.part.Skip, step.position)
	}
	for _, step := range steps {
		step.carryOver(w)
	}
	if len(turn.Failed) > 1 || committedBetween(w.Parts, turn.Revision) {
		return e.addSettle(ctx, w)
	}
	return nil
}

// resumedStep is a step of a failed run. Its report has the id that it had there.
type resumedStep struct {
	*topology.Step
	part     *store.Part
	position int
	report   topology.StepReport
}

// appendResumed numbers a failed run's parts on from the steps before them.
func appendResumed(steps []resumedStep, parts []*store.Part, reports []topology.StepReport) []resumedStep {
	offset := len(steps)
	for _, p := range parts {
		for position := range p.Steps {
			steps = append(steps, resumedStep{&p.Steps[position], p, position, reports[p.First+position]})
		}
		if p.First, p.Aside, p.Tasks = p.First+offset, false, nil; p.Parent != store.NoParent {
			p.Parent += offset
		}
	}
	return steps
}

func (s resumedStep) finished() bool {
	state := s.report.State
	return state == topology.StepSucceeded || state == topology.StepSkipped && !s.report.Needless || state == topology.StepFailed && !s.failed()
}

func (s resumedStep) failed() bool {
	return s.report.State == topology.StepFailed && (!s.Tolerant || s.report.Error == errWithin.Error())
}

// carryOver keeps a finished step as it is, and says what becomes of one that failed or is to be skipped.
func (s resumedStep) carryOver(w *store.Write) {
	switch {
	case s.finished():
		s.report.ID = s.part.First + s.position
		w.Steps = append(w.Steps, s.report)
		count(w.Run, s.report.State, 1)
	case slices.Contains(s.part.Skip, s.position):
		w.Plan.Notes = append(w.Plan.Notes, s.Title()+" is skipped")
	case s.failed():
		w.Plan.Notes = append(w.Plan.Notes, s.Title()+" is tried again")
	}
}

// findStep looks among the steps that failed, and then among those that they held up.
func findStep(steps []resumedStep, name string) (resumedStep, error) {
	name = strings.Join(strings.Fields(name), " ")
	var failed, pending []resumedStep
	for _, s := range steps {
		if s.failed() && s.isNamed(name) {
			failed = append(failed, s)
		} else if !s.finished() && s.Kind != topology.Mark && s.isNamed(name) {
			pending = append(pending, s)
		}
	}
	if len(failed) == 0 {
		failed = pending
	}
	switch len(failed) {
	case 1:
		return failed[0], nil
	case 0:
		return resumedStep{}, topology.Refuse(topology.NotFound, "no unfinished step is named %q; those that failed are %s", name,
			listSteps(slices.DeleteFunc(slices.Clone(steps), func(s resumedStep) bool { return !s.failed() })))
	default:
		return resumedStep{}, topology.Refuse(topology.Invalid, "%q names %d steps; choose among %s", name, len(failed), listSteps(failed))
	}
}

func (s resumedStep) isNamed(name string) bool {
	if name == strconv.Itoa(s.report.ID) || name == s.Title() || name == s.Name {
		return true
	}
	at := s.Instance.Address
	if at.Service == "" {
		return false
	}
	return slices.Contains([]string{at.String(), at.Local(), at.String() + " " + s.Name, at.Local() + " " + s.Name}, name)
}

func listSteps(steps []resumedStep) string {
	if len(steps) == 0 {
		return "none"
	}
	var titles []string
	for _, s := range steps[:min(len(steps), namedFailures)] {
		titles = append(titles, fmt.Sprintf("%q (%d)", s.Title(), s.report.ID))
	}
	if more := len(steps) - len(titles); more > 0 {
		titles = append(titles, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(titles, ", ")
}

// committedBetween reports whether the service has a revision since the first of the parts that none of them made.
func committedBetween(parts []*store.Part, revision int) bool {
	made, first := map[int]bool{}, revision
	for _, p := range parts {
		made[p.Service.Revision], first = true, min(first, p.Service.Revision)
	}
	return len(made) != revision-first+1 || slices.ContainsFunc(parts, isSettle)
}

// addSettle ends a resumed run with a look at the whole service, since other changes went around what
// the failed runs had left undone.
func (e *Env) addSettle(ctx context.Context, w *store.Write) error {
	service, err := e.store.Service(ctx, w.Service)
	if service == nil {
		return cmp.Or(err, store.ErrConflict)
	}
	w.Parts = append(w.Parts, &store.Part{
		Key: topology.NewID(), First: w.Run.Steps, Parent: store.NoParent, Service: service,
		Steps: []topology.Step{{Kind: topology.Change, Name: "settle"}},
	})
	w.Run.Steps++
	return nil
}

// isSettle knows the part that addSettle makes by its step having no work for the planner.
func isSettle(p *store.Part) bool {
	return len(p.Steps) == 1 && p.Steps[0].Kind == topology.Change && p.Steps[0].Work == nil
}
