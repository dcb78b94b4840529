package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// handsInward reports whether a draft's implementation takes a requirement over. The operations of
// its relationships then run on the inner ones only.
func (p *pass) handsInward(d *draft, requirement string) bool {
	s := p.inner[d.ID]
	return s != nil && slices.ContainsFunc(s.template.Substitution.Requirements, func(m tosca.RequirementMapping) bool {
		return m.Requirement == requirement
	})
}

// mappedPath is the read of the substituted node's value that a mapping names.
func mappedPath(m tosca.ValueMapping) tosca.Path {
	path := tosca.Path{Name: m.Name}
	if m.Capability != "" {
		path.Moves = []tosca.Move{{Way: tosca.ToCapability, Name: m.Capability}}
	} else if m.Requirement != "" {
		path.Moves = []tosca.Move{{Way: tosca.ToOutgoing, Name: m.Requirement, Index: m.Index}}
	}
	return path
}

// mappedInput is an input of an implementation: a property of the substituted instance, or its default.
func (s *scope) mappedInput(name string) (tosca.Value, error) {
	definition := s.definitionOf(name)
	if definition == nil {
		return tosca.Value{}, nil
	}
	at := topology.Place{Instance: s.outer}
	return s.remember(at, slot{id: s.outer.ID, capability: "input", name: "(" + name + ")"}, func() (tosca.Value, error) {
		e := definition.Default
		for _, m := range s.template.Substitution.Properties {
			if m.Parameter == name {
				v, err := mappedPath(m).Read(tosca.ReadProperty, []tosca.Entity{s.entity(at)})
				if notYet(err) {
					return tosca.Unknown(), nil
				} else if err != nil {
					return v, err
				}
				if !v.IsAbsent() {
					e = tosca.Literal(v)
				}
			}
		}
		return evaluate(definition, e, tosca.Context{Scope: s}, func() string { return s.outer.Address.String() + ": input " + name })
	})
}

// mappedOutput returns how to work out an attribute that an implementation's output gives, or nil.
func (w *world) mappedOutput(at topology.Place, name string) (work func() (tosca.Value, error), err error) {
	outer, r := at.Instance, at.Relationship
	if r != nil {
		if outer, err = w.Instance(r.Source.ID); outer == nil {
			return nil, err
		}
	}
	if d := w.draft(outer.ID); d != nil && w.inner[d.ID] == nil && slices.Contains(d.node.Directives, tosca.DirectiveSubstitute) {
		if err := w.pass.substitute(d); err != nil {
			return nil, err
		}
	}
	s, err := w.inside(outer, "")
	if s == nil {
		return nil, err
	}
	for _, m := range s.template.Substitution.Attributes {
		output := slices.IndexFunc(s.template.Outputs, func(p *tosca.Property) bool { return p.Name == m.Parameter })
		here := r == nil && m.Requirement == "" && m.Capability == at.Capability ||
			r != nil && m.Requirement == r.Requirement && (m.Index == tosca.All || m.Index == r.Index)
		if m.Name == name && here && output >= 0 {
			return func() (tosca.Value, error) {
				v, err := s.output(s.template.Outputs[output])
				if r != nil && m.Index == tosca.All {
					v = v.Dig(tosca.IntValue(int64(r.Index)))
				}
				return v, err
			}, nil
		}
	}
	return nil, nil
}

// mapping returns the scope's requirement mappings, and whether any reaches that requirement of the
// node or, with no name, the node itself as a selection.
func (s *scope) mapping(n *node, requirement string) ([]tosca.RequirementMapping, bool) {
	if s.outer == nil {
		return nil, false
	}
	all := s.template.Substitution.Requirements
	return all, slices.ContainsFunc(all, func(m tosca.RequirementMapping) bool {
		return slices.Contains(m.Parts, tosca.Part{Node: n.Name, Name: requirement})
	})
}

// mandatoryFirst orders mappings so that, if a requirement has fewer targets than mappings, those
// onto mandatory requirements are served.
func (s *scope) mandatoryFirst(mappings []tosca.RequirementMapping) []tosca.RequirementMapping {
	mandatory := func(part tosca.Part) bool {
		n := s.outline.nodes[part.Node]
		return part.Name == "" || n != nil && slices.ContainsFunc(n.assignments(part.Name), func(q *tosca.Requirement) bool { return !q.Optional })
	}
	rank := func(m tosca.RequirementMapping) int {
		if m.Count != tosca.Unbounded && slices.ContainsFunc(m.Parts, mandatory) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(mappings), func(a, b tosca.RequirementMapping) int { return rank(a) - rank(b) })
}

// mappedTargets returns the substituted instance's targets that its mappings hand to a part.
func (s *scope) mappedTargets(n *node, requirement string) (targets []*topology.Instance, mapped bool, err error) {
	mappings, mapped := s.mapping(n, requirement)
	if !mapped {
		return nil, false, nil
	}
	outgoing, err := s.Outgoing(s.outer)
	if err != nil {
		return nil, true, err
	}
	used := map[string]int{}
	for _, m := range s.mandatoryFirst(mappings) {
		rest := slices.DeleteFunc(slices.Clone(outgoing), func(r *topology.Relationship) bool { return r.Requirement != m.Requirement })
		waits := slices.ContainsFunc(rest, func(r *topology.Relationship) bool { return r.Target.ID == undecided })
		rest = rest[min(used[m.Requirement], len(rest)):]
		if m.Count != tosca.Unbounded {
			rest = rest[:min(m.Count, len(rest))]
		}
		used[m.Requirement] += len(rest)
		for _, part := range m.Parts {
			if part != (tosca.Part{Node: n.Name, Name: requirement}) {
				continue
			}
			if waits {
				return nil, true, tosca.ErrNotYetKnown
			}
			for _, r := range rest {
				target, err := s.Instance(r.Target.ID)
				if err != nil {
					return nil, true, err
				}
				if target != nil {
					targets = append(targets, target)
				}
			}
		}
	}
	return targets, true, nil
}
