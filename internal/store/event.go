package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// EventKind says what an event is about.
type EventKind string

// The kinds of event.
const (
	// Committed is a plan's commit, which gives its service a new revision.
	Committed EventKind = "COMMITTED"
	// Edited is what steps or notifications did to instances, relationships or outputs.
	Edited EventKind = "EDITED"
	// ServiceDeleted is the end of an undeploy.
	ServiceDeleted EventKind = "SERVICE_DELETED"
	// TemplateAdded has the template's digest as its Detail.
	TemplateAdded EventKind = "TEMPLATE_ADDED"
	// RunChanged has the run's new state as its Detail.
	RunChanged EventKind = "RUN_CHANGED"
	// ServiceStateChanged has the service's new state as its Detail.
	ServiceStateChanged EventKind = "SERVICE_STATE_CHANGED"
)

// Cause says who made a change, to which service, and in which run. Detail is a word for people, such
// as the verb of the request.
type Cause struct{ Service, Actor, Run, Detail string }

// Event is one change to one service. An environment's events are numbered from 1 with no gaps, in
// the order of their commits, and their times never go back.
type Event struct {
	Number int64
	Time   time.Time
	Kind   EventKind
	Cause
	changes []byte
}

// Change is something before and after an event. Before is nil for what was made, and After for what
// was deleted.
type Change[T any] struct {
	Before *T `json:"before,omitempty"`
	After  *T `json:"after,omitempty"`
}

// Changes are what an event did to its service, hidden instances included. A relationship belongs to
// the service of its source. Allocations and dependents follow from relationships, so an instance is
// not listed for a change to those alone.
type Changes struct {
	Service       *Change[ServiceRecord]       `json:"service,omitempty"`
	Instances     []Change[InstanceRecord]     `json:"instances,omitempty"`
	Relationships []Change[RelationshipRecord] `json:"relationships,omitempty"`
	Selections    []Change[SelectionRecord]    `json:"selections,omitempty"`
}

// compression is made on first use, since most commands never need it.
var compression struct {
	once    sync.Once
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func compressors() (*zstd.Encoder, *zstd.Decoder) {
	c := &compression
	c.once.Do(func() { // only a bad option fails
		c.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(4))
		c.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderLowmem(true))
	})
	return c.encoder, c.decoder
}

func compress(plain []byte) []byte {
	encoder, _ := compressors()
	return encoder.EncodeAll(plain, nil)
}

func decompress(packed []byte) ([]byte, error) {
	_, decoder := compressors()
	return decoder.DecodeAll(packed, nil)
}

// Changes unpacks what the event did.
func (e *Event) Changes() (changes Changes, err error) {
	if len(e.changes) == 0 {
		return changes, nil
	}
	text, err := decompress(e.changes)
	if err == nil {
		err = json.Unmarshal(text, &changes)
	}
	if err != nil {
		return changes, fmt.Errorf("reading event %d: %w", e.Number, err)
	}
	return changes, nil
}

// Record adds an event that changes no topology to the transaction.
func (tx *Tx) Record(kind EventKind, cause Cause) { tx.record(kind, cause, nil) }

func (tx *Tx) record(kind EventKind, cause Cause, changes *Changes) {
	event := params{"kind": string(kind), "service": cause.Service, "actor": cause.Actor, "run": orNull(cause.Run), "detail": orNull(cause.Detail)}
	if changes != nil {
		text, _ := json.Marshal(changes) // plain data
		event["changes"] = compress(text)
	}
	tx.events = append(tx.events, withoutNulls(event))
}

// writeEvents takes the counter's lock even if there is no event, since that is what a backup holds
// to keep the environment still.
func (tx *Tx) writeEvents(ctx context.Context) error {
	rows, err := tx.run(ctx, `
		MERGE (e:Environment {env: $env}) ON CREATE SET e.events = 0, e.expired = 0
		`+lock("e")+`
		WITH e, e.events AS last, datetime.realtime('UTC') AS now
		WITH e, last, CASE WHEN e.time > now THEN e.time ELSE now END AS time
		FOREACH (n IN range(1, size($events)) |
			CREATE (v:Event {env: $env, number: last + n, time: time})
			SET v += $events[n - 1], e.events = last + n, e.time = time)
		RETURN e.restoring`, params{"events": append([]params{}, tx.events...)})
	if err == nil && rows[0].bool(0) {
		return fmt.Errorf("the environment %s is being restored: wait, or run `inventory restore` again if it was cut short", tx.env.name)
	}
	return err
}

// ErrExpired says that events after a cursor are no longer kept.
var ErrExpired = errors.New("events that old are no longer kept")

// EventRange returns the number of the last event that has expired, and of the last one stored.
func (e *Env) EventRange(ctx context.Context) (expired, last int64, err error) {
	rows, err := e.read(ctx, "MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env) RETURN e.expired, e.events", nil)
	if len(rows) == 0 {
		return 0, 0, err
	}
	return rows[0].int64(0), rows[0].int64(1), err
}

// eventColumns is the list that readEvent reads, of the variable v.
const eventColumns = "[v.number, v.time, v.kind, v.service, v.actor, v.run, v.detail, v.changes]"

func readEvent(r row) Event {
	return Event{r.int64(0), r.time(1), EventKind(r.text(2)), Cause{r.text(3), r.text(4), r.text(5), r.text(6)}, r.bytes(7)}
}

// Events returns in order up to limit events after a number, of one service or, with no name, of all.
// It gives ErrExpired rather than leave any out.
func (e *Env) Events(ctx context.Context, service string, after int64, limit int) ([]Event, error) {
	match := "MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number)"
	order := "v.env, v.number"
	if service != "" {
		match = "MATCH (v:Event {env: $env, service: $service}) USING INDEX SEEK v:Event(env, service, number)"
		order = "v.env, v.service, v.number"
	}
	// The mark of expiry moves before events are deleted, so it is read after them.
	rows, err := e.read(ctx, match+`
		WHERE v.number > $after
		WITH v ORDER BY `+order+` LIMIT $limit
		WITH collect(`+eventColumns+`) AS found
		MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env)
		WITH found, e.expired AS expired`+inPieces+", expired", params{"service": service, "after": after, "limit": limit})
	if len(rows) == 0 {
		return nil, err
	}
	if after < rows[0].int64(1) {
		return nil, ErrExpired
	}
	var events []Event
	rows, err = collected(rows, err)
	for _, r := range rows {
		events = append(events, readEvent(r))
	}
	return events, err
}
