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
	p.Secret = p.Secret || isSecret(p.Metadata) || p.Type != nil && isSecret(p.Type.Metadata)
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

func isSecret(metadata tosca.Values) bool {
	for _, key := range []string{"inventory.secret", "sensitive"} {
		if secret, _ := looseBool(metadata[key].Reveal()); secret {
			return true
		}
	}
	return false
}

// holder is something with definitions that a template gives values to.
type holder struct {
	info                   *tosca.Type
	properties, attributes map[string]*tosca.Property
	unknown                sayf // reports a name that is not defined
	open                   bool // such a name keeps its value, and TOSCA 1.x may give values that do not fit
}

func (f *file) assignments(n *yaml.Node, h holder, where *site) tosca.Assignments {
	return tosca.Assignments{
		Properties: f.assignAll(n, &propertyRole, h, where),
		Attributes: f.assignAll(n, &attributeRole, h, where),
	}
}

func (f *file) assignAll(parent *yaml.Node, r *role, h holder, where *site) map[string]*tosca.Expr {
	section := get(parent, r.section)
	if section == nil {
		return nil
	}
	values := make(map[string]*tosca.Expr, len(section.Content)/2)
	for key, n := range f.section(parent, r.section) {
		name := f.unescaped(key.Value)
		p := h.properties[name]
		if r == &attributeRole {
			if attribute := h.attributes[name]; attribute != nil {
				p = attribute
			}
			n = attributeValue(n, p)
		}
		if p == nil {
			known := maps.Keys(h.properties)
			if r == &attributeRole {
				known = chain(known, maps.Keys(h.attributes))
			}
			f.unknownf(h.unknown, key, known, "%s has no %s %q", h.info.Name, r.noun, name).definedAt(h.info.Position)
			if p = (&tosca.Property{Name: name}); !h.open {
				continue
			}
		}
		say := f.errorf
		if h.open {
			say = f.departf
		}
		if e := f.assign(say, n, p, where); e != nil {
			values[name] = e
		}
	}
	return values
}

// attributeValue unwraps the long notation of an attribute's value, which may describe it.
func attributeValue(n *yaml.Node, p *tosca.Property) *yaml.Node {
	if !isMap(n) || len(n.Content) == 0 || p == nil || p.Type == nil {
		return n
	}
	if p.Type.Kind == tosca.Map && (!isMap(get(n, "value")) || get(n, "description") == nil || p.Type.Properties["value"] != nil) {
		return n
	}
	for key := range entries(n) {
		if key.Value != "description" && key.Value != "value" {
			return n
		}
	}
	return get(n, "value")
}

// assign reads the value that a template gives to a definition.
func (f *file) assign(say sayf, n *yaml.Node, p *tosca.Property, where *site) *tosca.Expr {
	if n != nil && p.Fixed {
		f.errorf(n, "the value of %q is fixed, and cannot be assigned", p.Name).definedAt(p.Position)
	}
	return f.judged(say, n, p, where)
}

// requireAll reports the required properties that have no value.
func (f *file) requireAll(say sayf, owner *yaml.Node, defs map[string]*tosca.Property, values map[string]*tosca.Expr) {
	f.spend(len(defs))
	for _, p := range defs {
		if p.Required && p.Default == nil && values[p.Name] == nil {
			say(owner, "%s needs a value for the property %q", subject(owner), p.Name).definedAt(p.Position)
		}
	}
}

// withDefaults adds the default of each definition that has no value.
func withDefaults(values map[string]*tosca.Expr, defs map[string]*tosca.Property) map[string]*tosca.Expr {
	all := cloned(values)
	for name, p := range defs {
		if all[name] == nil && p.Default != nil {
			all[name] = p.Default
		}
	}
	return all
}
