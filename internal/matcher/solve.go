package matcher

import (
	"cmp"
	"math"
	"slices"
)

// attempt places the mandatory ones among some needs from scratch, and returns how many targets
// they lack.
func (s *session) attempt(needs []*need) (missing int) {
	s.releaseAll()
	needs = s.inOrder(needs, (*need).mandatory)
	s.satisfy(needs)
	if slices.ContainsFunc(needs, (*need).fallsShort) {
		s.exhaust(needs)
	}
	for _, n := range needs {
		if n.fallsShort() {
			missing += n.missing()
		}
	}
	return missing
}

func (s *session) releaseAll() {
	for _, n := range slices.Backward(s.needs) {
		n.releaseAll()
		n.waits = false
	}
}

func (n *need) releaseAll() {
	for len(n.grants) > 0 {
		n.grants[len(n.grants)-1].release()
	}
}

// inOrder picks needs and puts the hardest classes first: the largest allocations, then the fewest
// candidates. That spares most detours, and packs mixed sizes well.
func (s *session) inOrder(needs []*need, keep func(*need) bool) []*need {
	var classes []*class
	members := map[*class][]*need{}
	for _, n := range needs {
		if !keep(n) || n.count == 0 {
			continue
		}
		if members[n.class] == nil {
			classes = append(classes, n.class)
		}
		members[n.class] = append(members[n.class], n)
	}
	weights, choices := weigh(classes), make(map[*class]int, len(classes))
	for _, c := range classes {
		choices[c] = c.choices()
	}
	slices.SortStableFunc(classes, func(a, b *class) int {
		return cmp.Or(a.turn()-b.turn(), cmp.Compare(weights[b], weights[a]), cmp.Compare(choices[a], choices[b]))
	})
	ordered := make([]*need, 0, len(needs))
	for _, c := range classes {
		for _, t := range c.tiers {
			t.reset()
		}
		ordered = append(ordered, members[c]...)
	}
	return ordered
}

// turn puts first the classes that name their target and take nothing from it, so that the
// dependencies which they add are known to the rest.
func (c *class) turn() int {
	if c.demand.Requirement.Node != "" && len(c.properties) == 0 {
		return 0
	}
	return 1
}

// choices is how many offers the first pool with any has, if all are read and they matter to others.
func (c *class) choices() int {
	competes := len(c.properties) > 0 || c.demand.Policy.scatters() || c.hasSiblings
	for _, t := range c.tiers {
		if competes && !c.undecided && t.has(1) {
			if slices.ContainsFunc(t.streams, func(s *stream) bool { return !s.done }) {
				break
			}
			return len(t.offers)
		}
	}
	return math.MaxInt
}

// weigh adds up each class's allocations, as parts of the largest of each property.
func weigh(classes []*class) map[*class]float64 {
	shares, largest := map[*class]share{}, map[string]float64{}
	for _, c := range classes {
		if len(c.properties) == 0 || c.undecided {
			continue
		}
		if n := slices.IndexFunc(c.tiers, func(t *tier) bool { return t.has(1) }); n >= 0 {
			shares[c] = c.tiers[n].offers[0].allocation
		}
		for property, amount := range shares[c] {
			largest[property] = max(largest[property], amount)
		}
	}
	weights := make(map[*class]float64, len(shares))
	for c, amounts := range shares {
		for _, property := range c.properties {
			if amounts[property] > 0 {
				weights[c] += amounts[property] / largest[property]
			}
		}
	}
	return weights
}

// satisfy gives each need its best offers. Where none has room, it moves earlier grants aside.
func (s *session) satisfy(needs []*need) {
	s.detours = detours{}
	for _, n := range needs {
		s.fail(s.ctx.Err())
		for n.waits = n.class.undecided; n.missing() > 0 && !n.waits && s.err == nil; {
			o, waits := n.pick(cycles)
			if n.waits = waits; o != nil {
				n.grant(o, true)
			} else if !waits && !s.detours.makeRoom(n) {
				break
			}
		}
		if n.waits {
			n.releaseAll()
		}
	}
}

// pick finds the best offer that has room. A pool is not passed over while one of its candidates
// waits for a value.
func (n *need) pick(worst resort) (o *offer, waits bool) {
	for allows := nothing; allows <= worst; allows++ {
		if !n.mayResortTo(allows) {
			continue
		}
		for _, t := range n.class.tiers {
			if o = t.best(n, allows); o != nil {
				return o, false
			}
			if t.waits(n.demand.Source) {
				return nil, true
			}
		}
	}
	return nil, false
}

// detours is the breadth-first search for an augmenting path: a chain of needs, each of which gives
// its grant to the one before it, and whose last finds room. Where every share of a meter is the
// same size, there is a path whenever there is a placement.
//
// What a failed search visited leads nowhere, so the class's next search does not visit it again.
type detours struct {
	class     *class
	meters    map[*meter]bool
	needs     map[*need]bool
	unvisited map[*class][]*offer
}

// move is a need that gives up a grant, so that the move before it can take an offer.
type move struct {
	need    *need
	leaves  *grant
	before  *move
	enables *offer
}

func (d *detours) makeRoom(n *need) bool {
	if d.class != n.class {
		*d = detours{class: n.class, meters: map[*meter]bool{}, needs: map[*need]bool{}, unvisited: map[*class][]*offer{}}
	}
	d.needs[n] = true
	for moves := []*move{{need: n}}; len(moves) > 0; moves = moves[1:] {
		next, done := d.extend(moves[0])
		if done {
			d.class = nil
			return true
		}
		moves = append(moves, next...)
	}
	return false
}

// extend tries a move's offers, and gives the moves that would make room in those that are full.
func (d *detours) extend(m *move) (next []*move, done bool) {
	offers, started := d.unvisited[m.need.class]
	if !started {
		offers = m.need.class.offers()
	}
	kept := offers[:0]
	for _, o := range offers {
		sameHost := m.leaves != nil && m.leaves.offer != o && m.leaves.offer.host == o.host
		if !sameHost && !m.need.mayTake(o) || m.need.closesCycle(o) {
			kept = append(kept, o)
			continue
		}
		short := o.short()
		if short == nil || m.leaves != nil && o.fitsWithout(m.leaves) {
			if m.carryOut(o) {
				return nil, true
			}
			continue
		}
		if next, done = d.evict(m, o, short.meter, next); done {
			return nil, true
		}
	}
	d.unvisited[m.need.class] = kept
	return next, false
}

func (d *detours) evict(m *move, o *offer, full *meter, next []*move) ([]*move, bool) {
	if d.meters[full] {
		return next, false
	}
	d.meters[full] = true
	for _, g := range slices.Clone(full.holders) {
		if d.needs[g.need] || !o.fitsWithout(g) {
			continue
		}
		d.needs[g.need] = true
		evicted := &move{need: g.need, leaves: g, before: m, enables: o}
		if elsewhere, _ := g.need.pick(repeats); elsewhere != nil && evicted.carryOut(elsewhere) {
			return nil, true
		}
		next = append(next, evicted)
	}
	return next, false
}

// carryOut makes the chain of moves that ends with this one taking an offer. With mixed sizes two
// moves may count on the same room, and then it changes nothing.
func (m *move) carryOut(o *offer) bool {
	for at := m; at.leaves != nil; at = at.before {
		at.leaves.release()
	}
	var made []*grant
	for at := m; at != nil; at, o = at.before, at.enables {
		if o.short() != nil || !at.need.mayTake(o) {
			for _, g := range slices.Backward(made) {
				g.release()
			}
			for at := m; at.leaves != nil; at = at.before {
				at.leaves.enter()
			}
			return false
		}
		made = append(made, at.need.grant(o, false))
	}
	return true
}

// offers are those found so far, pool by pool, in a slice of their own.
func (c *class) offers() (offers []*offer) {
	for _, t := range c.tiers {
		offers = append(offers, t.offers...)
	}
	return offers
}
