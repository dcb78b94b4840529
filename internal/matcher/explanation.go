package matcher

import (
	"context"
	"fmt"
	"strings"
)

// Explanation says how one demand was answered.
type Explanation struct {
	Address string `json:"address"`
	// Requirement is empty for a selection.
	Requirement string `json:"requirement"`
	// Position is where the requirement is written, if anywhere.
	Position string `json:"position,omitempty"`
	Met      bool   `json:"met"`
	// Waits says that the answer depends on a value that is not known yet.
	Waits bool `json:"waits"`
	// Proven says, if it is not met, that no placement exists, and not only that none was found.
	Proven  bool   `json:"proven"`
	Summary string `json:"summary"`
	// Cypher is empty if no stored instance could be a candidate.
	Cypher     string         `json:"cypher"`
	Parameters map[string]any `json:"parameters"`
	Funnel     []FunnelStage  `json:"funnel"`
	Misses     []Miss         `json:"misses"`
	Winners    []Winner       `json:"winners"`
}

// FunnelStage is one test, with the candidates that fell at it and that are left after it.
type FunnelStage struct {
	Test string `json:"test"`
	Fell int    `json:"fell"`
	Left int    `json:"left"`
}

// Miss is a candidate that came near.
type Miss struct {
	Address string `json:"address"`
	Test    string `json:"test"`
	// Found are the values that made it fail, or empty.
	Found string `json:"found"`
}

func (m Miss) String() string {
	if m.Found == "" {
		return fmt.Sprintf("%s fails the test: %s", m.Address, m.Test)
	}
	return fmt.Sprintf("%s fails the test: %s (%s)", m.Address, m.Test, m.Found)
}

// Winner is a chosen target.
type Winner struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// A funnel reads every stored instance of the wanted type, so one request has only so many.
const (
	maxRefusalFunnels = 10
	maxFunnels        = 100
)

// Explain places the demands as Place does, and says for each how it went.
func Explain(ctx context.Context, inventory Inventory, request Request) ([]*Explanation, error) {
	s := newSession(ctx, inventory, &request)
	needs := s.solve()
	explanations := make([]*Explanation, len(needs))
	for at, d := range request.Demands {
		if s.err == nil {
			explanations[at] = s.explain(d, needs[at], s.funnels < maxFunnels)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return explanations, nil
}

func (s *session) explain(d *Demand, needs []*need, withFunnel bool) *Explanation {
	placement := placementOf(needs)
	found := len(placement.Targets)
	e := &Explanation{
		Address: d.Source.Address.String(), Requirement: d.Requirement.Name, Waits: placement.Waits,
		Met:        !placement.Waits && (d.All || found >= d.Count),
		Parameters: map[string]any{}, Funnel: []FunnelStage{}, Misses: []Miss{}, Winners: []Winner{},
	}
	if d.Select {
		e.Requirement = ""
	}
	if at := d.Requirement.Position; at.Line > 0 {
		e.Position = at.String()
	}
	e.Proven = !e.Met && !e.Waits && !s.unproven && !d.Optional
	var hardest *need
	for _, n := range needs {
		if hardest == nil || hardest.missing() <= 0 && n.missing() > 0 {
			hardest = n
		}
		for _, g := range n.grants {
			e.Winners = append(e.Winners, Winner{g.offer.host.instance.Address.String(), g.reason()})
		}
	}
	if hardest != nil && !hardest.class.undecided {
		e.describeSearch(hardest, withFunnel)
	}
	e.Summary = d.subject() + " " + e.outcome(d, found)
	return e
}

func (e *Explanation) describeSearch(n *need, withFunnel bool) {
	c := n.class
	for _, t := range c.tiers {
		if t.query.Cypher != "" && (e.Cypher == "" || len(n.grants) == 0 || n.grants[0].offer.tier == t) {
			e.Cypher, e.Parameters = t.query.Cypher, t.query.Parameters
		}
	}
	if c.funnel == nil && withFunnel {
		c.funnel = c.count(n)
	}
	if c.funnel == nil {
		return
	}
	e.Funnel, e.Misses = c.funnel.stages(), c.funnel.nearest()
	if !e.Met && !e.Waits {
		e.addContention(n)
	}
}

// addContention accounts for the candidates that pass every test and are still not to be had.
func (e *Explanation) addContention(n *need) {
	c, left := n.class, e.Funnel[len(e.Funnel)-1].Left
	add := func(test string, fell int) {
		if fell = min(fell, left-len(n.grants)); fell > 0 {
			left -= fell
			e.Funnel = append(e.Funnel, FunnelStage{Test: test, Fell: fell, Left: left})
		}
	}
	room := fmt.Sprintf("still has room for %s once the plan's other requirements have theirs", strings.Join(c.properties, " and "))
	switch p := c.demand.Policy; {
	case p.scatters():
		add(room, c.funnel.filled)
		add(fmt.Sprintf("differs in %s from the other targets that its placement policy keeps apart", p.Apart), left)
	case len(c.properties) > 0:
		add(room, left)
	default:
		add("is not a target of this requirement already, and does not depend on its source", left)
	}
}

func (e *Explanation) outcome(d *Demand, found int) string {
	switch {
	case e.Waits:
		return "waits for a value that is not known yet"
	case e.Met && found == 1:
		return "is met by " + e.Winners[0].Address
	case e.Met:
		return fmt.Sprintf("is met by %d targets", found)
	}
	shortfall := "it has no match"
	if wanted := d.Count + len(d.Held); wanted > 1 {
		shortfall = fmt.Sprintf("its count asks for %d different targets, and it can have %d", wanted, found+len(d.Held))
	}
	switch {
	case d.Optional:
		return "is optional and is not met: " + shortfall
	case e.Proven:
		return "cannot be met: " + shortfall
	default:
		return "was not met: " + shortfall + " in any placement that was found. One may exist, since the search stopped at its limit"
	}
}

func (g *grant) reason() string {
	d, pool := g.need.demand, g.offer.tier.pool
	among := "in this service"
	switch {
	case pool.Foreign && (pool.Own || len(pool.Planned) > 0):
		among = "in any service"
	case pool.Foreign:
		among = "in other services"
	case d.Requirement.Node != "":
		among = "among the instances of " + d.Requirement.Node
	}
	switch {
	case d.All:
		return "the directive all takes every match"
	case !g.ranked:
		return "taking it leaves room for all of the plan's requirements"
	case d.Policy.packs():
		return fmt.Sprintf("of the matches %s, it has the most dependents (%d) and then the first address", among, g.load)
	default:
		return fmt.Sprintf("of the matches %s, it has the fewest dependents (%d) and then the first address", among, g.load)
	}
}
