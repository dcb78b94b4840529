package main

import (
	"crypto/rand"
	"fmt"
	"slices"
)

// search is one way of asking for a host, with one input that differs from request to request.
type search struct {
	name      string
	inputType string
	filter    string // in TOSCA
	cypher    string // the floor's, which returns a list of the best one
	// wanted is an input that this host meets.
	wanted func(host) any
	fits   func(got, asked host) bool
}

func searches() []search {
	return []search{{
		name: "broad", inputType: "integer",
		filter: "{ $greater_or_equal: [ { $get_property: [ SELF, TARGET, CAPABILITY, compute, cpus ] }, { $get_input: wanted } ] }",
		cypher: `MATCH (n:BenchInstance) USING INDEX n:BenchInstance(env, type, dependents, address)
			WHERE n.env = $env AND n.type = 'Host' AND n.dependents >= 0 AND n.address IS NOT NULL AND n.cpus >= $wanted
			WITH n ORDER BY n.env, n.type, n.dependents, n.address LIMIT 20 RETURN collect(n.address)[..1]`,
		wanted: func(h host) any { return h.cpus },
		fits:   func(got, asked host) bool { return got.cpus >= asked.cpus },
	}, {
		name: "narrow", inputType: "string",
		filter: "{ $equal: [ { $get_property: [ SELF, TARGET, serial ] }, { $get_input: wanted } ] }",
		cypher: "MATCH (n:BenchInstance {env: $env, serial: $wanted}) RETURN collect(n.address)",
		wanted: func(h host) any { return h.serial },
		fits:   func(got, asked host) bool { return got == asked },
	}}
}

func (s search) template() string {
	return template("app: { type: App, requirements: [ { host: { node: Host, node_filter: "+s.filter+" } } ] }") +
		"  inputs:\n    wanted: { type: " + s.inputType + " }\n"
}

// estate is the same hosts in an environment of ours and in one of the floor's.
type estate struct {
	*environment
	floorEnv string
	hosts    []host
}

// nth spreads requests over the hosts.
func (e *estate) nth(n int) host { return e.hosts[n*7919%len(e.hosts)] }

// match imports each estate, matches and allocates in it, and ends with the server's memory at rest.
func (b *bench) match() error {
	const baseline = 10_000
	sizes := b.sized(1000, baseline, 100_000)
	if b.million {
		sizes = append(sizes, 1_000_000)
	}
	// A first import, whose figures are dropped, has Neo4j plan the statements and Java compile them.
	if _, _, _, err := b.importEstate(20_000); err != nil {
		return err
	}
	onBaseline := map[string]figure{}
	for _, size := range sizes {
		e, ours, against, err := b.importEstate(size)
		if err != nil {
			return err
		}
		b.report.add(fmt.Sprintf("import %s rows", grouped(size)), ours, against)
		for _, s := range searches() {
			ours, floor, err := b.matching(e, s)
			if err != nil {
				return err
			}
			against := []comparison{{floorName, floor, 1.0 / 10}}
			if size == baseline {
				onBaseline[s.name] = ours
			} else if small, ok := onBaseline[s.name]; ok {
				against = append(against, comparison{"ours among " + grouped(baseline), small, 1.0 / 2})
			}
			b.report.add(fmt.Sprintf("match one %s requirement among %s", s.name, grouped(size)), ours, against...)
		}
		if b.compared(size, 100_000) {
			if err := b.allocate(e); err != nil {
				return err
			}
		}
	}
	b.report.add(fmt.Sprintf("the server's memory at rest, over %s instances stored", grouped(slices.Max(sizes))),
		b.memoryAtRest(), comparison{"the limit", memoryFigure(200e6), 1})
	return nil
}

func (b *bench) importEstate(size int) (e *estate, ours figure, against comparison, err error) {
	e = &estate{floorEnv: rand.Text(), hosts: b.estate(size)}
	if e.environment, err = b.newEnvironment(files{}); err != nil {
		return nil, ours, against, err
	}
	floor, err := b.floor.load(e.floorEnv, e.hosts)
	if err != nil {
		return nil, ours, against, err
	}
	against = comparison{name: floorName, theirs: floor.perSecond(size)}
	if size >= 100_000 {
		against.target = 1.0 / 2
	}
	for from := 0; from < size; from += rowsPerImport {
		part, service := e.hosts[from:min(from+rowsPerImport, size)], fmt.Sprint("estate", from/rowsPerImport)
		if err := e.write("hosts.csv", table(part)); err != nil {
			return nil, ours, against, err
		}
		f, err := e.change(service, len(part), "import", service, "hosts.csv", "--type", "Host", "--types", "types.yaml")
		if err != nil {
			return nil, ours, against, err
		}
		ours.cost, ours.memory = ours.cost+f.cost, max(ours.memory, f.memory)
	}
	return e, ours.perSecond(size), against, nil
}

// rowsPerImport divides a larger estate among services, since one change has a limit.
const rowsPerImport = 100_000

// matching times a dry run of a service with one requirement: a whole plan, of which the match is part.
func (b *bench) matching(e *estate, s search) (ours, floor figure, err error) {
	id, err := e.upload(s.template())
	if err != nil {
		return ours, floor, err
	}
	if err := e.checkMatch(s); err != nil {
		return ours, floor, err
	}
	plan := func(n int) error {
		_, err := e.post(`mutation($t: ID!, $i: JSON) { deploy(service: "probe", template: $t, inputs: $i, dryRun: true) { run { id } } }`,
			vars{"t": id, "i": vars{"wanted": s.wanted(e.nth(n))}})
		return err
	}
	// The key has been asked for by now, and the server indexes it in the background.
	if _, err := latency(b.window/4, plan); err != nil {
		return ours, floor, err
	}
	if err := b.floor.settle(); err != nil {
		return ours, floor, err
	}
	if ours, err = b.server.watch(func() (figure, error) { return latency(b.window, plan) }); err != nil {
		return ours, floor, err
	}
	floor, err = latency(b.window/2, func(n int) error {
		return b.floor.list(s.cypher, vars{"env": e.floorEnv, "wanted": s.wanted(e.nth(n))}, 1)
	})
	return ours, floor, err
}

// checkMatch really deploys the service, and looks at the host that it got.
func (e *estate) checkMatch(s search) error {
	asked := e.nth(1)
	if err := e.write("probe.yaml", s.template()); err != nil {
		return err
	}
	if _, err := e.run("deploy", "probe", "probe.yaml", "-i", fmt.Sprint("wanted=", s.wanted(asked))); err != nil {
		return err
	}
	got, err := e.hostsOf("probe")
	if err != nil {
		return err
	}
	if len(got) != 1 || !s.fits(got[0], asked) {
		return fmt.Errorf("wrong answer: a %s requirement for %v got %v", s.name, s.wanted(asked), got)
	}
	_, err = e.run("undeploy", "probe")
	return err
}

// hostsOf gives the host of each of a service's first 1,000 instances.
func (e *estate) hostsOf(service string) ([]host, error) {
	answer, err := ask[struct{ Instances struct{ Nodes []ourInstance } }](e.endpoint,
		`query($s: String) { instances(where: {service: $s}, first: 1000) { nodes { outgoing(first: 2) { nodes { target { address } } } } } }`,
		vars{"s": service})
	var hosts []host
	for _, instance := range answer.Instances.Nodes {
		for _, relationship := range instance.Outgoing.Nodes {
			var part, row int
			if _, err := fmt.Sscanf(relationship.Target.Address, "estate%d/h%d[0]", &part, &row); err != nil {
				return nil, fmt.Errorf("wrong answer: %s is no host of the estate", relationship.Target.Address)
			}
			hosts = append(hosts, e.hosts[row])
		}
	}
	return hosts, err
}

func (b *bench) allocate(e *estate) error {
	const cpus = 8
	count := max(1, min(1000, len(e.hosts)/10))
	deployed := 0
	deployment := func(keys string, check func(service string) error) trial {
		return func() (figure, error) {
			deployed++
			service := fmt.Sprint("tenant-", deployed)
			if err := e.write("tenant.yaml", template(fmt.Sprintf("app: { type: App, count: %d%s }", count, keys))); err != nil {
				return figure{}, err
			}
			f, err := e.change(service, count, "deploy", service, "tenant.yaml")
			if err != nil {
				return f, err
			}
			return f, check(service)
		}
	}
	plain, err := median(5, deployment("", func(string) error { return nil }))
	if err != nil {
		return err
	}
	taken := map[host]int{}
	ours, err := median(5, deployment(fmt.Sprintf(", requirements: [ { host: { node: Host, allocation: { cpus: %d } } } ]", cpus),
		func(service string) error {
			hosts, err := e.hostsOf(service)
			if err != nil {
				return err
			}
			for _, h := range hosts {
				if taken[h] += cpus; taken[h] > h.cpus {
					return fmt.Errorf("wrong answer: %s is overbooked", h.name)
				}
			}
			return expect("the count of placed replicas", len(hosts), count)
		}))
	if err != nil {
		return err
	}
	b.report.add(fmt.Sprintf("match and allocate %s replicas among %s hosts", grouped(count), grouped(len(e.hosts))),
		ours, comparison{"ours with no requirement", plain, 1.0 / 3})
	return nil
}

func (b *bench) memoryAtRest() figure {
	b.rest()
	return memoryFigure(residentBytes(b.server.cmd.Process.Pid))
}
