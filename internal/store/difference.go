package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Differences returns how a service, or with no name the environment, differs between two events.
func (e *Env) Differences(ctx context.Context, service string, from, to int64) (*Delta, error) {
	s := newSpan(min(from, to))
	if err := e.readOn(ctx, s, service, max(from, to)); err != nil {
		return nil, err
	}
	if to < from {
		reverse(s.instances)
		reverse(s.relationships)
	}
	return e.delta(ctx, s)
}

func reverse[T any](changes map[string]Change[T]) {
	for id, change := range changes {
		changes[id] = Change[T]{change.After, change.Before}
	}
}

// DifferencesOf returns what one event did to each instance.
func (e *Env) DifferencesOf(ctx context.Context, event *Event) (*Delta, error) {
	s := newSpan(0)
	if err := s.add(event); err != nil {
		return nil, err
	}
	return e.delta(ctx, s)
}

// atAddress is what was at one address, before and after.
type atAddress struct {
	Change[InstanceRecord]
	// targets are by requirement and index.
	targets [2]tosca.Values
}

func (s *span) byAddress() map[string]*atAddress {
	all := map[string]*atAddress{}
	at := func(key string) *atAddress {
		if all[key] == nil {
			all[key] = &atAddress{}
		}
		return all[key]
	}
	for _, change := range s.instances {
		if before := visible(change.Before); before != nil {
			at(before.Key).Before = before
		}
		if after := visible(change.After); after != nil {
			at(after.Key).After = after
		}
	}
	for _, change := range s.relationships {
		for side, r := range [2]*RelationshipRecord{change.Before, change.After} {
			if r == nil {
				continue
			}
			source := at(strings.TrimPrefix(r.SourceKey, hiddenPrefix))
			if source.targets[side] == nil {
				source.targets[side] = tosca.Values{}
			}
			source.targets[side][r.Requirement+"["+strconv.Itoa(r.Index)+"]"] = tosca.StringValue(r.Target().Address.String())
		}
	}
	return all
}

// Delta is the addresses at which something differs, in order. What differs at each is worked out only
// when it is asked for, since one event may change a great many instances.
type Delta struct {
	keys   []string
	at     map[string]*atAddress
	shapes map[string]*tosca.Shape
}

func (e *Env) delta(ctx context.Context, s *span) (d *Delta, err error) {
	d = &Delta{at: s.byAddress()}
	var digests []string
	for key, at := range d.at {
		if at.differs() {
			d.keys = append(d.keys, key)
		}
		if either := cmp.Or(at.After, at.Before); either != nil {
			digests = append(digests, either.Shape)
		}
	}
	slices.Sort(d.keys)
	d.shapes, err = e.Shapes(ctx, digests)
	return d, err
}

// Len is the number of addresses.
func (d *Delta) Len() int { return len(d.keys) }

// Only narrows it to one address, or to none.
func (d Delta) Only(address topology.Address) *Delta {
	n, found := slices.BinarySearch(d.keys, addressKey(address))
	if d.keys = d.keys[n:n]; found {
		d.keys = d.keys[:1]
	}
	return &d
}

// Differences returns up to limit of them, from an offset.
func (d *Delta) Differences(offset, limit int) (differences []topology.Difference, err error) {
	for n := offset; n < min(len(d.keys), offset+limit) && err == nil; n++ {
		at := d.at[d.keys[n]]
		difference := topology.Difference{Action: at.action(), Address: parseKey(d.keys[n])}
		if either := cmp.Or(at.After, at.Before); either != nil {
			difference.Type = d.shapes[either.Shape].Name()
		}
		difference.Values, err = at.values()
		differences = append(differences, difference)
	}
	return differences, err
}

// differs passes over what only the planner cares about.
func (a *atAddress) differs() bool {
	shown := func(r *InstanceRecord) (facts [6]string) {
		if r != nil {
			flags := strconv.Itoa(int(r.Flags & (topology.Cordoned | topology.Unhealthy)))
			facts = [...]string{r.ID, string(r.State), r.Properties, r.Attributes, r.Capabilities, flags}
		}
		return facts
	}
	return shown(a.Before) != shown(a.After) || !a.targets[0].Equal(a.targets[1])
}

func (a *atAddress) action() topology.Action {
	switch {
	case a.Before == nil && a.After == nil:
		return topology.Relinks
	case a.Before == nil:
		return topology.Creates
	case a.After == nil:
		return topology.Deletes
	case a.Before.ID != a.After.ID:
		return topology.Replaces
	default:
		return topology.Modifies
	}
}

func (a *atAddress) values() (changes []topology.ValueChange, err error) {
	var sides [2]tosca.Values
	for side, record := range [2]*InstanceRecord{a.Before, a.After} {
		if sides[side], err = shownValues(record); err != nil {
			return nil, err
		}
		maps.Copy(sides[side], a.targets[side])
	}
	names := maps.Clone(sides[0])
	maps.Copy(names, sides[1])
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if before, after := sides[0][name], sides[1][name]; string(before.AppendJSON(nil)) != string(after.AppendJSON(nil)) {
			changes = append(changes, topology.ValueChange{Name: name, Old: before, New: after})
		}
	}
	return changes, nil
}

// shownValues are what history compares. Facts of the instance itself are in capitals, so that no
// property hides one.
func shownValues(r *InstanceRecord) (tosca.Values, error) {
	shown := tosca.Values{}
	if r == nil {
		return shown, nil
	}
	properties, badProperties := tosca.ParseStored(r.Properties)
	attributes, badAttributes := tosca.ParseStored(r.Attributes)
	capabilities, badCapabilities := tosca.ParseStored(r.Capabilities)
	add := func(prefix string, groups ...tosca.Values) {
		for _, values := range groups {
			for name, value := range values {
				shown[prefix+name] = value
			}
		}
	}
	add("", properties, attributes)
	for name, capability := range capabilities {
		add(name+".", capability.Fields()["properties"].Fields(), capability.Fields()["attributes"].Fields())
	}
	shown["STATE"] = tosca.StringValue(string(r.State))
	for name, flag := range map[string]topology.Flags{"CORDONED": topology.Cordoned, "UNHEALTHY": topology.Unhealthy} {
		if r.Flags.Has(flag) {
			shown[name] = tosca.BoolValue(true)
		}
	}
	return shown, cmp.Or(badProperties, badAttributes, badCapabilities)
}
