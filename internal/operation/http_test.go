package operation_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/tosca"
)

// scriptedAPI gives its answers in turn, each a status and a body, and notes what it was asked.
type scriptedAPI struct {
	*httptest.Server
	mu      sync.Mutex
	answers []string
	asked   []string
}

func newAPI(t *testing.T, answers ...string) *scriptedAPI {
	api := &scriptedAPI{answers: answers}
	api.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.mu.Lock()
		defer api.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		api.asked = append(api.asked, strings.Join(strings.Fields(fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("X-Token"), " ", string(body))), " "))
		var status int
		_, _ = fmt.Sscan(api.answers[0], &status)
		_, text, _ := strings.Cut(api.answers[0], " ")
		api.answers = api.answers[min(1, len(api.answers)-1):]
		if status == 0 {
			panic(http.ErrAbortHandler)
		} else if status/100 == 3 {
			w.Header().Set("Location", text)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, text)
	}))
	t.Cleanup(api.Close)
	return api
}

func (api *scriptedAPI) call(description string, outputs ...string) operation.Call {
	call := callOf(artifact("call.yaml", "HTTP", "call.yaml", description), outputs...)
	call.Grants.Network = true
	call.Inputs = tosca.Values{"api": tosca.StringValue(api.URL + "/"), "token": tosca.StringValue("hunter2").AsSecret()}
	return call
}

func (api *scriptedAPI) requests() string {
	api.mu.Lock()
	defer api.mu.Unlock()
	return strings.Join(api.asked, "\n")
}

func TestAnHTTPCallIsBuiltPolledAndRead(t *testing.T) {
	api := newAPI(t, `202 {"id": "v/1"}`, "404", `200 {"state": "busy"}`, "503", `200 {"state": "ready", "ports": [80, 443]}`)
	call := api.call(`
url: ${api}/volumes?name=${name}
headers:
  X-Token: ${token}
body:
  label: for ${name}
  size: ${size}
  literal: $${name}
outputs:
  id: /id
wait:
  url: ${api}/volumes/${id}
  every: 1 ms
  until: {/state: [ready, done]}
  outputs: {port: /ports/1}
`, "id:string", "port:integer")
	call.Inputs["name"], call.Inputs["size"] = tosca.StringValue(`a&b="c"`), tosca.IntValue(5)
	wantOutputs(t, newBed(t).succeed(call), `{"id":"v/1","port":443}`)
	want(t, api.requests(), `POST /volumes?name=a%26b%3D%22c%22 hunter2 {"label":"for a&b=\"c\"","literal":"${name}","size":5}`+
		strings.Repeat("\nGET /volumes/v%2F1 hunter2", 4))
}

func TestOnlyWhatIsIdempotentIsRepeated(t *testing.T) {
	b := newBed(t)
	for _, c := range []struct {
		description, first string
		requests           int
	}{
		{"method: POST", "503", 1},
		{"method: POST", "0", 1},
		{"method: POST", "429", 2},
		{"method: POST\nidempotent: true", "0", 2},
		{"method: PUT", "503", 2},
		{"method: PUT\nretries: 0", "503", 1},
		{"method: PUT", "400", 1},
	} {
		api := newAPI(t, c.first, "200")
		o := b.try(api.call("url: ${api}\n" + c.description))
		if got := strings.Count(api.requests(), "\n") + 1; got != c.requests || (o.err == nil) != (c.requests == 2) {
			t.Errorf("%q after %s: %d requests, error %v", c.description, c.first, got, o.err)
		}
	}
}

func TestHTTPFailures(t *testing.T) {
	database, other := newAPI(t, "200"), newAPI(t, "200")
	b := newBed(t, func(c *operation.Config) { c.DatabasePorts = []int{database.Listener.Addr().(*net.TCPAddr).Port} })

	b.fail(newAPI(t, "403 hunter2 has expired").call("url: ${api}/x?t=${token}"), "/x?t=(secret) answered 403 Forbidden", "(secret) has expired")
	b.fail(newAPI(t, `200 {"state": "error"}`).call("url: ${api}\nwait: {until: {/state: ready}, fail: {/state: error}}"), "reports a failure")
	b.fail(newAPI(t, "307 "+other.URL).call("url: ${api}\nheaders:\n  X-Token: ${token}"), "307")
	b.fail(newAPI(t, "200").call("url: ${api}\nwait: {until: {/state: '${goal}'}}"), "${goal} is not an input")
	b.fail(other.call("url: ${api}/${volume}"), "${volume} is not an input")
	b.fail(other.call("url: ${api}\nwiat: {}"), "call.yaml", "wiat")
	b.fail(database.call("url: ${api}"), "database's port")
	ungranted := other.call("url: ${api}")
	ungranted.Grants.Network = false
	b.fail(ungranted, "--grant-network")
	want(t, database.requests()+other.requests(), "")

	b.succeed(newAPI(t, "404").call("method: DELETE\nurl: ${api}\nsuccess: [404]\nwait: {until: {status: 404}}"))
}
