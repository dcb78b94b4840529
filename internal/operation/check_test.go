package operation_test

import (
	"context"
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
