package topology

import "example.com/inventory/internal/tosca"

// Plan is the difference between what is stored and what is wanted, and the steps that close it.
type Plan struct {
	// Changes, Affected and Notes are for people.
	Changes  []Difference
	Affected []string // other services
	Notes    []string
	Commit   Commit
	Steps    []Step
}

// Action is what a plan does to an instance or a relationship.
type Action string

// The actions.
const (
	Creates  Action = "CREATE"
	Modifies Action = "MODIFY"
	Restarts Action = "RESTART"
	Replaces Action = "REPLACE"
	Deletes  Action = "DELETE"
	Forgets  Action = "FORGET"
	Relinks  Action = "RELINK"
	Finishes Action = "FINISH"
	Selects  Action = "SELECT"
)

// Difference is one line of a plan.
type Difference struct {
	Action  Action
	Address Address
	Type    string
	Reason  string
	Values  []ValueChange
}

// ValueChange is a property ("zone", "compute.cpus") or a requirement's target ("host[0]"), before
// and after.
type ValueChange struct {
	Name     string
	Old, New tosca.Value
}

// Commit is what a plan writes in one transaction, together with its run and its event.
//
// It conflicts if the service's stored revision is not Service.Revision-1, if a guard or the Version
// of an instance to save does not hold, or if a capability whose allocations it raises would be past
// its size. The store works allocations and dependents out from the relationships.
type Commit struct {
	// Service is as it will be. It is nil if the plan changes nothing at all and has no steps.
	Service *Service
	// TakesOver says that the plan covers all that an unfinished run left undone.
	TakesOver bool
	// Templates are those whose node templates the new and saved instances refer to. The digest of one
	// that has additions is in no catalog.
	Templates []*tosca.Template
	// Create and Save write instances whole, with their Wants but not their Outgoing. Save may give
	// an instance a new address or a new shape.
	Create, Save []*Instance
	Delete       []*Instance
	// Link and Rewrite write relationships whole; Rewrite never moves their ends.
	Link, Rewrite, Unlink []*Relationship
	Select, Unselect      []Selection
	Guards                []Guard
	Tasks                 []Task
}

// Guard is a fact that a plan rests on: that the instance exists and still has that Version. With
// Links, it also has had no new dependent since Linked was read.
type Guard struct {
	ID      string
	Version int64
	Links   bool
	Linked  int64
}
