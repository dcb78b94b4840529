package ingest

import (
	"sync"
	"testing"
)

func TestExtendSharesWhatDoesNotChange(t *testing.T) {
	base := mustLoad(t, bundleOf(t, readText(t, "shop/service.yaml")))
	addition := bundleOf(t, version2+`service_template:
  node_templates:
    balancer:
      type: s:Process
      requirements: [ { host: host }, { calls: { node: web, count: { $get_input: webs } } } ]
    web:
      type: s:Web
      requirements: [ { calls: balancer } ]
  outputs:
    balancer: { value: { $get_attribute: [ balancer, pid ] } }
`)
	var others sync.WaitGroup
	others.Go(func() { _, _ = Extend(base, addition) })
	extended, problems := Extend(base, addition)
	others.Wait()
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	web := extended.NodesByName["web"]
	same(t, "retargeted", []any{len(web.Requirements), web.Requirements[0].Node, web.Requirements[1].Node, extended.Nodes[2] == web}, "[2 host balancer true]")
	same(t, "shared", extended.NodesByName["db"] == base.NodesByName["db"], "true")
	same(t, "added", []any{len(extended.Nodes), len(extended.Outputs), extended.Name, extended.Digest != base.Digest}, "[5 2 shop true]")
	same(t, "base", []any{len(base.Nodes), len(base.NodesByName), len(base.Outputs), base.NodesByName["web"].Requirements[1].Node}, "[4 4 1 db]")
}

func TestExtendKnowsATypeThatIsImportedAgain(t *testing.T) {
	base := mustLoad(t, bundleOf(t, readText(t, "shop/service.yaml")))
	extended, problems := Extend(base, bundleOf(t, version2+`imports: [ types.yaml ]
node_types: { Cache: { derived_from: s:Process } }
service_template:
  inputs: { webs: { type: integer } }
  node_templates:
    cache: { type: Cache, requirements: [ { host: host } ] }
    job: { type: Process, requirements: [ { host: host }, { calls: cache } ] }
`))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	same(t, "the input keeps its default", []any{len(extended.Inputs), extended.Inputs[0].Default}, "[1 2]")
}

func TestExtendRefusesClashes(t *testing.T) {
	base := mustLoad(t, bundleOf(t, readText(t, "shop/service.yaml")))
	for service, want := range map[string]string{
		"node_templates: { db: { type: s:Process } }":                             `already has a node "db"`,
		"node_templates: { db: { type: s:Host, requirements: [] } }":              `already has a node "db"`,
		"node_templates: { db: { count: 2, requirements: [] } }":                  `already has a node "db"`,
		"node_templates: { db: { requirements: [ { host: web } ] } }":             "no capability of type Room",
		"inputs: { webs: { type: string } }":                                      "already an input of type integer",
		"outputs: { pid: { value: 1 } }":                                          "already an output",
		"workflows: { bounce: {} }":                                               "already a workflow",
		"groups: { front: { type: s:Tier } }":                                     "already a group",
		"policies: [ { watch: { type: s:Watch } } ]":                              "already a policy",
		"node_templates: {}, substitution_mappings: { node_type: \"s:Process\" }": "cannot have substitution mappings",
	} {
		_, problems := Extend(base, bundleOf(t, version2+"service_template: { "+service+" }"))
		wantError(t, problems, want)
	}
}

func TestAnOutputThatAnAdditionReadsLeavesTheBaseAlone(t *testing.T) {
	base := mustLoad(t, bundleOf(t, readText(t, "legacy.yaml")))
	extended, problems := Extend(base, bundleOf(t, `tosca_definitions_version: tosca_simple_yaml_1_3
topology_template:
  outputs: { id: { value: { get_operation_output: [ plain, Standard, create, ID ] } } }
`))
	if extended == nil {
		t.Fatal(problems)
	}
	same(t, "outputs", []int{len(base.NodesByName["plain"].Interfaces["Standard"].Operations["create"].Outputs),
		len(extended.NodesByName["plain"].Interfaces["Standard"].Operations["create"].Outputs)}, "[0 1]")
}
