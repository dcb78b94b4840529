package plan

import (
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
)

// expansion is a node's indexes, and the drafts among its instances.
type expansion struct {
	indexes topology.Indexes
	drafts  []*draft
	busy    bool
	pool    *matcher.Pool
}

// draft is an instance as it is wanted.
type draft struct {
	*topology.Instance
	scope *scope
	node  *node
	// old is how it is stored. One that replaces another has that as its predecessor instead.
	old, predecessor *topology.Instance
	given            given
	wires            []wire

	needs []*need
	links []*link
	inner []*draft
	// blocked says that it cannot be made yet.
	blocked bool
	verdict
}

// former is the stored instance that has the draft's address, or nil.
func (d *draft) former() *topology.Instance {
	if d.old != nil {
		return d.old
	}
	return d.predecessor
}

// passive reports whether no operation ever runs on it.
func (d *draft) passive() bool { return d.Flags.Has(topology.Imported | topology.Member) }

func (p *pass) draftAll() error {
	if p.spec.Imported {
		return p.draftImported()
	}
	var gone []topology.NodePath
	for path := range p.had {
		if path.Name() == string(path) && p.top.outline.nodes[string(path)] == nil {
			gone = append(gone, path)
		}
	}
	if err := p.doomNodes(gone, "its node is no longer in the template"); err != nil {
		return err
	}
	return p.draftScope(p.top)
}

func (p *pass) draftScope(s *scope) error {
	for _, n := range s.outline.order {
		if _, err := p.expand(s, n); err != nil {
			return err
		}
	}
	for _, n := range s.outline.order {
		for _, d := range p.expansions[s.path(n.Name)].drafts {
			if err := p.substitute(d); err != nil {
				return err
			}
		}
	}
	return nil
}

// plans reports whether the pass works the scope's counts out anew.
func (p *pass) plans(s *scope) bool { return s.outer == nil || p.drafts[s.outer.ID] != nil }

// expand works out a node's indexes, and drafts its instances that are new or must be looked at.
func (p *pass) expand(s *scope, n *node) (*expansion, error) {
	path := s.path(n.Name)
	if e := p.expansions[path]; e != nil {
		if e.busy {
			return nil, topology.Refuse(topology.Cycle, "%s: the count or the selection of %s depends on itself", n.Position, path)
		}
		return e, nil
	}
	if err := topology.CheckName(n.Name); err != nil {
		return nil, topology.Refuse(topology.Invalid, "%s: node template: %w", n.Position, err)
	}
	had := p.had[path]
	if s.outer != nil && p.drafts[s.outer.ID].old == nil {
		had = nil
	}
	e := &expansion{busy: true}
	p.expansions[path] = e
	indexes, err := p.indexesOf(s, n, had)
	if err != nil {
		return nil, err
	}
	gained, lost := indexes.Minus(had), had.Minus(indexes)
	if e.indexes, p.service.Nodes[path] = indexes, indexes; p.spec.Gone || slices.Contains(p.spec.Removed, path) {
		delete(p.service.Nodes, path)
	}
	if err := p.doomAt(s.addresses(n, lost), p.whyLost(path, had.Len(), indexes.Len())); err != nil {
		return nil, err
	}
	drafted := gained
	if p.whole || s.outer != nil || p.dirty[n.Name] {
		drafted = indexes
	} else if touched := p.touchedBy[path]; touched != nil {
		drafted = gained.Plus(indexes.Minus(indexes.Minus(topology.Of(touched))))
	}
	if drafted, err = p.bind(s, n, indexes, gained, drafted); err != nil {
		return nil, err
	}
	if len(p.order)+drafted.Len() > MaxInstances {
		return nil, topology.Refuse(topology.OverLimit, "the counts add up to more than %d instances in one change", MaxInstances)
	}
	if err := p.stored.loadAt(s.addresses(n, drafted.Minus(gained))...); err != nil {
		return nil, err
	}
	for _, address := range s.addresses(n, drafted) {
		var old *topology.Instance
		if !gained.Has(address.Index) {
			if old, err = p.live(address); err != nil {
				return nil, err
			}
		}
		e.drafts = append(e.drafts, p.newDraft(s, n, address, old))
	}
	e.busy = false
	p.resized(s, n, gained, lost)
	return e, nil
}

// live returns the stored instance that an address stands for after any renaming.
func (p *pass) live(address topology.Address) (*topology.Instance, error) {
	if p.renamed != nil {
		return p.renamed[address], nil
	}
	return p.stored.live(address)
}

func (p *pass) newDraft(s *scope, n *node, address topology.Address, old *topology.Instance) *draft {
	d := &draft{scope: s, node: n, old: old}
	if old != nil && !old.Flags.Has(topology.Imported) {
		if old.Shape.Name() != n.Type.Name {
			p.replace[old.ID] = "its type changes from " + old.Shape.Name()
		}
		if m, ok := p.members[address]; ok && m.key != old.Key || p.forget[old.ID] {
			p.replace[old.ID] = "another takes its place"
		}
		if reason := p.replace[old.ID]; reason != "" {
			d.old, d.predecessor = nil, old
			p.doom(old, reason).successor = d
		}
	}
	if d.old != nil {
		copied := *old
		d.Instance = &copied
		d.Outgoing, d.Wants = nil, nil
		d.ownCapabilities()
	} else {
		d.Instance = &topology.Instance{ID: topology.NewID(), State: topology.Initial, Flags: topology.Stale, Capabilities: n.blank}
		if old != nil {
			d.Flags |= old.Flags & topology.Cordoned
		}
	}
	d.Address, d.Shape = address, n.Type.Shape()
	if s.outer != nil {
		outer := p.drafts[s.outer.ID]
		d.Outer, outer.inner = outer.ID, append(outer.inner, d)
	}
	if n.members != nil {
		p.enrol(d)
	}
	if cordoned, asked := p.cordon[d.ID]; asked {
		d.Flags = cordon(d.Flags, cordoned)
	}
	d.needs = needsOf(d)
	p.drafts[d.ID], p.byAddress[address], p.order = d, d, append(p.order, d)
	return d
}

func cordon(flags topology.Flags, on bool) topology.Flags {
	if on {
		return flags | topology.Cordoned
	}
	return flags &^ topology.Cordoned
}
