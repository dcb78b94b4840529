package server

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/store"
)

func (s *site) cursor() string { return s.one("cursor", "{ topology(limit: 0) { cursor } }", nil) }

func TestThePastIsWhatThePresentWas(t *testing.T) {
	s := newSite(t).estate()
	const picture = `{ nodes { id address type state cordoned properties attributes capabilities { available } } edges { id source target kind allocation } }`
	views := []string{"limit: 100", `service: "farm"`, `service: "shop"`}
	was := map[[2]string]string{}
	for _, change := range []func(){
		func() {},
		func() { s.change(`scale(service: "shop", node: "api", count: 4`) },
		func() {
			s.data(`mutation { notify(address: "shop/web", notification: "Life.sampled", outputs: {load: 7}) }`, nil)
		},
		func() { s.change(`heal(address: "farm/disk"`) },
		func() { s.change(`scale(service: "shop", node: "api", count: 2`) },
		func() { s.change(`drain(address: "farm/west[0]"`) },
		func() { s.change(`undeploy(service: "shop"`) },
		func() { s.change(`undeploy(service: "farm"`) },
	} {
		change()
		require.Eventually(t, func() bool { return s.one("totalCount", "{ services(state: CHANGING) { totalCount } }", nil) == "0" }, patience, 10*time.Millisecond)
		for _, view := range views {
			was[[2]string{view, s.cursor()}] = s.data("{ topology("+view+") "+picture+" }", nil)
		}
	}
	for at, want := range was {
		require.JSONEq(t, want, s.data("{ topology("+at[0]+`, atCursor: "`+at[1]+`") `+picture+" }", nil), at)
	}
}

func TestDifferencesAndEvents(t *testing.T) {
	s := newSite(t).estate()
	before := s.cursor()
	moment := s.one("at", "{ events(newestFirst: true, first: 1) { nodes { at } } }", nil)
	s.change(`relink(address: "shop/web", requirement: "calls", index: 1, to: "farm/disk"`)
	s.change(`scale(service: "shop", node: "api", remove: [1]`)
	s.data(`mutation { notify(address: "shop/api[0]", notification: "Life.sampled", outputs: {load: 7}) }`, nil)

	const fields = "{ action address values { name old new } }"
	forward := s.data(`{ difference(service: "shop", fromCursor: "`+before+`") `+fields+" }", nil)
	require.Equal(t, short("shop/api[0] shop/api[1] shop/web[0]"), pick(t, forward, "address"))
	require.Contains(t, forward, `{"action":"MODIFY","address":"shop/api[0]","values":[{"name":"load","old":null,"new":7}]}`)
	require.Contains(t, forward, `{"name":"calls[1]","old":"shop/api[1]","new":"farm/disk[0]"}`)
	require.Equal(t, "DELETE", pick(t, forward, "action")[1])
	require.JSONEq(t, forward, s.data(`{ difference(service: "shop", from: "`+moment+`") `+fields+" }", nil))
	require.Equal(t, "CREATE", s.pick("action", `{ difference(fromCursor: "`+s.cursor()+`", toCursor: "`+before+`") { action } }`, nil)[1])
	require.Empty(t, s.pick("id", `{ topology(at: "2001-01-01T00:00:00Z") { nodes { id } } }`, nil))
	require.NotContains(t, s.data(`{ events { nodes { changes `+fields+" } } }", nil), "hunter2")

	all := s.walk("number", "{ events(first: 4, after: $after) { nodes { number: cursor } "+onward+" } }")
	require.Equal(t, s.one("totalCount", "{ events { totalCount } }", nil), all[len(all)-1], "they are numbered with no gaps")
	slices.Reverse(all)
	require.Equal(t, all, s.walk("number", "{ events(newestFirst: true, first: 4, after: $after) { nodes { number: cursor } "+onward+" } }"))
	actions := s.walk("action", `{ events(address: "shop/api[1]", first: 1, after: $after) { nodes { changes(address: "shop/api[1]") { action } } `+onward+" } }")
	require.Equal(t, short("CREATE DELETE"), []string{actions[0], actions[len(actions)-1]})

	require.NoError(t, s.server.Resolver.Store.Env(s.env).ExpireEvents(t.Context(), store.Retention{Age: time.Hour, Count: 1}))
	for _, query := range []string{`topology(atCursor: "` + before + `") { cursor }`, `topology(at: "` + moment + `") { cursor }`} {
		require.Equal(t, "CURSOR_EXPIRED", s.post("{ "+query+" }", nil).code())
	}
	require.Equal(t, "CURSOR_EXPIRED", s.subscribe(`subscription { events(after: "1") { cursor } }`).next().code())
}
