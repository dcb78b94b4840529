package store

import (
	"context"
	"math"
	"slices"
	"strings"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Within is a part of an environment whose instances' keys all start alike. Empty is the whole.
type Within string

// InService is a service, or with no name the environment.
func InService(name string) Within {
	if name == "" {
		return ""
	}
	return Within(serviceKeyPrefix(name))
}

// Inside is what implements a substituted instance, at any depth.
func Inside(outer topology.Address) Within {
	return Within(serviceKeyPrefix(outer.Service) + string(outer.Inner("")))
}

// bounds are the least key in it that is past another, and a key above all in it.
func (w Within) bounds(after string) []string {
	from, to := firstKey, "\U0010FFFF"
	if w != "" {
		from, to = max(from, string(w)), string(w)+to
	}
	return []string{max(from, after+"\x00"), to}
}

// Listing asks for a page of instances from each of some parts of the environment.
type Listing struct {
	Filter *Filter
	// Within is the whole environment if it is left out.
	Within []Within
	// Order is by address if it is left out. With one, Within must be the whole.
	Order *Order
	// After is the Cursor of an instance, or empty.
	After string
	Limit int
	Look  Look
}

// Cursor is where the instance stands in the list that found it.
func (f *Found) Cursor() string {
	if f.rank == "" {
		return f.Key
	}
	return f.Key + cursorSeparator + f.rank
}

// search is a filter made ready for statements.
type search struct {
	*translation
	filter    *Filter
	condition string
	// Only these can pass: a service's instances, and unless nil those of some types or at some keys.
	service      Within
	shapes, keys []string
	// route, unless nil, finds in indexes on values all instances of those types that can pass.
	route matcher.Choice
}

func (e *Env) newSearch(ctx context.Context, b binder, f *Filter) (s *search, err error) {
	s = &search{translation: &translation{binder: b, choices: map[*tosca.Expr][]matcher.Choice{}}, filter: f}
	if f.needsTypes() {
		if s.types, err = e.Instantiated(ctx); err != nil {
			return nil, err
		}
		s.compiler = matcher.NewCompiler(s.types, b)
	}
	s.condition = s.translation.condition(f, "i", false)
	var choices []matcher.Choice
	f.conjuncts(func(part *Filter) {
		choices = append(choices, s.choices[part.Condition]...)
		if part.Service != nil {
			s.service = InService(*part.Service)
		}
		if part.Addresses != nil {
			s.keys = append([]string{}, addressKeys(part.Addresses)...)
		}
		if part.Type != nil || part.CapabilityType != nil {
			s.shapes = digestsWhere(s.types, part.admits)
		}
	})
	// Only within one value does an index keep the order of keys, in which a page can stop early.
	if n := slices.IndexFunc(choices, isOrdered); n >= 0 && s.keys == nil && s.err == nil {
		e.chooseRoute(ctx, s, choices[n])
	}
	return s, s.err
}

// chooseRoute takes a choice if its indexes are there, and otherwise has them made if they are worth it.
func (e *Env) chooseRoute(ctx context.Context, s *search, choice matcher.Choice) {
	shapes := s.shapes
	if shapes == nil {
		shapes = digestsWhere(s.types, func(*tosca.Shape) bool { return true })
	}
	if e.store.filters.serve(forLists, choice) {
		s.route, s.shapes = choice, shapes
	}
	e.considerListing(ctx, shapes, choice)
}

// allBounds are those of each part of the environment, or with none of the whole.
func (s *search) allBounds(parts []Within, after string) [][]string {
	if parts == nil {
		parts = []Within{""}
	}
	own, all := s.service.bounds(""), make([][]string, len(parts))
	for n, part := range parts {
		outer := part.bounds(after)
		all[n] = []string{max(outer[0], own[0]), min(outer[1], own[1])}
	}
	return all
}

// match is clauses that bind i to each instance that may pass, among the keys that the variable bounds
// spans. With first, only the first $limit by key are bound, and no more are read.
func (s *search) match(first bool) string {
	// The planner must seek the bounds, and not some other test of the key that the condition has.
	where := " WHERE i.key >= bounds[0] AND i.key < bounds[1] AND coalesce(" + s.condition + ", false)"
	firstBy := func(order string) string {
		if first {
			return " WITH i ORDER BY " + order + " LIMIT $limit"
		}
		return ""
	}
	switch {
	case s.keys != nil:
		s.binder["only"] = s.keys
		return "UNWIND $only AS key " + matchKey + " WITH i, bounds" + where + firstBy("i.key")
	case s.shapes != nil:
		s.binder["shapes"] = s.shapes
		arm := func(flatKey, test string) string {
			keys := forLists.keys(flatKey)
			return "MATCH (i:Instance {env: $env, shape: shape}) USING INDEX SEEK i:Instance(" + strings.Join(keys, ", ") + ")" + where + test +
				firstBy("i."+strings.Join(keys, ", i.")) + " RETURN i"
		}
		var arms []string
		for _, seek := range s.route {
			arms = append(arms, arm(seek.Key, " AND "+seek.Cypher))
		}
		if arms == nil {
			arms = []string{arm("", "")}
		}
		return "UNWIND $shapes AS shape CALL (shape, bounds) { " + strings.Join(distinct(arms), " UNION ") + " }" + firstBy("i.key")
	default:
		return "MATCH (i:Instance {env: $env}) USING INDEX SEEK i:Instance(env, key)" + where + firstBy("i.env, i.key")
	}
}

// List returns a page for each of Within. That is one round trip unless the filter depends on types, or
// has a test that only the evaluator can make.
func (e *Env) List(ctx context.Context, l Listing) ([][]*Found, error) {
	if l.Order != nil {
		page, err := e.listInOrder(ctx, l)
		return [][]*Found{page}, err
	}
	if strings.Contains(l.After, cursorSeparator) {
		return nil, errCursor()
	}
	s, err := e.newSearch(ctx, binder{}, l.Filter)
	if err != nil {
		return nil, err
	}
	bounds := s.allBounds(l.Within, l.After)
	if !s.loose {
		return e.readPages(ctx, s, bounds, l.Limit, l.Look)
	}
	pages := make([][]*Found, len(bounds))
	err = e.scan(ctx, s, bounds, l.Limit, l.Look.Parts, func(n int, passed []*Found) bool {
		pages[n] = append(pages[n], passed[:min(len(passed), l.Limit-len(pages[n]))]...)
		return len(pages[n]) < l.Limit
	})
	return pages, err
}

// eachBounds starts a statement that has a row for each of $bounds, the nth.
const eachBounds = "UNWIND range(0, size($bounds) - 1) AS nth WITH nth, $bounds[nth] AS bounds "

// pages is the statement that reads a page within each of the bounds.
func (s *search) pages(bounds [][]string, limit int, look Look) string {
	s.binder["bounds"], s.binder["limit"], s.binder["fanOut"] = bounds, limit, look.fanOut(limit*len(bounds))
	return eachBounds + "CALL (bounds) { " + s.match(true) + " RETURN collect([" + look.columns("i") + "]) AS found }" + inPieces + ", nth"
}

func (e *Env) readPages(ctx context.Context, s *search, bounds [][]string, limit int, look Look) ([][]*Found, error) {
	rows, err := e.read(ctx, s.pages(bounds, limit, look), s.binder)
	if err != nil {
		return nil, err
	}
	pages := make([][]*Found, len(bounds))
	for _, r := range rows {
		pages[r.int(1)] = append(pages[r.int(1)], look.readAll(r.rows(0))...)
	}
	return pages, nil
}

// largestBatch is the most instances that a scan holds at once for one of its bounds.
const largestBatch = 10_000

// scan gives take, in growing batches, the instances that pass within each of the bounds, until it
// wants no more of those. It pages on keys, which never change.
func (e *Env) scan(ctx context.Context, s *search, bounds [][]string, expected int, parts Parts, take func(n int, passed []*Found) (more bool)) error {
	open := make([]int, len(bounds))
	for n := range open {
		open[n] = n
	}
	for batch := min(expected, largestBatch); len(open) > 0; batch = min(4*batch, largestBatch) {
		pages, err := e.readPages(ctx, s, bounds, batch, Look{Parts: parts | siftParts})
		if err != nil {
			return err
		}
		passed, err := e.siftPages(ctx, s.filter, pages)
		if err != nil {
			return err
		}
		var stillOpen []int
		var rest [][]string
		for at, page := range pages {
			if take(open[at], keepFound(page, func(f *Found) bool { return passed[f] })) && len(page) == batch {
				stillOpen, rest = append(stillOpen, open[at]), append(rest, []string{page[batch-1].Key + "\x00", bounds[at][1]})
			}
		}
		open, bounds = stillOpen, rest
	}
	return nil
}

func (e *Env) siftPages(ctx context.Context, f *Filter, pages [][]*Found) (map[*Found]bool, error) {
	var all []*Found
	for _, page := range pages {
		all = append(all, page...)
	}
	all, err := e.sift(ctx, f, all)
	passed := make(map[*Found]bool, len(all))
	for _, found := range all {
		passed[found] = true
	}
	return passed, err
}

// settle makes a search exact within some bounds. The evaluator sees only the instances that Cypher
// leaves in doubt, and those that pass are then named in the condition.
func (e *Env) settle(ctx context.Context, s *search, bounds [][]string) error {
	if !s.loose {
		return nil
	}
	certain, passed := s.translation.condition(s.filter, "i", true), []string{}
	s.condition += " AND " + negation(certain)
	err := e.scan(ctx, s, bounds, math.MaxInt, 0, func(_ int, found []*Found) bool {
		passed = append(passed, keysOf(found)...)
		return true
	})
	s.condition = "(" + certain + " OR i.key IN " + s.bind(passed) + ")"
	return err
}

// Count returns how many instances pass a filter within each part of the environment.
func (e *Env) Count(ctx context.Context, f *Filter, within ...Within) ([]int, error) {
	s, err := e.newSearch(ctx, binder{}, f)
	if err != nil {
		return nil, err
	}
	bounds := s.allBounds(within, "")
	if err := e.settle(ctx, s, bounds); err != nil {
		return nil, err
	}
	s.binder["bounds"] = bounds
	rows, err := e.read(ctx, eachBounds+"CALL (bounds) { "+s.match(false)+" RETURN count(i) AS total } RETURN total", s.binder)
	counts := make([]int, len(rows))
	for n, r := range rows {
		counts[n] = r.int(0)
	}
	return counts, err
}

// passing returns clauses that bind i to exactly the instances that pass a filter.
func (e *Env) passing(ctx context.Context, b binder, f *Filter) (string, error) {
	s, err := e.newSearch(ctx, b, f)
	if err != nil {
		return "", err
	}
	bounds := s.allBounds(nil, "")
	err = e.settle(ctx, s, bounds)
	return "WITH " + b.bind(bounds[0]) + " AS bounds " + s.match(false), err
}
