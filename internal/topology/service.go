package topology

import (
	"time"

	"example.com/inventory/internal/tosca"
)

// ServiceState sums up a service's runs and wants.
type ServiceState string

// A service is CHANGING while it has a run or a task under way; else FAILED while it has a failed
// run that nothing has resumed or replaced; else DEGRADED while a want degrades it; else ACTIVE.
const (
	Changing ServiceState = "CHANGING"
	Active   ServiceState = "ACTIVE"
	Degraded ServiceState = "DEGRADED"
	Failed   ServiceState = "FAILED"
)

// Service is a named deployment of a template.
type Service struct {
	ID   string
	Name string
	// Revision counts its commits. Each keeps its Spec, for teardown and for rolling back.
	Revision int
	Spec     Spec
	// Nodes are the indexes that each node has. An imported service lists none.
	Nodes map[NodePath]Indexes
	// Selections are all of its `select` bindings.
	Selections []Selection
	// Wants are those of its selections, by alias.
	Wants   []SelectionWant
	Outputs tosca.Values
	// Fired is when each policy last acted.
	Fired map[string]time.Time
	State ServiceState
	// Unfinished says that a run has ended with steps undone, so the next change looks at every
	// instance. The executor sets it when a run fails or is cancelled, and clears it when that run
	// is resumed to its end, or when a commit with TakesOver is stored.
	Unfinished bool
}

// Spec is what a service wants. Its inputs are stored with no types.
type Spec struct {
	Template string
	// Inputs are the values in effect; Given names those that a user chose, which updates keep.
	Inputs tosca.Values
	Given  []string
	// Additions are the digests of the bundles added to the template, in order.
	Additions []string
	Removed   []NodePath
	Counts    map[NodePath]int
	// Awaited are selections that have no instance now, and so are not among the service's Nodes. One
	// with a Target waits for that to be made again.
	Awaited []Selection
	// Imported says that its instances came from an import, and Template only gives their types.
	Imported bool
	// Gone says that it is being undeployed.
	Gone bool
	// Grants are what an admin allows its operations.
	Grants Grants
}

// Grants are what a service's operations may have beside the server.
type Grants struct {
	Network bool
	// Credentials are the names of sets of credentials in the server's configuration.
	Credentials []string
}
