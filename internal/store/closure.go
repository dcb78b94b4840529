package store

import (
	"context"
	"slices"
)

// Closure chooses a page, by address, of all that depends on an instance or that it depends on.
type Closure struct {
	// Dependents says which of the two.
	Dependents bool
	// After is a Key, or empty.
	After string
	Limit int
	// Look reads no Targets ahead.
	Look Look
}

// Reached is a page of a closure, and the size of the whole.
type Reached struct {
	Page  []*Found
	Total int
}

// statement walks from each start's seeds. DISTINCT straight after the pattern makes Neo4j walk breadth
// first and visit each instance once, so a mesh costs its edges and not its paths. That holds only for
// edges of one direction, and a substituted instance depends on its inner ones against the direction
// of IMPLEMENTS, so those are returned as further seeds.
func (c Closure) statement() string {
	// Whatever uses an inner instance uses the outer one, of which the inner ones are parts and no dependents.
	seed, walk, across := "MATCH (i)<-[:IMPLEMENTS*0..]-(seed) WHERE seed = i OR key = start.key", "<-[:"+uses+"*0..]-", "-[:IMPLEMENTS]->"
	outside := " AND NOT d.key STARTS WITH start.inside"
	if !c.Dependents {
		seed, walk, across, outside = "WITH i AS seed", "-[:"+uses+"*0..]->", "<-[:IMPLEMENTS]-", ""
	}
	return `
		UNWIND $starts AS start
		CALL (start) {
			UNWIND start.seeds AS key ` + matchKey + " " + seed + `
			MATCH (seed)` + walk + `(d) WITH DISTINCT d RETURN collect(d) AS reached
		}
		CALL (reached) { UNWIND reached AS d MATCH (d)` + across + `(other) RETURN collect(DISTINCT other.key) AS further }
		WITH start, further, [d IN reached WHERE d.key <> start.key AND ` + isVisible("d") + outside + `] AS listed
		CALL (listed) {
			UNWIND listed AS d WITH d WHERE d.key > $after WITH d ORDER BY d.key LIMIT $limit
			RETURN collect([` + Look{Parts: c.Look.Parts}.columns("d") + `]) AS page
		}
		RETURN start.n, further, size(listed), page`
}

// Reach returns a page of each instance's closure. It makes one round trip, and one more each time
// that the walk crosses a level of substitution.
func (e *Env) Reach(ctx context.Context, from []*Found, c Closure) ([]Reached, error) {
	reached := make([]Reached, len(from))
	seeds := make([][]string, len(from))
	var starts []params
	start := func(n int, more []string) {
		seeds[n] = slices.Compact(slices.Sorted(slices.Values(append(seeds[n], more...))))
		starts = append(starts, params{"n": n, "key": from[n].Key, "inside": string(Inside(from[n].Address())), "seeds": seeds[n]})
	}
	for n, f := range from {
		start(n, []string{f.Key})
	}
	for len(starts) > 0 {
		rows, err := e.read(ctx, c.statement(), params{"starts": starts, "after": c.After, "limit": c.Limit})
		if err != nil {
			return nil, err
		}
		starts = nil
		for _, r := range rows {
			n, further := r.int(0), r.texts(1)
			reached[n] = Reached{Look{Parts: c.Look.Parts}.readAll(r.rows(3)), r.int(2)}
			unwalked := func(key string) bool { _, walked := slices.BinarySearch(seeds[n], key); return !walked }
			if slices.ContainsFunc(further, unwalked) {
				start(n, further)
			}
		}
	}
	return reached, nil
}
