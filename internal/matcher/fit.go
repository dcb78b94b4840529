package matcher

import (
	"fmt"
	"slices"

	"example.com/inventory/internal/tosca"
)

// fit is what the type of a candidate settles, before any of its values is read.
type fit struct {
	// wanted says that it has the type that the demand names.
	wanted bool
	// misfit is the test that it fails all the same, or empty.
	misfit string
	// capabilities are those that can be the target, in order. An empty name is the node itself.
	capabilities []string
	// optional are the values that the asker's definitions make mandatory and its own do not.
	optional []valueName
	// sided says that it keeps a capability for its own service, or for others.
	sided bool
}

type valueName struct{ capability, property string }

func (v valueName) String() string {
	if v.capability == "" {
		return v.property
	}
	return v.capability + "." + v.property
}

// typeTest words the first test of a demand's candidates.
func typeTest(r *tosca.Requirement) string {
	switch {
	case r.Node != "":
		return "is an instance of " + r.Node
	case r.NodeType != nil:
		return "is of type " + r.NodeType.Name
	default:
		return capabilityTest(r)
	}
}

func capabilityTest(r *tosca.Requirement) string {
	switch {
	case r.CapabilityName != "" && r.CapabilityType != nil:
		return fmt.Sprintf("has the capability %s of type %s", r.CapabilityName, r.CapabilityType.Name)
	case r.CapabilityName != "":
		return "has the capability " + r.CapabilityName
	case r.CapabilityType != nil:
		return "has a capability of type " + r.CapabilityType.Name
	default:
		return "is an instance"
	}
}

// fitOf tests a shape against a requirement. The source is nil for a selection.
func fitOf(r *tosca.Requirement, source, shape *tosca.Shape) *fit {
	f := &fit{}
	for _, capability := range shape.Capabilities {
		f.sided = f.sided || capability.Only != ""
	}
	if r.CapabilityName != "" || r.CapabilityType != nil {
		for _, name := range sortedKeys(shape.Capabilities) {
			if (r.CapabilityName == "" || r.CapabilityName == name) &&
				(r.CapabilityType == nil || slices.Contains(shape.Capabilities[name].Lineage, r.CapabilityType.TypeID)) {
				f.capabilities = append(f.capabilities, name)
			}
		}
	} else {
		f.capabilities = []string{""}
	}
	if r.Node != "" { // its template was checked when it was read
		if f.wanted = true; f.capabilities == nil {
			f.capabilities = []string{""}
		}
		return f
	}
	f.wanted = r.NodeType == nil && f.capabilities != nil || r.NodeType != nil && shape.Is(r.NodeType.TypeID)
	if f.wanted {
		f.misfit = f.refine(r, source, shape)
	}
	if f.misfit != "" || !f.wanted {
		f.capabilities = nil
	}
	return f
}

func (f *fit) refine(r *tosca.Requirement, source, shape *tosca.Shape) (misfit string) {
	if f.capabilities == nil {
		return capabilityTest(r)
	}
	if r.NodeType != nil {
		if missing := f.lacks(r.NodeType.Shape(), shape); missing != "" {
			return definitionTest(missing, r.NodeType.Name)
		}
	}
	if r.Relationship != nil && !admits(r.Relationship.Type.ValidTargets, shape.Lineage) {
		return "is one of the valid_target_node_types of " + r.Relationship.Type.Name
	}
	f.capabilities = slices.DeleteFunc(f.capabilities, func(name string) bool {
		reason := f.refuses(r, source, name, shape.Capabilities[name])
		if reason != "" {
			misfit = reason
		}
		return reason != ""
	})
	if len(f.capabilities) > 0 {
		return ""
	}
	return misfit
}

func definitionTest(missing, typeName string) string {
	return fmt.Sprintf("offers %s as this template's %s defines it", missing, typeName)
}

// refuses gives the test that keeps a capability from being the target, or nothing.
func (f *fit) refuses(r *tosca.Requirement, source *tosca.Shape, name string, c *tosca.CapabilityShape) string {
	if c == nil || r.Relationship == nil {
		return ""
	}
	relationship := r.Relationship.Type
	switch {
	case source != nil && !admits(c.ValidSources, source.Lineage):
		return fmt.Sprintf("has %s among the valid_source_node_types of its capability %s", source.Name(), name)
	case !admits(c.ValidRelationships, append([]tosca.TypeID{relationship.TypeID}, relationship.Ancestors...)):
		return fmt.Sprintf("has %s among the valid_relationship_types of its capability %s", relationship.Name, name)
	case !admits(relationship.ValidCapabilities, c.Lineage):
		return "has one of the valid_capability_types of " + relationship.Name
	}
	if r.CapabilityType != nil {
		if missing := f.lacksValue(name, r.CapabilityType.Properties, c.Properties); missing != "" {
			return definitionTest(missing, r.CapabilityType.Name)
		}
	}
	return ""
}

// admits reports whether a list of valid types, which is empty for any, takes this lineage.
func admits(valid, lineage []tosca.TypeID) bool {
	return len(valid) == 0 || slices.ContainsFunc(lineage, func(id tosca.TypeID) bool { return slices.Contains(valid, id) })
}

// lacks names something that the asker's definition of a type makes mandatory and a shape does not
// offer. Two templates may define one name differently.
func (f *fit) lacks(asked, shape *tosca.Shape) string {
	if asked.Digest == shape.Digest {
		return ""
	}
	if missing := f.lacksValue("", asked.Properties, shape.Properties); missing != "" {
		return missing
	}
	for _, name := range sortedKeys(asked.Capabilities) {
		wanted, offered := asked.Capabilities[name], shape.Capabilities[name]
		if offered == nil || !slices.Contains(offered.Lineage, wanted.Lineage[0]) {
			return "the capability " + name
		}
		if missing := f.lacksValue(name, wanted.Properties, offered.Properties); missing != "" {
			return missing
		}
	}
	return ""
}

func (f *fit) lacksValue(capability string, asked, offered map[string]*tosca.Property) string {
	for _, name := range sortedKeys(asked) {
		switch {
		case !asked[name].Required:
		case offered[name] == nil || !serves(asked[name].Type, offered[name].Type, map[typePair]bool{}):
			return fmt.Sprintf("the property %s (%s)", valueName{capability, name}, asked[name].Type)
		case !offered[name].Required:
			f.optional = append(f.optional, valueName{capability, name})
		}
	}
	return ""
}

type typePair struct{ asked, offered *tosca.DataType }

// serves reports whether the offered type's values are of the asked type. Types may hold
// themselves, so a pair that is being compared is taken to agree.
func serves(asked, offered *tosca.DataType, assumed map[typePair]bool) bool {
	if asked == nil || asked.Kind == tosca.Absent || assumed[typePair{asked, offered}] {
		return true
	}
	assumed[typePair{asked, offered}] = true
	if offered == nil || offered.Kind != asked.Kind {
		return false
	}
	if named := asked.Name != "" && tosca.LooseBuiltin(asked.Name) == nil; named && !offered.Is(asked.TypeID) {
		return false
	}
	if asked.Units != nil && (offered.Units == nil || offered.Units.Canonical != asked.Units.Canonical) {
		return false
	}
	for name, p := range asked.Properties {
		if own := offered.Properties[name]; p.Required && (own == nil || !own.Required || !serves(p.Type, own.Type, assumed)) {
			return false
		}
	}
	return serves(asked.Entry, offered.Entry, assumed)
}
