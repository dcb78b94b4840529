package plan

import (
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// implementations returns the templates that could substitute a node, the best first: those for the
// nearest type, then those with a filter, then the most recently added.
func (p *pass) implementations(n *node) ([]*tosca.Template, error) {
	if found, ok := p.catalogued[n.Type]; ok {
		return found, nil
	}
	lineage := n.Type.Shape().Lineage
	names := make([]string, len(lineage))
	for at, id := range lineage {
		names[at] = id.Name
	}
	found, err := p.planner.Catalog.Implementations(p.ctx, names)
	rank := func(t *tosca.Template) int {
		distance := 2 * slices.Index(lineage, t.Substitution.NodeType.TypeID)
		if t.Substitution.Filter == nil {
			distance++
		}
		return distance
	}
	found = slices.DeleteFunc(slices.Clone(found), func(t *tosca.Template) bool { return rank(t) < 0 })
	slices.SortStableFunc(found, func(a, b *tosca.Template) int { return rank(a) - rank(b) })
	if p.catalogued == nil {
		p.catalogued = map[*tosca.NodeType][]*tosca.Template{}
	}
	p.catalogued[n.Type] = found
	return found, err
}

// substitute drafts the inside of an instance whose node asks for that.
func (p *pass) substitute(d *draft) error {
	if len(d.node.Directives) == 0 && d.Implementation == "" || p.inner[d.ID] != nil {
		return nil
	}
	template, err := p.implementationOf(d)
	if err != nil {
		return err
	}
	digest := ""
	if template != nil {
		digest = template.Digest
	}
	if d.old != nil && digest != d.Implementation {
		p.replace[d.ID], p.again = "another template implements it", true
		return nil
	}
	if template == nil {
		return nil
	}
	if strings.Count(string(d.Address.Path), "/") >= MaxNesting {
		return topology.Refuse(topology.Cycle, "the substitution of %s never ends: %s is still a %s, %d levels down",
			d.Address.Outermost(), d.node.Name, d.node.Type.Name, MaxNesting)
	}
	d.Implementation = digest
	s := newScope(p.world, template, d.Instance)
	p.inner[d.ID] = s
	if err := p.draftScope(s); err != nil {
		return err
	}
	for _, input := range template.Inputs {
		if v, err := s.Input(input.Name); err != nil {
			return err
		} else if v.IsAbsent() && input.Required {
			return topology.Refuse(topology.Invalid, "%s gives no value to the input %s of %s, which implements it", d.Address, input.Name, template.Name)
		}
	}
	d.ownCapabilities()
	for name, part := range template.Substitution.Capabilities {
		if capability := d.Capabilities[name]; capability != nil && p.expansions[s.path(part.Node)] != nil {
			capability.Inner, capability.InnerName = nil, part.Name
			for _, inner := range p.expansions[s.path(part.Node)].drafts {
				capability.Inner = append(capability.Inner, inner.ID)
			}
		}
	}
	return nil
}

// implementationOf chooses the template that implements a draft, or nil if it is simply created.
// The one that it has is kept while its filter holds.
func (p *pass) implementationOf(d *draft) (*tosca.Template, error) {
	directives := d.node.directives()
	creates := slices.Contains(directives, tosca.DirectiveCreate)
	if !slices.Contains(directives, tosca.DirectiveSubstitute) || d.old != nil && d.Implementation == "" && creates {
		return nil, nil
	}
	if former := d.former(); former != nil && former.Implementation != "" && former.Shape.Name() == d.node.Type.Name {
		pinned, err := p.planner.Catalog.Template(p.ctx, former.Implementation, nil)
		if err != nil {
			return nil, err
		}
		if fits, err := p.suits(pinned, d); fits || p.narrow || err != nil {
			return pinned, err
		}
	}
	candidates, err := p.implementations(d.node)
	if err != nil {
		return nil, err
	}
	var passedOver []string
	for _, t := range candidates {
		if fits, err := p.suits(t, d); fits || err != nil {
			return t, err
		}
		passedOver = append(passedOver, t.Name+" needs "+t.Substitution.Filter.String())
	}
	if creates {
		return nil, nil
	}
	if len(passedOver) == 0 {
		passedOver = []string{"add one with `inventory template add`"}
	}
	return nil, topology.Refuse(topology.Unmatched, "no template in the catalog implements %s, a %s:\n  %s", d.Address, d.node.Type.Name, abridge(passedOver))
}

func (p *pass) suits(t *tosca.Template, d *draft) (bool, error) {
	if t.Substitution.Filter == nil {
		return true, nil
	}
	v, err := t.Substitution.Filter.Eval(tosca.Context{Self: p.entity(topology.Place{Instance: d.Instance}), Filtering: true})
	if err == nil && !v.IsKnown() {
		err = topology.Refuse(topology.Invalid, "%s: the substitution filter of %s needs a value of %s that is not known before deployment",
			t.Substitution.Filter.Position, t.Name, d.Address)
	}
	return v.IsTrue(), err
}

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
