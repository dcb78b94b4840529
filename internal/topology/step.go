package topology

import (
	"time"

	"example.com/inventory/internal/tosca"
)

// StepKind says what carrying a step out takes.
type StepKind string

// The kinds of step.
const (
	// Operate runs an artifact. The planner's Prepare says which, and its Conclude takes the outputs.
	Operate StepKind = "OPERATE"
	// Mark only writes its Done updates, so it costs no round trip of its own.
	Mark StepKind = "MARK"
	// Evaluate works out values that have become known, or a filter: Prepare, then Conclude.
	Evaluate StepKind = "EVALUATE"
	// Tell stores its Tasks and, if Await is set, ends when they have, and fails if one does.
	Tell StepKind = "TELL"
	// Change plans and commits the request that Prepare gives, within the same run, and ends when the
	// steps of that plan have.
	Change StepKind = "CHANGE"
)

// Step is one unit of a run. It holds secrets, so it is stored encrypted but for what the API shows.
type Step struct {
	Kind StepKind
	// Name is for people: "create", "add_target", "started".
	Name string
	// Instance is what it works on; for a relationship, the source.
	Instance     End
	Relationship string
	Target       End

	// After and Catch are positions in the same list of steps. A step runs once all of After have
	// succeeded, been skipped or proved needless, but is itself needless if they all did. One with
	// Catch also waits until those can go no further, and is needless unless one of them failed.
	After []int
	Catch []int
	// Skips are the steps that are skipped if Prepare says that this one's filter does not hold.
	Skips []int
	// Tolerant lets the steps after it run though it fails, and the run succeed.
	Tolerant bool
	// Retries is how often a failed operation is tried again, with back-off.
	Retries int

	// Begin is stored before it runs; Done when it succeeds or an operator skips it; Fail when it fails.
	Begin, Done, Fail []Edit
	// Tasks are stored with Done, or at the start of a Tell step.
	Tasks []Task
	Await bool

	// Work is for the planner alone.
	Work *Work
}

// Work is what the planner needs to pick a step up again, perhaps on another server.
type Work struct {
	// Revision gives the definitions and inputs to use.
	Revision int
	// Template and Additions declare the node.
	Template  string
	Additions []string
	// Outer is the id of the substituted instance that the template implements, if it does.
	Outer string
	// Interface and Operation name what runs. Workflow, Step and Activity place it in a workflow or,
	// if Policy is set, in that policy's trigger Step.
	Interface, Operation string
	Workflow, Policy     string
	Step                 string
	Activity             int
	// Requirement and Assignment find a relationship's definitions.
	Requirement string
	Assignment  int
	// Inputs were known when planning; Pending are the names of the rest.
	Inputs  tosca.Values
	Pending []string
	// Arguments are the inputs of the workflow that it belongs to.
	Arguments tosca.Values
	// Hosts are ids, nearest first, of the instances on which it might run.
	Hosts []string
	// Fingerprint is the key in Applied under which it records its artifact and inputs.
	Fingerprint string
	// Needed are the inputs that may not be absent.
	Needed []string
	// Record are the operations whose fingerprints can be taken only when it is done.
	Record []string
	// Request is what a Change step asks for.
	Request *Request
}

// Edit is a change to one instance, or to one of its relationships. It says only what differs, so
// edits from different sources do not undo each other. One to what no longer exists does nothing.
type Edit struct {
	Instance     string
	Relationship string
	State        State // empty leaves it
	Set, Clear   Flags
	Values       []Assignment
	Seen         time.Time // zero leaves it
	Server       string    // empty leaves it
	// Applied is merged; a null value removes its entry.
	Applied tosca.Values
	// Delete removes it. An instance takes its wants and any relationships left on it along.
	Delete bool
}

// Assignment sets one value. An absent value removes it.
type Assignment struct {
	Capability string
	Attribute  bool
	Name       string
	Value      tosca.Value
}

// Outcome is what a step or a notification leaves to store, in one transaction.
type Outcome struct {
	Edits []Edit
	Tasks []Task
	// Outputs replace the service's, unless nil. Results join the run's, for a workflow.
	Outputs tosca.Values
	Results tosca.Values
}
