package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// act adds the steps of a request that runs operations, or moves others, without changing what the
// service wants.
func (b *builder) act() {
	if b.request.Verb == topology.Mend {
		b.react()
		return
	}
	action := map[topology.Verb]func(after step){
		topology.Workflow: b.runWorkflow, topology.Call: b.callAll, topology.Refresh: b.refresh, topology.Drain: b.drain,
	}[b.request.Verb]
	if action != nil {
		action(b.afterDrafts())
	}
}

// afterDrafts is a step that waits, where it can, until every draft has started.
func (b *builder) afterDrafts() step {
	begin := b.mark(topology.End{}, "begin")
	for _, d := range b.order {
		b.sequence(b.track(d.ID).started, begin, courtesy)
	}
	return begin
}

func (b *builder) runWorkflow(after step) {
	name, workflows := b.request.Name, b.top.template.Workflows
	w := workflows[name]
	switch {
	case name == "deploy" || name == "undeploy":
		b.fail(topology.Refuse(topology.Invalid, "the workflow %s runs by `inventory %s`", name, name))
	case w == nil:
		b.runGenerated(name, after)
	default:
		given, err := readGiven(w.Inputs, b.request.Inputs)
		b.fail(err)
		if arguments, err := complete(w.Inputs, given); err == nil && w.Precondition != nil {
			holds, err := w.Precondition.Eval(tosca.Context{Scope: b.top.with(arguments)})
			if b.fail(err); holds.IsKnown() && !holds.IsTrue() {
				b.fail(topology.Refuse(topology.Invalid, "the precondition of the workflow %s does not hold: %s", name, w.Precondition))
			}
		}
		b.perform(flow{scope: b.top}, w, given, after)
	}
}

// generated returns the operations that interface types list for a workflow, or nil.
func generated(interfaces map[string]*tosca.Interface, workflow string) (ops []*operation) {
	for _, name := range slices.Sorted(maps.Keys(interfaces)) {
		in := interfaces[name]
		for _, listedName := range listed(in, workflowKey+workflow) {
			if op := in.Operations[listedName]; op != nil {
				ops = append(ops, newOperation(in, op, phase(op.Name)))
			}
		}
	}
	return ops
}

// sites returns those of the instances that are the service's own and live, with their definitions.
func (b *builder) sites(instances []*topology.Instance, err error) (sites []site) {
	b.fail(err)
	for _, i := range slices.SortedFunc(slices.Values(instances), byAddress) {
		s, n, err := b.locate(i)
		if b.fail(err); n != nil && !i.Flags.Has(topology.Leaving|topology.Hidden) {
			sites = append(sites, site{s, n, topology.Place{Instance: i}})
		}
	}
	return sites
}

// inOrder runs something on each site, targets before their sources.
func (b *builder) inOrder(sites []site, after step, run func(at site, after step) step) {
	stretches := make(map[string]stretch, len(sites))
	for _, at := range sites {
		in := b.mark(at.place.Instance.End(), "ready", after)
		stretches[at.id()] = stretch{in, run(at, in)}
	}
	for _, at := range sites {
		for _, r := range at.place.Instance.Outgoing {
			if r.Kind != tosca.Association {
				b.sequence(stretches[r.Target.ID].out, stretches[at.id()].in, firm)
			}
		}
	}
}

func (b *builder) runGenerated(name string, after step) {
	found := slices.ContainsFunc(b.top.outline.order, func(n *node) bool { return generated(n.Interfaces, name) != nil })
	b.inOrder(b.sites(b.stored.loadService(b.service.Name)), after, func(at site, after step) step {
		for _, op := range generated(at.node.Interfaces, name) {
			found, after = true, b.callWithInputs(at, op, after)
		}
		return after
	})
	if !found {
		names := cmp.Or(strings.Join(slices.Sorted(maps.Keys(b.top.template.Workflows)), ", "), "none")
		b.fail(topology.Refuse(topology.NotFound, "the service %s has no workflow %s; its template has %s", b.service.Name, name, names))
	}
}

// callWithInputs runs an operation with the request's inputs in place of its own.
func (b *builder) callWithInputs(at site, op *operation, after step) step {
	definitions := slices.Collect(maps.Values(op.Inputs))
	for _, name := range slices.Concat(slices.Collect(maps.Keys(b.request.Inputs.Texts)), slices.Collect(maps.Keys(b.request.Inputs.Values))) {
		if op.Inputs[name] == nil {
			definitions = append(definitions, &tosca.Property{Name: name, Type: untypedInput(b.request.Inputs, name)})
		}
	}
	given, err := readGiven(definitions, b.request.Inputs)
	b.fail(err)
	exprs := map[string]*tosca.Expr{}
	for name, v := range given {
		exprs[name] = tosca.Literal(v)
	}
	last := b.call(flow{scope: at.scope}, at, op, exprs, "", after)
	if s := b.steps[last]; s.Kind == topology.Operate && s.Work.Workflow == "" && last != after {
		s.Work.Inputs = given
	}
	return last
}

// untypedInput keeps bare text as text.
func untypedInput(inputs topology.Inputs, name string) *tosca.DataType {
	if _, ok := inputs.Texts[name]; ok {
		return tosca.Builtin("string")
	}
	return nil
}

func (b *builder) callAll(after step) {
	ids := b.request.Instances
	if ids == nil {
		i, err := b.instanceAt(b.request.Address)
		if b.fail(err); i == nil {
			return
		}
		ids = []string{i.ID}
	}
	found, named := false, map[string]bool{}
	for _, id := range ids {
		named[id] = true
	}
	var sites []site
	if len(ids) > 1 { // an order between two of them may lead through instances that are not called
		sites = b.sites(b.stored.loadService(b.service.Name))
	} else {
		sites = b.sites(b.stored.all(ids))
	}
	b.inOrder(sites, after, func(at site, after step) step {
		op := findOperation(at.node.Interfaces, b.request.Name, false)
		if op == nil || !named[at.id()] {
			return after
		}
		last := b.callWithInputs(at, op, after)
		found = found || last != after
		return last
	})
	if !found {
		b.fail(topology.Refuse(topology.NotFound, "no instance that was named implements the operation %s", b.request.Name))
	}
}
