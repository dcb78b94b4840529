package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// longRuns has a run fail at its first step, be resumed, cancelled, and resumed to its end.
func longRuns(s *survey) {
	gate := filepath.Join(s.bench.server.writable, s.name)
	s.file("types.yaml", scriptedTypes())
	s.file("base.sh", fmt.Sprintf("#!/bin/sh\n[ -e '%s' ] || { echo closed >&2; exit 1; }\nwhile [ ! -s '%[1]s' ]; do sleep 0.01; done\n", gate))
	s.file("create.sh", "#!/bin/sh\necho made $TOSCA_INSTANCE\n")
	s.file("shop.yaml", template("base: { type: App"+creating("base.sh")+" }",
		fmt.Sprintf("app: { type: App, count: %d, requirements: [ { uses: base } ]%s }", s.size, creating("create.sh"))))
	s.refuse(linear, "deploy shop shop.yaml", "closed")
	s.note("opening the gate", os.WriteFile(gate, nil, 0o644))
	s.command(linear, "resume shop --no-wait")
	s.command(linear, "cancel shop --yes")
	s.note("opening the gate", os.WriteFile(gate, []byte("open"), 0o644))
	s.measure("`resume shop`", linear, func() (figure, error) { return s.change("shop", s.size+1, "resume", "shop") })
	found, err := ask[struct {
		Service struct{ LastRun struct{ ID string } }
	}](s.endpoint, `{ service(name: "shop") { lastRun { id } } }`, nil)
	s.note("reading the run's id", err)
	run, last := found.Service.LastRun.ID, fmt.Sprintf("shop/app[%d]", s.size-1)
	s.subscribe(linear, "run", fmt.Sprintf(`(id: %q) { run { state } steps { address state } }`, run), "SUCCEEDED")
	s.subscribe(linear, "logs", fmt.Sprintf(`(run: %q) { text }`, run), last)
	s.subscribe(linear, "events", `(after: "0") { kind detail changes { address } }`, "SUCCEEDED")
	s.command(linear, "logs shop")
	s.command(linear, "describe shop")
	s.command(linear, "undeploy shop")
}

func largeEstate(s *survey) {
	const importing = "import estate hosts.csv --type Host --types types.yaml"
	hosts := s.bench.estate(s.size)
	last := hosts[s.size-1]
	s.file("hosts.csv", table(hosts))
	s.file("huge.yaml", template("app: { type: App, requirements: [ { host: { node: Host, allocation: { cpus: 1000 } } } ] }"))
	s.command(linear, importing)
	s.command(linear, importing+" --prune")
	s.refuse(linear, "deploy huge huge.yaml", fmt.Sprint(s.size))
	s.measure("a list by a value that has been asked for before", flat, func() (figure, error) {
		query := fmt.Sprintf(`{ instances(where: {values: {name: "serial", eq: %q}}) { nodes { address } } }`, last.serial)
		return latency(s.bench.window, func(int) error {
			body, err := s.post(query, nil)
			return cmp.Or(err, expect("whether it was found", strings.Contains(string(body), last.name), true))
		})
	})
	s.ask(linear, "a count by a range", `{ instances(where: {values: {name: "cpus", capability: "compute", gte: 1}}) { totalCount } }`, fmt.Sprintf(":%d}", s.size))
	s.ask(linear, "the roomiest", `{ instances(first: 10, orderBy: {by: {available: "cpus", capability: "compute"}, descending: true}) { nodes { address } } }`, "estate/")
	s.command(flat, "cordon estate/h0000000[0]")
	s.command(flat, "describe estate/h0000000[0]")
	s.command(linear, "undeploy estate")
}

func chain(s *survey) {
	nodes := []string{"n0: { type: App }"}
	for i := 1; i < s.size; i++ {
		nodes = append(nodes, fmt.Sprintf("n%d: { type: App, requirements: [ { uses: n%d } ] }", i, i-1))
	}
	last := fmt.Sprintf("chain/n%d[0]", s.size-1)
	s.deploy("chain", template(nodes...), s.size)
	s.impact("chain/n0[0]", s.size-1)
	s.ask(linear, "dependencies", fmt.Sprintf(`{ instance(address: %q) { dependencies { totalCount } } }`, last), fmt.Sprintf(`:%d}`, s.size-1))
	s.ask(linear, "path", fmt.Sprintf(`{ path(from: %q, to: "chain/n0[0]") { nodes { address } } }`, last), last)
	s.console(linear)
	s.command(linear, "heal chain chain/n0[0]")
	s.command(linear, "update chain chain.yaml")
	s.command(linear, "undeploy chain")
}

func mesh(s *survey) {
	side := int(math.Round(math.Sqrt(float64(s.size))))
	s.deploy("mesh", template(
		fmt.Sprintf("right: { type: App, count: %d }", side),
		fmt.Sprintf("left: { type: App, count: %d, requirements: [ { uses: { node: right, count: %d } } ] }", side, side)), 2*side)
	s.impact("mesh/right[0]", side)
	s.ask(linear, "neighbourhood", `{ neighbourhood(address: "mesh/left[0]", depth: 3) { nodes { id } edges { source target } } }`, `"source"`)
	s.ask(linear, "relationships", `{ relationships(first: 1) { totalCount } }`, fmt.Sprintf(`:%d}`, side*side))
	s.console(linear)
	s.measure("scale by one", linear, func() (figure, error) {
		return s.change("mesh", 2*side+1, "scale", "mesh", "left", fmt.Sprint(side+1))
	})
	s.command(linear, "heal mesh mesh/right[0]")
	s.command(linear, "undeploy mesh")
}

func hub(s *survey) {
	hosted := func(count int) string {
		return template(fmt.Sprintf("app: { type: App, count: %d, requirements: [ { host: { allocation: { cpus: 1 } } } ] }", count))
	}
	s.file("hub.yaml", template("host: { type: Host, capabilities: { compute: { properties: { cpus: 10000000 } } } }"))
	s.file("one.yaml", hosted(1))
	s.prepare("deploy hub hub.yaml")
	s.deploy("tenant", hosted(s.size), s.size)
	s.command(flat, "deploy one one.yaml")
	s.command(flat, "undeploy one")
	s.impact("hub/host[0]", s.size)
	s.ask(flat, "the host's capacity", `{ instance(address: "hub/host[0]") { capabilities { capacity { allocated } } } }`, fmt.Sprintf(`:%d}`, s.size))
	s.ask(linear, "a page of its dependents", `{ instance(address: "hub/host[0]") { incoming(first: 25) { totalCount nodes { source { address } } } } }`, "tenant/app[0]")
	s.console(linear)
	s.command(flat, "cordon hub/host[0]")
	s.prepare("deploy spare hub.yaml")
	s.command(linear, "drain hub/host[0]")
	s.command(linear, "heal spare spare/host[0]")
	s.command(linear, "undeploy tenant")
}

// deployEach deploys a service of two instances size times, through the API and several at once.
func (s *survey) deployEach(target func(n int) (at endpoint, service string)) (figure, error) {
	sent := []vars{{"path": "main.yaml", "text": replicas(1, "")}, {"path": "types.yaml", "text": typesFile}}
	return s.bench.server.watch(func() (figure, error) {
		return timed(func() error {
			var group errgroup.Group
			group.SetLimit(clients)
			for n := range s.size {
				group.Go(func() error {
					at, service := target(n)
					return succeed(at, `mutation($s: String!, $f: [FileInput!]) {
						deploy(service: $s, entry: "main.yaml", files: $f, options: {wait: 60}) { run { state } } }`, vars{"s": service, "f": sent})
				})
			}
			return group.Wait()
		})
	})
}

// succeed makes a change that waits for its run.
func succeed(at endpoint, mutation string, variables vars) error {
	body, err := at.post(mutation, variables)
	if err != nil {
		return err
	}
	return expect("whether the run succeeded", strings.Contains(string(body), "SUCCEEDED"), true)
}

func manyServices(s *survey) {
	s.measure("deploy them all", linear, func() (figure, error) {
		return s.deployEach(func(n int) (endpoint, string) { return s.endpoint, fmt.Sprint("s", n) })
	})
	s.file("one.yaml", template("app: { type: App, requirements: [ { uses: { node: App } } ] }"))
	s.command(flat, "deploy one one.yaml")
	s.command(flat, "scale s0 app 2")
	s.ask(flat, "a page of services", `{ services(first: 100) { nodes { name state instanceCount lastRun { state } } } }`, `"s0"`)
	s.ask(flat, "a page of runs", `{ runs(first: 100) { nodes { service state } } }`, `"s0"`)
	s.ask(flat, "one service's graph", `{ topology(service: "s0") { nodes { address } edges { source } } }`, "s0/app[1]")
	s.console(linear)
	s.command(flat, "undeploy one")
}

func longHistory(s *survey) {
	s.file("shop.yaml", replicas(10, ""))
	s.prepare("deploy shop shop.yaml")
	first := s.cursor()
	s.measure("make them all", linear, func() (figure, error) {
		return timed(func() (err error) {
			for n := 0; n < s.size && err == nil; n++ {
				err = succeed(s.endpoint, `mutation($n: Int) { scale(service: "shop", node: "app", count: $n, options: {wait: 60}) { run { state } } }`,
					vars{"n": 11 + n%2})
			}
			return err
		})
	})
	s.command(flat, "scale shop app 20")
	s.ask(flat, "the newest events", `{ events(newestFirst: true) { nodes { cursor changes { address } } } }`, "shop/app[19]")
	s.ask(linear, "one instance's events", `{ events(address: "shop/base[0]", newestFirst: true, first: 12) { nodes { cursor } } }`, "cursor")
	s.ask(flat, "the newest runs", `{ runs(service: "shop", first: 5) { nodes { verb } } }`, "SCALE")
	s.ask(linear, "the graph at the start", fmt.Sprintf(`{ topology(service: "shop", atCursor: %q) { nodes { address } } }`, first), "shop/app[9]")
	s.ask(linear, "the difference since", fmt.Sprintf(`{ difference(fromCursor: %q) { address } }`, first), "shop/app[19]")
	s.command(flat, "rollback shop --yes")
	s.command(linear, "undeploy shop")
}

// cursor is that of the newest event.
func (s *survey) cursor() string {
	answer, err := ask[struct{ Topology struct{ Cursor string } }](s.endpoint, `{ topology(limit: 1) { cursor } }`, nil)
	s.note("reading the cursor", err)
	return answer.Topology.Cursor
}

func largeValues(s *survey) {
	random := s.bench.random()
	note := make([]byte, s.size)
	for i := range note {
		note[i] = byte('a' + random.IntN(26))
	}
	s.deploy("shop", replicas(10, ", properties: { note: "+string(note)+" }"), 11)
	s.ask(linear, "read them", `{ instances { nodes { properties } } }`, string(note[:min(100, s.size)]))
	s.ask(flat, "read all but them", `{ instances { nodes { address state } } }`, "shop/app[9]")
	s.ask(linear, "filter on them", fmt.Sprintf(`{ instances(where: {values: {name: "note", prefix: "%.9s"}}) { totalCount } }`, note), ":10}")
	s.console(flat)
	s.command(linear, "scale shop app 11")
	s.command(linear, "undeploy shop")
}

func manyEnvironments(s *survey) {
	s.measure("deploy in each", linear, func() (figure, error) {
		return s.deployEach(func(n int) (endpoint, string) {
			at := s.endpoint
			at.url += fmt.Sprint("-", n)
			return at, "shop"
		})
	})
	s.file("shop.yaml", replicas(10, ""))
	s.command(flat, "deploy shop shop.yaml")
	s.command(flat, "scale shop app 11")
	s.ask(flat, "one instance", `{ instance(address: "shop/app[10]") { state } }`, "STARTED")
	s.ask(linear, "list them", `{ environments }`, s.name)
	s.measure("the server's memory afterwards", flat, func() (figure, error) { return s.bench.memoryAtRest(), nil })
}
