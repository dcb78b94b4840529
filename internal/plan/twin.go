package plan

import (
	"hash/maphash"
	"slices"
)

// likeness is what decides the values of a new instance, or those of its capabilities, if none of
// them is computed.
type likeness struct {
	node         *node
	capabilities bool
	given        uint64 // a hash
}

var likenessSeed = maphash.MakeSeed()

// part appends the values that are given to the instance itself, or to its capabilities.
func (g given) part(capabilities bool, to given) given {
	for _, a := range g {
		if capabilities == (a.Capability != "") {
			to = append(to, a)
		}
	}
	return to
}

// twin returns an earlier draft whose own values, or whose capabilities, the draft can share. If there
// is none, it has the values worked out.
func (p *pass) twin(d *draft, capabilities bool, work func() error) (*draft, error) {
	if d.old != nil || d.Implementation != "" {
		return nil, work()
	}
	const usual = 16 // so many need no allocation
	values := d.given.part(capabilities, make(given, 0, usual))
	key := likeness{node: d.node, capabilities: capabilities}
	for _, a := range values {
		key.given = key.given<<1 ^ maphash.Comparable(likenessSeed, a)
	}
	if t := p.twins[key]; t != nil && slices.Equal(values, t.given.part(capabilities, make(given, 0, usual))) {
		return t, nil
	}
	before := p.computed
	err := work()
	if len(p.twins) >= maxRemembered {
		clear(p.twins)
	}
	if p.computed == before {
		p.twins[key] = d
	}
	return nil, err
}
