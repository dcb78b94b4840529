package tosca

// Template is a checked service template, or a file of types alone.
type Template struct {
	Digest      string
	Name        string // from its metadata, or its file's name
	Version     string
	Description string
	Metadata    Values
	Definitions
	Inputs       []*Property
	Outputs      []*Property
	Nodes        []*NodeTemplate // as written
	NodesByName  map[string]*NodeTemplate
	Groups       []*Group
	Policies     []*Policy
	Workflows    map[string]*Workflow
	Substitution *Substitution
	// Relationships are the relationship templates.
	Relationships map[string]*RelationshipTemplate
	// Absent are the artifacts that a deployment needs and that did not come with the template.
	Absent []*Artifact
}

// Definitions are by every name under which a template's entry file can use them.
type Definitions struct {
	DataTypes         map[string]*DataType
	ArtifactTypes     map[string]*ArtifactType
	CapabilityTypes   map[string]*CapabilityType
	InterfaceTypes    map[string]*InterfaceType
	RelationshipTypes map[string]*RelationshipType
	NodeTypes         map[string]*NodeType
	GroupTypes        map[string]*GroupType
	PolicyTypes       map[string]*PolicyType
	Functions         map[string]*Function
	Repositories      map[string]string // their URLs
}

// The directives of node templates and of requirements.
const (
	DirectiveCreate     = "create"
	DirectiveSelect     = "select"
	DirectiveSubstitute = "substitute"
	DirectiveInternal   = "internal"
	DirectiveExternal   = "external"
	DirectiveAll        = "all"
)

// Assignments are the values that a template gives. One that is left out takes its definition's
// Default.
type Assignments struct {
	Properties map[string]*Expr
	Attributes map[string]*Expr
}

// NodeTemplate is a node template.
type NodeTemplate struct {
	Name        string
	Description string
	Metadata    Values
	Type        *NodeType
	Directives  []string
	Filter      *Expr
	Count       *Expr // nil means one
	// MinCount and MaxCount are bounds from TOSCA 1.x, or nil.
	MinCount, MaxCount *Expr
	// Follows names the node on each of whose instances this one has an instance, of the same index.
	Follows string
	Assignments
	Capabilities map[string]Assignments
	// Requirements are as written, followed by the implicit ones.
	Requirements []*Requirement
	// Interfaces and Artifacts include the type's, whose maps they share if they add nothing.
	Interfaces map[string]*Interface
	Artifacts  map[string]*Artifact
	Position   Position
}

// Requirement is a requirement assignment, merged with its definition.
type Requirement struct {
	Name       string
	Definition *RequirementDefinition
	Implicit   bool
	// Node names a node template, and NodeIndex one instance of it. Without Node it is dangling.
	Node      string
	NodeIndex *Expr
	// NodeType, CapabilityType and CapabilityName narrow the target; each may be left out.
	NodeType       *NodeType
	CapabilityType *CapabilityType
	CapabilityName string
	Relationship   *RelationshipTemplate // never nil
	Filter         *Expr                 // the definition's and the assignment's together
	Allocation     map[string]*Expr
	Count          *Expr // nil means one
	Optional       bool
	Directives     []string
	Position       Position
}

// RelationshipTemplate is what a requirement makes its relationships from.
type RelationshipTemplate struct {
	Name string            // empty unless it is one of the template's relationship templates
	Type *RelationshipType // never nil: a nameless dependency if the requirement names none
	Assignments
	Interfaces map[string]*Interface // the type's too
}

// Group is a named set of node templates.
type Group struct {
	Name        string
	Description string
	Type        *Type
	Properties  map[string]*Expr // defaults too
	Members     []string
	Interfaces  map[string]*Interface // TOSCA 1.0 to 1.2
	Position    Position
}

// Policy applies to node templates and groups.
type Policy struct {
	Name        string
	Description string
	Type        *Type
	Properties  map[string]*Expr // defaults too
	Targets     []string
	Triggers    []*Trigger // the type's too
	Position    Position
}

// Substitution says how a template implements a node type.
type Substitution struct {
	NodeType     *NodeType
	Filter       *Expr
	Properties   []ValueMapping
	Attributes   []ValueMapping
	Capabilities map[string]Part
	Requirements []RequirementMapping
	// Interfaces gives a workflow's name by interface and operation.
	Interfaces map[string]map[string]string
}

// ValueMapping ties a value of the substituted node to an input or an output.
type ValueMapping struct {
	Capability  string // set for a capability's value
	Requirement string // set, with Index, for a relationship's
	Index       int
	Name        string
	Parameter   string
}

// Part is a capability or a requirement of a node template. With no Name it is a selectable node.
type Part struct{ Node, Name string }

// RequirementMapping hands the next Count targets of a requirement to each of the parts. Count is
// Unbounded for all that remain, as it is for a requirement's only mapping if that has no count.
type RequirementMapping struct {
	Requirement string
	Count       int
	Parts       []Part
}
