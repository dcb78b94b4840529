package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// member is an instance that another controller reports: its key, and its values by name.
type member struct {
	key    string
	values tosca.Values
}

// membersOf gives each reported key an index. A key keeps its index for as long as it is reported.
func (p *pass) membersOf(s *scope, n *node, had topology.Indexes) (topology.Indexes, error) {
	path := s.path(n.Name)
	if _, listed := p.had[path]; listed && s.outer == nil && !p.whole && !p.dirty[n.Name] {
		return had, nil
	}
	v, err := evaluate(nil, n.members, tosca.Context{Scope: s}, func() string { return "the members of " + string(path) })
	if err != nil {
		return nil, err
	}
	if !v.IsKnown() {
		p.postpone(path)
		return had, nil
	}
	reported := cloned(v.Fields())
	for _, key := range v.Entries() {
		reported[key.Reveal()] = tosca.NullValue()
	}
	if v.IsSecret() && v.Kind() == tosca.List || len(reported) > MaxInstances {
		return nil, topology.Refuse(topology.Invalid, "the members of %s must be at most %d keys, none of them secret", path, MaxInstances)
	}
	addresses := s.addresses(n, had)
	if err := p.stored.loadAt(addresses...); err != nil {
		return nil, err
	}
	var indexes []int
	for _, address := range addresses {
		i, err := p.live(address)
		if err != nil {
			return nil, err
		}
		if i == nil {
			continue
		}
		if values, stays := reported[i.Key]; stays {
			p.members[address], indexes = member{i.Key, values.Fields()}, append(indexes, address.Index)
			delete(reported, i.Key)
		}
	}
	// A new key takes no index that another has just left, so that no user is carried over to it.
	fresh, keys := had.Resize(had.Len()+len(reported)).Minus(had), slices.Sorted(maps.Keys(reported))
	for at, address := range s.addresses(n, fresh) {
		p.members[address] = member{keys[at], reported[keys[at]].Fields()}
	}
	return topology.Of(indexes).Plus(fresh), nil
}

// enrol gives a member's draft its key and the values that were reported with it.
func (p *pass) enrol(d *draft) {
	d.Flags |= topology.Member
	m, reported := p.members[d.Address]
	if former := d.former(); !reported && former != nil {
		d.Key, d.given = former.Key, valuesOf(former)
		return
	}
	d.Key = m.key
	for name, v := range with(m.values, "key", tosca.StringValue(m.key)) {
		if column := columnOf(d.node.Type, name); column.definition != nil {
			if typed, err := column.definition.Convert(v, tosca.Context{}); err == nil {
				d.given = append(d.given, new(column.slot.assign(typed)))
			} else {
				p.notes = append(p.notes, d.Address.String()+": "+name+": "+err.Error())
			}
		}
	}
}

// valuesOf returns all that an instance holds, as a draft's given values.
func valuesOf(i *topology.Instance) (values given) {
	for _, at := range places(i) {
		for name, v := range at.Holdings().Properties {
			values = append(values, new(slotAt(at, false, name).assign(v)))
		}
		for name, v := range at.Holdings().Attributes {
			values = append(values, new(slotAt(at, true, name).assign(v)))
		}
	}
	return values
}
