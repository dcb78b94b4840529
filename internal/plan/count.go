package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// nodeAt finds a node of the service as it is.
func (in *intent) nodeAt(path topology.NodePath) (*scope, *node, error) {
	s := in.current.top
	if address, nested := (topology.Address{Service: in.before.Name, Path: path}).Outer(); nested {
		outer, err := in.instanceAt(address)
		if err == nil {
			s, err = in.current.inside(outer, "")
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if s == nil || s.outline.nodes[path.Name()] == nil || slices.Contains(in.spec.Removed, path) {
		return nil, nil, in.noSuchNode(path)
	}
	return s, s.outline.nodes[path.Name()], nil
}

func (in *intent) noSuchNode(path topology.NodePath) error {
	var names []string
	for _, known := range slices.Sorted(maps.Keys(in.had)) {
		names = append(names, string(known))
	}
	if len(names) == 0 || len(names) > maxNamed {
		return topology.Refuse(topology.NotFound, "the service %s has no node %s", in.before.Name, path)
	}
	return topology.Refuse(topology.NotFound, "the service %s has no node %s; it has %s", in.before.Name, path, strings.Join(names, ", "))
}

func (in *intent) scale() error {
	r := in.request
	in.spec.Removed = slices.DeleteFunc(slices.Clone(in.spec.Removed), func(p topology.NodePath) bool { return p == r.Node })
	s, n, err := in.nodeAt(r.Node)
	switch {
	case err != nil:
		return err
	case in.spec.Gone:
		return topology.Refuse(topology.Invalid, "the service %s is being undeployed", in.before.Name)
	case n.members != nil:
		return topology.Refuse(topology.Invalid, "%s is scaled by another controller", r.Node)
	case n.preset != nil:
		return topology.Refuse(topology.Invalid, "%s is part of the appliance that %s deploys: scale that", r.Node, n.follows)
	}
	had := in.had[r.Node]
	var drop topology.Indexes
	for _, index := range r.Remove {
		if !had.Has(index) {
			return topology.Refuse(topology.NotFound, "there is no instance %s", s.address(n, index))
		}
		drop = drop.Plus(topology.Only(index))
	}
	count := had.Len() + r.By - drop.Len()
	if r.Count != nil {
		count = *r.Count
	}
	if count < 0 {
		return topology.Refuse(topology.Invalid, "the count of %s cannot be %d", r.Node, count)
	}
	return in.setCount(s, n, count, drop, true)
}

// sharing returns the nodes whose count is the same input as the node's, itself too.
func sharing(s *scope, n *node) (input string, nodes []*node) {
	if input, ok := n.countInput(); ok && s.outer == nil {
		for _, other := range s.outline.order {
			if name, ok := other.countInput(); ok && name == input {
				nodes = append(nodes, other)
			}
		}
		return input, nodes
	}
	return "", nil
}

// setCount gives a node a count: through the input that its count is, if allowed, or else on its own.
func (in *intent) setCount(s *scope, n *node, count int, drop topology.Indexes, throughInput bool) error {
	input, nodes := sharing(s, n)
	if nodes == nil || !throughInput {
		path := s.path(n.Name)
		in.spec.Counts[path], in.drop[path] = count, drop
		if s.outer != nil {
			in.touch(s.outer.Address)
		}
		return nil
	}
	for _, other := range nodes {
		delete(in.spec.Counts, s.path(other.Name))
		in.drop[s.path(other.Name)] = drop
	}
	return in.readInputs(topology.Inputs{Values: tosca.Values{input: tosca.IntValue(int64(count))}})
}

// carryCounts keeps what scaling chose through an update that does not name it: a count of its own
// yields only to a new value of the node's input, and outlives an input that is no longer its count.
func (in *intent) carryCounts() error {
	template, err := in.template()
	if err != nil {
		return err
	}
	named, err := readGiven(template.Inputs, in.request.Inputs)
	for _, was := range in.current.top.outline.order {
		path := in.renamedPath(topology.NodePath(was.Name))
		n := outlineOf(template).nodes[string(path)]
		if n == nil {
			continue
		}
		input, isInput := n.countInput()
		old, wasInput := was.countInput()
		switch {
		case isInput && !named[input].IsAbsent():
			delete(in.spec.Counts, path)
		case wasInput && input != old && slices.Contains(in.before.Spec.Given, old) && n.follows == "" && !in.before.Spec.Gone:
			in.spec.Counts[path] = in.had[path].Len()
		}
	}
	maps.DeleteFunc(in.spec.Counts, func(path topology.NodePath, _ int) bool {
		return template.NodesByName[string(topology.Address{Path: path}.Outermost().Path)] == nil
	})
	in.spec.Removed = slices.DeleteFunc(slices.Clone(in.spec.Removed), func(p topology.NodePath) bool { return template.NodesByName[string(p)] == nil })
	return err
}

// indexesOf works out the indexes that a node will have. It is the one place that expands `count`.
func (p *pass) indexesOf(s *scope, n *node, had topology.Indexes) (topology.Indexes, error) {
	path := s.path(n.Name)
	count, chosen := p.spec.Counts[path]
	switch _, mapped := s.mapping(n, ""); {
	case p.spec.Gone || mapped || slices.Contains(p.spec.Removed, path):
		return nil, nil
	case n.members != nil:
		return p.membersOf(s, n, had)
	case !chosen && s.outline.nodes[n.follows] != nil:
		indexes, err := s.indexes(s.outline.nodes[n.follows])
		p.unsettled[path] = p.unsettled[s.path(n.follows)]
		return indexes, err
	case !chosen:
		var settled bool
		var err error
		if count, settled, err = wholeNumber(n.Count, 1, tosca.Context{Scope: s}, "the count of "+string(path)); err != nil {
			return nil, err
		} else if !settled {
			p.postpone(path)
			return had, nil
		}
	}
	if count > MaxInstances {
		return nil, topology.Refuse(topology.OverLimit, "the count of %s is %d, and the limit is %d", path, count, MaxInstances)
	}
	if p.request.Verb != topology.Forget && !p.narrow && (count != had.Len() || p.edited[n.Name] || had == nil) {
		if err := checkBounds(s, n, count); err != nil {
			return nil, err
		}
	}
	return had.Minus(p.drop[path]).Resize(count), nil
}

// postpone leaves a node's count until the steps of this plan have set what it depends on.
func (p *pass) postpone(path topology.NodePath) {
	p.unsettled[path] = true
	p.postponed = append(p.postponed, "the count of "+string(path))
}

func checkBounds(s *scope, n *node, count int) error {
	path, in := s.path(n.Name), tosca.Context{Scope: s}
	least, _, err := wholeNumber(n.MinCount, 0, in, "min_instances of "+string(path))
	if err == nil && count < least {
		return topology.Refuse(topology.Invalid, "%s cannot have %d instances: its min_instances is %d", path, count, least)
	}
	most, settled, failed := wholeNumber(n.MaxCount, count, in, "max_instances of "+string(path))
	if failed != nil {
		return failed
	}
	if settled && count > most {
		return topology.Refuse(topology.Invalid, "%s cannot have %d instances: its max_instances is %d", path, count, most)
	}
	return err
}

// wholeNumber works out a count or an index. An absent one is the fallback.
func wholeNumber(e *tosca.Expr, fallback int, in tosca.Context, what string) (n int, settled bool, err error) {
	if e == nil {
		return fallback, true, nil
	}
	v, err := evaluate(&tosca.Property{Type: tosca.Builtin("integer")}, e, in, func() string { return what })
	number, _ := v.Int()
	switch {
	case err != nil || !v.IsKnown():
		return 0, false, err
	case v.IsAbsent():
		return fallback, true, nil
	case v.IsSecret():
		return 0, false, topology.Refuse(topology.Invalid, "%s: %s cannot be a secret", e.Position, what)
	case number < 0:
		return 0, false, topology.Refuse(topology.Invalid, "%s: %s cannot be %d", e.Position, what, number)
	}
	return int(number), true, nil
}
