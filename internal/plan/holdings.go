package plan

import (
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

type constantsKey struct {
	node       *node
	capability string
}

// sharedHoldingsAt is holdingsAt, but new instances of a node share values that are all constants.
func (p *pass) sharedHoldingsAt(d *draft, at topology.Place) (topology.Holdings, []slot, error) {
	givenHere := func(a topology.Assignment) bool { return a.Capability == at.Capability }
	if d.old != nil || at.Relationship != nil || d.Implementation != "" || slices.ContainsFunc(d.given, givenHere) {
		return p.holdingsAt(at)
	}
	key := constantsKey{d.node, at.Capability}
	if held := p.constants[key]; held != nil {
		return *held, nil, nil
	}
	before := p.computed
	held, trace, err := p.holdingsAt(at)
	if p.computed == before && err == nil {
		p.constants[key] = &held
	}
	return held, trace, err
}

// workOut gives a draft and its relationships their values, and notes how they differ.
func (p *pass) workOut(d *draft) error {
	settle := func(at topology.Place, before topology.Holdings) (changes []topology.ValueChange, err error) {
		now, trace, err := p.sharedHoldingsAt(d, at)
		if err != nil {
			return nil, err
		}
		if d.former() != nil {
			changes = differences(prefixOf(at), before.Properties, now.Properties)
			d.observed = d.observed || d.old != nil && len(differences("", before.Attributes, now.Attributes)) > 0
		}
		held := topology.Holdings{Properties: known(now.Properties), Attributes: known(now.Attributes)}
		if len(held.Properties)+len(held.Attributes) < len(now.Properties)+len(now.Attributes) {
			d.waits, d.awaits = true, append(d.awaits, trace...)
		}
		*at.Holdings() = held
		return changes, nil
	}
	for _, at := range places(d.Instance) {
		changes, err := settle(at, d.heldBefore(at))
		if err != nil {
			return err
		}
		d.changes = append(d.changes, changes...)
	}
	for _, l := range d.links {
		changes, err := settle(l.site().place, l.Holdings)
		if err == nil {
			l.changes, err = changes, p.checkHooks(l)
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

func (d *draft) relinked() bool {
	return len(d.links) != len(d.old.Outgoing) || slices.ContainsFunc(d.links, func(l *link) bool { return l.old == nil || len(l.changes) > 0 })
}
