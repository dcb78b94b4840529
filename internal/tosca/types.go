package tosca

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// Position is a place in a source file.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// TypeID is what a type is known by, whatever prefix an import gives it.
type TypeID struct{ Profile, Name string }

// SimpleProfile is the profile of the normative types of TOSCA 1.0 to 1.3, whose names are the
// long ones, such as "tosca.nodes.Compute".
const SimpleProfile = "org.oasis-open.simple:1.3"

// Type is what every kind of type has.
type Type struct {
	TypeID
	Ancestors   []TypeID // the parent first
	Description string
	Metadata    Values // inherited entries too
	Position    Position
}

// Is reports whether the type is the given one or derives from it.
func (t *Type) Is(id TypeID) bool { return t.TypeID == id || slices.Contains(t.Ancestors, id) }

// NodeType is a node type with all that it inherits.
type NodeType struct {
	Type
	Parent       *NodeType
	Properties   map[string]*Property
	Attributes   map[string]*Property
	Capabilities map[string]*CapabilityDefinition
	Requirements []*RequirementDefinition
	Interfaces   map[string]*Interface
	Artifacts    map[string]*Artifact

	shapeOnce sync.Once
	shape     *Shape
}

// CapabilityType is a capability type with all that it inherits.
type CapabilityType struct {
	Type
	Properties         map[string]*Property
	Attributes         map[string]*Property
	ValidSources       []TypeID
	ValidRelationships []TypeID
}

// CapabilityDefinition is a capability of a node type: its type's definitions, as refined there.
type CapabilityDefinition struct {
	Name string
	Type *CapabilityType
	// Only is DirectiveInternal if no other service may use the capability, and DirectiveExternal if
	// only other services may.
	Only               string
	Properties         map[string]*Property
	Attributes         map[string]*Property
	ValidSources       []TypeID
	ValidRelationships []TypeID
}

// Unbounded is the upper end of a range that has none.
const Unbounded = -1

// RequirementDefinition is a requirement of a node type.
type RequirementDefinition struct {
	Name     string
	Min, Max int
	// Implicit is the assignment that says no more than the definition does.
	Implicit *Requirement
}

// RelationshipKind says how a relationship orders its two ends.
type RelationshipKind uint8

// A dependency's target is started first; a containment's also hosts its source; an association
// sets no order.
const (
	Dependency RelationshipKind = iota
	Containment
	Association
)

// RelationshipType is a relationship type with all that it inherits.
type RelationshipType struct {
	Type
	Kind              RelationshipKind
	Properties        map[string]*Property
	Attributes        map[string]*Property
	Interfaces        map[string]*Interface
	ValidCapabilities []TypeID
	ValidTargets      []TypeID
	ValidSources      []TypeID
}

// InterfaceType is an interface type. Its Interface is what a type that names it starts from.
type InterfaceType struct {
	Type
	Interface *Interface
}

// ArtifactType is an artifact type with all that it inherits.
type ArtifactType struct {
	Type
	Extensions []string
	Properties map[string]*Property
}

// GroupType is a group type with all that it inherits.
type GroupType struct {
	Type
	Properties map[string]*Property
	Attributes map[string]*Property
	Members    []TypeID
	Interfaces map[string]*Interface
}

// PolicyType is a policy type with all that it inherits.
type PolicyType struct {
	Type
	Properties map[string]*Property
	Targets    []TypeID
	Triggers   []*Trigger
}

// Interface is an interface of a type or a template, with all that it inherits.
type Interface struct {
	Name          string
	Type          *Type
	Inputs        map[string]*Property // each operation holds them too
	Operations    map[string]*Operation
	Notifications map[string]*Operation
}

// Operation is an operation or a notification.
type Operation struct {
	Name           string
	Implementation *Implementation // nil if it has none
	// Inputs include the interface's. Each one's Default is the value that it is given.
	Inputs   map[string]*Property
	Outputs  map[string]*Output
	Position Position
}

// Output is a value that an operation returns.
type Output struct {
	Property
	// Mapping is the attribute that stores it, written as the $get_attribute call that reads it.
	Mapping *Expr
}

// Implementation is the artifacts that carry an operation out.
type Implementation struct {
	Primary      *Artifact
	Dependencies []*Artifact
	Timeout      time.Duration
	// Host is SELF, HOST, SOURCE, TARGET, ORCHESTRATOR or empty.
	Host string
}

// Artifact is a file or a folder that a template names.
type Artifact struct {
	Name       string
	Type       *Type  // nil if neither given nor known from the file's extension
	Path       string // in Files, or as written if Files lacks it
	Repository string // its URL
	DeployPath string
	Host       string           // as in Implementation, which takes it over
	Properties map[string]*Expr // defaults too
	// Files are all the files that came with the template, by slash-separated path.
	Files map[string][]byte
	// Digest is the hash of its content, and empty if Files lacks it.
	Digest   string
	Position Position
}
