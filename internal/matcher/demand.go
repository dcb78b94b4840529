package matcher

import (
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Demand is one requirement assignment of one instance, or one node to select.
type Demand struct {
	// Source asks. For a selection it has only an address.
	Source *topology.Instance
	// Requirement gives the types and the filter. Demands that share the pointer differ only in
	// their source's values. For a selection it has only a NodeType and a Filter.
	Requirement *tosca.Requirement
	// Select makes SELF in the filter the candidate, not the relationship to it.
	Select bool
	// Scope is where the filter's inputs and node names are found.
	Scope tosca.Scope
	// Index is the index that its first new relationship will have.
	Index int
	// Count is how many different targets to add to Held. All takes every match instead, and reports
	// those in Held that still match too.
	Count int
	All   bool
	// Held are the ids of the targets that it has already, from which new ones always differ. Beside
	// are those of the source's other assignments of the same name: demands of one source and one
	// name get different targets where they can.
	Held, Beside []string
	// Optional demands are placed last, and get what there is.
	Optional bool
	// Allocation is by property of the target's capability, not yet read by that property's type.
	Allocation tosca.Values
	// Pools are tried in order.
	Pools  []*Pool
	Policy *Policy
}

// Pool is a set of candidates. Demands share one by pointer.
type Pool struct {
	// Planned are candidates that the planner holds, whatever their state; some are not stored yet.
	// Their values are read through Request.Graph, and may be unknown.
	Planned []*topology.Instance
	// Own adds the stored instances of the asker's service that are not leaving, cordoned or
	// unhealthy; with Path, only those of that node. Foreign adds what other services offer.
	Own, Foreign bool
	Path         topology.NodePath
}

// Policy ranks and restricts the targets of the demands that share it by pointer.
type Policy struct {
	// Pack prefers the target with the most dependents, where the default prefers the fewest.
	Pack bool
	// Together and Apart name a property of the target ("zone", "capability.property", or "address"
	// for the target itself) whose value must be the same for all, or differ.
	Together, Apart string
	// Placed are the targets that the policy's instances have already.
	Placed []*topology.Instance
}

// Request is all the demands of one plan.
type Request struct {
	Service string
	Demands []*Demand
	// Graph reaches the planner's instances, and stored ones by id.
	Graph topology.Graph
	// Skip says that a stored instance is no candidate as the store has it: it is going, or a pool
	// holds its planned form.
	Skip func(id string) bool
	// Freed are stored relationships that the plan removes, whose allocations may be taken again.
	Freed []*topology.Relationship
	// Taken are relationships that the plan has decided already, whose allocations are not stored yet.
	Taken []*topology.Relationship
}

// Target is a chosen instance. One from the store comes without its Outgoing.
type Target struct {
	Instance   *topology.Instance
	Capability string
	Allocation map[string]float64 // in canonical units
}

// Placement answers one demand.
type Placement struct {
	Targets []Target
	// Waits says that the answer depends on a value that is not known yet.
	Waits bool
	// Failure says why there are fewer targets than it asked for. It is a *Refusal.
	Failure error
}
