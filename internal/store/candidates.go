package store

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

var _ matcher.Inventory = (*Env)(nil)

// Instantiated returns the types that have had an instance, in the order of their digests.
func (e *Env) Instantiated(ctx context.Context) ([]*tosca.Shape, error) {
	rows, err := e.read(ctx, `
		MATCH (t:Type {env: $env}) USING INDEX SEEK t:Type(env, digest) WHERE t.digest IS NOT NULL AND t.instantiated
		RETURN collect(t.digest)`, nil)
	if err != nil {
		return nil, err
	}
	digests := distinct(rows[0].texts(0))
	byDigest, err := e.Shapes(ctx, digests)
	shapes := make([]*tosca.Shape, len(digests))
	for n, digest := range digests {
		shapes[n] = byDigest[digest]
	}
	return shapes, err
}

// Search finds candidates, without their Outgoing. Which indexes exist changes its cost, never its result.
func (e *Env) Search(ctx context.Context, search *matcher.Search) (matcher.Page, error) {
	began, q := time.Now(), newCandidateQuery(search)
	routes, err := e.chooseRoutes(ctx, q)
	if err != nil {
		return matcher.Page{}, err
	}
	statement := q.statement(routes)
	// Its best plan depends on the size of the graph, so it is not planned once.
	rows, err := collected(e.store.read(ctx, statement, e.scoped(q.params)))
	if err != nil {
		return matcher.Page{}, err
	}
	if q.ranked() && time.Since(began) > slowSearch {
		e.considerIndexing(ctx, search)
	}
	instances, err := e.decodeInstances(ctx, rows)
	return matcher.Page{Instances: instances, Cypher: statement, Parameters: q.params}, err
}

// Tally counts instances by the integer that their branch's Cypher gives.
func (e *Env) Tally(ctx context.Context, search *matcher.Search) (map[int]int, error) {
	q := newCandidateQuery(search)
	arms := make([]string, len(search.Branches))
	for n, branch := range search.Branches {
		arms[n] = q.eachShape(n) + " " + q.unranked() + " WITH i WHERE " + q.among() + " RETURN " + branch.Cypher + " AS stage"
	}
	rows, err := e.read(ctx, "CALL () {\n"+strings.Join(arms, "\nUNION ALL\n")+"\n} RETURN stage, count(*)", q.params)
	tally := make(map[int]int, len(rows))
	for _, r := range rows {
		tally[r.int(0)] = r.int(1)
	}
	return tally, err
}

// CountWithheld takes one index's count from another's, which is several times faster than reading nodes.
func (e *Env) CountWithheld(ctx context.Context, service string, shapes []string) (int, error) {
	const foreign = " AND NOT i.key STARTS WITH $own"
	rows, err := e.read(ctx, `
		UNWIND $shapes AS shape
		RETURN sum(COUNT { `+matchOfShape(isVisible("i")+foreign)+` } - COUNT { `+matchOffered(matcher.Seek{}, anyRank+foreign)+` })`,
		params{"shapes": shapes, "own": serviceKeyPrefix(service)})
	if err != nil {
		return 0, err
	}
	return rows[0].int(0), nil
}

// candidateQuery writes the statements of one search.
type candidateQuery struct {
	*matcher.Search
	params params
}

func newCandidateQuery(search *matcher.Search) *candidateQuery {
	q := &candidateQuery{search, params{"limit": search.Limit, "own": serviceKeyPrefix(search.Service)}}
	maps.Copy(q.params, search.Parameters)
	if search.Path != "" {
		q.params["own"] = nodeKeyPrefix(search.Service, search.Path)
	}
	for n, branch := range search.Branches {
		q.params["shapes"+strconv.Itoa(n)] = branch.Shapes
	}
	if search.Only != nil {
		q.params["only"] = search.Only
	}
	if len(search.Except) > 0 {
		q.params["except"] = search.Except
	}
	if search.After != nil {
		q.params["afterKey"], q.params["afterDependents"] = addressKey(search.After.Address), search.After.Dependents
	}
	return q
}

// ranked reports whether the ranking index, or an index that extends it, answers the search.
func (q *candidateQuery) ranked() bool {
	return q.Among == matcher.Offered && q.Order != matcher.Unranked && q.Only == nil
}

func (q *candidateQuery) eachShape(branch int) string {
	return "UNWIND $shapes" + strconv.Itoa(branch) + " AS shape"
}

// statement reads a page from each branch, shape, seek and stretch, and keeps the best of them all.
// A branch with no route is read in the order of the ranking.
func (q *candidateQuery) statement(routes []matcher.Choice) string {
	var arms []string
	for n, branch := range q.Branches {
		arm := func(match, before, after string) {
			arms = append(arms, "  "+q.eachShape(n)+" CALL (shape) {\n    "+match+"\n    WITH i"+before+
				"\n    WITH i WHERE "+q.among()+" AND "+branch.Cypher+"\n    RETURN i"+after+" LIMIT $limit\n  } RETURN i")
		}
		switch {
		case q.Order == matcher.Unranked && q.Only == nil:
			arm(q.unranked(), " ORDER BY i.env, i.shape, i.key", "")
		case !q.ranked():
			arm(q.unranked(), "", q.orderBy())
		default:
			q.rankedArms(routes[n], arm)
		}
	}
	return "CALL () {\n" + strings.Join(arms, "\n  UNION\n") + "\n}\nWITH i" + q.orderBy() + " LIMIT $limit" + returnAll(instanceColumns("i"))
}

func (q *candidateQuery) rankedArms(route matcher.Choice, arm func(match, before, after string)) {
	if route == nil {
		route = matcher.Choice{{Equality: true}}
	}
	for _, seek := range route {
		if !seek.Equality {
			arm(matchOffered(seek, anyRank+q.afterCursor()), "", q.orderBy())
			continue
		}
		for _, s := range q.stretches() {
			if s.ordered {
				arm(matchOffered(seek, s.where), " ORDER BY i."+strings.Join(forMatches.keys(seek.Key), ", i."), "")
			} else {
				arm(matchOffered(seek, s.where), "", q.orderBy())
			}
		}
	}
}

// anyRank is there because a composite index serves only a query that tests all its keys.
const anyRank = "i.dependents IS NOT NULL AND i.key IS NOT NULL"

func matchOffered(seek matcher.Seek, where string) string {
	if seek.Key != "" {
		where = seek.Cypher + " AND " + where
	}
	return "MATCH (i:Instance {env: $env, offer: shape}) USING INDEX SEEK i:Instance(" + strings.Join(forMatches.keys(seek.Key), ", ") + ") WHERE " + where
}

// stretch is a range of the ranking index. It is ordered if the index holds it in the search's order.
type stretch struct {
	where   string
	ordered bool
}

// stretches cover what comes after the cursor.
func (q *candidateQuery) stretches() (stretches []stretch) {
	const anyKey = " AND i.key IS NOT NULL"
	if q.After != nil {
		stretches = append(stretches, stretch{"i.dependents = $afterDependents AND i.key > $afterKey", true})
	}
	switch {
	case q.Order == matcher.FewestDependents && q.After == nil:
		return []stretch{{"i.dependents >= 0" + anyKey, true}}
	case q.Order == matcher.FewestDependents:
		return append(stretches, stretch{"i.dependents > $afterDependents" + anyKey, true})
	case q.After == nil:
		return []stretch{{"i.dependents > 0" + anyKey, false}, {"i.dependents = 0" + anyKey, true}}
	case q.After.Dependents == 0:
		return stretches
	default:
		return append(stretches, stretch{"0 < i.dependents < $afterDependents" + anyKey, false}, stretch{"i.dependents = 0" + anyKey, true})
	}
}

// unranked binds i to the instances of a shape, through keys that never change.
func (q *candidateQuery) unranked() string {
	if q.Only != nil {
		return "UNWIND $only AS id " + matchInstance + " WHERE i.shape = shape AND " + isVisible("i") + q.afterCursor()
	}
	where := isVisible("i")
	if q.Among == matcher.Own {
		where = "i.key STARTS WITH $own"
	}
	return matchOfShape(where + q.afterCursor())
}

func matchOfShape(where string) string {
	return "MATCH (i:Instance {env: $env, shape: shape}) USING INDEX SEEK i:Instance(env, shape, key) WHERE " + where
}

// afterCursor adds to a condition.
func (q *candidateQuery) afterCursor() string {
	const tie = " OR i.dependents = $afterDependents AND i.key > $afterKey)"
	switch {
	case q.After == nil:
		return ""
	case q.Order == matcher.FewestDependents:
		return " AND (i.dependents > $afterDependents" + tie
	case q.Order == matcher.MostDependents:
		return " AND (i.dependents < $afterDependents" + tie
	default:
		return " AND i.key > $afterKey"
	}
}

func (q *candidateQuery) orderBy() string {
	switch q.Order {
	case matcher.FewestDependents:
		return " ORDER BY i.dependents, i.key"
	case matcher.MostDependents:
		return " ORDER BY i.dependents DESC, i.key"
	default:
		return " ORDER BY i.key"
	}
}

// among is the condition that i is in the part of the inventory that is searched.
func (q *candidateQuery) among() string {
	tests := []string{"NOT i.key STARTS WITH $own"}
	switch {
	case q.Among == matcher.Own:
		tests = []string{"i.key STARTS WITH $own"}
		for _, flag := range []topology.Flags{topology.Leaving, topology.Cordoned, topology.Unhealthy} {
			tests = append(tests, "NOT "+hasFlag("i", flag))
		}
	case q.Among == matcher.Withheld:
		tests = append(tests, "i.offer IS NULL")
	case !q.ranked():
		tests = append(tests, "i.offer IS NOT NULL")
	}
	if len(q.Except) > 0 {
		tests = append(tests, "NOT i.id IN $except")
	}
	return strings.Join(tests, " AND ")
}

// narrowBound is how many more index entries than a page a choice may hold and still be narrow.
// At a million instances it about equals what the ranking must be read for, to find as many.
const narrowBound = 1000

// chooseRoutes picks for each branch the indexes to read. Seeks for one value come in the order of
// the ranking, however many they find. Others must be sorted, so they are taken only if narrow,
// which costs a round trip to learn.
func (e *Env) chooseRoutes(ctx context.Context, q *candidateQuery) ([]matcher.Choice, error) {
	routes := make([]matcher.Choice, len(q.Branches))
	if !q.ranked() {
		return routes, nil
	}
	usable := make([][]matcher.Choice, len(q.Branches))
	var probes []string
	for n, branch := range q.Branches {
		usable[n] = slices.DeleteFunc(slices.Clone(branch.Choices), func(c matcher.Choice) bool { return !e.store.filters.serve(forMatches, c) })
		if first := slices.IndexFunc(usable[n], isOrdered); first >= 0 {
			if routes[n] = usable[n][first]; len(usable[n]) == 1 {
				usable[n] = nil
			}
		}
		for _, choice := range usable[n] {
			probes = append(probes, q.probe(n, choice))
		}
	}
	if len(probes) == 0 {
		return routes, nil
	}
	bound, p := narrowBound+q.Limit, maps.Clone(q.params)
	p["bound"] = bound
	rows, err := e.read(ctx, "RETURN ["+strings.Join(probes, ",\n")+"]", p)
	if err != nil {
		return nil, err
	}
	column := 0
	for n, choices := range usable {
		least := math.MaxInt
		for _, choice := range choices {
			if size := rows[0].list(0).int(column); size < min(bound, least) {
				routes[n], least = choice, size
			}
			column++
		}
	}
	return routes, nil
}

func isOrdered(choice matcher.Choice) bool {
	return !slices.ContainsFunc(choice, func(seek matcher.Seek) bool { return !seek.Equality })
}

// probe counts a choice's index entries, up to a bound.
func (q *candidateQuery) probe(branch int, choice matcher.Choice) string {
	counts := make([]string, len(choice))
	for n, seek := range choice {
		counts[n] = "COUNT { " + q.eachShape(branch) + " " + matchOffered(seek, anyRank) + " RETURN i LIMIT $bound }"
	}
	return strings.Join(counts, " + ")
}
