package matcher

import (
	"cmp"
	"container/heap"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// tier is a class's candidates in one pool. It reads no more of them than the ranking needs.
type tier struct {
	class  *class
	pool   *Pool
	opened bool
	// offers are all that it has found. Undecided are the candidates that wait for a value.
	offers    []*offer
	undecided []*topology.Instance
	streams   []*stream
	seen      map[string]bool
	// groups counts the offers in each of a policy's groups. Full are those with as many as any
	// placement could use, which searches then leave out.
	groups map[string]int
	full   []tosca.Value
	query  Page

	// queue holds the first queued offers, but for those that are full or set aside for a need.
	queue    queue
	queued   int
	aside    []rankedOffer
	asideFor *need
}

// stream is the pages of one search.
type stream struct {
	among Among
	last  *topology.Instance
	limit int
	done  bool
}

const (
	// spare is how many more than are wanted the first page holds, for those that the evaluator drops.
	spare   = 3
	maxPage = 5000
)

func (c *class) addTiers() {
	c.tiers = make([]*tier, len(c.demand.Pools))
	for n, pool := range c.demand.Pools {
		c.tiers[n] = &tier{class: c, pool: pool, queue: queue{pack: c.demand.Policy.packs()}}
	}
}

func (p *Pool) stored() (parts []Among) {
	if p.Own {
		parts = append(parts, Own)
	}
	if p.Foreign {
		parts = append(parts, Offered)
	}
	return parts
}

// open takes in the candidates whose stored form would mislead a search: the planned ones, and
// those whose room the plan has changed.
func (t *tier) open() {
	if t.opened {
		return
	}
	t.opened = true
	c := t.class
	t.consider(c.likely(t.pool))
	for _, among := range t.pool.stored() {
		if t.seen == nil {
			t.seen = map[string]bool{}
		}
		if changed := c.changed(); len(changed) > 0 {
			search := c.everyOfType(among, t.pool)
			search.Only, search.Limit = changed, len(changed)
			t.take(search)
		}
		t.streams = append(t.streams, &stream{among: among, limit: min(c.units+spare, maxPage)})
	}
	slices.SortStableFunc(t.offers, func(a, b *offer) int { return t.queue.compare(rankOf(a), rankOf(b)) })
}

// newSearch is a search with no branches yet.
func (c *class) newSearch(among Among, pool *Pool) *Search {
	search := &Search{Among: among, Service: c.request.Service, Parameters: map[string]any{}, Order: Unranked}
	if among == Own {
		search.Path = pool.Path
	}
	if c.only != "" {
		search.Only = []string{c.only}
	}
	return search
}

// everyOfType finds the instances of the wanted type, whatever their values.
func (c *class) everyOfType(among Among, pool *Pool) *Search {
	search := c.newSearch(among, pool)
	search.Branches = branches(c.shapes(), func(shape *tosca.Shape) Condition {
		if c.fit(shape).wanted {
			return exactly(always)
		}
		return exactly(never)
	})
	return search
}

func (c *class) compiler(search *Search) *Compiler {
	compiler := NewCompiler(c.shapes(), search.Parameters)
	compiler.mapped = true
	return compiler
}

// filtered finds a superset of the candidates.
func (t *tier) filtered(among Among) *Search {
	c := t.class
	var more []clause
	if len(t.full) > 0 {
		full := tosca.Literal(tosca.ListValue(slices.Clone(t.full)...))
		more = []clause{{bound: tosca.Call("not", tosca.Call("valid_values", c.grouping, full))}}
	}
	search := c.newSearch(among, t.pool)
	compiler := c.compiler(search)
	search.Branches = branches(c.shapes(), func(shape *tosca.Shape) Condition { return c.condition(compiler, shape, more) })
	return search
}

func (t *tier) fetch(s *stream) {
	search := t.filtered(s.among)
	search.Order, search.After, search.Limit = FewestDependents, s.last, s.limit
	if t.queue.pack {
		search.Order = MostDependents
	}
	page := t.take(search)
	if s.last == nil && (page.Cypher != "" && t.query.Cypher == "" || len(page.Instances) > 0) {
		t.query = Page{Cypher: page.Cypher, Parameters: page.Parameters}
	}
	if s.done = len(page.Instances) < s.limit; !s.done {
		s.last, s.limit = page.Instances[len(page.Instances)-1], min(4*s.limit, maxPage)
	}
}

// confirm looks for candidates that the ranked pages missed, as they can when an instance's rank
// changes under the reader.
func (t *tier) confirm() (found bool) {
	before := len(t.offers)
	for _, s := range t.streams {
		if !s.done || s.among != Offered {
			continue
		}
		search := t.filtered(s.among)
		search.Except, search.Limit = sortedKeys(t.seen), maxPage
		t.class.each(search, t.takeAll)
	}
	return len(t.offers) > before
}

func (t *tier) take(search *Search) Page {
	page := t.class.search(search)
	t.takeAll(page.Instances)
	return page
}

func (t *tier) takeAll(instances []*topology.Instance) {
	var fresh []*topology.Instance
	for _, i := range instances {
		if !t.seen[i.ID] && !t.class.skips(i.ID) {
			fresh = append(fresh, i)
		}
		t.seen[i.ID] = true
	}
	t.class.fail(preload(t.class.graph, fresh, t.class.question.filter.hops))
	t.consider(fresh)
}

func (t *tier) consider(instances []*topology.Instance) {
	c := t.class
	for _, i := range instances {
		if c.only != "" && c.only != i.ID {
			continue
		}
		v := c.judge(i)
		if v.undecided {
			t.undecided = append(t.undecided, i)
		}
		for _, o := range v.offers {
			o.tier, t.offers = t, append(t.offers, o)
			t.count(o.group)
		}
	}
}

func (t *tier) count(g group) {
	c := t.class
	if c.grouping == nil {
		return
	}
	if t.groups == nil {
		t.groups = map[string]int{}
	}
	enough := c.enough()
	if c.choosing() {
		enough = 1
	}
	if t.groups[g.key]++; t.groups[g.key] == enough && !c.demand.All {
		t.full = append(t.full, g.value)
	}
}

// fetchAny reads one more page, and reports whether there was one.
func (t *tier) fetchAny() bool {
	t.open()
	n := slices.IndexFunc(t.streams, func(s *stream) bool { return !s.done })
	if n >= 0 {
		t.fetch(t.streams[n])
	}
	return n >= 0
}

// has reads on until it has this many offers, if it can.
func (t *tier) has(offers int) bool {
	for t.open(); len(t.offers) < offers; {
		if !t.fetchAny() {
			return false
		}
	}
	return true
}

// waits reports whether a candidate other than the source waits for a value.
func (t *tier) waits(source *topology.Instance) bool {
	return slices.ContainsFunc(t.undecided, func(i *topology.Instance) bool { return i.ID != source.ID })
}

// best is the best offer that has room and that a need may take, or nil.
func (t *tier) best(n *need, allows resort) *offer {
	t.open()
	if t.asideFor != n || allows > nothing {
		t.restore()
	}
	t.asideFor = n
	for t.refill() {
		top := &t.queue.entries[0]
		switch o := top.offer; {
		case top.load != o.load():
			top.load = o.load()
			heap.Fix(&t.queue, 0)
		case o.short() != nil:
			t.queue.pop()
		case !n.mayTake(o) || n.shuns(o, allows):
			t.aside = append(t.aside, t.queue.pop())
		default:
			return o
		}
	}
	return nil
}

func (t *tier) restore() {
	for _, entry := range t.aside {
		t.queue.push(entry)
	}
	t.aside = t.aside[:0]
}

// reset forgets what was dropped from the queue, after grants were released.
func (t *tier) reset() { t.queue.entries, t.queued, t.aside = t.queue.entries[:0], 0, nil }

// refill reads on until no unread candidate can outrank the head of the queue, and reports whether
// there is a head.
func (t *tier) refill() bool {
	for {
		for ; t.queued < len(t.offers); t.queued++ {
			t.queue.push(rankOf(t.offers[t.queued]))
		}
		behind := slices.IndexFunc(t.streams, func(s *stream) bool {
			return !s.done && (s.last == nil || t.queue.Len() == 0 ||
				t.queue.compare(rankedOffer{load: s.last.Dependents, address: &s.last.Address}, t.queue.entries[0]) < 0)
		})
		if behind < 0 {
			return t.queue.Len() > 0
		}
		t.fetch(t.streams[behind])
	}
}

// rankedOffer is an offer with its host's dependents as they were when it was last ranked.
type rankedOffer struct {
	offer   *offer
	load    int
	address *topology.Address
}

func rankOf(o *offer) rankedOffer { return rankedOffer{o, o.load(), &o.candidate().Address} }

// queue is a heap of offers, the best first.
type queue struct {
	entries []rankedOffer
	pack    bool
}

func (q *queue) compare(a, b rankedOffer) int {
	order := cmp.Compare(a.load, b.load)
	if q.pack {
		order = -order
	}
	if order == 0 {
		order = a.address.Compare(*b.address)
	}
	if order != 0 || a.offer == nil || b.offer == nil {
		return order
	}
	return cmp.Or(a.offer.host.instance.Address.Compare(b.offer.host.instance.Address), cmp.Compare(a.offer.capability, b.offer.capability))
}

func (q *queue) Len() int           { return len(q.entries) }
func (q *queue) Less(a, b int) bool { return q.compare(q.entries[a], q.entries[b]) < 0 }
func (q *queue) Swap(a, b int)      { q.entries[a], q.entries[b] = q.entries[b], q.entries[a] }
func (q *queue) Push(entry any)     { q.entries = append(q.entries, entry.(rankedOffer)) }

func (q *queue) Pop() any {
	last := q.entries[len(q.entries)-1]
	q.entries = q.entries[:len(q.entries)-1]
	return last
}

func (q *queue) push(entry rankedOffer) { heap.Push(q, entry) }
func (q *queue) pop() rankedOffer       { return heap.Pop(q).(rankedOffer) }
