package store

import (
	"context"
	"testing"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The API's tests check what these questions answer. These check what they cost.

func operatorsOf(plan neo4j.ProfiledPlan) (names string, hits int64) {
	names, hits = plan.Operator(), plan.DbHits()
	for _, child := range plan.Children() {
		more, moreHits := operatorsOf(child)
		names, hits = names+" "+more, hits+moreHits
	}
	return names, hits
}

func TestAPageCostsThePageAndNotTheInventory(t *testing.T) {
	e := newEstate(t)
	host := e.host("farm", 0, 1e6)
	e.create(host)
	var c topology.Commit
	for n := range 2000 {
		app := e.app("shop", n)
		c.Create, c.Link = append(c.Create, app), append(c.Link, hosting(app, host, 1))
	}
	e.commit("shop", c)

	deep := addressKey(c.Create[1500].Address)
	look := Look{Parts: PartProperties, Targets: &Look{Targets: &Look{}}}
	for name, f := range map[string]*Filter{
		"all":        nil,
		"by service": {Service: new("shop"), Node: new("app")},
		"by type":    {Type: new("Root")},
		"by address": {Addresses: []topology.Address{c.Create[1600].Address}},
	} {
		s, err := e.newSearch(t.Context(), binder{}, f)
		require.NoError(t, err)
		operators, hits := profileRead(t.Context(), t, e.Env, s.pages(s.allBounds(nil, deep), 10, look), s.binder)
		require.NotRegexp(t, "Scan", operators, name)
		require.Less(t, hits, int64(400), name)
	}

	seeds := params{"n": 0, "key": addressKey(host.Address), "inside": string(Inside(host.Address)), "seeds": []string{addressKey(host.Address)}}
	for _, dependents := range []bool{true, false} {
		operators, _ := profileRead(t.Context(), t, e.Env, Closure{Dependents: dependents}.statement(), params{"starts": []params{seeds}, "after": "", "limit": 10})
		require.Contains(t, operators, "Pruning")
	}
}

func TestAListByValueGetsAnIndexThatChangesNoAnswer(t *testing.T) {
	e := newEstate(t)
	key := e.ownKey("integer")
	e.dropIndexLater(key)
	e.hostFleet(longScan, func(n int, host *topology.Instance) {
		if host.Properties[key] = tosca.IntValue(int64(n % 500)); n == 7 || n == 1499 {
			host.Attributes = tosca.Values{key: tosca.IntValue(int64(506 - n))} // an attribute hides the property
		}
	})
	f := &Filter{Condition: tosca.Call("equal", pathCall("get_attribute", "SELF,"+key), constant(499))}
	answer := func() (indexes []int) {
		for after := ""; ; {
			pages, err := e.List(t.Context(), Listing{Filter: f, After: after, Limit: 3})
			require.NoError(t, err)
			if len(pages[0]) == 0 {
				counts, err := e.Count(t.Context(), f)
				require.NoError(t, err)
				require.Equal(t, these(len(indexes)), counts)
				return indexes
			}
			for _, found := range pages[0] {
				indexes, after = append(indexes, found.Address().Index), found.Cursor()
			}
		}
	}
	require.Equal(t, these(7, 499, 999, 1999), answer())
	e.store.filters.running.Wait()
	require.Equal(t, these(7, 499, 999, 1999), answer())

	s, err := e.newSearch(t.Context(), binder{}, f)
	require.NoError(t, err)
	operators, hits := profileRead(t.Context(), t, e.Env, s.pages(s.allBounds(nil, ""), 10, Look{}), s.binder)
	require.NotRegexp(t, "Scan", operators)
	require.Less(t, hits, int64(100))
}

func profileRead(ctx context.Context, t *testing.T, e *Env, statement string, p params) (operators string, hits int64) {
	result, err := neo4j.ExecuteQuery(ctx, e.store.driver, "PROFILE "+statement, e.scoped(p), neo4j.EagerResultTransformer)
	require.NoError(t, err)
	return operatorsOf(result.Summary.Profile())
}
