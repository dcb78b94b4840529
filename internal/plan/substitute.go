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
		pinned, err := p.templateOf(former.Implementation, nil)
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
