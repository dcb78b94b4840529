package store

import (
	"context"
	"strings"
	"time"

	"example.com/inventory/internal/topology"
)

// ServiceFilter chooses services. An empty field tests nothing.
type ServiceFilter struct {
	State            topology.ServiceState
	Template, Prefix string
}

func (f ServiceFilter) match(after string) (string, params) {
	return `
		MATCH (s:Service {env: $env}) USING INDEX SEEK s:Service(env, name)
		WHERE s.name > $after AND s.name STARTS WITH $prefix AND $state IN ['', s.state] AND $template IN ['', s.template]`,
		params{"after": after, "prefix": f.Prefix, "state": string(f.State), "template": f.Template}
}

// Services returns a page of services, by name.
func (e *Env) Services(ctx context.Context, f ServiceFilter, after string, limit int) ([]*topology.Service, error) {
	match, p := f.match(after)
	p["limit"] = limit
	return e.readServices(ctx, match+" WITH s ORDER BY s.env, s.name LIMIT $limit", p)
}

// ServicesNamed leaves out names that no service has.
func (e *Env) ServicesNamed(ctx context.Context, names []string) ([]*topology.Service, error) {
	return e.readServices(ctx, "UNWIND $names AS name MATCH (s:Service {env: $env, name: name}) USING INDEX SEEK s:Service(env, name)",
		params{"names": distinct(names)})
}

func (e *Env) readServices(ctx context.Context, match string, p params) ([]*topology.Service, error) {
	rows, err := collected(e.read(ctx, match+returnAll(serviceColumns()), p))
	services := make([]*topology.Service, len(rows))
	for n := 0; n < len(rows) && err == nil; n++ {
		services[n], err = e.decodeService(rows[n])
	}
	return services, err
}

// CountServices counts them on all pages.
func (e *Env) CountServices(ctx context.Context, f ServiceFilter) (int, error) {
	match, p := f.match("")
	return e.countMatches(ctx, match, p)
}

func (e *Env) countMatches(ctx context.Context, match string, p params) (int, error) {
	rows, err := e.read(ctx, match+" RETURN count(*)", p)
	if err != nil {
		return 0, err
	}
	return rows[0].int(0), nil
}

// readEach runs a subquery for each item, which it sees as the variable item, and which ends in a
// collect of lists. It returns those lists in the order of the items.
func readEach[T any](ctx context.Context, e *Env, items []string, subquery string, p params, read func(row) T) ([][]T, error) {
	p["items"] = items
	rows, err := e.read(ctx, "UNWIND $items AS item CALL (item) { "+subquery+" AS found } RETURN found", p)
	all := make([][]T, len(rows))
	for n, r := range rows {
		for _, one := range r.rows(0) {
			all[n] = append(all[n], read(one))
		}
	}
	return all, err
}

// RevisionEntry is what a service wanted after one of its commits. Inputs are masked JSON.
type RevisionEntry struct {
	Number int
	Time   time.Time
	Cause
	Template, Inputs string
}

// RevisionsOf returns the newest revisions of each service, by its id.
func (e *Env) RevisionsOf(ctx context.Context, ids []string, limit int) ([][]RevisionEntry, error) {
	return readEach(ctx, e, ids, `
		MATCH (r:Revision {env: $env, serviceId: item}) USING INDEX SEEK r:Revision(env, serviceId, number) WHERE r.number > 0
		WITH r ORDER BY r.env DESC, r.serviceId DESC, r.number DESC LIMIT $limit
		RETURN collect([r.number, r.time, r.actor, r.run, r.detail, r.template, r.inputs])`, params{"limit": limit},
		func(r row) RevisionEntry {
			return RevisionEntry{r.int(0), r.time(1), Cause{Actor: r.text(2), Run: r.text(3), Detail: r.text(4)}, r.text(5), r.text(6)}
		})
}

// Problem is a want with the instance or the selection that has it.
type Problem struct {
	topology.Want
	Address topology.Address
}

// Cursor is where the problem stands in a list of them.
func (p Problem) Cursor() string {
	return strings.Join([]string{addressKey(p.Address), p.Requirement, string(p.Kind), p.Reason}, cursorSeparator)
}

// matchProblems is for the service named by the variable item, or for all if that is empty.
func matchProblems(all bool) string {
	service := "want.service = item"
	if all {
		service = "want.service IS NOT NULL"
	}
	return `MATCH (want:Want {env: $env}) USING INDEX SEEK want:Want(env, kind, service) WHERE want.kind IN $kinds AND ` + service + `
		MATCH (want)<-[:WANTS]-(i) WHERE want.key IS NOT NULL OR ` + isVisible("i") + `
		WITH DISTINCT [coalesce(want.key, i.key), coalesce(want.requirement, ''), want.kind, coalesce(want.reason, '')] AS problem`
}

func problemKinds(optional bool) []string {
	kinds := []string{string(topology.Unmet), string(topology.Misfit), string(topology.Waiting)}
	if optional {
		kinds = append(kinds, string(topology.Optional))
	}
	return kinds
}

// Problems returns a page, by address, for each service. One empty name stands for all services.
func (e *Env) Problems(ctx context.Context, services []string, optional bool, after string, limit int) ([][]Problem, error) {
	return readEach(ctx, e, services, matchProblems(services[0] == "")+`
		WHERE problem > $after WITH problem ORDER BY problem LIMIT $limit RETURN collect(problem)`,
		params{"kinds": problemKinds(optional), "after": strings.SplitN(after, cursorSeparator, 4), "limit": limit},
		func(r row) Problem {
			return Problem{topology.Want{Requirement: r.text(1), Kind: topology.WantKind(r.text(2)), Reason: r.text(3)}, parseKey(r.text(0))}
		})
}

// CountProblems counts those of a service, or with no name of all.
func (e *Env) CountProblems(ctx context.Context, service string, optional bool) (int, error) {
	return e.countMatches(ctx, "WITH $service AS item "+matchProblems(service == ""), params{"service": service, "kinds": problemKinds(optional)})
}

// CatalogEntry is what the catalog says of a template without loading it.
type CatalogEntry struct {
	Digest, Name, Version, Description, Substitutes string
	Added                                           time.Time
}

// Cursor is where the entry stands in the catalog.
func (c *CatalogEntry) Cursor() string {
	return c.Added.Format(time.RFC3339Nano) + cursorSeparator + c.Digest
}

// CatalogFilter chooses templates. An empty field tests nothing.
type CatalogFilter struct {
	Name string
	// Digests may be cut short.
	Digests []string
}

func (f CatalogFilter) match() (string, params) {
	return `
		UNWIND $digests AS digest
		MATCH (t:Template {env: $env}) USING INDEX SEEK t:Template(env, digest)
		WHERE t.digest STARTS WITH digest AND t.base IS NULL AND $name IN ['', t.name]`,
		params{"digests": orAll(f.Digests), "name": f.Name}
}

func orAll(prefixes []string) []string {
	if len(prefixes) == 0 {
		return []string{""}
	}
	return distinct(prefixes)
}

// Catalog returns a page of templates, the newest first.
func (e *Env) Catalog(ctx context.Context, f CatalogFilter, after string, limit int) ([]*CatalogEntry, error) {
	match, p := f.match()
	if after != "" {
		moment, digest, _ := strings.Cut(after, cursorSeparator)
		added, err := time.Parse(time.RFC3339Nano, moment)
		if err != nil {
			return nil, errCursor()
		}
		match += " AND [t.added.epochSeconds, t.added.nanosecond, t.digest] < $after"
		p["after"] = []any{added.Unix(), added.Nanosecond(), digest}
	}
	p["limit"] = limit
	rows, err := e.read(ctx, match+`
		RETURN t.digest, t.name, t.version, t.description, t.substitutes, t.added ORDER BY t.added DESC, t.digest DESC LIMIT $limit`, p)
	entries := make([]*CatalogEntry, len(rows))
	for n, r := range rows {
		entries[n] = &CatalogEntry{r.text(0), r.text(1), r.text(2), r.text(3), r.text(4), r.time(5)}
	}
	return entries, err
}

// CountCatalog counts them on all pages.
func (e *Env) CountCatalog(ctx context.Context, f CatalogFilter) (int, error) {
	match, p := f.match()
	return e.countMatches(ctx, match, p)
}

// Deployments returns the names of the services that use each template.
func (e *Env) Deployments(ctx context.Context, digests []string) ([][]string, error) {
	return readEach(ctx, e, digests, `
		MATCH (t:Template {env: $env, digest: item}) USING INDEX SEEK t:Template(env, digest) MATCH (t)<-[:DEPLOYS]-(s)
		WITH s ORDER BY s.name RETURN collect([s.name])`, params{}, func(r row) string { return r.text(0) })
}

// LastRuns returns each service's most recent run, or nil.
func (e *Env) LastRuns(ctx context.Context, services []string) ([]*topology.Run, error) {
	found, err := readEach(ctx, e, services, `
		MATCH (r:Run {env: $env, service: item}) USING INDEX SEEK r:Run(env, service, id) WHERE r.id IS NOT NULL
		WITH r ORDER BY r.env DESC, r.service DESC, r.id DESC LIMIT 1 RETURN collect(`+runColumns+")", params{}, func(r row) row { return r })
	runs := make([]*topology.Run, len(found))
	for n := 0; n < len(found) && err == nil; n++ {
		if len(found[n]) > 0 {
			runs[n], err = decodeRun(found[n][0])
		}
	}
	return runs, err
}
