package plan

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// maxDetailed is how many new instances a plan shows with their values.
const maxDetailed = 200

// describe lists the plan's differences for people.
func (p *pass) describe() (changes []topology.Difference) {
	changes = make([]topology.Difference, 0, len(p.order)+len(p.doomedList))
	remade := map[*draft]string{}
	for _, x := range p.doomedList {
		if x.successor != nil && x.successor.old == nil && !x.Flags.Has(topology.Leaving) {
			remade[x.successor] = x.reason
		} else {
			action := topology.Deletes
			if p.forget[x.ID] {
				action = topology.Forgets
			}
			changes = append(changes, topology.Difference{Action: action, Address: x.Address, Type: x.Shape.Name(), Reason: x.reason})
		}
	}
	for n, d := range p.order {
		difference := d.difference(n < maxDetailed && remade[d] == "")
		if reason, ok := remade[d]; ok {
			difference.Action, difference.Reason = topology.Replaces, reason
		}
		if difference.Action != "" {
			changes = append(changes, difference)
		}
	}
	had := map[topology.Address]topology.End{}
	for _, s := range p.before.Selections {
		had[s.Alias] = s.Target
	}
	for alias, target := range p.selected {
		if had[alias].ID != target.ID {
			change := topology.ValueChange{Name: "selected", Old: addressValue(had[alias]), New: addressValue(target)}
			changes = append(changes, topology.Difference{Action: topology.Selects, Address: alias, Reason: "it is in the inventory", Values: []topology.ValueChange{change}})
		}
	}
	for id, on := range p.cordon {
		if i, _ := p.stored.Instance(id); i != nil && i.Flags.Has(topology.Cordoned) != on {
			change := topology.ValueChange{Name: "cordoned", Old: tosca.BoolValue(!on), New: tosca.BoolValue(on)}
			changes = append(changes, topology.Difference{Action: topology.Modifies, Address: i.Address, Type: i.Shape.Name(), Reason: "it was asked for", Values: []topology.ValueChange{change}})
		}
	}
	slices.SortFunc(changes, inOrderOfAddress)
	return changes
}

// inOrderOfAddress puts what leaves an address before what comes to it.
func inOrderOfAddress(a, b topology.Difference) int {
	if order := a.Address.Compare(b.Address); order != 0 {
		return order
	}
	stays := func(d topology.Difference) int {
		if d.Action == topology.Deletes || d.Action == topology.Forgets {
			return 0
		}
		return 1
	}
	return cmp.Or(stays(a)-stays(b), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Reason, b.Reason))
}

func (d *draft) difference(detailed bool) topology.Difference {
	difference := topology.Difference{Address: d.Address, Type: d.Shape.Name(), Reason: d.reason}
	if d.former() == nil {
		difference.Action = topology.Creates
		if detailed {
			for _, at := range places(d.Instance) {
				difference.Values = append(difference.Values, differences(prefixOf(at), nil, at.Holdings().Properties)...)
			}
			difference.Values = append(difference.Values, d.targetChanges()...)
		}
		return difference
	}
	moves := d.targetChanges()
	difference.Values = slices.Concat(d.changes, moves)
	switch {
	case d.predecessor != nil:
		difference.Action = topology.Replaces
	case d.restart:
		difference.Action, difference.Reason = topology.Restarts, cmp.Or(d.reason, "an earlier run began to restart it")
	case d.modify || len(d.changes) > 0:
		difference.Action, difference.Reason = topology.Modifies, cmp.Or(d.reason, "its values changed")
	case d.Address != d.old.Address:
		difference.Action, difference.Reason = topology.Modifies, "it was "+d.old.Address.String()
	case len(moves) > 0 && !slices.ContainsFunc(moves, func(move topology.ValueChange) bool { return !same(move.Old, move.New) }):
		difference.Action, difference.Reason = topology.Relinks, "its target is made again at the same address"
	case len(moves) > 0:
		difference.Action, difference.Reason = topology.Relinks, "its relationships change"
	case d.old.Flags.Has(topology.Stale) && !d.frozen && !d.blocked:
		difference.Action, difference.Reason = topology.Finishes, "an earlier run left it unfinished"
	}
	return difference
}

// targetChanges lists the draft's relationships that come, go, move or have new values.
func (d *draft) targetChanges() (changes []topology.ValueChange) {
	name := func(r *topology.Relationship) string { return fmt.Sprintf("%s[%d]", r.Requirement, r.Index) }
	before := map[string]topology.End{}
	if former := d.former(); former != nil {
		for _, r := range former.Outgoing {
			if !r.Flags.Has(topology.Leaving) {
				before[name(r)] = r.Target
			}
		}
	}
	for _, l := range d.links {
		key := name(l.Relationship)
		if was := before[key]; was.ID != l.Target.ID {
			changes = append(changes, topology.ValueChange{Name: key, Old: addressValue(was), New: addressValue(l.Target)})
		} else {
			for _, change := range l.changes {
				change.Name = key + "." + change.Name
				changes = append(changes, change)
			}
		}
		delete(before, key)
	}
	for key, was := range before {
		changes = append(changes, topology.ValueChange{Name: key, Old: addressValue(was)})
	}
	slices.SortStableFunc(changes, func(a, b topology.ValueChange) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

func addressValue(end topology.End) tosca.Value {
	if end.ID == "" {
		return tosca.Value{}
	}
	return tosca.StringValue(end.Address.String())
}
