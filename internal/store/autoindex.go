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
	// MaxFilterIndexes is how many flat keys of one database get an index, since each slows the
	// writes of the instances that have its key.
	MaxFilterIndexes = 32

	filterIndexPrefix = "filter_"
	// slowSearch is how long a search may take before the store looks at whether it needs an index.
	slowSearch = 2 * time.Millisecond
	// longScan is how many candidates past its page a search must read to need one.
	longScan = 2000
	// indexingPause is how long it takes before the same search is looked at again.
	indexingPause = 10 * time.Second
	// maxIndexing is how many searches may be looked at, or wait for it, in one such pause.
	maxIndexing = 64
)

// filterIndexes are the indexes that the store makes by itself, on the keys that filters test.
type filterIndexes struct {
	mutex sync.Mutex
	// online are the flat keys whose indexes were ready when the database was last asked.
	online []string
	listed time.Time
	// considered says when each search was last looked at.
	considered map[[sha256.Size]byte]time.Time
	// building admits one goroutine at a time to the database's schema.
	building sync.Mutex
	running  sync.WaitGroup
}

func (f *filterIndexes) serve(choice matcher.Choice) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return !slices.ContainsFunc(choice, func(seek matcher.Seek) bool { return !slices.Contains(f.online, seek.Key) })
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

// admit reports whether a search is due to be looked at.
func (f *filterIndexes) admit(env string, search *matcher.Search) bool {
	id := sha256.Sum256(fmt.Append(nil, env, search.Branches, search.Parameters))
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

// considerIndexing gives the keys of a slow search their indexes, in the background, if it is slow
// for want of them. That is also how this process learns of indexes that another has made.
func (e *Env) considerIndexing(ctx context.Context, search *matcher.Search) {
	f := &e.store.filters
	lacking := func(branch matcher.Branch) bool {
		return slices.ContainsFunc(branch.Choices, func(choice matcher.Choice) bool { return !f.serve(choice) })
	}
	stale := f.isStale()
	if !stale && (!slices.ContainsFunc(search.Branches, lacking) || !f.admit(e.name, search)) {
		return
	}
	first := *search
	first.After = nil
	q := newCandidateQuery(&first)
	ctx, _ = CountRoundTrips(withTimeout(context.WithoutCancel(ctx), time.Hour)) // not to be counted as the caller's
	f.running.Go(func() {
		f.building.Lock()
		defer f.building.Unlock()
		var err error
		if stale {
			_, err = e.store.listFilterIndexes(ctx)
		}
		for n, branch := range q.Branches {
			if err == nil && lacking(branch) {
				err = e.indexBranch(ctx, q, n)
			}
		}
		if failureCode(err) != "" { // an outage, or the store's closing, is reported elsewhere
			slog.WarnContext(ctx, "an index for a filter was not made", "environment", e.name, "error", err)
		}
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
	for _, choice := range q.Branches[branch].Choices {
		for _, seek := range choice {
			if err := e.store.indexKey(ctx, seek.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

func filterIndexName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s%x", filterIndexPrefix, sum[:8])
}

// indexKey makes a flat key's index, unless there are too many, and waits until it is ready.
func (s *Store) indexKey(ctx context.Context, key string) error {
	keys, err := s.listFilterIndexes(ctx)
	if err != nil || len(keys) >= MaxFilterIndexes && !slices.Contains(keys, key) {
		return err
	}
	x := index{name: filterIndexName(key), label: "Instance", keys: strings.Join(rankKeys(key), ", ")}
	if err := s.build(ctx, []index{x}); err != nil {
		return err
	}
	_, err = s.listFilterIndexes(ctx)
	return err
}

// listFilterIndexes returns the keys that have an index, and notes those whose index is ready.
func (s *Store) listFilterIndexes(ctx context.Context) (keys []string, err error) {
	rows, err := s.read(ctx, `
		SHOW RANGE INDEXES YIELD name, properties, state WHERE name STARTS WITH $prefix
		RETURN properties[2], state = 'ONLINE'`, params{"prefix": filterIndexPrefix})
	if err != nil {
		return nil, err
	}
	var online []string
	for _, r := range rows {
		if keys = append(keys, r.text(0)); r.bool(1) {
			online = append(online, r.text(0))
		}
	}
	s.filters.mutex.Lock()
	defer s.filters.mutex.Unlock()
	s.filters.online, s.filters.listed = online, time.Now()
	return keys, nil
}
