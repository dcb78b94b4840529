package store

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/inventory/internal/topology"
)

const (
	eventsPerRead = 200
	// maxUndone bounds the instances and relationships that a question about the past holds in memory.
	maxUndone = 500_000
)

// EventAt returns the number of the last event at or before a moment.
func (e *Env) EventAt(ctx context.Context, at time.Time) (int64, error) {
	rows, err := e.read(ctx, `
		MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env)
		RETURN e.expired, e.expiredTime > $at, COLLECT {
			MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number) WHERE v.number > 0 AND v.time <= $at
			WITH v ORDER BY v.env DESC, v.number DESC LIMIT 1 RETURN v.number }`, params{"at": at.UTC()})
	switch {
	case len(rows) == 0:
		return 0, err
	case rows[0].bool(1):
		return 0, ErrExpired
	case len(rows[0].list(2)) > 0:
		return rows[0].list(2).int64(0), nil
	default:
		return rows[0].int64(0), nil
	}
}

// EventBefore returns a number that only the events from a moment on are past, of those that are kept.
func (e *Env) EventBefore(ctx context.Context, at time.Time) (int64, error) {
	number, err := e.EventAt(ctx, at.Add(-time.Nanosecond))
	if errors.Is(err, ErrExpired) {
		return 0, nil
	}
	return number, err
}

// span is what a stretch of events did in all: each thing, by id, before the first event that changed
// it and after the last.
type span struct {
	instances     map[string]Change[InstanceRecord]
	relationships map[string]Change[RelationshipRecord]
	last          int64
}

func newSpan(after int64) *span {
	return &span{map[string]Change[InstanceRecord]{}, map[string]Change[RelationshipRecord]{}, after}
}

func extend[T any](all map[string]Change[T], changes []Change[T], id func(*T) string) {
	for _, change := range changes {
		either := change.After
		if either == nil {
			either = change.Before
		}
		if earlier, changed := all[id(either)]; changed {
			change.Before = earlier.Before
		}
		all[id(either)] = change
	}
}

func (s *span) add(event *Event) error {
	changes, err := event.Changes()
	extend(s.instances, changes.Instances, func(i *InstanceRecord) string { return i.ID })
	extend(s.relationships, changes.Relationships, func(r *RelationshipRecord) string { return r.ID })
	s.last = event.Number
	return err
}

// readOn adds the events up to a number, of one service or of all.
func (e *Env) readOn(ctx context.Context, s *span, service string, until int64) error {
	for {
		events, err := e.Events(ctx, service, s.last, eventsPerRead)
		for n := 0; n < len(events) && err == nil; n++ {
			if events[n].Number > until {
				return nil
			}
			if err = s.add(&events[n]); len(s.instances)+len(s.relationships) > maxUndone {
				return topology.Refuse(topology.OverLimit, "more than %d instances and relationships have changed since then; ask about a later moment", maxUndone)
			}
		}
		if err != nil || len(events) < eventsPerRead {
			return err
		}
	}
}

// visible is nil for an instance that nobody but the planner could see.
func visible(r *InstanceRecord) *InstanceRecord {
	if r == nil || r.Key < firstKey {
		return nil
	}
	return r
}

// undo gives instances as they were before the span, less those that it made, and with those that it
// changed or deleted and that are wanted.
func (s *span) undo(now []*Found, wanted func(*InstanceRecord) bool) []*Found {
	then := slices.DeleteFunc(now, func(f *Found) bool { _, changed := s.instances[f.ID]; return changed })
	for _, change := range s.instances {
		if before := visible(change.Before); before != nil && wanted(before) {
			then = append(then, &Found{InstanceRecord: *before})
		}
	}
	return then
}

func (s *span) undoRelationships(now []RelationshipRecord, wanted func(*RelationshipRecord) bool) []RelationshipRecord {
	then := slices.DeleteFunc(now, func(r RelationshipRecord) bool { _, changed := s.relationships[r.ID]; return changed })
	for _, change := range s.relationships {
		if change.Before != nil && wanted(change.Before) {
			then = append(then, *change.Before)
		}
	}
	return then
}

// PictureAt returns a service, or with no name the environment, as it was after an event. That is
// today's graph with later events undone. Events are always read after the graph, so whatever changes
// meanwhile is undone too.
func (e *Env) PictureAt(ctx context.Context, service string, event int64, parts Parts, limit int) (*Picture, error) {
	look := Look{Parts: parts | PartID | PartShape}
	now, err := e.List(ctx, Listing{Within: []Within{InService(service)}, Limit: limit + 1, Look: look})
	if err != nil {
		return nil, err
	}
	p := &Picture{Event: event}
	p.keep(now[0], limit)
	if err := e.drawEdges(ctx, p, parts); err != nil {
		return nil, err
	}
	own := newSpan(event)
	if err := e.readOn(ctx, own, service, math.MaxInt64); err != nil {
		return nil, err
	}
	then, cut := own.undo(p.Instances, func(*InstanceRecord) bool { return true }), p.Truncated
	p.Instances, p.Relationships = then, own.undoRelationships(p.Relationships, func(*RelationshipRecord) bool { return true })
	slices.SortFunc(p.Instances, byKey)
	p.keep(p.Instances, limit)
	p.Truncated = p.Truncated || cut
	if err := e.completeAt(ctx, p, look); err != nil {
		return nil, err
	}
	return p, e.nameTypes(ctx, p.Instances)
}

// completeAt adds what depends on other services' past: the targets in them, and their allocations.
func (e *Env) completeAt(ctx context.Context, p *Picture, look Look) error {
	missing := p.missingTargets()
	if len(missing) == 0 && look.Parts&PartCapabilities == 0 {
		p.finish(nil)
		return nil
	}
	targets, err := e.FindByID(ctx, missing, look)
	if err != nil {
		return err
	}
	var allocating []RelationshipRecord
	if look.Parts&PartCapabilities != 0 {
		if allocating, err = e.allocating(ctx, slices.AppendSeq(slices.Clone(missing), maps.Keys(p.ids()))); err != nil {
			return err
		}
	}
	all := newSpan(p.Event)
	if err := e.readOn(ctx, all, "", math.MaxInt64); err != nil {
		return err
	}
	slices.Sort(missing)
	p.finish(all.undo(targets, func(i *InstanceRecord) bool { _, found := slices.BinarySearch(missing, i.ID); return found }))
	return p.allocate(all.undoRelationships(allocating, func(r *RelationshipRecord) bool { return r.Allocation != "" }))
}

func (e *Env) allocating(ctx context.Context, targets []string) ([]RelationshipRecord, error) {
	rows, err := collected(e.read(ctx, `
		UNWIND $ids AS id MATCH (i:Instance {env: $env, id: id}) USING INDEX SEEK i:Instance(env, id)
		MATCH (i)<-[r:`+uses+`]-() WHERE r.allocation IS NOT NULL`+
		returnAll(`[r.id, id, r.capability, r.allocation]`), params{"ids": targets}))
	records := make([]RelationshipRecord, len(rows))
	for n, r := range rows {
		records[n] = RelationshipRecord{ID: r.text(0), TargetID: r.text(1), Capability: r.text(2), Allocation: r.text(3)}
	}
	return records, err
}

// allocate works each instance's allocations out from the relationships that point at it.
func (p *Picture) allocate(relationships []RelationshipRecord) error {
	sums := map[string]map[string]map[string]float64{} // by target, capability and property
	for _, r := range relationships {
		var amounts map[string]float64
		if err := unmarshal(r.Allocation, &amounts); err != nil {
			return err
		}
		if sums[r.TargetID] == nil {
			sums[r.TargetID] = map[string]map[string]float64{}
		}
		for property, amount := range sums[r.TargetID][r.Capability] {
			amounts[property] += amount
		}
		sums[r.TargetID][r.Capability] = amounts
	}
	for _, f := range p.Instances {
		f.Allocated = marshal(sums[f.ID])
	}
	return nil
}

// nameTypes serves instances that came from events, which hold only the digest of a type.
func (e *Env) nameTypes(ctx context.Context, found []*Found) error {
	shapes, err := e.ShapesOf(ctx, found)
	if err != nil {
		return err
	}
	for _, f := range found {
		f.Type = shapes[f.Shape].Name()
	}
	return nil
}
