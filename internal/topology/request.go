package topology

import "example.com/inventory/internal/tosca"

// Verb names what a request asks for.
type Verb string

// The verbs. Each lists the fields of Request that it reads, besides Service and the consents.
const (
	Deploy   Verb = "DEPLOY"   // Template, Inputs, Grants
	Update   Verb = "UPDATE"   // Template, Inputs, Grants, Renames; each may be left out
	Rollback Verb = "ROLLBACK" // Revision, or 0 for the last that wanted something else
	Scale    Verb = "SCALE"    // Node, and one of Count, By and Remove
	Add      Verb = "ADD"      // Addition
	Remove   Verb = "REMOVE"   // Node
	Undeploy Verb = "UNDEPLOY"
	Heal     Verb = "HEAL"     // Address
	Cordon   Verb = "CORDON"   // Address
	Uncordon Verb = "UNCORDON" // Address
	Drain    Verb = "DRAIN"    // Address
	Forget   Verb = "FORGET"   // Address
	Relink   Verb = "RELINK"   // Address, Requirement, Index, To
	Call     Verb = "CALL"     // Name, Inputs, and Address or Instances
	Refresh  Verb = "REFRESH"
	Workflow Verb = "WORKFLOW" // Name, Inputs
	Import   Verb = "IMPORT"   // Template, Rows, Prune
	// Settle finishes whatever is undone, such as requirements that waited for an attribute.
	Settle Verb = "SETTLE"
	// Mend carries out Tasks. It never takes the place of a failed run.
	Mend Verb = "MEND"
)

// Request asks for one change to one service. It may hold secrets that nothing has marked yet, so
// it is stored encrypted as a whole.
type Request struct {
	Verb    Verb
	Service string

	Template string
	Addition string // the digest of a stored bundle
	Inputs   Inputs
	Grants   *Grants
	Renames  map[string]string // new node names by old
	Revision int

	Node   NodePath
	Count  *int
	By     int
	Remove []int

	Address     Address
	Instances   []string // ids
	Requirement string
	Index       int
	To          *Address
	Name        string // of a workflow, or "interface.operation"

	Rows  []Row
	Prune bool
	Tasks []Task
	// Within says that a step of the service's own run asks, so that run's work is left to it.
	Within bool

	// Evict allows deleting what other services use. Consent allows an update or a rollback to
	// delete or replace instances.
	Evict   bool
	Consent bool
	// MaxUnavailable is how many instances of a node may be out of service at once; 0 leaves it to
	// the template's policy or the default.
	MaxUnavailable int
}

// Inputs are inputs as a user gives them. Texts win over Values, and Values over the file.
type Inputs struct {
	FileName, File string
	Values         tosca.Values
	Texts          map[string]string
}

// Row describes an instance that exists already.
type Row struct {
	// Place is where it stands in its file, for errors: "hosts.csv:3".
	Place string
	Name  string
	Type  string
	// Cells are by column: a property, an attribute, "capability.property", a requirement (whose
	// targets are addresses or row names, with spaces between) or "requirement.property" for an
	// allocation. Columns ignore case, and an empty cell says nothing.
	Cells []Cell
	// Lenient passes over columns that the type does not have.
	Lenient bool
	// DependsOn are names of other rows.
	DependsOn []string
}

// Cell is one value of a Row, as text.
type Cell struct{ Column, Text string }

// Notification is news about an instance from outside.
type Notification struct {
	Address Address
	Name    string // "interface.notification"
	Outputs Inputs
}

// TaskKind says what a service is being told.
type TaskKind string

// The kinds of task.
const (
	// Rematch says that what it wants may have appeared. Any Instances have been made again.
	Rematch TaskKind = "REMATCH"
	// Going says that Instances, which it uses, are leaving.
	Going TaskKind = "GOING"
	// Vacate asks it to move off Instances, which are being drained.
	Vacate TaskKind = "VACATE"
	// Pausing says that Instances are about to restart.
	Pausing TaskKind = "PAUSING"
	// Changed says that Instances have new values or have restarted.
	Changed TaskKind = "CHANGED"
	// Observed says that Instances, its own or others', have new attributes or health.
	Observed TaskKind = "OBSERVED"
	// Fire says that the trigger or the policy Name has been set off by Instances.
	Fire TaskKind = "FIRE"
)

// Task is work for a service that a change elsewhere causes. It is stored with its cause.
type Task struct {
	Service   string
	Kind      TaskKind
	Instances []string // ids
	Name      string
	// Remade are the addresses, by id, of those among Instances that will be made again.
	Remade map[string]string
	// Gone says that Instances no longer exist in the world, so no operation may touch them.
	Gone bool
	// Broken says that Instances are being healed, so a teardown that fails on them stops nothing.
	Broken bool
}
