package ingest

import (
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// role is what a definition of a value is for.
type role struct {
	section, noun string
	grammar       grammar
	typed         bool // a new definition must name its type
	short         bool // a new definition may be a bare value
}

var (
	propertyRole = role{"properties", "property", grammar{"a property definition",
		[]string{"type", "required", "default", "value", "validation", "key_schema", "entry_schema"},
		[]string{"constraints", "status", "external-schema"}}, true, false}
	attributeRole = role{"attributes", "attribute", grammar{"an attribute definition",
		[]string{"type", "default", "validation", "key_schema", "entry_schema"},
		[]string{"constraints", "status"}}, true, false}
	inputRole = role{"inputs", "input", grammar{"a parameter definition",
		[]string{"type", "required", "default", "value", "mapping", "validation", "key_schema", "entry_schema"},
		[]string{"constraints", "status", "external-schema"}}, false, false}
	argumentRole = role{"inputs", "input", inputRole.grammar, false, true}
	outputRole   = role{"outputs", "output", inputRole.grammar, false, true}
)

// define reads a section of definitions on top of the inherited ones, which it returns as they are
// if the section is not there.
func (f *file) define(parent *yaml.Node, r *role, inherited map[string]*tosca.Property, where *site) map[string]*tosca.Property {
	if get(parent, r.section) == nil {
		return inherited
	}
	all := copied(f.loader, inherited)
	for key, n := range f.section(parent, r.section) {
		p := f.definition(key, n, r, inherited[f.unescaped(key.Value)], where)
		all[p.Name] = p
	}
	return all
}

// refine is define where no new name may be added.
func (f *file) refine(parent *yaml.Node, r *role, inherited map[string]*tosca.Property, owner *tosca.Type, where *site) map[string]*tosca.Property {
	for key := range entries(get(parent, r.section)) {
		if inherited[f.unescaped(key.Value)] == nil {
			f.departf(key, "%s has no %s %q to refine", owner.Name, r.noun, key.Value).
				suggest(key.Value, maps.Keys(inherited)).definedAt(owner.Position)
		}
	}
	return f.define(parent, r, inherited, where)
}

// isDefinition tells a definition from a bare value, where either may stand.
func (f *file) isDefinition(n *yaml.Node, r *role, inherited *tosca.Property) bool {
	if !isMap(n) || looksLikeCall(n) {
		return false
	}
	known := 0
	for key := range entries(n) {
		if slices.Contains(r.grammar.keys, key.Value) || slices.Contains(r.grammar.old, key.Value) ||
			key.Value == "description" || key.Value == "metadata" {
			known++
		}
	}
	switch {
	case inherited == nil && !r.short:
		return true
	case inherited != nil && inherited.Type != nil && inherited.Type.Kind != tosca.Map:
		return true
	}
	typeName := get(n, "type")
	if isText(typeName) && f.builtinType(typeName.Value) == nil && f.lookup(dataKind, typeName.Value) == nil {
		return known == len(n.Content)/2 && (!f.legacy || known > 1 && get(n, "value") == nil)
	}
	return known == len(n.Content)/2 || typeName != nil && get(n, "value", "default", "required") != nil
}

// definition reads one definition, or a refinement if inherited is not nil.
func (f *file) definition(key, n *yaml.Node, r *role, inherited *tosca.Property, where *site) *tosca.Property {
	p := &tosca.Property{Name: f.unescaped(key.Value), Required: r != &attributeRole}
	if inherited != nil {
		*p = *inherited
	}
	p.Position = f.position(key)
	if !f.isDefinition(n, r, inherited) {
		f.shortDefinition(p, n, r, inherited, where)
		return p
	}
	f.check(n, &r.grammar)
	if r.typed && inherited == nil && get(n, "type") == nil {
		f.departf(key, "the %s %q lacks the keyname \"type\"", r.noun, p.Name)
	}
	if get(n, "description") != nil {
		p.Description = description(n)
	}
	p.Metadata = metadata(n, p.Metadata)
	p.Type = f.schema(n, p.Type, where)
	p.Secret = p.Secret || isSecret(p.Metadata) || isSecretThroughout(p.Type)
	if r != &attributeRole {
		if p.Required = f.flag(n, "required", p.Required); inherited != nil && inherited.Required && !p.Required {
			f.departf(get(n, "required"), "a refinement cannot make the %s %q optional", r.noun, p.Name).definedAt(inherited.Position)
		}
	}
	if value := get(n, "value", "default"); value != nil {
		if get(n, "value") != nil && get(n, "mapping") != nil {
			f.errorf(value, "a parameter has a value or a mapping, not both")
		}
		f.setDefault(p, value, inherited, where)
		p.Fixed = p.Fixed || !f.legacy && get(n, "value") != nil
		p.Required = p.Required && (!f.legacy || !isNull(value))
	}
	if name := get(n, "type"); name != nil && name.Value == "list" && p.Type != nil && p.Type.Entry == nil && get(n, "entry_schema") == nil {
		f.warnf(name, "this list has no entry_schema, so its entries are not checked")
	}
	return p
}

func (f *file) shortDefinition(p *tosca.Property, n *yaml.Node, r *role, inherited *tosca.Property, where *site) {
	if inherited == nil && !r.short {
		f.departf(n, "the %s %q needs a definition, such as { type: string }, not %s", r.noun, p.Name, describe(n))
		if r.typed {
			p.Type, p.Required = f.builtinType(n.Value), false
			return
		}
	}
	p.Required = p.Required && inherited != nil
	f.setDefault(p, n, inherited, where)
	p.Fixed = p.Fixed || !f.legacy && r != &attributeRole
}

func (f *file) setDefault(p *tosca.Property, n *yaml.Node, inherited *tosca.Property, where *site) {
	if inherited != nil && inherited.Fixed {
		f.errorf(n, "the value of %q is fixed, and cannot be changed", p.Name).definedAt(inherited.Position)
	}
	if e := f.judged(f.departf, n, p, where); e != nil {
		p.Default = e
	}
}

// isSecretThroughout reports whether a type is secret, or is a list or a map of one that is.
func isSecretThroughout(t *tosca.DataType) bool {
	for depth := 0; t != nil && depth < MaxDepth; t, depth = t.Entry, depth+1 { // a list may hold its own type
		if t.Secret {
			return true
		}
	}
	return false
}

func isSecret(metadata tosca.Values) bool {
	for _, key := range []string{"inventory.secret", "sensitive"} {
		if secret, _ := tosca.ParseBool(metadata[key].Reveal()); secret {
			return true
		}
	}
	return false
}

func byName(definitions []*tosca.Property) map[string]*tosca.Property {
	all := make(map[string]*tosca.Property, len(definitions))
	for _, p := range definitions {
		all[p.Name] = p
	}
	return all
}
