package store

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func TestACommitReadsBackWhole(t *testing.T) {
	e := newEstate(t)
	host, app, inner := e.host("shop", 0, 4), e.app("shop", 10), e.app("shop", 0)
	host.Properties["os"] = tosca.StringValue("1.10")
	host.Properties["later"] = tosca.Unknown()
	host.Capabilities["compute"].Properties["memory"] = tosca.StringValue("2 GB")
	outer := e.host("shop", 1, 4)
	outer.Capabilities["compute"].Inner, outer.Capabilities["compute"].InnerName = these(inner.ID), "cores"
	host.Implementation, host.Key, host.Server, host.Seen = "digest", "pod-1", "server-1", time.Unix(100, 0).UTC()
	inner.Address.Path, inner.Outer = host.Address.Inner("app"), host.ID
	app.Wants = these(topology.Want{Kind: topology.Unmet, Requirement: "db", Reason: "none left", Type: "Db", Prefer: "a/db[0]"})
	link := hosting(app, host, 1.5)
	link.Properties = tosca.Values{"port": tosca.StringValue("http")}
	service := &topology.Service{
		ID: "id", Name: "shop", Revision: 1, State: topology.Changing, Fired: map[string]time.Time{"heal": time.Unix(5, 0).UTC()},
		Nodes:   map[topology.NodePath]topology.Indexes{"app": {{From: 10, To: 11}}, "none": nil},
		Outputs: tosca.Values{"url": tosca.StringValue("http://a?b&c")},
		Spec: topology.Spec{
			Template: "estate", Inputs: tosca.Values{"n": tosca.StringValue("x")}, Given: these("n"), Additions: these("more"),
			Removed: these[topology.NodePath]("old"), Counts: map[topology.NodePath]int{"app": 1}, Imported: true, Gone: true,
			Awaited: these(topology.Selection{Alias: app.Address, Target: host.End()}),
			Grants:  topology.Grants{Network: true, Credentials: these("aws")},
		},
	}
	e.commit("shop", topology.Commit{Service: service, Create: these(host, outer, app, inner), Link: these(link)})

	read, err := e.Service(t.Context(), "shop")
	require.NoError(t, err)
	assert.Equal(t, service, read)
	spec, err := e.Spec(t.Context(), "id", 1)
	require.NoError(t, err)
	assert.Equal(t, &service.Spec, spec)

	got := e.stored(host)
	assert.Equal(t, tosca.Version, got.Properties["os"].Kind())
	assert.NotContains(t, got.Properties, "later")
	assert.Equal(t, map[string]float64{"cpus": 1.5}, got.Capabilities["compute"].Allocated)
	assert.Equal(t, []any{"digest", "pod-1", "server-1", host.Seen, these(inner.ID), 1}, []any{got.Implementation, got.Key, got.Server, got.Seen, e.stored(outer).Capabilities["compute"].Inner, got.Dependents})
	assert.Subset(t, e.node(host), params{"p.zone": "east", "c.compute.memory": int64(2e9), "free.compute.cpus": 2.5, "offer": host.Shape.Digest, "address": "shop/host[0]"})

	wanting, err := e.Wanting(t.Context(), "shop")
	require.NoError(t, err)
	require.Len(t, wanting, 1)
	assert.Equal(t, app.Wants, wanting[0].Wants)
	assert.Equal(t, these(link), wanting[0].Outgoing)
	assert.Equal(t, "shop/host[0]/app[0]", e.cypher(`
		MATCH (s:Service {env: $env, name: 'shop'})-[:DEPLOYS]->(:Template)-[:DECLARES]->(n)-[:OF_TYPE]->()-[:DERIVED_FROM]->({name: 'Root'}),
			(s)<-[:PART_OF]-(app)-[:INSTANCE_OF]->(n)-[:REQUIRES]->()<-[:INSTANCE_OF]-(host)<-[:HOSTED_ON]-(app), (inner)-[:IMPLEMENTS]->(host)
		RETURN inner.address`, nil))
}

func TestACommitConflictsWithWhatChanged(t *testing.T) {
	e := newEstate(t)
	host, gone := e.host("pool", 0, 2), e.host("pool", 1, 2)
	e.create(host, gone)
	planned := e.stored(host)
	first, err := e.Service(t.Context(), "pool")
	require.NoError(t, err)
	e.commit("pool", topology.Commit{Delete: these(gone)}, topology.Edit{Instance: host.ID, Set: topology.Cordoned})
	_, err = e.place("shop", 0, host, 1)
	require.NoError(t, err)
	second := *first
	second.Revision++
	app := e.app("pool", 0)
	_, last, err := e.EventRange(t.Context())
	require.NoError(t, err)

	for name, c := range map[string]topology.Commit{
		"a name that is taken": {Service: first},
		"an old revision":      {Service: &second},
		"an old version":       {Guards: these(topology.Guard{ID: host.ID, Version: planned.Version})},
		"a new user":           {Guards: these(topology.Guard{ID: host.ID, Version: planned.Version + 1, Links: true})},
		"a guard on nothing":   {Guards: these(topology.Guard{ID: gone.ID, Version: 1})},
		"a stale save":         {Save: these(planned)},
		"a missing target":     {Create: these(app), Link: these(hosting(app, gone, 1))},
		"too little room":      {Create: these(app), Link: these(hosting(app, host, 1.01))},
	} {
		require.ErrorIs(t, e.try("pool", c), ErrConflict, name)
	}
	_, now, err := e.EventRange(t.Context())
	require.NoError(t, err)
	assert.Equal(t, last, now)
	assert.Nil(t, e.stored(app))
}

func TestAllocationsNeverDrift(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1)
	e.create(host)
	var apps []*topology.Instance
	for n := range 10 {
		app, err := e.place("shop", n, host, 0.1)
		require.NoError(t, err)
		apps = append(apps, app)
	}
	assert.Subset(t, e.node(host), params{"free.compute.cpus": int64(0), "allocated": `{"compute":{"cpus":1}}`})
	_, err := e.place("shop", 10, host, 1e-9)
	require.ErrorIs(t, err, ErrConflict)

	e.apply("shop", topology.Edit{Instance: apps[0].ID, Relationship: e.stored(apps[0]).Outgoing[0].ID, Delete: true})
	e.apply("shop", topology.Edit{Instance: apps[1].ID, Delete: true})
	e.commit("shop", topology.Commit{Unlink: e.stored(apps[2]).Outgoing})
	assert.Subset(t, e.node(host), params{"free.compute.cpus": 0.3, "allocated": `{"compute":{"cpus":0.7}}`, "dependents": int64(7)})

	require.NoError(t, e.Update(t.Context(), func(tx *Tx) error {
		err := tx.DeleteService(t.Context(), Cause{Service: "shop"})
		assert.Contains(t, tx.offers, host.Shape.Digest)
		return err
	}))
	node := e.node(host)
	assert.Subset(t, node, params{"free.compute.cpus": int64(1), "dependents": int64(0), "linked": int64(10), "version": int64(1)})
	assert.NotContains(t, node, "allocated")
}

func TestAShrunkTargetKeepsItsUsers(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 4)
	e.create(host)
	old, err := e.place("shop", 0, host, 3)
	require.NoError(t, err)
	shrunk := e.stored(host)
	shrunk.Capabilities["compute"].Properties["cpus"] = tosca.FloatValue(2)
	delete(shrunk.Properties, "zone")
	e.commit("pool", topology.Commit{Save: these(shrunk)})
	assert.Equal(t, int64(-1), e.node(host)["free.compute.cpus"])
	assert.NotContains(t, e.node(host), "p.zone")

	// A commit that hands an allocation over raises nothing.
	heir, handed := e.app("shop", 1), e.stored(old).Outgoing[0]
	handed.Allocation, handed.Kind = nil, tosca.Association
	e.commit("shop", topology.Commit{Create: these(heir), Link: these(hosting(heir, host, 3)), Rewrite: these(handed)})
	assert.Equal(t, these(handed), e.stored(old).Outgoing)
	assert.Subset(t, e.node(host), params{"free.compute.cpus": int64(-1), "dependents": int64(2)})
}

// Neo4j stops locking a node for each new relationship once it has had fifty.
func TestRacersNeverOverbookADenseHost(t *testing.T) {
	const room, racers = 5, 24
	e := newEstate(t)
	host := e.host("pool", 0, 60+room)
	crowd := topology.Commit{Create: these(host)}
	for n := range 60 {
		app := e.app("pool", n)
		crowd.Create, crowd.Link = append(crowd.Create, app), append(crowd.Link, hosting(app, host, 1))
	}
	e.commit("pool", crowd)

	var placed atomic.Int64
	var group sync.WaitGroup
	for n := range racers {
		group.Go(func() {
			if _, err := e.place(fmt.Sprint("racer", n), 0, host, 1); !errors.Is(err, ErrConflict) && assert.NoError(t, err) {
				placed.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, room, placed.Load())
	assert.Subset(t, e.node(host), params{"free.compute.cpus": int64(0), "dependents": int64(60 + room)})
}

func TestDeletingTakesUsersAlongAndTellsTheirHistory(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 4)
	host.Wants = these(topology.Want{Kind: topology.Misfit, Requirement: "rack"})
	e.create(host)
	app := e.app("shop", 0)
	selection := topology.Selection{Alias: topology.Address{Service: "shop", Path: "shared"}, Target: host.End()}
	e.commit("shop", topology.Commit{Create: these(app), Link: these(hosting(app, host, 1)), Select: these(selection)})
	relationships, selections, err := e.Users(t.Context(), these(host.ID), "shop")
	require.NoError(t, err)
	assert.Len(t, relationships, 1)
	assert.Equal(t, these(selection), selections)
	assert.Equal(t, 2, e.stored(host).Dependents)
	assert.Equal(t, true, e.cypher("RETURN "+degraded("'pool'"), nil))

	e.apply("pool", topology.Edit{Instance: host.ID, Delete: true}, topology.Edit{Instance: "nothing", State: topology.Error})
	assert.Nil(t, e.stored(host))
	assert.Empty(t, e.stored(app).Outgoing)
	assert.Equal(t, false, e.cypher("RETURN "+degraded("'pool'"), nil))
	_, changes := e.lastEvent("shop")
	require.Len(t, changes.Relationships, 1)
	assert.Nil(t, changes.Relationships[0].After)
	assert.Equal(t, selection, changes.Selections[0].Before.Selection())
}

func TestAReplacementSharesItsAddressUnseen(t *testing.T) {
	e := newEstate(t)
	old, heir := e.host("pool", 0, 1), e.host("pool", 0, 2)
	e.create(old)
	heir.Flags = topology.Hidden
	e.commit("pool", topology.Commit{Create: these(heir)}, topology.Edit{Instance: old.ID, Set: topology.Leaving})
	both, err := e.InstancesAt(t.Context(), these(old.Address))
	require.NoError(t, err)
	assert.Equal(t, these(old.ID, heir.ID), these(both[0].ID, both[1].ID))
	visible := "MATCH (i:Instance {env: $env}) WHERE " + isVisible("i") + " RETURN collect([i.id, i.offer IS NOT NULL])"
	assert.Equal(t, []any{[]any{old.ID, false}}, e.cypher(visible, nil))

	e.apply("pool", topology.Edit{Instance: old.ID, Delete: true}, topology.Edit{Instance: heir.ID, Clear: topology.Hidden})
	assert.Equal(t, []any{[]any{heir.ID, true}}, e.cypher(visible, nil))
}

func TestEditsRecordValuesBeforeAndAfter(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1)
	host.State = topology.Initial
	assign := topology.Edit{Instance: host.ID, Values: these(topology.Assignment{Capability: "compute", Name: "cpus", Value: tosca.FloatValue(8)})}
	e.commit("pool", topology.Commit{Create: these(host)}, assign, topology.Edit{Instance: host.ID, State: topology.Creating})
	assert.Equal(t, tosca.FloatValue(1), host.Capabilities["compute"].Properties["cpus"], "the plan is left as it was")
	assert.Subset(t, e.node(host), params{"state": "CREATING", "free.compute.cpus": int64(8), "version": int64(1)})

	report := topology.Edit{Instance: host.ID, State: topology.Started, Values: these(topology.Assignment{Attribute: true, Name: "ip", Value: tosca.StringValue("10.0.0.1")})}
	e.apply("pool", report)
	event, changes := e.lastEvent("pool")
	assert.Equal(t, Edited, event.Kind)
	require.Len(t, changes.Instances, 1)
	before, after := changes.Instances[0].Before, changes.Instances[0].After
	assert.Equal(t, these("CREATING", "", "STARTED", `{"ip":"10.0.0.1"}`), these(string(before.State), before.Attributes, string(after.State), after.Attributes))

	report.Seen = time.Unix(200, 0).UTC()
	e.apply("pool", report)
	again, _ := e.lastEvent("pool")
	assert.Equal(t, event.Number, again.Number, "the same report again is no event")
	assert.Subset(t, e.node(host), params{"a.ip": "10.0.0.1", "version": int64(2)})
	assert.Equal(t, report.Seen, e.stored(host).Seen)
}

func TestOneMoreInstanceCostsTheSameInAnyService(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1000)
	e.create(host)
	trips := func(service string, from, to int) int64 {
		s := &topology.Service{ID: service, Name: service, Revision: min(from, 1) + 1, Spec: topology.Spec{Template: "estate"}}
		c := &topology.Commit{Service: s}
		for n := from; n < to; n++ {
			app := e.app(service, n)
			c.Create, c.Link = append(c.Create, app), append(c.Link, hosting(app, host, 1))
		}
		ctx, count := CountRoundTrips(t.Context())
		require.NoError(t, e.Update(ctx, func(tx *Tx) error { return tx.Commit(ctx, Cause{}, c, nil) }))
		return count.Load()
	}
	trips("first", 0, 1)
	assert.Equal(t, trips("small", 0, 1), trips("large", 0, 500))
	assert.EqualValues(t, 6, trips("large", 500, 501))
}

func TestALargeCommitAppearsWholeOrNotAtAll(t *testing.T) {
	e := newEstate(t)
	c := e.fleet("pool", stageAbove+1)
	c.Link = these(hosting(c.Create[stageAbove], c.Create[0], 1))
	const unlabelled = "MATCH (b:Batch {env: $env}) RETURN sum(size(b.elements))"
	var staged []string
	failure := errors.New("a later part of the transaction fails")
	require.ErrorIs(t, e.Update(t.Context(), func(tx *Tx) error {
		require.NoError(t, tx.Commit(t.Context(), Cause{}, c, nil))
		assert.EqualValues(t, stageAbove+1, e.cypher(unlabelled, nil))
		assert.Nil(t, e.stored(c.Create[0]))
		staged = row{e.cypher("MATCH (b:Batch {env: $env}) RETURN collect(b.elements[0])", nil)}.texts(0)
		return failure
	}), failure)
	assert.EqualValues(t, 0, e.cypher("UNWIND $staged AS element MATCH (i {env: $env}) WHERE elementId(i) = element RETURN count(i)", params{"staged": staged}))

	e.commit("pool", *c)
	assert.EqualValues(t, 0, e.cypher(unlabelled, nil))
	assert.Equal(t, c.Link, e.stored(c.Create[stageAbove]).Outgoing)
	e.assertSound()
}

func TestAnInstanceDeletedWhileItsLockIsAwaitedIsGone(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1)
	e.create(host)
	racer := &estate{t, openWithKeys(t, e.store.keys.path).Env(e.name), e.template}
	outcome := make(chan error)
	require.NoError(t, e.Update(t.Context(), func(tx *Tx) error {
		err := tx.DeleteService(t.Context(), Cause{Service: "pool"})
		go func() {
			_, err := racer.place("shop", 0, host, 1)
			outcome <- err
		}()
		require.Eventually(t, func() bool {
			return e.cypher("SHOW TRANSACTIONS YIELD status, parameters WHERE status STARTS WITH 'Blocked' AND parameters.env = $env RETURN 1", nil) != nil
		}, time.Minute, 10*time.Millisecond)
		return err
	}))
	require.ErrorIs(t, <-outcome, ErrConflict)
}
