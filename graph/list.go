package graph

import (
	"bytes"
	"context"
	"runtime"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
)

const (
	// longList is the length from which a list is worth sharing among cores.
	longList   = 32
	maxWorkers = 4
)

// marshalList stands in for gqlgen's goroutine for each entry. The first entry that needs the database
// reads for all of them, so it goes alone, and the rest need no more goroutines than there are cores.
func marshalList(ctx context.Context, n int, marshal func(context.Context, int) graphql.Marshaler) graphql.Array {
	entries := make(graphql.Array, n)
	entry := func(i int) graphql.Marshaler {
		return marshal(graphql.WithFieldContext(ctx, &graphql.FieldContext{Index: &i}), i)
	}
	if n < longList {
		for i := range entries {
			entries[i] = entry(i)
		}
		return entries
	}
	entries[0] = entry(0)
	var taken atomic.Int64
	graphql.MarshalSliceConcurrently(ctx, min(runtime.GOMAXPROCS(0), maxWorkers), 0, false, func(context.Context, int) graphql.Marshaler {
		// An entry is written out at once, since its text is a small part of what gqlgen builds for it.
		var text bytes.Buffer
		for i := int(taken.Add(1)); i < n; i = int(taken.Add(1)) {
			if entries[i] = entry(i); entries[i] != graphql.Null {
				text.Reset()
				entries[i].MarshalGQL(&text)
				entries[i] = JSON(text.String())
			}
		}
		return graphql.Null
	})
	return entries
}
