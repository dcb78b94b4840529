package ingest

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"example.com/inventory/internal/tosca"
)

func inputDefinitions(t *testing.T) []*tosca.Property {
	return mustLoad(t, bundleOf(t, version2+`imports: [ types.yaml ]
service_template:
  node_templates: {}
  inputs:
    text: { type: string }
    release: { type: version }
    count: { type: integer, validation: { $greater_than: [ $value, 0 ] } }
    size: { type: Bytes }
    texts: { type: list, entry_schema: string }
    login: { type: Credential }
    pin: { type: integer, metadata: { inventory.secret: true } }
    any: {}
`)).Inputs
}

func TestInputsAreReadByTheirDeclaredType(t *testing.T) {
	definitions := inputDefinitions(t)
	for _, c := range []struct{ name, written, want string }{
		{"text", "no", `"no"`}, {"text", "1.10", `"1.10"`}, {"text", "010", `"010"`}, {"text", "True", `"True"`}, {"text", "$HOME", `"$HOME"`},
		{"release", "1.10", `"1.10"`}, {"count", "010", "10"}, {"size", "2 kB", `"2 kB"`},
		{"texts", "[ a, 1.10, no ]", `["a","1.10","no"]`}, {"login", `{"token": 7}`, `{"token":"7","user":"admin"}`},
		{"any", "3", "3"}, {"any", "[1]", "[1]"}, {"any", "two words", `"two words"`},
	} {
		for _, given := range []Inputs{{Texts: map[string]string{c.name: c.written}}, {File: []byte(c.name + ": " + c.written)}} {
			values, problems := ReadInputs(definitions, given)
			if len(problems) > 0 {
				t.Fatal(problems)
			}
			same(t, c.name+"="+c.written, string(values[c.name].RevealJSON()), c.want)
		}
	}
}

func TestTextOnTheCommandLineStaysTextAndWins(t *testing.T) {
	values, problems := ReadInputs(inputDefinitions(t), Inputs{
		File:  []byte("count: many"),
		Texts: map[string]string{"count": "3", "text": " a: [b # c ", "any": "a: b # c"},
	})
	same(t, "values", []any{problems.Err(), values["count"], values["text"].Reveal(), values["any"].Reveal()}, "[<nil> 3  a: [b # c  a: b # c]")
}

func TestBadInputsArePlacedAndSecretsAreNotShown(t *testing.T) {
	values, problems := ReadInputs(inputDefinitions(t), Inputs{
		FileName: "prod.yaml",
		File:     []byte("count: 0\ntxet: a\npin: opensesame\nsize:\ntexts: [ [] ]\nany: 1\nany: 2\n"),
		Texts:    map[string]string{"release": "new", "login": "{ token: opensesame"},
	})
	for _, want := range []string{"prod.yaml:1:8: error: count: 0 fails", `did you mean "text"`, "prod.yaml:3:6", "prod.yaml:4:1", "prod.yaml:5:10",
		"is repeated", "release: new is not a valid version", "login: expected a map"} {
		wantError(t, problems, want)
	}
	if values != nil || strings.Contains(problems.Error(), "opensesame") {
		t.Errorf("got %v and:\n%v", values, problems)
	}
}

func TestWaysToSaveAFile(t *testing.T) {
	const clean = "a: [ no, 010, 0o10, 0x10, 1_0, 1e3, ~, \"é😀/\" ]\nb: { c: 1, d: 2 }\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"clean":     clean,
		"bom":       "\ufeff%YAML 1.2\n---\n" + clean,
		"crlf":      strings.ReplaceAll("# note\n%YAML 1.2\n---\n"+clean+"...\n", "\n", "\r\n"),
		"markers":   "---\n" + clean + "---\n",
		"utf-16":    string(wide),
		"merge key": strings.Replace(clean, "c: 1,", "<<: [ { c: 1, d: 0 }, { c: 0 } ],", 1),
		"json":      "{\n\t\"a\": [\"no\", 10, 8, 16, \"1_0\", 1000.0, null, \"\\u00e9\\ud83d\\ude00\\/\"],\n\t\"b\": {\"c\":1,\"d\":2}\n}",
	} {
		v, err := ParseValue([]byte(text))
		want, _ := ParseValue([]byte(`{a: ["no", 10, 8, 16, "1_0", 1000.0, null, "é😀/"], b: {c: 1, d: 2}}`))
		if err != nil || !v.Equal(want) {
			t.Errorf("%s: got %v, %v", name, v, err)
		}
	}
}

func TestAYAMLDirectiveChangesNoValue(t *testing.T) {
	for _, directive := range []string{"%YAML 1.1", "%YAML 1.2"} {
		v, err := ParseValue([]byte(directive + "\n---\nrelease: 1.2"))
		same(t, directive, []any{v, err}, "[{release: 1.2} <nil>]")
	}
}

func TestSyntaxErrorsNameTheirLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: 1":                              "line 2: .*not tabs",
		"a: 1\nb: caf\xe9s\n":                     "line 2: .*as UTF-8",
		"a: 1\n---\nb: 2":                         "line 2: a second YAML document",
		"a: &x [ *x ]":                            "line 1: .*its own anchor",
		"a: 1\nb: *y\nc: 2":                       "line 2: .*unknown anchor",
		"a: 1\nb: [ 1, 2\nc: 3\n":                 "line 2: .*expected ','",
		"a:\n  b:\n    c: 1\n    d: 2\n   e: 3\n": "line 5: .*indentation",
	} {
		if _, err := ParseValue([]byte(text)); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%q: want an error with %q, got %v", text, want, err)
		}
	}
}

func TestParseFilter(t *testing.T) {
	filter, problems := ParseFilter(`{"$equal": [{"$get_property": ["SELF", "zone"]}, "east"]}`)
	same(t, "filter", []any{filter, problems.Err()}, "[{$equal: [{$get_property: [SELF, zone]}, east]} <nil>]")
	for text, want := range map[string]string{
		"zone": "gives a boolean", "{ $equal: [ 1 ] }": "takes 2 arguments", "{ $frobnicate: [] }": "only built-in", "{": "not valid YAML",
		"{ $equal: [ { $get_input: a }, 1 ] }": "no input", "{ $equal: [ { $get_property: [ db, a ] }, 1 ] }": "no node template",
	} {
		_, problems := ParseFilter(text)
		wantError(t, problems, want)
	}
}
