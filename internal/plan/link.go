package plan

import (
	"slices"
	"strings"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// link is a relationship as it is wanted.
type link struct {
	*topology.Relationship
	source      *draft
	target      *topology.Instance
	requirement *tosca.Requirement
	life        lifecycle
	// old is how it is stored. origin is that, or the relationship whose target it carries on.
	old, origin *topology.Relationship
	// changes are its properties that differ.
	changes []topology.ValueChange
}

// newLink adds a relationship to an ask. It is the stored one, if that still joins the same ends in
// the same way.
func (p *pass) newLink(a *ask, t matcher.Target, origin *topology.Relationship) *link {
	d, q := a.draft, a.requirement
	r := &topology.Relationship{
		Source: d.End(), Target: t.Instance.End(), Requirement: a.name, Assignment: a.assignment, Index: -1,
		Capability: t.Capability, Type: q.Relationship.Type.Name, Kind: q.Relationship.Type.Kind, Allocation: t.Allocation,
	}
	l := &link{Relationship: r, source: d, target: t.Instance, requirement: q, origin: origin}
	handed := p.handsInward(d, a.name)
	if !d.passive() && !handed {
		l.life = d.scope.outline.lifecycle(q.Relationship.Interfaces, true)
	}
	if origin != nil {
		r.Index = origin.Index
	}
	if origin != nil && d.old != nil && origin.Target.ID == r.Target.ID && origin.Type == r.Type && origin.Kind == r.Kind && origin.Capability == r.Capability {
		l.old = origin
		r.ID, r.Holdings, r.Applied, r.Flags = origin.ID, origin.Holdings, origin.Applied, origin.Flags&(topology.Running|topology.Stale)
	} else {
		if r.ID = topology.NewID(); len(l.life) > 0 {
			r.Flags = topology.Stale
		} else if !handed {
			r.Flags = topology.Running
		}
		p.guard(t.Instance, q.Filter)
	}
	a.links = append(a.links, l)
	return l
}

// finish numbers a need's relationships and makes them visible. One that is kept keeps its index.
func (p *pass) finish(n *need) {
	var links []*link
	used := map[int]bool{}
	for _, a := range n.asks {
		used[a.index] = used[a.index] || a.fixed
	}
	for _, a := range n.asks {
		for _, l := range a.links {
			switch {
			case a.fixed:
				l.Index = a.index
			case used[l.Index]:
				l.Index = -1
			case l.Index >= 0:
				used[l.Index] = true
			}
			if a.pinned {
				l.Flags |= topology.Pinned
			}
			if a.requirement.Filter != nil || l.Flags.Has(topology.Pinned) || l.source.Flags.Has(topology.Imported) {
				l.Applied = with(l.Applied, askedKey, p.question(a))
			}
			links = append(links, l)
		}
	}
	free := 0
	for _, l := range links {
		for ; l.Index < 0; free++ {
			if !used[free] {
				l.Index = free
			}
		}
		if takesAll(l.requirement) {
			l.Flags |= topology.Follows | topology.Pooled
		}
		if len(links) > 1 {
			l.Flags |= topology.Pooled
		}
		if n.draft.node.reads().targets || len(l.Allocation) > 0 {
			l.Flags |= topology.Reads
		}
		p.links[l.ID], p.arriving[l.Target.ID] = l, append(p.arriving[l.Target.ID], l)
	}
	slices.SortFunc(links, func(a, b *link) int { return a.Index - b.Index })
	n.draft.links, n.done = append(n.draft.links, links...), true
}

// eachLink visits the links that the draft has so far, finished or not.
func (d *draft) eachLink(visit func(*link)) {
	for _, n := range d.needs {
		for _, a := range n.asks {
			for _, l := range a.links {
				visit(l)
			}
		}
	}
}

// hosts reports whether the relationship's target hosts its source.
func hosts(r *topology.Relationship) bool { return r.Kind == tosca.Containment }

// binds reports whether the relationship attaches a network port to its target.
func binds(r *topology.Relationship) bool { return strings.HasSuffix(r.Type, "BindsTo") }
