package matcher

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// ledger is the account of what the candidates have left, as a placement goes on.
type ledger struct {
	// amounts and links are what the plan has changed before the placement, by target.
	amounts map[meterKey]float64
	links   map[string]int
	hosts   map[string]*host
	meters  map[meterKey]*meter
}

// meterKey names a capability's property or, with a policy, one value that it keeps apart.
type meterKey struct {
	policy                   *Policy
	id, capability, property string
}

// host is a candidate, with its dependents so far.
type host struct {
	instance *topology.Instance
	load     int
}

// meter is a quantity that grants share.
type meter struct {
	key meterKey
	// before is what was allocated before the placement, and granted what it has added.
	size, before, granted float64
	holders               []*grant
}

// take is a share of a meter.
type take struct {
	meter  *meter
	amount float64
}

// offer is one way in which a candidate can serve a class.
type offer struct {
	host       *host
	capability string
	allocation map[string]float64
	takes      []take
	// outer is the candidate, where the host is an instance inside it.
	outer *topology.Instance
	tier  *tier
	group group
}

// grant is an offer that a need has been given.
type grant struct {
	need  *need
	offer *offer
	// load is the host's dependents when it was chosen, and ranked says that they decided it.
	load   int
	ranked bool
}

func newLedger(request *Request) *ledger {
	l := &ledger{amounts: map[meterKey]float64{}, links: map[string]int{}, hosts: map[string]*host{}, meters: map[meterKey]*meter{}}
	l.record(request.Freed, -1)
	l.record(request.Taken, 1)
	return l
}

func (l *ledger) record(relationships []*topology.Relationship, sign int) {
	for _, r := range relationships {
		l.links[r.Target.ID] += sign
		for property, amount := range r.Allocation {
			l.amounts[meterKey{id: r.Target.ID, capability: r.Capability, property: property}] += float64(sign) * amount
		}
	}
}

// allocated is what is taken of a capability's property before the placement. The ledger may be nil.
func (l *ledger) allocated(at topology.Place, property string) (amount float64) {
	if capability := at.Instance.Capabilities[at.Capability]; capability != nil {
		amount = capability.Allocated[property]
	}
	if l != nil {
		amount += l.amounts[meterKey{id: at.Instance.ID, capability: at.Capability, property: property}]
	}
	return amount
}

func (l *ledger) host(i *topology.Instance) *host {
	if l.hosts[i.ID] == nil {
		l.hosts[i.ID] = &host{instance: i, load: i.Dependents + l.links[i.ID]}
	}
	return l.hosts[i.ID]
}

func (l *ledger) meter(key meterKey, size, before float64) *meter {
	if l.meters[key] == nil {
		l.meters[key] = &meter{key: key, size: size, before: before}
	}
	return l.meters[key]
}

func (m *meter) free() float64 { return Remaining(m.size, m.before+m.granted) }

// short is the first of the offer's shares for which there is no room, or nil.
func (o *offer) short() *take {
	for n := range o.takes {
		if o.takes[n].meter.free() < o.takes[n].amount {
			return &o.takes[n]
		}
	}
	return nil
}

// fitsWithout reports whether there would be room for the offer if a grant were given up.
func (o *offer) fitsWithout(g *grant) bool {
	for _, wanted := range o.takes {
		m, released := wanted.meter, 0.0
		for _, held := range g.offer.takes {
			if held.meter == m {
				released = held.amount
			}
		}
		if Remaining(m.size, m.before+m.granted-released) < wanted.amount {
			return false
		}
	}
	return true
}

// candidate is the instance that passed the filter.
func (o *offer) candidate() *topology.Instance {
	if o.outer != nil {
		return o.outer
	}
	return o.host.instance
}

func (o *offer) load() int {
	if o.outer != nil {
		return o.outer.Dependents + o.host.load
	}
	return o.host.load
}

func (n *need) grant(o *offer, ranked bool) *grant {
	g := &grant{need: n, offer: o, load: o.load(), ranked: ranked}
	g.enter()
	return g
}

func (g *grant) enter() {
	g.need.grants = append(g.need.grants, g)
	g.count(1)
	for _, t := range g.offer.takes {
		t.meter.holders = append(t.meter.holders, g)
	}
}

func (g *grant) release() {
	g.need.grants = withoutGrant(g.need.grants, g)
	g.count(-1)
	for _, t := range g.offer.takes {
		t.meter.holders = withoutGrant(t.meter.holders, g)
	}
}

func (g *grant) count(sign int) {
	g.offer.host.load += sign
	g.need.targets.add(g.offer.host.instance.ID, sign)
	g.need.siblings.add(g.offer.host.instance.ID, sign)
	for _, t := range g.offer.takes {
		t.meter.granted += float64(sign) * t.amount
	}
}

// withoutGrant searches from the end, because grants are mostly released newest first.
func withoutGrant(grants []*grant, g *grant) []*grant {
	for n, held := range slices.Backward(grants) {
		if held == g {
			return slices.Delete(grants, n, n+1)
		}
	}
	return grants
}

// idSet counts how often each id is in it. A nil set stays empty.
type idSet map[string]int

func (s idSet) add(id string, times int) {
	if s != nil {
		s[id] += times
	}
}

// sortedKeys keeps what is done for each entry of a map the same from run to run.
func sortedKeys[M ~map[string]V, V any](m M) []string {
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}
