package tosca

// Workflow is an imperative workflow.
type Workflow struct {
	Name           string
	Description    string
	Inputs         []*Property
	Precondition   *Expr
	Steps          []*WorkflowStep
	Implementation *Implementation
	Outputs        map[string]*Output
	Position       Position
}

// WorkflowStep is a sequence of activities on a node template or a group.
type WorkflowStep struct {
	Name                 string
	Target               string
	Relationship         string // the name of a requirement of the target
	Host                 string // as in Implementation
	Filter               *Expr  // SELF is the instance or the relationship
	Activities           []*Activity
	OnSuccess, OnFailure []string
	Position             Position
}

// ActivityKind says what an activity does.
type ActivityKind uint8

// The kinds of activity.
const (
	CallOperation ActivityKind = iota
	SetState
	Inline
	Delegate
)

// Activity is one thing that a workflow step or a trigger does.
type Activity struct {
	Kind ActivityKind
	// Name is "interface.operation", a state, or a workflow. Ingest does not check what is delegated.
	Name     string
	Inputs   map[string]*Expr
	Position Position
}

// Trigger acts when a notification arrives.
type Trigger struct {
	Name      string
	Event     string // "interface.notification"
	Target    string // a node template or type that narrows the policy's targets, from TOSCA 1.x
	Condition *Expr  // SELF is the instance that was notified
	Action    []*Activity
	Position  Position
}
