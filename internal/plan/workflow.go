package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// flow is a workflow, or a trigger's action, being expanded over today's instances.
type flow struct {
	scope *scope
	// instances, by node, are those to work on if they are not the scope's live ones.
	instances map[string][]*topology.Instance
	// origin says where an activity is written.
	origin topology.Work
	depth  int
	// risky collects the steps that can fail.
	risky *[]step
	// handling says that it follows a failure, which must go on showing.
	handling bool
}

func (f flow) instancesOf(n *node) ([]*topology.Instance, error) {
	if f.instances != nil {
		return f.instances[n.Name], nil
	}
	all, err := f.scope.instances(n, tosca.All)
	// What is only selected belongs to another service, and none of its operations run.
	return slices.DeleteFunc(all, func(i *topology.Instance) bool { return i.Address.Service != f.scope.service.Name }), err
}

// place tells a step where it is written, so that its expressions can be found again.
func (f flow) place(s *topology.Step) *topology.Step {
	s.Work.Workflow, s.Work.Policy, s.Work.Step, s.Work.Activity = f.origin.Workflow, f.origin.Policy, f.origin.Step, f.origin.Activity
	s.Work.Arguments = f.scope.arguments
	return s
}

func (f flow) risks(s step) step {
	if f.risky != nil {
		*f.risky = append(*f.risky, s)
	}
	return s
}

func (b *builder) pin(s step) step {
	b.pinned[s] = true
	return s
}

// perform expands a workflow with the given inputs, and returns its last step.
func (b *builder) perform(f flow, w *tosca.Workflow, given tosca.Values, after step) step {
	if f.depth++; f.depth > MaxNesting || len(b.steps) > MaxSteps {
		b.fail(topology.Refuse(topology.OverLimit, "%s: the workflow %s inlines itself, nests deeper than %d or has more than %d steps", w.Position, w.Name, MaxNesting, MaxSteps))
	}
	arguments, err := complete(w.Inputs, given)
	if b.fail(err); b.err != nil {
		return after
	}
	f.scope, f.origin = f.scope.with(arguments), topology.Work{Workflow: w.Name}
	begin := b.pin(b.mark(topology.End{}, w.Name, after))
	if w.Precondition != nil {
		begin = b.add(f.place(stepAt(site{scope: f.scope}, topology.Evaluate, preconditionStep)), begin)
	}
	from := len(b.steps)
	end := b.pin(b.mark(topology.End{}, w.Name+" done", begin))
	if w.Implementation != nil {
		b.sequence(b.external(f, w, begin), end, hard)
	}
	e := &expander{builder: b, flow: f, workflow: w, begin: begin, handlers: map[string]step{}}
	main := map[string]stretch{}
	for _, s := range w.Steps {
		if !slices.ContainsFunc(w.Steps, func(o *tosca.WorkflowStep) bool {
			return slices.Contains(o.OnSuccess, s.Name) || slices.Contains(o.OnFailure, s.Name)
		}) {
			e.expand(s.Name, main)
		}
	}
	if len(main) == 0 && len(w.Steps) > 0 {
		b.fail(topology.Refuse(topology.Cycle, "%s: every step of the workflow %s waits for another", w.Position, w.Name))
	}
	for _, s := range w.Steps {
		b.sequence(main[s.Name].out, end, hard)
	}
	if len(w.Outputs) > 0 && w.Implementation == nil {
		end = b.add(f.place(stepAt(site{scope: f.scope}, topology.Evaluate, resultsStep)), end)
	}
	if w.Precondition != nil {
		b.guardFrom(begin, from)
	}
	return end
}

// The names of the steps that evaluate parts of a workflow.
const (
	preconditionStep = "precondition"
	filterStep       = "filter"
	resultsStep      = "results"
)

// guardFrom has a condition skip all the steps that were added from a position on.
func (b *builder) guardFrom(condition step, from int) {
	for s := from; s < len(b.steps); s++ {
		b.steps[condition].Skips = append(b.steps[condition].Skips, s)
	}
}

// external runs a workflow that an artifact implements, beside the server.
func (b *builder) external(f flow, w *tosca.Workflow, after step) step {
	s := f.place(stepAt(site{scope: f.scope}, topology.Operate, w.Name))
	if b.planner.Check != nil {
		if err := b.planner.Check(w.Implementation, b.spec.Grants, nil); err != nil {
			b.fail(topology.Refuse(topology.Invalid, "the workflow %s cannot run: %w", w.Name, err))
		}
	}
	for _, output := range w.Outputs {
		found, err := site{scope: f.scope}.destinations(output.Mapping)
		b.fail(err)
		for _, d := range found {
			b.stirred = append(b.stirred, editAt(d.place).Instance)
		}
	}
	return f.risks(b.add(s, after))
}

// stretch is the first and last step of one expanded workflow step.
type stretch struct{ in, out step }

// expander expands the steps of one workflow. What follows a failure is expanded apart from what
// follows success, so a step that is named for both runs in either case.
type expander struct {
	*builder
	flow     flow
	workflow *tosca.Workflow
	begin    step
	handlers map[string]step
}

func (e *expander) expand(name string, done map[string]stretch) stretch {
	at := slices.IndexFunc(e.workflow.Steps, func(s *tosca.WorkflowStep) bool { return s.Name == name })
	if known, ok := done[name]; ok || at < 0 || e.err != nil {
		return known
	}
	s, f := e.workflow.Steps[at], e.flow
	var risky []step
	f.origin.Step, f.risky = name, &risky
	in := e.pin(e.mark(topology.End{}, name))
	out := e.pin(e.mark(topology.End{}, name+" done", in))
	if len(done) == 0 || !e.follows(name) {
		e.sequence(e.begin, in, hard)
	}
	done[name] = stretch{in, out}
	for _, n := range f.scope.outline.targets(s.Target) {
		for _, last := range e.activities(f, s, n, in) {
			e.sequence(last, out, hard)
		}
	}
	for _, next := range s.OnSuccess {
		e.sequence(out, e.expand(next, done).in, hard)
	}
	for _, next := range s.OnFailure {
		e.catch(next, risky)
	}
	for _, r := range risky {
		e.flow.risks(r)
	}
	return done[name]
}

func (e *expander) follows(name string) bool {
	return slices.ContainsFunc(e.workflow.Steps, func(s *tosca.WorkflowStep) bool { return slices.Contains(s.OnSuccess, name) })
}

func (e *expander) catch(name string, risky []step) {
	if len(risky) == 0 {
		return
	}
	handler, expanded := e.handlers[name]
	if !expanded {
		e.handlers[name] = 0 // a handler that leads back to itself is not run again
		after := *e
		after.flow.handling = true
		handler = after.expand(name, map[string]stretch{}).in
		e.handlers[name] = handler
	}
	if handler != 0 {
		for _, s := range risky {
			e.steps[handler].Catch = append(e.steps[handler].Catch, int(s))
			e.sequence(s, handler, hard)
		}
	}
}
