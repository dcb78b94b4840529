package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (e *estate) turn(service string) *Turn {
	e.Helper()
	turn, err := e.Turn(e.Context(), service, "")
	require.NoError(e, err)
	return turn
}

// opening gives the write that starts a run, planned now, which makes the instances.
func (e *estate) opening(service string, instances ...*topology.Instance) *Write {
	e.Helper()
	s, err := e.Service(e.Context(), service)
	require.NoError(e, err)
	if s == nil {
		s = &topology.Service{ID: topology.NewID(), Name: service, Spec: topology.Spec{Template: e.template.Digest}}
	}
	s.Revision++
	return &Write{
		ID: topology.NewID(), Service: service, Turn: e.turn(service), Opens: true, Holder: topology.NewID(),
		Run:    &topology.Run{ID: topology.NewID(), Service: service, State: topology.RunRunning, Created: time.Now()},
		Commit: &topology.Commit{Service: s, Create: instances},
	}
}

// following gives the write after one that was stored.
func following(w *Write) *Write {
	run := *w.Run
	return &Write{ID: topology.NewID(), Service: w.Service, Run: &run, Fence: w.Fence + 1, Holder: w.Holder}
}

func closing(w *Write, state topology.RunState) *Write {
	w.Closes, w.Run.State, w.Run.Ended = true, state, time.Now()
	return w
}

func (e *estate) advanced(w *Write) *Write {
	e.Helper()
	_, err := e.Advance(e.Context(), w)
	require.NoError(e, err)
	return w
}

func (e *estate) state(service string) topology.ServiceState {
	e.Helper()
	s, err := e.Service(e.Context(), service)
	require.NoError(e, err)
	return s.State
}

func wanting(i *topology.Instance, kind topology.WantKind, typeName string) *topology.Instance {
	i.Wants = these(topology.Want{Kind: kind, Requirement: "host", Type: typeName})
	return i
}

func TestAServiceHasOneRunAtATime(t *testing.T) {
	e := newEstate(t)
	first := e.advanced(e.opening("s"))
	require.Equal(t, topology.Changing, e.state("s"))
	during := e.opening("s")
	_, err := e.Advance(t.Context(), during)
	require.ErrorIs(t, err, ErrConflict)

	e.advanced(closing(following(first), topology.RunFailed))
	require.Equal(t, topology.Failed, e.state("s"))
	_, err = e.Advance(t.Context(), during)
	require.ErrorIs(t, err, ErrConflict, "a plan that was made during a run")

	after := closing(e.opening("s"), topology.RunSucceeded)
	after.Commit.TakesOver = true
	e.advanced(after)
	require.Equal(t, topology.Active, e.state("s"))
}

func TestARepeatedWriteIsStoredOnce(t *testing.T) {
	e := newEstate(t)
	first := e.advanced(e.advanced(e.opening("s")))
	second := following(first)
	second.Logs = these(topology.Log{Text: "once\n"})
	e.advanced(e.advanced(second))
	logs, err := e.Logs(t.Context(), first.Run.ID, -1, 0, 10)
	require.NoError(t, err)
	require.Len(t, logs, 1)
	require.Equal(t, 1, e.turn("s").Revision)
}

func TestATakeoverFencesTheHolderOut(t *testing.T) {
	e := newEstate(t)
	w := e.advanced(e.opening("s"))
	holder := Lease{Server: topology.NewID(), Holder: w.Holder, Term: time.Minute}
	other := Lease{Server: topology.NewID(), Holder: topology.NewID(), Term: time.Minute, Steady: true}
	claims := func(term time.Duration, by Lease) bool {
		holder.Term = time.Minute
		_, err := e.store.Renew(t.Context(), holder)
		require.NoError(t, err)
		e.cypher("MATCH (n:Server {id: $id}) SET n.until = timestamp() + $term", params{"id": holder.Server, "term": term.Milliseconds()})
		run, _, err := e.Claim(t.Context(), w.Run.ID, by)
		require.NoError(t, err)
		return run != nil
	}
	require.False(t, claims(time.Minute, other))
	require.False(t, claims(-time.Second, Lease{Server: other.Server, Holder: other.Holder}), "one that has only just reached the database")
	require.True(t, claims(-time.Second, other))
	_, err := e.Advance(t.Context(), following(w))
	require.ErrorIs(t, err, ErrFenced)
	require.ErrorIs(t, e.SaveToolState(t.Context(), w.Run.ID, w.Holder, "i", []byte("state")), ErrFenced)
}

func TestOffersWakeTheWantsThatTheyCouldServe(t *testing.T) {
	e := newEstate(t)
	for name, typeName := range map[string]string{"hosts": "Host", "roots": "Root", "disks": "Disk"} {
		e.advanced(closing(e.opening(name, wanting(e.app(name, 0), topology.Unmet, typeName)), topology.RunSucceeded))
	}
	e.advanced(closing(e.opening("optional", wanting(e.app("optional", 0), topology.Optional, "Host")), topology.RunSucceeded))
	after, err := e.Advance(t.Context(), closing(e.opening("pool", e.host("pool", 0, 1)), topology.RunSucceeded))
	require.NoError(t, err)
	require.ElementsMatch(t, these("hosts", "roots"), after.Attend)
	require.Equal(t, topology.Degraded, e.state("hosts"))
}

func TestAWantIsMatchedAgainIfAnOfferCameWhileItWasPlanned(t *testing.T) {
	e := newEstate(t)
	planned := closing(e.opening("s", wanting(e.app("s", 0), topology.Every, "Host")), topology.RunSucceeded)
	e.advanced(closing(e.opening("pool", e.host("pool", 0, 1)), topology.RunSucceeded))
	e.advanced(planned)
	read := e.turn("s").Tasks
	require.Len(t, read, 1)
	require.Equal(t, topology.Changing, e.state("s"))

	e.advanced(closing(e.opening("pool", e.host("pool", 1, 1)), topology.RunSucceeded))
	e.advanced(&Write{ID: topology.NewID(), Service: "s", Taken: read})
	require.Len(t, e.turn("s").Tasks, 1, "a task that was asked for again after it was read")
	e.advanced(&Write{ID: topology.NewID(), Service: "s", Taken: e.turn("s").Tasks})
	require.Equal(t, topology.Active, e.state("s"))
}

func TestASubmissionKeepsWhatIsZeroAndSecret(t *testing.T) {
	e := newEstate(t)
	saved := Submission{Request: &topology.Request{
		Service: "s", Count: new(0), Grants: &topology.Grants{},
		Inputs: topology.Inputs{Values: tosca.Values{"password": tosca.StringValue("hunter2").AsSecret()}},
	}}
	require.NoError(t, e.SavePlan(t.Context(), "p", saved))
	read, err := e.SavedPlan(t.Context(), "p")
	require.NoError(t, err)
	require.Equal(t, &saved, read)
}

func TestOldRunsExpireButNotOneThatCanBeResumed(t *testing.T) {
	e := newEstate(t)
	done := e.opening("s")
	done.Logs, done.Parts = these(topology.Log{Text: "x\n"}), these(&Part{})
	e.advanced(closing(done, topology.RunSucceeded))
	failed := e.advanced(closing(e.opening("s"), topology.RunFailed))
	require.NoError(t, e.ExpireRuns(t.Context(), time.Now().Add(time.Hour)))
	runs, err := e.Runs(t.Context(), RunFilter{Service: "s", Limit: 10})
	require.NoError(t, err)
	require.Len(t, runs, 1)
	require.Equal(t, failed.Run.ID, runs[0].ID)
	require.EqualValues(t, 0, e.cypher("MATCH (n:Part|Entry {env: $env}) RETURN count(n)", nil))
}

func TestLogsGoOnFromACursor(t *testing.T) {
	e := newEstate(t)
	w := e.advanced(e.opening("s"))
	for range 40 {
		w = following(w)
		w.Logs = these(topology.Log{Step: 0}, topology.Log{Step: 1}, topology.Log{Step: 1})
		e.advanced(w)
	}
	for step, want := range map[int]int{-1: 120, 0: 40, 1: 80, 2: 0} {
		var cursor int64
		for read := 0; ; {
			logs, err := e.Logs(t.Context(), w.Run.ID, step, cursor, 37)
			require.NoError(t, err)
			if read += len(logs); len(logs) == 0 {
				require.Equal(t, want, read)
				break
			}
			cursor = logs[len(logs)-1].Cursor
		}
	}
}

func TestASurveySeesOnlyWhatItsKeyOpens(t *testing.T) {
	e := newEstate(t)
	w := e.opening("s")
	w.Refresh = &Schedule{Every: time.Nanosecond}
	e.advanced(w)
	sees := func(s *Store) (running int) {
		survey, err := s.Survey(t.Context(), Lease{Term: time.Minute})
		require.NoError(t, err)
		for _, run := range survey.Running {
			if run.Env == e.name && !run.Held {
				running++
			}
		}
		return running
	}
	require.Equal(t, 1, sees(e.store))
	require.Zero(t, sees(openStore(t)))
	for _, want := range these(true, false) {
		due, err := e.TakeRefresh(t.Context(), "s", time.Hour)
		require.NoError(t, err)
		require.Equal(t, want, due)
	}
}
