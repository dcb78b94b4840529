package resolvers

import (
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	itemsPerRead = 200
	// pace is the least time between two looks for news, so that a busy run costs each subscriber few reads.
	pace = 20 * time.Millisecond
)

// reading is what one look for news found.
type reading[T any] struct {
	items []T
	// more says to look again at once, and last not to look again.
	more, last bool
}

// follow sends what read finds, and has it look again whenever the environment changes. Items come from the
// store and not from a queue, so a subscriber who falls behind holds no memory and misses nothing.
func follow[T any](s *session, read func() (reading[T], error)) (<-chan T, error) {
	changed := s.runs.Changed()
	found, err := read()
	if err != nil {
		return nil, err
	}
	items := make(chan T)
	go func() {
		defer close(items)
		for err == nil {
			if err = send(s, items, found.items); err != nil || found.last {
				break
			}
			if !found.more {
				select {
				case <-changed:
					time.Sleep(pace)
				case <-s.feed.Done():
					return
				}
			}
			changed = s.runs.Changed()
			found, err = read()
		}
		s.feed.End(err)
	}()
	return items, nil
}

func send[T any](s *session, to chan<- T, items []T) error {
	for _, item := range items {
		select {
		case to <- item:
			s.spent.Store(0) // each item is an answer of its own
		case <-time.After(s.Patience):
			return topology.Refuse(SlowReader, "nothing was read for %s; subscribe again, after the last cursor that you have", s.Patience)
		case <-s.feed.Done():
			return context.Cause(s.feed)
		}
	}
	return nil
}

func (subscription) Events(ctx context.Context, service, address, after *string) (<-chan *graph.Event, error) {
	s, of := sessionOf(ctx), given(service)
	at, err := parseOptionalAddress(address)
	if err != nil {
		return nil, err
	} else if at != nil {
		of = at.Service
	}
	cursor, err := parseNumber(after)
	if after == nil {
		_, cursor, err = s.env.EventRange(ctx)
	}
	if err != nil {
		return nil, err
	}
	return follow(s, func() (found reading[*graph.Event], err error) {
		var events []store.Event
		if events, cursor, err = s.env.EventsOn(ctx, of, cursor, itemsPerRead); err != nil {
			return found, err
		}
		for _, event := range events {
			if wanted, err := event.Touches(at); err != nil {
				return found, err
			} else if wanted {
				found.items = append(found.items, s.event(event))
			}
		}
		found.more = len(events) == itemsPerRead
		return found, nil
	})
}

func (s *session) existingRun(ctx context.Context, id string) (*topology.Run, error) {
	run, err := s.env.Run(ctx, id)
	if run == nil && err == nil {
		err = topology.Refuse(topology.NotFound, "there is no run %q", id)
	}
	return run, err
}

// A run is read before its steps or its logs, so that once it has ended they are complete.

func (subscription) Run(ctx context.Context, id string, after *string) (<-chan *graph.RunProgress, error) {
	s, sent := sessionOf(ctx), given(after)
	var entry int64
	if after != nil {
		number, _, _ := strings.Cut(sent, "-")
		var err error
		if entry, err = parseNumber(&number); err != nil {
			return nil, err
		}
	}
	return follow(s, func() (found reading[*graph.RunProgress], err error) {
		run, err := s.existingRun(ctx, id)
		if err != nil {
			return found, err
		}
		var steps []topology.StepReport
		if steps, entry, err = s.env.StepsSince(ctx, id, entry); err != nil {
			return found, err
		}
		if cursor := fmt.Sprintf("%d-%s-%d-%t", entry, run.State, run.Done, run.Cancelling); cursor != sent {
			sent, found.items = cursor, []*graph.RunProgress{{Cursor: cursor, Run: s.runOf(run), Steps: each(steps, stepOf)}}
		}
		found.last = run.State.Ended()
		return found, nil
	})
}

func (subscription) Logs(ctx context.Context, run string, step *int, after *string) (<-chan *graph.LogEntry, error) {
	s := sessionOf(ctx)
	cursor, err := parseNumber(after)
	if err != nil {
		return nil, err
	}
	return follow(s, func() (found reading[*graph.LogEntry], err error) {
		state, err := s.existingRun(ctx, run)
		if err != nil {
			return found, err
		}
		logs, err := s.env.Logs(ctx, run, stepOrAll(step), cursor, itemsPerRead)
		if len(logs) > 0 {
			cursor = logs[len(logs)-1].Cursor
		}
		more := len(logs) == itemsPerRead
		return reading[*graph.LogEntry]{each(logs, logOf), more, state.State.Ended() && !more}, err
	})
}
