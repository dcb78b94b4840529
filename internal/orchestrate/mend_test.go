package orchestrate

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const database = `
  node_templates:
    db: { type: Database }`

const client = `
  node_templates:
    web: { type: Web, requirements: [ { calls: { node: Database } } ] }`

func eviction(service string) *topology.Request {
	return &topology.Request{Verb: topology.Undeploy, Service: service, Evict: true}
}

func (s *server) runCount(service string) int {
	n, err := s.store.CountRuns(s.Context(), store.RunFilter{Service: service})
	require.NoError(s, err)
	return n
}

func TestADegradedServiceMendsItselfAndOnlyThen(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("old", database)
	s.deploy("s", client)
	s.do(eviction("old"))
	require.Equal(t, topology.Degraded, s.state("s"))
	s.quiet()

	runs := s.runCount("s")
	s.deploy("private", `
  node_templates:
    other: { type: Web }`)
	s.quiet()
	require.Equal(t, runs, s.runCount("s"))

	s.deploy("new", database)
	s.quiet()
	require.Equal(t, topology.Active, s.state("s"))
	require.Contains(t, s.ran(), "s/web[0] add_target new/db[0]")
}

func TestATargetStaysUpIfItsUserCannotFollow(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("old", database)
	s.deploy("s", client)
	s.deploy("new", database)
	mend := s.set("fail.add_target")
	run := s.ends(s.ask(eviction("old")), topology.RunFailed)
	require.Contains(t, run.Error, "s/web[0] add_target new/db[0] failed")
	require.NotContains(t, s.ran(), "old/db[0] stop")

	mend()
	s.ends(s.resume("s"), topology.RunSucceeded)
	s.ends(s.resume("old"), topology.RunSucceeded)
	s.quiet()
	require.Empty(t, s.state("old"))
	require.Equal(t, topology.Active, s.state("s"))
}

func TestServicesThatAwaitEachOtherBothEnd(t *testing.T) {
	b := newBed(t)
	servers := map[string]*server{"x": b.start("a"), "y": b.start("b")}
	for name, s := range servers {
		s.deploy(name, `
  node_templates:
    db: { type: Database }
    watcher:
      type: Plain
      requirements: [ { calls: { node: Database, directives: [ external, all ] } } ]`)
	}
	servers["x"].quiet()
	b.ran()
	// Each eviction is queued behind a step, so that both have begun before either is told.
	var evictions []*topology.Run
	var releases []func()
	for name, s := range servers {
		releases = append(releases, s.set("hold."+name+"/db[0].tidy"))
		s.ask(&topology.Request{Verb: topology.Call, Service: name, Name: "Upkeep.tidy", Address: topology.Address{Service: name, Path: "db"}})
		evictions = append(evictions, s.ask(scaling(name, "db", 0)))
	}
	for _, release := range releases {
		release()
	}
	for _, run := range evictions {
		servers["x"].ends(run, topology.RunSucceeded)
	}
	ran := b.ran()
	for user, used := range map[string]string{"x": "y", "y": "x"} {
		parted := slices.Index(ran, fmt.Sprintf("%s/watcher[0] remove_target %s/db[0]", user, used))
		require.True(t, 0 <= parted && parted < slices.Index(ran, used+"/db[0] stop"), ran)
	}
	servers["x"].quiet()
}

func TestAFloodOfNotificationsMakesOneRun(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("s", database+`
  policies:
    - sweep:
        type: Sweep
        targets: [ db ]
        triggers:
          loaded:
            event: Upkeep.reported
            action: [ { call_operation: Upkeep.tidy } ]
policy_types:
  Sweep: {}`)
	release := s.set("hold.s/db[0].tidy")
	notify := func(load int, key string) *Change {
		change, err := s.Notify(t.Context(), topology.Notification{
			Address: topology.Address{Service: "s", Path: "db"}, Name: "Upkeep.reported",
			Outputs: topology.Inputs{Texts: map[string]string{"load": fmt.Sprint(load)}},
		}, Options{Key: key})
		require.NoError(t, err)
		return change
	}
	require.NotNil(t, notify(1, "first").Run)
	for load := 2; load <= 20; load++ {
		require.Nil(t, notify(load, "").Run)
	}
	notify(1, "first")
	require.Equal(t, "20", s.instances("s")["s/db[0]"].Attributes["load"].String())
	release()
	s.quiet()
	require.Len(t, s.callsOf("s/db[0] tidy"), 2)
}

func TestServicesAreRefreshedAtTheirInterval(t *testing.T) {
	s := newBed(t).start("a", func(c *Config) { c.Refresh = time.Second })
	s.deploy("never", database+"\nmetadata: { inventory.refresh: 0 }")
	s.deploy("plain", plain)
	s.deploy("s", database)
	s.eventually("s is checked twice", func() bool { return len(s.callsOf("s/db[0] check")) >= 2 })
	require.Empty(t, s.callsOf("never/db[0] check"))
	require.Equal(t, 1, s.runCount("plain"))

	_, err := s.Submit(t.Context(), s.deployment("bad", database+"\nmetadata: { inventory.refresh: often }"), Options{})
	require.ErrorContains(t, err, "inventory.refresh")
}

func TestATargetRestartsOnlyOnceItsNewUserHasConnected(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("db", database)
	s.ran()
	release := s.set("hold.s/web[0].add_target")
	connecting := s.ask(s.deployment("s", client))
	s.awaitCall("s/web[0] add_target db/db[0]")

	update := s.deployment("db", `
  node_templates:
    db: { type: Database, properties: { flavour: new } }`)
	update.Verb = topology.Update
	restart := s.ask(update)
	s.eventually("the restart waits for its user, or has begun", func() bool {
		turn, err := s.store.Turn(t.Context(), "s", "")
		require.NoError(t, err)
		return len(turn.Tasks) > 0
	})
	require.Empty(t, s.callsOf("db/db[0] stop"))

	release()
	s.ends(connecting, topology.RunSucceeded)
	s.ends(restart, topology.RunSucceeded)
	s.quiet()
	require.Subset(t, s.ran(), []string{"db/db[0] stop", "s/web[0] target_changed db/db[0]"})
}

func TestAHealFailsUntilItsUserHasReconnected(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("db", database)
	s.deploy("s", client)
	s.ran()
	mend := s.set("fail.add_target")
	s.ends(s.ask(&topology.Request{Verb: topology.Heal, Service: "db", Address: topology.Address{Service: "db", Path: "db"}}), topology.RunFailed)
	s.quiet()

	mend()
	s.ran()
	s.ends(s.resume("db"), topology.RunSucceeded)
	s.quiet()
	require.Equal(t, []string{"s/web[0] add_target db/db[0]"}, s.ran())
}
