package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// upkeptTypes adds a type that has an operation and a notification.
const upkeptTypes = typesFile + `  Probe:
    derived_from: App
    attributes:
      load: { type: integer, default: 0 }
    interfaces:
      Upkeep:
        type: Upkeep
        operations: { check: check.sh }
        notifications:
          loaded:
            outputs: { load: [ SELF, load ] }
`

// shop is a service of size apps, ten to a host, with one probe.
func (s *survey) shop() string {
	s.file("types.yaml", upkeptTypes)
	s.file("check.sh", "#!/bin/sh\necho well\n")
	s.file("hosts.csv", table(s.bench.estate(max(3, s.size/10))))
	s.file("main.yaml", template(
		"probe: { type: Probe }",
		fmt.Sprintf("app: { type: App, count: %d, properties: { port: { $get_input: port } }, requirements: [ { host: { node: Host } } ] }", s.size),
	)+`  inputs:
    port: { type: integer, default: 80 }
  workflows:
    inspect:
      steps:
        check: { target: probe, activities: [ { call_operation: Upkeep.check } ] }
`)
	return "import estate hosts.csv --type Host --types types.yaml"
}

// everyCommand times the commands whose cost could follow the inventory's size, and so their mutations.
func everyCommand(s *survey) {
	importing := s.shop()
	s.file("extra.yaml", template("extra: { type: App, requirements: [ { uses: probe } ] }"))
	for _, c := range []struct {
		growth growth
		line   string
	}{
		{flat, "version"},
		{flat, "validate main.yaml"},
		{flat, "template add main.yaml"},
		{linear, importing},
		{linear, importing + " --prune"},
		{linear, "deploy shop main.yaml --plan"},
		{linear, "deploy shop main.yaml"},
		{flat, "update shop main.yaml"},
		{linear, "update shop -i port=81"},
		{linear, "rollback shop --yes"},
		{flat, "scale shop app --remove 1"},
		{flat, "add shop extra.yaml"},
		{flat, "heal shop shop/app[0]"},
		{flat, "relink shop/app[0] host"},
		{flat, "cordon estate/h0000000[0]"},
		{flat, "uncordon estate/h0000000[0]"},
		{flat, "drain estate/h0000001[0]"},
		{flat, "forget shop/app[2]"},
		{flat, "call shop/probe[0] Upkeep.check"},
		{flat, "run shop inspect"},
		{flat, "notify shop/probe[0] Upkeep.loaded -o load=5"},
		{linear, "refresh shop"},
		{flat, "wait shop"},
		{flat, "logs shop"},
		{flat, "query {viewer{name}}"},
		{flat, "get services"},
		{linear, "get instances"},
		{linear, "get relationships"},
		{linear, "get totals"},
		{flat, "get runs"},
		{flat, "get problems"},
		{flat, "get templates"},
		{linear, "get types"},
		{flat, "get environments"},
		{flat, "describe shop"},
		{flat, "describe shop/app[0]"},
		{linear, "tree"},
		{flat, "outputs shop"},
		{flat, "impact estate/h0000002[0]"},
		{flat, "dependencies shop/app[0]"},
		{flat, "path shop/extra[0] shop/probe[0]"},
		{flat, "remove shop extra"},
		{linear, "explain shop/app[0]"},
		{linear, "events shop"},
		{linear, "history shop"},
		{linear, "history shop/app[0]"},
		{linear, "export json"},
		{linear, "export csv"},
		{linear, "export dot"},
		{linear, "export mermaid"},
		{linear, "export ansible"},
		{flat, "template show main"},
		{flat, "template versions main"},
		{flat, "template types main"},
		{flat, "init starter"},
		{flat, "token create " + s.name + " --role read"},
		{flat, "token list"},
		{flat, "token revoke " + s.name},
		{linear, "grant shop --network"},
		{linear, "key rotate --yes"},
		{flat, "webhook list"},
		{linear, "check"},
		{linear, "backup saved --data ../data --only " + s.name},
		{linear, "restore saved --data restored --key-file ../data/key"},
	} {
		s.command(c.growth, c.line)
	}
	s.measure("`apply PLAN`", linear, func() (figure, error) {
		saved, err := ask[struct{ Update struct{ SavedPlan string } }](s.endpoint,
			`mutation { update(service: "shop", inputs: {port: 82}, options: {save: true}) { savedPlan } }`, nil)
		if err != nil {
			return figure{}, err
		}
		return s.run("apply", saved.Update.SavedPlan)
	})
	s.command(linear, "undeploy shop")
}

// field is a use of one root field of Query, and a text that its answer must hold.
type field struct {
	growth    growth
	use, want string
}

func rootFields(instanceID, runID string) map[string]field {
	const app = `"shop/app[0]"`
	return map[string]field{
		"viewer":            {flat, `{ role }`, "ADMIN"},
		"environments":      {flat, ``, "bench-"},
		"service":           {flat, `(name: "shop") { state inputs outputs instanceCount nodes { count } lastRun { state } }`, "ACTIVE"},
		"services":          {flat, `{ totalCount nodes { name state instanceCount } }`, "estate"},
		"instance":          {flat, `(address: ` + app + `) { properties host { address capabilities { available } } }`, "estate/"},
		"instanceById":      {flat, `(id: "` + instanceID + `") { address }`, app},
		"instances":         {flat, `(where: {type: "App", values: {name: "port", eq: 80}}) { nodes { address properties } }`, app},
		"instanceGroups":    {linear, `(by: {value: "zone"}, measure: {available: "cpus", capability: "compute"}) { key measures { sum } }`, "zone-"},
		"relationships":     {flat, `{ nodes { source { address } target { address } } }`, app},
		"unmetRequirements": {flat, `{ totalCount }`, ":0}"},
		"topology":          {linear, `{ nodes { address } edges { source target } }`, app},
		"neighbourhood":     {flat, `(address: ` + app + `, depth: 2) { nodes { address } }`, "estate/"},
		"path":              {flat, `(from: ` + app + `, to: "shop/probe[0]") { nodes { address } }`, "null"},
		"difference":        {linear, `(fromCursor: "1") { action address }`, app},
		"events":            {linear, `(address: ` + app + `, newestFirst: true) { nodes { changes { address } } }`, app},
		"template":          {flat, `(name: "main") { inputs { name } nodes { name } services }`, "probe"},
		"templates":         {flat, `{ nodes { name } }`, "main"},
		"instanceTypes":     {linear, `{ name count }`, "Probe"},
		"run":               {linear, `(id: "` + runID + `") { state progress { total } steps(operationsOnly: true) { name } plan { differences(first: 50) { address } } }`, "SUCCEEDED"},
		"runs":              {flat, `{ nodes { verb state } }`, "DEPLOY"},
		"explain":           {linear, `(service: "shop", address: ` + app + `) { met funnel { left } }`, `"met":true`},
		"check":             {linear, `{ rule detail }`, "[]"},
		"tokens":            {flat, `{ name }`, "tokens"},
		"webhooks":          {flat, `{ url }`, "[]"},
	}
}

// everyField fails if the schema has a root field that it does not time.
func everyField(s *survey) {
	s.prepare(s.shop())
	s.prepare("deploy shop main.yaml")
	found, err := ask[struct {
		Instance struct{ ID string }
		Service  struct{ LastRun struct{ ID string } }
		Root     struct{ Fields []struct{ Name string } }
	}](s.endpoint, `{ instance(address: "shop/app[0]") { id } service(name: "shop") { lastRun { id } }
		root: __type(name: "Query") { fields { name } } }`, nil)
	s.note("reading ids", err)
	fields := rootFields(found.Instance.ID, found.Service.LastRun.ID)
	for _, declared := range found.Root.Fields {
		if _, ok := fields[declared.Name]; !ok && !strings.HasPrefix(declared.Name, "__") {
			s.note(declared.Name, fmt.Errorf("rootFields has no use of %s", declared.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		f := fields[name]
		s.ask(f.growth, "field `"+name+"`", "{ "+name+f.use+" }", f.want)
	}
}
