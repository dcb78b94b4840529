package matcher

import (
	"errors"
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// class is the demands that have the same candidates, and so share one search.
type class struct {
	*session
	demand   *Demand // the first, which stands for them all
	question *question
	clauses  []clause
	// properties are those that it allocates, in order.
	properties []string
	// grouping reads the value by which a policy keeps targets together or apart.
	grouping *tosca.Expr
	// only is the id of the one candidate that a policy leaves, or empty.
	only string
	// undecided says that its filter or its allocation needs a value that is not known yet.
	undecided bool

	// hasSiblings says that one of its sources has other targets for the requirement's name.
	hasSiblings bool

	units    int // how many targets its demands want
	tiers    []*tier
	shares   map[shareKey]share
	variants map[string]*class // by the key of the group in which a policy keeps it
	funnel   *funnel
}

func (c *class) fit(shape *tosca.Shape) *fit {
	if c.question.fits[shape.Digest] == nil {
		c.question.fits[shape.Digest] = fitOf(c.demand.Requirement, c.demand.Source.Shape, shape)
	}
	return c.question.fits[shape.Digest]
}

// capabilities are those of a shape that may be the target. A requirement that names none takes
// any that has what it allocates.
func (c *class) capabilities(shape *tosca.Shape) []string {
	names := c.fit(shape).capabilities
	if len(c.properties) > 0 && slices.Equal(names, []string{""}) && len(shape.Capabilities) > 0 {
		return sortedKeys(shape.Capabilities)
	}
	return names
}

type shareKey struct{ digest, capability string }

// share is the allocation in the canonical units of one capability. It lacks what cannot be read so.
type share map[string]float64

func (c *class) share(shape *tosca.Shape, capability string) share {
	key := shareKey{shape.Digest, capability}
	if amounts, known := c.shares[key]; known || len(c.properties) == 0 {
		return amounts
	}
	amounts := share{}
	for _, property := range c.properties {
		if t := allocatable(shape, capability, property); t != nil {
			read, _ := t.Convert(c.demand.Allocation[property])
			if amount, ok := read.Number(); ok && amount >= 0 {
				amounts[property] = amount
			}
		}
	}
	if c.shares == nil {
		c.shares = map[shareKey]share{}
	}
	c.shares[key] = amounts
	return amounts
}

// verdict is how far a candidate got. Its tests are numbered: the clauses, then the allocations.
type verdict struct {
	// misfit is a test of its type that it failed.
	misfit string
	// passed is how many tests it passed, with the capability that did best.
	passed     int
	capability string
	// undecided says that it failed none, but some need a value that is not known yet.
	undecided bool
	offers    []*offer
}

func (c *class) tests() int { return len(c.clauses) + len(c.properties) }

// test words a numbered test.
func (c *class) test(n int) string {
	if n < len(c.clauses) {
		return c.clauses[n].text
	}
	property := c.properties[n-len(c.clauses)]
	return fmt.Sprintf("has room for the allocation {%s: %s}", property, c.demand.Allocation[property].Quoted())
}

// judge is the last word on a candidate.
func (c *class) judge(i *topology.Instance) (v verdict) {
	f := c.fit(i.Shape)
	if v.misfit = f.misfit; !f.wanted {
		v.misfit = typeTest(c.demand.Requirement)
	}
	for _, name := range f.optional {
		value, err := c.graph.Read(topology.Place{Instance: i, Capability: name.capability}, tosca.ReadProperty, name.property)
		if err == nil && value.IsAbsent() {
			v.misfit = fmt.Sprintf("has a value for %s, which this template makes mandatory", name)
		}
	}
	capabilities := c.capabilities(i.Shape)
	if v.misfit == "" && f.sided {
		capabilities, v.misfit = c.openTo(i, capabilities)
	}
	if v.misfit != "" {
		return v
	}
	v.passed = -1
	for _, capability := range capabilities {
		one := c.judgeCapability(topology.Place{Instance: i, Capability: capability})
		if one.passed > v.passed {
			v.passed, v.capability = one.passed, capability
		}
		v.undecided = v.undecided || one.undecided
		v.offers = append(v.offers, one.offers...)
	}
	return v
}

// openTo leaves out the capabilities whose directives keep them for the other side of the candidate's service.
func (c *class) openTo(i *topology.Instance, capabilities []string) (open []string, misfit string) {
	closed := tosca.DirectiveInternal
	if i.Address.Service == c.demand.Source.Address.Service {
		closed = tosca.DirectiveExternal
	}
	for _, name := range capabilities {
		if capability := i.Shape.Capabilities[name]; capability == nil || capability.Only != closed {
			open = append(open, name)
		}
	}
	if len(open) == 0 {
		return nil, fmt.Sprintf("does not keep its capability %s for %s sources", capabilities[0], closed)
	}
	return open, ""
}

func (c *class) sight(i *topology.Instance) *sight {
	return &sight{Graph: c.graph, candidate: i, ledger: c.ledger, anyRoom: c.anyRoom}
}

// context is where the clauses stand for one capability of a candidate.
func (c *class) context(at topology.Place) tosca.Context {
	self := topology.Place{Instance: at.Instance}
	if !c.demand.Select {
		self = topology.Place{Relationship: &topology.Relationship{Target: at.Instance.End(), Capability: at.Capability}}
	}
	return tosca.Context{Scope: c.demand.Scope, Self: topology.View(c.sight(at.Instance), self), Filtering: true}
}

func (c *class) evaluate(e *tosca.Expr, at topology.Place) tosca.Value {
	v, err := e.Eval(c.context(at))
	c.fail(err)
	return v
}

func (c *class) judgeCapability(at topology.Place) (v verdict) {
	undecided := false
	for _, clause := range c.clauses {
		holds := c.evaluate(clause.bound, at)
		if holds.IsKnown() && !holds.IsTrue() {
			return v
		}
		undecided = undecided || !holds.IsKnown()
		v.passed++
	}
	holders := []topology.Place{at}
	if len(c.properties) > 0 {
		var err error
		holders, err = holdersOf(c.graph, at)
		c.fail(err)
	}
	for _, holder := range holders {
		if holder != at && !c.anyRoom && holder.Instance.Flags.Has(topology.Cordoned|topology.Unhealthy) {
			continue
		}
		o, passed, known := c.offer(holder)
		v.passed = max(v.passed, len(c.clauses)+passed)
		if passed < len(c.properties) {
			continue
		}
		if holder != at {
			o.outer = at.Instance
		}
		if known && !undecided || c.anyRoom {
			v.offers = append(v.offers, c.grouped(o, at))
		} else {
			v.undecided = true
		}
	}
	return v
}

// offer finds how many of the allocations a capability has room for, if nothing else takes any.
func (c *class) offer(at topology.Place) (o *offer, passed int, known bool) {
	o = &offer{host: c.ledger.host(at.Instance), capability: at.Capability, allocation: c.share(at.Instance.Shape, at.Capability)}
	if c.anyRoom {
		return o, len(c.properties), true
	}
	known = true
	for n, property := range c.properties {
		amount, readable := o.allocation[property]
		size, err := c.sight(at.Instance).Read(at, tosca.ReadProperty, property)
		if readable && (errors.Is(err, tosca.ErrNotYetKnown) || !size.IsKnown()) {
			known = false
			continue
		}
		c.fail(err)
		whole, isNumber := size.Number()
		if !readable || !isNumber {
			return o, n, known
		}
		m := c.ledger.meter(meterKey{id: at.Instance.ID, capability: at.Capability, property: property}, whole, c.ledger.allocated(at, property))
		if enough := Remaining(m.size, m.before) >= amount; !enough && !c.demand.All {
			return o, n, known
		}
		o.takes = append(o.takes, take{m, amount})
	}
	return o, len(c.properties), known
}

// condition is what judge tests, in Cypher, for one shape.
func (c *class) condition(compiler *Compiler, shape *tosca.Shape, more []clause) Condition {
	var ways []Condition
	for _, capability := range c.capabilities(shape) {
		s := c.subject(shape, capability)
		ways = append(ways, allOf(append(c.conditions(compiler, s), compiler.clauses(s, more))...))
	}
	return anyOf(ways...)
}

func (c *class) subject(shape *tosca.Shape, capability string) subject {
	return subject{variable: Variable, shape: shape, related: !c.demand.Select, capability: capability}
}

// conditions are the numbered tests in Cypher.
func (c *class) conditions(compiler *Compiler, s subject) []Condition {
	conditions := make([]Condition, 0, c.tests()+1)
	for _, clause := range c.clauses {
		conditions = append(conditions, compiler.condition(s, clause.bound))
	}
	for _, property := range c.properties {
		amount, readable := c.share(s.shape, s.capability)[property]
		switch {
		case c.demand.All: // a target that it holds needs no more room
			conditions = append(conditions, opaque())
		case readable:
			conditions = append(conditions, compiler.room(s, property, amount))
		default:
			conditions = append(conditions, exactly(never))
		}
	}
	return conditions
}
