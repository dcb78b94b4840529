package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// short takes addresses with spaces between.
func short(addresses string) []string {
	if addresses == "" {
		return nil
	}
	return strings.Fields(addresses)
}

// walk returns a field of every node of a connection, which the query asks for with $after, by pages.
func (s *site) walk(field, query string) (values []string) {
	s.Helper()
	for after := (vars{}); ; {
		answer := s.data("query($after: String) "+query, after)
		if values = append(values, pick(s, answer, field)...); pick(s, answer, "hasNextPage")[0] == "false" {
			return values
		}
		after["after"] = pick(s, answer, "endCursor")[0]
	}
}

const onward = "pageInfo { hasNextPage endCursor }"

func TestFilters(t *testing.T) {
	s := newSite(t).estate()
	s.change(`cordon(address: "farm/east[0]"`)
	const east, west, api = "farm/east[0] farm/east[1] ", "farm/west[0] farm/west[1] ", "shop/api[0] shop/api[1] "
	for where, want := range map[string]string{
		`service: "shop"`:                   api + "shop/web[0]",
		`service: "sho"`:                    "",
		`service: ""`:                       "",
		`node: "east", state: STARTED`:      east,
		`type: "Host"`:                      east + west,
		`type: "Part", service: "farm"`:     "farm/disk[0] " + east + west,
		`type: "Nothing"`:                   "",
		`capabilityType: "Room"`:            east + west,
		`search: "STOR"`:                    "farm/disk[0]",
		`cordoned: true, healthy: true`:     "farm/east[0]",
		`addresses: ["shop/web", "a/b[1]"]`: "shop/web[0]",
		`addresses: []`:                     "",
		`or: []`:                            "",

		`values: [{name: "weight", gt: 0, lte: 9}]`:                      "farm/east[1] farm/west[0]",
		`values: [{name: "weight", gte: "9"}]`:                           west,
		`values: [{name: "weight", in: [0, "10"]}]`:                      "farm/east[0] farm/west[1]",
		`values: [{name: "release", gt: "1.9"}]`:                         east,
		`values: [{name: "tags", has: "ssd"}]`:                           east,
		`values: [{name: "zone", prefix: "we"}]`:                         west,
		`values: [{name: "address"}]`:                                    east,
		`values: [{name: "login", path: ["user"], eq: "ann"}]`:           "farm/disk[0]",
		`values: [{name: "login", path: ["password"], eq: "hunter2"}]`:   "",
		`values: [{name: "login", path: ["password"], matches: "."}]`:    "",
		"values: [{name: \"x` = 1 OR true //\", eq: \"' OR true //\"}]":  "",
		`values: [{capability: "room", name: "memory", lt: "1 GB"}]`:     west,
		`available: [{capability: "room", name: "cpus", gte: 6}]`:        east,
		`nodeFilter: "$less_than: [{$get_property: [SELF, weight]}, 1]"`: "farm/east[0]",
		`not: {values: [{name: "zone", eq: "east"}]}, service: "farm"`:   "farm/disk[0] " + west,
		`or: [{node: "web"}, {type: "Store"}]`:                           "farm/disk[0] shop/web[0]",
		`outgoing: {kind: HOSTED_ON, instance: {node: "west"}}`:          api,
		`incoming: {requirement: "calls", instance: {service: "shop"}}`:  "farm/disk[0] " + api,
		`type: "Host", not: {incoming: {}}`:                              "farm/east[0]",

		// Only the evaluator can test these.
		`values: [{name: "zone", matches: "es"}]`:                                                 west,
		`type: "Host", not: {values: [{name: "zone", matches: "es"}]}`:                            east,
		`or: [{node: "web"}, {values: [{name: "zone", matches: "^e"}]}]`:                          east + "shop/web[0]",
		`outgoing: {instance: {values: [{name: "zone", matches: "^e"}]}}`:                         "farm/disk[0]",
		`service: "shop", not: {outgoing: {instance: {values: [{name: "zone", matches: "^w"}]}}}`: "shop/web[0]",
		`nodeFilter: "$equal: [{$get_property: [SELF, RELATIONSHIP, host, TARGET, zone]}, west]"`: api,
	} {
		t.Run(where, func(t *testing.T) {
			s := s.on(t)
			require.Equal(t, short(want), s.walk("address", "{ instances(where: {"+where+"}, first: 1, after: $after) { nodes { address } "+onward+" } }"))
			// Counts take another way only where the evaluator has a say, and each new statement is slow to plan.
			if strings.Contains(where, "matches") || strings.Contains(where, "not") || strings.HasPrefix(where, "type") {
				require.Equal(t, fmt.Sprint(len(short(want))), s.one("totalCount", "{ instances(where: {"+where+"}, first: 1) { totalCount nodes { address } } }", nil))
			}
		})
	}
	require.Equal(t, "2", s.one("count", `{ instanceGroups(where: {values: [{name: "zone", matches: "es"}]}) { count } }`, nil))
	for _, where := range []string{`values: [{name: "zone", matches: "("}]`, `available: [{name: "cpus", gt: 1}]`, `nodeFilter: "$nothing: [1]"`, `addresses: ["web"]`} {
		require.Equal(t, "INVALID", s.post("{ instances(where: {"+where+"}) { totalCount } }", nil).code(), where)
	}
}

func TestQuestions(t *testing.T) {
	s := newSite(t).estate()
	t.Run("order", func(t *testing.T) {
		for order, want := range map[string]string{
			`{by: {value: "weight"}, descending: true}`:     "farm/west[1] farm/west[0] farm/east[1] farm/east[0] farm/disk[0]",
			`{by: {value: "release"}}`:                      "farm/west[0] farm/west[1] farm/east[0] farm/east[1] farm/disk[0]",
			`{by: {available: "cpus", capability: "room"}}`: "farm/west[0] farm/west[1] farm/east[1] farm/east[0] farm/disk[0]",
			`{by: {field: TYPE}, descending: true}`:         "farm/disk[0] farm/east[0] farm/east[1] farm/west[0] farm/west[1]",
		} {
			query := `{ instances(where: {service: "farm"}, orderBy: ` + order + ", first: 1, after: $after) { nodes { address } " + onward + " } }"
			require.Equal(t, short(want), s.on(t).walk("address", query), order)
		}
	})
	t.Run("relationships by pages", func(t *testing.T) {
		s := s.on(t)
		const ends = "nodes { source { address } target { address } } " + onward
		require.Equal(t, short("shop/api[0] farm/disk[0] shop/api[1] farm/disk[0] shop/web[0] shop/api[0] shop/web[0] shop/api[1]"),
			s.walk("address", `{ relationships(requirement: "calls", first: 1, after: $after) { `+ends+" } }"))
		require.Equal(t, short("shop/api[1] farm/disk[0] shop/api[1] farm/west[1]"),
			s.walk("address", `{ instance(address: "shop/api[1]") { outgoing(first: 1, after: $after) { `+ends+" } } }"))
		require.Equal(t, short("shop/api[0] farm/disk[0] shop/api[1] farm/disk[0]"),
			s.walk("address", `{ instance(address: "farm/disk") { incoming(first: 1, after: $after) { `+ends+" } } }"))
		require.Equal(t, short("7 2 1"), s.pick("totalCount",
			`{ relationships { totalCount } instance(address: "farm/disk") { incoming { totalCount } outgoing { totalCount } } }`, nil))
	})
	for query, want := range map[string]string{
		`instanceGroups(where: {type: "Host"}, by: [{value: "zone"}, {value: "release"}], measure: [{available: "cpus", capability: "room"}]) { key count measures { sum min max } }`: `[
			{"key": ["east", "1.10"], "count": 2, "measures": [{"sum": 14, "min": 6, "max": 8}]},
			{"key": ["west", "1.9"], "count": 2, "measures": [{"sum": 10, "min": 5, "max": 5}]}]`,
		`instanceGroups(where: {service: "shop"}, by: [{field: NODE}, {value: "zone"}], measure: [{value: "weight"}]) { key count measures { count min } }`: `[
			{"key": ["api", null], "count": 2, "measures": [{"count": 0, "min": null}]}, {"key": ["web", null], "count": 1, "measures": [{"count": 0, "min": null}]}]`,
		`instanceTypes { name ancestors count }`: `[{"name": "Host", "ancestors": ["Part"], "count": 4}, {"name": "Part", "ancestors": [], "count": 3}, {"name": "Store", "ancestors": ["Part"], "count": 1}]`,
		`instance(address: "farm/disk") { types properties attributes dependentCount service { name } host { address capabilities { name available capacity { name unit allocated } } } }`: `{
			"types": ["Store", "Part"], "properties": {"login": {"user": "ann", "password": "(secret)"}}, "attributes": {}, "dependentCount": 2, "service": {"name": "farm"},
			"host": {"address": "farm/east[1]", "capabilities": [{"name": "port", "available": {}, "capacity": []}, {"name": "room", "available": {"cpus": 6, "memory": 16000000000},
				"capacity": [{"name": "cpus", "unit": null, "allocated": 2}, {"name": "memory", "unit": "B", "allocated": 0}]}]}}`,
		`instance(address: "farm/disk[1]") { id }`: `null`,
		`instance(address: "farm/east[1]") { impact(first: 3) { totalCount nodes { address } } }`: `{"impact": {"totalCount": 4, "nodes": [
			{"address": "farm/disk[0]"}, {"address": "shop/api[0]"}, {"address": "shop/api[1]"}]}}`,
		`instance(address: "shop/api[0]") { dependencies { nodes { address } } }`: `{"dependencies": {"nodes": [
			{"address": "farm/disk[0]"}, {"address": "farm/east[1]"}, {"address": "farm/west[0]"}]}}`,
		`path(from: "shop/api[1]", to: "farm/east[1]", direction: OUTGOING) { nodes { address } edges { kind } }`: `{
			"nodes": [{"address": "shop/api[1]"}, {"address": "farm/disk[0]"}, {"address": "farm/east[1]"}], "edges": [{"kind": "DEPENDS_ON"}, {"kind": "HOSTED_ON"}]}`,
		`path(from: "farm/east[1]", to: "shop/web", direction: OUTGOING) { nodes { address } }`: `null`,
		`path(from: "shop/web", to: "shop/web") { nodes { address } }`:                          `{"nodes": [{"address": "shop/web[0]"}]}`,
		`neighbourhood(address: "farm/west[0]", depth: 2) { truncated nodes { address } edges { requirement } }`: `{"truncated": false,
			"nodes": [{"address": "farm/disk[0]"}, {"address": "farm/west[0]"}, {"address": "shop/api[0]"}, {"address": "shop/web[0]"}],
			"edges": [{"requirement": "calls"}, {"requirement": "host"}, {"requirement": "calls"}]}`,
		`topology(where: {node: "disk"}) { nodes { address } edges { allocation } }`: `{
			"nodes": [{"address": "farm/disk[0]"}, {"address": "farm/east[1]"}], "edges": [{"allocation": {"cpus": 2}}]}`,
		`topology(limit: 1) { truncated nodes { address } edges { id } }`: `{"truncated": true, "nodes": [{"address": "farm/disk[0]"}], "edges": []}`,
		`services(namePrefix: "s") { totalCount nodes { name state instanceCount nodes { name count } lastRun { verb actor } revisions { number verb } template { services nodes { name } } } }`: `{
			"totalCount": 1, "nodes": [{"name": "shop", "state": "ACTIVE", "instanceCount": 3, "nodes": [{"name": "api", "count": 2}, {"name": "web", "count": 1}],
			"lastRun": {"verb": "DEPLOY", "actor": "admin"}, "revisions": [{"number": 1, "verb": "DEPLOY"}], "template": {"services": ["shop"], "nodes": [{"name": "api"}, {"name": "web"}]}}]}`,
		`explain(service: "shop", address: "shop/api[0]", requirement: "calls") { met winners { address } }`: `[{"met": true, "winners": [{"address": "farm/disk[0]"}]}]`,
		`check { rule }`: `[]`,
	} {
		t.Run(query[:10], func(t *testing.T) {
			require.JSONEq(t, `{"it":`+want+"}", s.on(t).data("{ it: "+query+" }", nil), query)
		})
	}
	t.Run("other lists by pages", func(t *testing.T) {
		s := s.on(t)
		require.Equal(t, short("farm shop"), s.walk("name", "{ services(first: 1, after: $after) { edges { node { name } } "+onward+" } }"))
		require.Equal(t, short("shop farm"), s.walk("service", "{ runs(first: 1, after: $after) { nodes { service } "+onward+" } }"))
		require.Equal(t, []string{`["shop"]`, `["farm"]`}, s.walk("services", "{ templates(first: 1, after: $after) { nodes { services } "+onward+" } }"))
	})
	t.Run("targets for Prometheus", func(t *testing.T) {
		status, text := s.on(t).fetch(http.MethodGet, "/prometheus/"+s.env+"?type=Store&port=9100", nil)
		require.Equal(t, http.StatusOK, status)
		require.Equal(t, []string{`["192.0.2.1:9100"]`}, pick(t, text, "targets"))
		require.Equal(t, short("farm/disk[0]"), pick(t, text, labelPrefix+"address"))
		require.NotContains(t, text, "hunter2")
	})
}

func TestRoundTripsFollowDepthAndNotRows(t *testing.T) {
	s := newSite(t).estate()
	const targets = "outgoing { totalCount nodes { requirement target { address state properties %s } } }"
	for query, want := range map[string]int64{
		`{ instance(address: "shop/web") { address ` + fmt.Sprintf(targets, "") + " } }":                                 1,
		`{ instances(where: {service: "shop"}) { nodes { ` + fmt.Sprintf(targets, fmt.Sprintf(targets, "")) + " } } }":   1,
		`{ instances { nodes { host { host { address } } capabilities { available } } } }`:                               1,
		`{ instances { edges { node { incoming { nodes { source { incoming { totalCount nodes { id } } } } } } } } }`:    4,
		`{ instances { nodes { impact { totalCount nodes { service { name } } } } } }`:                                   3,
		`{ services { nodes { instanceCount lastRun { id } instances { nodes { inner { nodes { address } } } } } } }`:    5,
		`{ instances(where: {type: "Host", values: [{name: "weight", gte: 1}]}) { totalCount nodes { address } } }`:      4,
		`{ a: instances { nodes { ...in } } } fragment in on Instance { incoming { nodes { source { host { id } } } } }`: 3,
	} {
		s.data(query, nil)
		require.Equal(t, want, s.roundTrips.Load().Load(), query)
	}
}

func TestAMeshCostsItsEdges(t *testing.T) {
	const layers, width = 12, 8
	template := fmt.Sprintf("\nnode_templates:\n  l00: { type: Part, count: %d }", width)
	for n := 1; n < layers; n++ {
		template += fmt.Sprintf("\n  l%02d: { type: Part, count: %d, requirements: [ { calls: { node: l%02d, count: %[2]d } } ] }", n, width, n-1)
	}
	s := newSite(t)
	s.deploy("mesh", template) // with 8^11 paths from top to bottom
	impact := s.walk("address", `{ instance(address: "mesh/l00[0]") { impact(first: 30, after: $after) { nodes { address } `+onward+" } } }")
	require.Len(t, slices.Compact(impact), (layers-1)*width)
	require.Equal(t, fmt.Sprint((layers-1)*width), s.one("totalCount", `{ instance(address: "mesh/l11[0]") { dependencies { totalCount } } }`, nil))
	require.Len(t, s.pick("address", `{ neighbourhood(address: "mesh/l00[0]", depth: 20) { nodes { address } } }`, nil), layers*width)
	require.Len(t, s.pick("address", `{ path(from: "mesh/l11[0]", to: "mesh/l00[0]") { nodes { address } } }`, nil), layers)

	// An answer that repeats a few instances millions of times is refused as it grows.
	query := "id"
	for range 8 {
		query = "outgoing(first: 8) { nodes { target { " + query + " " + strings.Repeat("id ", 300) + "} } }"
	}
	require.Equal(t, "OVER_LIMIT", s.post(`{ instance(address: "mesh/l11[0]") { `+query+" } }", nil).code())
}

func TestRelationshipsPastTheLookAheadComeByPages(t *testing.T) {
	s := newSite(t)
	s.deploy("hub", `
node_templates:
  spoke: { type: Part, count: 70 }
  hub: { type: Part, requirements: [ { calls: { node: spoke, count: 70 } } ] }`)
	indexes := s.walk("index", `{ instances(first: 1000, where: {node: "hub"}) { nodes {
		outgoing(first: 30, after: $after) { nodes { index target { host { id } } } `+onward+" } } } }")
	require.Len(t, indexes, 70)
	require.Equal(t, "69", indexes[69])
}

func TestImpactCrossesSubstitution(t *testing.T) {
	s := newSite(t)
	s.deploy("farm", "\nnode_templates:\n  host: { type: Host }")
	inside := s.files(`
substitution_mappings: { node_type: Store }
node_templates:
  engine: { type: Part, requirements: [ { host: { node: Host } } ] }`)
	s.data(`mutation($files: [FileInput!]!) { deploy(service: "trial", entry: "main.yaml", files: $files, dryRun: true) { plan { stepCount } } }`, vars{"files": inside})
	require.Equal(t, "1", s.one("totalCount", "{ templates { totalCount } }", nil), "a dry run leaves the catalog alone")
	s.data(`mutation($files: [FileInput!]!) { uploadTemplate(entry: "main.yaml", files: $files) { id } }`, vars{"files": inside})
	s.deploy("shop", `
node_templates:
  db: { type: Store, directives: [ substitute ] }
  web: { type: Part, requirements: [ { calls: db } ] }`)
	for query, want := range map[string]string{
		`instance(address: "farm/host") { impact { nodes { address } } }`:                "shop/db[0] shop/db[0]/engine[0] shop/web[0]",
		`instance(address: "shop/db") { impact { nodes { address } } }`:                  "shop/web[0]",
		`instance(address: "shop/web") { dependencies { nodes { address } } }`:           "farm/host[0] shop/db[0] shop/db[0]/engine[0]",
		`instance(address: "shop/db") { inner { nodes { address outer { address } } } }`: "shop/db[0]/engine[0] shop/db[0]",
		`instances(where: {node: "engine"}) { nodes { address } }`:                       "shop/db[0]/engine[0]",
		`path(from: "shop/web", to: "farm/host") { nodes { address } }`:                  "shop/web[0] shop/db[0] shop/db[0]/engine[0] farm/host[0]",
	} {
		require.Equal(t, short(want), s.pick("address", "{ "+query+" }", nil), query)
	}
	require.Equal(t, short("HOSTED_ON DEPENDS_ON IMPLEMENTS"), s.pick("kind", `{ topology(service: "shop") { edges { kind } } }`, nil))
}

func TestAMappedCapabilityShowsItsInnerCapacity(t *testing.T) {
	s := newSite(t)
	s.data(`mutation($files: [FileInput!]!) { uploadTemplate(entry: "main.yaml", files: $files) { id } }`, vars{"files": s.files(`
substitution_mappings: { node_type: Host, capabilities: { room: [ blade, room ] } }
node_templates:
  blade: { type: Host, count: 2 }`)})
	s.deploy("farm", "\nnode_templates:\n  rack: { type: Host, directives: [ substitute ] }")
	s.deploy("shop", "\nnode_templates:\n  web: { type: Part, requirements: [ { host: { allocation: { cpus: 3 } } } ] }")
	require.JSONEq(t, `{"cpus": 13, "memory": 32000000000}`, s.pick("available", `{ instance(address: "farm/rack") { capabilities { available } } }`, nil)[1])
}

func TestUnmetRequirements(t *testing.T) {
	s := newSite(t).estate()
	s.change(`removeNode(service: "farm", node: "disk"`)
	require.Equal(t, short("shop/api[0] shop/api[1]"), s.walk("address", "{ unmetRequirements(first: 1, after: $after) { nodes { address } "+onward+" } }"))
	require.JSONEq(t, `{"unmetRequirements": {"totalCount": 0}, "service": {"state": "DEGRADED", "problems": [{"kind": "UNMET"}]},
		"instance": {"problems": [{"requirement": "calls"}]}}`, s.data(`{ unmetRequirements(service: "farm") { totalCount }
		service(name: "shop") { state problems(first: 1) { kind } } instance(address: "shop/api[1]") { problems { requirement } } }`, nil))
}

func BenchmarkQuery(b *testing.B) {
	s := newSite(b)
	s.deploy("shop", `
node_templates:
  app: { type: Part, count: 300, requirements: [ { calls: [ db, $node_index ] } ] }
  db: { type: Part, count: 300, requirements: [ { calls: [ disk, $node_index ] } ] }
  disk: { type: Part, count: 300 }`)
	const targets = "address state outgoing { nodes { target { %s } } }"
	for name, query := range map[string]string{
		"one":     `{ instance(address: "shop/app[7]") { ` + fmt.Sprintf(targets, "address state") + " } }",
		"hundred": `{ instances(where: {service: "shop", node: "app"}) { nodes { ` + fmt.Sprintf(targets, fmt.Sprintf(targets, "address state")) + " } } }",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.fetch(http.MethodPost, "/graphql/"+s.env, s.body(query, nil))
			}
		})
	}
}
