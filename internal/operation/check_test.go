package operation_test

import (
	"context"
	"os"
	"testing"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// anywhere lets a test that is not about the sandbox run on any system.
func anywhere(c *operation.Config) { c.Unconfined = true }

func TestPlanningFindsWhatIsMissing(t *testing.T) {
	b := newBed(t, anywhere, withSettings(t, "tools:\n  Recipe: {command: [no-such-chef, '{artifact}'], extensions: [rb]}"))
	unborn := host(t, "{}")
	unborn.Shape.Attributes = map[string]*tosca.Property{"public_address": {}}
	check := func(name, typeName, content string, hosts ...*topology.Instance) error {
		return b.Check(&tosca.Implementation{Primary: artifact(name, typeName, name, content)}, topology.Grants{}, hosts)
	}
	must(t, check("op.sh", "", "echo"))
	must(t, check("op", "", "#!/no/such/shell", unborn))
	must(t, check("cook.rb", "", "", host(t, "agent: true")))
	wantError(t, check("op", "", "#!/no/such/shell"), "op: ", "/no/such/shell")
	wantError(t, check("op", "", "#!/usr/bin/env no-such-lua", host(t, "public_address: localhost")), "no-such-lua")
	wantError(t, check("cook.rb", "", ""), "no-such-chef")
	wantError(t, check("disk.img", "", ""), "disk.img", "nothing runs")
	wantError(t, check("call.yaml", "HTTP", "url: x\noutputs: {id: id}"), "call.yaml", "/id")
	wantError(t, check("op.sh", "", "", host(t, "public_address: 127.0.0.1")), "SSH", "--grant-credential")
}

func TestBadSettingsAreRefused(t *testing.T) {
	for settings, naming := range map[string]string{
		"tool: {}":                              `"tool"`,
		"tools: {Recipe: {}}":                   "Recipe has no command",
		"tools: {Recipe: {command: chef}}":      "command",
		"credentials: {a: {files: {K: /no/k}}}": "/no/k",
	} {
		config := newBed(t).config
		withSettings(t, settings)(&config)
		_, err := operation.New(config)
		wantError(t, err, "operations.yaml", naming)
	}
}

func TestAConfiguredTool(t *testing.T) {
	b := newBed(t, anywhere, withSettings(t, `
tools:
  Recipe:
    command: [sh, -c, 'cat "$1" "$2"; echo " $FACT_n"; exit $n', sh, "{artifact}", "{inputs}"]
    input_prefix: FACT_
    success: [2]`))
	call := callOf(artifact("a.rb", "Recipe", "a.rb", "text "))
	call.Inputs["n"] = tosca.IntValue(2)
	want(t, b.succeed(call).log, "text {\"n\":2} 2\n")
	call.Inputs["n"] = tosca.IntValue(4)
	b.fail(call, "status 4")
}

func TestTheTopologyIsReadOnlyWhenAskedFor(t *testing.T) {
	b, reads := newBed(t, anywhere), 0
	read := func(context.Context) (*operation.Topology, error) {
		reads++
		return &operation.Topology{Service: "shop", Instances: []operation.TopologyInstance{
			{Address: "shop/db[0]", Properties: tosca.Values{"password": tosca.StringValue("hunter2").AsSecret()}},
		}}, nil
	}
	asking, plain := script(`grep -o '"password":[^}]*' "$TOSCA_TOPOLOGY" | tr a-z A-Z`), script("true")
	asking.Topology, plain.Topology = read, read
	want(t, b.succeed(asking).log, "\"PASSWORD\":\"(SECRET)\"\n")
	if b.succeed(plain); reads != 1 {
		t.Errorf("the topology was read %d times", reads)
	}
}

func TestFunctions(t *testing.T) {
	b := newBed(t, anywhere)
	invoke := func(file, source string, args ...tosca.Value) (tosca.Value, error) {
		integer := tosca.Builtin("integer")
		return b.Invoke(t.Context(), "test", "shop", &tosca.Function{Name: "add", Signatures: []tosca.Signature{{
			Arguments: []*tosca.DataType{integer, integer}, Result: integer,
			Implementation: &tosca.Implementation{Primary: artifact(file, "", file, source)},
		}}}, args)
	}
	two, three := tosca.IntValue(2), tosca.IntValue(3)
	for _, c := range [][2]string{
		{"f.py", "def add(a, b):\n    print('noise')\n    return a + b"},
		{"f.py", "def add(args):\n    return sum(args)"},
		{"f.py", "import sys\nprint(int(sys.argv[1]) + int(sys.argv[2]))"},
		{"f.sh", "echo $(($1 + $2))"},
	} {
		if sum, err := invoke(c[0], c[1], two, three); !sum.Equal(tosca.IntValue(5)) {
			t.Errorf("%q gave %v, %v", c[1], sum, err)
		}
	}
	if sum, _ := invoke("f.sh", "echo $(($1 + $2))", two.AsSecret(), three); !sum.IsSecret() {
		t.Error("what is computed from a secret is not secret")
	}
	_, err := invoke("f.py", "def add(a, b):\n    return a / 0", two, three)
	wantError(t, err, "ZeroDivisionError")
	_, err = invoke("f.py", "def add(a, b):\n    return 'many'", two, three)
	wantError(t, err, "integer")
	_, err = invoke("f.py", "", two)
	wantError(t, err, "no signature")
}

func TestAFunctionRunsTheSignatureWhoseValidationPasses(t *testing.T) {
	positive := *tosca.Builtin("integer")
	positive.Validation = []*tosca.Expr{tosca.Call("greater_than", tosca.Call("value"), tosca.Literal(tosca.IntValue(0)))}
	signature := func(argument *tosca.DataType, source string) tosca.Signature {
		return tosca.Signature{Arguments: []*tosca.DataType{argument}, Implementation: &tosca.Implementation{Primary: artifact("f.sh", "", "f.sh", source)}}
	}
	sign := &tosca.Function{Name: "sign", Signatures: []tosca.Signature{signature(&positive, "echo plus"), signature(tosca.Builtin("integer"), "echo minus")}}
	got, err := newBed(t, anywhere).Invoke(t.Context(), "test", "shop", sign, []tosca.Value{tosca.IntValue(-1)})
	must(t, err)
	want(t, got.Reveal(), "minus")
}

// standIn puts a script on the PATH under a tool's name, to see what the tool would be given.
func standIn(t *testing.T, name, source string) {
	dir := t.TempDir()
	must(t, os.Chmod(writeFile(t, dir, name, "#!/bin/sh\n"+source), 0o700))
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func TestAFileModeInAManifestStaysOctal(t *testing.T) {
	standIn(t, "kubectl", `cat "${2#--filename=}"`)
	call := callOf(artifact("m.yaml", "Kubernetes", "m.yaml", "name: ${name}\nmodes: [0400, 400, 0, '0400']"))
	call.Operation, call.Inputs["name"] = "delete", tosca.StringValue("web")
	want(t, newBed(t, anywhere).succeed(call).log, "---\n"+`{"modes":[256,400,0,"0400"],"name":"web"}`+"\n")
}

func TestAModuleKeepsNoConfigurationOfAnEarlierVersion(t *testing.T) {
	standIn(t, "tofu", `ls "${1#-chdir=}"`)
	b := newBed(t, anywhere)
	apply := func(files ...string) string {
		call := callOf(artifact("m", "OpenTofu", files...))
		call.SaveState = func([]byte) error { return nil }
		return b.succeed(call).log
	}
	apply("m/a.tf", "", "m/a.tofu.json", "", "m/a.auto.tfvars.json", "")
	want(t, apply("m/b.tf", ""), "b.tf\n")
}
