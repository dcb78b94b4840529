package plan

import (
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// existing returns the relationships that the need's instance, or its predecessor, has.
func (n *need) existing() (found []*topology.Relationship) {
	if former := n.draft.former(); former != nil {
		for _, r := range former.Outgoing {
			if r.Requirement == n.name && !r.Flags.Has(topology.Leaving) {
				found = append(found, r)
			}
		}
	}
	return found
}

// keep gives the asks the targets that they have already, since a relationship moves only when a
// change asks for it.
func (p *pass) keep(n *need) error {
	rest, err := p.withoutMoved(n, n.existing())
	if err != nil {
		return err
	}
	for _, sameAssignment := range []bool{true, false} {
		rest = slices.DeleteFunc(rest, func(r *topology.Relationship) bool {
			for _, a := range n.candidatesFor(r) {
				if err != nil || sameAssignment != (a.assignment == r.Assignment) || a.full() {
					continue
				}
				var kept bool
				if kept, err = p.keepOne(a, r, sameAssignment); kept {
					return true
				}
			}
			return false
		})
	}
	if err != nil {
		return err
	}
	return p.awaitRemade(n, rest)
}

// candidatesFor returns the asks that might keep a relationship. Where each has a target of its own,
// that is nearly always the one of the same index.
func (n *need) candidatesFor(r *topology.Relationship) []*ask {
	if r.Index < len(n.asks) {
		if a := n.asks[r.Index]; a.only != nil && a.only.ID == r.Target.ID && !a.full() {
			return n.asks[r.Index : r.Index+1]
		}
	}
	return n.asks
}

func (a *ask) full() bool {
	if takesAll(a.requirement) && a.only == nil {
		r := a.requirement.Definition
		return r != nil && r.Max != tosca.Unbounded && len(a.links) >= r.Max
	}
	return len(a.links) >= a.count
}

// withoutMoved takes out the relationship that is being relinked or explained.
func (p *pass) withoutMoved(n *need, existing []*topology.Relationship) ([]*topology.Relationship, error) {
	r := p.request
	if p.explain != nil && p.explain.covers(n.draft.Address, n.name) {
		return nil, nil
	}
	if r.Verb != topology.Relink || r.Address != n.draft.Address || r.Requirement != n.name {
		return existing, nil
	}
	at := slices.IndexFunc(existing, func(e *topology.Relationship) bool { return e.Index == r.Index })
	owner := slices.IndexFunc(n.asks, func(a *ask) bool {
		return at >= 0 && a.assignment == existing[at].Assignment && (!a.fixed || a.index == r.Index) ||
			at < 0 && a.index <= r.Index && r.Index < a.index+a.count
	})
	if owner < 0 || takesAll(n.asks[owner].requirement) {
		return nil, topology.Refuse(topology.NotFound, "%s has no relationship %s[%d] that can be moved", r.Address, r.Requirement, r.Index)
	}
	moved := *n.asks[owner]
	n.asks[owner].count--
	moved.count, moved.index, moved.fixed, moved.optional, moved.pinned = 1, r.Index, true, false, r.To != nil
	for _, e := range existing {
		if e.Assignment == moved.assignment && (r.To == nil || e.Index != r.Index) {
			moved.shunned = append(moved.shunned, e.Target.ID)
		}
	}
	if r.To != nil {
		target, err := p.at(*r.To)
		if err != nil {
			return nil, err
		}
		if target == nil || target.Address.Service != p.service.Name && !target.Offered() {
			return nil, topology.Refuse(topology.NotFound, "%s is not there to be used: it is missing, not started, cordoned or unhealthy", *r.To)
		}
		moved.only, moved.missing = target, ""
	}
	n.asks = append(n.asks, &moved)
	if at < 0 || moved.only != nil && moved.only.ID == existing[at].Target.ID && r.To != nil {
		return existing, nil
	}
	return slices.Delete(existing, at, at+1), nil
}

// heir returns the instance that stands for a relationship's target from now on, or nil.
func (p *pass) heir(r *topology.Relationship) (*topology.Instance, error) {
	if x := p.doomed[r.Target.ID]; x != nil {
		if x.successor == nil || p.forget[x.ID] {
			return nil, nil
		}
		return x.successor.Instance, nil
	}
	if p.avoid[r.Target.ID] || p.heard(r.Target.ID).going {
		return nil, nil
	}
	return p.Instance(r.Target.ID)
}

// undisturbed reports whether a relationship made by `all` holds for certain, so that a balancer can
// gain one target without all the others being read.
func (p *pass) undisturbed(d *draft, r *topology.Relationship) bool {
	const inFlux = topology.Stale | topology.Leaving
	if !r.Flags.Has(topology.Follows) || r.Flags.Has(inFlux) || d.old == nil || d.old.Flags.Has(inFlux) || d.scope.outer != nil ||
		p.whole || p.edited[d.node.Name] || p.skips(r.Target.ID) || p.news[r.Target.ID] != nil || len(p.selected)+len(p.before.Selections) > 0 {
		return false
	}
	q := d.node.assignment(r.Requirement, r.Assignment)
	return q != nil && q.Filter == nil && len(q.Allocation) == 0
}

func (p *pass) keepOne(a *ask, r *topology.Relationship, sameAssignment bool) (bool, error) {
	if a.only == nil && !a.pinned && len(a.shunned) == 0 && sameAssignment && p.undisturbed(a.draft, r) {
		p.newLink(a, matcher.Target{Instance: &topology.Instance{ID: r.Target.ID, Address: r.Target.Address, State: topology.Started}, Capability: r.Capability}, r)
		return true, nil
	}
	target, err := p.heir(r)
	if target == nil || slices.Contains(a.shunned, target.ID) {
		return false, err
	}
	sameQuestion := func() bool { return sameAssignment && same(r.Applied[askedKey], p.question(a)) }
	pinned := r.Flags.Has(topology.Pinned) && !a.pinned && sameQuestion()
	if !pinned && !p.names(a, target) {
		return false, nil
	}
	fit, misfit, err := matcher.Fits(p.world, p.demandOf(a), target)
	if err != nil {
		return false, err
	}
	if misfit != "" {
		if takesAll(a.requirement) || target.ID != r.Target.ID || !sameQuestion() {
			return false, nil
		}
		fit = matcher.Target{Instance: target, Capability: r.Capability, Allocation: r.Allocation}
	}
	if len(fit.Allocation) > 0 && fit.Instance.ID != target.ID {
		return false, nil // its capacity is inside it
	}
	var held map[string]float64
	if target.ID == r.Target.ID && fit.Capability == r.Capability {
		held = r.Allocation
	}
	if !maps.Equal(held, fit.Allocation) {
		if lack, err := p.book(fit, held); lack != "" || err != nil {
			return false, err
		}
	} else if misfit == "" {
		if misfit, err = p.overbooked(fit, nil); err != nil {
			return false, err
		}
	}
	if misfit != "" {
		a.draft.want(a, topology.Misfit, fmt.Sprintf("%s no longer fits requirement %s of %s: %s", target.Address, a.name, a.draft.Address, misfit), "")
	}
	if l := p.newLink(a, fit, r); pinned {
		l.Flags |= topology.Pinned
	}
	return true, nil
}

// names reports whether the target is among those that the ask may have, its filter aside.
func (p *pass) names(a *ask, target *topology.Instance) bool {
	q, own := a.requirement, target.Address.Service == p.service.Name
	switch {
	case a.only != nil:
		return target.ID == a.only.ID || len(a.allocation) > 0 && own && target.Address.Path.Inside(a.only.Address)
	case a.missing != "":
		return false
	case q.Node == "":
		internal, external := slices.Contains(q.Directives, tosca.DirectiveInternal), slices.Contains(q.Directives, tosca.DirectiveExternal)
		return internal == external || own == internal
	}
	path := a.draft.scope.path(q.Node)
	for address, inside := target.Address, own; inside; address, inside = address.Outer() {
		if address.Path == path {
			return true
		}
	}
	pool, _ := p.nodePool(a.draft.scope, a.draft.scope.outline.nodes[q.Node])
	return pool != nil && slices.ContainsFunc(pool.Planned, func(i *topology.Instance) bool { return i.ID == target.ID })
}

// awaitRemade holds a place for each target that its service is making again, and takes it once it
// has started.
func (p *pass) awaitRemade(n *need, lost []*topology.Relationship) error {
	former := n.draft.former()
	if former == nil {
		return nil
	}
	var awaited []string
	for _, w := range former.Wants {
		if w.Requirement == n.name && w.Prefer != "" {
			awaited = append(awaited, w.Prefer)
		}
	}
	for _, r := range lost {
		if remade := p.heard(r.Target.ID).remade; remade != "" {
			awaited = append(awaited, remade)
		}
	}
	for _, text := range awaited {
		at := slices.IndexFunc(n.asks, func(a *ask) bool {
			return a.only == nil && a.requirement.Node == "" && !takesAll(a.requirement) && !a.full()
		})
		address, err := topology.ParseAddress(text)
		if at < 0 || err != nil {
			return err
		}
		if err := p.await(n.asks[at], address); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) await(a *ask, address topology.Address) error {
	successor, coming, err := p.successorAt(address)
	if coming {
		a.count--
		a.draft.lacks(a, topology.Unmet, fmt.Sprintf("requirement %s of %s waits for %s to be made again", a.name, a.draft.Address, address), address.String())
	}
	if successor == nil {
		return err
	}
	fit, misfit, err := matcher.Fits(p.world, p.demandOf(a), successor)
	if err == nil && misfit == "" {
		if misfit, err = p.book(fit, nil); err == nil && misfit == "" {
			p.newLink(a, fit, nil)
		}
	}
	return err
}

// want has a requirement watched.
func (d *draft) want(a *ask, kind topology.WantKind, reason, prefer string) {
	w := topology.Want{Kind: kind, Requirement: a.name, Reason: reason, Prefer: prefer}
	q := a.requirement
	if n := d.scope.outline.nodes[q.Node]; n != nil {
		w.Type = n.Type.Name
	} else if q.NodeType != nil {
		w.Type = q.NodeType.Name
	} else if q.CapabilityType != nil {
		w.Type = q.CapabilityType.Name
	}
	d.Wants = append(d.Wants, w)
}

// lacks is want for a target without which the instance cannot be made.
func (d *draft) lacks(a *ask, kind topology.WantKind, reason, prefer string) {
	d.want(a, kind, reason, prefer)
	d.blocked = d.blocked || !d.Flags.Has(topology.Made) && !d.passive()
}
