package plan

import (
	"cmp"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// propertyChanges lists the properties of a draft and its capabilities that differ from those stored.
func (p *pass) propertyChanges(d *draft) (changes []topology.ValueChange, err error) {
	for _, at := range places(d.Instance) {
		now, _, err := p.holdingsAt(at)
		if err != nil {
			return nil, err
		}
		changes = append(changes, differences(prefixOf(at), d.heldBefore(at).Properties, now.Properties)...)
	}
	return changes, nil
}

func prefixOf(at topology.Place) string {
	if at.Capability == "" {
		return ""
	}
	return at.Capability + "."
}

func (d *draft) heldBefore(at topology.Place) topology.Holdings {
	if at.Instance = d.former(); at.Instance != nil && at.Holdings() != nil {
		return *at.Holdings()
	}
	return topology.Holdings{}
}

// holdingsAt works out all the values of a place, and the attributes that went into them.
func (p *pass) holdingsAt(at topology.Place) (held topology.Holdings, trace []slot, err error) {
	trace, err = p.traced(func() error {
		return p.eachValue(at, func(s slot, v tosca.Value) error {
			values := &held.Properties
			if s.attribute {
				values = &held.Attributes
			}
			if *values == nil && !v.IsAbsent() {
				*values = tosca.Values{}
			}
			values.Set(s.name, v)
			return nil
		})
	})
	return held, trace, err
}

// hold stores those values of one of the draft's places that are known, and returns them all.
func (p *pass) hold(d *draft, at topology.Place) (topology.Holdings, error) {
	now, trace, err := p.holdingsAt(at)
	held := topology.Holdings{Properties: known(now.Properties), Attributes: known(now.Attributes)}
	if len(held.Properties)+len(held.Attributes) < len(now.Properties)+len(now.Attributes) {
		d.waits, d.awaits = true, append(d.awaits, trace...)
	}
	*at.Holdings() = held
	return now, err
}

// workOut gives a draft and its relationships their values, and notes how they differ.
func (p *pass) workOut(d *draft) error {
	if err := p.workOutInstance(d); err != nil {
		return err
	}
	for _, l := range d.links {
		before := l.Holdings
		now, err := p.hold(d, l.site().place)
		if err == nil {
			l.changes, err = d.contrast(l.site().place, before, now), p.checkHooks(l)
		}
		if err != nil {
			return err
		}
	}
	if d.old != nil && (d.changed() || d.observed || len(d.todo) > 0 || d.relinked()) {
		p.valuesChanged(d.Address)
	}
	return nil
}

func (p *pass) workOutInstance(d *draft) error {
	note := func(at topology.Place, now topology.Holdings) {
		d.changes = append(d.changes, d.contrast(at, d.heldBefore(at), now)...)
	}
	settle := func(at topology.Place) error {
		now, err := p.hold(d, at)
		note(at, now)
		return err
	}
	own := topology.Place{Instance: d.Instance}
	twin, err := p.twin(d, false, func() error { return settle(own) })
	if err != nil {
		return err
	}
	if twin != nil {
		d.Holdings = twin.Holdings
		note(own, d.Holdings)
	}
	twin, err = p.twin(d, true, func() error {
		if d.old == nil {
			d.ownCapabilities()
		}
		for _, name := range d.node.capabilities {
			if err := settle(topology.Place{Instance: d.Instance, Capability: name}); err != nil {
				return err
			}
		}
		return nil
	})
	if twin != nil {
		d.Capabilities = twin.Capabilities
		for _, name := range d.node.capabilities {
			note(topology.Place{Instance: d.Instance, Capability: name}, d.Capabilities[name].Holdings)
		}
	}
	return err
}

// contrast lists the properties that differ at one of the draft's places, and notes if attributes do.
func (d *draft) contrast(at topology.Place, before, now topology.Holdings) []topology.ValueChange {
	if d.former() == nil {
		return nil
	}
	d.observed = d.observed || d.old != nil && len(differences("", before.Attributes, now.Attributes)) > 0
	return differences(prefixOf(at), before.Properties, now.Properties)
}

// ownCapabilities gives the draft its own copy of each capability that its type has. Until then a
// new one shares its node's blank ones.
func (d *draft) ownCapabilities() {
	shared := d.Capabilities
	d.Capabilities = make(map[string]*topology.Capability, len(d.node.capabilities))
	for _, name := range d.node.capabilities {
		d.Capabilities[name] = new(*cmp.Or(shared[name], d.node.blank[name]))
	}
}

func (d *draft) relinked() bool {
	return len(d.links) != len(d.old.Outgoing) || slices.ContainsFunc(d.links, func(l *link) bool { return l.old == nil || len(l.changes) > 0 })
}
