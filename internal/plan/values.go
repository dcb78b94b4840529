package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// slot names one value of an instance or a relationship.
type slot struct {
	id         string
	capability string
	attribute  bool
	name       string
}

func slotAt(at topology.Place, attribute bool, name string) slot {
	if at.Relationship != nil {
		return slot{at.Relationship.ID, "", attribute, name}
	}
	return slot{at.Instance.ID, at.Capability, attribute, name}
}

// label is the value's name for people.
func (s slot) label() string {
	if s.capability == "" {
		return s.name
	}
	return s.capability + "." + s.name
}

// reportedKey is the entry in Applied which says that an operation or a notification has set an
// attribute, whose expression then counts no more.
func (s slot) reportedKey() string { return "=" + s.label() }

func (s slot) assign(v tosca.Value) topology.Assignment {
	return topology.Assignment{Capability: s.capability, Attribute: s.attribute, Name: s.name, Value: v}
}

// given are the values of an instance that come from an import or a controller, not from a template.
// Rows of an import that have the same text in a column share its assignment.
type given []*topology.Assignment

func (g given) at(s slot) (tosca.Value, bool) {
	for _, a := range g {
		if a.Name == s.name && a.Capability == s.capability && a.Attribute == s.attribute {
			return a.Value, true
		}
	}
	return tosca.Value{}, false
}

// memo is a value that has been worked out, with the attributes that went into it.
type memo struct {
	value tosca.Value
	trace []slot
	busy  bool
}

// definitions are the definitions and assignments of the values at one place.
type definitions struct {
	scope                  *scope
	node                   *node
	properties, attributes map[string]*tosca.Property
	given                  tosca.Assignments
}

func (d definitions) of(attribute bool) (map[string]*tosca.Property, map[string]*tosca.Expr) {
	if attribute {
		return d.attributes, d.given.Attributes
	}
	return d.properties, d.given.Properties
}

// definitionsAt has no scope for a place that is not the service's own.
func (w *world) definitionsAt(at topology.Place) (found definitions, err error) {
	i := at.Instance
	if r := at.Relationship; r != nil {
		if i, err = w.Instance(r.Source.ID); i == nil {
			return found, err
		}
	}
	s, n, err := w.locate(i)
	switch {
	case n == nil:
	case at.Relationship != nil:
		if q := n.assignment(at.Relationship.Requirement, at.Relationship.Assignment); q != nil {
			found = definitions{s, n, q.Relationship.Type.Properties, q.Relationship.Type.Attributes, q.Relationship.Assignments}
		}
	case at.Capability == "":
		found = definitions{s, n, n.Type.Properties, n.Type.Attributes, n.Assignments}
	case n.Type.Capabilities[at.Capability] != nil:
		c := n.Type.Capabilities[at.Capability]
		found = definitions{s, n, c.Properties, c.Attributes, n.Capabilities[at.Capability]}
	}
	return found, err
}

// Read gives a value at a place, working it out if need be.
func (w *world) Read(at topology.Place, reading tosca.Reading, name string) (tosca.Value, error) {
	indexed := reading == tosca.ReadNodeIndex || reading == tosca.ReadRelationshipIndex
	if at.Relationship != nil && at.Relationship.Target.ID == undecided && !indexed {
		return tosca.Value{}, tosca.ErrNotYetKnown
	}
	switch reading {
	case tosca.ReadProperty:
		return w.value(at, false, name)
	case tosca.ReadAttribute:
		v, err := w.value(at, true, name)
		if err == nil && v.IsAbsent() {
			v, err = w.value(at, false, name)
		}
		if err == nil && v.IsAbsent() {
			v = at.Intrinsic(name)
		}
		return v, err
	case tosca.ReadAvailable:
		if at.Capability != "" {
			size, err := w.value(at, false, name)
			return at.Available(name, size), err
		}
	case tosca.ReadArtifact:
		found, err := w.definitionsAt(at)
		if found.node == nil || found.node.Artifacts[name] == nil {
			return tosca.Value{}, err
		}
		return found.node.Artifacts[name].Location(), nil
	}
	return at.Stored(reading, name), nil
}

func (w *world) value(at topology.Place, attribute bool, name string) (tosca.Value, error) {
	s := slotAt(at, attribute, name)
	if attribute {
		w.trace = append(w.trace, s)
		if w.pass != nil {
			if setters, err := w.pass.settersOf(s); err != nil || len(setters) > 0 {
				return tosca.Unknown(), err
			}
		}
	}
	return w.settled(at, s)
}

// settled is the value as it stands before any step has set it.
func (w *world) settled(at topology.Place, s slot) (tosca.Value, error) {
	planned := w.pass != nil && w.pass.holds(at)
	held := heldAt(at, s)
	if !planned && (!held.IsAbsent() || w.pass != nil) && at.Relationship == nil {
		return held, nil
	}
	found, err := w.definitionsAt(at)
	if found.scope == nil {
		return held, err
	}
	defined, given := found.of(s.attribute)
	definition := defined[s.name]
	e := expressionOf(definition, given, s.name)
	switch {
	case !planned && !held.IsAbsent():
		return restore(definition, held), nil
	case planned && at.Relationship == nil:
		if v, ok := w.pass.drafts[s.id].given.at(s); ok {
			return v, nil
		}
	}
	if s.attribute && !appliedAt(at)[s.reportedKey()].IsAbsent() {
		return keep(cmp.Or(definition, found.properties[s.name]), held), nil
	}
	if s.attribute {
		if output, err := w.mappedOutput(at, s.name); err != nil {
			return tosca.Value{}, err
		} else if output != nil {
			return w.remember(at, s, func() (tosca.Value, error) {
				v, err := output()
				return keep(definition, v), err
			})
		}
	}
	if e == nil {
		return tosca.Value{}, nil
	}
	work := func() (tosca.Value, error) {
		return evaluate(definition, e, w.context(found.scope, at.Owner()), func() string { return describe(at) + ": " + s.label() })
	}
	if e.Function == "" && w.pass != nil {
		return w.pass.literal(definition, e, work)
	}
	return w.remember(at, s, work)
}

// remember works a value out once, and refuses one that is defined by itself.
func (w *world) remember(at topology.Place, s slot, work func() (tosca.Value, error)) (tosca.Value, error) {
	w.computed++
	m := w.memos[s]
	if m != nil && m.busy {
		return tosca.Value{}, topology.Refuse(topology.Cycle, "the value of %s on %s is defined by itself", s.label(), describe(at))
	}
	if m == nil {
		m = &memo{busy: true}
		w.memos[s] = m
		var err error
		m.trace, err = w.traced(func() (err error) {
			m.value, err = work()
			return err
		})
		if m.busy = false; err != nil {
			delete(w.memos, s)
			return tosca.Value{}, err
		}
	}
	w.trace = append(w.trace, m.trace...)
	return m.value, nil
}

// traced returns the attributes that the work reads.
func (w *world) traced(work func() error) ([]slot, error) {
	outer := w.trace
	w.trace = nil
	err := work()
	trace := w.trace
	w.trace = outer
	if len(trace) > 1 {
		seen := make(map[slot]bool, len(trace))
		trace = slices.DeleteFunc(trace, func(s slot) bool {
			repeated := seen[s]
			seen[s] = true
			return repeated
		})
	}
	return trace, err
}

// evaluate works an expression out and gives it its definition's type. The definition may be nil.
func evaluate(definition *tosca.Property, e *tosca.Expr, in tosca.Context, what func() string) (tosca.Value, error) {
	v, err := e.Eval(in)
	if err == nil && definition != nil {
		v, err = definition.Convert(v, in)
	}
	if _, refused := errors.AsType[*topology.Refusal](err); err == nil || refused {
		return v, err
	}
	if _, placed := errors.AsType[*tosca.EvalError](err); !placed && e != nil && e.Position.Line > 0 {
		return v, topology.Refuse(topology.Invalid, "%s: %s: %w", e.Position, what(), err)
	}
	return v, topology.Refuse(topology.Invalid, "%s: %w", what(), err)
}

func notYet(err error) bool { return errors.Is(err, tosca.ErrNotYetKnown) }

func restore(definition *tosca.Property, v tosca.Value) tosca.Value {
	if definition == nil {
		return v
	}
	return definition.Type.Restore(v)
}

// keep carries a reported value over to its definition, which may have changed. It is never dropped.
func keep(definition *tosca.Property, v tosca.Value) tosca.Value {
	if v = restore(definition, v); definition != nil && definition.Secret {
		return v.AsSecret()
	}
	return v
}

func heldAt(at topology.Place, s slot) tosca.Value {
	held := at.Holdings()
	switch {
	case held == nil:
		return tosca.Value{}
	case s.attribute:
		return held.Attributes[s.name]
	}
	return held.Properties[s.name]
}

func appliedAt(at topology.Place) tosca.Values {
	if at.Relationship != nil {
		return at.Relationship.Applied
	}
	return at.Instance.Applied
}

func describe(at topology.Place) string {
	if r := at.Relationship; r != nil {
		return r.Source.Address.String() + ", requirement " + r.Requirement
	}
	return at.Instance.Address.String()
}

// places are an instance and its capabilities.
func places(i *topology.Instance) []topology.Place {
	all := make([]topology.Place, 1, 1+len(i.Capabilities))
	all[0].Instance = i
	for _, name := range slices.Sorted(maps.Keys(i.Capabilities)) {
		all = append(all, topology.Place{Instance: i, Capability: name})
	}
	return all
}

// eachValue visits every value that a place may have, as it stands before any step has set it.
func (w *world) eachValue(at topology.Place, visit func(slot, tosca.Value) error) error {
	found, err := w.definitionsAt(at)
	for _, attribute := range []bool{false, true} {
		defined, given := found.of(attribute)
		one := func(name string) {
			if err == nil {
				var v tosca.Value
				s := slotAt(at, attribute, name)
				if v, err = w.settled(at, s); err == nil {
					err = visit(s, v)
				}
			}
		}
		for name := range defined {
			one(name)
		}
		for name := range given {
			if defined[name] == nil {
				one(name)
			}
		}
		if held := at.Holdings(); attribute && held != nil {
			for name := range held.Attributes {
				if defined[name] == nil && given[name] == nil && found.properties[name] != nil {
					one(name) // an operation has set the attribute that reflects a property
				}
			}
		}
	}
	return err
}

// known leaves out the values that are not known yet.
func known(values tosca.Values) tosca.Values {
	for _, v := range values {
		if !v.IsKnown() {
			values = maps.Clone(values)
			maps.DeleteFunc(values, func(_ string, v tosca.Value) bool { return !v.IsKnown() })
			break
		}
	}
	return values
}

// with returns a copy of the values with one entry set, or removed if the value is absent.
func with(values tosca.Values, name string, v tosca.Value) tosca.Values {
	changed := make(tosca.Values, len(values)+1)
	maps.Copy(changed, values)
	delete(changed, name)
	changed.Set(name, v)
	return changed
}

type literalKey struct {
	definition *tosca.Property
	expr       *tosca.Expr
}

// literal reads a constant by its type once, however many instances have it.
func (p *pass) literal(definition *tosca.Property, e *tosca.Expr, work func() (tosca.Value, error)) (tosca.Value, error) {
	key := literalKey{definition, e}
	v, ok := p.literals[key]
	if ok {
		return v, nil
	}
	v, err := work()
	if err == nil && (definition == nil || definition.Type == nil || len(definition.Type.Validation) == 0) {
		p.literals[key] = v
	}
	return v, err
}
