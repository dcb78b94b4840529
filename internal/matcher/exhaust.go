package matcher

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// maxSteps bounds the exhaustive searches of one placement, to a fraction of a second.
const maxSteps = 3_000_000

// exhaust looks for a placement that augmenting paths can miss, which takes mixed sizes or a policy.
// That problem is NP-hard, so the search is bounded.
func (s *session) exhaust(needs []*need) {
	for _, p := range s.puzzles(needs) {
		if !slices.ContainsFunc(p.needs, (*need).fallsShort) || p.isUniform() || p.exceedsSupply() {
			continue
		}
		var before []*grant
		for _, n := range slices.Backward(p.needs) {
			before = append(before, n.grants...)
			n.releaseAll()
		}
		if p.prepare(); !p.place(0, 0) {
			for _, g := range before {
				g.enter()
			}
			s.unproven = s.unproven || s.steps <= 0
		}
	}
}

// puzzle is needs that compete for the same meters, directly or through each other.
type puzzle struct {
	*session
	needs   []*need
	classes []*class
	offers  map[*class][]*offer

	// units has each need once for every target that it wants.
	units []*need
	// kinds tells hosts apart by the classes that they serve. It is nil unless hosts of one kind with
	// the same room are interchangeable.
	kinds  map[*host]string
	meters map[*host][]*meter
	plain  map[*need]bool
}

func (s *session) puzzles(needs []*need) []*puzzle {
	offers, parents, users := map[*class][]*offer{}, map[*class]*class{}, map[*meter]*class{}
	root := func(c *class) *class {
		for parents[c] != c {
			c, parents[c] = parents[c], parents[parents[c]]
		}
		return c
	}
	needs = slices.DeleteFunc(slices.Clone(needs), func(n *need) bool {
		return n.waits || len(n.class.properties) == 0 && !n.demand.Policy.scatters() && !n.class.question.filter.indexed
	})
	parts := map[*Demand]*class{}
	for _, n := range needs {
		c := n.class
		if parents[c] == nil {
			parents[c], offers[c] = c, c.plenty()
			for _, o := range offers[c] {
				for _, t := range o.takes {
					if users[t.meter] == nil {
						users[t.meter] = c
					}
					parents[root(c)] = root(users[t.meter])
				}
			}
		}
		if other := parts[n.demand]; other != nil {
			parents[root(c)] = root(other)
		}
		parts[n.demand] = c
	}
	var puzzles []*puzzle
	byRoot := map[*class]*puzzle{}
	for _, n := range needs {
		p := byRoot[root(n.class)]
		if p == nil {
			p = &puzzle{session: s, offers: offers}
			byRoot[root(n.class)], puzzles = p, append(puzzles, p)
		}
		if p.needs = append(p.needs, n); len(p.classes) == 0 || p.classes[len(p.classes)-1] != n.class {
			p.classes = append(p.classes, n.class)
		}
	}
	return puzzles
}

// plenty are all the class's offers, or so many that it cannot fail.
func (c *class) plenty() []*offer {
	for _, t := range c.tiers {
		for t.open(); t.variety() < c.enough() && t.fetchAny(); {
		}
		if t.variety() >= c.enough() {
			break
		}
	}
	return c.offers()
}

// variety counts offers of which no two compete.
func (t *tier) variety() int {
	if t.class.grouping != nil {
		return len(t.groups)
	}
	return len(t.offers)
}

// isUniform reports whether the puzzle is a plain flow, for which augmenting paths are complete.
func (p *puzzle) isUniform() bool {
	shares := map[*meter]*offer{}
	for _, c := range p.classes {
		if c.demand.Policy.scatters() || c.question.filter.indexed {
			return false
		}
		hosts := map[*host]bool{}
		for _, o := range p.offers[c] {
			if hosts[o.host] {
				return false
			}
			hosts[o.host] = true
			for _, t := range o.takes {
				if other := shares[t.meter]; other != nil && !maps.Equal(other.allocation, o.allocation) {
					return false
				}
				shares[t.meter] = o
			}
		}
	}
	return true
}

// exceedsSupply reports whether counting shows that there is no placement, for one class alone or
// for all together.
func (p *puzzle) exceedsSupply() bool {
	units := map[*class]float64{}
	for _, n := range p.needs {
		units[n.class] += float64(n.count)
		if n.count > len(p.offers[n.class]) {
			return true
		}
	}
	wanted, supply, counted := map[meterKey]float64{}, map[meterKey]float64{}, map[*meter]bool{}
	for _, c := range p.classes {
		least, room := map[meterKey]float64{}, 0.0
		for _, o := range p.offers[c] {
			holds := math.Inf(1)
			for _, t := range o.takes {
				quantity, free := meterKey{policy: t.meter.key.policy, property: t.meter.key.property}, max(0, Remaining(t.meter.size, t.meter.before))
				if smallest, seen := least[quantity]; !seen || t.amount < smallest {
					least[quantity] = t.amount
				}
				if t.amount > 0 {
					holds = min(holds, math.Floor(free/t.amount+slack))
				}
				if !counted[t.meter] {
					counted[t.meter], supply[quantity] = true, supply[quantity]+free
				}
			}
			room += holds
		}
		if room < units[c] {
			return true
		}
		for quantity, amount := range least {
			wanted[quantity] += amount * units[c]
		}
	}
	for quantity, amount := range wanted {
		if amount > supply[quantity]*(1+slack) {
			return true
		}
	}
	return false
}

// slack keeps rounding errors from proving anything.
const slack = 1e-9

func (p *puzzle) prepare() {
	p.kinds, p.meters, p.plain = map[*host]string{}, map[*host][]*meter{}, map[*need]bool{}
	candidates, symmetric := map[string]bool{}, true
	for number, c := range p.classes {
		symmetric = symmetric && !c.demand.Policy.scatters()
		hosts := map[*host]bool{}
		for _, o := range p.offers[c] {
			symmetric, hosts[o.host] = symmetric && !hosts[o.host], true
			candidates[o.host.instance.ID], candidates[o.candidate().ID] = true, true
			kind := binary.AppendUvarint([]byte(p.kinds[o.host]), uint64(number))
			kind = append(append(kind, o.capability...), 0)
			for _, t := range o.takes {
				kind = binary.AppendUvarint(kind, math.Float64bits(t.amount))
				p.meters[o.host] = append(p.meters[o.host], t.meter)
			}
			p.kinds[o.host] = string(kind)
		}
	}
	for _, n := range p.needs {
		p.plain[n] = n.demand.Count == 1 && len(n.demand.Held) == 0 && !candidates[n.demand.Source.ID]
		symmetric = symmetric && p.plain[n]
		for range n.count {
			p.units = append(p.units, n)
		}
	}
	if !symmetric {
		p.kinds = nil
	}
}

// place tries every offer, from the given one on, for a unit and then for those after it. Its first
// descent is first fit by decreasing size. Interchangeable units take offers in order only.
func (p *puzzle) place(unit, from int) bool {
	if unit == len(p.units) {
		return true
	}
	n := p.units[unit]
	ordered := unit+1 < len(p.units) && p.interchangeable(n, p.units[unit+1])
	var failed map[string]bool
	for at := from; at < len(p.offers[n.class]) && p.steps > 0; at++ {
		p.steps--
		o := p.offers[n.class][at]
		if !n.mayTake(o) || o.short() != nil || failed != nil && failed[p.state(o.host)] {
			continue
		}
		g, next := n.grant(o, false), 0
		if ordered {
			next = at
		}
		if p.place(unit+1, next) {
			return true
		}
		if g.release(); p.kinds != nil {
			if failed == nil {
				failed = map[string]bool{}
			}
			failed[p.state(o.host)] = true
		}
	}
	return false
}

func (p *puzzle) interchangeable(a, b *need) bool {
	return a == b || a.class == b.class && p.plain[a] && p.plain[b]
}

func (p *puzzle) state(h *host) string {
	state := []byte(p.kinds[h])
	for _, m := range p.meters[h] {
		state = binary.LittleEndian.AppendUint64(state, math.Float64bits(m.free()))
	}
	return string(state)
}
