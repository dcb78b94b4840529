package orchestrate

import (
	"errors"
	"slices"
	"time"

	"example.com/inventory/internal/orchestrate/walk"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// schedule is where each of a run's steps stands.
type schedule struct {
	parts []*part
	steps []*step // by id
	// open are the parts being walked, and queued those that start, in order, as the one before succeeds.
	open, queued []*part
	// A step that may start waits in ready for a slot, in abroad for another server, or in changes for
	// the steps before it to be stored. One that awaits tasks is in awaiting.
	ready, abroad, changes, awaiting []*step
	inFlight                         int
	// unstored says that all this is ahead of the journal for good.
	unstored error
}

type part struct {
	*store.Part
	steps []*step
	walk  *walk.Walk
	over  bool
}

func (p *part) inSequence() bool { return p.Parent == store.NoParent && !p.Aside }

type step struct {
	*topology.Step
	part     *part
	position int
	report   topology.StepReport
	// child is the part that a Change step has committed.
	child   *part
	touched bool
}

// restore sets the schedule to what a journal says.
func (x *execution) restore(parts []*store.Part, reports []topology.StepReport) {
	x.schedule = schedule{}
	for _, p := range parts {
		x.add(p)
	}
	x.run.Steps, x.run.Done, x.run.Running, x.run.Failed = len(x.steps), 0, 0, 0
	for _, report := range reports {
		x.steps[report.ID].report = report
		count(&x.run, report.State, 1)
	}
	for _, p := range x.parts {
		if p.Aside {
			x.openPart(p)
		}
	}
	x.openNext()
}

func (x *execution) add(stored *store.Part) *part {
	p := &part{Part: stored, steps: make([]*step, len(stored.Steps))}
	steps := make([]step, len(p.steps))
	for n := range steps {
		steps[n] = step{Step: &stored.Steps[n], part: p, position: n, report: stored.Report(n)}
		p.steps[n] = &steps[n]
	}
	x.parts, x.steps = append(x.parts, p), append(x.steps, p.steps...)
	if p.Parent != store.NoParent {
		x.steps[p.Parent].child = p
	} else if p.inSequence() {
		x.queued = append(x.queued, p)
	}
	return p
}

func (x *execution) openNext() {
	if len(x.queued) > 0 {
		x.openPart(x.queued[0])
		x.queued = x.queued[1:]
	}
}

func (x *execution) openPart(p *part) {
	nodes, ended := make([]walk.Node, len(p.steps)), map[int]walk.State{}
	for n, s := range p.steps {
		nodes[n] = walk.Node{After: s.After, Catch: s.Catch, Tolerant: s.Tolerant}
		switch state := s.report.State; {
		case state == topology.StepFailed:
			ended[n] = walk.Failed
		case state == topology.StepSucceeded, state == topology.StepSkipped && !s.report.Needless:
			ended[n] = walk.Done
		}
	}
	p.walk = walk.New(nodes, ended)
	x.open = append(x.open, p)
}

// advance takes every step that has become free to start. It reports whether it stopped early, with
// the batch full.
func (x *execution) advance() (more bool) {
	for moved := true; moved; {
		moved = false
		for _, p := range slices.Clone(x.open) {
			for n, ok := p.walk.Next(); ok; n, ok = p.walk.Next() {
				if x.begin(p.steps[n]); len(x.touched) >= stepsPerWrite {
					return true
				}
				moved = true
			}
			for _, n := range p.walk.Needless() {
				p.steps[n].report.Needless = true
				x.mark(p.steps[n], topology.StepSkipped)
			}
			if p.walk.Over() {
				x.closePart(p)
				moved = true
			}
		}
	}
	return false
}

// errWithin is the failure of a Change step, whose cause is among the steps of its own plan.
var errWithin = errors.New("a step of its plan failed")

func (x *execution) closePart(p *part) {
	p.over, x.open = true, slices.DeleteFunc(x.open, func(other *part) bool { return other == p })
	failed := p.walk.Failed()
	if len(p.Tasks) > 0 {
		settled := store.Settlement{Tasks: p.Tasks}
		if failed {
			settled.Error = x.explain(nil)
		}
		x.batch.Settled = append(x.batch.Settled, settled)
	}
	switch {
	case p.Parent != store.NoParent && failed:
		x.fail(x.steps[p.Parent], errWithin)
	case p.Parent != store.NoParent:
		x.succeed(x.steps[p.Parent], topology.StepSucceeded)
	case p.inSequence() && !failed:
		x.openNext()
	}
}

// begin does at once what needs no more than a write, and lines the rest up.
func (x *execution) begin(s *step) {
	switch {
	case slices.Contains(s.part.Skip, s.position):
		x.succeed(s, topology.StepSkipped)
	case s.Kind == topology.Mark, s.Kind == topology.Tell && (!s.Await || len(s.Tasks) == 0):
		x.start(s)
		x.succeed(s, topology.StepSucceeded)
	case s.Kind == topology.Tell:
		x.await(s)
	case s.Kind == topology.Change && s.child != nil:
		x.start(s)
		x.openPart(s.child)
	case s.Kind == topology.Change:
		x.start(s)
		x.changes = append(x.changes, s)
	case s.Kind == topology.Operate && x.homes.isAbroad(s.Instance.ID):
		x.abroad = append(x.abroad, s)
	default:
		x.ready = append(x.ready, s)
	}
}

// admit records the start of as many ready steps as there are slots for. They run once that is stored.
func (x *execution) admit() []*step {
	n := min(len(x.ready), x.env.o.config.Parallelism-x.inFlight)
	starting := x.ready[:n:n]
	x.ready = x.ready[n:]
	for _, s := range starting {
		x.start(s)
	}
	return starting
}

func (x *execution) start(s *step) {
	x.batch.Edits = append(x.batch.Edits, s.Begin...)
	s.report.Started = time.Now().UTC()
	s.report.Attempts++
	x.mark(s, topology.StepRunning)
}

// succeed ends a step that has done its work, or that an operator skips.
func (x *execution) succeed(s *step, state topology.StepState) {
	x.batch.Edits = append(x.batch.Edits, s.Done...)
	if told := s.Kind == topology.Tell && s.Await && s.report.State == topology.StepRunning; !told {
		x.batch.Tasks = append(x.batch.Tasks, s.Tasks...)
	}
	x.end(s, state, walk.Done)
}

func (x *execution) fail(s *step, err error) {
	x.batch.Edits = append(x.batch.Edits, s.Fail...)
	s.report.Error = err.Error()
	x.end(s, topology.StepFailed, walk.Failed)
}

// passOver ends a step that has nothing to do, and those that it skips with it.
func (x *execution) passOver(s *step) {
	for _, n := range s.Skips {
		if s.part.walk.State(n) == walk.Waiting {
			x.end(s.part.steps[n], topology.StepSkipped, walk.Done)
		}
	}
	x.end(s, topology.StepSkipped, walk.Done)
}

func (x *execution) end(s *step, state topology.StepState, outcome walk.State) {
	s.report.Ended = time.Now().UTC()
	x.mark(s, state)
	s.part.walk.End(s.position, outcome)
}

// mark puts a step's report in the batch, with a new state.
func (x *execution) mark(s *step, state topology.StepState) {
	count(&x.run, s.report.State, -1)
	count(&x.run, state, 1)
	if s.report.State = state; !s.touched {
		s.touched, x.touched = true, append(x.touched, s)
	}
}

func count(run *topology.Run, state topology.StepState, n int) {
	switch state {
	case topology.StepRunning:
		run.Running += n
	case topology.StepSucceeded, topology.StepSkipped:
		run.Done += n
	case topology.StepFailed:
		run.Failed += n
	default:
	}
}

// interrupt ends the steps that were under way when the run stopped. A tolerant one is as if it had
// not begun, since its failure would say something about its instance, and would not be tried again.
func (x *execution) interrupt(cause error) {
	for _, s := range x.steps {
		switch {
		case s.report.State != topology.StepRunning:
		case s.Tolerant || cause == nil:
			x.mark(s, topology.StepPending)
		default:
			x.batch.Edits = append(x.batch.Edits, s.Fail...)
			s.report.Error, s.report.Ended = "it was stopped before its end", time.Now().UTC()
			x.mark(s, topology.StepFailed)
		}
	}
}

// finished reports whether every step has ended or never can start.
func (x *execution) finished() bool { return len(x.open) == 0 && len(x.parts) > 0 }

// stalled reports whether this server can do no more, once nothing is in flight.
func (x *execution) stalled() bool {
	return x.finished() || len(x.changes) == 0 && len(x.abroad) > 0
}

// failed also counts the steps within a tolerant Change step, which tolerates only being refused.
func (x *execution) failed() bool {
	return slices.ContainsFunc(x.steps, func(s *step) bool { return s.report.State == topology.StepFailed && !s.Tolerant })
}
