package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// placing is the state of a pass's matching.
type placing struct {
	placed bool
	// asked counts the relationships asked for; booked is capacity taken outside the matcher.
	asked  int
	booked map[slot]float64

	singles    map[string]*matcher.Pool
	siblings   map[string]*matcher.Pool // by the id of the substituted instance
	own, other *matcher.Pool
	policies   map[policyKey]*matcher.Policy
	refusals   []error
}

type policyKey struct {
	policy *tosca.Policy
	outer  *topology.Instance
}

// place fulfils the drafts' requirements, all together. What depends on where another requirement
// went is placed in a later round, and what depends on a step of this plan is postponed.
func (p *pass) place() error {
	p.booked, p.singles, p.siblings = map[slot]float64{}, map[string]*matcher.Pool{}, map[string]*matcher.Pool{}
	var open []*need
	var targets []string
	for _, d := range p.order {
		open = append(open, d.needs...)
		if former := d.former(); former != nil {
			for _, r := range former.Outgoing {
				if !p.undisturbed(d, r) {
					targets = append(targets, r.Target.ID)
				}
			}
		}
	}
	if err := p.stored.Load(targets); err != nil {
		return err
	}
	for progress := true; progress && len(open) > 0; {
		var err error
		if progress, err = p.round(open); err != nil || p.again {
			return err
		}
		open = slices.DeleteFunc(open, func(n *need) bool { return n.done })
	}
	for _, n := range open {
		if err := p.leaveOpen(n); err != nil {
			return err
		}
	}
	p.placed = true
	clear(p.memos)
	if p.explain != nil {
		p.explain.done = true
		return nil
	}
	if p.refusals = matcher.Condense(p.refusals); len(p.refusals) > 0 {
		if extra := len(p.refusals) - maxRefusals; extra > 0 {
			p.refusals = append(p.refusals[:maxRefusals], fmt.Errorf("and %d more requirements", extra))
		}
		return &topology.Refusal{Code: topology.Unmatched, Err: errors.Join(p.refusals...)}
	}
	return nil
}

const maxRefusals = 5

// loadTargets reads together the targets that operations and expressions would otherwise read one by
// one, since the matcher gives them without their relationships.
func (p *pass) loadTargets() error {
	var ids []string
	for _, d := range p.order {
		for _, l := range d.links {
			looks := len(d.life())+len(l.life) > 0 || d.node.reads().beyondMatching
			if looks && p.drafts[l.Target.ID] == nil && (l.old == nil || hosts(l.Relationship)) {
				ids = append(ids, l.Target.ID)
			}
		}
	}
	return p.stored.loadWithHosts(ids)
}

func (p *pass) round(open []*need) (progress bool, err error) {
	maps.DeleteFunc(p.memos, func(_ slot, m *memo) bool { return !m.value.IsKnown() })
	p.policies = map[policyKey]*matcher.Policy{}
	for _, n := range open {
		if n.asks != nil {
			continue
		}
		asks, err := p.asksOf(n)
		if notYet(err) {
			continue
		} else if err != nil {
			return false, err
		}
		n.asks, progress = asks, true
		if err := p.keep(n); err != nil {
			return false, err
		}
	}
	var asks []*ask
	request := matcher.Request{Service: p.service.Name, Graph: p.world, Skip: p.skips}
	for _, n := range open {
		for _, a := range n.asks {
			if demand, err := p.demand(a); err != nil {
				return false, err
			} else if demand != nil {
				asks, request.Demands = append(asks, a), append(request.Demands, demand)
			}
		}
	}
	if len(asks) > 0 {
		request.Freed, request.Taken = p.ledger()
		if p.explain != nil {
			p.explain.offer(request)
		}
		placements, err := matcher.Place(p.ctx, p.planner.Inventory, request)
		if err != nil {
			return false, err
		}
		for n, placement := range placements {
			if !placement.Waits {
				p.answer(asks[n], placement)
				progress = true
			}
		}
	}
	for _, n := range open {
		if n.asks != nil && !slices.ContainsFunc(n.asks, func(a *ask) bool { return !a.answered }) {
			p.finish(n)
		}
	}
	return progress, nil
}

func (p *pass) skips(id string) bool {
	return p.drafts[id] != nil || p.doomed[id] != nil || p.avoid[id] || p.heard(id).going
}

// demand returns what is left to ask of the matcher, or nil.
func (p *pass) demand(a *ask) (*matcher.Demand, error) {
	if a.answered {
		return nil, nil
	}
	all := takesAll(a.requirement) && a.only == nil
	if a.only != nil && p.avoid[a.only.ID] {
		a.only, a.missing = nil, "it names "+a.only.Address.String()
	}
	switch {
	case a.full() && !all, p.narrow && a.optional && !all && a.waited():
		p.answer(a, matcher.Placement{})
		return nil, nil
	case a.missing != "":
		p.answer(a, matcher.Placement{Failure: fmt.Errorf("%s: requirement %s of %s cannot be met: %s", a.requirement.Position, a.name, a.draft.Address, a.missing)})
		return nil, nil
	}
	demand := p.demandOf(a)
	demand.Held = slices.Clone(a.shunned)
	for _, l := range a.links {
		demand.Held = append(demand.Held, l.Target.ID)
	}
	if a.only == nil && len(a.asks) > 1 {
		for _, other := range a.asks {
			for _, l := range other.links {
				demand.Beside = append(demand.Beside, l.Target.ID)
			}
		}
	}
	var err error
	if demand.Pools, err = p.pools(a); err == nil {
		demand.Policy, err = p.policyFor(a)
	}
	return demand, err
}

// waited reports whether an optional ask has gone without before, which only a change to its own
// service mends.
func (a *ask) waited() bool {
	old := a.draft.old
	return old != nil && a.requirement.Node == "" && a.only == nil && len(a.existing()) <= len(a.links) &&
		slices.ContainsFunc(old.Wants, func(w topology.Want) bool { return w.Requirement == a.name && w.Kind == topology.Optional })
}

// answer takes a placement, and decides what its falling short means.
func (p *pass) answer(a *ask, placement matcher.Placement) {
	d, all := a.draft, takesAll(a.requirement) && a.only == nil
	a.answered = true
	held := make(map[string]bool, len(a.links))
	for _, l := range a.links {
		held[l.Target.ID] = true
	}
	for _, target := range placement.Targets {
		if !held[target.Instance.ID] && !a.full() {
			p.newLink(a, target, nil)
		}
	}
	if all && a.requirement.Node == "" {
		d.want(a, topology.Every, "", "")
	}
	if all && (len(a.links) > 0 || a.optional) || !all && a.full() {
		return
	}
	failure := cmp.Or(placement.Failure, fmt.Errorf("%s: requirement %s of %s has no match", a.requirement.Position, a.name, d.Address))
	switch {
	case a.row != "":
		p.refusals = append(p.refusals, fmt.Errorf("%s: nothing was imported, since %s cannot be linked to %s:\n%s", a.row, d.Address, a.only.Address, failure.Error()))
	case p.movesOff(a) || !a.optional && !p.tolerates(a):
		p.refusals = append(p.refusals, failure)
	case a.optional:
		d.want(a, topology.Optional, "", "")
	default:
		reason := failure.Error()
		if refusal, ok := errors.AsType[*matcher.Refusal](failure); ok {
			reason = refusal.Summary
		}
		d.lacks(a, topology.Unmet, reason, "")
	}
}

// movesOff reports whether the ask is short because its target is being drained.
func (p *pass) movesOff(a *ask) bool {
	return len(p.avoid) > 0 && slices.ContainsFunc(a.existing(), func(r *topology.Relationship) bool { return p.avoid[r.Target.ID] })
}

// tolerates reports whether a mandatory ask that is short degrades its service, where it would
// otherwise refuse the change: when it is not what the change asks for.
func (p *pass) tolerates(a *ask) bool {
	former := a.draft.former()
	if p.narrow {
		return true
	}
	if former == nil || p.request.Verb == topology.Relink && p.request.Address == a.draft.Address {
		return false
	}
	return p.request.Evict || p.request.Verb == topology.Forget ||
		slices.ContainsFunc(former.Wants, func(w topology.Want) bool { return w.Requirement == a.name && w.Kind == topology.Unmet })
}

// leaveOpen postpones a need until the steps of this plan have run. What it has, it keeps.
func (p *pass) leaveOpen(n *need) error {
	d := n.draft
	what := fmt.Sprintf("requirement %s of %s", n.name, d.Address)
	p.postponed = append(p.postponed, what)
	if n.asks == nil {
		for _, r := range n.existing() {
			target, err := p.heir(r)
			if err != nil {
				return err
			}
			if q := d.node.assignment(n.name, r.Assignment); target != nil && q != nil {
				a := &ask{need: n, requirement: q, assignment: r.Assignment}
				p.newLink(a, matcher.Target{Instance: target, Capability: r.Capability, Allocation: r.Allocation}, r)
				n.asks = append(n.asks, a)
			}
		}
	}
	d.Wants = append(d.Wants, topology.Want{Kind: topology.Waiting, Requirement: n.name, Reason: what + " waits for a value that is not known yet"})
	written := d.node.assignments(n.name)
	if len(written) == 0 || slices.ContainsFunc(written, func(q *tosca.Requirement) bool { return !q.Optional }) {
		d.blocked = d.blocked || !d.Flags.Has(topology.Made)
	}
	p.finish(n)
	n.done = false // what reads through it stays unknown
	return nil
}
