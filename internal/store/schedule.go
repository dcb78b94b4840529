package store

import (
	"context"
	"time"
)

// Schedule is how often a service is refreshed; never, if Every is zero. Own says that its template
// chose that. The Service node keeps refreshAt, and refreshEvery if it is its own, in milliseconds.
type Schedule struct {
	Every time.Duration
	Own   bool
}

func (s *Schedule) fields() params {
	fields := params{"refreshAt": nil, "refreshEvery": nil}
	if s.Every > 0 {
		fields["refreshAt"] = time.Now().Add(s.Every).UnixMilli()
	}
	if s.Own {
		fields["refreshEvery"] = s.Every.Milliseconds()
	}
	return fields
}

// ScheduleRefreshes gives the services with no interval of their own a time within the server's.
func (e *Env) ScheduleRefreshes(ctx context.Context, every time.Duration) error {
	_, err := e.write(ctx, `
		MATCH (s:Service {env: $env}) USING INDEX SEEK s:Service(env, name)
		WHERE s.name IS NOT NULL AND s.refreshEvery IS NULL AND (s.refreshAt IS NULL OR s.refreshAt > $now + $every)
		SET s.refreshAt = $now + toInteger(rand() * $every)`, params{"now": time.Now().UnixMilli(), "every": every.Milliseconds()})
	return err
}

// TakeRefresh moves the time of a service that is due on, by its own interval or else the one given.
// It reports to one server only that the service is to be refreshed now.
func (e *Env) TakeRefresh(ctx context.Context, service string, every time.Duration) (bool, error) {
	rows, err := e.write(ctx, matchService+" "+lock("s")+`
		WITH s, coalesce(s.refreshEvery, $every) AS every WHERE s.refreshAt < $now
		SET s.refreshAt = CASE WHEN every > 0 THEN $now + every END
		RETURN every > 0`, params{"service": service, "now": time.Now().UnixMilli(), "every": every.Milliseconds()})
	return len(rows) > 0 && rows[0].bool(0), err
}
