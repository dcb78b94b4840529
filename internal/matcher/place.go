package matcher

import (
	"context"
	"slices"

	"example.com/inventory/internal/topology"
)

// Place answers every demand, in order. Its error is for a failing store or a faulty filter.
func Place(ctx context.Context, inventory Inventory, request Request) ([]Placement, error) {
	s := newSession(ctx, inventory, &request)
	needs := s.solve()
	s.deferOptional()
	placements := make([]Placement, len(needs))
	for at, d := range request.Demands {
		if s.err != nil {
			break
		}
		placements[at] = placementOf(needs[at])
		if p := &placements[at]; !p.Waits && !d.All && len(p.Targets) < d.Count {
			// Counting who fell where reads every instance of the type, which is not worth it for
			// a requirement that may go unmet.
			p.Failure = &Refusal{Explanation: *s.explain(d, needs[at], !d.Optional && s.funnels < maxRefusalFunnels)}
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return placements, nil
}

// deferOptional keeps optional needs from capacity that a waiting mandatory one may want, as long as
// what was placed just now may end its wait. The planner asks again for all that wait.
func (s *session) deferOptional() {
	allocates := func(n *need) bool { return len(n.class.properties) > 0 }
	if !slices.ContainsFunc(s.needs, func(n *need) bool { return n.mandatory() && n.waits && allocates(n) }) ||
		!slices.ContainsFunc(s.needs, func(n *need) bool { return n.mandatory() && !n.waits }) {
		return
	}
	for _, n := range s.needs {
		n.waits = n.waits || !n.mandatory() && allocates(n)
	}
}

func placementOf(needs []*need) (p Placement) {
	if slices.ContainsFunc(needs, func(n *need) bool { return n.waits }) {
		return Placement{Waits: true}
	}
	for _, n := range needs {
		for _, g := range n.grants {
			p.Targets = append(p.Targets, g.offer.target())
		}
	}
	return p
}

func (o *offer) target() Target {
	return Target{Instance: o.host.instance, Capability: o.capability, Allocation: o.allocation}
}

// solve gives the needs their grants, and returns the needs of each demand.
func (s *session) solve() [][]*need {
	needs := s.admit()
	if s.err != nil {
		return needs
	}
	if s.gather(); s.confirm() {
		s.gather()
	}
	s.satisfy(s.inOrder(s.needs, func(n *need) bool { return n.demand.Optional && !n.demand.All }))
	for _, n := range s.needs {
		if n.demand.All {
			s.takeEvery(n)
		}
	}
	return needs
}

// confirm reports whether the searches missed a candidate that a refusal would rest on.
func (s *session) confirm() (found bool) {
	if !slices.ContainsFunc(s.needs, (*need).fallsShort) {
		return false
	}
	confirmed := map[*class]bool{}
	for _, n := range s.needs {
		if c := n.class; !confirmed[c] && (n.fallsShort() || len(c.properties) > 0) {
			confirmed[c] = true
			for _, t := range c.tiers {
				found = t.confirm() || found
			}
		}
	}
	return found
}

func (n *need) fallsShort() bool { return n.mandatory() && !n.waits && n.missing() > 0 }
func (n *need) mandatory() bool  { return !n.demand.Optional && !n.demand.All }

// takeEvery serves the directive `all`, by address within each pool.
func (s *session) takeEvery(n *need) {
	held := n.targets
	n.targets, n.waits = idSet{}, n.class.undecided
	for _, t := range n.class.tiers {
		if n.waits {
			return
		}
		t.readAll()
		n.waits = t.waits(n.demand.Source)
		for _, o := range t.offers {
			if held[o.host.instance.ID] > 0 {
				kept := *o
				o, kept.takes = &kept, nil
			}
			if n.mayTake(o) && o.short() == nil {
				n.grant(o, false)
			}
		}
	}
}

// readAll finds every candidate, in the order of their addresses.
func (t *tier) readAll() {
	t.open()
	if len(t.streams) > 0 && t.streams[0].done {
		return
	}
	for _, s := range t.streams {
		search := t.filtered(s.among)
		search.Limit, s.done = maxPage, true
		t.class.each(search, t.takeAll)
	}
	slices.SortStableFunc(t.offers, func(a, b *offer) int { return a.candidate().Address.Compare(b.candidate().Address) })
}

// Fits says why an instance, which the demand has or might keep, does not serve it: its type, a
// clause of the filter, or no such capability. It does not look at free capacity, and a clause
// that is not known yet passes. It returns the target as Place would.
func Fits(graph topology.Graph, demand *Demand, instance *topology.Instance) (target Target, misfit string, err error) {
	s := newSession(context.Background(), nil, &Request{Graph: graph})
	s.anyRoom = true
	unbound := *demand
	unbound.Policy, unbound.Pools = nil, nil
	c := s.class(&unbound, demand.Index)
	own := c.judge(instance)
	if len(own.offers) > 0 || s.err != nil {
		return firstTarget(own.offers), "", s.err
	}
	// An allocation from a substituted node is held by an instance inside it.
	for outer := instance; outer.Outer != "" && len(c.properties) > 0; {
		if outer, err = graph.Instance(outer.Outer); outer == nil {
			break
		}
		offers := slices.DeleteFunc(c.judge(outer).offers, func(o *offer) bool { return o.host.instance.ID != instance.ID })
		if len(offers) > 0 {
			return firstTarget(offers), "", s.err
		}
	}
	s.fail(err)
	miss := c.miss(instance, own)
	return Target{}, miss.String(), s.err
}

// firstTarget prefers a capability that has all that is allocated.
func firstTarget(offers []*offer) Target {
	if len(offers) == 0 {
		return Target{}
	}
	return slices.MaxFunc(offers, func(a, b *offer) int { return len(a.allocation) - len(b.allocation) }).target()
}
