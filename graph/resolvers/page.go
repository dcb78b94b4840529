package resolvers

import (
	"cmp"
	"context"
	"encoding/base64"
	"math"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	defaultPage = 100
	// maxPage is the most entries on a page of a connection, and maxSlice in a list taken by offset.
	maxPage  = 1000
	maxSlice = 1_000_000
)

// window is the page that is asked for.
type window struct {
	first int
	after string
}

// limit is one more than the page, to tell whether more follow.
func (w window) limit() int { return w.first + 1 }

func bounded(name string, argument *int, fallback, most int) (int, error) {
	switch n := *cmp.Or(argument, &fallback); {
	case n < 0:
		return 0, invalid("`%s` cannot be negative", name)
	case n > most:
		return 0, topology.Refuse(topology.OverLimit, "`%s` may be up to %d", name, most)
	default:
		return n, nil
	}
}

func newWindow(first *int, after *string) (w window, err error) {
	cursor, err := base64.RawURLEncoding.DecodeString(given(after))
	if err != nil {
		return w, invalid("the cursor is not one that this list gave")
	}
	w.after = string(cursor)
	w.first, err = bounded("first", first, defaultPage, maxPage)
	return w, err
}

// checkPages bounds a read that cannot stop before it has a page for each of a cohort.
func checkPages(pages int, w window) error {
	if most := maxPage * maxPage; pages*w.first > most {
		return store.TooManyEntries(most)
	}
	return nil
}

func opaque(cursor string) string { return base64.RawURLEncoding.EncodeToString([]byte(cursor)) }

// cut returns what was read up to limit as the rows of the page, and whether more follow.
func cut[Row any](w window, rows []Row) ([]Row, bool) {
	return rows[:min(len(rows), w.first)], len(rows) > w.first
}

type counter = func(context.Context) (int, error)

// pageOf makes the page of a root field from rows that were read up to limit.
func pageOf[Row, Node any](w window, rows []Row, nodes func([]Row) []Node, cursor func(Row) string, count counter) *graph.Page[Node] {
	rows, more := cut(w, rows)
	return &graph.Page[Node]{Nodes: nodes(rows), More: more, Count: count, Cursor: func(n int) string { return opaque(cursor(rows[n])) }}
}

func sliceOf(first, offset *int) (from, size int, err error) {
	from, badOffset := bounded("offset", offset, 0, math.MaxInt32)
	size, err = bounded("first", first, maxPage, maxSlice)
	return from, size, cmp.Or(badOffset, err)
}

// slice is the part of a list that `first` and `offset` ask for.
func slice[T any](all []T, first, offset *int) ([]T, error) {
	from, size, err := sliceOf(first, offset)
	return all[min(len(all), from):min(len(all), from+size)], err
}
