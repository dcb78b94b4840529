package store

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/topology"
)

func scansIn(plan neo4j.Plan) (scans []string) {
	if operator := plan.Operator(); strings.Contains(operator, "Scan") {
		scans = append(scans, operator)
	}
	for _, child := range plan.Children() {
		scans = append(scans, scansIn(child)...)
	}
	return scans
}

// A statement is most likely to get a scan on an empty graph, and one that is planned once would keep it.
func TestNoStatementScans(t *testing.T) {
	s, ctx := openStore(t), t.Context()
	access := dbtest.NewPrivate(t).Access
	empty, err := Open(ctx, Config{URI: access.URI, Username: access.Username, Password: access.Password})
	require.NoError(t, err)
	defer empty.Close()
	var statements []string
	s.observe = func(_ context.Context, statement string) func(error) {
		statements = append(statements, statement)
		return func(error) {}
	}
	require.NoError(t, s.Warm(ctx))
	e := estateIn(t, s.Env(newName()))
	host, app := e.populate()
	moved := e.stored(app)
	moved.Address.Path, moved.Outer = "host", host.ID
	e.commit("shop", topology.Commit{Save: these(moved), Rewrite: moved.Outgoing})
	related := &Filter{Related: []RelatedFilter{{Far: &Filter{Service: new("pool")}}, {Related: Related{Incoming: true}}}}
	deep, found := Look{Parts: PartWants, Targets: &Look{Targets: &Look{}}}, these(&Found{InstanceRecord: InstanceRecord{Key: addressKey(host.Address)}})
	for _, read := range []func() (any, error){
		func() (any, error) { return e.InstancesOf(ctx, "shop") },
		func() (any, error) { return e.Wanting(ctx, "shop") },
		func() (any, error) { return e.Spec(ctx, "shop", 1) },
		func() (any, error) { return e.Bundle(ctx, "estate") },
		func() (any, error) { return e.Implementations(ctx, these("Host")) },
		func() (any, error) { return e.Events(ctx, "", 0, 1) },
		func() (any, error) { return e.Events(ctx, "shop", 0, 1) },
		func() (any, error) { return e.List(ctx, Listing{Filter: related, Limit: 1, Look: deep}) },
		func() (any, error) { return e.Relationships(ctx, related, LinkPage{Limit: 1}) },
		func() (any, error) { return e.CountRelationships(ctx, related, Related{}) },
		func() (any, error) { return e.Groups(ctx, related, these(Quantity{Fact: FactNode}), nil) },
		func() (any, error) {
			return e.Links(ctx, found, LinkPage{Related: Related{Incoming: true}, Limit: 1, Most: 1})
		},
		func() (any, error) { return e.Reach(ctx, found, Closure{Dependents: true, Limit: 1}) },
		func() (any, error) { return e.Reach(ctx, found, Closure{Limit: 1}) },
		func() (any, error) { return e.Neighbourhood(ctx, host.Address, Both, 2, 0, 1) },
		func() (any, error) { return e.Path(ctx, host.Address, moved.Address, Both, 0) },
		func() (any, error) { return e.PictureAt(ctx, "shop", 1, PartCapabilities, 9) },
		func() (any, error) { return e.Deployments(ctx, these("estate")) },
		func() (any, error) { return nil, e.ExpireEvents(ctx, Retention{}) },
	} {
		_, err := read()
		require.NoError(t, err)
	}

	statements = distinct(statements)
	assert.Greater(t, len(statements), 30)
	for _, statement := range statements {
		on := s
		text, pinned := strings.CutPrefix(statement, plannedOnce)
		if pinned {
			on = empty
		}
		result, err := neo4j.ExecuteQuery(ctx, on.driver, "EXPLAIN "+text, nil, neo4j.EagerResultTransformer, neo4j.ExecuteQueryWithDatabase(s.session.DatabaseName))
		require.NoError(t, err)
		assert.Empty(t, scansIn(result.Summary.Plan()), statement)
	}
}

func TestTheManualsStatementsFindSomething(t *testing.T) {
	page, err := os.ReadFile("../../docs/graph.md")
	require.NoError(t, err)
	e := newEstate(t)
	e.populate()
	examples := regexp.MustCompile("(?s)```cypher\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.NotNil(t, e.cypher(strings.ReplaceAll(example[1], "'default'", "$env"), nil), example[1])
	}
}
