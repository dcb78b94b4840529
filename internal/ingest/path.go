package ingest

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/inventory/internal/tosca"
)

// stop is what is known, before a deployment, of a place on a TOSCA path. Its info is nil if nothing is.
type stop struct {
	info                   *tosca.Type
	properties, attributes map[string]*tosca.Property
	// exact is false where the real entity may be of a derived type, which has more names.
	exact bool

	node         *tosca.NodeType
	template     *tosca.NodeTemplate
	relationship bool
	requirement  *tosca.Requirement
	source       *stop
}

func atNode(t *tosca.NodeType, template *tosca.NodeTemplate) stop {
	if t == nil {
		return stop{}
	}
	exact := template != nil && !slices.Contains(template.Directives, tosca.DirectiveSelect)
	return stop{info: &t.Type, properties: t.Properties, attributes: t.Attributes, exact: exact, node: t, template: template}
}

func atRelationship(t *tosca.RelationshipType, r *tosca.Requirement, source stop) stop {
	return stop{info: &t.Type, properties: t.Properties, attributes: t.Attributes, relationship: true, requirement: r, source: &source}
}

func (p pending) self() stop {
	node := atNode(p.node, p.template)
	if p.relationship != nil {
		return atRelationship(p.relationship, p.requirement, node)
	}
	return node
}

func (p pending) named(name string) (stop, bool) {
	if node := p.loader.template.NodesByName[name]; node != nil {
		return atNode(node.Type, node), true
	}
	if r := p.loader.template.Relationships[name]; r != nil {
		s := atRelationship(r.Type, nil, stop{})
		s.exact = true
		return s, true
	}
	return stop{}, p.groups[name] != nil
}

// checkPath follows a path through the types, and returns the definition at its end if it is known.
func (p pending) checkPath(e *tosca.Expr, reading tosca.Reading) *tosca.Property {
	if e.Args[0].Function != "" {
		return nil
	}
	here, start := p.self(), e.Args[0].Literal.Reveal()
	if start != tosca.KeySelf {
		var found bool
		if here, found = p.named(start); !found && p.inService {
			p.undefined(e, "node template", chain(maps.Keys(p.loader.template.NodesByName), slices.Values([]string{tosca.KeySelf})))
		}
	}
	if len(e.Args) == 2 && e.Args[1].Function != "" {
		return nil
	}
	path, err := tosca.ParsePath(e.LiteralArgs(), here.relationship)
	if err != nil {
		if here.info != nil {
			p.errorf(at(e.Position), "$%s: %v", e.Function, err)
		}
		return nil
	}
	for _, move := range path.Moves {
		if here.info != nil {
			here = p.step(e, here, move)
		}
	}
	found := p.read(e, here, path, reading)
	if found != nil && (path.Index == tosca.All || slices.ContainsFunc(path.Moves, func(m tosca.Move) bool { return m.Index == tosca.All })) {
		return ofKind(tosca.List)
	}
	return found
}

func (p pending) step(e *tosca.Expr, here stop, move tosca.Move) stop {
	switch {
	case here.relationship:
		return p.stepFromRelationship(here, move)
	case here.node == nil:
	case move.Way == tosca.ToSource || move.Way == tosca.ToTarget:
		p.departf(at(e.Position), "only a relationship has a SOURCE and a TARGET, and here the path is at a node of type %s", here.info.Name)
	case move.Way == tosca.ToCapability:
		if c := here.node.Capabilities[move.Name]; c != nil {
			return stop{info: &c.Type.Type, properties: c.Properties, attributes: c.Attributes, exact: here.exact}
		}
		p.lacks(e, here, "capability", move.Name, maps.Keys(here.node.Capabilities))
	case move.Way == tosca.ToOutgoing:
		if r := requirementAt(here, move.Name); r != nil {
			return atRelationship(r.Relationship.Type, r, here)
		}
		p.lacks(e, here, "requirement", move.Name, requirementNames(here.node))
	}
	return stop{}
}

func (p pending) stepFromRelationship(here stop, move tosca.Move) stop {
	r := here.requirement
	switch {
	case move.Way == tosca.ToSource:
		return *here.source
	case r == nil:
	case move.Way == tosca.ToTarget:
		if node := p.loader.template.NodesByName[r.Node]; node != nil {
			return atNode(node.Type, node)
		}
		return atNode(r.NodeType, nil)
	case move.Way == tosca.ToCapability && r.CapabilityType != nil:
		return stop{info: &r.CapabilityType.Type, properties: r.CapabilityType.Properties, attributes: r.CapabilityType.Attributes}
	}
	return stop{}
}

// requirementAt is a node's assignment of that name if it has exactly one, and else the definition's.
func requirementAt(here stop, name string) *tosca.Requirement {
	var first *tosca.Requirement
	several := false
	if here.template != nil {
		all, named := here.template.Requirements, func(r *tosca.Requirement) bool { return r.Name == name }
		if i := slices.IndexFunc(all, named); i >= 0 {
			first, several = all[i], slices.ContainsFunc(all[i+1:], named)
		}
	}
	if d := requirementDefinition(here.node, name); d != nil && (first == nil || several) {
		return d.Implicit
	}
	return first
}

func (p pending) read(e *tosca.Expr, here stop, path tosca.Path, reading tosca.Reading) *tosca.Property {
	if here.info == nil {
		return nil
	}
	if reading == tosca.ReadArtifact {
		if here.template != nil && here.template.Artifacts[path.Name] == nil {
			p.lacks(e, here, "artifact", path.Name, maps.Keys(here.template.Artifacts))
		}
		return nil
	}
	found, noun, known := here.properties[path.Name], "property", maps.Keys(here.properties)
	if reading == tosca.ReadAttribute {
		found, noun, known = cmp.Or(here.attributes[path.Name], found), "attribute", chain(known, maps.Keys(here.attributes))
	}
	switch {
	case found != nil:
		return p.dig(e, found, path.Keys)
	case reading == tosca.ReadAttribute && (path.Name == "state" || path.Name == "tosca_id" || p.captured[e]):
	case here.node != nil && len(path.Keys) > 0 && p.spellOut(e, here, path):
		return p.checkPath(e, reading)
	case here.node != nil && len(path.Keys) > 0 && requirementAt(here, path.Name) != nil:
	case p.legacy && here.attributes[path.Name] != nil:
		p.warnf(at(e.Position), "%q is an attribute, and is read with get_attribute", path.Name)
		e.Function = "get_attribute"
	default:
		p.lacks(e, here, noun, path.Name, known)
	}
	return nil
}

// spellOut puts in the keyword that TOSCA 1.x leaves out before a capability, or before a
// requirement whose relationship is meant.
func (p pending) spellOut(e *tosca.Expr, here stop, path tosca.Path) bool {
	keyword, r := tosca.KeyCapability, requirementAt(here, path.Name)
	c, next := here.node.Capabilities[path.Name], path.Keys[0].Reveal()
	if c == nil || r != nil && c.Properties[next] == nil && c.Attributes[next] == nil {
		if r == nil || path.Keys[0].Kind() != tosca.Integer && r.Relationship.Type.Properties[next] == nil {
			return false
		}
		keyword = tosca.KeyRelationship
	}
	if !p.legacy {
		p.warnf(at(e.Position), "a path of TOSCA 2.0 has %s before %q", keyword, path.Name)
	}
	e.Args = slices.Insert(e.Args, len(e.Args)-len(path.Keys)-1, word(keyword))
	return true
}

func (p pending) lacks(e *tosca.Expr, here stop, noun, name string, known iter.Seq[string]) {
	if !slices.ContainsFunc(e.Args, func(arg *tosca.Expr) bool { return arg.Function == "" && arg.Literal.Reveal() == name }) {
		return // a call gives the name
	}
	say := p.warnf
	if here.exact && !p.filtering {
		say = p.departf
	}
	say(at(e.Position), "%s has no %s %q", cmp.Or(here.info.Name, "the relationship"), noun, name).suggest(name, known).definedAt(here.info.Position)
}
