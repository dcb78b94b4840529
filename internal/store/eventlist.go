package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"

	"example.com/inventory/internal/topology"
)

// EventFilter chooses events.
type EventFilter struct {
	// Service may be empty. With an Address, only the events that changed what is there are chosen.
	Service string
	Address *topology.Address
	// After and Before bound their numbers; a Before of zero does not.
	After, Before int64
	NewestFirst   bool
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
		rows, err := collected(e.read(ctx, match+" WITH v ORDER BY "+order+" LIMIT $limit"+returnAll(eventColumns), p))
		for n := 0; n < len(rows) && len(found) < limit && err == nil; n++ {
			event := readEvent(rows[n])
			var passes bool
			if passes, err = event.Touches(f.Address); passes {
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

// Touches reports whether an event changed what is at an address. Every event touches a nil one.
func (e *Event) Touches(address *topology.Address) (bool, error) {
	if address == nil || len(e.changes) == 0 {
		return address == nil, nil
	}
	// Most do not mention it, and searching the text is far quicker than parsing it.
	key := addressKey(*address)
	quoted, _ := json.Marshal(key) // a string
	if text, err := decompress(e.changes); err != nil || !bytes.Contains(text, quoted[1:]) {
		return false, err
	}
	s := newSpan(0)
	err := s.add(e)
	at := s.byAddress()[key]
	return at != nil && at.differs(), err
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
