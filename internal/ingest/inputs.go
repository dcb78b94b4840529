package ingest

import (
	"cmp"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// Inputs are values as a user gave them. Texts win over the file.
type Inputs struct {
	FileName string
	File     []byte            // YAML or JSON: one map
	Texts    map[string]string // from NAME=VALUE; lists and maps are YAML or JSON
}

// ReadInputs reads and checks the given values by their definitions. It adds no defaults and does
// not ask for inputs that were left out. Diagnostics quote no source, since any line may hold a
// secret. The values are nil if there are errors.
func ReadInputs(definitions []*tosca.Property, given Inputs) (tosca.Values, Diagnostics) {
	r := inputReader{loader: newLoader(nil), values: tosca.Values{}}
	r.inputs = byName(definitions)
	if s, problem := parseSource(cmp.Or(given.FileName, "inputs"), given.File); problem != nil {
		r.unreadable(s, problem)
	} else {
		r.readFile(&file{source: s, loader: r.loader}, given.Texts)
	}
	for _, name := range slices.Sorted(maps.Keys(given.Texts)) {
		r.readText(name, given.Texts[name])
	}
	for _, d := range r.report.found {
		d.Source = ""
	}
	if r.report.errors > 0 {
		r.values = nil
	}
	return r.values, r.report.diagnostics()
}

type inputReader struct {
	*loader
	values tosca.Values
}

func (r inputReader) readFile(f *file, overridden map[string]string) {
	for _, repeated := range f.repeats {
		f.errorf(repeated.second, "the key %q is repeated", keyText(repeated.second)).definedAt(f.position(repeated.first))
	}
	if !isNull(f.root) && !isMap(f.root) {
		f.errorf(f.root, "the inputs must be a map of names to values")
	}
	for name, n := range entries(f.root) {
		if _, skip := overridden[name.Value]; !skip {
			r.read(f, name, n)
		}
	}
}

func (r inputReader) readText(name, text string) {
	n := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	f := &file{source: &source{}, loader: r.loader}
	if kind := kindOfDefinition(r.inputs[name]); isCollection(kind) || kind == tosca.Absent {
		// With no declared type, only what is plainly not text is read as something else.
		s, problem := parseSource("", []byte(text))
		switch {
		case problem == nil && (isCollection(kind) || s.root.Style == yaml.FlowStyle || s.root.Value == text && isText(s.root)):
			n = s.root
		case isCollection(kind):
			f.errorf(n, "%s: expected a %s in YAML or JSON: %s", name, kind, problem.message)
			return
		}
	}
	r.read(f, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, n)
}

func (r inputReader) read(f *file, name, n *yaml.Node) {
	p := r.inputs[name.Value]
	switch {
	case p == nil:
		f.errorf(name, "there is no input %q", keyText(name)).suggest(name.Value, maps.Keys(r.inputs))
	case p.Fixed:
		f.errorf(name, "the value of the input %q is fixed", p.Name).definedAt(p.Position)
	case isNull(n) && kindOfDefinition(p) != tosca.Null && kindOfDefinition(p) != tosca.Absent:
		f.errorf(name, "the input %q is given with no value; leave it out, or write \"\" for empty text", p.Name).definedAt(p.Position)
	default:
		v, err := p.Convert(typedValue(n, p.Type), tosca.Context{})
		if err != nil {
			f.misfit(f.errorf, n, p, err)
		}
		r.values.Set(p.Name, v)
	}
}

// typedValue is plainValue, except that what is declared a string stays exactly as it was written.
func typedValue(n *yaml.Node, t *tosca.DataType) tosca.Value {
	switch {
	case t == nil:
	case t.Kind == tosca.String && isText(n):
		return tosca.StringValue(n.Value)
	case isList(n):
		items := make([]tosca.Value, len(n.Content))
		for i, item := range n.Content {
			items[i] = typedValue(item, t.Entry)
		}
		return tosca.ListValue(items...)
	case isMap(n):
		fields := tosca.Values{}
		for key, value := range entries(n) {
			fields[keyText(key)] = typedValue(value, cmp.Or(t.Within(key.Value), &tosca.Property{}).Type)
		}
		return tosca.MapValue(fields)
	}
	return plainValue(n)
}

// ParseFilter reads a TOSCA 2.0 condition from YAML or JSON. It is nil if there are errors.
func ParseFilter(text string) (_ *tosca.Expr, problems Diagnostics) {
	l := newLoader(nil)
	defer l.refuseIfSpent(&problems)
	s, problem := parseSource("filter", []byte(text))
	if problem != nil {
		l.unreadable(s, problem)
		return nil, l.report.diagnostics()
	}
	l.entry, l.template = &file{source: s, loader: l}, &tosca.Template{}
	e := l.entry.condition(s.root, &site{inService: true, filtering: true})
	l.checkPending()
	e.Walk(func(e *tosca.Expr) bool {
		if l.report.errors == 0 && !slices.Contains([]string{"", tosca.ListOf, tosca.MapOf}, e.Function) && !e.IsBuiltin() {
			l.entry.errorf(at(e.Position), "a filter can call only built-in functions, and $%s is not one", e.Function)
		}
		return true
	})
	if l.report.errors > 0 {
		e = nil
	}
	return e, l.report.diagnostics()
}

// ParseValue reads one YAML or JSON value of no declared type. Empty text is null. Numbers keep
// their text for a later tosca.Property.Convert. Of a repeated key the last wins.
func ParseValue(text []byte) (tosca.Value, error) {
	s, problem := parseSource("", text)
	if problem != nil {
		return tosca.Value{}, problem
	}
	return plainValue(s.root), nil
}
