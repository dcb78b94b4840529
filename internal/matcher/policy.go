package matcher

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// byAddress is the property by which a policy tells the targets themselves apart.
const byAddress = "address"

// group is the value that a candidate has for the property that a policy names.
type group struct {
	// key is the same for equal values.
	key   string
	value tosca.Value
}

func (p *Policy) packs() bool    { return p != nil && p.Pack }
func (p *Policy) gathers() bool  { return p != nil && p.Together != "" }
func (p *Policy) scatters() bool { return p != nil && p.Apart != "" }

// policyPath reads a policy's property from a candidate. It is nil for the address.
func policyPath(property string, selfIsCandidate bool) *tosca.Expr {
	if property == byAddress || property == "" {
		return nil
	}
	words := []string{tosca.KeySelf}
	if !selfIsCandidate {
		words = append(words, tosca.KeyTarget)
	}
	if capability, name, dotted := strings.Cut(property, "."); dotted {
		words = append(words, tosca.KeyCapability, capability, name)
	} else {
		words = append(words, property)
	}
	path := tosca.Call("get_attribute")
	for _, word := range words {
		path.Args = append(path.Args, tosca.Literal(tosca.StringValue(word)))
	}
	return path
}

// obey adds the clauses that the class's policy implies. The solver does the rest.
func (c *class) obey() {
	p := c.demand.Policy
	if p == nil {
		return
	}
	// The groups that matter are those to choose from first, and those to keep apart once one is chosen.
	c.grouping = policyPath(cmp.Or(p.Together, p.Apart), c.demand.Select)
	for _, property := range []string{p.Together, p.Apart} {
		if path := policyPath(property, c.demand.Select); path != nil {
			text := fmt.Sprintf("has a value for %s, which its placement policy names", property)
			c.clauses = append(c.clauses, clause{text, tosca.Call("equal", path, path)})
		}
	}
}

// choosing reports whether the class only lists the groups in which it could be kept together.
func (c *class) choosing() bool { return c.demand.Policy.gathers() && c.variants != nil }

func (c *class) groupOf(at topology.Place) group {
	if c.grouping == nil {
		return group{key: at.Instance.ID, value: tosca.StringValue(at.Instance.Address.String())}
	}
	v := c.evaluate(c.grouping, at)
	if n, isNumber := v.Number(); isNumber {
		return group{strconv.FormatFloat(n, 'g', -1, 64), v}
	}
	return group{cmp.Or(v.SortKey(), v.Reveal()), v}
}

// grouped gives an offer its group. A group that is kept apart is a meter with room for one.
func (c *class) grouped(o *offer, at topology.Place) *offer {
	p := c.demand.Policy
	if c.anyRoom || !p.gathers() && !p.scatters() {
		return o
	}
	o.group = c.groupOf(at)
	if p.scatters() && !c.choosing() {
		if !c.seeded[p] {
			c.seeded[p] = true
			for _, placed := range p.Placed {
				c.ledger.meter(meterKey{policy: p, id: c.groupOf(topology.Place{Instance: placed}).key}, 1, 1)
			}
		}
		o.takes = append(o.takes, take{c.ledger.meter(meterKey{policy: p, id: o.group.key}, 1, 0), 1})
	}
	return o
}

// within is the class narrowed to one group.
func (c *class) within(g group) *class {
	if variant := c.variants[g.key]; variant != nil {
		return variant
	}
	p := c.demand.Policy
	variant := &class{
		session: c.session, demand: c.demand, question: c.question, properties: c.properties, undecided: c.undecided,
		units: c.units, clauses: slices.Clone(c.clauses), grouping: policyPath(p.Apart, c.demand.Select),
	}
	if c.grouping == nil {
		variant.only = g.key
	} else {
		text := fmt.Sprintf("has %s for %s, by which its placement policy keeps targets together", g.value.Quoted(), p.Together)
		variant.clauses = append(variant.clauses, clause{text, tosca.Call("equal", c.grouping, tosca.Literal(g.value))})
	}
	variant.addTiers()
	c.variants[g.key] = variant
	return variant
}

// choice is the nth group in which the class could be kept together, in the order of its best
// candidate. Targets that the policy has already leave one choice.
func (c *class) choice(n int) (group, bool) {
	for _, placed := range c.demand.Policy.Placed {
		if g := c.groupOf(topology.Place{Instance: placed}); !g.value.IsAbsent() && g.value.IsKnown() {
			return g, n == 0
		}
	}
	seen := map[string]bool{}
	for _, t := range c.tiers {
		for next := 0; t.has(next + 1); next++ {
			g := t.offers[next].group
			if seen[g.key] = true; len(seen) > n {
				return g, true
			}
		}
	}
	return group{}, false
}

// gathering is the needs that one policy keeps together.
type gathering struct {
	needs  []*need
	leader *class // whose candidates give the groups
}

func (g *gathering) settle(in group) {
	for _, n := range g.needs {
		n.class = n.origin.within(in)
	}
}

// maxTries bounds the search for the groups in which policies keep their targets together.
const maxTries = 500

// gather places the mandatory needs, trying the groups of each gathering in turn.
func (s *session) gather() {
	gatherings, loose := s.gatherings()
	if len(gatherings) == 0 {
		s.attempt(loose)
		return
	}
	search := groupSearch{session: s, gatherings: gatherings, tries: maxTries + 2*len(gatherings), bestLevel: -1}
	search.floor = s.attempt(loose)
	if search.from(0, loose, nil) {
		return
	}
	for level, g := range gatherings {
		if level < len(search.best) && !search.best[level].value.IsAbsent() {
			g.settle(search.best[level])
		} else if first, ok := g.leader.choice(0); ok {
			g.settle(first)
		}
	}
	s.attempt(s.needs)
	s.unproven = s.unproven || search.tries <= 0
}

func (s *session) gatherings() (gatherings []*gathering, loose []*need) {
	byPolicy := map[*Policy]*gathering{}
	for _, n := range s.needs {
		if !n.origin.choosing() {
			loose = append(loose, n)
			continue
		}
		g := byPolicy[n.demand.Policy]
		if g == nil {
			g = &gathering{leader: n.origin}
			byPolicy[n.demand.Policy], gatherings = g, append(gatherings, g)
		}
		if g.needs = append(g.needs, n); g.leader.demand.Optional && !n.demand.Optional {
			g.leader = n.origin
		}
	}
	return gatherings, loose
}

type groupSearch struct {
	*session
	gatherings []*gathering
	tries      int
	// floor is how many targets are missing whatever groups are chosen.
	floor int
	// best are the groups of the try that got furthest.
	best                   []group
	bestLevel, bestMissing int
}

func (s *groupSearch) from(level int, settled []*need, chosen []group) bool {
	if level == len(s.gatherings) {
		return true
	}
	g := s.gatherings[level]
	settled = append(slices.Clip(settled), g.needs...)
	if _, ok := g.leader.choice(0); !ok { // there is nothing to choose, so its needs fail or wait as they are
		return s.attempt(settled) <= s.floor && s.from(level+1, settled, append(chosen, group{}))
	}
	for n := 0; s.tries > 0 && s.err == nil; n++ {
		in, ok := g.leader.choice(n)
		if !ok {
			break
		}
		s.tries--
		g.settle(in)
		missing, tried := s.attempt(settled), append(slices.Clip(chosen), in)
		if level > s.bestLevel || level == s.bestLevel && missing < s.bestMissing {
			s.best, s.bestLevel, s.bestMissing = tried, level, missing
		}
		if missing <= s.floor && s.from(level+1, settled, tried) {
			return true
		}
	}
	return false
}
