package plan

import (
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// pools are the sets of candidates for an ask, in the order in which they are tried.
func (p *pass) pools(a *ask) ([]*matcher.Pool, error) {
	q, s := a.requirement, a.draft.scope
	if a.only != nil {
		if p.singles[a.only.ID] == nil {
			p.singles[a.only.ID] = &matcher.Pool{Planned: []*topology.Instance{a.only}}
		}
		return []*matcher.Pool{p.singles[a.only.ID]}, nil
	}
	if q.Node != "" {
		pool, err := p.nodePool(s, s.outline.nodes[q.Node])
		if err == nil && takesAll(q) && a.draft.old != nil && p.request.Verb == topology.Scale && q.Filter == nil && len(q.Allocation) == 0 && !p.edited[a.draft.node.Name] {
			pool = &matcher.Pool{Planned: pool.Planned, Path: pool.Path} // it has the stored ones already
		}
		return []*matcher.Pool{pool}, err
	}
	if p.own == nil {
		p.own, p.other = &matcher.Pool{Planned: p.candidates(p.order), Own: p.current != nil && !p.whole}, &matcher.Pool{Foreign: true}
	}
	own := []*matcher.Pool{p.own}
	if s.outer != nil {
		if p.siblings[s.outer.ID] == nil {
			p.siblings[s.outer.ID] = &matcher.Pool{Planned: p.candidates(p.drafts[s.outer.ID].inner)}
		}
		own = []*matcher.Pool{p.siblings[s.outer.ID], p.own}
	}
	var pools []*matcher.Pool
	for _, directive := range q.Directives {
		switch directive {
		case tosca.DirectiveInternal:
			pools = append(pools, own...)
		case tosca.DirectiveExternal:
			pools = append(pools, p.other)
		}
	}
	if pools == nil {
		pools = append(slices.Clip(own), p.other)
	}
	return pools, nil
}

func (p *pass) candidates(drafts []*draft) []*topology.Instance {
	found := make([]*topology.Instance, 0, len(drafts))
	for _, d := range drafts {
		if !d.Flags.Has(topology.Cordoned|topology.Unhealthy) && !p.avoid[d.ID] {
			found = append(found, d.Instance)
		}
	}
	return found
}

// nodePool is the instances of one node: its drafts, what it selects, and the rest from the store.
func (p *pass) nodePool(s *scope, n *node) (*matcher.Pool, error) {
	e, err := p.expand(s, n)
	if err != nil {
		return nil, err
	}
	if e.pool != nil {
		return e.pool, nil
	}
	pool := &matcher.Pool{Planned: p.candidates(e.drafts), Own: len(e.drafts) < e.indexes.Len(), Path: s.path(n.Name)}
	if _, mapped := s.mapping(n, ""); mapped || slices.Contains(n.Directives, tosca.DirectiveSelect) {
		if pool.Planned, err = s.instances(n, tosca.All); err != nil {
			return nil, err
		}
		pool.Own = false
	}
	e.pool = pool
	return pool, nil
}

// policyFor returns the placement policy that governs an ask, with the targets that it has so far.
func (p *pass) policyFor(a *ask) (*matcher.Policy, error) {
	s := a.draft.scope
	for _, policy := range s.outline.policies[a.draft.node.Name] {
		if policy.Type == nil || !policy.Type.Is(builtIn("Placement")) {
			continue
		}
		settings, err := s.settings(policy)
		if err != nil {
			return nil, err
		}
		text := func(name string) string {
			if settings[name].Kind() != tosca.String {
				return ""
			}
			return settings[name].Reveal()
		}
		governs := func(name string, kind tosca.RelationshipKind) bool {
			return text("requirement") == name || text("requirement") == "" && kind == tosca.Containment
		}
		if !governs(a.name, a.requirement.Relationship.Type.Kind) {
			continue
		}
		key := policyKey{policy, s.outer}
		if p.policies[key] == nil {
			p.policies[key] = &matcher.Policy{Pack: text("strategy") == "pack", Together: text("together"), Apart: text("apart")}
			if text("together")+text("apart") != "" {
				p.policies[key].Placed, err = p.placedBy(s, policy, governs)
			}
		}
		return p.policies[key], err
	}
	return nil, nil
}

func (p *pass) placedBy(s *scope, policy *tosca.Policy, governs func(string, tosca.RelationshipKind) bool) ([]*topology.Instance, error) {
	var ids []string
	add := func(r *topology.Relationship) {
		if governs(r.Requirement, r.Kind) && !r.Flags.Has(topology.Leaving) {
			ids = append(ids, r.Target.ID)
		}
	}
	for _, n := range s.outline.targets(policy.Targets...) {
		instances, err := s.instances(n, tosca.All)
		if err != nil {
			return nil, err
		}
		for _, i := range instances {
			for _, r := range i.Outgoing {
				add(r)
			}
			if d := p.drafts[i.ID]; d != nil {
				d.eachLink(func(l *link) { add(l.Relationship) })
			}
		}
	}
	if err := p.Load(ids); err != nil {
		return nil, err
	}
	var placed []*topology.Instance
	for _, id := range ids {
		if i, _ := p.Instance(id); i != nil {
			placed = append(placed, i)
		}
	}
	return placed, nil
}
