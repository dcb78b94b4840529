package plan

import (
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// book takes capacity for a target that the matcher did not choose, or says what lacks.
func (p *pass) book(t matcher.Target, held map[string]float64) (lack string, err error) {
	more := map[string]float64{}
	for name, amount := range t.Allocation {
		if amount > held[name] {
			more[name] = amount - held[name]
		}
	}
	if lack, err = p.overbooked(matcher.Target{Instance: t.Instance, Capability: t.Capability, Allocation: more}, more); lack == "" {
		for name, amount := range more {
			p.booked[slot{t.Instance.ID, t.Capability, false, name}] += amount
		}
	}
	return lack, err
}

// overbooked says which of the allocated properties would be past its size with more taken.
func (p *pass) overbooked(t matcher.Target, more map[string]float64) (string, error) {
	const rounding = 1e-9
	for _, name := range slices.Sorted(maps.Keys(t.Allocation)) {
		at := topology.Place{Instance: t.Instance, Capability: t.Capability}
		if at.Holdings() == nil {
			return "it has no capability " + t.Capability, nil
		}
		v, err := p.Read(at, tosca.ReadProperty, name)
		size, _ := v.Number()
		taken := t.Instance.Capabilities[t.Capability].Allocated[name] + more[name]
		if more != nil {
			taken += p.booked[slotAt(at, false, name)]
		}
		if err != nil || v.IsKnown() && taken > size*(1+rounding) {
			return fmt.Sprintf("%s.%s is overbooked, with %s allocated of %s", t.Capability, name, v.WithNumber(taken), v), err
		}
	}
	return "", nil
}

// ledger returns the stored allocations that this plan lets go of, and those that it has made.
func (p *pass) ledger() (freed, taken []*topology.Relationship) {
	taken = slices.Clone(p.taken)
	kept := map[string]bool{}
	for _, d := range p.order {
		d.eachLink(func(l *link) {
			if l.origin != nil && l.origin.Target.ID == l.Target.ID && maps.Equal(l.origin.Allocation, l.Allocation) {
				kept[l.origin.ID] = true
			} else if len(l.Allocation) > 0 || l.origin == nil {
				taken = append(taken, l.Relationship)
			}
		})
		for _, n := range d.needs {
			if n.asks == nil {
				for _, r := range n.existing() {
					kept[r.ID] = true
				}
			}
		}
	}
	free := func(i *topology.Instance) {
		for _, r := range i.Outgoing {
			if !kept[r.ID] {
				freed = append(freed, r)
			}
		}
	}
	for _, x := range p.doomedList {
		free(x.Instance)
	}
	for _, d := range p.order {
		if d.old != nil {
			free(d.old)
		}
	}
	return freed, taken
}

// transferCapacity lets go at once of allocations that this plan takes again, since a capability is
// never allocated past its size. Their new holders wait until the old ones are gone.
func (b *builder) transferCapacity() {
	wanted := map[slot]float64{}
	takers := map[string][]*link{}
	for _, d := range b.order {
		for _, l := range d.links {
			if l.old == nil && len(l.Allocation) > 0 {
				takers[l.Target.ID] = append(takers[l.Target.ID], l)
				for name, amount := range l.Allocation {
					wanted[slot{l.Target.ID, l.Capability, false, name}] += amount
				}
			}
		}
	}
	clear(b.booked)
	released := map[string]step{}
	release := func(r *topology.Relationship, gone step) bool {
		if len(r.Allocation) == 0 || takers[r.Target.ID] == nil {
			return false
		}
		more := maps.Clone(r.Allocation)
		for name := range more {
			more[name] = wanted[slot{r.Target.ID, r.Capability, false, name}]
		}
		lack, err := b.overbooked(matcher.Target{Instance: takers[r.Target.ID][0].target, Capability: r.Capability, Allocation: r.Allocation}, more)
		if b.fail(err); lack == "" {
			return false
		}
		if released[r.Target.ID] == 0 {
			released[r.Target.ID] = b.mark(r.Target, "capacity released")
			for _, l := range takers[r.Target.ID] {
				if l.origin == nil { // one that is made again in its place follows only its own predecessor
					b.sequence(released[r.Target.ID], b.track(l.Source.ID).ready, firm)
				}
			}
		}
		b.sequence(gone, released[r.Target.ID], hard)
		return true
	}
	for _, x := range b.doomedList {
		for _, r := range x.Outgoing {
			if release(r, b.track(x.ID).gone) {
				copied := *r
				copied.Allocation, b.released = nil, append(b.released, &copied)
			}
		}
	}
	for _, c := range b.cuts {
		if release(c.Relationship, c.removed) {
			c.Allocation = nil
		}
	}
}
