package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/access"
)

func TestLimits(t *testing.T) {
	s := newSite(t, func(c *setup) { c.limits.RequestSize = 2 * smallRequest })
	nested := func(levels int, format string) string {
		query := "id"
		for range levels {
			query = fmt.Sprintf(format, query)
		}
		return "{ instances { nodes { " + query + " } } }"
	}
	doubling := `{ instance(address: "a/b") { ...f30 } } fragment f0 on Instance { id }`
	for n := range 30 {
		doubling += fmt.Sprintf(" fragment f%d on Instance { a: host { ...f%d } b: host { ...f%[2]d } }", n+1, n)
	}
	for query, says := range map[string]string{
		nested(40, "host { %s }"):                                      "levels deep",
		nested(3, "outgoing(first: 1000) { nodes { target { %s } } }"): "sizes multiplied",
		doubling: "fragments are spread",
		"{ instances(first: 1001) { totalCount } }":                                       "up to 1000",
		"{ instances(where: {or: [" + strings.Repeat("{} ", 201) + "]}) { totalCount } }": "parts",
	} {
		refusal := s.post(query, nil)
		require.Equal(t, "OVER_LIMIT", refusal.code(), says)
		require.Contains(t, refusal.Errors[0].Message, says)
	}
	require.Equal(t, "OVER_LIMIT", s.post("query($n: Int) "+nested(3, "incoming(first: $n) { nodes { source { %s } } }"), vars{"n": 1000}).code())
	s.data(nested(3, "outgoing { nodes { target { %s } } }"), nil)
	require.Contains(t, s.post("{ "+strings.Repeat("environments ", maxQueryTokens)+"}", nil).Errors[0].Message, "token limit")

	for _, value := range []string{strings.Repeat("[", maxNesting) + strings.Repeat("]", maxNesting), "[" + strings.Repeat("0,", maxValues) + "0]"} {
		require.Equal(t, "OVER_LIMIT", s.post("{ environments }", vars{"padding": json.RawMessage(value)}).code())
	}
	s.data("{ environments }", vars{"padding": strings.Repeat(`\"[`, maxNesting)})

	padded := func(size int) vars { return vars{"padding": strings.Repeat("x", size)} }
	_, reader := s.issue(access.Read, "")
	s.data("{ viewer { name } }", padded(smallRequest))
	require.Equal(t, http.StatusRequestEntityTooLarge, reader.post("{ viewer { name } }", padded(smallRequest)).status)
	status, _ := s.fetch(http.MethodPost, "/graphql", io.MultiReader(s.body("{ viewer { name } }", padded(2*smallRequest))))
	require.Equal(t, http.StatusRequestEntityTooLarge, status, "a body of unknown length")
}

func TestRate(t *testing.T) {
	s := newSite(t, func(c *setup) { c.limits.Rate = 1 })
	_, other := s.issue(access.Read, "")
	require.Eventually(t, func() bool { return s.post("{ viewer { name } }", nil).status == http.StatusTooManyRequests }, patience, time.Millisecond)
	other.data("{ viewer { name } }", nil)
}

func TestBadRequests(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		method, path, body, media string
		status                    int
	}{
		{http.MethodPost, "/graphql", `{"variables": {"password": "hunter2"`, plainJSON, http.StatusBadRequest},
		{http.MethodPost, "/graphql", `{}`, plainJSON, http.StatusBadRequest},
		{http.MethodPost, "/graphql", `query=hunter2`, "application/x-www-form-urlencoded", http.StatusUnsupportedMediaType},
		{http.MethodPost, "/graphql/no%20good", `{"query": "{environments}"}`, plainJSON, http.StatusBadRequest},
		{http.MethodPost, "/graphql", `{"query": "subscription{events{cursor}}"}`, plainJSON, http.StatusNotAcceptable},
		{http.MethodGet, "/graphql?query=mutation{rotateKey}", "", plainJSON, http.StatusMethodNotAllowed},
		{http.MethodGet, "/graphql?query={viewer{name}}", "", plainJSON, http.StatusOK},
	} {
		status, text := s.fetch(c.method, c.path, strings.NewReader(c.body), "Content-Type", c.media)
		require.Equal(t, c.status, status, c)
		require.NotContains(t, text+s.log.String(), "hunter2")
	}
	for query, code := range map[string]string{
		`{ instances(after: "?") { totalCount } }`:                             "INVALID",
		`{ instances(first: -1) { totalCount } }`:                              "INVALID",
		`{ topology(at: "yesterday") { cursor } }`:                             "INVALID",
		`{ difference { action } }`:                                            "INVALID",
		`{ viewer { ... @defer { name } } }`:                                   "GRAPHQL_VALIDATION_FAILED",
		`{ nothing }`:                                                          "GRAPHQL_VALIDATION_FAILED",
		`mutation { scale(service: "a", node: "b") { warnings } }`:             "INVALID",
		`mutation { undeploy(service: "a") { warnings } }`:                     "NOT_FOUND",
		`mutation { update(service: "a", inputs: [1]) { warnings } }`:          "INVALID",
		`mutation { uploadTemplate(entry: "a", files: [{path: "a"}]) { id } }`: "INVALID",
	} {
		require.Equal(t, code, s.post(query, nil).code(), query)
	}
}

func TestARefusalCarriesItsEvidence(t *testing.T) {
	s := newSite(t)
	const deploy = `mutation($files: [FileInput!]!) { deploy(service: "a", entry: "main.yaml", files: $files) { warnings } }`
	typo := s.post(deploy, vars{"files": s.files("\nnode_templates:\n  part: { type: Prat }")}).Errors[0].Extensions
	require.Equal(t, "INVALID", typo.Code)
	require.Equal(t, "main.yaml:5:19 Part", typo.Diagnostics[0].Place.String()+" "+typo.Diagnostics[0].Suggestion)

	homeless := vars{"files": s.files("\nnode_templates:\n  part: { type: Part, requirements: [ { host: { node: Host } } ] }")}
	unmet := s.post(deploy, homeless).Errors[0].Extensions
	require.Equal(t, "UNMET_REQUIREMENT", unmet.Code)
	require.Equal(t, "[{a/part[0] host}]", fmt.Sprint(unmet.Explanations))
	require.Equal(t, "false", s.one("met", `query($files: [FileInput!]) { explain(service: "a", entry: "main.yaml", files: $files) { met } }`, homeless))
}

func TestSavedPlansKeysAndImports(t *testing.T) {
	s := newSite(t)
	const load = `mutation($files: [FileInput!], $rows: String!) { importInstances(service: "dc", entry: "main.yaml", files: $files, options: {wait: 60},
		tables: [{file: "hosts.csv", type: "Host", columns: ["Zone", "room.cpus"], rows: $rows}]) { run { state } } }`
	files := s.files("\nnode_templates: {}")
	require.Contains(t, s.post(load, vars{"files": files, "rows": "2,a,,,east,4\n3,b,,,west,many\n"}).Errors[0].Message, "hosts.csv:3")
	require.Equal(t, "INVALID", s.post(load, vars{"files": files, "rows": "2,a\n"}).code())
	s.data(load, vars{"files": files, "rows": "2,a,,,\"east, upstairs\",4\n3,b,Store,a,,\n"})
	require.JSONEq(t, `{"instance": {"imported": true, "properties": {"zone": "east, upstairs"}, "impact": {"nodes": [{"type": "Store"}]}}}`,
		s.data(`{ instance(address: "dc/a") { imported properties impact { nodes { type } } } }`, nil))

	s.deploy("a", onePart)
	saved := s.data(`mutation { scale(service: "a", node: "part", count: 2, options: {save: true}) { savedPlan run { id } plan { differences { address } } } }`, nil)
	require.Equal(t, short("null a/part[1]"), append(pick(t, saved, "run"), pick(t, saved, "address")...))
	require.Equal(t, "2", s.one("instanceCount", `mutation { applyPlan(id: "`+pick(t, saved, "savedPlan")[0]+`", options: {wait: 60}) { service { instanceCount } } }`, nil))

	const grow = `mutation { scale(service: "a", node: "part", by: 1, options: {idempotencyKey: "k", wait: 60}) { run { id } service { instanceCount } } }`
	require.Equal(t, s.data(grow, nil), s.data(grow, nil))
}

// relay stands between the server and the database, and can be cut.
type relay struct {
	cut   atomic.Bool
	mutex sync.Mutex
	open  []net.Conn
}

func (r *relay) start(t *testing.T, database string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close(); r.drop() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", database)
			if err != nil {
				client.Close()
				continue
			}
			r.mutex.Lock()
			r.open = append(r.open, client, server)
			r.mutex.Unlock()
			if r.cut.Load() {
				r.drop()
			}
			go io.Copy(client, server) //nolint:errcheck // it ends when the relay is cut
			go io.Copy(server, client) //nolint:errcheck // as above
		}
	}()
	return listener.Addr().String()
}

func (r *relay) drop() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, connection := range r.open {
		connection.Close()
	}
	r.open = nil
}

func TestTheDatabaseGoesAndComesBack(t *testing.T) {
	var between relay
	s := newSite(t, func(c *setup) {
		_, host, _ := strings.Cut(c.database.URI, "://")
		c.database.URI = "bolt://" + between.start(t, host)
	})
	s.deploy("a", onePart)
	ready := func() (int, string) { return s.as("").fetch(http.MethodGet, "/readyz", nil) }
	between.cut.Store(true)
	between.drop()
	status, says := ready()
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.Contains(t, says, "Neo4j")
	require.Equal(t, "UNAVAILABLE", s.post("{ instances { totalCount } }", nil).code())
	require.Equal(t, "UNAVAILABLE", s.post(`mutation { undeploy(service: "a") { warnings } }`, nil).code())
	require.Equal(t, http.StatusServiceUnavailable, s.as(access.NewSecret()).post("{ viewer { name } }", nil).status)

	between.cut.Store(false)
	require.Eventually(t, func() bool { status, _ := ready(); return status == http.StatusOK }, patience, 10*time.Millisecond)
	s.change(`undeploy(service: "a"`)
}

func TestARequestIsLoggedCountedAndTraced(t *testing.T) {
	var spans lockedBuffer
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			_, _ = io.Copy(&spans, r.Body)
		}
	}))
	defer collector.Close()
	s := newSite(t, func(c *setup) { c.collector = collector.URL })
	const trace = "0af7651916cd43dd8448eb211c80319c"
	files := s.files("\ninputs: { word: { type: string } }\nnode_templates:\n  part: { type: Part, interfaces: { Life: { operations: { create: make.sh } } } }", "make.sh", "#!/bin/sh\n")
	answer := s.post(`mutation($files: [FileInput!]) { deploy(service: "a", entry: "main.yaml", files: $files, inputs: {word: "hunter2"}, options: {wait: 60}) { run { state } } }`,
		vars{"files": files}, requestIDHeader, "mine", "traceparent", "00-"+trace+"-b7ad6b7169203331-01")
	require.Contains(t, string(answer.Data), "SUCCEEDED")
	require.Contains(t, s.log.String(), `"msg":"mutation","request":"mine","environment":"`+s.env+`"`)

	_, metrics := s.fetch(http.MethodGet, "/metrics", nil)
	require.Contains(t, metrics, `inventory_request_duration_seconds_count{operation="mutation",code="OK"} 1`)
	require.Contains(t, metrics, "inventory_database_up 1")

	require.NoError(t, s.flush(t.Context()))
	names := pick(t, spans.String(), "name")
	require.Subset(t, names, []string{"mutation deploy", "neo4j", "run", "step"})
	for _, id := range pick(t, spans.String(), "traceId") {
		require.Equal(t, trace, id)
	}
	require.NotContains(t, spans.String()+s.log.String(), "hunter2")
}
