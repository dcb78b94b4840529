package resolvers

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync"
	"time"
	"weak"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// parseNumber reads the cursor of an event, a log or a run's progress. Null is zero.
func parseNumber(cursor *string) (int64, error) {
	if cursor == nil {
		return 0, nil
	}
	number, err := strconv.ParseUint(*cursor, 10, 63)
	if err != nil {
		return 0, invalid("the cursor %.40q is not one that this list gave", *cursor)
	}
	return int64(number), nil
}

// moment is the number of the last event at a time or a cursor, one of which is given.
func (s *session) moment(ctx context.Context, at *time.Time, cursor *string) (int64, error) {
	switch {
	case (at == nil) == (cursor == nil):
		return 0, invalid("give a moment as a time or as a cursor, but not as both")
	case at != nil:
		return s.env.EventAt(ctx, *at)
	default:
		return parseNumber(cursor)
	}
}

func (query) Difference(ctx context.Context, service *string, from *time.Time, fromCursor *string, to *time.Time, toCursor *string) ([]*graph.Difference, error) {
	s := sessionOf(ctx)
	start, err := s.moment(ctx, from, fromCursor)
	end := int64(math.MaxInt64)
	if err == nil && (to != nil || toCursor != nil) {
		end, err = s.moment(ctx, to, toCursor)
	}
	if err != nil {
		return nil, err
	}
	delta, err := s.env.Differences(ctx, given(service), start, end)
	if err != nil {
		return nil, err
	}
	differences, err := delta.Differences(0, delta.Len())
	return spending(ctx, s, each(differences, differenceOf), err)
}

func differenceOf(d topology.Difference) *graph.Difference {
	return &graph.Difference{
		Action: graph.Action(d.Action), Address: d.Address.String(), Type: d.Type, Reason: d.Reason,
		Values: each(d.Values, func(v topology.ValueChange) *graph.ValueChange {
			return &graph.ValueChange{Name: v.Name, Old: optionalJSON(v.Old), New: optionalJSON(v.New), Known: v.New.IsKnown()}
		}),
	}
}

func (query) Events(ctx context.Context, service, address *string, since *time.Time, newestFirst *bool, first *int, after *string) (*graph.EventConnection, error) {
	s := sessionOf(ctx)
	all := store.EventFilter{Service: given(service), NewestFirst: given(newestFirst)}
	w, err := newWindow(first, nil)
	if err != nil {
		return nil, err
	}
	if all.Address, err = parseOptionalAddress(address); err != nil {
		return nil, err
	}
	if since != nil {
		if all.After, err = s.env.EventBefore(ctx, *since); err != nil {
			return nil, err
		}
	}
	cursor, err := parseNumber(after)
	if err != nil {
		return nil, err
	}
	rest := all
	if !all.NewestFirst {
		rest.After = max(rest.After, cursor)
	} else if after != nil {
		rest.Before = max(cursor, 1)
	}
	events, err := s.env.FindEvents(ctx, rest, w.limit())
	events, more := cut(w, events)
	nodes := each(events, s.event)
	return served(ctx, s, &graph.EventConnection{
		Nodes: nodes, More: more, Cursor: func(n int) string { return nodes[n].Cursor },
		Count: func(ctx context.Context) (int, error) { return s.env.CountEvents(ctx, all) },
	}, err)
}

type eventChanges struct {
	*session
	stored store.Event

	mutex sync.Mutex
	// unpacked is weak, or a page of large events would hold them all unpacked at once.
	unpacked weak.Pointer[store.Delta]
}

func (s *session) event(e store.Event) *graph.Event {
	return &graph.Event{
		Cursor: strconv.FormatInt(e.Number, 10), At: e.Time, Actor: e.Actor, Kind: string(e.Kind),
		Service: unlessZero(e.Service), Run: unlessZero(e.Run), Detail: unlessZero(e.Detail),
		EventChanges: &eventChanges{session: s, stored: e},
	}
}

func (e *eventChanges) delta(ctx context.Context) (*store.Delta, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if delta := e.unpacked.Value(); delta != nil {
		return delta, nil
	}
	delta, err := e.env.DifferencesOf(ctx, &e.stored)
	if err == nil {
		e.unpacked = weak.Make(delta)
	}
	return delta, err
}

func (e *eventChanges) ChangeCount(ctx context.Context) (int, error) {
	delta, err := e.delta(ctx)
	if err != nil {
		return 0, err
	}
	return delta.Len(), nil
}

func (e *eventChanges) Changes(ctx context.Context, address *string, first, offset *int) ([]*graph.Difference, error) {
	only, badAddress := parseOptionalAddress(address)
	from, size, badSlice := sliceOf(first, offset)
	delta, err := e.delta(ctx)
	if err := cmp.Or(badAddress, badSlice, err); err != nil {
		return nil, err
	}
	if only != nil {
		delta = delta.Only(*only)
	}
	differences, err := delta.Differences(from, size)
	return spending(ctx, e.session, each(differences, differenceOf), err)
}
