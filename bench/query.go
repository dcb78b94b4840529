package main

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// clients is how many ask at once when throughput is measured.
const clients = 8

//go:embed peers/graphql/server.mjs
var peerServer string

// question is one query in the three languages. Its variable a is an app's address.
type question struct {
	name               string
	ours, peer, cypher string
	// apps are the indexes of those in the answer to a question about app n.
	apps  func(n, count int) []int
	depth int
}

func questions() []question {
	return []question{{
		name: "one instance with its targets", depth: 1,
		ours: `query($a: String!) { instance(address: $a) { address state outgoing { nodes { target { address state } } } } }`,
		peer: `query($env: String!, $a: String!) { instances(where: {env: {eq: $env}, address: {eq: $a}}) { address state targets { address state } } }`,
		cypher: `MATCH (n:BenchInstance {env: $env, address: $a})
			RETURN collect([n.address, n.state, [(n)-[:BENCH_USES]->(t) | [t.address, t.state]]])`,
		apps: func(n, count int) []int { return []int{n % count} },
	}, {
		name: "100 instances, two levels deep", depth: 2,
		ours: `{ instances(where: {service: "shop", node: "app"}, first: 100) { nodes { address state
			outgoing { nodes { target { address state outgoing { nodes { target { address state } } } } } } } } }`,
		// The range on index lets Neo4j read the peer's page from the index, in order.
		peer: `query($env: String!) { instances(where: {env: {eq: $env}, name: {eq: "app"}, index: {gte: 0}},
			sort: [{env: ASC}, {name: ASC}, {index: ASC}], limit: 100) { address state targets { address state targets { address state } } } }`,
		cypher: `MATCH (n:BenchInstance {env: $env, node: 'app'}) WHERE n.index >= 0 WITH n ORDER BY n.env, n.node, n.index LIMIT 100
			RETURN collect([n.address, n.state, [(n)-[:BENCH_USES]->(t) | [t.address, t.state, [(t)-[:BENCH_USES]->(u) | [u.address, u.state]]]]])`,
		apps: func(_, count int) []int {
			indexes := make([]int, min(100, count))
			for i := range indexes {
				indexes[i] = i
			}
			return indexes
		},
	}}
}

// tiers are the nodes of the queried service. Each instance uses the one with its index in the next.
var tiers = [...]string{"app", "db", "disk"}

// tree is an instance with its targets, as the peer answers.
type tree struct {
	Address, State string
	Targets        []tree
}

// ourInstance is an instance with its targets, as we answer.
type ourInstance struct {
	Address, State string
	Outgoing       struct {
		Nodes []struct{ Target ourInstance }
	}
}

func (i ourInstance) tree() tree {
	t := tree{Address: i.Address, State: i.State}
	for _, relationship := range i.Outgoing.Nodes {
		t.Targets = append(t.Targets, relationship.Target.tree())
	}
	return t
}

// ourAnswer is to either question.
type ourAnswer struct {
	Instance  *ourInstance
	Instances struct{ Nodes []ourInstance }
}

func (a ourAnswer) trees() (trees []tree) {
	if a.Instance != nil {
		trees = append(trees, a.Instance.tree())
	}
	for _, instance := range a.Instances.Nodes {
		trees = append(trees, instance.tree())
	}
	return trees
}

func expectedTree(tier, index, depth int) tree {
	t := tree{Address: fmt.Sprintf("shop/%s[%d]", tiers[tier], index), State: "STARTED"}
	if depth > 0 {
		t.Targets = []tree{expectedTree(tier+1, index, depth-1)}
	}
	return t
}

// queried is the same graph as our environment, and as the one that the floor and the peer share.
type queried struct {
	*environment
	floorEnv string
	count    int // of each tier
	// warmUp is how long each query is asked before it is timed, so that Java and Node.js have compiled it.
	warmUp time.Duration
}

func (g queried) variables(n int) vars {
	return vars{"env": g.floorEnv, "a": fmt.Sprintf("shop/app[%d]", n%g.count)}
}

func (g queried) check(q question, n int, got []tree) error {
	var want []tree
	for _, index := range q.apps(n, g.count) {
		want = append(want, expectedTree(0, index, q.depth))
	}
	return expect("the answer", fmt.Sprint(got), fmt.Sprint(want))
}

func (b *bench) query() error {
	peer, err := b.startPeerServer()
	if err != nil {
		log.Printf("%s is not measured: %v", neo4jGraphQL.name, err)
	} else {
		defer peer.stop()
	}
	warmUp := 3 * b.window
	for _, size := range b.sized(1000, 10_000) {
		g, err := b.queriedGraph((size + len(tiers) - 1) / len(tiers))
		if err != nil {
			return err
		}
		g.warmUp, warmUp = warmUp, b.window/2
		for _, q := range questions() {
			if err := b.answer(g, q, peer, size); err != nil {
				return err
			}
		}
	}
	return nil
}

// speed is a server's latency and throughput.
type speed struct{ latency, throughput figure }

func (b *bench) answer(g queried, q question, peer *daemon, size int) error {
	ours, err := b.ourSpeed(g, q)
	if err != nil {
		return err
	}
	floor, err := g.speedOf(nil, func(n int) error { return b.floor.list(q.cypher, g.variables(n), len(q.apps(n, g.count))) })
	if err != nil {
		return err
	}
	executing, err := b.gqlgenAlone(g, q)
	if err != nil {
		return err
	}
	var theirs speed
	if peer != nil {
		if theirs, err = b.peerSpeed(g, q, peer); err != nil {
			log.Printf("%s is not measured: %v", neo4jGraphQL.name, err)
		}
	}
	work := fmt.Sprintf("query %s, among %s", q.name, grouped(size))
	b.report.add(work, ours.latency, comparison{neo4jGraphQL.name, theirs.latency, 2}, comparison{name: floorName, theirs: floor.latency},
		comparison{name: gqlgenName, theirs: executing.latency})
	b.report.add(fmt.Sprintf("the same with %d clients", clients), ours.throughput,
		comparison{neo4jGraphQL.name, theirs.throughput, 2}, comparison{name: floorName, theirs: floor.throughput},
		comparison{name: gqlgenName, theirs: executing.throughput})
	return nil
}

func (b *bench) ourSpeed(g queried, q question) (speed, error) {
	answer, err := ask[ourAnswer](g.endpoint, q.ours, g.variables(7))
	if err != nil {
		return speed{}, err
	}
	if err := g.check(q, 7, answer.trees()); err != nil {
		return speed{}, err
	}
	return g.speedOf(b.server.daemon, g.asker(g.endpoint, q.ours))
}

func (b *bench) peerSpeed(g queried, q question, peer *daemon) (speed, error) {
	at := newEndpoint(peer.url+"/graphql", b.server.token)
	answer, err := ask[struct{ Instances []tree }](at, q.peer, g.variables(7))
	if err != nil {
		return speed{}, err
	}
	if err := g.check(q, 7, answer.Instances); err != nil {
		return speed{}, err
	}
	return g.speedOf(peer, g.asker(at, q.peer))
}

func (g queried) asker(at endpoint, query string) func(n int) error {
	return func(n int) error {
		_, err := at.post(query, g.variables(n))
		return err
	}
}

// speedOf times a call. The daemon that answers it, if any, gives the memory.
func (g queried) speedOf(d *daemon, call func(n int) error) (s speed, err error) {
	window := g.bench.window
	if _, err := throughput(g.warmUp, clients, call); err != nil {
		return speed{}, err
	}
	if s.latency, err = latency(window/2, call); err != nil {
		return speed{}, err
	}
	if s.throughput, err = throughput(window, clients, call); err != nil {
		return speed{}, err
	}
	if d != nil {
		s.throughput.memory = residentBytes(d.cmd.Process.Pid)
	}
	return s, nil
}

func (b *bench) queriedGraph(count int) (queried, error) {
	g := queried{floorEnv: rand.Text(), count: count}
	var nodes []string
	for i, tier := range tiers {
		uses := ""
		if i+1 < len(tiers) {
			uses = fmt.Sprintf(", requirements: [ { uses: [ %s, $node_index ] } ]", tiers[i+1])
		}
		nodes = append(nodes, fmt.Sprintf("%s: { type: App, count: %d%s }", tier, count, uses))
	}
	var err error
	if g.environment, err = b.newEnvironment(files{"service.yaml": template(nodes...)}); err != nil {
		return g, err
	}
	if _, err := g.change("shop", count*len(tiers), "deploy", "shop", "service.yaml"); err != nil {
		return g, err
	}
	chains := make([][]vars, count)
	for i := range chains {
		for _, tier := range tiers {
			chains[i] = append(chains[i], floorInstance(g.floorEnv, "shop", tier, "App", i))
		}
	}
	_, err = b.floor.run(`UNWIND $chains AS chain
		CREATE (a:BenchInstance)-[:BENCH_USES]->(b:BenchInstance)-[:BENCH_USES]->(c:BenchInstance)
		SET a = chain[0], b = chain[1], c = chain[2]`, vars{"chains": chains})
	if err != nil {
		return g, err
	}
	return g, b.floor.settle()
}

func (b *bench) startPeerServer() (*daemon, error) {
	if !b.installed(neo4jGraphQL) {
		return nil, errNotInstalled
	}
	listen, err := freeAddress()
	if err != nil {
		return nil, err
	}
	access := b.server.neo4j
	cmd := exec.Command("node", "--input-type=module")
	cmd.Dir, cmd.Stdin = filepath.Join(b.peers, neo4jGraphQL.folder), strings.NewReader(peerServer)
	cmd.Env = slices.Concat(os.Environ(), []string{"NODE_ENV=production", "LISTEN=" + listen,
		"NEO4J_URI=" + access.URI, "NEO4J_USERNAME=" + access.Username, "NEO4J_PASSWORD=" + access.Password})
	return b.startDaemon(cmd, "http://"+listen, "/health")
}
