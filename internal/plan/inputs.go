package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// readInputs takes the inputs that are given, keeps those that were, and gives the rest their defaults.
func (in *intent) readInputs(inputs topology.Inputs) error {
	template, err := in.template()
	if err != nil {
		return err
	}
	if err := ingest.Deployable(template).Err(); err != nil {
		return &topology.Refusal{Code: topology.Invalid, Err: err}
	}
	given, err := readGiven(template.Inputs, inputs)
	if err != nil {
		return err
	}
	for _, name := range in.spec.Given {
		if _, again := given[name]; !again {
			given.Set(name, in.spec.Inputs[name])
		}
	}
	if in.spec.Inputs, err = complete(template.Inputs, given); err != nil {
		return err
	}
	maps.DeleteFunc(given, func(name string, _ tosca.Value) bool { return in.spec.Inputs[name].IsAbsent() })
	in.spec.Given = slices.Sorted(maps.Keys(given))
	return nil
}

// readGiven reads inputs, in each form that a user may give them, by their definitions.
func readGiven(definitions []*tosca.Property, inputs topology.Inputs) (tosca.Values, error) {
	read := func(form ingest.Inputs) (tosca.Values, error) {
		values, diagnostics := ingest.ReadInputs(definitions, form)
		if err := diagnostics.Err(); err != nil {
			return nil, &topology.Refusal{Code: topology.Invalid, Err: err}
		}
		return cloned(values), nil
	}
	given, err := read(ingest.Inputs{FileName: inputs.FileName, File: []byte(inputs.File), Texts: inputs.Texts})
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(inputs.Values)) {
		if !slices.ContainsFunc(definitions, func(p *tosca.Property) bool { return p.Name == name }) {
			_, err := read(ingest.Inputs{Texts: map[string]string{name: ""}}) // for its suggestion
			return nil, err
		}
		if _, overridden := inputs.Texts[name]; !overridden && inputs.Values[name].Kind() != tosca.Null {
			given.Set(name, inputs.Values[name])
		}
	}
	return given, nil
}

// defaults is the scope in which one input's default may read another input.
type defaults struct {
	definitions []*tosca.Property
	given       tosca.Values
	values      tosca.Values
	busy        map[string]bool
}

func (d *defaults) Input(name string) (tosca.Value, error) {
	at := slices.IndexFunc(d.definitions, func(p *tosca.Property) bool { return p.Name == name })
	if v, done := d.values[name]; done || at < 0 || d.busy[name] {
		return v, nil
	}
	d.busy[name] = true
	e := d.definitions[at].Default
	if v, ok := d.given[name]; ok {
		e = tosca.Literal(v)
	}
	v, err := evaluate(d.definitions[at], e, tosca.Context{Scope: d}, func() string { return "input " + name })
	if err == nil && v.IsKnown() {
		d.values.Set(name, v)
	}
	return v, err
}

func (*defaults) Nodes(string, int) ([]tosca.Entity, error) { return nil, tosca.ErrNotYetKnown }
func (*defaults) NodesOfType(string) []string               { return nil }
func (*defaults) Invoke(*tosca.Function, []tosca.Value) (tosca.Value, error) {
	return tosca.Unknown(), nil
}

// complete checks the given values, adds defaults, and refuses if a required one is missing.
func complete(definitions []*tosca.Property, given tosca.Values) (tosca.Values, error) {
	d := &defaults{definitions, given, tosca.Values{}, map[string]bool{}}
	var missing []string
	for _, definition := range definitions {
		v, err := d.Input(definition.Name)
		if err != nil {
			return nil, err
		}
		if v.IsAbsent() && definition.Required && definition.Default == nil {
			missing = append(missing, definition.Name)
		}
	}
	if len(missing) > 0 {
		return nil, topology.Refuse(topology.Invalid, "these inputs need a value: %s", strings.Join(missing, ", "))
	}
	return d.values, nil
}
