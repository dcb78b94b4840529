package orchestrate

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/localdb"
	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// patience is how long a test waits for what must happen.
const patience = 90 * time.Second

// bed is an environment with a key of its own, so that only its servers take on its work, and the
// folder through which its scripts report and are steered.
type bed struct {
	testing.TB
	access       localdb.Access
	env, root    string
	control      string
	journalLines int
}

func newBed(tb testing.TB) *bed { return bedOn(tb, dbtest.Shared(tb)) }

func bedOn(tb testing.TB, access localdb.Access) *bed {
	b := &bed{TB: tb, access: access, env: "test-" + rand.Text(), root: tb.TempDir()}
	b.control = filepath.Join(b.root, "control")
	require.NoError(tb, os.Mkdir(b.control, 0o700))
	b.set("journal")
	return b
}

// server is all that one `inventory serve` has below its API. It reaches Neo4j through a wire.
type server struct {
	*bed
	*Env
	wire *wire
	kill func()
}

// start starts a server, or starts it again if it has that name.
func (b *bed) start(name string, adjust ...func(*Config)) *server {
	b.Helper()
	s := &server{bed: b, wire: newWire(b, b.access.URI)}
	db := b.openStore(s.wire.uri())
	runner, err := operation.New(operation.Config{DataDir: filepath.Join(b.root, name), SandboxWrite: []string{b.control}, ParseYAML: ingest.ParseValue})
	require.NoError(b, err)
	config := Config{Server: b.env + name, Logger: slog.New(slog.NewTextHandler(b.Output(), &slog.HandlerOptions{Level: slog.LevelError}))}
	for _, f := range adjust {
		f(&config)
	}
	o, err := Start(b.Context(), db, runner, config)
	require.NoError(b, err)
	s.Env = o.Env(b.env)
	// The wire goes first, so nothing that the server does as it ends is stored.
	s.kill = sync.OnceFunc(func() {
		s.wire.close()
		o.stop()
		o.Drain(context.Background())
		runner.Close()
		_ = db.Close() // its connections are cut
	})
	b.Cleanup(s.kill)
	return s
}

func (b *bed) openStore(uri string) *store.Store {
	b.Helper()
	keys, err := store.OpenKeys(filepath.Join(b.root, "key"))
	require.NoError(b, err)
	db, err := store.Open(b.Context(), store.Config{URI: uri, Username: b.access.Username, Password: b.access.Password, Keys: keys})
	require.NoError(b, err)
	return db
}

func shortLease(c *Config) { c.Lease = 5 * time.Second }

// set makes a file in the control folder, and returns what removes it.
func (b *bed) set(name string) (unset func()) {
	path := filepath.Join(b.control, strings.ReplaceAll(name, "/", ":"))
	require.NoError(b, os.WriteFile(path, nil, 0o600))
	return func() { require.NoError(b, os.Remove(path)) }
}

// call is one run of the script.
type call struct {
	failed                                  bool
	instance, operation, target, key, where string
}

func (c call) String() string {
	return strings.TrimSpace(c.instance + " " + c.operation + " " + c.target)
}

func (b *bed) journal() (calls []call) {
	text, err := os.ReadFile(filepath.Join(b.control, "journal"))
	require.NoError(b, err)
	for line := range strings.Lines(string(text)) {
		if f := strings.Split(line, "|"); strings.HasSuffix(line, "\n") {
			calls = append(calls, call{f[0] == "failed", f[1], f[2], f[3], f[4], f[5]})
		}
	}
	return calls
}

// ran returns what has run since it was last called.
func (b *bed) ran() (titles []string) {
	for _, c := range b.journal()[b.journalLines:] {
		titles = append(titles, c.String())
	}
	b.journalLines += len(titles)
	return titles
}

func (b *bed) callsOf(title string) (calls []call) {
	for _, c := range b.journal() {
		if c.String() == title {
			calls = append(calls, c)
		}
	}
	return calls
}

func (b *bed) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(b, time.Now().Before(deadline), "it never came true that %s", what)
	}
}

func (b *bed) awaitCall(title string) {
	b.Helper()
	b.eventually(title+" runs", func() bool { return len(b.callsOf(title)) > 0 })
}

func up(instance string) []string {
	return []string{instance + " create", instance + " configure", instance + " start"}
}

// bundle makes a template from what stands under its service_template, and any sections after that.
func (b *bed) bundle(body string) *ingest.Bundle {
	b.Helper()
	const head = `tosca_definitions_version: tosca_2_0
imports: [ types.yaml, { profile: "inventory:1.0", namespace: inventory } ]
service_template:`
	files := map[string][]byte{"main.yaml": []byte(head + body + "\n")}
	for _, name := range []string{"types.yaml", "step.sh"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(b, err)
		files[name] = []byte(strings.ReplaceAll(string(text), "@CONTROL@", b.control))
	}
	bundle, diagnostics := ingest.NewBundle("main.yaml", files)
	require.NoError(b, diagnostics.Err())
	return bundle
}

func (s *server) deployment(service, body string) *topology.Request {
	s.Helper()
	template, _, err := s.Upload(s.Context(), s.bundle(body), "ann")
	require.NoError(s, err)
	return &topology.Request{Verb: topology.Deploy, Service: service, Template: template.Digest}
}

func scaling(service string, node topology.NodePath, count int) *topology.Request {
	return &topology.Request{Verb: topology.Scale, Service: service, Node: node, Count: &count}
}

func (s *server) ask(request *topology.Request) *topology.Run {
	s.Helper()
	change, err := s.Submit(s.Context(), request, Options{Actor: "ann"})
	require.NoError(s, err)
	return change.Run
}

func (s *server) ends(run *topology.Run, state topology.RunState) *topology.Run {
	s.Helper()
	run, err := s.Wait(s.Context(), run.ID, patience)
	require.NoError(s, err)
	require.Equal(s, state, run.State, run.Error)
	return run
}

func (s *server) do(request *topology.Request) *topology.Run {
	s.Helper()
	return s.ends(s.ask(request), topology.RunSucceeded)
}

func (s *server) deploy(service, body string) *topology.Run {
	s.Helper()
	return s.do(s.deployment(service, body))
}

func (s *server) resume(service string, skip ...string) *topology.Run {
	s.Helper()
	change, err := s.Resume(s.Context(), service, skip, Options{})
	require.NoError(s, err)
	return change.Run
}

// state is empty for a service that does not exist.
func (s *server) state(service string) topology.ServiceState {
	s.Helper()
	stored, err := s.store.Service(s.Context(), service)
	require.NoError(s, err)
	if stored == nil {
		return ""
	}
	return stored.State
}

func (s *server) instances(service string) map[string]*topology.Instance {
	s.Helper()
	instances, err := s.store.InstancesOf(s.Context(), service)
	require.NoError(s, err)
	byAddress := map[string]*topology.Instance{}
	for _, i := range instances {
		byAddress[i.Address.String()] = i
	}
	return byAddress
}

// quiet waits until the environment has no run and no task, and checks what is stored.
func (s *server) quiet() {
	s.Helper()
	s.eventually("all work is done", func() bool {
		_, before, err := s.store.EventRange(s.Context())
		require.NoError(s, err)
		survey, err := s.o.store.Survey(s.Context(), s.o.lease())
		require.NoError(s, err)
		_, after, err := s.store.EventRange(s.Context())
		require.NoError(s, err)
		return before == after && len(survey.Running)+len(survey.Waiting) == 0
	})
	violations, err := s.store.Check(s.Context())
	require.NoError(s, err)
	require.Empty(s, violations)
}

func requireRefusal(tb testing.TB, code topology.Code, err error) {
	tb.Helper()
	var refusal *topology.Refusal
	require.ErrorAs(tb, err, &refusal)
	require.Equal(tb, code, refusal.Code, err.Error())
}
