package ingest

import (
	"maps"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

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
