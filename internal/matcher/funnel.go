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

// funnel counts the instances of the wanted type by the test at which each fell. Cypher counts
// those that it can be sure of, and the evaluator the rest.
type funnel struct {
	class *class
	need  *need
	// early are those that fell before the class's numbered tests, by the words of the test.
	early map[string]int
	// reached counts by how many of the numbered tests were passed.
	reached []int
	judged  map[string]bool
	misses  []nearMiss
	// filled counts the offers whose capacity the placement has used up.
	filled int
}

type nearMiss struct {
	instance *topology.Instance
	verdict  verdict
}

const (
	maxMisses = 3

	offeredTest = "is started, and not cordoned, unhealthy or leaving"
	otherTest   = "is not the source itself, or a target that it has already"
	sameTest    = "is the target with which its placement policy keeps it together"

	// doubtful is the stage, in a tally, of an instance that only the evaluator can place. Stages
	// below it stand for tests of types.
	doubtful = -1
)

func (c *class) count(n *need) *funnel {
	f := &funnel{class: c, need: n, early: map[string]int{}, reached: make([]int, c.tests()+1), judged: map[string]bool{}}
	for _, o := range c.offers() {
		if short := o.short(); short != nil && short.meter.key.policy == nil {
			f.filled++
		}
	}
	counted := false
	for _, t := range c.tiers {
		f.judge(c.planned(t.pool))
		if t.pool.Own {
			f.judgeStored(c.everyOfType(Own, t.pool))
		}
		if t.pool.Foreign && !counted {
			counted = true
			f.countForeign(t.pool)
		}
	}
	if slices.ContainsFunc(c.tiers, func(t *tier) bool { return len(t.streams) > 0 || len(c.planned(t.pool)) > fewPlanned }) {
		c.funnels++
	}
	return f
}

func (f *funnel) judgeStored(search *Search) {
	c := f.class
	search.Limit = maxPage
	c.each(search, func(instances []*topology.Instance) {
		instances = slices.DeleteFunc(slices.Clone(instances), func(i *topology.Instance) bool { return c.skips(i.ID) })
		c.fail(preload(c.graph, instances, c.question.filter.hops))
		f.judge(instances)
	})
}

func (f *funnel) judge(instances []*topology.Instance) {
	c, d := f.class, f.need.demand
	for _, i := range instances {
		if f.judged[i.ID] || !c.fit(i.Shape).wanted {
			continue
		}
		f.judged[i.ID] = true
		v := c.judge(i)
		switch {
		case i.ID == d.Source.ID || !d.All && slices.Contains(d.Held, i.ID):
			f.early[otherTest]++
			continue
		case c.only != "" && c.only != i.ID:
			f.early[sameTest]++
			continue
		case v.misfit != "":
			v.passed = doubtful
			f.early[v.misfit]++
		default:
			f.reached[v.passed]++
		}
		f.remember(i, v)
	}
}

func (f *funnel) remember(i *topology.Instance, v verdict) {
	if v.passed == f.class.tests() {
		return
	}
	f.misses = append(f.misses, nearMiss{i, v})
	slices.SortFunc(f.misses, func(a, b nearMiss) int {
		return cmp.Or(b.verdict.passed-a.verdict.passed, a.instance.Address.Compare(b.instance.Address))
	})
	f.misses = f.misses[:min(len(f.misses), maxMisses)]
}

func (f *funnel) countForeign(pool *Pool) {
	c := f.class
	special := slices.Concat(c.changed(), f.need.demand.Held)
	if len(special) > 0 && c.only == "" {
		search := c.everyOfType(Offered, pool)
		search.Only = special
		f.judgeStored(search)
	}
	search, misfits := f.staged(pool)
	search.Except = sortedKeys(f.judged)
	tally := f.tally(search)
	if tally[doubtful] > 0 {
		f.judgeStored(atStage(search, doubtful))
	}
	for stage, count := range tally {
		if stage >= 0 {
			f.reached[stage] += count
		} else if stage < doubtful {
			f.early[misfits[doubtful-1-stage]] += count
		}
	}
	f.findMisses(search, tally, len(misfits))
	f.countWithheld(pool)
}

func (f *funnel) tally(search *Search) map[int]int {
	c := f.class
	if c.err != nil || len(search.Branches) == 0 {
		return nil
	}
	tally, err := c.inventory.Tally(c.ctx, search)
	c.fail(err)
	return tally
}

// staged is a search whose Cypher gives an instance's stage. It also returns the tests of types
// for which the stages below doubtful stand.
func (f *funnel) staged(pool *Pool) (search *Search, misfits []string) {
	c := f.class
	search = c.newSearch(Offered, pool)
	compiler := c.compiler(search)
	search.Branches = branches(c.shapes(), func(shape *tosca.Shape) Condition {
		fit, capabilities := c.fit(shape), c.capabilities(shape)
		switch {
		case !fit.wanted:
			return exactly(never)
		case fit.misfit != "":
			misfits = append(misfits, fit.misfit)
			return exactly(strconv.Itoa(doubtful - len(misfits)))
		case len(capabilities) != 1 || len(fit.optional) > 0 || fit.sided:
			return exactly(strconv.Itoa(doubtful))
		}
		var cases strings.Builder
		for n, condition := range c.conditions(compiler, c.subject(shape, capabilities[0])) {
			fmt.Fprintf(&cases, " WHEN %s THEN %d", negate(condition.May), n)
			if !condition.Exact() {
				fmt.Fprintf(&cases, " WHEN %s THEN %d", negate(condition.Must), doubtful)
			}
		}
		if cases.Len() == 0 {
			return exactly("0")
		}
		return exactly(fmt.Sprintf("CASE%s ELSE %d END", cases.String(), c.tests()))
	})
	return search, misfits
}

func atStage(staged *Search, stage int) *Search {
	search := *staged
	search.Branches = slices.Clone(staged.Branches)
	for n := range search.Branches {
		search.Branches[n].Cypher = fmt.Sprintf("(%s) = %d", search.Branches[n].Cypher, stage)
	}
	return &search
}

// findMisses reads a few of those that Cypher counted at the last stage where any fell.
func (f *funnel) findMisses(staged *Search, tally map[int]int, misfits int) {
	for stage := f.class.tests() - 1; stage >= doubtful-misfits; stage-- {
		if stage == doubtful || tally[stage] == 0 {
			continue
		}
		search := atStage(staged, stage)
		search.Order, search.Limit = FewestDependents, maxMisses
		for _, i := range f.class.search(search).Instances {
			v := f.class.judge(i)
			if v.misfit != "" {
				v.passed = doubtful
			}
			f.remember(i, v)
		}
		return
	}
}

// countWithheld also reads a few that would match if they were on offer, which are the nearest of all.
func (f *funnel) countWithheld(pool *Pool) {
	c := f.class
	search := c.everyOfType(Withheld, pool)
	if c.err != nil || len(search.Branches) == 0 || c.only != "" {
		return
	}
	count, err := c.inventory.CountWithheld(c.ctx, search.Service, search.Branches[0].Shapes)
	if c.fail(err); count <= 0 {
		return
	}
	f.early[offeredTest] += count
	search = (&tier{class: c, pool: pool}).filtered(Withheld)
	search.Limit = maxMisses
	for _, i := range c.search(search).Instances {
		if len(c.judge(i).offers) > 0 {
			f.remember(i, verdict{misfit: offeredTest, passed: c.tests() + 1})
		}
	}
}

func (f *funnel) stages() []FunnelStage {
	left := 0
	for _, count := range f.early {
		left += count
	}
	for _, count := range f.reached {
		left += count
	}
	stages := []FunnelStage{{Test: typeTest(f.need.demand.Requirement) + f.where(), Left: left}}
	add := func(test string, fell int) {
		left -= fell
		stages = append(stages, FunnelStage{Test: test, Fell: fell, Left: left})
	}
	if fell := f.early[offeredTest]; fell > 0 {
		add(offeredTest, fell)
	}
	for _, test := range sortedKeys(f.early) {
		if test != offeredTest {
			add(test, f.early[test])
		}
	}
	for n := range f.class.tests() {
		add(f.class.test(n), f.reached[n])
	}
	return stages
}

// where says which part of the inventory the directives left.
func (f *funnel) where() string {
	d := f.need.demand
	switch foreign := func(p *Pool) bool { return p.Foreign }; {
	case d.Requirement.Node != "":
		return ""
	case !slices.ContainsFunc(d.Pools, foreign):
		return ", in this service"
	case len(d.Pools) == 1 && !d.Pools[0].Own && len(d.Pools[0].Planned) == 0:
		return ", in another service"
	default:
		return ""
	}
}

func (f *funnel) nearest() []Miss {
	misses := make([]Miss, len(f.misses))
	for n, near := range f.misses {
		misses[n] = f.class.miss(near.instance, near.verdict)
	}
	return misses
}

// miss words the test that a candidate failed, with the values that made it fail.
func (c *class) miss(i *topology.Instance, v verdict) Miss {
	miss := Miss{Address: i.Address.String(), Test: v.misfit}
	at := topology.Place{Instance: i, Capability: v.capability}
	switch {
	case v.misfit == offeredTest:
		miss.Found = "it would match, but is " + standing(i)
	case v.misfit != "":
	case v.passed < len(c.clauses):
		miss.Test, miss.Found = c.test(v.passed), c.valuesIn(c.clauses[v.passed].bound, at)
	case v.passed < c.tests():
		miss.Test, miss.Found = c.test(v.passed), c.roomIn(at, c.properties[v.passed-len(c.clauses)])
	}
	return miss
}

func standing(i *topology.Instance) string {
	switch {
	case i.Flags.Has(topology.Leaving):
		return "leaving"
	case i.Flags.Has(topology.Cordoned):
		return "cordoned"
	case i.Flags.Has(topology.Unhealthy):
		return "unhealthy"
	default:
		return "in the state " + string(i.State)
	}
}

// valuesIn gives the candidate's values that a clause reads.
func (c *class) valuesIn(e *tosca.Expr, at topology.Place) string {
	var found []string
	e.Walk(func(e *tosca.Expr) bool {
		reads, _ := readsCandidate(e, c.demand.Select)
		if !reads {
			return true
		}
		var words []string
		for _, arg := range e.Args {
			if word := arg.String(); !slices.Contains([]string{tosca.KeySelf, tosca.KeyTarget, tosca.KeyCapability, tosca.KeyRelationship}, word) {
				words = append(words, word)
			}
		}
		name, value := strings.Join(words, "."), "absent or secret"
		if e.Function == "available_allocation" {
			name = "what is free of " + name
		}
		if v := c.evaluate(e, at); !v.IsAbsent() {
			value = v.Quoted()
		}
		if text := name + " is " + value; !slices.Contains(found, text) {
			found = append(found, text)
		}
		return false
	})
	return strings.Join(found, ", ")
}

func (c *class) roomIn(at topology.Place, property string) string {
	t := allocatable(at.Instance.Shape, at.Capability, property)
	if t == nil {
		return fmt.Sprintf("it has no number or scalar %s to allocate from", valueName{at.Capability, property})
	}
	if _, readable := c.share(at.Instance.Shape, at.Capability)[property]; !readable {
		if _, err := t.Convert(c.demand.Allocation[property]); err != nil {
			return err.Error()
		}
		return "an allocation cannot be negative"
	}
	free, err := c.sight(at.Instance).available(at, property)
	if c.fail(err); free.IsAbsent() {
		return fmt.Sprintf("%s is absent or secret", valueName{at.Capability, property})
	}
	return fmt.Sprintf("%s has %s free", valueName{at.Capability, property}, free)
}
