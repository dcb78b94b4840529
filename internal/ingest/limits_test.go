package ingest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// lines repeats a line, in which THIS is its number and NEXT the one after.
func lines(count int, line string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("THIS", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1)).Replace(line) + "\n")
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	chain := func(count int, format string) (files []string) {
		for i, text := range strings.Split(lines(count, format), "\n") {
			files = append(files, fmt.Sprintf("%d.yaml", i), version2+"node_types: { N: {} }\n"+text)
		}
		return files
	}
	for name, c := range map[string]struct {
		main, want string
		more       []string
	}{
		"file size": {main: strings.Repeat("#", MaxFileSize), want: "limit of 32 MiB"},
		"values":    {main: "metadata: { a: [" + strings.Repeat("0,", MaxValues) + "] }", want: "lines and entries"},
		"nesting":   {main: "metadata: " + strings.Repeat("[", 20_000), want: "nesting"},
		"blocks":    {main: "metadata:\n" + strings.Repeat("- ", MaxDepth) + "x", want: "nesting"},
		"aliases":   {main: "dsl_definitions:\n  a: &a0 x\n" + lines(60, "  aTHIS: &aNEXT [ *aTHIS, *aTHIS ]"), want: "aliases expand"},
		"ancestors": {main: "node_types:\n  N0: {}\n" + lines(MaxDepth+1, "  NNEXT: { derived_from: NTHIS }"), want: "more ancestors"},
		"imports":   {main: "imports: [ 0.yaml ]", more: chain(MaxImports, "imports: [ NEXT.yaml ]"), want: "more files than the limit"},
		"namespaces": {main: "imports: [ 0.yaml ]", want: "more names than the limit",
			more: chain(40, "imports: [ { url: NEXT.yaml, namespace: a }, { url: NEXT.yaml, namespace: b } ]")},
		"defaults": {want: "spelled out", main: "data_types:\n  D0: { properties: { a: { type: string, default: " + strings.Repeat("x", 10_000) + " } } }\n" +
			lines(60, "  DNEXT: { properties: { a: { type: DTHIS, default: {} }, b: { type: DTHIS, default: {} } } }")},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := Load(bundleOf(t, version2+c.main, c.more...))
			wantError(t, problems, c.want)
		})
	}
}

func TestDiagnosticsAreBounded(t *testing.T) {
	_, problems := Load(bundleOf(t, version2+"service_template:\n  node_templates:\n"+lines(maxDiagnostics+5, "    nTHIS: { type: Missing }")))
	same(t, "count", len(problems), fmt.Sprint(maxDiagnostics+1))
	wantError(t, problems, "5 more errors")
}

// misshape loads a file again and again, each time with one of its values replaced by one of another
// shape. It takes every stride-th combination.
func misshape(t *testing.T, b *Bundle, name string, stride int) {
	shapes, _ := parseSource("", []byte(`[ null, 7, x, "", [], {}, [ x ], [ [], null ], { x: null }, { [ a ]: b }, { type: null }, { $get_property: [ SELF, [] ] }, { get_input: {} }, $value ]`))
	b.parsed = map[string]*source{}
	for file, data := range b.Files {
		if s, problem := parseSource(file, data); problem == nil {
			b.parsed[file] = s
		}
	}
	tried := 0
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for i, original := range n.Content {
			for _, shape := range shapes.root.Content {
				if tried++; tried%stride == 0 {
					n.Content[i] = shape
					if template, problems := Load(b); (template == nil) != problems.HasErrors() {
						t.Errorf("line %d: a template and errors, or neither", original.Line)
					}
				}
			}
			n.Content[i] = original
			visit(original)
		}
	}
	visit(b.parsed[name].root)
}

func TestNoShapeOfInputPanics(t *testing.T) {
	const stride = 9
	misshape(t, bundleOf(t, readText(t, "shop/service.yaml")), "types.yaml", stride)
	for _, name := range []string{"shop/service.yaml", "legacy.yaml", "checks/legacy.yaml"} {
		misshape(t, bundleOf(t, readText(t, name)), "main.yaml", stride)
	}
}

func FuzzLoad(f *testing.F) {
	names, _ := filepath.Glob("testdata/checks/*.yaml")
	for _, name := range append(names, "testdata/legacy.yaml", "testdata/shop/service.yaml", "testdata/shop/types.yaml") {
		f.Add(readText(f, strings.TrimPrefix(name, "testdata/")))
	}
	files := bundleOf(f, "").Files
	base := mustLoad(f, bundleOf(f, readText(f, "shop/service.yaml")))
	f.Fuzz(func(t *testing.T, text string) {
		b, _ := NewBundle("main.yaml", union(files, map[string][]byte{"main.yaml": []byte(text)}))
		if b == nil {
			return
		}
		template, problems := Load(b)
		if (template == nil) != problems.HasErrors() {
			t.Errorf("a template and errors, or neither: %v", problems)
		}
		_, _ = Extend(base, b)
		_, _ = ReadInputs(base.Inputs, Inputs{File: []byte(text), Texts: map[string]string{"webs": text}})
	})
}

func FuzzFilter(f *testing.F) {
	f.Add(`{ $and: [ { $equal: [ { $length: [ { $concat: [ a, b ] } ] }, { $remainder: [ 7, 5 ] } ] }, { $matches: [ { $token: [ "a:b", ":", 1 ] }, "^b" ] } ] }`)
	f.Add(`{ $has_entry: [ { $union: [ [ 1 ], { $get_property: [ SELF, CAPABILITY, c, p, 0 ] } ] }, { $round: [ { $quotient: [ 1, 2.5 ] } ] } ] }`)
	f.Fuzz(func(t *testing.T, text string) {
		filter, _ := ParseFilter(text)
		if v, err := filter.Eval(tosca.Context{}); err == nil && v.Kind() == tosca.Map {
			t.Errorf("the filter %v gives a map", filter)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		bundle := bundleOf(b, version2+"imports: [ types.yaml ]\nservice_template:\n  node_templates:\n"+lines(count/2,
			"    hTHIS: { type: Host, capabilities: { room: { properties: { space: 8 MB } } } }\n"+
				"    pTHIS: { type: Process, properties: { weight: NEXT }, requirements: [ { host: hTHIS } ] }"))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				mustLoad(b, bundle)
			}
		})
	}
}
