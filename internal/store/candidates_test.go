package store

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func inZones(n int, host *topology.Instance) {
	host.Properties["zone"] = tosca.StringValue(fmt.Sprint("zone", n/10))
}

func TestAlikeDemandsShareOneSearch(t *testing.T) {
	e := newEstate(t)
	e.hostFleet(300, inZones)
	ctx, trips := CountRoundTrips(t.Context())
	placements, err := matcher.Place(ctx, e.Env, e.matchRequest(e.hostDemands(1000, nil, 1)))
	require.NoError(t, err)
	for n, p := range placements {
		require.Equal(t, n%300, p.Targets[0].Instance.Address.Index)
	}
	assert.LessOrEqual(t, trips.Load(), int64(3))
}

func TestPagesFollowTheRanking(t *testing.T) {
	e := newEstate(t)
	hosts := e.hostFleet(60, inZones)
	for n, host := range []int{19, 19, 29, 39, 39, 39, 3, 4, 5, 6, 7, 8} {
		_, err := e.place("load", n, hosts[host], 1)
		require.NoError(t, err)
	}
	// Cypher cannot make this test, so the first pages hold nothing that passes it.
	last := tosca.Call("remainder", pathCall("get_property", "SELF,CAPABILITY,cpus"), constant(1))
	require.Empty(t, e.matched(e.matchRequest(e.hostDemands(1, tosca.Call("equal", last, constant(7)), 0))))
	digit := tosca.Call("token", pathCall("get_property", "SELF,TARGET,zone"), constant("e"), constant(1))
	third := tosca.Call("equal", digit, constant("3"))

	spread := e.hostDemands(1, third, 0)
	spread[0].Count = 10
	assert.Equal(t, these(30, 31, 32, 33, 34, 35, 36, 37, 38, 39), e.matched(e.matchRequest(spread)))
	spread[0].Count, spread[0].Policy = 2, &matcher.Policy{Pack: true}
	assert.Equal(t, these(39, 30), e.matched(e.matchRequest(spread)))

	apart, policy := e.hostDemands(7, nil, 0), &matcher.Policy{Apart: "zone"}
	for _, d := range apart {
		d.Policy = policy
	}
	assert.Equal(t, these(0, 10, 20, 30, 40, 50), e.matched(e.matchRequest(apart)))
	*policy = matcher.Policy{Together: "zone"}
	for _, d := range apart {
		d.Count, d.Allocation = 5, tosca.Values{"cpus": tosca.IntValue(1)}
	}
	assert.Subset(t, these(10, 11, 12, 13, 14, 15, 16, 17, 18, 19), e.matched(e.matchRequest(apart)), "zone0 has 34 CPUs free")
}

func TestOwnInstancesNeedNotBeStarted(t *testing.T) {
	e := newEstate(t)
	e.hostFleet(3, func(n int, host *topology.Instance) {
		host.State, host.Flags = topology.Error, []topology.Flags{topology.Cordoned, 0, 0}[n]
	})
	request := e.matchRequest(e.hostDemands(1, nil, 0))
	assert.Empty(t, e.matched(request))
	request.Service, request.Demands[0].Pools = "fleet", []*matcher.Pool{{Own: true, Path: "host"}}
	assert.Equal(t, these(1), e.matched(request))
}

func TestFreedRoomIsFoundThoughTheStoreHasItTaken(t *testing.T) {
	e := newEstate(t)
	host := e.hostFleet(1, inZones)[0]
	app, err := e.place("asker", 0, host, 4)
	require.NoError(t, err)
	request := e.matchRequest(e.hostDemands(1, nil, 4))
	assert.Empty(t, e.matched(request))
	request.Freed = e.stored(app).Outgoing
	assert.Equal(t, these(0), e.matched(request))
}

func TestARefusalCountsStoredCandidates(t *testing.T) {
	e := newEstate(t)
	e.hostFleet(40, func(n int, host *topology.Instance) {
		if inZones(n, host); n == 25 {
			host.Flags, host.Capabilities = topology.Cordoned, e.host("", 0, 8).Capabilities
		}
	})
	filter := tosca.Call("and", targetTest("greater_than", "zone", "zone0"), targetTest("matches", "zone", "[02]$"))
	placements, err := matcher.Place(t.Context(), e.Env, e.matchRequest(e.hostDemands(1, filter, 5)))
	require.NoError(t, err)
	assert.EqualError(t, placements[0].Failure, `the requirement host of asker/app[0] cannot be met: it has no match
  fell  left  test
     0    40  is of type Host, in another service
     1    39  is started, and not cordoned, unhealthy or leaving
    10    29  {$greater_than: [{$get_property: [SELF, TARGET, zone]}, zone0]}
    20     9  {$matches: [{$get_property: [SELF, TARGET, zone]}, "[02]$"]}
     9     0  has room for the allocation {cpus: 5.0}
  nearest:
    fleet/host[25]: it would match, but is cordoned
    fleet/host[20]: compute.cpus has 4.0 free
    fleet/host[21]: compute.cpus has 4.0 free`)
}

// recording passes statements on, and keeps the operators of each one's plan.
type recording struct {
	*estate
	plans map[string][]string
}

func (r *recording) Search(ctx context.Context, search *matcher.Search) (matcher.Page, error) {
	page, err := r.Env.Search(ctx, search)
	require.NoError(r, err)
	session := r.store.driver.NewSession(ctx, r.store.session)
	defer session.Close(ctx)
	result, err := session.Run(ctx, "EXPLAIN "+page.Cypher, page.Parameters)
	require.NoError(r, err)
	summary, err := result.Consume(ctx)
	require.NoError(r, err)
	r.plans[page.Cypher] = operators(summary.Plan())
	return page, nil
}

func operators(plan neo4j.Plan) []string {
	name, _, _ := strings.Cut(plan.Operator(), "@")
	names := []string{name}
	for _, child := range plan.Children() {
		names = append(names, operators(child)...)
	}
	return names
}

func TestIndexesAreMadeForNarrowFiltersAndChangeNoAnswer(t *testing.T) {
	e := newEstate(t)
	key := e.ownKey("integer")
	e.dropIndexLater(key)
	const size = longScan + 200
	e.hostFleet(size, func(n int, host *topology.Instance) { host.Properties[key] = tosca.IntValue(int64(n / 2)) })
	related := tosca.Call("equal", pathCall("get_property", "SELF,TARGET,RELATIONSHIP,host,0,TARGET,zone"), constant("east"))
	filters := []*tosca.Expr{
		nil, targetTest("equal", key, size/2-1), targetTest("greater_than", key, size/2-3), targetTest("greater_than", key, 0),
		tosca.Call("or", targetTest("equal", key, 900), targetTest("equal", key, 7)), tosca.Call("not", related),
	}
	r := &recording{e, map[string][]string{}}
	answers := func() (all [][]int) {
		for _, filter := range filters {
			demands := e.hostDemands(3, filter, 0)
			placements, err := matcher.Place(t.Context(), r, e.matchRequest(demands))
			require.NoError(t, err)
			var indexes []int
			for _, p := range placements {
				indexes = append(indexes, p.Targets[0].Instance.Address.Index)
			}
			all = append(all, indexes)
		}
		return all
	}
	before := answers()
	assert.Equal(t, these(size-2, size-1, size-2), before[1])

	// A quick machine may not have found the search slow.
	_, flatKey := matcher.ValueKeys("", key)
	seek := matcher.Seek{Key: flatKey, Cypher: "false"}
	e.considerIndexing(t.Context(), &matcher.Search{Limit: 1, Branches: []matcher.Branch{{
		Shapes: these(e.template.Nodes[0].Type.Shape().Digest), Cypher: seek.Cypher, Choices: these(matcher.Choice{seek}),
	}}})
	e.store.filters.running.Wait()
	require.True(t, e.store.filters.serve(forMatches, matcher.Choice{seek}))
	assert.Equal(t, before, answers())

	own := e.matchRequest(e.hostDemands(1, related, 0))
	own.Demands[0].Pools = []*matcher.Pool{{Own: true}, {Foreign: true}}
	_, err := matcher.Place(t.Context(), r, own)
	require.NoError(t, err)
	indexed := 0
	for statement, plan := range r.plans {
		assert.NotRegexp(t, "Scan", strings.Join(plan, " "), statement)
		if strings.Contains(statement, "offer, `"+flatKey) {
			indexed++
		}
		if strings.Contains(statement, "ORDER BY i.env") {
			assert.NotContains(t, plan, "Sort", "the index gives the order of %s", statement)
		}
	}
	assert.Equal(t, 3, indexed, "the broad range reads the ranking")
}
