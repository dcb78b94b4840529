package matcher

import (
	"context"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Inventory is the store's search for candidates in one environment.
type Inventory interface {
	// Instantiated returns the shapes that stored instances may have, in the order of their digests.
	Instantiated(ctx context.Context) ([]*tosca.Shape, error)
	// Search returns fewer instances than the limit only if there are no more.
	Search(ctx context.Context, search *Search) (Page, error)
	// Tally counts instances by the integer that their branch's Cypher gives.
	Tally(ctx context.Context, search *Search) (map[int]int, error)
	// CountWithheld counts the instances of those shapes that the other services do not offer.
	CountWithheld(ctx context.Context, service string, shapes []string) (int, error)
}

// Among is a part of the inventory, as one service sees it.
type Among uint8

const (
	// Offered are the instances that other services offer.
	Offered Among = iota
	// Withheld are the rest of other services' instances.
	Withheld
	// Own are the service's instances, in any state, that are not leaving, cordoned or unhealthy.
	Own
)

// Order is the order of a search's results. Ties go by address.
type Order uint8

const (
	// FewestDependents is the default ranking.
	FewestDependents Order = iota
	// MostDependents is the ranking that packs.
	MostDependents
	// Unranked goes by address. It reads only indexes whose keys never change, so it cannot miss an
	// instance that is being written.
	Unranked
)

// Variable is what the Cypher of a Search calls the instance.
const Variable = "i"

// Search asks for stored instances.
type Search struct {
	Among   Among
	Service string
	Path    topology.NodePath // narrows Own to one node
	// Only, unless it is nil, and Except are ids.
	Only, Except []string
	Branches     []Branch
	Parameters   map[string]any
	Order        Order
	After        *topology.Instance // the last of the page before
	Limit        int
}

// Branch is the Cypher for the instances of some shapes.
type Branch struct {
	Shapes []string // digests
	Cypher string
	// Choices are ways to reach, through indexes, all the instances for which the Cypher holds. The
	// likeliest to be narrow is first.
	Choices []Choice
}

// Choice is seeks whose results are put together.
type Choice []Seek

// Seek is a test of one flat key that an index on that key can answer.
type Seek struct {
	Key, Cypher string
	// Equality says that it asks for one value, within which an index keeps the ranking.
	Equality bool
}

// Page is what a search found.
type Page struct {
	Instances []*topology.Instance
	// Cypher and Parameters are the query that found them.
	Cypher     string
	Parameters map[string]any
}
