package server

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/access"
)

// feed is a subscription over server-sent events.
type feed struct {
	testing.TB
	lines *bufio.Reader
	close func() error
}

func (s *site) subscribe(query string) feed {
	s.Helper()
	response := s.send(http.MethodPost, "/graphql/"+s.env, s.body(query, nil), "Accept", eventStream) //nolint:bodyclose // closed with the test
	s.Cleanup(func() { response.Body.Close() })
	require.Equal(s, eventStream, response.Header.Get("Content-Type"))
	return feed{s, bufio.NewReader(response.Body), response.Body.Close}
}

// next is empty once the subscription is complete.
func (f feed) next() (r reply) {
	f.Helper()
	for {
		line, err := f.lines.ReadString('\n')
		require.NoError(f, err)
		if line == "event: complete\n" {
			return r
		} else if data, ok := strings.CutPrefix(line, "data: "); ok {
			require.NoError(f, json.Unmarshal([]byte(data), &r))
			return r
		}
	}
}

// rest returns the items up to the end, which must be no error.
func (f feed) rest() (items string) {
	for r := f.next(); r.Data != nil || r.Errors != nil; r = f.next() {
		require.Empty(f, r.Errors)
		items += string(r.Data)
	}
	return items
}

const onePart = "\nnode_templates:\n  part: { type: Part }"

func TestEventsResumeWithNoGapOrRepeatFromAnyServer(t *testing.T) {
	var database setup
	writer := newSite(t, func(c *setup) { database = *c })
	reader := newSite(t, func(c *setup) { c.database = database.database }).in(writer.env)
	writer.deploy("a", onePart)
	seen, _ := strconv.Atoi(writer.cursor())
	events := reader.subscribe("subscription { events { cursor actor } }")
	for round := range 3 {
		writer.change(`scale(service: "a", node: "part", by: 1`)
		require.Equal(t, strconv.Itoa(round+2), reader.one("totalCount", "{ instances { totalCount } }", nil), "a read sees what was acknowledged")
		for range 2 {
			seen++
			require.JSONEq(t, `{"events": {"cursor": "`+strconv.Itoa(seen)+`", "actor": "admin"}}`, string(events.next().Data))
		}
		require.NoError(t, events.close())
		events = reader.subscribe(`subscription { events(after: "` + strconv.Itoa(seen) + `") { cursor actor } }`)
	}
	ofOne := reader.subscribe(`subscription { events(address: "a/part[2]", after: "0") { changes { action address } } }`)
	require.JSONEq(t, `{"events": {"changes": [{"action": "CREATE", "address": "a/part[2]"}]}}`, string(ofOne.next().Data))
}

func TestARunAndItsLogsCanBeFollowed(t *testing.T) {
	s, gate := newSite(t), filepath.Join(t.TempDir(), "gate")
	files := s.files("\nnode_templates:\n  part: { type: Part, interfaces: { Life: { operations: { create: make.sh } } } }",
		"make.sh", "#!/bin/sh\necho first\nuntil [ -e "+gate+" ]; do sleep 0.02; done\necho second\n")
	id := s.one("id", `mutation($files: [FileInput!]!) { deploy(service: "a", entry: "main.yaml", files: $files) { run { id } } }`, vars{"files": files})
	first := string(s.subscribe(`subscription { logs(run: "` + id + `") { cursor text address operation } }`).next().Data)
	require.Equal(t, short(`first\n a/part[0] create`), []string{pick(t, first, "text")[0], pick(t, first, "address")[0], pick(t, first, "operation")[0]})
	running := string(s.subscribe(`subscription { run(id: "` + id + `") { cursor run { state } } }`).next().Data)
	require.Equal(t, short("RUNNING"), pick(t, running, "state"))

	logs := s.subscribe(`subscription { logs(run: "` + id + `", after: "` + pick(t, first, "cursor")[0] + `") { text } }`)
	progress := s.subscribe(`subscription { run(id: "` + id + `", after: "` + pick(t, running, "cursor")[0] + `") { steps { name } run { state } } }`)
	require.NoError(t, os.WriteFile(gate, nil, 0o600))
	require.Equal(t, []string{`second\n`}, pick(t, logs.rest(), "text"))
	items := progress.rest()
	require.True(t, strings.HasSuffix(items, `"run":{"state":"SUCCEEDED"}}}`), items)
	require.Contains(t, pick(t, items, "name"), "create")
	require.JSONEq(t, `{"run": {"steps": [{"name": "create", "attempts": 1}], "plan": {"summary": [{"action": "CREATE", "count": 1}]}}}`,
		s.data(`{ run(id: "`+id+`") { steps(operationsOnly: true) { name attempts } plan { summary { action count } } } }`, nil))
	require.Equal(t, "NOT_FOUND", s.subscribe(`subscription { run(id: "none") { cursor } }`).next().code())
}

func TestASlowReaderIsDroppedAndTold(t *testing.T) {
	s := newSite(t, func(c *setup) { c.patience = 20 * time.Millisecond })
	s.deploy("a", onePart)
	// The executor is driven by hand, since a socket would take in more than a test should write.
	ctx := graphql.StartOperationTrace(context.WithValue(t.Context(), callerKey{}, &caller{environment: s.env, secret: s.token}))
	operation, faults := s.server.executor.CreateOperationContext(ctx, &graphql.RawParams{Query: `subscription { events(after: "0") { cursor } }`})
	require.Empty(t, faults)
	responses, ctx := s.server.executor.DispatchOperation(ctx, operation)
	require.Eventually(t, func() bool { return s.server.subscriptions.Load() == 0 }, patience, 10*time.Millisecond)
	require.EqualValues(t, "SLOW_READER", codeOf(responses(ctx)))
	require.Nil(t, responses(ctx))
}

func TestASubscriptionEndsWithItsTokenOrItsServer(t *testing.T) {
	s := newSite(t, func(c *setup) { c.limits.Subscriptions = 2 })
	const query = "subscription { events { cursor } }"
	id, reader := s.issue(access.Read, "")
	revoked, drained := reader.subscribe(query), s.subscribe(query)
	require.Equal(t, "RATE_LIMITED", s.subscribe(query).next().code())
	s.data(`mutation { revokeToken(id: "`+id+`") { id } }`, nil)
	require.Equal(t, "UNAUTHENTICATED", revoked.next().code())
	s.server.Drain(t.Context())
	require.Equal(t, "UNAVAILABLE", drained.next().code())
	status, _ := s.fetch(http.MethodGet, "/readyz", nil)
	require.Equal(t, http.StatusServiceUnavailable, status)
}

type socketMessage struct {
	Type    string `json:"type"`
	ID      string `json:"id,omitempty"`
	Payload any    `json:"payload,omitempty"`
}

func TestWebSocket(t *testing.T) {
	s := newSite(t)
	s.deploy("a", onePart)
	_, reader := s.issue(access.Read, "")
	open := func(token string) *websocket.Conn {
		socket, _, err := websocket.Dial(t.Context(), s.url+"/graphql/"+s.env, &websocket.DialOptions{Subprotocols: []string{"graphql-transport-ws"}}) //nolint:bodyclose // the socket owns it
		require.NoError(t, err)
		t.Cleanup(func() { _ = socket.CloseNow() })
		require.NoError(t, wsjson.Write(t.Context(), socket, socketMessage{Type: "connection_init", Payload: vars{"Authorization": "Bearer " + token}}))
		return socket
	}
	_, _, err := open("wrong").Read(t.Context())
	require.EqualValues(t, closeForbidden, websocket.CloseStatus(err))

	socket := open(reader.token)
	ask := func(id, query string) (r reply) {
		require.NoError(t, wsjson.Write(t.Context(), socket, socketMessage{"subscribe", id, vars{"query": query}}))
		for {
			r = reply{}
			message := socketMessage{Payload: &r}
			require.NoError(t, wsjson.Read(t.Context(), socket, &message))
			if message.ID == id {
				return r
			}
		}
	}
	require.JSONEq(t, `{"events": {"kind": "TEMPLATE_ADDED"}}`, string(ask("1", `subscription { events(after: "0") { kind } }`).Data))
	require.Equal(t, "FORBIDDEN", ask("2", `mutation { undeploy(service: "a") { run { id } } }`).code())
}
