package ingest

import (
	"cmp"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var requirementGrammar = grammar{"a requirement",
	[]string{"node", "capability", "relationship", "allocation", "count", "node_filter", "directives", "optional"}, []string{"occurrences"}}

// assignRequirements adds a node's requirements as written, and then the implicit ones.
func (f *file) assignRequirements(node *tosca.NodeTemplate, name, body *yaml.Node) {
	for key, n := range f.sequence(body, "requirements") {
		if r := f.assignRequirement(node, key, n); r != nil {
			node.Requirements = append(node.Requirements, r)
		}
	}
	f.spend(len(node.Type.Requirements) * (len(node.Requirements) + 4) / 4)
	for _, d := range node.Type.Requirements {
		f.checkCount(node, d, name)
	}
}

func (f *file) checkCount(node *tosca.NodeTemplate, d *tosca.RequirementDefinition, name *yaml.Node) {
	var assigned, open bool
	var mandatory, total int64
	for _, r := range node.Requirements {
		if r.Name != d.Name {
			continue
		}
		count, known := literalInt(r.Count)
		if r.Count == nil {
			count, known = 1, true
		}
		assigned, open, total = true, open || !known || slices.Contains(r.Directives, tosca.DirectiveAll), total+count
		if !r.Optional {
			mandatory += count
		}
	}
	const format = "%q has %d %s for the requirement %q, whose count_range is %s"
	switch {
	case !assigned:
		if d.Min > 0 {
			node.Requirements = append(node.Requirements, d.Implicit)
		}
		return
	case d.Max != tosca.Unbounded && total > int64(d.Max):
		f.departf(name, format, node.Name, total, "targets", d.Name, countRange(d)).definedAt(d.Implicit.Position)
	case !open && mandatory < int64(d.Min):
		f.departf(name, format, node.Name, mandatory, "mandatory targets", d.Name, countRange(d)).definedAt(d.Implicit.Position)
	default:
		return
	}
	// What was let through with a warning must not be refused later.
	for i, shared := range node.Requirements {
		if r := *shared; r.Name == d.Name {
			r.Definition = &tosca.RequirementDefinition{Name: d.Name, Max: tosca.Unbounded, Implicit: d.Implicit}
			node.Requirements[i] = &r
		}
	}
}

func (f *file) assignRequirement(node *tosca.NodeTemplate, name, n *yaml.Node) *tosca.Requirement {
	d := requirementDefinition(node.Type, name.Value)
	if d == nil {
		f.unknownf(f.departf, name, requirementNames(node.Type), "%s has no requirement %q", node.Type.Name, name.Value).definedAt(node.Type.Position)
		d = f.newRequirement(name)
	}
	r := *d.Implicit
	r.Implicit, r.Count, r.Position = false, nil, f.position(name)
	if !isMap(n) {
		if isNull(n) {
			f.misshapen(n, "the requirement", "the name of a target or a map")
		} else {
			f.target(&r, n, node)
		}
	} else if f.check(n, &requirementGrammar) {
		f.detail(&r, n, node)
	}
	if target := f.template.NodesByName[r.Node]; target != nil && target.Type != nil {
		f.checkEnds(&r, node, target)
	}
	if r.Relationship.Name == "" && len(r.Relationship.Type.Properties) > 0 {
		say := f.warnf
		if isMap(get(n, "relationship")) {
			say = f.departf
		}
		f.requireAll(say, name, r.Relationship.Type.Properties, r.Relationship.Properties)
	}
	return &r
}

func (f *file) detail(r *tosca.Requirement, n *yaml.Node, node *tosca.NodeTemplate) {
	if target := get(n, "node"); target != nil {
		f.target(r, target, node)
	}
	candidate := r.NodeType
	if target := f.template.NodesByName[r.Node]; target != nil {
		candidate = target.Type
	}
	f.narrowCapability(r, get(n, "capability"), candidate)
	f.assignRelationship(r, get(n, "relationship"), node)
	where := site{node: node.Type, template: node, relationship: r.Relationship.Type, requirement: r, inService: true}
	r.Filter = allOf(r.Filter, f.filter(get(n, "node_filter"), where, candidate, tosca.KeyTarget))
	r.Count = f.count(get(n, "count"), "count", &site{inService: true})
	r.Optional = f.flag(n, "optional", false)
	r.Directives = f.directives(n, tosca.DirectiveInternal, tosca.DirectiveExternal, tosca.DirectiveAll)
	if occurrences := get(n, "occurrences"); occurrences != nil && r.Count == nil {
		if lower, _, ok := f.bounds(occurrences); ok {
			r.Count, r.Optional = number(min(max(lower, 1), MaxCount)), lower == 0
		}
	}
	f.allocate(r, n, candidate)
}

// target reads a node template, one instance of it, or a node type.
func (f *file) target(r *tosca.Requirement, n *yaml.Node, node *tosca.NodeTemplate) {
	indexed := isList(n) && len(n.Content) == 2
	if indexed {
		r.NodeIndex = f.count(n.Content[1], "the index", &site{inService: true})
		n = n.Content[0]
	}
	if !isText(n) {
		f.errorf(n, "a target is a node template, a node type or [ node template, index ], not %s", describe(n))
		return
	}
	if f.template.NodesByName[n.Value] != nil {
		r.Node = n.Value
		return
	}
	if d := f.lookup(nodeKind, n.Value); d != nil && !indexed {
		f.narrowNode(r, d.node, n)
		return
	}
	if f.legacy && f.lookup(capabilityKind, n.Value) != nil {
		f.narrowCapability(r, n, nil)
		return
	}
	f.errorf(n, "the requirement %q of %q names %q, which is neither a node template nor a node type", r.Name, node.Name, n.Value).
		suggest(n.Value, chain(maps.Keys(f.template.NodesByName), f.visibleNames(nodeKind)))
}

func (f *file) allocate(r *tosca.Requirement, n *yaml.Node, candidate *tosca.NodeType) {
	if get(n, "allocation") == nil {
		return
	}
	defs := map[string]*tosca.Property{}
	if r.CapabilityType != nil {
		maps.Copy(defs, r.CapabilityType.Properties)
	}
	if candidate != nil {
		if capabilities := offered(candidate, r); len(capabilities) == 1 {
			maps.Copy(defs, capabilities[0].Properties)
		}
	}
	r.Allocation = map[string]*tosca.Expr{}
	for name, value := range f.section(n, "allocation") {
		amount := &tosca.Property{Name: name.Value}
		switch p := defs[name.Value]; kindOfDefinition(p) {
		case tosca.Absent:
			f.warnf(name, "the capability's type has no property %q to allocate", name.Value).suggest(name.Value, maps.Keys(defs))
		case tosca.Integer, tosca.Float, tosca.Scalar:
			// The clauses of a size, such as "at least 2", do not bind a share of it.
			share := *p.Type
			share.Validation = nil
			amount.Type, amount.Position = &share, p.Position
		default:
			f.errorf(name, "only a number or a scalar can be allocated, and %q is of type %s", name.Value, p.Type).definedAt(p.Position)
		}
		if e := f.assign(f.errorf, value, amount, &site{inService: true}); e != nil {
			if size, _ := e.Literal.Number(); size < 0 {
				f.errorf(value, "an allocation cannot be negative")
			}
			r.Allocation[name.Value] = e
		}
	}
}

func (f *file) assignRelationship(r *tosca.Requirement, n *yaml.Node, node *tosca.NodeTemplate) {
	if n == nil || !isText(n) && !f.check(n, &relationshipGrammar) {
		return
	}
	if name := cmp.Or(get(n, "type"), n); !isMap(name) {
		switch d, template := f.lookup(relationshipKind, name.Value), f.template.Relationships[name.Value]; {
		case d != nil:
			r.Relationship = f.retyped(r.Relationship, d.relationship, name)
		case template != nil:
			if r.Relationship.Type.Name != "" {
				f.narrows(name, &template.Type.Type, &r.Relationship.Type.Type)
			}
			r.Relationship = template
		default:
			f.errorf(name, "%s is neither a relationship type nor a relationship template", describe(name)).
				suggest(name.Value, chain(f.visibleNames(relationshipKind), maps.Keys(f.template.Relationships)))
			return
		}
	}
	if get(n, "properties", "attributes", "interfaces") != nil {
		own := *r.Relationship
		f.fillRelationship(&own, n, &site{node: node.Type, template: node, relationship: own.Type, requirement: r, inService: true})
		r.Relationship = &own
	}
}

func (f *file) fillRelationship(r *tosca.RelationshipTemplate, n *yaml.Node, where *site) {
	t := r.Type
	own := f.assignments(n, holder{info: &t.Type, properties: t.Properties, attributes: t.Attributes, unknown: f.departf}, where)
	r.Properties, r.Attributes = union(r.Properties, own.Properties), union(r.Attributes, own.Attributes)
	r.Interfaces = f.interfaces(n, r.Interfaces, where)
}

// ends is all that decides whether a requirement may lead from one node to another.
type ends struct {
	source, target, wanted *tosca.NodeType
	capability             *tosca.CapabilityType
	capabilityName         string
	relationship           *tosca.RelationshipType
}

// checkEnds checks a requirement against the node template that it names. A deployment does not check
// that again, so what TOSCA 1.x lets through with a warning is deployed as written.
func (f *file) checkEnds(r *tosca.Requirement, source, target *tosca.NodeTemplate) {
	key := ends{source.Type, target.Type, r.NodeType, r.CapabilityType, r.CapabilityName, r.Relationship.Type}
	if f.ends[key] {
		return
	}
	fits := true
	say := func(definition tosca.Position, format string, args ...any) {
		fits = false
		args = append([]any{target.Name, r.Name, source.Name}, args...)
		f.departf(at(r.Position), "%q cannot meet the requirement %q of %q: "+format, args...).definedAt(definition)
	}
	if r.NodeType != nil && !target.Type.Is(r.NodeType.TypeID) {
		say(r.Definition.Implicit.Position, "its type %s does not derive from %s", target.Type.Name, r.NodeType.Name)
		r.NodeType = nil
	}
	capabilities, t := offered(target.Type, r), r.Relationship.Type
	usable := func(c *tosca.CapabilityDefinition) bool {
		return admits(c.ValidSources, &source.Type.Type) && (t.Name == "" || admits(c.ValidRelationships, &t.Type)) && admits(t.ValidCapabilities, &c.Type.Type)
	}
	switch {
	case len(capabilities) == 0 && r.CapabilityType != nil:
		say(r.Definition.Implicit.Position, "%s has no capability of type %s%s", target.Type.Name, r.CapabilityType.Name, ofProfile(r.CapabilityType.Profile))
	case len(capabilities) > 0 && !slices.ContainsFunc(capabilities, usable):
		say(target.Type.Position, "the valid types of its capability or of the relationship rule out a relationship%s from a %s", ofType(t.Name), source.Type.Name)
	case !admits(t.ValidTargets, &target.Type.Type):
		say(t.Position, "%s leads only to %s", t.Name, typeNames(t.ValidTargets))
	case !admits(t.ValidSources, &source.Type.Type):
		say(t.Position, "%s leads only from %s", t.Name, typeNames(t.ValidSources))
	}
	f.ends[key] = fits
}

func ofProfile(profile string) string {
	if profile == "" || profile == tosca.SimpleProfile {
		return ""
	}
	return " from the profile " + profile
}

func ofType(name string) string {
	if name == "" {
		return ""
	}
	return " of type " + name
}

// directives reads a list of directives. Those of other tools are passed over.
func (f *file) directives(parent *yaml.Node, valid ...string) []string {
	var found []string
	for _, n := range f.names(parent, "directives") {
		name := n.Value
		if current, old := map[string]string{"selectable": tosca.DirectiveSelect, "substitutable": tosca.DirectiveSubstitute}[name]; old {
			name = current
		}
		if slices.Contains(valid, name) {
			found = append(found, name)
		} else {
			f.unknownf(f.warnf, n, slices.Values(valid), "the directive %q has no meaning here", name)
		}
	}
	return found
}

func isContainment(r *tosca.Requirement) bool { return r.Relationship.Type.Kind == tosca.Containment }
