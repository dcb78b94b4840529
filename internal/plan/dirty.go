package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// findEdited compares definitions and inputs, before any instance is loaded, and marks the nodes
// that differ and those that look at them.
func (p *pass) findEdited() error {
	if p.current == nil || p.spec.Imported {
		return nil
	}
	inputs := differences("", p.before.Spec.Inputs, p.spec.Inputs)
	was := p.current.top.outline
	if was != p.top.outline || len(inputs) > 0 {
		for _, n := range p.top.outline.order {
			old := was.nodes[n.Name]
			if old == nil || old != n && old.digest() != n.digest() || slices.ContainsFunc(inputs, n.readsInput) {
				p.edited[n.Name] = true
				p.soil(n)
			}
		}
	}
	if p.request.Verb == topology.Update {
		// An update is the time to look again for what is optional.
		for _, n := range p.top.outline.order {
			if slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool { return q.Optional }) {
				p.dirty[n.Name] = true
			}
		}
	}
	for _, want := range p.before.Wants { // each plan works these out anew
		p.touch(want.Alias)
	}
	for _, selection := range p.before.Selections {
		if p.news[selection.Target.ID] != nil || p.avoid[selection.Target.ID] {
			p.touch(selection.Alias)
			p.valuesChanged(selection.Alias)
		}
	}
	if p.request.Verb == topology.Uncordon {
		p.valuesChanged(p.request.Address)
	}
	observed, err := p.observed()
	for _, i := range observed {
		p.touch(i.Address)
		p.valuesChanged(i.Address)
	}
	return err
}

func (n *node) readsInput(change topology.ValueChange) bool {
	return n.reads().anyInput || n.reads().inputs[change.Name]
}

// soil has all of a node's instances drafted, and those of the nodes that name it.
func (p *pass) soil(n *node) {
	if !p.dirty[n.Name] && !p.whole {
		p.dirty[n.Name] = true
		p.again = p.again || p.expansions[topology.NodePath(n.Name)] != nil
	}
	p.soilReaders(n.Name)
}

func (p *pass) soilReaders(name string) {
	if p.spread[name] || p.whole || p.current == nil {
		return
	}
	p.spread[name] = true
	for _, r := range p.top.outline.readersOf(name) {
		if !r.onlyGains {
			p.soil(r.node)
		}
	}
}

// valuesChanged says that an instance will have other values or targets, or be another instance.
func (p *pass) valuesChanged(address topology.Address) {
	name := string(address.Outermost().Path)
	p.soilReaders(name)
	p.soilReaders(anyNode)
	if n := p.top.outline.nodes[name]; n != nil && !p.whole {
		// It may have come to match, which only `all` acts on.
		for _, r := range slices.Concat(p.top.outline.readersOf(name), p.top.outline.readersOf(anyNode)) {
			if r.onlyGains && slices.ContainsFunc(r.node.requirements, takesAll) && r.node.looksFor(n) {
				p.soil(r.node)
			}
		}
	}
}

// resized says that a node gains and loses those indexes.
func (p *pass) resized(s *scope, n *node, gained, lost topology.Indexes) {
	if p.whole || p.current == nil || len(gained)+len(lost) == 0 {
		return
	}
	name := n.Name
	if s.outer != nil {
		name = anyNode // no name reaches inside
	}
	for _, r := range slices.Concat(p.top.outline.readersOf(name), p.top.outline.readersOf(anyNode)) {
		switch {
		case r.onlyValues:
		case r.onlyGains && (len(gained) == 0 || !r.node.looksFor(n)):
		case r.index == tosca.All || gained.Has(r.index) || lost.Has(r.index):
			p.soil(r.node)
		}
	}
}
