package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Differences returns how a service, or with no name the environment, differs between two events.
func (e *Env) Differences(ctx context.Context, service string, from, to int64) ([]topology.Difference, error) {
	s := newSpan(min(from, to))
	if err := e.readOn(ctx, s, service, max(from, to)); err != nil {
		return nil, err
	}
	if to < from {
		reverse(s.instances)
		reverse(s.relationships)
	}
	return e.differences(ctx, s)
}

func reverse[T any](changes map[string]Change[T]) {
	for id, change := range changes {
		changes[id] = Change[T]{change.After, change.Before}
	}
}

// DifferencesOf returns what one event did to each instance.
func (e *Env) DifferencesOf(ctx context.Context, event *Event) ([]topology.Difference, error) {
	s := newSpan(0)
	if err := s.add(event); err != nil {
		return nil, err
	}
	return e.differences(ctx, s)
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

func (e *Env) differences(ctx context.Context, s *span) (differences []topology.Difference, err error) {
	all := s.byAddress()
	var digests []string
	for _, at := range all {
		if either := cmp.Or(at.After, at.Before); either != nil {
			digests = append(digests, either.Shape)
		}
	}
	shapes, err := e.Shapes(ctx, digests)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		at := all[key]
		d := topology.Difference{Action: at.action(), Address: parseKey(key)}
		if either := cmp.Or(at.After, at.Before); either != nil {
			d.Type = shapes[either.Shape].Name()
		}
		if d.Values, err = at.values(); err != nil {
			return nil, err
		}
		if len(d.Values) > 0 || d.Action == topology.Replaces {
			differences = append(differences, d)
		}
	}
	return differences, nil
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
	var capabilities map[string]CapabilityRecord
	err := unmarshal(r.Capabilities, &capabilities)
	add := func(prefix, stored string) {
		values, failure := tosca.RestoreJSON(nil, stored)
		err = cmp.Or(err, failure)
		for name, value := range values {
			shown[prefix+name] = value
		}
	}
	add("", r.Properties)
	add("", r.Attributes)
	for name, capability := range capabilities {
		add(name+".", string(capability.Properties))
		add(name+".", string(capability.Attributes))
	}
	shown["STATE"] = tosca.StringValue(string(r.State))
	for name, flag := range map[string]topology.Flags{"CORDONED": topology.Cordoned, "UNHEALTHY": topology.Unhealthy} {
		if r.Flags.Has(flag) {
			shown[name] = tosca.BoolValue(true)
		}
	}
	return shown, err
}

// EventFilter chooses events.
type EventFilter struct {
	// Service may be empty. With an Address, only the events that changed what is there are chosen.
	Service string
	Address *topology.Address
	// After and Before bound their numbers; a Before of zero does not.
	After, Before int64
	NewestFirst   bool
}

func (f *EventFilter) passes(event *Event) (bool, error) {
	if f.Address == nil {
		return true, nil
	}
	s := newSpan(0)
	err := s.add(event)
	return s.byAddress()[addressKey(*f.Address)] != nil, err
}

func (f *EventFilter) match() (clause, order string, p params) {
	p = params{"service": f.Service, "after": f.After, "before": cmp.Or(f.Before, math.MaxInt64)}
	clause, order = "MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number)", "v.env, v.number"
	if f.Address != nil {
		p["service"] = f.Address.Service
	}
	if p["service"] != "" {
		clause, order = "MATCH (v:Event {env: $env, service: $service}) USING INDEX SEEK v:Event(env, service, number)", "v.env, v.service, v.number"
	}
	if f.NewestFirst {
		order = strings.ReplaceAll(order, ",", " DESC,") + " DESC"
	}
	return clause + " WHERE v.number > $after AND v.number < $before", order, p
}

// FindEvents returns up to limit of the events that are still kept.
func (e *Env) FindEvents(ctx context.Context, f EventFilter, limit int) (found []Event, err error) {
	batch := limit
	if f.Address != nil {
		batch = eventsPerRead
	}
	for {
		match, order, p := f.match()
		p["limit"] = batch
		rows, err := collected(e.read(ctx, match+" WITH v ORDER BY "+order+" LIMIT $limit RETURN collect("+eventColumns+")", p))
		for n := 0; n < len(rows) && len(found) < limit && err == nil; n++ {
			event := readEvent(rows[n])
			var passes bool
			if passes, err = f.passes(&event); passes {
				found = append(found, event)
			}
			if f.NewestFirst {
				f.Before = event.Number
			} else {
				f.After = event.Number
			}
		}
		if err != nil || len(found) == limit || len(rows) < batch {
			return found, err
		}
	}
}

// CountEvents counts the events that are still kept.
func (e *Env) CountEvents(ctx context.Context, f EventFilter) (int, error) {
	if f.Address != nil {
		found, err := e.FindEvents(ctx, f, math.MaxInt)
		return len(found), err
	}
	match, _, p := f.match()
	return e.countMatches(ctx, match, p)
}

// Touches reports whether an event changed what is at an address.
func (e *Event) Touches(address topology.Address) (bool, error) {
	return (&EventFilter{Address: &address}).passes(e)
}

// EventsOn is Events with the cursor to go on from. That moves past other services' events too, so the
// cursor of a quiet service does not expire.
func (e *Env) EventsOn(ctx context.Context, service string, after int64, limit int) (events []Event, cursor int64, err error) {
	cursor = after
	if service != "" {
		if _, cursor, err = e.EventRange(ctx); err != nil || cursor <= after {
			return nil, after, err
		}
	}
	if events, err = e.Events(ctx, service, after, limit); err != nil {
		return nil, after, err
	}
	if n := len(events); n > 0 && (n == limit || events[n-1].Number > cursor) {
		cursor = events[n-1].Number
	}
	return events, cursor, nil
}
