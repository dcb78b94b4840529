// Package graph is the GraphQL schema, the Go form of its types, and the code that gqlgen generates
// to execute it. The package resolvers gives the answers.
package graph

//go:generate go tool gqlgen generate
//go:generate gofmt -w -r "graphql.MarshalSliceConcurrently(c, n, w, p, f) -> marshalList(c, n, f)" exec_gen.go
//go:generate gofmt -w -r "graphql.NewDeferredGroup(c) -> nothingDeferred()" exec_gen.go
//go:generate gofmt -w -r "gqlparser.MustLoadSchema(sources...) -> onFirstUse(gqlparser.MustLoadSchema, sources)" exec_gen.go
//go:generate gofmt -w -r "parsedSchema -> parsedSchema()" exec_gen.go

import (
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
)

// onFirstUse puts off parsing the schema, which every client command would otherwise do as it starts.
func onFirstUse(load func(...*ast.Source) *ast.Schema, sources []*ast.Source) func() *ast.Schema {
	return sync.OnceValue(func() *ast.Schema {
		schema := load(sources...)
		delete(schema.Directives, "defer") // built into the parser, but no transport here sends an answer in parts
		return schema
	})
}

// nothingDeferred spares each object the path and the second set of fields that @defer would need.
func nothingDeferred() graphql.DeferredGroup { return graphql.DeferredGroup{} }
