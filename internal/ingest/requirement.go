package ingest

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	requirementDefinitionGrammar = grammar{"a requirement definition",
		[]string{"capability", "node", "relationship", "node_filter", "count_range"}, []string{"occurrences"}}
	relationshipGrammar = grammar{"a relationship", []string{"type", "properties", "attributes", "interfaces"}, nil}
)

func requirementDefinition(t *tosca.NodeType, name string) *tosca.RequirementDefinition {
	for _, d := range t.Requirements {
		if d.Name == name {
			return d
		}
	}
	return nil
}

func requirementNames(t *tosca.NodeType) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, d := range t.Requirements {
			if !yield(d.Name) {
				return
			}
		}
	}
}

// newRequirement is a definition that says nothing yet.
func (f *file) newRequirement(name *yaml.Node) *tosca.RequirementDefinition {
	d := &tosca.RequirementDefinition{Name: name.Value, Max: tosca.Unbounded}
	d.Implicit = &tosca.Requirement{Name: name.Value, Definition: d, Implicit: true, Position: f.position(name),
		Relationship: &tosca.RelationshipTemplate{Type: &tosca.RelationshipType{}}}
	return d
}

func (f *file) defineRequirements(t *tosca.NodeType, body *yaml.Node) {
	f.spend(len(t.Requirements))
	t.Requirements = slices.Clone(t.Requirements)
	own := map[string]*yaml.Node{}
	for name, n := range f.sequence(body, "requirements") {
		if first := own[name.Value]; first != nil {
			f.departf(name, "the requirement %q is defined twice", name.Value).definedAt(f.position(first))
		}
		own[name.Value] = name
		f.spend(len(t.Requirements) / 4)
		inherited := requirementDefinition(t, name.Value)
		if d := f.defineRequirement(t, name, n, inherited); inherited == nil {
			t.Requirements = append(t.Requirements, d)
		} else {
			t.Requirements[slices.Index(t.Requirements, inherited)] = d
		}
	}
}

func (f *file) defineRequirement(owner *tosca.NodeType, name, n *yaml.Node, inherited *tosca.RequirementDefinition) *tosca.RequirementDefinition {
	d := f.newRequirement(name)
	r := d.Implicit
	if inherited != nil {
		d.Min, d.Max, *r = inherited.Min, inherited.Max, *inherited.Implicit
		r.Definition, r.Position = d, f.position(name)
	} else if f.legacy {
		d.Min, d.Max = 1, 1
	}
	capability := n
	if !isText(n) {
		if !f.check(n, &requirementDefinitionGrammar) {
			return d
		}
		if capability = get(n, "capability"); capability == nil && inherited == nil {
			f.departf(name, "the requirement %q lacks the keyname \"capability\"", name.Value)
		}
	}
	if node := f.resolveLoosely(get(n, "node"), nodeKind); node != nil {
		f.narrowNode(r, node.node, get(n, "node"))
	}
	f.narrowCapability(r, capability, r.NodeType)
	if r.NodeType != nil && get(n, "node", "capability") != nil && len(offered(r.NodeType, r)) == 0 {
		f.warnf(name, "%s has no capability that can meet the requirement %q", r.NodeType.Name, name.Value).definedAt(r.NodeType.Position)
	}
	f.defineRelationship(r, get(n, "relationship"), owner)
	where := site{node: owner, relationship: r.Relationship.Type, requirement: r}
	r.Filter = allOf(r.Filter, f.filter(get(n, "node_filter"), where, r.NodeType, tosca.KeyTarget))
	if bounds := get(n, "count_range", "occurrences"); bounds != nil {
		f.narrowCount(d, bounds, inherited != nil)
	}
	if r.Count = nil; d.Min > 1 {
		r.Count = number(d.Min)
	}
	return d
}

func (f *file) narrowCount(d *tosca.RequirementDefinition, n *yaml.Node, refines bool) {
	lower, upper, ok := f.bounds(n)
	if !ok {
		return
	}
	if lower > MaxCount {
		f.errorf(n, "the count is past the limit of %d", MaxCount)
	}
	if refines && !f.legacy && (lower < d.Min || d.Max != tosca.Unbounded && (upper == tosca.Unbounded || upper > d.Max)) {
		f.errorf(n, "a refinement cannot widen the count_range %s", countRange(d))
	}
	d.Min, d.Max = lower, upper
}

func (f *file) narrowNode(r *tosca.Requirement, t *tosca.NodeType, n *yaml.Node) {
	if r.NodeType != nil {
		f.narrows(n, &t.Type, &r.NodeType.Type)
	}
	r.NodeType = t
}

// narrowCapability reads the name of a capability of the target, or of a capability type.
func (f *file) narrowCapability(r *tosca.Requirement, n *yaml.Node, target *tosca.NodeType) {
	if n == nil || !f.isName(n) {
		return
	}
	var named *tosca.CapabilityDefinition
	known := f.visibleNames(capabilityKind)
	if target != nil {
		named, known = target.Capabilities[n.Value], chain(known, maps.Keys(target.Capabilities))
	}
	d := f.lookup(capabilityKind, n.Value)
	if r.CapabilityName != "" && r.CapabilityName != n.Value {
		f.departf(n, "the requirement %q is for the capability %q, which cannot be changed", r.Name, r.CapabilityName).definedAt(r.Definition.Implicit.Position)
		r.CapabilityName = ""
	}
	t := r.CapabilityType
	switch {
	case named != nil && (d == nil || named.Type.Is(d.info.TypeID) || r.Node != ""):
		if t = named.Type; d == nil || r.Node != "" {
			r.CapabilityName = n.Value
		} else {
			t = d.capability
		}
	case d != nil:
		t = d.capability
	case target == nil && !r.Implicit:
		r.CapabilityName = n.Value // only the candidates can tell
	default:
		f.departf(n, "%q is neither a capability type nor a capability of the target", n.Value).suggest(n.Value, known)
	}
	if r.CapabilityType != nil {
		f.narrows(n, &t.Type, &r.CapabilityType.Type)
	}
	r.CapabilityType = t
}

// offered are the capabilities of a node type that a requirement asks for.
func offered(t *tosca.NodeType, r *tosca.Requirement) []*tosca.CapabilityDefinition {
	var found []*tosca.CapabilityDefinition
	for name, c := range t.Capabilities {
		if (r.CapabilityName == "" || r.CapabilityName == name) && (r.CapabilityType == nil || c.Type.Is(r.CapabilityType.TypeID)) {
			found = append(found, c)
		}
	}
	return found
}

func (f *file) defineRelationship(r *tosca.Requirement, n *yaml.Node, owner *tosca.NodeType) {
	if n == nil || !isText(n) && !f.check(n, &relationshipGrammar) {
		return
	}
	name := cmp.Or(get(n, "type"), n)
	if isMap(name) && r.Relationship.Type.Name == "" {
		f.need(n, n, "type")
	}
	if !isMap(name) {
		if d := f.resolveLoosely(name, relationshipKind); d != nil {
			r.Relationship = f.retyped(r.Relationship, d.relationship, name)
		}
	}
	if t := r.Relationship.Type; r.CapabilityType != nil && !admits(t.ValidCapabilities, &r.CapabilityType.Type) {
		f.warnf(name, "%s leads only to capabilities of type %s, and this requirement asks for %s", t.Name, typeNames(t.ValidCapabilities), r.CapabilityType.Name)
	}
	if get(n, "properties", "attributes", "interfaces") == nil {
		return
	}
	refined := *r.Relationship.Type
	where := &site{node: owner, relationship: &refined, requirement: r}
	refined.Properties = f.refine(n, &propertyRole, refined.Properties, &refined.Type, where)
	refined.Attributes = f.refine(n, &attributeRole, refined.Attributes, &refined.Type, where)
	r.Relationship = &tosca.RelationshipTemplate{Type: &refined, Interfaces: f.interfaces(n, r.Relationship.Interfaces, where)}
}

// retyped gives a requirement's relationship a derived type, and keeps what was refined so far.
func (f *file) retyped(current *tosca.RelationshipTemplate, t *tosca.RelationshipType, n *yaml.Node) *tosca.RelationshipTemplate {
	old := current.Type
	if old.TypeID == t.TypeID {
		return current
	}
	if old.Name == "" || !f.narrows(n, &t.Type, &old.Type) {
		return &tosca.RelationshipTemplate{Type: t, Interfaces: t.Interfaces}
	}
	merged := *t
	original := f.lookup(relationshipKind, old.Name)
	if original != nil && original.info.TypeID == old.TypeID && original.relationship != old {
		merged.Properties = keepRefined(t.Properties, old.Properties, original.relationship.Properties)
		merged.Attributes = keepRefined(t.Attributes, old.Attributes, original.relationship.Attributes)
		t = &merged
	}
	return &tosca.RelationshipTemplate{Type: t, Interfaces: keepRefined(t.Interfaces, current.Interfaces, old.Interfaces)}
}

func countRange(d *tosca.RequirementDefinition) string {
	upper := tosca.IntValue(int64(d.Max))
	if d.Max == tosca.Unbounded {
		upper = tosca.StringValue("UNBOUNDED")
	}
	return tosca.ListValue(tosca.IntValue(int64(d.Min)), upper).String()
}
