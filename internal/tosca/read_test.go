package tosca

import (
	"encoding/json"
	"strings"
	"testing"
)

func lengthType() *DataType {
	return &DataType{Type: Type{TypeID: TypeID{Name: "Length"}}, Kind: Scalar, Units: &Units{
		Canonical: "m", Multipliers: map[string]float64{"m": 1, "dm": 0.1, "mm": 0.001},
	}}
}

func loginType(t testing.TB) *DataType {
	port := *Builtin("integer")
	port.Validation = []*Expr{parseExpr(t, `{"$less_than": [{"$value": []}, 65536]}`)}
	return &DataType{Type: Type{TypeID: TypeID{Name: "Login"}}, Kind: Map, Properties: map[string]*Property{
		"user":  {Type: Builtin("string"), Required: true},
		"pin":   {Type: Builtin("integer"), Secret: true},
		"ports": {Type: &DataType{Kind: List, Entry: &port}, Default: Literal(ListValue(IntValue(22)))},
	}}
}

func TestAccept(t *testing.T) {
	bits := &DataType{Kind: Scalar, Units: &Units{Canonical: "b", Multipliers: map[string]float64{"b": 1, "kb": 1000}, Integer: true}}
	for _, c := range []struct {
		t           *DataType
		given, want string
	}{
		{Builtin("float"), `10`, `10.0`},
		{Builtin("string"), `0.1`, `0.1 is not a valid string: it is of type float, so put it in quotes`},
		{LooseBuiltin("string"), `1.10`, `"1.10"`},
		{Builtin("integer"), `"1"`, `"1" is not a valid integer: it is of type string`},
		{LooseBuiltin("integer"), `"010"`, `10`},
		{LooseBuiltin("integer"), `"12.0"`, `12`},
		{LooseBuiltin("integer"), `"16.000"`, `"16.000" is not a valid integer: write digits alone, with no fraction and no separator between thousands`},
		{LooseBuiltin("integer"), `"0x-5"`, `0x-5 is not a valid integer: write digits alone, with no fraction and no separator between thousands`},
		{LooseBuiltin("float"), `"12,5"`, `"12,5" is not a valid float: write it as 1234.5, with no comma and no separator between thousands`},
		{LooseBuiltin("boolean"), `"yes"`, `true`},
		{Builtin("version"), `"1.0.0.alpha-10"`, `"1.0.0.alpha-10"`},
		{Builtin("version"), `"1"`, `"1" is not a valid version: write major.minor[.fix[.qualifier[-build]]]`},
		{LooseBuiltin("version"), `14.10`, `"14.10"`},
		{Builtin("timestamp"), `"2016-12-31t23:59:60z"`, `"2016-12-31t23:59:60z"`},
		{Builtin("timestamp"), `"2001-12-14 21:59:43.10"`, `"2001-12-14 21:59:43.10" is not a valid timestamp: write it as RFC 3339 does, such as 2030-01-31T12:00:00Z`},
		{LooseBuiltin("timestamp"), `"2001-12-14 21:59:43.10"`, `"2001-12-14 21:59:43.10"`},
		{Builtin("bytes"), `"aGk=\n"`, `"aGk="`},
		{lengthType(), `"3 ft"`, `3 ft is not a valid Length: the units are dm, m, mm`},
		{bits, `"1.5 kb"`, `1.5 kb is not a valid scalar: its number must be an integer`},
		{LooseBuiltin("scalar-unit.size"), `"4gb"`, `"4gb"`},
		{LooseBuiltin("range"), `[1, "UNBOUNDED"]`, `[1,"UNBOUNDED"]`},
		{LooseBuiltin("range"), `[2, 1]`, `[2, 1] is not a range: write [lowest, highest], with integers or UNBOUNDED last`},
		{loginType(t), `{"user": "ada", "pin": 1234}`, `{"pin":"(secret)","ports":[22],"user":"ada"}`},
		{loginType(t), `{"user": "ada", "pin": "hunter2"}`, `at pin: (secret) is not a valid integer: it is of type string`},
		{loginType(t), `"hunter2"`, `expected a map (Login), found a value of type string`},
		{loginType(t), `{}`, `Login needs a value for its property user`},
		{loginType(t), `{"usr": "ada"}`, `Login has no property usr; it has pin, ports, user`},
		{loginType(t), `{"user": "ada", "ports": [1, 70000]}`, `at ports[1]: 70000 fails the validation {$less_than: [$value, 65536]}`},
	} {
		v, err := (&Property{Type: c.t}).Accept(fromJSON(t, c.given), Context{})
		got := string(v.AppendJSON(nil))
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s as %s:\n got %s\nwant %s", c.given, c.t, got, c.want)
		}
	}
}

func TestScalarsCompareAsDecimals(t *testing.T) {
	a, _ := lengthType().Parse("3 dm")
	b, _ := lengthType().Parse("300 mm")
	if !a.Equal(b) || !a.Equal(StringValue("0.3 m")) {
		t.Errorf("%s, %s and 0.3 m differ", a, b)
	}
}

func TestVersionsSort(t *testing.T) {
	ascending := strings.Fields("0.9 1.0.0.alpha-2 1.0.0.alpha-10 1.0.0.beta 1.0 1.0.1 1.9 1.10 2 10.0")
	for i := 1; i < len(ascending); i++ {
		if order, ok := typed(t, "version", ascending[i-1]).Compare(typed(t, "version", ascending[i])); !ok || order >= 0 {
			t.Errorf("%s is not before %s", ascending[i-1], ascending[i])
		}
	}
}

func TestJSONAgreesWithTheStandardLibrary(t *testing.T) {
	const text = ` {"b": [1, -2.5e3, true, null, {}, []], "a\"\\": "tab\t\u0001é\ud83d\ude00"} `
	var ours, theirs any
	if err := json.Unmarshal(fromJSON(t, text).RevealJSON(), &ours); err != nil {
		t.Fatal(err)
	}
	_ = json.Unmarshal([]byte(text), &theirs)
	a, _ := json.Marshal(ours)
	if b, _ := json.Marshal(theirs); string(a) != string(b) {
		t.Errorf("got %s, want %s", a, b)
	}
	var v Value
	if err := v.UnmarshalJSON([]byte(strings.Repeat("[", 300) + strings.Repeat("]", 300))); err == nil {
		t.Error("nesting has no limit")
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	before := fromJSON(t, `{"a": [1, 2]}`)
	after := before.With([]Value{StringValue("a"), IntValue(1)}, IntValue(9).AsSecret()).With([]Value{StringValue("b"), StringValue("c")}, IntValue(3))
	if got := before.String() + after.String(); got != "{a: [1, 2]}{a: [1, (secret)], b: {c: 3}}" {
		t.Error(got)
	}
}

func TestAStoredShapeReadsStoredValues(t *testing.T) {
	tree := &DataType{Kind: Map}
	tree.Properties = map[string]*Property{"height": {Type: lengthType()}, "branches": {Type: &DataType{Kind: List, Entry: tree}}}
	node := &NodeType{Type: Type{TypeID: TypeID{"p", "Plant"}}, Properties: map[string]*Property{
		"tree": {Type: tree}, "login": {Type: loginType(t)}, "age": {Type: Builtin("integer")},
	}}
	shape, err := DecodeShape(node.Shape().Encode())
	if err != nil || shape.Digest != node.Shape().Digest || !shape.Is(TypeID{"p", "Plant"}) {
		t.Fatalf("decoded %+v, %v", shape, err)
	}
	values, err := ParseStored(`{"age":null,"login":{"pin":"(secret)"},"tree":{"branches":[{"height":"5 dm"}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	values.Restore(shape.Properties)
	height, _ := values["tree"].Dig(StringValue("branches"), IntValue(0), StringValue("height")).Number()
	if height != 0.5 || !values["login"].IsSecret() || len(values["login"].Fields()) != 1 || values["age"].IsKnown() {
		t.Errorf("restored %v", values)
	}
}
