package ingest

import (
	"cmp"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var schemaGrammar = grammar{"a schema", []string{"type", "validation", "key_schema", "entry_schema"}, []string{"constraints"}}

func (f *file) builtinType(name string) *tosca.DataType {
	if t := tosca.LooseBuiltin(name); f.legacy && t != nil {
		return t
	}
	return tosca.Builtin(name)
}

// builtinNamed is the built-in type that n names, or nil.
func (f *file) builtinNamed(n *yaml.Node) *tosca.DataType {
	if !isScalar(n) || f.visible[dataKind][n.Value] != nil || f.inherited[dataKind][n.Value] != nil {
		return nil
	}
	t := f.builtinType(n.Value)
	if t == nil && !isNull(n) {
		if t = tosca.LooseBuiltin(n.Value); t != nil {
			f.warnf(n, "%s is built into TOSCA 1.x, but not 2.0", n.Value)
		}
	}
	return t
}

// dataType is the type that n names. It is nil, which admits anything, if there is no such type.
func (f *file) dataType(n *yaml.Node) *tosca.DataType {
	if t := f.builtinNamed(n); t != nil {
		if t.Kind == tosca.Scalar && t.Units == nil {
			f.errorf(n, "scalar is abstract: derive a data type from it, and give that units")
			return nil
		}
		return t
	}
	if d := f.resolveLoosely(n, dataKind); d != nil {
		return d.data
	}
	return nil
}

// outlineData sets all of a data type that a definition copies when it adds a clause of its own. The
// map of properties is shared with such copies, and filled later.
func (d *decl) outlineData() {
	f, t := d.file, d.data
	t.Kind = tosca.Map
	switch {
	case d.parent != nil:
		info := t.Type
		*t = *d.parent.data
		t.Type = info
	case d.lost != nil:
		t.Kind = tosca.Absent
	case get(d.body, "properties") == nil && !f.legacy:
		f.warnf(d.name, "the data type %s has neither derived_from nor properties", d.name.Value)
	}
	// TOSCA 1.x writes "type: integer" in a type that derives from the root of data types.
	if primitive := get(d.body, "type"); f.legacy && isText(primitive) && len(t.Properties) == 0 {
		if builtin := f.builtinNamed(primitive); builtin != nil {
			t.Kind, t.Units, t.Properties = builtin.Kind, builtin.Units, nil
		}
	}
	t.Loose, t.Secret = t.Loose || f.legacy, isSecret(t.Metadata)
	if t.Properties != nil || d.parent == nil || f.legacy && t.Kind == tosca.Map {
		t.Properties = map[string]*tosca.Property{}
	}
	d.readUnits()
	f.constrain(t, d.body, &site{})
}

func (d *decl) fillData(parent *tosca.DataType) {
	f, t, own := d.file, d.data, get(d.body, "properties")
	if t.Properties == nil {
		if own != nil && d.lost == nil {
			f.departf(own, "a data type that derives from %s cannot have properties", t.Kind)
		}
		return
	}
	if isMap(own) && len(own.Content) == 0 {
		f.departf(own, "the properties of a data type cannot be empty")
	}
	maps.Copy(t.Properties, f.define(d.body, &propertyRole, parent.Properties, &site{}))
	if !slices.ContainsFunc(append([]tosca.TypeID{t.TypeID}, t.Ancestors...), isCredential) {
		return
	}
	for _, name := range []string{"token", "keys"} {
		if p := t.Properties[name]; p != nil && !p.Secret {
			secret := *p
			secret.Secret = true
			t.Properties[name] = &secret
		}
	}
}

func isCredential(id tosca.TypeID) bool { return lastSegment(id.Name) == "Credential" }

// fillWithin completes a data type and those inside it, before a value is read by it.
func (l *loader) fillWithin(t *tosca.DataType) {
	if t == nil || t.Properties == nil {
		return
	}
	if d := l.dataDecls[t.Position]; d != nil && d.info.TypeID == t.TypeID {
		d.fill()
	}
}

// schema reads the type of a definition with the schemas and clauses that it adds. What it refines
// may be nil.
func (f *file) schema(n *yaml.Node, inherited *tosca.DataType, where *site) *tosca.DataType {
	t, name := inherited, n
	if isMap(n) {
		name = get(n, "type")
	}
	if name != nil {
		if t = f.dataType(name); t == nil {
			return nil
		}
		if inherited != nil {
			t = f.narrowed(name, t, f.unconstrained(inherited, n, t))
		}
	}
	if get(n, "validation", "constraints", "entry_schema", "key_schema") != nil {
		own := tosca.DataType{}
		if t != nil {
			own = *t
		}
		t = &own
		f.constrain(t, n, where)
	}
	return t
}

// unconstrained is what a refinement inherits. The tools of TOSCA 1.x let one that gives both a type
// and constraints replace the constraints before it, and vendors' types rely on that.
func (f *file) unconstrained(inherited *tosca.DataType, n *yaml.Node, named *tosca.DataType) *tosca.DataType {
	if !f.legacy || get(n, "constraints") == nil {
		return inherited
	}
	bare := *inherited
	bare.Validation = named.Validation
	return &bare
}

// narrowed is a refinement's type, with the schemas and clauses of the definition that it refines.
func (f *file) narrowed(n *yaml.Node, t, inherited *tosca.DataType) *tosca.DataType {
	if t.TypeID == inherited.TypeID {
		return inherited
	}
	if inherited.Name != "" && !f.narrows(n, &t.Type, &inherited.Type) {
		return t
	}
	merged := *t
	merged.Validation = slices.Clip(t.Validation)
	for _, clause := range inherited.Validation {
		if !slices.Contains(t.Validation, clause) {
			merged.Validation = append(merged.Validation, clause)
		}
	}
	if merged.Entry == nil {
		merged.Entry = inherited.Entry
	}
	if merged.Key == nil {
		merged.Key = inherited.Key
	}
	return &merged
}

// constrain adds a definition's schemas and validation clauses to t.
func (f *file) constrain(t *tosca.DataType, n *yaml.Node, where *site) {
	untyped, complex := t.Kind == tosca.Absent, t.Properties != nil && !f.legacy
	if entry := get(n, "entry_schema"); entry != nil {
		if untyped || t.Kind == tosca.List || t.Kind == tosca.Map && !complex {
			t.Entry = f.innerSchema(entry, t.Entry, where)
		} else {
			f.departf(entry, "only a list or a map has an entry_schema, and this is of type %s", t)
		}
	}
	if key := get(n, "key_schema"); key != nil {
		switch schema := f.innerSchema(key, t.Key, where); {
		case !untyped && (t.Kind != tosca.Map || complex):
			f.departf(key, "only a map has a key_schema, and this is of type %s", t)
		case schema != nil && schema.Kind != tosca.String:
			f.departf(key, "a key_schema must be string or derive from it, and %s does not", schema)
		default:
			t.Key = schema
		}
	}
	validating := *where
	validating.validating, validating.value = true, t
	t.Validation = slices.Clip(t.Validation)
	if clause := f.condition(get(n, "validation"), &validating); clause != nil {
		t.Validation = append(t.Validation, clause)
	}
	t.Validation = append(t.Validation, f.constraints(get(n, "constraints"), tosca.Call("value"), &validating)...)
}

func (f *file) innerSchema(n *yaml.Node, inherited *tosca.DataType, where *site) *tosca.DataType {
	if !isText(n) {
		if !f.check(n, &schemaGrammar) {
			return inherited
		}
		if inherited == nil && get(n, "type") == nil {
			f.departf(n, "this schema lacks the keyname \"type\"")
		}
	}
	t := f.schema(n, inherited, where)
	if isSecret(metadata(n, nil)) || inherited != nil && inherited.Secret {
		secret := *cmp.Or(t, &tosca.DataType{})
		secret.Secret = true
		return &secret
	}
	return t
}
