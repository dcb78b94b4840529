package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/inventory/internal/tosca"
)

const version2 = "tosca_definitions_version: tosca_2_0\n"

func readText(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// bundleOf takes the text of main.yaml, and then names and texts in turn. The shop's types come too.
func bundleOf(t testing.TB, main string, more ...string) *Bundle {
	t.Helper()
	files := map[string][]byte{"main.yaml": []byte(main)}
	for _, name := range []string{"types.yaml", "scripts/run.sh"} {
		files[name] = []byte(readText(t, "shop/"+name))
	}
	for pair := range slices.Chunk(more, 2) {
		files[pair[0]] = []byte(pair[1])
	}
	b, problems := NewBundle("main.yaml", files)
	if problems != nil {
		t.Fatal(problems)
	}
	return b
}

func mustLoad(t testing.TB, b *Bundle) *tosca.Template {
	t.Helper()
	template, problems := Load(b)
	if template == nil {
		t.Fatal(problems)
	}
	return template
}

func wantError(t *testing.T, problems Diagnostics, words string) {
	t.Helper()
	if err := problems.Err(); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("want an error with %q, got:\n%v", words, problems)
	}
}

// same compares by printed form, which expressions and values have.
func same(t *testing.T, what string, got any, want string) {
	t.Helper()
	if printed := fmt.Sprint(got); printed != want {
		t.Errorf("%s:\n got %s\nwant %s", what, printed, want)
	}
}

// TestChecks loads each file in testdata/checks, whose comments say what each line must cause.
func TestChecks(t *testing.T) {
	comment := regexp.MustCompile(`# (error|warning): ([^#]*)`)
	names, _ := filepath.Glob("testdata/checks/*.yaml")
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			text := readText(t, "checks/"+filepath.Base(name))
			_, problems := Load(bundleOf(t, text))
			for i, line := range strings.Split(text, "\n") {
				for _, want := range comment.FindAllStringSubmatch(line, -1) {
					found := slices.IndexFunc(problems, func(d *Diagnostic) bool {
						said, _, _ := strings.Cut(d.String(), "\n")
						return d.File == "main.yaml" && d.Line == i+1 && string(d.Severity) == want[1] && strings.Contains(said, strings.TrimSpace(want[2]))
					})
					if found < 0 {
						t.Errorf("line %d: no %s with %q", i+1, want[1], want[2])
						continue
					}
					problems = slices.Delete(problems, found, found+1)
				}
			}
			if len(problems) > 0 {
				t.Errorf("not expected:\n%v", problems)
			}
		})
	}
}

func TestDiagnosticsShowTheLineAndTheDefinitionButNoSecret(t *testing.T) {
	_, problems := Load(bundleOf(t, version2+`imports: [ types.yaml ]
service_template:
  node_templates:
    a: { type: Host, properties: { rak: r1 } }
    b:
      type: Process
      properties:
        login: { token: 12345 }
`))
	same(t, "printed", problems.Err(), `main.yaml:5:36: error: Host has no property "rak"; did you mean "rack"?
  5 |     a: { type: Host, properties: { rak: r1 } }
    |                                    ^
  defined at types.yaml:48:3
main.yaml:9:25: error: login: at token: (secret) is not a valid string: it is of type integer, so put it in quotes
  defined at types.yaml:55:7`)
}

func TestTypesHoldWhatTheyInherit(t *testing.T) {
	template, problems := Load(bundleOf(t, readText(t, "shop/service.yaml")))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	web := template.NodeTypes["s:Web"]
	same(t, "name and version", []string{template.Name, template.Version}, "[shop 1.10]")
	same(t, "identity", []any{web.TypeID, web.Ancestors}, "[{example.shop:1 Web} [{example.shop:1 Process}]]")
	same(t, "clauses", web.Properties["weight"].Type.Validation, "[{$greater_than: [$value, 0]} {$less_than: [$value, 10]}]")
	same(t, "default", web.Properties["weight"].Default, "1")
	socket := web.Capabilities["socket"]
	same(t, "a retyped capability", []any{socket.Type.Name, socket.Properties["port"].Default}, "[SecureSocket 8080]")
	same(t, "units", template.DataTypes["s:Bytes"].Units.Multipliers, "map[B:1 MB:1e+06 kB:1000]")
}

func TestNodeTemplatesAreMergedWithTheirTypes(t *testing.T) {
	nodes := mustLoad(t, bundleOf(t, readText(t, "shop/service.yaml"))).NodesByName
	host, calls := nodes["web"].Requirements[0], nodes["web"].Requirements[1]
	same(t, "an escape", nodes["host"].Properties["rack"].Literal.Reveal(), "$1")
	same(t, "a capability's directive", nodes["host"].Type.Capabilities["room"].Only, "internal")
	same(t, "a secret", nodes["db"].Properties["login"], "{token: (secret), user: admin}")
	same(t, "a copy", nodes["spare"].Properties["login"].Literal.Reveal(), `{"token":"opensesame","user":"guest"}`)
	same(t, "count", nodes["web"].Count, "{$get_input: [webs]}")
	same(t, "host", []any{host.Node, host.Relationship.Type.Name, host.Relationship.Type.Kind == tosca.Containment, host.Allocation},
		"[host DeepInside true map[space:2 kB]]")
	same(t, "both filters", []string{host.Filter.Function, host.Filter.Args[0].Function, host.Filter.Args[1].Function}, "[and not has_prefix]")
	same(t, "calls", []any{calls.Node, calls.NodeIndex, calls.Relationship.Name, calls.Relationship.Properties}, "[db 0 patient map[retries:5]]")
	if implicit := nodes["db"].Requirements; len(implicit) != 1 || !implicit[0].Implicit || implicit[0].Name != "host" {
		t.Errorf("want only an implicit host, got %v", implicit)
	}

	create, start := nodes["web"].Interfaces["life"].Operations["create"], nodes["web"].Interfaces["life"].Operations["start"]
	same(t, "an interface's input", []any{create.Inputs["MODE"].Default, nodes["db"].Interfaces["life"].Operations["create"].Inputs["MODE"].Default}, "[fast plain]")
	same(t, "an output", []any{create.Outputs["pid"].Type, create.Outputs["pid"].Mapping}, "[integer {$get_attribute: [SELF, pid]}]")
	for _, a := range []*tosca.Artifact{create.Implementation.Primary, start.Implementation.Primary} {
		same(t, a.Name, []any{a.Path, a.Type.Name, a.Properties, len(a.Digest)}, "[scripts/run.sh Script map[shell:sh] 64]")
	}
}

func TestPoliciesWorkflowsAndMappings(t *testing.T) {
	template := mustLoad(t, bundleOf(t, readText(t, "shop/service.yaml")))
	policy, steps, s := template.Policies[0], template.Workflows["bounce"].Steps, template.Substitution
	same(t, "policy", []any{policy.Targets, policy.Properties, policy.Triggers[0].Event, policy.Triggers[0].Action[0].Name}, "[[front] map[period:60] life.alarm life.start]")
	same(t, "steps", []any{steps[0].Target, steps[0].OnSuccess, steps[1].Activities[0].Inputs}, "[front [second] map[MODE:safe]]")
	same(t, "values", []any{s.Properties, s.Attributes}, "[[{  0 weight webs} {socket  0 port webs}] [{  0 pid pid}]]")
	same(t, "requirements", s.Requirements, "[{host -1 [{db host}]} {calls 1 [{db calls}]} {calls -1 [{db calls} {spare calls}]}]")
	same(t, "the rest", []any{s.Capabilities, s.Interfaces}, "[map[socket:{web socket}] map[life:map[start:bounce]]]")
}

func TestALocalTypeWinsAndNamespacesNest(t *testing.T) {
	template := mustLoad(t, bundleOf(t, version2+`imports: [ types.yaml, { url: lib/outer.yaml, namespace: o }, { profile: "org.oasis-open.simple:2.0", namespace: t } ]
node_types:
  Host: { description: mine }
`, "lib/outer.yaml", version2+`imports: [ { profile: "example.shop:1", namespace: i } ]`))
	same(t, "local", template.NodeTypes["Host"].Description, "mine")
	same(t, "nested", template.NodeTypes["o:i:Host"].TypeID, "{example.shop:1 Host}")
	same(t, "built in", template.NodeTypes["t:Compute"].TypeID, "{org.oasis-open.simple:2.0 Compute}")
}

func TestOnlyTheWholeNameOfAnImportedTypeImpliesAParent(t *testing.T) {
	for header, want := range map[string]string{"profile: mine\n": "[[{mine Disk}] [] []]", "": "[[] [] []]"} {
		types := mustLoad(t, bundleOf(t, version2+header+`imports: [ { url: lib.yaml, namespace: lib } ]
node_types: { lib.Disk: {}, lib.cloud.Disk: {}, lib.Bucket: {} }
`, "lib.yaml", version2+"node_types: { Disk: {}, a.Disk: {}, other.Bucket: {} }")).NodeTypes
		same(t, "ancestors", []any{types["lib.Disk"].Ancestors, types["lib.cloud.Disk"].Ancestors, types["lib.Bucket"].Ancestors}, want)
	}
}

func TestEntriesOfASecretTypeAreSecret(t *testing.T) {
	template := mustLoad(t, bundleOf(t, version2+`data_types:
  Password: { derived_from: string, metadata: { inventory.secret: true } }
  Pin: { derived_from: Password }
node_types:
  Vault:
    properties:
      named: { type: map, entry_schema: Pin }
      inline: { type: list, entry_schema: { type: string, metadata: { sensitive: true } } }
service_template:
  inputs:
    given: { type: list, entry_schema: Password }
  node_templates:
    v: { type: Vault, properties: { named: { root: opensesame }, inline: [ opensesame ] } }
`))
	same(t, "written", template.Nodes[0].Properties, "map[inline:(secret) named:(secret)]")
	values, _ := ReadInputs(template.Inputs, Inputs{Texts: map[string]string{"given": "[ opensesame ]"}})
	same(t, "given", values, "map[given:(secret)]")
}

func TestAServiceTemplateImplementsAnImportedFunction(t *testing.T) {
	template := mustLoad(t, bundleOf(t, version2+`imports: [ f.yaml ]
service_template:
  functions:
    root: { signatures: [ null, { implementation: scripts/run.sh } ] }
  node_templates: {}
  outputs:
    r: { value: { $root: [ 2.0 ] } }
`, "f.yaml", version2+"functions: { root: { signatures: [ { arguments: [ integer ] }, { arguments: [ float ] } ] } }"))
	signatures := template.Outputs[0].Default.Custom.Signatures
	same(t, "implementations", []any{signatures[0].Implementation, signatures[1].Implementation.Primary.Path}, "[<nil> scripts/run.sh]")
}

func TestAnAbsentArtifactStopsOnlyADeployment(t *testing.T) {
	b := bundleOf(t, readText(t, "shop/service.yaml"))
	if problems := Deployable(mustLoad(t, b)); problems != nil {
		t.Error(problems)
	}
	delete(b.Files, "scripts/run.sh")
	template, problems := Load(b)
	same(t, "warnings", len(problems.Only(Warning)), "2")
	wantError(t, Deployable(template), "main.yaml:33:20: error: the artifact scripts/run.sh")
}

func TestAChecksumIsVerified(t *testing.T) {
	const text = version2 + "imports: [ types.yaml ]\nnode_types: { A: { artifacts: { a: { type: Script, file: x, checksum_algorithm: MD5, checksum: %s } } } }"
	mustLoad(t, bundleOf(t, fmt.Sprintf(text, "900150983cd24fb0d6963f7d28e17f72"), "x", "abc"))
	_, problems := Load(bundleOf(t, fmt.Sprintf(text, "900150983cd24fb0d6963f7d28e17f72"), "x", "abd"))
	wantError(t, problems, "MD5 checksum of x")
	_, problems = Load(bundleOf(t, strings.Replace(fmt.Sprintf(text, "ab"), "MD5", "CRC", 1), "x", "abd"))
	if !strings.Contains(problems.Only(Warning).Error(), "not verified") {
		t.Errorf("an unknown algorithm gave %v", problems)
	}
}

func TestLegacyCounts(t *testing.T) {
	nodes := mustLoad(t, bundleOf(t, readText(t, "legacy.yaml"))).NodesByName
	literal := func(e *tosca.Expr) string {
		if e == nil {
			return "-"
		}
		return e.String()
	}
	for name, want := range map[string]string{"server": "[2 2 4 ]", "plain": "[- - - ]", "agent": "[- - - server]", "workers": "[3 1 - ]"} {
		n := nodes[name]
		same(t, name, []string{literal(n.Count), literal(n.MinCount), literal(n.MaxCount), n.Follows}, want)
	}
	same(t, "the host's index", nodes["agent"].Requirements[0].NodeIndex, "$node_index")
	same(t, "normative requirements are not demanded", len(nodes["server"].Requirements)+len(nodes["found"].Requirements), "0")
	same(t, "a user's own is", []any{nodes["agent"].Requirements[1].Name, nodes["agent"].Requirements[1].Implicit}, "[store true]")
}

func TestLegacyValuesKeepTheirText(t *testing.T) {
	nodes := mustLoad(t, bundleOf(t, readText(t, "legacy.yaml"))).NodesByName
	version := nodes["server"].Capabilities["os"].Properties["version"].Literal
	memory, _ := nodes["server"].Capabilities["host"].Properties["mem_size"].Literal.Number()
	same(t, "server", []any{version.Kind(), version.Reveal(), memory}, "[version 14.10 4e+09]")
	same(t, "agent", []string{nodes["agent"].Properties["label"].Literal.Reveal(), nodes["agent"].Properties["verbose"].Literal.Reveal()}, "[010 true]")
	if !reflect.DeepEqual(nodes["plain"].Type, nodes["server"].Type) || nodes["plain"].Type.Profile != tosca.SimpleProfile {
		t.Error("a short name gives another type")
	}
}

func TestLegacyFunctionsFiltersAndConditions(t *testing.T) {
	template := mustLoad(t, bundleOf(t, readText(t, "legacy.yaml")))
	agent, found, stop := template.NodesByName["agent"], template.NodesByName["found"], template.Workflows["stop"]
	operations := agent.Interfaces["Standard"].Operations
	same(t, "HOST", operations["start"].Inputs["ADDRESS"].Default, "{$get_attribute: [SELF, HOST, private_address]}")
	same(t, "a capability", operations["start"].Inputs["MEMORY"].Default, "{$get_property: [server, CAPABILITY, host, mem_size]}")
	same(t, "an output", []any{agent.Type.Attributes["key"].Default, operations["create"].Outputs["KEY"].Mapping, agent.Type.Attributes["Standard_create_KEY"] != nil},
		"[{$get_attribute: [SELF, Standard_create_KEY]} {$get_attribute: [SELF, Standard_create_KEY]} true]")
	same(t, "a requirement's filter", template.NodesByName["workers"].Requirements[0].Filter.Args, "["+
		"{$equal: [{$get_attribute: [SELF, TARGET, tosca_name]}, {$get_property: [SELF, SOURCE, component_version]}]} "+
		"{$in_range: [{$get_property: [SELF, TARGET, CAPABILITY, host, num_cpus]}, [2, 4]]} "+
		"{$equal: [{$get_property: [SELF, TARGET, CAPABILITY, os, type]}, linux]}]")
	same(t, "a selection", []any{found.Directives, found.Filter}, "[[select] {$greater_than: [{$get_property: [SELF, port]}, 1024]}]")
	same(t, "precondition", stop.Precondition, "{$equal: [{$get_attribute: [server, state]}, started]}")
	same(t, "step", []any{stop.Steps[0].Filter, stop.Steps[0].Activities[0].Name},
		"[{$not: [{$or: [{$greater_or_equal: [{$length: [{$get_attribute: [SELF, key]}]}, 1]}]}]} Standard.stop]")
	same(t, "nodes of a type", template.Outputs[0].Default, "{$get_nodes_of_type: [tosca.nodes.Compute]}")
}

func TestLegacyImportsAndProfiles(t *testing.T) {
	template := mustLoad(t, bundleOf(t, `tosca_definitions_version: tosca_simple_profile_for_nfv_1_0_0
imports:
  - lib: { file: lib.yaml, namespace_prefix: lib }
  - profile: inventory:1.0
topology_template:
  node_templates:
    a: { type: lib.Box }
    b: { type: lib:Box }
    c: { type: tosca.nodes.nfv.VL, properties: { vendor: acme } }
`, "lib.yaml", "node_types: { Box: { derived_from: nfv.VDU }, Broken: { derived_from: Gone } }"))
	same(t, "ancestors", template.Nodes[0].Type.Ancestors[:2], "[{org.oasis-open.nfv:1.0 tosca.nodes.nfv.VDU} {org.oasis-open.simple:1.3 tosca.nodes.Compute}]")
	_, problems := Load(bundleOf(t, "tosca_definitions_version: tosca_simple_yaml_1_2\nimports: [ lib.yaml ]\ntopology_template: { node_templates: { a: { type: Broken } } }",
		"lib.yaml", "node_types: { Broken: { derived_from: Gone } }"))
	wantError(t, problems, `Broken derives from "Gone"`)
}

func TestBuiltinProfilesLoadWithNoDiagnostics(t *testing.T) {
	for name, b := range builtins {
		if b.load(); len(b.problems) > 0 {
			t.Error(name, b.problems)
		}
	}
}
