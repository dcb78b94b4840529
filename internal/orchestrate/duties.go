package orchestrate

import (
	"context"
	"errors"
	"time"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	// The database has no way to call a server, so each looks for work: often if others may leave it some.
	watchAlone    = time.Second
	watchTogether = 200 * time.Millisecond
	houseInterval = time.Hour
)

// keepLease renews the lease, and notes how long that has gone on without a gap.
func (o *Orchestrator) keepLease() {
	term := o.config.Lease
	for since, last := time.Now(), time.Now(); sleep(o.alive, term/5); {
		if err := o.renew(o.alive); err != nil {
			o.complain("renewing the lease", err)
			continue
		}
		if time.Since(last) > term/2 {
			since = time.Now()
		}
		if last = time.Now(); last.Sub(since) >= term {
			o.steadyUntil.Store(new(last.Add(term / 2)))
		}
	}
}

func (o *Orchestrator) renew(ctx context.Context) error {
	undeployed, err := o.store.Renew(ctx, o.lease())
	if len(undeployed) > 0 {
		o.duties.Go(func() {
			for _, name := range undeployed {
				o.complain("clearing an undeployed service", o.Env(name.Env).clearUndeployed(o.alive, name.Service))
			}
		})
	}
	return err
}

// clearUndeployed removes what a service left here, unless its name is in use again.
func (e *Env) clearUndeployed(ctx context.Context, service string) error {
	return e.inLane(ctx, service, func(*lane) error {
		turn, err := e.store.Turn(ctx, service, "")
		if err != nil || turn.Exists {
			return err
		}
		return e.o.runner.RemoveService(e.name, service)
	})
}

// keepWatch finds the work that no write of this process announced.
func (o *Orchestrator) keepWatch() {
	for {
		survey, err := o.store.Survey(o.alive, o.lease())
		if err == nil {
			o.attend(survey)
		} else {
			o.complain("looking for work", err)
		}
		pause := watchAlone
		if o.peers.Load() {
			pause = watchTogether
		}
		if !sleep(o.alive, pause) {
			return
		}
	}
}

func (o *Orchestrator) attend(survey *store.Survey) {
	if o.peers.Swap(survey.Peers) || survey.Peers {
		o.changed.raiseAll()
		o.ended.raiseAll()
	}
	busy := map[store.ServiceName]bool{}
	for _, run := range survey.Running {
		busy[run.ServiceName] = true
		switch x := o.execution(run.ServiceName); {
		case x != nil && x.id == run.ID:
			x.hear(run)
		case !run.Held || run.Holder == o.holder:
			o.kick(run.ServiceName)
		}
	}
	for _, name := range survey.Waiting {
		if !busy[name] {
			busy[name] = true
			o.kick(name)
		}
	}
	for _, name := range survey.Due {
		if !busy[name] {
			o.withLane(name, func(l *lane) { l.due.Store(true); l.kick() })
		}
	}
}

// refresh starts the run of a service whose interval has passed. One with nothing to check makes none.
func (l *lane) refresh(ctx context.Context) error {
	due, err := l.env.store.TakeRefresh(ctx, l.service, l.env.o.config.Refresh)
	if !due {
		return err
	}
	turn, err := l.env.store.Turn(ctx, l.service, "")
	if err != nil || turn.Busy() {
		return err
	}
	plan, err := l.env.plan(ctx, &topology.Request{Verb: topology.Refresh, Service: l.service})
	if err != nil || len(plan.Steps) == 0 {
		return err
	}
	w := l.newRun(topology.Refresh, "")
	addPlan(w, turn, plan)
	return l.open(ctx, w)
}

// keepHouse deletes what is past retention, and schedules refreshes by the server's interval.
func (o *Orchestrator) keepHouse() {
	for ok := true; ok; ok = sleep(o.alive, houseInterval) {
		o.complain("expiring old runs", persist(o.alive, func() error {
			names, err := o.store.Environments(o.alive)
			for _, name := range names {
				env := o.store.Env(name)
				if o.config.Refresh > 0 {
					err = errors.Join(err, env.ScheduleRefreshes(o.alive, o.config.Refresh))
				}
				err = errors.Join(err, env.ExpireRuns(o.alive, time.Now().Add(-o.config.Retention)))
			}
			return errors.Join(err, o.store.ExpireServers(o.alive))
		}))
	}
}

// complain logs the failure of work that will be tried again and has no one to answer to.
func (o *Orchestrator) complain(what string, err error, details ...any) {
	switch {
	case err == nil || o.accepting.Err() != nil:
	case errors.Is(err, store.ErrUnavailable):
		o.config.Logger.Debug(what, append(details, "error", err)...)
	default:
		o.config.Logger.Error(what, append(details, "error", err)...)
	}
}
