package plan

import (
	"errors"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// directives returns the node's directives that say where its instances come from, in order.
func (n *node) directives() []string {
	found := slices.DeleteFunc(slices.Clone(n.Directives), func(d string) bool {
		return d != tosca.DirectiveSelect && d != tosca.DirectiveSubstitute && d != tosca.DirectiveCreate
	})
	if at := slices.Index(found, tosca.DirectiveCreate); at >= 0 {
		return found[:at+1]
	}
	return found
}

// bind selects instances of other services for a node that asks for that, and returns the indexes
// that are left to draft. A choice that was made stays until its instance goes or the node is edited.
func (p *pass) bind(s *scope, n *node, indexes, gained, drafted topology.Indexes) (topology.Indexes, error) {
	directives := n.directives()
	position := slices.Index(directives, tosca.DirectiveSelect)
	if position < 0 {
		if len(p.selected) > 0 {
			for _, alias := range s.addresses(n, drafted) {
				p.unselect(alias)
			}
		}
		return drafted, nil
	}
	demand := &matcher.Demand{
		Source:      &topology.Instance{Address: s.address(n, 0)},
		Requirement: &tosca.Requirement{Name: tosca.DirectiveSelect, NodeType: n.Type, Filter: n.Filter, Position: n.Position},
		Select:      true, Scope: s, Pools: []*matcher.Pool{{Foreign: true}},
	}
	open, err := p.keepSelections(s, n, demand, indexes, gained, drafted, position == len(directives)-1)
	if err != nil {
		return nil, err
	}
	if position > 0 && len(open) > 0 { // substitution comes first
		if found, err := p.implementations(n); err != nil || len(found) > 0 {
			return drafted.Plus(topology.Of(open)), err
		}
	}
	var own topology.Indexes
	for batch := range slices.Chunk(open, n.selectedAtOnce(len(open))) {
		unbound, err := p.selectFor(s, n, *demand, batch, gained, position < len(directives)-1)
		if err != nil {
			return nil, err
		}
		for _, alias := range s.addresses(n, topology.Of(batch)) {
			demand.Held = append(demand.Held, p.selected[alias].ID)
		}
		own = own.Plus(topology.Of(unbound))
	}
	for index := range drafted.Minus(gained).All() {
		if i, err := p.live(s.address(n, index)); err != nil {
			return nil, err
		} else if i != nil && position < len(directives)-1 {
			own = own.Plus(topology.Only(index))
		}
	}
	return own, nil
}

// selectedAtOnce is how many of its instances one demand can serve: one, if each has its own filter.
func (n *node) selectedAtOnce(open int) int {
	n.Filter.Walk(func(e *tosca.Expr) bool {
		if e.Function == "node_index" {
			open = 1
		}
		return true
	})
	return max(1, open)
}

func (p *pass) unselect(alias topology.Address) {
	if _, ok := p.selected[alias]; ok {
		delete(p.selected, alias)
		p.retarget(alias)
	}
}

// retarget has the instances drafted that may reach another instance through an alias from now on.
func (p *pass) retarget(alias topology.Address) {
	if p.current == nil {
		return
	}
	p.valuesChanged(alias)
	for _, n := range p.top.outline.order {
		if slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool { return q.Node == string(alias.Path) }) {
			p.soil(n)
		}
	}
}

// keepSelections checks the selections that a node has, and returns the indexes that need one.
func (p *pass) keepSelections(s *scope, n *node, demand *matcher.Demand, indexes, gained, drafted topology.Indexes, onlySelects bool) (open []int, err error) {
	var checked []string
	for _, alias := range s.addresses(n, drafted) {
		if target, selected := p.selected[alias]; selected {
			checked = append(checked, target.ID)
		}
	}
	if err := errors.Join(p.Load(checked), p.stored.loadAt(s.addresses(n, drafted.Minus(gained))...)); err != nil {
		return nil, err
	}
	for _, alias := range s.addresses(n, indexes) {
		target, selected := p.selected[alias]
		if gained.Has(alias.Index) {
			delete(p.selected, alias)
			open = append(open, alias.Index)
			continue
		}
		if selected && drafted.Has(alias.Index) {
			if selected, err = p.stillSelected(n, demand, alias, target); err != nil {
				return nil, err
			}
		}
		if selected {
			demand.Held = append(demand.Held, target.ID)
			continue
		}
		p.unselect(alias)
		own, err := p.live(alias)
		if err != nil {
			return nil, err
		}
		if own != nil && onlySelects {
			p.doom(own, "its node now selects another service's instance")
		}
		if own == nil || onlySelects {
			open = append(open, alias.Index)
		}
	}
	return open, nil
}

func (p *pass) stillSelected(n *node, demand *matcher.Demand, alias topology.Address, target topology.End) (bool, error) {
	heard := p.heard(target.ID)
	if heard.remade != "" {
		p.service.Spec.Awaited = append(p.service.Spec.Awaited, topology.Selection{Alias: alias, Target: target})
	}
	i, err := p.Instance(target.ID)
	if i == nil || heard.going || p.avoid[target.ID] || p.explain != nil && p.explain.covers(alias, tosca.DirectiveSelect) {
		return false, err
	}
	demand.Source.Address = alias
	_, misfit, err := matcher.Fits(p.world, demand, i)
	if misfit != "" && !p.edited[n.Name] {
		p.watch(n, alias, topology.Misfit, "no longer fits: "+misfit)
		return true, err
	}
	return misfit == "", err
}

// selectFor finds instances for the open indexes, and returns those for the next directive.
func (p *pass) selectFor(s *scope, n *node, demand matcher.Demand, open []int, gained topology.Indexes, fallsBack bool) ([]int, error) {
	open, err := p.selectAwaited(s, n, &demand, open)
	if len(open) == 0 || err != nil {
		return nil, err
	}
	demand.Count, demand.Optional, demand.Source = len(open), fallsBack, &topology.Instance{Address: s.address(n, open[0])}
	request := matcher.Request{Service: p.service.Name, Demands: []*matcher.Demand{&demand}, Graph: p.world, Skip: p.skips, Taken: p.taken}
	if p.explain != nil {
		p.explain.offer(request)
	}
	placements, err := matcher.Place(p.ctx, p.planner.Inventory, request)
	if err != nil {
		return nil, err
	}
	placement := placements[0]
	if placement.Waits {
		p.leaveUnbound(s.addresses(n, topology.Of(open)))
		p.unsettled[s.path(n.Name)] = true
		p.postponed = append(p.postponed, "the selection of "+string(s.path(n.Name)))
		return nil, nil
	}
	for _, target := range placement.Targets {
		p.choose(s.address(n, open[0]), target.Instance, n.Filter)
		open = open[1:]
	}
	switch {
	case fallsBack:
		return open, nil
	case len(open) > 0 && p.explain == nil && (gained.Has(open[0]) || p.edited[n.Name] || len(p.avoid) > 0 || p.request.Verb == topology.Settle):
		return nil, &topology.Refusal{Code: topology.Unmatched, Err: placement.Failure}
	case len(open) > 0:
		p.leaveUnbound(s.addresses(n, topology.Of(open)))
		p.loseSelection(s, n, open[0], "has no match")
	}
	return nil, nil
}

func (p *pass) leaveUnbound(aliases []topology.Address) {
	for _, alias := range aliases {
		if awaited := &p.service.Spec.Awaited; !slices.ContainsFunc(*awaited, func(s topology.Selection) bool { return s.Alias == alias }) {
			*awaited = append(*awaited, topology.Selection{Alias: alias})
		}
	}
}

func (p *pass) loseSelection(s *scope, n *node, index int, why string) {
	p.unbound[s.path(n.Name)] = true
	p.watch(n, s.address(n, index), topology.Unmet, why)
}

// watch has the service degraded, and matched again, for what is amiss with a selection.
func (p *pass) watch(n *node, alias topology.Address, kind topology.WantKind, why string) {
	want := topology.Want{Kind: kind, Requirement: tosca.DirectiveSelect, Type: n.Type.Name, Reason: "the selection of " + alias.String() + " " + why}
	p.service.Wants = append(p.service.Wants, topology.SelectionWant{Want: want, Alias: alias})
}

// selectAwaited binds aliases again to instances that have been made again, or goes on waiting.
func (p *pass) selectAwaited(s *scope, n *node, demand *matcher.Demand, open []int) (rest []int, err error) {
	awaited := &p.service.Spec.Awaited
	for _, index := range open {
		alias := s.address(n, index)
		at := slices.IndexFunc(*awaited, func(a topology.Selection) bool { return a.Alias == alias && a.Target.ID != "" })
		if at >= 0 {
			successor, coming, err := p.successorAt((*awaited)[at].Target.Address)
			if err != nil {
				return nil, err
			}
			if coming {
				p.loseSelection(s, n, index, "waits for its instance to be made again")
				continue
			}
			*awaited = slices.Delete(*awaited, at, at+1)
			if successor != nil {
				p.choose(alias, successor, n.Filter)
				demand.Held = append(demand.Held, successor.ID)
				continue
			}
		}
		rest = append(rest, index)
	}
	return rest, nil
}

// successorAt returns the instance that another service has made again at an address, once it has
// started; until then it is coming.
func (p *pass) successorAt(address topology.Address) (successor *topology.Instance, coming bool, err error) {
	i, err := p.stored.live(address)
	if i == nil || i.State == topology.Error {
		return nil, false, err
	}
	if i.State != topology.Started {
		return nil, true, nil
	}
	return i, false, nil
}

func (p *pass) choose(alias topology.Address, target *topology.Instance, filter *tosca.Expr) {
	p.selected[alias] = target.End()
	p.guard(target, filter)
	p.retarget(alias)
}

// guard has the commit check that another service's instance is still as it was matched.
func (p *pass) guard(target *topology.Instance, filter *tosca.Expr) {
	if target.Address.Service == p.service.Name {
		return
	}
	g, guarded := p.guards[target.ID]
	if !guarded {
		g = topology.Guard{ID: target.ID, Version: target.Version, Linked: target.Linked}
	}
	filter.Walk(func(e *tosca.Expr) bool {
		g.Links = g.Links || e.Function == "available_allocation"
		return true
	})
	p.guards[target.ID] = g
}
