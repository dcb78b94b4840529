package orchestrate

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const stack = `
  node_templates:
    host: { type: Host }
    web: { type: Web, requirements: [ { host: host } ] }`

const plain = `
  node_templates:
    a: { type: Plain }`

func TestARunReportsItsStepsAndLogs(t *testing.T) {
	s := newBed(t).start("a")
	run := s.deploy("s", stack)
	require.Equal(t, slices.Concat(up("s/host[0]"), up("s/web[0]")), s.ran())
	require.Equal(t, topology.Active, s.state("s"))
	require.Equal(t, run.Steps, run.Done)

	steps, err := s.Steps(t.Context(), run.ID)
	require.NoError(t, err)
	at := slices.IndexFunc(steps, func(r topology.StepReport) bool { return r.Instance == "s/web[0]" && r.Name == "configure" })
	require.Equal(t, topology.StepSucceeded, steps[at].State)
	require.NotEmpty(t, steps[at].After)
	logs, err := s.store.Logs(t.Context(), run.ID, at, 0, 10)
	require.NoError(t, err)
	require.Len(t, logs, 1)
	require.Equal(t, "running configure plain\n", logs[0].Text)
	plan, err := s.store.RunPlan(t.Context(), run.ID)
	require.NoError(t, err)
	require.Len(t, plan.Changes, 2)

	s.do(&topology.Request{Verb: topology.Undeploy, Service: "s"})
	require.Empty(t, s.state("s"))
	folders, err := filepath.Glob(filepath.Join(s.root, "a", "work", "*", "*"))
	require.NoError(t, err)
	require.Empty(t, folders)
	s.ends(run, topology.RunSucceeded)
}

func TestAChangeWithNoOperationsEndsInItsCommit(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("s", plain)
	var trips []int64
	for _, count := range []int{2, 500, 501} {
		commits := 0
		s.wire.onCommit(func() (fate, bool) { commits++; return delivered, false })
		ctx, counted := store.CountRoundTrips(t.Context())
		change, err := s.Submit(ctx, scaling("s", "a", count), Options{})
		require.NoError(t, err)
		require.Equal(t, topology.RunSucceeded, change.Run.State)
		s.wire.onCommit(nil)
		require.Equal(t, 1, commits)
		trips = append(trips, counted.Load())
	}
	require.Equal(t, trips[0], trips[2])
	require.LessOrEqual(t, trips[1], int64(12))
}

func TestAFailureNamesTheStepAndTheWaysOut(t *testing.T) {
	s := newBed(t).start("a")
	mend := s.set("fail.s/host[0].configure")
	run := s.ends(s.ask(s.deployment("s", stack)), topology.RunFailed)
	for _, words := range []string{"s/host[0] configure failed", "the disk is full", "inventory resume s --skip 's/host[0] configure'", "inventory undeploy s"} {
		require.Contains(t, run.Error, words)
	}
	require.Equal(t, topology.Failed, s.state("s"))
	require.Equal(t, topology.Error, s.instances("s")["s/host[0]"].State)
	s.ends(s.resume("s"), topology.RunFailed)

	mend()
	s.ran()
	s.ends(s.resume("s"), topology.RunSucceeded)
	require.Equal(t, slices.Concat(up("s/host[0]")[1:], up("s/web[0]")), s.ran())
	require.Equal(t, topology.Active, s.state("s"))
	tries := s.callsOf("s/host[0] configure")
	require.Equal(t, tries[0].key, tries[2].key)
	_, err := s.Resume(t.Context(), "s", nil, Options{})
	requireRefusal(t, topology.Invalid, err)
}

func TestResumeSkipsTheStepsThatItIsGiven(t *testing.T) {
	s := newBed(t).start("a")
	s.set("fail.configure")
	s.ends(s.ask(s.deployment("s", `
  node_templates:
    web: { type: Web, count: 2 }`)), topology.RunFailed)
	s.ran()
	_, err := s.Resume(t.Context(), "s", []string{"configure"}, Options{})
	require.ErrorContains(t, err, `"s/web[1] configure"`)
	_, err = s.Resume(t.Context(), "s", []string{"bake"}, Options{})
	requireRefusal(t, topology.NotFound, err)

	s.ends(s.resume("s", "s/web[0] configure", "s/web[1]", "web[1] start"), topology.RunSucceeded)
	require.Equal(t, []string{"s/web[0] start"}, s.ran())
	require.Equal(t, topology.Started, s.instances("s")["s/web[1]"].State)
}

func TestRequestsWaitTheirTurnAndOneThatIsRefusedFailsAlone(t *testing.T) {
	s := newBed(t).start("a")
	release := s.set("hold.s/host[0].create")
	s.ask(s.deployment("s", stack))
	refused, dropped, toZero := s.ask(scaling("s", "absent", 2)), s.ask(scaling("s", "web", 2)), s.ask(scaling("s", "web", 0))
	require.Equal(t, topology.RunQueued, toZero.State)
	_, err := s.Cancel(t.Context(), dropped.ID, "ann")
	require.NoError(t, err)
	release()

	require.Equal(t, topology.NotFound, s.ends(refused, topology.RunFailed).Code)
	s.ends(dropped, topology.RunCancelled)
	s.ends(toZero, topology.RunSucceeded)
	require.Equal(t, topology.Active, s.state("s"))
	require.Len(t, s.instances("s"), 1)
}

func TestADeployWaitsBehindAnUndeploy(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("s", stack)
	release := s.set("hold.s/web[0].stop")
	s.ask(&topology.Request{Verb: topology.Undeploy, Service: "s"})
	again := s.ask(s.deployment("s", stack))
	release()
	s.ends(again, topology.RunSucceeded)
	require.Len(t, s.instances("s"), 2)
}

func TestACancelledRunStopsItsStepAndCanBeResumed(t *testing.T) {
	b := newBed(t)
	s, other := b.start("a"), b.start("b")
	release := s.set("hold.s/host[0].start")
	run := s.ask(s.deployment("s", stack))
	s.awaitCall("s/host[0] start")
	_, err := other.Cancel(t.Context(), run.ID, "bob")
	require.NoError(t, err)
	other.ends(run, topology.RunCancelled)
	require.Equal(t, up("s/host[0]"), s.ran())
	require.Equal(t, topology.Failed, s.state("s"))

	release()
	s.ends(s.resume("s"), topology.RunSucceeded)
	require.Equal(t, slices.Concat(up("s/host[0]")[2:], up("s/web[0]")), s.ran())
}

func TestAnIdempotencyKeyMakesOneRun(t *testing.T) {
	b := newBed(t)
	servers := []*server{b.start("a"), b.start("b")}
	servers[0].deploy("s", plain)
	grow := &topology.Request{Verb: topology.Scale, Service: "s", Node: "a", By: 1}
	runs := make([]string, 6)
	var racers sync.WaitGroup
	for n := range runs {
		racers.Go(func() {
			if change, err := servers[n%2].Submit(t.Context(), grow, Options{Key: "k"}); assert.NoError(t, err) {
				runs[n] = change.Run.ID
			}
		})
	}
	racers.Wait()
	require.Len(t, slices.Compact(runs), 1)
	require.Len(t, servers[0].instances("s"), 2)
	_, err := servers[0].Submit(t.Context(), scaling("s", "a", 9), Options{Key: "k"})
	requireRefusal(t, topology.Invalid, err)
}

func TestASavedPlanIsAppliedOnceUnlessItIsStale(t *testing.T) {
	s := newBed(t).start("a")
	s.deploy("s", stack)
	save := func(count int) string {
		change, err := s.Submit(t.Context(), scaling("s", "web", count), Options{Save: true})
		require.NoError(t, err)
		require.Nil(t, change.Run)
		return change.Saved
	}
	two, three := save(2), save(3)
	s.do(&topology.Request{Verb: topology.Refresh, Service: "s"})
	change, err := s.Apply(t.Context(), two, Options{})
	require.NoError(t, err)
	s.ends(change.Run, topology.RunSucceeded)
	for _, saved := range []string{two, three} {
		_, err = s.Apply(t.Context(), saved, Options{})
		requireRefusal(t, topology.StalePlan, err)
	}
	require.Len(t, s.instances("s"), 3)
}

func TestRacersGetAllTheRoomThatThereIs(t *testing.T) {
	b := newBed(t)
	servers := []*server{b.start("a"), b.start("b")}
	servers[0].deploy("pool", hosts(3))
	tenant := *servers[0].deployment("", `
  node_templates:
    a: { type: Plain, requirements: [ { host: { allocation: { slots: 1 } } } ] }`)
	failures := make([]error, 12)
	var racers sync.WaitGroup
	for n := range failures {
		request := tenant
		request.Service = fmt.Sprint("t", n)
		racers.Go(func() { _, failures[n] = servers[n%2].Submit(t.Context(), &request, Options{}) })
	}
	racers.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	require.Len(t, failures, 3)
	for _, err := range failures {
		requireRefusal(t, topology.Unmatched, err)
	}
	servers[0].quiet()
}

func hosts(count int) string {
	return fmt.Sprintf("\n  node_templates:\n    host: { type: Host, count: %d }", count)
}

func TestARunPastTheLimitIsRefused(t *testing.T) {
	s := newBed(t).start("a", func(c *Config) { c.MaxRuns = 1 })
	release := s.set("hold.s/host[0].create")
	run := s.ask(s.deployment("s", stack))
	_, err := s.Submit(t.Context(), s.deployment("t", plain), Options{})
	requireRefusal(t, topology.OverLimit, err)
	release()
	s.ends(run, topology.RunSucceeded)
	s.deploy("t", plain)
}

func TestDrainingLetsAStepEndAndLeavesTheRest(t *testing.T) {
	b := newBed(t)
	s := b.start("a")
	release := s.set("hold.s/host[0].configure")
	request := s.deployment("s", stack)
	run := s.ask(request)
	s.awaitCall("s/host[0] configure")
	var draining sync.WaitGroup
	draining.Go(func() { s.o.Drain(context.Background()) })
	<-s.o.accepting.Done()
	_, err := s.Submit(t.Context(), request, Options{})
	require.ErrorIs(t, err, ErrDraining)
	release()
	draining.Wait()
	s.kill()
	require.Equal(t, up("s/host[0]")[:2], s.ran())

	b.start("a").ends(run, topology.RunSucceeded)
	require.Equal(t, slices.Concat(up("s/host[0]")[2:], up("s/web[0]")), s.ran())
}

func TestALogIsCutAtItsLimit(t *testing.T) {
	buffer := newLogBuffer()
	log, line := buffer.of(topology.StepReport{}), strings.Repeat("x", 1023)
	for range 2 * stepLogBytes / 1024 {
		fmt.Fprintln(log, line)
	}
	var kept string
	for _, piece := range buffer.take() {
		kept += piece.Text
	}
	require.Equal(t, stepLogBytes, strings.Index(kept, "[the rest is not kept"))
	require.Less(t, len(kept), stepLogBytes+200)
}

func TestAnOperationIsTriedAgainUnderTheSameKey(t *testing.T) {
	s := newBed(t).start("a")
	mend := s.set("fail.s/db[0].start")
	run := s.ask(s.deployment("s", database+`
  policies: [ { again: { type: "inventory:Retry", targets: [ db ], properties: { retries: 6 } } } ]`))
	s.awaitCall("s/db[0] start")
	mend()
	s.ends(run, topology.RunSucceeded)
	tries := s.callsOf("s/db[0] start")
	require.Equal(t, tries[0].key, tries[len(tries)-1].key)
	steps, _, err := s.store.StepsSince(t.Context(), run.ID, 0)
	require.NoError(t, err)
	require.Equal(t, len(tries), steps[slices.IndexFunc(steps, func(r topology.StepReport) bool { return r.Name == "start" })].Attempts)
}
