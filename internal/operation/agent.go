package operation

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/operation/sandbox"
	"example.com/inventory/internal/tosca"
)

// AgentServer is one server's Agents, as the agent of one instance reaches them.
type AgentServer interface {
	Take(ctx context.Context) (*Assignment, error)
	Report(ctx context.Context, id string, report []byte) (Verdict, error)
}

// ErrAgentRefused is what an AgentServer wraps when asking again cannot help, as with a bad token.
var ErrAgentRefused = errors.New("the server refuses this agent")

// Agent carries out one instance's steps on this machine, with this process's own rights.
type Agent struct {
	// Dir keeps the work folders.
	Dir       string
	ParseYAML func([]byte) (tosca.Value, error)
	Log       *slog.Logger

	pool  *sandbox.Pool
	steps sync.WaitGroup
	mu    sync.Mutex
	tries map[string]*try // by step key
	// states are the last of each tool, by file, in case the server that was told has died.
	states sync.Map
}

// try is a step in flight.
type try struct {
	cancel context.CancelCauseFunc
	ended  chan struct{}

	mu   sync.Mutex
	news report
}

// Serve takes steps from each server until ctx is done or one refuses it. Steps in flight are then
// ended, and reported as failed.
func (a *Agent) Serve(ctx context.Context, servers ...AgentServer) error {
	dir, err := filepath.Abs(a.Dir)
	if err != nil {
		return err
	}
	a.pool = sandbox.NewPool(dir, sandbox.Policy{Unconfined: true, Path: filepath.SplitList(os.Getenv("PATH"))})
	a.tries = map[string]*try{}
	defer a.pool.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	for _, server := range servers {
		a.steps.Go(func() { stop(a.listen(ctx, server)) })
	}
	a.steps.Wait()
	if err := context.Cause(ctx); errors.Is(err, ErrAgentRefused) {
		return err
	}
	return nil
}

func (a *Agent) listen(ctx context.Context, server AgentServer) error {
	for pause := time.Duration(0); sleep(ctx, pause) == nil && ctx.Err() == nil; {
		assignment, err := server.Take(ctx)
		switch {
		case errors.Is(err, ErrAgentRefused):
			return err
		case err != nil && ctx.Err() == nil:
			pause = min(2*pause+100*time.Millisecond, 10*time.Second)
			a.Log.Warn("cannot reach the server", "error", err, "retry_in", pause)
		case assignment != nil:
			a.steps.Go(func() { a.carryOut(ctx, server, assignment) })
			fallthrough
		default:
			pause = 0
		}
	}
	return nil
}

func (a *Agent) carryOut(ctx context.Context, server AgentServer, assignment *Assignment) {
	stepCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(errors.New("the agent was stopped")) })()
	t := &try{cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(t.ended)
		outputs, err := a.perform(stepCtx, t, assignment.Order)
		t.note(func(r *report) {
			if r.Ended, r.Outputs = true, outputs; err != nil {
				r.Failure = err.Error()
			}
		})
	}()
	if err := t.keepReporting(context.WithoutCancel(ctx), server, assignment.ID); err != nil {
		a.Log.Warn("giving a step up", "reason", err)
		cancel(err)
	}
	<-t.ended
}

func (a *Agent) perform(ctx context.Context, t *try, encoded []byte) (tosca.Values, error) {
	j := &job{order: &order{}, parseYAML: a.ParseYAML}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(j.order); err != nil {
		return nil, fmt.Errorf("the agent cannot read its order; is it older than the server? %w", err)
	}
	defer a.supersede(j.StepKey, t)()
	a.Log.Info("running a step", "operation", j.Operation, "artifact", j.Primary, "key", j.StepKey)
	j.stdout = writerFunc(func(data []byte) { t.note(func(r *report) { r.Stdout = append(r.Stdout, data...) }) })
	j.stderr = writerFunc(func(data []byte) { t.note(func(r *report) { r.Stderr = append(r.Stderr, data...) }) })
	j.saveState = func(state []byte) error {
		a.states.Store(j.stateFile(), state)
		t.note(func(r *report) { r.State = state })
		return nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		j.Env = append(j.Env, "HOME="+home)
	}
	w, err := a.pool.Open(j.Owner, j.Bundle, true)
	if err != nil {
		return nil, err
	}
	j.Workspace = agentWorkspace{w, a}
	return j.perform(ctx)
}

type agentWorkspace struct {
	place.Workspace
	agent *Agent
}

func (w agentWorkspace) Kept(name string) []byte {
	if state, ok := w.agent.states.LoadAndDelete(name); ok {
		return state.([]byte)
	}
	return w.Workspace.Kept(name)
}

// supersede ends an earlier try of the same step, which a server that crashed has left here.
func (a *Agent) supersede(key string, t *try) (done func()) {
	a.mu.Lock()
	earlier := a.tries[key]
	a.tries[key] = t
	a.mu.Unlock()
	if earlier != nil {
		earlier.cancel(errors.New("the step was started again"))
		<-earlier.ended
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.tries[key] == t {
			delete(a.tries, key)
		}
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) { f(data); return len(data), nil }

const (
	// maxNews is how much output one report carries, and maxBacklog how much may wait for one.
	maxNews    = 256 << 10
	maxBacklog = 64 << 20
)

func (t *try) note(change func(*report)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.news)
	if len(t.news.Stdout)+len(t.news.Stderr) > maxBacklog {
		t.cancel(errors.New("it printed faster than the server could be told"))
		t.news.Stdout, t.news.Stderr = nil, nil
	}
}

// next takes the news, and says whether more is waiting.
func (t *try) next() (r report, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.news.Number++
	r = t.news
	r.Stdout, r.Stderr = r.Stdout[:min(len(r.Stdout), maxNews)], r.Stderr[:min(len(r.Stderr), maxNews)]
	t.news.Stdout, t.news.Stderr, t.news.State = t.news.Stdout[len(r.Stdout):], t.news.Stderr[len(r.Stderr):], nil
	more = len(t.news.Stdout)+len(t.news.Stderr) > 0
	r.Ended = r.Ended && !more
	return r, more
}

func (t *try) keepReporting(ctx context.Context, server AgentServer, id string) error {
	for more := false; ; {
		if !more {
			select {
			case <-t.ended:
			case <-time.After(agentPulse):
			}
		}
		var r report
		r, more = t.next()
		switch verdict, err := deliver(ctx, server, id, r); {
		case err != nil || r.Ended:
			return err
		case verdict == Forget:
			return errors.New("the server no longer waits for it")
		case verdict == Stop:
			t.cancel(context.Canceled)
		}
	}
}

func deliver(ctx context.Context, server AgentServer, id string, r report) (Verdict, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(r); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, agentPatience)
	defer cancel()
	for {
		verdict, err := server.Report(ctx, id, data.Bytes())
		if err == nil || errors.Is(err, ErrAgentRefused) || sleep(ctx, agentPulse) != nil {
			return verdict, err
		}
	}
}
