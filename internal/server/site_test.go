package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/graph/resolvers"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/telemetry"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// patience is how long a test waits for what must happen.
const patience = 60 * time.Second

// setup is what a test may change of its server.
type setup struct {
	limits    Limits
	database  store.Config
	issuer    *access.Issuer
	collector string
	patience  time.Duration
}

// site is a whole server on the shared database, and a client of an environment that nothing has used.
type site struct {
	testing.TB
	server          *Server
	url, env, token string
	log             *lockedBuffer
	// roundTrips are those of the last request.
	roundTrips *atomic.Pointer[atomic.Int64]
	flush      func(context.Context) error
}

type lockedBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

func newSite(tb testing.TB, adjust ...func(*setup)) *site {
	tb.Helper()
	database, folder := dbtest.Shared(tb), tb.TempDir()
	keys, err := store.OpenKeys(filepath.Join(folder, "key"))
	require.NoError(tb, err)
	c := setup{limits: DefaultLimits(), patience: patience, database: store.Config{URI: database.URI, Username: database.Username, Password: database.Password, Keys: keys}}
	for _, change := range adjust {
		change(&c)
	}
	s := &site{TB: tb, env: "test-" + rand.Text(), token: access.NewSecret(), log: &lockedBuffer{}, roundTrips: new(atomic.Pointer[atomic.Int64])}
	log, metrics := slog.New(slog.NewJSONHandler(s.log, nil)), telemetry.NewMetrics()
	tracer, flush, err := telemetry.NewTracer(c.collector, nil, "test")
	require.NoError(tb, err)
	s.flush, c.database.Observe = flush, metrics.Statements(tracer)
	inventory, err := store.Open(tb.Context(), c.database)
	require.NoError(tb, err)
	runner, err := operation.New(operation.Config{DataDir: folder, Unconfined: true, ParseYAML: ingest.ParseValue})
	require.NoError(tb, err)
	orchestrator, err := orchestrate.Start(tb.Context(), inventory, runner, orchestrate.Config{Logger: log, Tracer: tracer, RunEnded: metrics.RunEnded})
	require.NoError(tb, err)
	s.server = New(Config{
		Resolver: &resolvers.Resolver{
			Store: inventory, Orchestrator: orchestrator, Runner: runner, Gate: access.NewGate(inventory, s.token, c.issuer), Patience: c.patience,
		},
		Console: http.NotFoundHandler(), Limits: c.limits, Log: log, Metrics: metrics, Tracer: tracer,
	})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, count := store.CountRoundTrips(r.Context())
		s.roundTrips.Store(count)
		s.server.ServeHTTP(w, r.WithContext(ctx))
	}))
	tb.Cleanup(func() {
		s.server.Drain(tb.Context())
		listener.CloseClientConnections()
		listener.Close()
		runner.Close()
		require.NoError(tb, inventory.Close())
	})
	s.url = listener.URL
	return s
}

// as gives a client with another token, and in one of another environment.
func (s site) as(token string) *site { s.token = token; return &s }
func (s site) in(env string) *site   { s.env = env; return &s }

// on gives a client that fails a subtest.
func (s site) on(t *testing.T) *site { s.TB = t; return &s }

type vars = map[string]any

type fault struct {
	Message    string
	Extensions struct {
		Code         string
		Diagnostics  []ingest.Diagnostic
		Explanations []struct{ Address, Requirement string }
	}
}

type reply struct {
	status int
	Data   json.RawMessage
	Errors []fault
}

func (r reply) code() string {
	if len(r.Errors) == 0 {
		return ""
	}
	return r.Errors[0].Extensions.Code
}

// send takes headers as names and values in turn. The body is closed when the test ends.
func (s *site) send(method, path string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, s.url+path, body)
	require.NoError(s, err)
	request.Header.Set("Content-Type", plainJSON)
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	for n := 0; n < len(headers); n += 2 {
		request.Header.Set(headers[n], headers[n+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s, err)
	return response
}

func (s *site) fetch(method, path string, body io.Reader, headers ...string) (status int, text string) {
	s.Helper()
	response := s.send(method, path, body, headers...)
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	return response.StatusCode, string(all)
}

func (s *site) body(query string, variables vars) io.Reader {
	text, err := json.Marshal(vars{"query": query, "variables": variables})
	require.NoError(s, err)
	return bytes.NewReader(text)
}

func (s *site) post(query string, variables vars, headers ...string) (r reply) {
	s.Helper()
	status, text := s.fetch(http.MethodPost, "/graphql/"+s.env, s.body(query, variables), headers...)
	require.NoError(s, json.Unmarshal([]byte(text), &r), text)
	r.status = status
	return r
}

// data returns the answer to an operation that must succeed.
func (s *site) data(query string, variables vars) string {
	s.Helper()
	r := s.post(query, variables)
	require.Empty(s, r.Errors, query)
	return string(r.Data)
}

// pick returns each value of a field, at any depth and in order. Strings lose their quotes.
func pick(tb testing.TB, answer, field string) (values []string) {
	tb.Helper()
	for _, rest := range strings.Split(answer, `"`+field+`":`)[1:] {
		var value json.RawMessage
		require.NoError(tb, json.NewDecoder(strings.NewReader(rest)).Decode(&value))
		values = append(values, strings.Trim(string(value), `"`))
	}
	return values
}

func (s *site) pick(field, query string, variables vars) []string {
	s.Helper()
	return pick(s, s.data(query, variables), field)
}

func (s *site) one(field, query string, variables vars) string {
	s.Helper()
	values := s.pick(field, query, variables)
	require.Len(s, values, 1, query)
	return values[0]
}

// files are a service template on the types of testdata, and more files as paths and texts in turn.
func (s *site) files(template string, more ...string) []vars {
	types, err := os.ReadFile("testdata/types.yaml")
	require.NoError(s, err)
	text := "tosca_definitions_version: tosca_2_0\nimports: [ types.yaml ]\nservice_template:" + strings.ReplaceAll(template, "\n", "\n  ")
	files := []vars{{"path": "main.yaml", "text": text}, {"path": "types.yaml", "text": string(types)}}
	for n := 0; n < len(more); n += 2 {
		files = append(files, vars{"path": more[n], "text": more[n+1]})
	}
	return files
}

// change makes a call, given without its closing bracket, and returns the id of its run once that has succeeded.
func (s *site) change(call string, files ...vars) string {
	s.Helper()
	signature, variables := "", vars{}
	if files != nil {
		signature, call, variables["files"] = "($files: [FileInput!]!)", call+`, entry: "main.yaml", files: $files`, files
	}
	answer := s.data("mutation"+signature+" { "+call+", options: {wait: 60, consent: true, evict: true}) { run { id state error } } }", variables)
	require.Equal(s, []string{"SUCCEEDED"}, pick(s, answer, "state"), answer)
	return pick(s, answer, "id")[0]
}

func (s *site) deploy(service, template string, more ...string) string {
	s.Helper()
	return s.change(`deploy(service: "`+service+`"`, s.files(template, more...)...)
}

// estate deploys four hosts, a store on one of them, and a shop that uses both.
func (s *site) estate() *site {
	s.deploy("farm", `
node_templates:
  east:
    type: Host
    count: 2
    properties: { zone: east, weight: $node_index, release: "1.10", tags: [ ssd ], address: 192.0.2.1 }
  west:
    type: Host
    count: 2
    properties: { zone: west, weight: { $sum: [ $node_index, 9 ] }, release: "1.9" }
    capabilities: { room: { properties: { memory: 512 MB } } }
  disk:
    type: Store
    properties: { login: { user: ann, password: hunter2 } }
    requirements: [ { host: { node: [ east, 1 ], allocation: { cpus: 2 } } } ]`)
	s.deploy("shop", `
node_templates:
  api:
    type: Part
    count: 2
    requirements:
      - host: { allocation: { cpus: 3 }, node_filter: { $equal: [ { $get_property: [ SELF, TARGET, zone ] }, west ] } }
      - calls: { node: Store }
  web:
    type: Part
    requirements: [ { calls: { node: api, count: 2 } } ]`)
	return s
}
