package ingest

import (
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var capabilityGrammar = grammar{"a capability definition",
	[]string{"type", "properties", "attributes", "valid_source_node_types", "valid_relationship_types"},
	[]string{"occurrences", "valid_source_types"}}

func (f *file) validSources(n *yaml.Node, inherited []tosca.TypeID) []tosca.TypeID {
	return f.validTypes(n, inherited, []kind{nodeKind}, "valid_source_node_types", "valid_source_types")
}

func (f *file) validRelationships(n *yaml.Node, inherited []tosca.TypeID) []tosca.TypeID {
	return f.validTypes(n, inherited, []kind{relationshipKind}, "valid_relationship_types")
}

func (f *file) fillCapabilityType(t, parent *tosca.CapabilityType, n *yaml.Node) {
	t.Properties = f.define(n, &propertyRole, parent.Properties, &site{})
	t.Attributes = f.define(n, &attributeRole, parent.Attributes, &site{})
	t.ValidSources = f.validSources(n, parent.ValidSources)
	t.ValidRelationships = f.validRelationships(n, parent.ValidRelationships)
}

func (f *file) fillRelationshipType(t, parent *tosca.RelationshipType, n *yaml.Node) {
	where := &site{relationship: t}
	t.Properties = f.define(n, &propertyRole, parent.Properties, where)
	t.Attributes = f.define(n, &attributeRole, parent.Attributes, where)
	t.Interfaces = f.interfaces(n, parent.Interfaces, where)
	t.ValidCapabilities = f.validTypes(n, parent.ValidCapabilities, []kind{capabilityKind}, "valid_capability_types", "valid_target_types")
	t.ValidTargets = f.validTypes(n, parent.ValidTargets, []kind{nodeKind}, "valid_target_node_types")
	t.ValidSources = f.validSources(n, parent.ValidSources)
	switch f.choice(get(get(n, "metadata"), "relationship_kind"), "relationship_kind", "CONTAINMENT", "ASSOCIATION", "DEPENDENCY") {
	case "CONTAINMENT":
		t.Kind = tosca.Containment
	case "ASSOCIATION":
		t.Kind = tosca.Association
	case "DEPENDENCY":
		t.Kind = tosca.Dependency
	default:
		if t.Kind = parent.Kind; t.Is(tosca.TypeID{Profile: tosca.SimpleProfile, Name: "tosca.relationships.HostedOn"}) && t.Kind == tosca.Dependency {
			t.Kind = tosca.Containment
		}
	}
}

func (f *file) fillNodeType(t, parent *tosca.NodeType, n *yaml.Node) {
	where := &site{node: t}
	t.Properties = f.define(n, &propertyRole, parent.Properties, where)
	t.Attributes = f.define(n, &attributeRole, parent.Attributes, where)
	t.Capabilities = copied(f.loader, parent.Capabilities)
	for name, body := range f.section(n, "capabilities") {
		if c := f.defineCapability(name, body, parent.Capabilities[name.Value], where); c != nil {
			t.Capabilities[name.Value] = c
		}
	}
	t.Artifacts = f.artifacts(n, parent.Artifacts, where)
	t.Interfaces = f.bindArtifacts(f.interfaces(n, parent.Interfaces, where), t.Artifacts)
}

func (f *file) defineCapability(name, n *yaml.Node, inherited *tosca.CapabilityDefinition, where *site) *tosca.CapabilityDefinition {
	typeName := n
	if !isText(n) {
		if !f.check(n, &capabilityGrammar) {
			return nil
		}
		if typeName = get(n, "type"); inherited == nil {
			f.need(name, n, "type")
		}
	}
	c := tosca.CapabilityDefinition{Name: name.Value}
	if inherited != nil {
		c = *inherited
	}
	if d := f.resolveLoosely(typeName, capabilityKind); d != nil && d.capability != c.Type {
		if inherited == nil || !f.narrows(typeName, d.info, &inherited.Type.Type) {
			c = tosca.CapabilityDefinition{Name: name.Value, Type: &tosca.CapabilityType{}}
		}
		f.spend(len(d.capability.Properties) + len(d.capability.Attributes))
		retype(&c, d.capability)
	}
	if c.Type == nil {
		return nil
	}
	c.Properties = f.refine(n, &propertyRole, c.Properties, &c.Type.Type, where)
	c.Attributes = f.refine(n, &attributeRole, c.Attributes, &c.Type.Type, where)
	c.ValidSources = f.validSources(n, c.ValidSources)
	c.ValidRelationships = f.validRelationships(n, c.ValidRelationships)
	return &c
}

// retype gives a capability a derived type, and keeps what the node types so far have refined.
func retype(c *tosca.CapabilityDefinition, t *tosca.CapabilityType) {
	c.Properties = keepRefined(t.Properties, c.Properties, c.Type.Properties)
	c.Attributes = keepRefined(t.Attributes, c.Attributes, c.Type.Attributes)
	if slices.Equal(c.ValidSources, c.Type.ValidSources) {
		c.ValidSources = t.ValidSources
	}
	if slices.Equal(c.ValidRelationships, c.Type.ValidRelationships) {
		c.ValidRelationships = t.ValidRelationships
	}
	c.Type = t
}

func (f *file) fillGroupType(t, parent *tosca.GroupType, n *yaml.Node) {
	t.Properties = f.define(n, &propertyRole, parent.Properties, &site{})
	t.Attributes = f.define(n, &attributeRole, parent.Attributes, &site{})
	t.Members = f.validTypes(n, parent.Members, []kind{nodeKind}, "members")
	t.Interfaces = f.interfaces(n, parent.Interfaces, &site{})
}

func (f *file) fillPolicyType(t, parent *tosca.PolicyType, n *yaml.Node) {
	t.Properties = f.define(n, &propertyRole, parent.Properties, &site{})
	t.Targets = f.validTypes(n, parent.Targets, []kind{nodeKind, groupKind}, "targets")
	t.Triggers = f.triggers(n, parent.Triggers, nil, &site{})
}
