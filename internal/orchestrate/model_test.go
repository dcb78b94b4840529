package orchestrate

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
)

var modelSeeds = flag.Int("model.seeds", 3, "how many random histories the model test tries")

const (
	changesPerHistory = 40
	slotsPerHost      = 3

	shop = `
  inputs:
    flavour: { type: string, default: first }
  node_templates:
    web:
      type: Web
      count: 2
      properties: { flavour: { $get_input: flavour } }
      requirements:
        - host: { node: Host, allocation: { slots: 1 } }
        - calls: { node: Database }`
	// A new flavour restarts the instances of these, and a new image replaces them.
	provider = `
  inputs:
    flavour: { type: string, default: first }
    image: { type: string, default: first }
  node_templates:
    %s:
      type: %s
      count: %d
      properties: { flavour: { $get_input: flavour }, image: { $get_input: image } }`
	watch = `
  node_templates:
    watcher:
      type: Plain
      requirements: [ { calls: { node: Database, directives: [ external, all ] } } ]`
	extra = `
  node_templates:
    extra: { type: Scripted }`
)

// model is what a history of changes should leave. It does not say which target a requirement has.
type model struct {
	*server
	random *rand.Rand
	// nodes are the indexes of each "service/node".
	nodes    map[string][]int
	cordoned map[int]bool
	flavour  string
	world    world
	history  []string
}

// change is a request, and what the model makes of it. One with no effect must be refused.
type change struct {
	request *topology.Request
	effect  func()
}

func TestRandomChangesAgainstAModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, uint64(seed))
			for range changesPerHistory {
				m.try(m.choose())
				m.compare()
			}
			for _, service := range estate {
				m.do(&topology.Request{Verb: topology.Undeploy, Service: service})
			}
			m.world.replay(m.bed)
			require.Empty(t, m.world.phases, "left in the world")
		})
	}
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{
		server: newBed(t).start("a"), random: rand.New(rand.NewPCG(seed, 0)), cordoned: map[int]bool{}, flavour: "first", world: newWorld(),
		nodes: map[string][]int{"pool/host": {0, 1}, "data/db": {0}, "shop/web": {0, 1}, "watch/watcher": {0}},
	}
	t.Cleanup(func() {
		if m.note("the end"); t.Failed() {
			t.Log(strings.Join(m.history, "\n"))
		}
	})
	m.deployEstate()
	return m
}

// estate lists the services so that each comes before those that it uses.
var estate = []string{"watch", "shop", "data", "pool"}

func (s *server) deployEstate() {
	s.deploy("pool", fmt.Sprintf(provider, "host", "Host", 2))
	s.deploy("data", fmt.Sprintf(provider, "db", "Database", 1))
	s.deploy("shop", shop)
	s.deploy("watch", watch)
}

func (m *model) choose() change {
	choices := []func() change{m.scaleWeb, m.scaleWeb, m.scaleData, m.growPool, m.removeHost, m.update, m.updateProvider,
		m.addOrRemove, m.heal, m.cordon, m.drain, m.forget, m.relink}
	for {
		if c := choices[m.random.IntN(len(choices))](); c.request != nil {
			return c
		}
	}
}

// try makes a change, one time in four with an operation failing until its runs have ended.
func (m *model) try(c change) {
	mend, fault := func() {}, ""
	if m.random.IntN(4) == 0 {
		fault = pick(m.random, []string{"create", "configure", "start", "stop", "delete", "add_target", "remove_target", "target_changed"})
		mend = m.set("fail." + fault)
	}
	m.note("%s, failing %q", describeRequest(c.request), fault)
	_, err := m.Submit(m.Context(), c.request, Options{})
	if c.effect == nil {
		var refusal *topology.Refusal
		require.ErrorAs(m, err, &refusal)
	} else {
		require.NoError(m, err)
		c.effect()
	}
	m.quiet()
	mend()
	for _, service := range estate {
		if m.state(service) == topology.Failed {
			require.NotEmpty(m, fault, "%s failed for no reason", service)
			m.recover(service)
		}
	}
}

// recover resumes a failed service, or has an update that asks for nothing take the failed run's place.
func (m *model) recover(service string) {
	if m.random.IntN(2) == 0 {
		m.note("resume %s", service)
		m.ends(m.resume(service), topology.RunSucceeded)
	} else {
		m.note("update %s", service)
		m.do(&topology.Request{Verb: topology.Update, Service: service, Consent: true})
	}
	m.quiet()
}

// note adds to the history that is printed if the test fails, after what has run since the last note.
func (m *model) note(format string, args ...any) {
	m.history = append(m.history, "    "+strings.Join(m.ran(), "; "), fmt.Sprintf(format, args...))
}

func describeRequest(r *topology.Request) string {
	switch {
	case r.Count != nil:
		return fmt.Sprintf("%s %s/%s to %d, evict %v", r.Verb, r.Service, r.Node, *r.Count, r.Evict)
	case r.Address.Service != "":
		return fmt.Sprintf("%s %s, to %v", r.Verb, r.Address, r.To)
	default:
		return fmt.Sprintf("%s %s/%s %v %v, evict %v", r.Verb, r.Service, r.Node, r.Remove, r.Inputs.Texts, r.Evict)
	}
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

func at(node string, index int) topology.Address {
	service, path, _ := strings.Cut(node, "/")
	return topology.Address{Service: service, Path: topology.NodePath(path), Index: index}
}

// resize drops the highest indexes, or takes the lowest that are free.
func (m *model) resize(node string, count int) func() {
	return func() {
		indexes := m.nodes[node][:min(count, len(m.nodes[node]))]
		for free := 0; len(indexes) < count; free++ {
			if !slices.Contains(indexes, free) {
				indexes = append(indexes, free)
			}
		}
		slices.Sort(indexes)
		m.nodes[node] = indexes
	}
}

func (m *model) drop(node string, index int) {
	m.nodes[node] = slices.DeleteFunc(m.nodes[node], func(i int) bool { return i == index })
}

// users are the addresses of the web instances that use a target.
func (m *model) users(target topology.Address) (users []string) {
	for address, i := range m.instances("shop") {
		if slices.ContainsFunc(i.Outgoing, func(r *topology.Relationship) bool { return r.Target.Address == target }) {
			users = append(users, address)
		}
	}
	return users
}

// room counts the free slots of the hosts that are not cordoned, but for one.
func (m *model) room(except int) (slots int) {
	for _, host := range m.nodes["pool/host"] {
		if host != except && !m.cordoned[host] {
			slots += slotsPerHost - len(m.users(at("pool/host", host)))
		}
	}
	return slots
}

func (m *model) degraded() bool { return len(m.nodes["data/db"]) == 0 && len(m.nodes["shop/web"]) > 0 }

func (m *model) scaleWeb() change {
	count := m.random.IntN(7)
	c := change{request: scaling("shop", "web", count)}
	if more := count - len(m.nodes["shop/web"]); more <= 0 || more <= m.room(-1) && len(m.nodes["data/db"]) > 0 {
		c.effect = m.resize("shop/web", count)
	}
	return c
}

func (m *model) scaleData() change {
	count := m.random.IntN(4)
	c := change{scaling("data", "db", count), m.resize("data/db", count)}
	c.request.Evict = m.random.IntN(3) > 0
	for _, going := range m.nodes["data/db"][min(count, len(m.nodes["data/db"])):] {
		if !c.request.Evict && len(m.users(at("data/db", going))) > 0 {
			c.effect = nil
		}
	}
	return c
}

func (m *model) growPool() change {
	count := len(m.nodes["pool/host"]) + 1
	if count > 4 {
		return change{}
	}
	return change{scaling("pool", "host", count), m.resize("pool/host", count)}
}

// movable picks a host, and says whether its tenants could be made again elsewhere.
func (m *model) movable() (host int, used, fits bool) {
	host = pick(m.random, m.nodes["pool/host"])
	tenants := len(m.users(at("pool/host", host)))
	return host, tenants > 0, tenants <= m.room(host)
}

func (m *model) removeHost() change {
	host, used, fits := m.movable()
	if len(m.nodes["pool/host"]) == 1 {
		return change{}
	}
	c := change{request: &topology.Request{Verb: topology.Scale, Service: "pool", Node: "host", Remove: []int{host}, Evict: fits}}
	if fits || !used {
		c.effect = func() { m.drop("pool/host", host); delete(m.cordoned, host) }
	}
	return c
}

func (m *model) drain() change {
	host, _, fits := m.movable()
	c := change{request: &topology.Request{Verb: topology.Drain, Service: "pool", Address: at("pool/host", host)}}
	if fits {
		c.effect = func() { m.cordoned[host] = true }
	}
	return c
}

func (m *model) cordon() change {
	host, verb := pick(m.random, m.nodes["pool/host"]), topology.Cordon
	if m.cordoned[host] {
		verb = topology.Uncordon
	}
	return change{&topology.Request{Verb: verb, Service: "pool", Address: at("pool/host", host)}, func() { m.cordoned[host] = !m.cordoned[host] }}
}

func (m *model) update() change {
	flavour := fmt.Sprint("flavour", m.random.IntN(3))
	inputs := topology.Inputs{Texts: map[string]string{"flavour": flavour}}
	return change{&topology.Request{Verb: topology.Update, Service: "shop", Inputs: inputs}, func() { m.flavour = flavour }}
}

func (m *model) updateProvider() change {
	inputs := topology.Inputs{Texts: map[string]string{pick(m.random, []string{"flavour", "image"}): fmt.Sprint("v", m.random.IntN(100))}}
	request := &topology.Request{Verb: topology.Update, Service: pick(m.random, []string{"data", "pool"}), Inputs: inputs, Consent: true, Evict: true}
	return change{request, func() {}}
}

func (m *model) addOrRemove() change {
	if len(m.nodes["shop/extra"]) > 0 {
		return change{&topology.Request{Verb: topology.Remove, Service: "shop", Node: "extra"}, m.resize("shop/extra", 0)}
	}
	addition, err := m.UploadAddition(m.Context(), m.bundle(extra))
	require.NoError(m, err)
	return change{&topology.Request{Verb: topology.Add, Service: "shop", Addition: addition}, m.resize("shop/extra", 1)}
}

// anInstance picks one of some nodes' instances; there may be none.
func (m *model) anInstance(nodes ...string) (node string, index int, ok bool) {
	if node = pick(m.random, nodes); len(m.nodes[node]) == 0 {
		return "", 0, false
	}
	return node, pick(m.random, m.nodes[node]), true
}

func (m *model) heal() change {
	node, index, ok := m.anInstance("shop/web", "data/db", "pool/host")
	if !ok {
		return change{}
	}
	address := at(node, index)
	return change{&topology.Request{Verb: topology.Heal, Service: address.Service, Address: address}, func() {}}
}

func (m *model) forget() change {
	node, index, ok := m.anInstance("shop/web", "data/db")
	if !ok {
		return change{}
	}
	address := at(node, index)
	return change{&topology.Request{Verb: topology.Forget, Service: address.Service, Address: address}, func() {
		m.drop(node, index)
		m.world.replay(m.bed)
		m.world.lose(address.String())
	}}
}

func (m *model) relink() change {
	_, web, haveWeb := m.anInstance("shop/web")
	_, db, haveDatabase := m.anInstance("data/db")
	if !haveWeb || !haveDatabase {
		return change{}
	}
	to := at("data/db", db)
	return change{&topology.Request{Verb: topology.Relink, Service: "shop", Address: at("shop/web", web), Requirement: "calls", To: &to}, func() {}}
}

// compare holds the store to the model, and the world to the store.
func (m *model) compare() {
	var want, stored, links []string
	running := map[string]string{}
	for node, indexes := range m.nodes {
		for _, index := range indexes {
			want = append(want, at(node, index).String())
		}
	}
	for _, service := range estate {
		state := topology.Active
		if service == "shop" && m.degraded() {
			state = topology.Degraded
		}
		instances := m.instances(service)
		require.Equal(m, state, m.state(service), "%s, which wants %v", service, wantsOf(instances))
		for address, i := range instances {
			// One that is made again while there is no database waits for one.
			if stored = append(stored, address); state == topology.Degraded && i.State == topology.Initial && i.Address.Path == "web" {
				continue
			}
			if service != "watch" {
				running[address] = "start"
			}
			links = append(links, m.compareInstance(i)...)
		}
	}
	require.ElementsMatch(m, want, stored)
	m.world.replay(m.bed)
	require.ElementsMatch(m, links, slices.Collect(maps.Keys(m.world.links)), "links in the world")
	require.Equal(m, running, m.world.phases)
}

func wantsOf(instances map[string]*topology.Instance) map[string][]topology.Want {
	wants := map[string][]topology.Want{}
	for address, i := range instances {
		wants[address] = i.Wants
	}
	return wants
}

// compareInstance returns the instance's links that have operations.
func (m *model) compareInstance(i *topology.Instance) (links []string) {
	require.Equal(m, topology.Started, i.State, i.Address)
	for _, r := range i.Outgoing {
		if r.Requirement == "calls" {
			links = append(links, link(i.Address.String(), r.Target.Address.String()))
		}
	}
	switch databases := len(m.nodes["data/db"]); i.Address.Path {
	case "host":
		require.Equal(m, m.cordoned[i.Address.Index], i.Flags.Has(topology.Cordoned), i.Address)
	case "web":
		require.Equal(m, m.flavour, i.Properties["flavour"].Reveal(), i.Address)
		require.Len(m, links, min(databases, 1), i.Address)
		require.Len(m, i.Outgoing, len(links)+1, i.Address)
	case "watcher":
		require.Len(m, links, databases)
	}
	return links
}
