package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/inventory/internal/matcher"
)

const (
	// maxFlatIndexes is how many flat keys of one database get an index for one use, since each slows
	// the writes of the instances that have its key.
	maxFlatIndexes = 32
	// slowSearch is how long a search may take before the store looks at whether it needs an index.
	slowSearch = 2 * time.Millisecond
	// longScan is how many instances past its page a search must read to need one.
	longScan = 2000
	// indexingPause is how long it takes before the same search is looked at again.
	indexingPause = 10 * time.Second
	// maxIndexing is how many searches may be looked at, or wait for it, in one such pause.
	maxIndexing = 64
)

// indexUse is what an index on a flat key is for, and starts its name.
type indexUse string

const (
	// forMatches ranks the offered instances within each value.
	forMatches indexUse = "filter"
	// forLists has all instances by address within each value. Unlike a rank, that holds still under a reader.
	forLists indexUse = "list"
)

// keys are those of the index on a flat key or, with none, of the fixed index that it extends.
func (u indexUse) keys(flatKey string) []string {
	keys := []string{"env", "offer", "dependents", "key"}
	if u == forLists {
		keys = []string{"env", "shape", "key"}
	}
	if flatKey == "" {
		return keys
	}
	return slices.Insert(keys, 2, "`"+flatKey+"`")
}

type flatIndex struct {
	use indexUse
	key string
}

func (x flatIndex) name() string {
	sum := sha256.Sum256([]byte(x.key))
	return fmt.Sprintf("%s_%x", x.use, sum[:8])
}

// filterIndexes are the indexes that the store makes by itself, on the keys that filters test.
type filterIndexes struct {
	mutex sync.Mutex
	// online were ready when the database was last asked.
	online []flatIndex
	listed time.Time
	// considered says when each search was last looked at.
	considered map[[sha256.Size]byte]time.Time
	// building admits one goroutine at a time to the database's schema.
	building sync.Mutex
	running  sync.WaitGroup
}

func (f *filterIndexes) serve(use indexUse, choice matcher.Choice) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return !slices.ContainsFunc(choice, func(seek matcher.Seek) bool { return !slices.Contains(f.online, flatIndex{use, seek.Key}) })
}

// isStale reports, once a minute, that an operator may have dropped an index that is in use.
func (f *filterIndexes) isStale() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	stale := len(f.online) > 0 && time.Since(f.listed) > time.Minute
	if stale {
		f.listed = time.Now()
	}
	return stale
}

// admit reports whether a search, by a text that tells it from others, is due to be looked at.
func (f *filterIndexes) admit(search string) bool {
	id := sha256.Sum256([]byte(search))
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for old, at := range f.considered {
		if time.Since(at) > indexingPause {
			delete(f.considered, old)
		}
	}
	if _, recent := f.considered[id]; recent || len(f.considered) >= maxIndexing {
		return false
	}
	if f.considered == nil {
		f.considered = map[[sha256.Size]byte]time.Time{}
	}
	f.considered[id] = time.Now()
	return true
}

// tendIndexes runs work in the background if it is due. That is also how this process learns of the
// indexes that another has made, or an operator has dropped.
func (e *Env) tendIndexes(ctx context.Context, due bool, work func(context.Context) error) {
	f := &e.store.filters
	stale := f.isStale()
	if !stale && !due {
		return
	}
	ctx, _ = CountRoundTrips(withTimeout(context.WithoutCancel(ctx), time.Hour)) // not to be counted as the caller's
	f.running.Go(func() {
		f.building.Lock()
		defer f.building.Unlock()
		var err error
		if stale {
			_, err = e.store.listFlatIndexes(ctx)
		}
		if due && err == nil {
			err = work(ctx)
		}
		if failureCode(err) != "" { // an outage, or the store's closing, is reported elsewhere
			slog.WarnContext(ctx, "an index for a filter was not made", "environment", e.name, "error", err)
		}
	})
}

// considerIndexing gives the keys of a slow search their indexes, if it is slow for want of them.
func (e *Env) considerIndexing(ctx context.Context, search *matcher.Search) {
	f := &e.store.filters
	lacking := func(branch matcher.Branch) bool {
		return slices.ContainsFunc(branch.Choices, func(choice matcher.Choice) bool { return !f.serve(forMatches, choice) })
	}
	due := slices.ContainsFunc(search.Branches, lacking) && f.admit(fmt.Sprint(e.name, search.Branches, search.Parameters))
	first := *search
	first.After = nil
	q := newCandidateQuery(&first)
	e.tendIndexes(ctx, due, func(ctx context.Context) (err error) {
		for n, branch := range q.Branches {
			if err == nil && lacking(branch) {
				err = e.indexBranch(ctx, q, n)
			}
		}
		return err
	})
}

func (e *Env) indexBranch(ctx context.Context, q *candidateQuery, branch int) error {
	// A branch needs indexes if a long stretch of one shape's ranking does not fill a page.
	q.params["window"] = longScan + 2*q.Limit
	rows, err := e.read(ctx, q.eachShape(branch)+` CALL (shape) {
			`+matchOffered(matcher.Seek{}, "i.dependents >= 0 AND i.key IS NOT NULL")+`
			WITH i ORDER BY i.env, i.offer, i.dependents, i.key LIMIT $window
			RETURN count(i) AS read, count(CASE WHEN `+q.Branches[branch].Cypher+` THEN 1 END) AS passed
		} WITH read, passed WHERE read = $window AND passed < $limit RETURN true LIMIT 1`, q.params)
	if len(rows) == 0 {
		return err
	}
	return e.store.indexSeeks(ctx, forMatches, slices.Concat(q.Branches[branch].Choices...))
}

// considerListing gives the keys of a choice their indexes, if the shapes have enough instances to need them.
func (e *Env) considerListing(ctx context.Context, shapes []string, choice matcher.Choice) {
	f := &e.store.filters
	due := !f.serve(forLists, choice) && f.admit(fmt.Sprint(e.name, shapes, choice))
	e.tendIndexes(ctx, due, func(ctx context.Context) error {
		rows, err := e.read(ctx, "UNWIND $shapes AS shape "+matchOfShape(isVisible("i"))+" RETURN true SKIP $enough - 1 LIMIT 1",
			params{"shapes": shapes, "enough": longScan})
		if len(rows) == 0 {
			return err
		}
		return e.store.indexSeeks(ctx, forLists, choice)
	})
}

// indexSeeks makes each seek's index, unless there are too many, and waits until they are ready.
func (s *Store) indexSeeks(ctx context.Context, use indexUse, seeks []matcher.Seek) error {
	for _, seek := range seeks {
		all, err := s.listFlatIndexes(ctx)
		if err != nil {
			return err
		}
		x := flatIndex{use, seek.Key}
		if others := slices.DeleteFunc(all, func(other flatIndex) bool { return other.use != use || other == x }); len(others) >= maxFlatIndexes {
			continue
		}
		if err := s.build(ctx, []index{{name: x.name(), label: "Instance", keys: strings.Join(use.keys(x.key), ", ")}}); err != nil {
			return err
		}
	}
	_, err := s.listFlatIndexes(ctx)
	return err
}

// listFlatIndexes returns them all, and notes those that are ready.
func (s *Store) listFlatIndexes(ctx context.Context) (all []flatIndex, err error) {
	rows, err := s.read(ctx, `
		SHOW RANGE INDEXES YIELD name, properties, state WHERE split(name, '_')[0] IN $uses
		RETURN split(name, '_')[0], properties[2], state = 'ONLINE'`, params{"uses": []indexUse{forMatches, forLists}})
	if err != nil {
		return nil, err
	}
	var online []flatIndex
	for _, r := range rows {
		x := flatIndex{indexUse(r.text(0)), r.text(1)}
		if all = append(all, x); r.bool(2) {
			online = append(online, x)
		}
	}
	s.filters.mutex.Lock()
	defer s.filters.mutex.Unlock()
	s.filters.online, s.filters.listed = online, time.Now()
	return all, nil
}
