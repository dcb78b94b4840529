package tosca

import (
	"strings"
	"testing"
)

const password = "hunter2"

func fromJSON(t testing.TB, text string) Value {
	t.Helper()
	var v Value
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// toExpr reads {"$name": [arguments]} as a call.
func toExpr(v Value) *Expr {
	if v.nested == nil {
		return Literal(v)
	}
	e := Call(ListOf)
	for _, entry := range v.Entries() {
		e.Args = append(e.Args, toExpr(entry))
	}
	if v.kind == Map {
		e.Function = MapOf
	}
	for _, key := range sortedKeys(v.Fields()) {
		if name, isCall := strings.CutPrefix(key, "$"); isCall && name != "" {
			if arguments := v.Fields()[key]; arguments.kind == List {
				return Call(name, toExpr(arguments).Args...)
			}
			return Call(name, toExpr(v.Fields()[key]))
		}
		e.Args = append(e.Args, Literal(StringValue(key)), toExpr(v.Fields()[key]))
	}
	return e
}

// place is a node, a capability or a relationship of a small graph.
type place struct {
	values Values
	ways   map[Move][]Entity // the index is always zero
}

func (p *place) Read(reading Reading, name string) (Value, error) {
	if reading == ReadNodeIndex {
		return IntValue(3), nil
	}
	return p.values[name], nil
}

func (p *place) Follow(way Way, name string, index int) ([]Entity, error) {
	if name == "unplaced" {
		return nil, ErrNotYetKnown
	}
	return pick(p.ways[Move{Way: way, Name: name}], index), nil
}

func pick(entities []Entity, index int) []Entity {
	switch {
	case index == All || len(entities) == 0:
		return entities
	case index < len(entities):
		return entities[index : index+1]
	default:
		return nil
	}
}

type world struct {
	inputs Values
	nodes  map[string][]Entity
}

func (w world) Input(name string) (Value, error) { return w.inputs[name], nil }
func (w world) Nodes(name string, index int) ([]Entity, error) {
	return pick(w.nodes[name], index), nil
}
func (w world) NodesOfType(string) []string { return sortedKeys(w.nodes) }
func (w world) Invoke(_ *Function, args []Value) (Value, error) {
	return StringValue(strings.ToUpper(args[0].Reveal())), nil
}

func typed(t testing.TB, name, text string) Value {
	t.Helper()
	v, err := LooseBuiltin(name).Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func testContext(t testing.TB) Context {
	compute := &place{values: Values{"cpus": IntValue(4), "labels": fromJSON(t, `{"tier": "gold"}`)}}
	machine := &place{values: Values{"zone": StringValue("east")}, ways: map[Move][]Entity{{Way: ToCapability, Name: "compute"}: {compute}}}
	app := &place{values: Values{"port": IntValue(80)}}
	hosting := &place{ways: map[Move][]Entity{{Way: ToSource}: {app}, {Way: ToTarget}: {machine}, {Way: ToCapability}: {compute}}}
	app.ways = map[Move][]Entity{{Way: ToOutgoing, Name: "host"}: {hosting}, {Way: ToHost}: {machine}}
	compute.ways = map[Move][]Entity{{Way: ToIncoming}: {hosting}}
	hidden := StringValue(password).AsSecret()
	return Context{Self: hosting, Scope: world{
		inputs: Values{
			"secret": hidden, "later": Unknown(),
			"login":   MapValue(Values{"user": StringValue("ada"), "token": hidden}),
			"memory":  typed(t, "scalar-unit.size", "2 GB"),
			"release": typed(t, "version", "1.10"),
			"since":   typed(t, "timestamp", "2030-01-01T12:00:00+02:00"),
		},
		nodes: map[string][]Entity{"app": {app, &place{values: Values{"port": IntValue(81)}}}, "machine": {machine}},
	}}
}

// evalCases are expressions, in which @name is an input, with their printed values.
var evalCases = [][2]string{
	{`{"$greater_than": [@memory, "512 MB"]}`, "true"},
	{`{"$equal": ["2000 mb", @memory]}`, "true"},
	{`{"$less_than": [@memory, "2 GiB"]}`, "true"},
	{`{"$greater_than": [@memory, "2 Hz"]}`, "false"},
	{`{"$greater_than": [@release, "1.9"]}`, "true"},
	{`{"$equal": [@release, 1.10]}`, "true"},
	{`{"$greater_than": [@release, "1.10.0.beta"]}`, "true"},
	{`{"$equal": [@since, "2030-01-01T10:00:00Z"]}`, "true"},
	{`{"$equal": [1, 1.0]}`, "true"},
	{`{"$equal": [1, "1"]}`, "false"},
	{`{"$equal": [9007199254740993, 9007199254740992]}`, "false"},
	{`{"$in_range": [5, [1, "UNBOUNDED"]]}`, "true"},
	{`{"$in_range": [[2, 9], [1, 8]]}`, "false"},
	{`{"$valid_values": [@memory, ["1 GB", "2000 MB"]]}`, "true"},
	{`{"$matches": ["rack-1-top", "-[0-9]-"]}`, "true"},
	{`{"$has_prefix": [[1, 2, 3], [1, 2]]}`, "true"},
	{`{"$has_suffix": ["abc", "bc"]}`, "true"},
	{`{"$contains": [[1, 2, 3], [1, 3]]}`, "false"},
	{`{"$has_entry": [{"a": 1}, 1]}`, "true"},
	{`{"$has_all_entries": [["a", "b"], ["b", "c"]]}`, "false"},
	{`{"$has_any_entry": [["a", "b"], ["b", "c"]]}`, "true"},
	{`{"$has_all_keys": [{"a": 1, "b": 2}, ["b"]]}`, "true"},
	{`{"$has_any_key": [{"a": 1}, ["b"]]}`, "false"},
	{`{"$xor": [true, false]}`, "true"},
	{`{"$length": ["héllo"]}`, "5"},
	{`{"$concat": ["a", 1, true]}`, "a1true"},
	{`{"$concat": [[1], [2]]}`, "[1, 2]"},
	{`{"$join": [["a", 1], "-"]}`, "a-1"},
	{`{"$token": ["http://host:80", ":/", 1]}`, "host"},
	{`{"$union": [[1, 2], [2.0, 3]]}`, "[1, 2, 3]"},
	{`{"$union": [[{"a": 1}, {"b": 1}, 1, -1, 0], [{"a": 1.0}, [1], -0.0]]}`, "[{a: 1}, {b: 1}, 1, -1, 0, [1]]"},
	{`{"$union": [["2000 MB", [@memory]], [@memory, ["2 GB"]]]}`, "[2000 MB, [2 GB]]"},
	{`{"$intersection": [[1, 2, 2, 3], [3, 2]]}`, "[2, 3]"},
	{`{"$sum": [@memory, "500 MB"]}`, "2500000000 B"},
	{`{"$sum": ["1 GB", "500 MB"]}`, "1500000000 B"},
	{`{"$product": ["2 apples", {"$node_index": []}]}`, "6 apples"},
	{`{"$difference": [1, 2.5]}`, "-1.5"},
	{`{"$quotient": [6, 3]}`, "2.0"},
	{`{"$remainder": [7, 3]}`, "1"},
	{`[{"$round": [3.5]}, {"$round": [3.53]}, {"$floor": [-0.5]}, {"$ceil": [0.1]}]`, "[3, 4, -1, 1]"},

	{`{"$get_property": ["SELF", "TARGET", "zone"]}`, "east"},
	{`{"$get_property": ["SELF", "CAPABILITY", "labels", "tier"]}`, "gold"},
	{`{"$get_property": ["machine", "CAPABILITY", "compute", "cpus"]}`, "4"},
	{`{"$get_property": ["machine", "CAPABILITY", "compute", "RELATIONSHIP", "ALL", "SOURCE", "port"]}`, "[80]"},
	{`{"$get_property": ["app", "RELATIONSHIP", "host", 0, "CAPABILITY", "cpus"]}`, "4"},
	{`{"$get_property": ["app", "ALL", "port"]}`, "[80, 81]"},
	{`{"$get_property": ["app", {"$sum": [0, 1]}, "port"]}`, "81"},
	{`{"$get_property": ["app", 2, "port"]}`, "(absent)"},
	{`{"$get_property": ["TARGET", "compute", "cpus"]}`, "4"},
	{`{"$get_property": ["app", "host", "zone"]}`, "east"},
	{`{"$get_property": ["SOURCE", "HOST", "zone"]}`, "east"},
	{`{"$get_property": ["app", "RELATIONSHIP", "unplaced", "TARGET", "zone"]}`, "(not yet known)"},

	{`{"$concat": ["a", @none]}`, "(absent)"},
	{`{"$equal": [@none, @none]}`, "false"},
	{`{"$not": [{"$less_than": [{"$length": [@none]}, 1]}]}`, "true"},
	{`{"$not": [@none]}`, "true"},
	{`{"a": @none, "b": 1}`, "{b: 1}"},
	{`{"$concat": ["a", @later]}`, "(not yet known)"},
	{`{"$and": [{"$equal": [@later, 1]}, false]}`, "false"},
	{`{"$or": [{"$equal": [@later, 1]}, false]}`, "(not yet known)"},
	{`{"$concat": ["a", @secret]}`, Mask},
	{`{"$not": [{"$equal": [@secret, "x"]}]}`, Mask},
	{`{"$length": [@login]}`, Mask},
	{`["a", @secret]`, "[a, " + Mask + "]"},
	{`{"$get_input": ["login", "user"]}`, "ada"},
}

func withInputs(text string) string {
	for _, name := range []string{"secret", "later", "login", "memory", "release", "since", "none"} {
		text = strings.ReplaceAll(text, "@"+name, `{"$get_input": "`+name+`"}`)
	}
	return text
}

func parseExpr(t testing.TB, text string) *Expr { return toExpr(fromJSON(t, withInputs(text))) }

func TestEval(t *testing.T) {
	in := testContext(t)
	for _, c := range evalCases {
		if got, err := parseExpr(t, c[0]).Eval(in); err != nil || got.String() != c[1] {
			t.Errorf("%s gave %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestAFilterCannotProbeASecret(t *testing.T) {
	in := testContext(t)
	in.Filtering = true
	for text, want := range map[string]bool{
		`{"$equal": [@secret, "hunter2"]}`:                       false,
		`{"$not": [{"$has_prefix": [@secret, "h"]}]}`:            true,
		`{"$has_entry": [@login, "hunter2"]}`:                    false,
		`{"$equal": [{"$get_input": ["login", "user"]}, "ada"]}`: true,
	} {
		if got, err := parseExpr(t, text).Eval(in); err != nil || got != BoolValue(want) {
			t.Errorf("%s gave %s, %v; want %v", text, got, err, want)
		}
	}
}

func TestEvalErrorsNameThePlaceAndCause(t *testing.T) {
	in := testContext(t)
	for text, want := range map[string]string{
		`{"$quotient": [1, 0]}`:               "$quotient: division by zero",
		`{"$sum": [9223372036854775807, 1]}`:  "$sum: the result is out of range",
		`{"$sum": [@memory, "1 s"]}`:          "$sum: [2 GB, 1 s] are neither numbers nor scalars of one type",
		`{"$token": [@secret, ":", 4]}`:       "$token: (secret) has no token 4",
		`{"$length": [1]}`:                    "$length: argument 1 is of type integer, not string",
		`{"$not": [true, true]}`:              "$not: takes 1 argument, not 2",
		`{"$keygen": []}`:                     "$keygen: no such function",
		`{"$get_property": ["app", -1, "x"]}`: "$get_property: the index -1 is negative",
	} {
		e := parseExpr(t, text)
		e.Position = Position{"a.yaml", 3, 7}
		if _, err := e.Eval(in); err == nil || !strings.HasPrefix(err.Error(), "a.yaml:3:7: "+want) {
			t.Errorf("%s failed with %v; want %s", text, err, want)
		}
	}
}

func TestAValueCannotDoubleWithoutEnd(t *testing.T) {
	for _, function := range []string{ListOf, "concat"} {
		v, err := StringValue("laugh"), error(nil)
		for i := 0; i < 40 && err == nil; i++ {
			v, err = Call(function, Literal(v), Literal(v)).Eval(Context{})
		}
		if err == nil {
			t.Errorf("%s doubled forty times", function)
		}
	}
}

func TestCustomFunctionsPassOnMarks(t *testing.T) {
	e := parseExpr(t, `{"$upper": [@secret]}`)
	e.Custom = &Function{Name: "upper", Signatures: []Signature{{Arguments: []*DataType{Builtin("string")}}}}
	if got, err := e.Eval(testContext(t)); err != nil || !got.IsSecret() || got.Reveal() != "HUNTER2" {
		t.Errorf("got %q, secret %v, %v", got.Reveal(), got.IsSecret(), err)
	}
	e.Args[0] = Literal(IntValue(1))
	if err := e.Check((*Expr).ResultKind); err == nil {
		t.Error("an integer passed for a string")
	}
}

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		`{"$equal": [1]}`:                   "$equal takes 2 arguments, not 1",
		`{"$and": [true, {"$length": []}]}`: "$and: argument 2 is of type integer, not boolean",
		`{"$matches": ["a", "("]}`:          "not a valid regular expression",
	} {
		if err := parseExpr(t, text).Check((*Expr).ResultKind); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	for _, c := range evalCases {
		if err := parseExpr(t, c[0]).Check((*Expr).ResultKind); err != nil {
			t.Errorf("%s: %v", c[0], err)
		}
	}
}

func FuzzEval(f *testing.F) {
	for _, c := range evalCases {
		f.Add(c[0])
	}
	in := testContext(f)
	f.Fuzz(func(t *testing.T, text string) {
		var written Value
		if written.UnmarshalJSON([]byte(withInputs(text))) != nil || strings.Contains(written.Reveal(), password[:4]) {
			return
		}
		e := toExpr(written)
		_ = e.Check((*Expr).ResultKind)
		v, err := e.Eval(in)
		shown := e.String() + v.String() + string(v.AppendJSON(nil))
		if err != nil {
			shown += err.Error()
		}
		for _, name := range sortedKeys(looseTypes()) {
			if _, err := LooseBuiltin(name).Read(v); err != nil {
				shown += err.Error()
			}
		}
		if strings.Contains(shown, password) {
			t.Fatalf("%s shows a secret: %s", text, shown)
		}
		var back Value
		if data, _ := v.MarshalBinary(); back.UnmarshalBinary(data) != nil || back.Reveal() != v.Reveal() || back.IsSecret() != v.IsSecret() {
			t.Fatalf("%s came back from its binary form as %s", v, back)
		}
	})
}
