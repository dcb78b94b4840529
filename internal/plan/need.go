package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// need is all the assignments of one requirement of one draft.
type need struct {
	draft *draft
	name  string
	// asks is nil until the counts and indexes are known.
	asks []*ask
	done bool
}

// ask is one assignment, or one relationship of it if each has a target of its own.
type ask struct {
	*need
	requirement *tosca.Requirement
	assignment  int
	count       int
	optional    bool
	// index is that of its first relationship; fixed says that it can have no other.
	index int
	fixed bool
	// only is the one instance that can serve. missing says why there is none.
	only       *topology.Instance
	missing    string
	pinned     bool
	allocation tosca.Values
	shunned    []string
	// row is the place in an import that states it.
	row string

	links    []*link
	answered bool
}

func needsOf(d *draft) (needs []*need) {
	add := func(name string) {
		if !slices.ContainsFunc(needs, func(n *need) bool { return n.name == name }) {
			needs = append(needs, &need{draft: d, name: name})
		}
	}
	for _, q := range d.node.requirements {
		add(q.Name)
	}
	for _, w := range d.wires {
		add(w.requirement.Name)
	}
	if d.scope.outer != nil {
		for _, definition := range d.node.Type.Requirements {
			if _, mapped := d.scope.mapping(d.node, definition.Name); mapped {
				add(definition.Name)
			}
		}
	}
	return needs
}

// outgoing is the draft's relationships, with a stand-in for each assignment that is not placed.
func (d *draft) outgoing() []*topology.Relationship {
	all := make([]*topology.Relationship, 0, len(d.links))
	for _, l := range d.links {
		all = append(all, l.Relationship)
	}
	for _, n := range d.needs {
		if !n.done {
			written := d.node.assignments(n.name)
			for index := range max(1, len(written)) {
				all = append(all, standIn(d, d.node.assignment(n.name, index), n.name, index))
			}
		}
	}
	return all
}

func standIn(d *draft, q *tosca.Requirement, name string, index int) *topology.Relationship {
	r := &topology.Relationship{Source: d.End(), Target: topology.End{ID: undecided}, Requirement: name, Index: index}
	if q != nil {
		r.Kind = q.Relationship.Type.Kind
	}
	return r
}

// askingContext is where a requirement's own expressions stand before it has a target.
func (p *pass) askingContext(d *draft, q *tosca.Requirement, index int) tosca.Context {
	return p.context(d.scope, topology.Place{Relationship: standIn(d, q, q.Name, index)})
}

// asksOf works out what a need asks for. It gives tosca.ErrNotYetKnown if that must wait.
func (p *pass) asksOf(n *need) ([]*ask, error) {
	d := n.draft
	if d.Flags.Has(topology.Imported) {
		return p.wiredAsks(n)
	}
	handed, mapped, err := d.scope.mappedTargets(d.node, n.name)
	if err != nil {
		return nil, err
	}
	asks, index, written := []*ask{}, 0, d.node.assignments(n.name)
	for position := 0; position < len(written) || len(handed) > 0; position++ {
		q := d.node.assignment(n.name, min(position, len(written)))
		if q == nil {
			break
		}
		a := ask{need: n, requirement: q, assignment: min(position, len(written)), optional: q.Optional, index: index}
		if err := p.measure(&a); err != nil {
			return nil, err
		}
		if position >= len(written) {
			a.count = len(handed)
		}
		for q.Node == "" && a.count > 0 && len(handed) > 0 {
			one := a
			one.count, one.only, handed = 1, handed[0], handed[1:]
			asks = append(asks, &one)
			a.count, a.index = a.count-1, a.index+1
		}
		if mapped && a.optional && q.Node == "" {
			continue // it has only what it is handed
		}
		more, err := p.aim(a)
		if err != nil {
			return nil, err
		}
		asks, index = append(asks, more...), a.index+a.count
	}
	return asks, checkRange(n, asks)
}

// measure works out an ask's count and allocation.
func (p *pass) measure(a *ask) (err error) {
	q := a.requirement
	if a.count = 1; q.Count == nil && len(q.Allocation) == 0 {
		return nil
	}
	var settled bool
	in := p.askingContext(a.draft, q, a.index)
	if a.count, settled, err = wholeNumber(q.Count, 1, in, "the count of requirement "+q.Name); err != nil {
		return err
	}
	if p.asked += a.count; p.asked > MaxRelationships {
		return topology.Refuse(topology.OverLimit, "%s: the count of requirement %s takes this change past %d relationships", q.Position, q.Name, MaxRelationships)
	}
	if a.allocation, err = evaluateAll(q.Allocation, in); err != nil {
		return topology.Refuse(topology.Invalid, "%s: %w", a.draft.Address, err)
	}
	if !settled || len(known(a.allocation)) < len(a.allocation) {
		return tosca.ErrNotYetKnown
	}
	return nil
}

// aim ties an ask to the instances that its assignment names, if it does.
func (p *pass) aim(a ask) ([]*ask, error) {
	q, s := a.requirement, a.draft.scope
	if takesAll(q) {
		a.optional = a.optional || q.Definition == nil || q.Definition.Min == 0
	}
	if a.count == 0 && !takesAll(q) {
		return nil, nil
	}
	if q.Node == "" {
		return []*ask{&a}, nil
	}
	target := s.outline.nodes[q.Node]
	if target == nil {
		return nil, topology.Refuse(topology.Invalid, "%s: there is no node template %s", q.Position, q.Node)
	}
	indexes, err := s.indexes(target)
	if err != nil {
		return nil, err
	}
	if p.unsettled[s.path(q.Node)] {
		return nil, tosca.ErrNotYetKnown
	}
	if _, mapped := s.mapping(target, ""); !mapped && indexes.Len() == 0 && !takesAll(q) {
		a.missing = q.Node + " has no instances"
		return []*ask{&a}, nil
	}
	index := q.NodeIndex
	if _, chosen := p.spec.Counts[a.draft.Address.Path]; chosen && a.draft.node.follows == q.Node && a.draft.node.preset == nil {
		index = nil // it has been given a count of its own, so any of its hosts will do
	}
	if index == nil && indexes.Len() == 1 && a.count == 1 && !takesAll(q) {
		return []*ask{&a}, p.aimAt(&a, target, indexes[0].From)
	}
	if index == nil {
		if _, mapped := s.mapping(target, ""); mapped {
			_, err = s.instances(target, tosca.All)
		}
		return []*ask{&a}, err
	}
	asks, seen := make([]*ask, a.count), map[int]bool{}
	for n := range asks {
		one := a
		one.count, one.index, one.fixed = 1, a.index+n, true
		at, settled, err := wholeNumber(index, 0, p.askingContext(a.draft, q, one.index), "the index of "+q.Node)
		switch {
		case err != nil:
			return nil, err
		case !settled:
			return nil, tosca.ErrNotYetKnown
		case seen[at]:
			return nil, topology.Refuse(topology.Invalid, "%s: requirement %s of %s needs %d different targets, but names %s twice",
				q.Position, q.Name, a.draft.Address, a.count, s.address(target, at))
		}
		if err := p.aimAt(&one, target, at); err != nil {
			return nil, err
		}
		asks[n], seen[at] = &one, true
	}
	return asks, nil
}

func (p *pass) aimAt(a *ask, target *node, index int) error {
	found, err := a.draft.scope.instances(target, index)
	if len(found) == 0 {
		a.missing = "there is no " + a.draft.scope.address(target, index).String()
	} else {
		a.only = found[0]
	}
	return err
}

// checkRange holds counts that only a deployment knows to the requirement's count_range.
func checkRange(n *need, asks []*ask) error {
	written := n.draft.node.assignments(n.name)
	if !slices.ContainsFunc(written, func(q *tosca.Requirement) bool { return q.Count != nil && q.Count.Function != "" }) {
		return nil
	}
	total, mandatory := 0, 0
	for _, a := range asks {
		if total += a.count; !a.optional {
			mandatory += a.count
		}
	}
	if r := written[0].Definition; r != nil && (mandatory < r.Min || r.Max != tosca.Unbounded && total > r.Max) {
		most := "UNBOUNDED"
		if r.Max != tosca.Unbounded {
			most = fmt.Sprint(r.Max)
		}
		return topology.Refuse(topology.Invalid, "%s: requirement %s of %s has a count of %d, and its count_range is [ %d, %s ]",
			written[0].Position, n.name, n.draft.Address, total, r.Min, most)
	}
	return nil
}

func (p *pass) demandOf(a *ask) *matcher.Demand {
	q := a.requirement
	if a.pinned {
		// An operator's choice has not been checked as the named node was.
		dangling := *q
		dangling.Node, q = "", &dangling
	}
	return &matcher.Demand{
		Source: a.draft.Instance, Requirement: q, Scope: a.draft.scope,
		Index: a.index + len(a.links), Count: a.count - len(a.links), All: takesAll(a.requirement) && a.only == nil,
		Optional: a.optional, Allocation: a.allocation,
	}
}

// askedKey is the entry in a relationship's Applied that holds what was asked of its target.
const askedKey = "*asked"

// question is a fingerprint of what an ask wants of a target. While it stays the same, a target that
// no longer fits is the one that has changed, and is kept.
func (p *pass) question(a *ask) tosca.Value {
	q, h := a.requirement, sha256.New()
	fmt.Fprintln(h, wish(q), q.NodeIndex)
	if q.Filter == nil {
		return tosca.StringValue(sum(h))
	}
	fmt.Fprintln(h, q.Filter)
	in := p.askingContext(a.draft, q, 0)
	in.Filtering = true
	q.Filter.Walk(func(e *tosca.Expr) bool {
		if e.Function != "get_input" && e.Function != "get_property" {
			return true
		}
		// What is read of the target comes out unknown.
		if v, err := e.Eval(in); err == nil && v.IsKnown() {
			h.Write(v.RevealJSON())
		}
		return false
	})
	return tosca.StringValue(sum(h))
}
