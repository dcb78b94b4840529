package matcher

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// session is one placement. Its first error sticks, and ends every search.
type session struct {
	ctx       context.Context
	inventory Inventory
	request   *Request
	graph     topology.Graph
	ledger    *ledger
	// anyRoom says that capacity is not looked at, and that what is not known yet passes.
	anyRoom bool
	err     error

	stored     []*tosca.Shape
	changedIDs []string
	questions  map[questionKey]*question
	classes    map[classKey]*class
	pools      map[*Pool]int
	seeded     map[*Policy]bool
	needs      []*need
	// units is how many targets are wanted in all, and mostHeld the most that one demand has already.
	units, mostHeld int

	dependencies *dependencies
	detours      detours
	// steps is what is left of the exhaustive search's budget. Unproven says that a budget ran out.
	steps    int
	unproven bool
	funnels  int
}

// need is a demand, or one relationship of a demand whose filter differs for each.
type need struct {
	demand *Demand
	// origin is its class, and class the same or a variant within the group that a policy chose.
	origin, class *class
	count         int
	// targets are the demand's, held or granted. Siblings are those of all the source's demands of
	// that name, and nil if it has no others.
	targets, siblings idSet
	grants            []*grant
	waits             bool
}

func (n *need) missing() int { return n.count - len(n.grants) }

func (n *need) mayTake(o *offer) bool {
	source := n.demand.Source.ID
	return n.targets[o.host.instance.ID] == 0 && o.host.instance.ID != source && o.candidate().ID != source
}

type questionKey struct {
	requirement *tosca.Requirement
	source      *tosca.Shape
	selects     bool
}

type classKey struct {
	question *question
	policy   *Policy
	all      bool
	// values are the filter's constants, the allocation and the pools.
	values string
}

func newSession(ctx context.Context, inventory Inventory, request *Request) *session {
	return &session{
		ctx: ctx, inventory: inventory, request: request, graph: request.Graph, ledger: newLedger(request), steps: maxSteps,
		questions: map[questionKey]*question{}, classes: map[classKey]*class{}, pools: map[*Pool]int{}, seeded: map[*Policy]bool{},
	}
}

func (s *session) fail(err error) {
	if s.err == nil && !errors.Is(err, tosca.ErrNotYetKnown) {
		s.err = err
	}
}

// enough is a number of candidates that no placement could use up.
func (s *session) enough() int { return 2*s.units + s.mostHeld + 1 }

func (s *session) skips(id string) bool { return s.request.Skip != nil && s.request.Skip(id) }

// changed are the ids of the stored instances whose room or rank the plan has changed.
func (s *session) changed() []string {
	if s.changedIDs == nil {
		s.changedIDs = []string{}
		for _, id := range sortedKeys(s.ledger.links) {
			if !s.skips(id) {
				s.changedIDs = append(s.changedIDs, id)
			}
		}
	}
	return s.changedIDs
}

func (s *session) shapes() []*tosca.Shape {
	if s.stored == nil && s.err == nil {
		shapes, err := s.inventory.Instantiated(s.ctx)
		s.stored = append([]*tosca.Shape{}, shapes...)
		s.fail(err)
	}
	return s.stored
}

func (s *session) search(search *Search) Page {
	if s.err != nil || len(search.Branches) == 0 {
		return Page{}
	}
	page, err := s.inventory.Search(s.ctx, search)
	s.fail(err)
	return page
}

// each hands over every page of a search.
func (s *session) each(search *Search, visit func([]*topology.Instance)) {
	for {
		instances := s.search(search).Instances
		if visit(instances); len(instances) < search.Limit {
			return
		}
		search.After = instances[len(instances)-1]
	}
}

type siblingKey struct {
	source      topology.Address
	requirement string
}

// admit turns the demands into needs, and returns each demand's.
func (s *session) admit() [][]*need {
	alike := map[siblingKey]int{}
	for _, d := range s.request.Demands {
		alike[siblingKey{d.Source.Address, d.Requirement.Name}]++
		s.mostHeld = max(s.mostHeld, len(d.Held))
	}
	siblings := map[siblingKey]idSet{}
	needs := make([][]*need, len(s.request.Demands))
	for at, d := range s.request.Demands {
		key := siblingKey{d.Source.Address, d.Requirement.Name}
		if siblings[key] == nil && alike[key]+len(d.Beside) > 1 {
			siblings[key] = idSet{}
		}
		for _, ids := range [][]string{d.Held, d.Beside} {
			for _, id := range ids {
				siblings[key].add(id, 1)
			}
		}
		needs[at] = s.needsOf(d, siblings[key])
		s.needs = append(s.needs, needs[at]...)
	}
	return needs
}

func (s *session) needsOf(d *Demand, siblings idSet) []*need {
	targets := make(idSet, len(d.Held))
	for _, id := range d.Held {
		targets[id] = 1
	}
	parts, count := 1, d.Count
	if d.All {
		count = 0
	} else if s.question(d).filter.indexed {
		parts, count = d.Count, 1
	}
	needs := make([]*need, parts)
	for n := range needs {
		c := s.class(d, d.Index+n)
		c.units, s.units = c.units+count, s.units+count
		c.hasSiblings = c.hasSiblings || siblings != nil
		needs[n] = &need{demand: d, origin: c, class: c, count: count, targets: targets, siblings: siblings}
	}
	return needs
}

func (s *session) question(d *Demand) *question {
	key := questionKey{d.Requirement, d.Source.Shape, d.Select}
	if s.questions[key] == nil {
		s.questions[key] = newQuestion(d)
	}
	return s.questions[key]
}

// class finds the class of one of a demand's relationships.
func (s *session) class(d *Demand, index int) *class {
	q := s.question(d)
	var constants []tosca.Value
	if len(q.filter.constants) > 0 {
		var err error
		if constants, err = q.filter.evaluate(sourceContext(s.graph, d, index)); err != nil {
			s.fail(faulty(d, err))
			constants = make([]tosca.Value, len(q.filter.constants))
		}
	}
	values := tosca.ListValue(tosca.ListValue(constants...), tosca.MapValue(d.Allocation))
	key := classKey{question: q, policy: d.Policy, all: d.All, values: s.encode(values, d.Pools)}
	if s.classes[key] != nil {
		return s.classes[key]
	}
	clauses, err := q.filter.with(constants)
	if err == nil && tosca.MapValue(d.Allocation).IsSecret() {
		err = errors.New("an allocation cannot be secret, since others see what is left")
	}
	if err != nil {
		s.fail(faulty(d, err))
	}
	c := &class{session: s, demand: d, question: q, clauses: clauses, properties: sortedKeys(d.Allocation), undecided: !values.IsKnown()}
	if d.Policy.gathers() {
		c.variants = map[string]*class{}
	}
	c.obey()
	c.addTiers()
	s.classes[key] = c
	return c
}

func (s *session) encode(values tosca.Value, pools []*Pool) string {
	key, _ := values.MarshalBinary()
	for _, pool := range pools {
		if s.pools[pool] == 0 {
			s.pools[pool] = len(s.pools) + 1
		}
		key = binary.AppendUvarint(key, uint64(s.pools[pool]))
	}
	return string(key)
}

// faulty names the demand whose expressions failed.
func faulty(d *Demand, err error) error {
	return fmt.Errorf("%s: %w", d.subject(), err)
}

func (d *Demand) subject() string {
	if d.Select {
		return "the selection of " + d.Source.Address.String()
	}
	return fmt.Sprintf("the requirement %s of %s", d.Requirement.Name, d.Source.Address)
}
