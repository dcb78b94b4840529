package store

import (
	"cmp"
	"context"
	"time"
)

// Retention says how long each environment's events are kept: one expires once it is older than Age,
// or Count others have come after it. Zero takes the default.
type Retention struct {
	Age   time.Duration
	Count int64
}

// The default Retention.
const (
	DefaultEventAge   = 90 * 24 * time.Hour
	DefaultEventCount = 1_000_000
)

// KeepEvents expires events in every environment now and then, until the context ends, and deletes
// what a crash left of a large commit. Several servers may run it at once.
func (s *Store) KeepEvents(ctx context.Context, retention Retention, failed func(error)) {
	for wait := time.Minute; ; wait = 10 * time.Minute {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		names, err := s.Environments(ctx)
		for _, name := range names {
			err = cmp.Or(err, s.Env(name).ExpireEvents(ctx, retention), s.Env(name).discardBatches(ctx, nil))
		}
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
	}
}

// ExpireEvents deletes the oldest events that the retention does not keep. The environment's node
// has the number and the time of the last of them, as expired and expiredTime.
func (e *Env) ExpireEvents(ctx context.Context, retention Retention) error {
	const batch = 2000
	for {
		rows, err := e.write(ctx, `
			MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env) WHERE e.restoring IS NULL
			MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number) WHERE v.number > 0
			WITH e, v ORDER BY v.env, v.number LIMIT $batch
			WITH e, v WHERE v.number <= e.events - $count OR v.time < $oldest
			WITH e, collect(v) AS old, max(v.number) AS number, max(v.time) AS time
			`+lock("e")+`
			WITH e, old, number, time WHERE number > e.expired
			SET e.expired = number, e.expiredTime = time
			FOREACH (v IN old | DELETE v)
			RETURN size(old)`, params{
			"batch":  batch,
			"count":  cmp.Or(retention.Count, DefaultEventCount),
			"oldest": time.Now().UTC().Add(-cmp.Or(retention.Age, DefaultEventAge)),
		})
		if len(rows) == 0 || rows[0].int(0) < batch {
			return err
		}
	}
}
