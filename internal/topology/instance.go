package topology

import (
	"time"

	"example.com/inventory/internal/tosca"
)

// State is where an instance is in its lifecycle.
type State string

// The states of an instance.
const (
	Initial     State = "INITIAL"
	Creating    State = "CREATING"
	Created     State = "CREATED"
	Configuring State = "CONFIGURING"
	Configured  State = "CONFIGURED"
	Starting    State = "STARTING"
	Started     State = "STARTED"
	Stopping    State = "STOPPING"
	Deleting    State = "DELETING"
	Error       State = "ERROR"
)

// Flags are facts about an instance or a relationship. They are stored, so their values are fixed.
type Flags uint32

const (
	// Made says that its creation was begun, so teardown deletes it.
	Made Flags = 1 << iota
	// Running says that its start was begun, so teardown stops it. On a relationship it says that
	// add_target was begun, so teardown runs remove_target.
	Running
	// Leaving says that a run is deleting it.
	Leaving
	// Hidden is on a replacement until the instance that has its address is gone. Only the planner
	// and the executor see it.
	Hidden
	// Cordoned is set and cleared by an operator.
	Cordoned
	// Unhealthy says that its last check failed.
	Unhealthy
	// Imported says that it was here before us, so no operation runs on it.
	Imported
	// Stale says that its values changed, and the steps that follow from that have yet to finish.
	Stale
	// Follows is on a relationship that the directive `all` made. It never blocks its target's deletion.
	Follows
	// Pooled is on a relationship whose source has other targets for the same requirement, so it is
	// disconnected while its target restarts.
	Pooled
	// Member says that another controller owns it, so no operation runs on it.
	Member
	// Reads is on a relationship whose source looks at its target's values, in a filter, an
	// allocation or an expression.
	Reads
	// Pinned is on a relationship whose target an operator chose.
	Pinned
)

// Has reports whether any of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// Holdings are the values of an instance, a capability or a relationship. A value that is not yet
// known is not stored, and reads back as absent.
type Holdings struct {
	Properties tosca.Values
	Attributes tosca.Values
}

// Instance is one node of a service.
type Instance struct {
	ID      string
	Address Address
	Shape   *tosca.Shape
	State   State
	Flags   Flags
	Holdings
	Capabilities map[string]*Capability

	// Template is the digest of the template that declares its node; it is empty for imported
	// instances, which have no node template. Revision is the service's revision whose definitions
	// and inputs made it, or last changed it.
	Template string
	Revision int
	// Applied holds, for each finished operation, a fingerprint of its artifact and inputs. One
	// taken from a secret is a secret.
	Applied tosca.Values
	// Outer is the id of the substituted instance that it implements, and Implementation the digest
	// of the template that implements it, if it is itself substituted.
	Outer          string
	Implementation string
	// Key is what a member's controller calls it.
	Key string
	// Seen is when a check or a notification last reported on it.
	Seen time.Time
	// Server is the server beside which its steps left files or processes.
	Server string

	// Outgoing is by requirement and index. The store fills it, and Wants, wherever it says so.
	Outgoing []*Relationship
	Wants    []Want

	// The store keeps these. Version grows when the values, the state or the flags change;
	// Dependents counts the relationships and selections that point at it; Linked counts all that
	// ever did.
	Version    int64
	Dependents int
	Linked     int64
}

// Offered reports whether another service may take it as a target.
func (i *Instance) Offered() bool {
	return i.State == Started && !i.Flags.Has(Leaving|Hidden|Cordoned|Unhealthy)
}

// Capability is a capability of an instance.
type Capability struct {
	Holdings
	// Allocated is the sum of its relationships' allocations, by property. The store keeps it.
	Allocated map[string]float64
	// Inner is set where a substitution maps it: the ids of the instances whose capability InnerName
	// holds its capacity. A relationship that allocates goes to one of those.
	Inner     []string
	InnerName string
}

// End is an instance at one end of a relationship.
type End struct {
	ID      string
	Address Address
}

// End is the instance as one end of a relationship.
func (i *Instance) End() End { return End{i.ID, i.Address} }

// Relationship is a fulfilled requirement. Its values are stored with no types.
type Relationship struct {
	ID             string
	Source, Target End
	Requirement    string
	Index          int // among the source's relationships of that requirement
	// Assignment counts, among the node's assignments of that requirement, the one that it fulfils.
	Assignment int
	Capability string // the target's, if it has one that fits
	Type       string
	Kind       tosca.RelationshipKind
	Allocation map[string]float64 // in canonical units
	Flags      Flags
	Holdings
	Applied tosca.Values
}

// Selection binds a name in one service to an instance of another.
type Selection struct {
	Alias  Address
	Target End
}

// WantKind says why a requirement is being watched.
type WantKind string

// The kinds of want. Unmet and Misfit make their service DEGRADED.
const (
	// Unmet is a mandatory requirement that lost its target.
	Unmet WantKind = "UNMET"
	// Misfit is a relationship whose target no longer fits, or is overbooked.
	Misfit WantKind = "MISFIT"
	// Optional is an optional requirement with no target. Only a change to its service fills it.
	Optional WantKind = "OPTIONAL"
	// Every is a requirement with the directive `all`.
	Every WantKind = "ALL"
	// Waiting is on an instance that cannot be made until another want is met, or a value is known.
	Waiting WantKind = "WAITING"
)

// Want is a requirement of an instance that later changes may serve.
type Want struct {
	Kind        WantKind
	Requirement string
	Reason      string
	// Type is the name of a node type, or else of a capability type, that a match must have. It is
	// empty if any instance could match.
	Type string
	// Prefer is the address of a target that is being made again, or empty.
	Prefer string
}

// SelectionWant is the want of a selection that has no instance, or whose instance no longer fits.
type SelectionWant struct {
	Want
	Alias Address
}
