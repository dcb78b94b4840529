package operation_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"example.com/inventory/internal/operation"
)

// directServer stands where the API does, between an agent and whichever runner is current.
type directServer struct {
	agents   atomic.Pointer[operation.Agents]
	instance string
}

func (s *directServer) Take(ctx context.Context) (*operation.Assignment, error) {
	ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	return s.agents.Load().Take(ctx, "test", s.instance), nil
}

func (s *directServer) Report(_ context.Context, id string, report []byte) (operation.Verdict, error) {
	return s.agents.Load().Report("test", s.instance, id, report)
}

func startAgent(t *testing.T, b *bed, instance string) *directServer {
	server := &directServer{instance: instance}
	server.agents.Store(b.Agents())
	agent := &operation.Agent{Dir: t.TempDir(), ParseYAML: b.config.ParseYAML, Log: slog.New(slog.DiscardHandler)}
	ended := make(chan error)
	go func() { ended <- agent.Serve(t.Context(), server) }()
	t.Cleanup(func() { must(t, <-ended) })
	return server
}

func TestScriptsByAnAgent(t *testing.T) {
	b := newBed(t)
	startAgent(t, b, "shop/machine[0]")
	scriptRules(t, b, host(t, "agent: true"))
}

func TestAnAgentGetsOnlyItsOwnSteps(t *testing.T) {
	b := newBed(t)
	startAgent(t, b, "shop/machine[1]")
	call := script("true")
	call.Hosts, call.Implementation.Timeout = append(call.Hosts, host(t, "agent: true")), 2500*time.Millisecond
	b.fail(call, "timed out", "inventory agent shop/machine[0]")
}

func TestAnAgentEndsTheStepOfAServerThatRestarted(t *testing.T) {
	b := newBed(t)
	server := startAgent(t, b, "shop/machine[0]")
	lock := filepath.Join(b.writable, "lock")
	call := script("[ -e " + lock + " ] && exec flock -n " + lock + " true\n" + holdLock(lock) + "exec sleep 600")
	call.Hosts = append(call.Hosts, host(t, "agent: true"))
	go func(crashed *operation.Runner) { _, _ = crashed.Run(t.Context(), call) }(b.Runner)
	eventually(t, "the step runs", func() bool { return readFile(lock) != "" })

	b.open()
	server.agents.Store(b.Agents())
	b.succeed(call)
}
