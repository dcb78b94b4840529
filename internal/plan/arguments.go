package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (b *builder) supplyAll() {
	for _, c := range b.calls {
		b.fail(b.supply(c))
	}
	for _, d := range b.order {
		if d.waits {
			s := b.add(stepAt(d.site(), topology.Evaluate, valuesStep))
			b.waitFor(s, d.awaits)
			b.sequence(s, b.track(d.ID).started, courtesy)
		}
	}
}

// supply gives an operation the arguments that are known, and orders it after what decides the rest.
func (b *builder) supply(c call) error {
	args, err := c.site.argumentsOf(c.op, nil, nil)
	if err != nil {
		return err
	}
	s := b.steps[c.step]
	s.Work.Inputs = known(args.inputs())
	for _, name := range slices.Sorted(maps.Keys(args.traces)) {
		v, trace := args.values[name], args.traces[name]
		// An input of the whole interface is given to operations that have no use for it.
		input := c.op.Inputs[name]
		needed := c.op.in.Inputs[name] == nil && input != nil && (input.Required || input.Type == nil) && slices.ContainsFunc(trace, b.declared)
		if !v.IsKnown() {
			if err := b.awaitOthers(c, name, trace, needed); err != nil {
				return err
			}
		}
		if !v.IsKnown() || v.IsAbsent() && needed || slices.ContainsFunc(trace, func(s slot) bool { return s.name == "state" }) {
			s.Work.Pending = append(s.Work.Pending, name)
		}
		if needed && (v.IsAbsent() || !v.IsKnown()) && !slices.ContainsFunc(trace, func(read slot) bool { return c.site.setsLater(c.op, read) }) {
			s.Work.Needed = append(s.Work.Needed, name)
		}
	}
	taken := unrecorded()
	if len(s.Work.Pending) > 0 {
		s.Work.Fingerprint = c.op.key
	} else {
		taken = c.site.fingerprint(c.op, args.values)
	}
	s.Done[0].Applied = tosca.Values{c.op.key: taken}
	return nil
}

// declared reports whether a slot is an attribute in its own right, not a property read as one.
func (b *builder) declared(s slot) bool {
	i, _ := b.Instance(s.id)
	if b.links[s.id] != nil || i == nil {
		return false
	}
	attributes, properties := definedIn(i.Shape, s.capability)
	return attributes[s.name] != nil && properties[s.name] == nil
}

// awaitOthers orders an operation after those that set what one argument reads. What only the
// operation itself or a later one of its instance sets is read as it stands.
func (b *builder) awaitOthers(c call, name string, trace []slot, needed bool) error {
	explained := false
	for _, read := range trace {
		setters, err := b.settersOf(read)
		if err != nil {
			return err
		}
		explained = explained || len(setters) > 0
		earlier := slices.DeleteFunc(slices.Clone(setters), func(s setter) bool { return s.id == c.site.id() && b.setting[s] >= c.step })
		if d := b.drafts[read.id]; len(earlier) == 0 && len(setters) > 0 && needed && d != nil && d.old == nil {
			last := b.setting[setters[len(setters)-1]]
			if heldAt(topology.Place{Instance: d.Instance, Capability: read.capability}, read).IsAbsent() && (last > c.step || c.op.phase == create) {
				return topology.Refuse(topology.Cycle, "%s: these steps form a cycle: the input %s of %s %s reads %s, which only its %s sets",
					c.op.Position, name, d.Address, c.op.Name, read.label(), b.steps[last].Name)
			}
		}
		b.follow(c.step, earlier)
	}
	if !explained { // it reads through a requirement that is postponed
		b.sequence(never, c.step, hard)
	}
	return nil
}

// waitFor orders a step after all that sets the attributes.
func (b *builder) waitFor(s step, trace []slot) {
	explained := false
	for _, read := range trace {
		setters, err := b.settersOf(read)
		b.fail(err)
		b.follow(s, setters)
		explained = explained || len(setters) > 0
	}
	if !explained {
		b.sequence(never, s, hard)
	}
}

// follow needs the first setter of an attribute, and waits for the others if it can.
func (b *builder) follow(s step, setters []setter) {
	for n, by := range setters {
		on, how := b.setting[by], hard
		if on == 0 {
			on = b.track(by.id).started
		}
		if n > 0 {
			how = courtesy
		}
		b.sequence(on, s, how)
	}
}

// recordAt has a mark record the arguments of operations that have not run, so that a later change
// to them is noticed. Those that are not known yet are recorded by a step of their own.
func (b *builder) recordAt(mark step, at site, ops []*operation) {
	edit := editAt(at.place)
	var later []string
	var awaits []slot
	for _, op := range ops {
		args, err := at.argumentsOf(op, nil, nil)
		b.fail(err)
		values, _ := at.comparable(op, args)
		taken := at.fingerprint(op, values)
		for name, v := range values {
			if !v.IsKnown() {
				taken, awaits = unrecorded(), append(awaits, args.traces[name]...)
			}
		}
		if edit.Applied = with(edit.Applied, op.key, taken); taken.Kind() != tosca.Map {
			later = append(later, op.key)
		}
	}
	if len(ops) > 0 {
		b.edits(mark, edit)
	}
	if len(later) > 0 {
		s := stepAt(at, topology.Evaluate, valuesStep)
		s.Work.Record = later
		b.waitFor(b.add(s, mark), awaits)
	}
}
