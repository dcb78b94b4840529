package orchestrate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// scenario is a change to interrupt. Its operations are in an order that they may run in.
type scenario struct {
	prepare    func(*server) *topology.Request
	operations []string
	verify     func(*server)
}

// move crosses services: it evicts a database whose user must be relinked first.
var move = scenario{
	prepare: func(s *server) *topology.Request {
		s.deploy("old", database)
		s.deploy("s", client)
		s.deploy("new", database)
		return eviction("old")
	},
	operations: []string{"s/web[0] remove_target old/db[0]", "s/web[0] add_target new/db[0]", "old/db[0] stop", "old/db[0] delete"},
	verify: func(s *server) {
		require.Empty(s, s.state("old"))
		require.Equal(s, "new/db[0]", s.instances("s")["s/web[0]"].Outgoing[0].Target.Address.String())
	},
}

// growth commits a second plan within its run, and one that would show if it were made twice.
var growth = scenario{
	prepare: func(s *server) *topology.Request {
		s.deploy("s", database+`
  workflows:
    grow:
      steps:
        all:
          target: db
          activities:
            - call_operation: Upkeep.check
            - delegate: { workflow: scale, inputs: { by: 1 } }
            - call_operation: Upkeep.tidy`)
		return &topology.Request{Verb: topology.Workflow, Service: "s", Name: "grow"}
	},
	operations: slices.Concat([]string{"s/db[0] check"}, up("s/db[1]"), []string{"s/db[0] tidy"}),
	verify:     func(s *server) { require.Len(s, s.instances("s"), 2) },
}

func (c scenario) begin(s *server) *topology.Request {
	request := c.prepare(s)
	s.quiet()
	s.ran()
	return request
}

// requireDone returns what has run since the scenario began.
func (c scenario) requireDone(s *server) []string {
	s.Helper()
	s.quiet()
	require.Equal(s, topology.Active, s.state("s"))
	c.verify(s)
	ran := s.ran()
	require.ElementsMatch(s, c.operations, slices.Compact(slices.Sorted(slices.Values(ran))))
	last := len(c.operations) - 1
	require.Equal(s, c.operations[last-1:], slices.Compact(slices.Clone(ran[slices.Index(ran, c.operations[last-1]):])))
	return ran
}

// finishedOperations are the titles of the steps that the journals of all runs have as done.
func finishedOperations(b *bed) (titles []string) {
	db := b.openStore(b.access.URI)
	defer db.Close()
	runs, err := db.Env(b.env).Runs(b.Context(), store.RunFilter{Limit: 100})
	require.NoError(b, err)
	for _, run := range runs {
		_, steps, err := db.Env(b.env).Journal(b.Context(), run.ID)
		require.NoError(b, err)
		for _, step := range steps {
			if step.Kind == topology.Operate && step.State == topology.StepSucceeded {
				titles = append(titles, strings.TrimSpace(step.Instance+" "+step.Name+" "+step.Target))
			}
		}
	}
	return titles
}

func TestAKillAtEveryCommit(t *testing.T) {
	for name, c := range map[string]scenario{"move": move, "growth": growth} {
		for moment, f := range map[string]fate{"before": commitLost, "after": replyLost} {
			t.Run(name+" "+moment, func(t *testing.T) {
				t.Parallel()
				commit := 1
				for killAt(t, c, commit, f) {
					commit++
				}
				require.Greater(t, commit, len(c.operations))
			})
		}
	}
}

// killAt reports whether the change has as many commits as that.
func killAt(t *testing.T, c scenario, commit int, f fate) bool {
	b := newBed(t)
	s := b.start("a")
	request := c.begin(s)
	s.wire.onCommit(func() (fate, bool) {
		if commit--; commit == 0 {
			return f, true
		}
		return delivered, false
	})
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if change, err := s.Submit(t.Context(), request, Options{Key: "once"}); err == nil {
			_, _ = s.Wait(t.Context(), change.Run.ID, patience) // the wire may be dead
		}
	}()
	b.eventually("the change ends or is cut", func() bool { return s.wire.isDead() || isClosed(answered) })
	cut := s.wire.isDead()
	s.kill()
	<-answered

	finished := finishedOperations(b)
	s = b.start("a")
	defer s.kill()
	change, err := s.Submit(t.Context(), request, Options{Key: "once"})
	require.NoError(t, err)
	s.ends(change.Run, topology.RunSucceeded)
	c.requireDone(s)
	for _, title := range c.operations {
		calls := b.callsOf(title)
		require.Equal(t, calls[0].key, calls[len(calls)-1].key)
		if slices.Contains(finished, title) {
			require.Len(t, calls, 1, "%s had finished", title)
		}
	}
	return cut
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestCommitsAndTheirRepliesAreLost(t *testing.T) {
	for _, c := range []scenario{move, growth} {
		s := newBed(t).start("a")
		request, commits := c.begin(s), 0
		s.wire.onCommit(func() (fate, bool) {
			commits++
			return []fate{replyLost, commitLost, replyLost, delivered}[commits%4], false
		})
		s.do(request)
		s.wire.onCommit(nil)
		require.Len(t, c.requireDone(s), len(c.operations))
		require.Equal(t, 2, s.runCount(request.Service))
	}
}

func TestARunOutlastsARestartOfTheDatabase(t *testing.T) {
	t.Parallel()
	db := dbtest.NewPrivate(t)
	b := bedOn(t, db.Access)
	s, other := b.start("a", shortLease), b.start("b", shortLease)
	release := s.set("hold.s/host[0].configure")
	request := s.deployment("s", stack)
	run := s.ask(request)
	s.awaitCall("s/host[0] configure")
	db.Stop()
	release()
	_, err := other.Submit(t.Context(), request, Options{})
	require.ErrorIs(t, err, store.ErrUnavailable)

	db.Start()
	s.eventually("the database is back", func() bool { return s.o.store.Ping(t.Context()) == nil && other.o.store.Ping(t.Context()) == nil })
	other.ends(run, topology.RunSucceeded)
	require.Equal(t, slices.Concat(up("s/host[0]"), up("s/web[0]")), s.ran())
	s.quiet()
}

func TestAPausedServerLosesItsRunAndCannotWrite(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	paused, other := b.start("a", shortLease), b.start("b", shortLease)
	release := b.set("hold.s/host[0].configure")
	run := paused.ask(paused.deployment("s", stack))
	b.eventually("the step's log is stored", func() bool {
		logs, err := paused.store.Logs(t.Context(), run.ID, -1, 0, 10)
		return err == nil && len(logs) == 2
	})
	wake := paused.wire.pause()
	release()
	require.Equal(t, other.o.config.Server, other.ends(run, topology.RunSucceeded).Server)
	wake()
	b.eventually("the paused server gives up", func() bool { return paused.o.Running() == 0 })

	require.Equal(t, slices.Concat(up("s/host[0]")[:2], up("s/host[0]")[1:], up("s/web[0]")), b.ran())
	require.Equal(t, topology.Started, other.instances("s")["s/host[0]"].State)
	other.ends(run, topology.RunSucceeded)
	other.quiet()
}

func TestAnInstancesStepsGoToTheServerThatHasItsFiles(t *testing.T) {
	b := newBed(t)
	first, second := b.start("a"), b.start("b")
	first.deploy("s", hosts(1))
	second.do(scaling("s", "host", 2))
	first.do(&topology.Request{Verb: topology.Undeploy, Service: "s"})
	for n, name := range []string{"a", "b"} {
		for _, operation := range []string{"create", "stop", "delete"} {
			calls := b.callsOf(fmt.Sprintf("s/host[%d] %s", n, operation))
			require.Len(t, calls, 1)
			require.Contains(t, calls[0].where, filepath.Join(b.root, name))
		}
	}
	b.eventually("both have cleared the service away", func() bool {
		folders, err := filepath.Glob(filepath.Join(b.root, "*", "work", "*", "*"))
		return err == nil && len(folders) == 0
	})
}
