package store

import (
	"context"
	"time"

	"example.com/inventory/internal/topology"
)

// Lease is a server's hold on its runs. One Server node keeps it for all of them, by the database's clock.
type Lease struct {
	// Server is the same across restarts, and Holder is new for each process. A server that starts again
	// thus ends its earlier lease at once.
	Server, Holder string
	Term           time.Duration
	// Steady says that this server has reached the database for a whole term. Until then it cannot tell
	// that another has died, since the database may have been away for both.
	Steady bool
}

// dayAgo is when a server that has been away since is forgotten.
const dayAgo = "timestamp() - 86400000"

// holds is a condition that the Server node n has a lease that this server must respect.
const holds = "(n.until > timestamp() OR NOT $steady AND n.until > " + dayAgo + ")"

// ServiceName names a service in any environment.
type ServiceName struct{ Env, Service string }

// Renew starts or extends a lease. It returns the services that other servers have undeployed since.
func (s *Store) Renew(ctx context.Context, lease Lease) (undeployed []ServiceName, err error) {
	rows, err := s.write(withTimeout(ctx, lease.Term), `
		MERGE (n:Server {id: $server}) SET n.holder = $holder, n.until = timestamp() + $term
		WITH n, n.undeployed AS undeployed REMOVE n.undeployed RETURN undeployed`,
		params{"server": lease.Server, "holder": lease.Holder, "term": lease.Term.Milliseconds()})
	if err != nil {
		return nil, err
	}
	for names := rows[0].texts(0); len(names) >= 2; names = names[2:] {
		undeployed = append(undeployed, ServiceName{names[0], names[1]})
	}
	return undeployed, nil
}

// ReportUndeployed tells the other servers that a service is gone, so that they clear what it left there.
func (e *Env) ReportUndeployed(ctx context.Context, server, service string) error {
	_, err := e.write(ctx, `
		MATCH (n:Server) WHERE n.id <> $server AND n.until > `+dayAgo+`
		WITH n ORDER BY n.id `+lock("n")+`
		SET n.undeployed = coalesce(n.undeployed, [])[-2000..] + [$env, $service]`, params{"server": server, "service": service})
	return err
}

// Holders returns the holder of each of those servers that has a lease.
func (s *Store) Holders(ctx context.Context, lease Lease, servers []string) (map[string]string, error) {
	rows, err := s.read(ctx, "MATCH (n:Server) WHERE n.id IN $servers AND "+holds+" RETURN n.id, n.holder",
		params{"servers": servers, "steady": lease.Steady})
	holders := map[string]string{}
	for _, r := range rows {
		holders[r.text(0)] = r.text(1)
	}
	return holders, err
}

// Claim takes a running run that has no holder with a lease, or was handed to this one. It returns the
// run and its new fence, or nil.
func (e *Env) Claim(ctx context.Context, id string, lease Lease) (*topology.Run, int64, error) {
	const free = `r.state = 'RUNNING' AND
		(r.holder = $holder OR NOT EXISTS { MATCH (n:Server) WHERE n.holder = r.holder AND ` + holds + ` })`
	rows, err := e.write(ctx, matchRun+" WHERE "+free+" "+lock("r")+" WITH r WHERE "+free+`
		SET r.holder = $holder, r.server = $server, r.fence = r.fence + 1, r.write = null
		RETURN `+runColumns+", r.fence", params{"run": id, "holder": lease.Holder, "server": lease.Server, "steady": lease.Steady})
	run, err := firstRun(rows, err)
	if run == nil {
		return nil, 0, err
	}
	return run, rows[0].int64(1), err
}

// Survey is what needs a server's attention, in the environments whose secrets it can open.
type Survey struct {
	// Peers says that other servers share the database.
	Peers bool
	// Running are the runs under way on any server. Waiting are the services with queued runs or tasks.
	Running []RunningRun
	Waiting []ServiceName
	// Due are the services whose time to be refreshed has come.
	Due []ServiceName
}

// RunningRun is who carries a run out. Held says that its holder has a lease.
type RunningRun struct {
	ServiceName
	ID, Holder       string
	Fence            int64
	Held, Cancelling bool
}

// Survey costs one round trip, and follows the work that is under way, not the size of the inventory.
func (s *Store) Survey(ctx context.Context, lease Lease) (*Survey, error) {
	rows, err := s.read(withTimeout(ctx, lease.Term), `
		WITH
			COLLECT {
				MATCH (r:Run) USING INDEX r:Run(env, open) WHERE r.env IS NOT NULL AND r.open IS NOT NULL
				RETURN [r.env, r.open, r.state, r.id, r.holder, r.fence, r.cancelling] } AS runs,
			COLLECT {
				MATCH (t:Task) USING INDEX t:Task(env, pending) WHERE t.env IS NOT NULL AND t.pending IS NOT NULL
				RETURN DISTINCT [t.env, t.pending] } AS tasks,
			COLLECT { MATCH (s:Service) USING INDEX SEEK s:Service(refreshAt) WHERE s.refreshAt < $now RETURN [s.env, s.name] } AS due
		RETURN runs, tasks, due,
			COLLECT { MATCH (n:Server) WHERE `+holds+` RETURN [n.holder, n.until > timestamp()] },
			COLLECT {
				UNWIND runs + tasks + due AS row WITH DISTINCT row[0] AS env
				MATCH (e:Environment {env: env}) USING INDEX SEEK e:Environment(env) RETURN [env, e.sealedProof] }`,
		params{"now": time.Now().UnixMilli(), "steady": lease.Steady})
	if err != nil {
		return nil, err
	}
	survey, held, ours := &Survey{}, map[string]bool{}, map[string]bool{}
	for _, n := range rows[0].rows(3) {
		held[n.text(0)] = true
		survey.Peers = survey.Peers || n.text(0) != lease.Holder && n.bool(1)
	}
	for _, e := range rows[0].rows(4) {
		_, err := s.keys.open(e.text(0), e.bytes(1))
		ours[e.text(0)] = err == nil
	}
	each := func(column int, add func(ServiceName, row)) {
		for _, r := range rows[0].rows(column) {
			if ours[r.text(0)] {
				add(ServiceName{r.text(0), r.text(1)}, r)
			}
		}
	}
	each(0, func(name ServiceName, r row) {
		if r.text(2) == string(topology.RunQueued) {
			survey.Waiting = append(survey.Waiting, name)
		} else {
			survey.Running = append(survey.Running, RunningRun{name, r.text(3), r.text(4), r.int64(5), held[r.text(4)], r.bool(6)})
		}
	})
	each(1, func(name ServiceName, _ row) { survey.Waiting = append(survey.Waiting, name) })
	each(2, func(name ServiceName, _ row) { survey.Due = append(survey.Due, name) })
	return survey, nil
}

// ExpireServers forgets the servers that have been away for a day.
func (s *Store) ExpireServers(ctx context.Context) error {
	_, err := s.write(ctx, "MATCH (n:Server) WHERE n.until < "+dayAgo+" DELETE n", nil)
	return err
}
