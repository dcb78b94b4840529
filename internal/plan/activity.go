package plan

import (
	"cmp"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// activities expands a step over a node's instances or their relationships, and returns the last steps.
func (b *builder) activities(f flow, s *tosca.WorkflowStep, n *node, after step) (last []step) {
	instances, err := f.instancesOf(n)
	b.fail(err)
	var sites []site
	for _, i := range instances {
		if s.Relationship == "" {
			sites = append(sites, site{f.scope, n, topology.Place{Instance: i}})
			continue
		}
		outgoing, err := f.scope.Outgoing(i)
		b.fail(err)
		for _, r := range outgoing {
			if r.Requirement == s.Relationship && r.Target.ID != undecided {
				sites = append(sites, site{f.scope, n, topology.Place{Relationship: r}})
			}
		}
	}
	if len(sites) == 0 && slices.ContainsFunc(s.Activities, onWholeNode) {
		sites = []site{{scope: f.scope, node: n}}
	}
	for position, at := range sites {
		end := after
		if s.Filter != nil && at.place != (topology.Place{}) {
			end = f.risks(b.add(f.place(stepAt(at, topology.Evaluate, filterStep)), after))
		}
		condition, from := end, len(b.steps)
		for f.origin.Activity = range s.Activities {
			if a := s.Activities[f.origin.Activity]; position == 0 && onWholeNode(a) || !onWholeNode(a) && at.place != (topology.Place{}) {
				end = b.activity(f, at, a, s.Host, end)
			}
		}
		if condition != after {
			b.guardFrom(condition, from)
		}
		last = append(last, end)
	}
	return last
}

// onWholeNode reports whether an activity runs once, however many instances its node has.
func onWholeNode(a *tosca.Activity) bool {
	return a.Kind == tosca.Inline || a.Kind == tosca.Delegate && (a.Name == "scale" || a.Name == "add")
}

func (b *builder) activity(f flow, at site, a *tosca.Activity, host string, after step) step {
	switch a.Kind {
	case tosca.SetState:
		return b.setState(at, a, after)
	case tosca.CallOperation:
		op := findOperation(at.interfaces(), a.Name, false)
		if op == nil {
			b.fail(topology.Refuse(topology.NotFound, "%s: %s has no operation %s", a.Position, describe(at.place), a.Name))
			return after
		}
		return b.call(f, at, op, a.Inputs, host, after)
	case tosca.Inline:
		if w := f.scope.template.Workflows[a.Name]; w != nil {
			return b.perform(f, w, b.inputsNow(at, a.Inputs, a.Position), after)
		}
		b.fail(topology.Refuse(topology.NotFound, "%s: there is no workflow %s", a.Position, a.Name))
		return after
	}
	return b.delegate(f, at, a, after)
}

func (s site) interfaces() map[string]*tosca.Interface {
	r := s.place.Relationship
	if r == nil {
		return s.node.Interfaces
	}
	if q := s.node.assignment(r.Requirement, r.Assignment); q != nil {
		return q.Relationship.Interfaces
	}
	return nil
}

// inputsNow works out the inputs of a workflow, which decide how it is expanded.
func (b *builder) inputsNow(at site, inputs map[string]*tosca.Expr, where tosca.Position) tosca.Values {
	values, err := evaluateAll(inputs, at.context())
	if b.fail(err); len(known(values)) < len(values) {
		b.fail(topology.Refuse(topology.Invalid, "%s: the inputs of a workflow must be known before the run begins", where))
	}
	return values
}

func (b *builder) setState(at site, a *tosca.Activity, after step) step {
	state := topology.State(strings.ToUpper(a.Name))
	edit := editAt(at.place)
	switch state {
	case "STOPPED":
		state, edit.Clear = topology.Configured, topology.Running
	case "DELETED":
		state = topology.Initial
	case topology.Initial, topology.Creating, topology.Created, topology.Configuring, topology.Configured,
		topology.Starting, topology.Started, topology.Stopping, topology.Deleting, topology.Error:
	default:
		b.fail(topology.Refuse(topology.Invalid, "%s: an instance has no state %q", a.Position, a.Name))
	}
	if at.place.Instance == nil {
		return after // a relationship has no state
	}
	edit.State = state
	b.track(edit.Instance).state = state
	return b.edits(b.mark(at.place.Instance.End(), "set_state "+a.Name, after), edit)
}

// call runs one operation outside the generated lifecycle. Its inputs are worked out when it runs.
func (b *builder) call(f flow, at site, op *operation, inputs map[string]*tosca.Expr, host string, after step) step {
	i := at.place.Instance
	if i != nil && i.Implementation != "" {
		return b.callMapped(f, at, op, inputs, after)
	}
	if op.Implementation == nil || i != nil && i.Flags.Has(topology.Imported|topology.Member) {
		return after
	}
	op = at.scope.outline.lifecycle(at.interfaces(), i == nil).asRun(op)
	added := b.operate(at, op, host, false, after)
	s := f.place(b.steps[added])
	s.Work.Pending = []string{everything}
	if len(op.Outputs) > 0 {
		b.stirred = append(b.stirred, s.Instance.ID, s.Target.ID)
	}
	if i == nil {
		return f.risks(added)
	}
	t, done := b.track(i.ID), &s.Done[0]
	switch op.phase {
	case start:
		done.State = topology.Started
	case stop:
		done.State, done.Clear = topology.Configured, topology.Running
	case destroy:
		done.State, done.Clear = topology.Initial, topology.Made
	}
	if slices.Contains(nodeUp, op.phase) && i.Flags.Has(topology.Stale) {
		done.Applied = tosca.Values{op.key: unrecorded()}
	}
	if done.State == "" && !f.handling { // as it was, should this be a second try
		if done.State = t.state; t.state == "" {
			done.State = restingState(i)
		}
	}
	t.state = cmp.Or(done.State, t.state)
	return f.risks(added)
}

// everything in Pending has all inputs worked out when the step runs.
const everything = "*"

func restingState(i *topology.Instance) topology.State {
	if i.State == topology.Error && !i.Flags.Has(topology.Stale|topology.Leaving) {
		return topology.Started
	}
	return i.State
}

// callMapped runs the workflow to which a substituted instance's operation is mapped, if it is.
func (b *builder) callMapped(f flow, at site, op *operation, inputs map[string]*tosca.Expr, after step) step {
	inner, err := at.scope.inside(at.place.Instance, "")
	if b.fail(err); inner == nil || inner.mappedWorkflow(op.in.Name, op.Name) == nil {
		return after
	}
	w, exprs := inner.mappedWorkflow(op.in.Name, op.Name), map[string]*tosca.Expr{}
	for _, input := range w.Inputs {
		if e := expressionOf(op.Inputs[input.Name], inputs, input.Name); e != nil {
			exprs[input.Name] = e
		}
	}
	f.scope, f.instances = inner, nil
	return b.perform(f, w, b.inputsNow(at, exprs, op.Position), after)
}

// delegate hands a step to the orchestrator.
func (b *builder) delegate(f flow, at site, a *tosca.Activity, after step) step {
	id := ""
	if at.place.Instance != nil {
		id = at.place.Instance.ID
	}
	t, from := b.track(id), len(b.steps)
	defer func() {
		for s := from; s < len(b.steps); s++ {
			if b.steps[s].Kind != topology.Mark {
				f.risks(step(s))
			}
		}
	}()
	switch a.Name {
	case "scale", "heal", "add":
		s := f.place(stepAt(at, topology.Change, a.Name))
		if s.Instance.ID == "" {
			s.Instance.Address = at.scope.address(at.node, 0)
		}
		return b.add(s, after)
	case "deploy", "install":
		if d := b.drafts[id]; d != nil && t.custom != nil && t.climbed == 0 {
			t.climbing = b.mark(d.End(), "deploy", after)
			t.climbed = b.edits(b.mark(d.End(), "deployed", b.climb(d, t.climbing)), topology.Edit{Instance: id, State: topology.Started})
			return t.climbed
		}
		return after
	case "undeploy", "uninstall":
		if x := b.doomed[id]; x != nil && t.custom != nil {
			return b.tearDown(x, after, b.mark(x.End(), "undeploy", after))
		}
		return after
	}
	ops := generated(at.interfaces(), a.Name)
	if ops == nil {
		b.fail(topology.Refuse(topology.NotFound, "%s: %s cannot be delegated: it is not deploy, undeploy, scale, heal, add, or a workflow of the target's interfaces", a.Position, a.Name))
	}
	for _, op := range ops {
		after = b.call(flow{scope: f.scope, origin: f.origin, depth: f.depth}, at, op, a.Inputs, "", after)
	}
	return after
}
