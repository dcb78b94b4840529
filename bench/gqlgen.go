package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/graph"
)

const gqlgenName = "floor: gqlgen"

// readyAnswer answers the two questions from memory. What is left to time is gqlgen's own work, with
// no database and no HTTP.
type readyAnswer struct {
	graph.ResolverRoot
	graph.QueryResolver
	apps graph.InstanceConnection
}

func (r *readyAnswer) Query() graph.QueryResolver { return r }

func (r *readyAnswer) Instance(context.Context, string) (*graph.Instance, error) {
	return r.apps.Nodes[0], nil
}

func (r *readyAnswer) Instances(context.Context, *graph.InstanceFilter, *graph.InstanceOrder, *int, *string) (*graph.InstanceConnection, error) {
	return &r.apps, nil
}

type readyLinks struct {
	graph.InstanceLinks
	outgoing graph.RelationshipConnection
}

func (l *readyLinks) Outgoing(context.Context, *string, *int, *string) (*graph.RelationshipConnection, error) {
	return &l.outgoing, nil
}

func readyInstance(t tree) *graph.Instance {
	links := &readyLinks{}
	for _, target := range t.Targets {
		links.outgoing.Nodes = append(links.outgoing.Nodes, &graph.Relationship{Target: readyInstance(target)})
	}
	return &graph.Instance{Address: t.Address, State: graph.InstanceState(t.State), InstanceLinks: links}
}

func (b *bench) gqlgenAlone(g queried, q question) (speed, error) {
	ready := &readyAnswer{}
	for _, index := range q.apps(0, g.count) {
		ready.apps.Nodes = append(ready.apps.Nodes, readyInstance(expectedTree(0, index, q.depth)))
	}
	e := executor.New(graph.NewExecutableSchema(graph.Config{Resolvers: ready}))
	e.SetQueryCache(lru.New[*ast.QueryDocument](1))
	execute := func() (json.RawMessage, error) {
		ctx := graphql.StartOperationTrace(b.ctx)
		operation, faults := e.CreateOperationContext(ctx, &graphql.RawParams{Query: q.ours, Variables: g.variables(0)})
		if faults != nil {
			return nil, fmt.Errorf("%s: %w", q.name, faults)
		}
		responses, ctx := e.DispatchOperation(ctx, operation)
		return responses(ctx).Data, nil
	}
	var answer ourAnswer
	data, err := execute()
	if err == nil {
		err = json.Unmarshal(data, &answer)
	}
	if err == nil {
		err = g.check(q, 0, answer.trees())
	}
	if err != nil {
		return speed{}, err
	}
	g.warmUp = 0
	return g.speedOf(nil, func(int) error { _, err := execute(); return err })
}
