package tosca

import "errors"

// Expr is a literal, a function call, or a list or map that holds calls.
type Expr struct {
	// Function is a name without its "$". It is empty for a literal, and ListOf or MapOf for a
	// collection; a map's Args are its keys and values in turn.
	Function string
	Args     []*Expr
	Literal  Value
	Custom   *Function // set if the template defines the function
	Position Position
}

// The functions that build collections.
const (
	ListOf = "[]"
	MapOf  = "{}"
)

// Literal is the expression that always gives v.
func Literal(v Value) *Expr { return &Expr{Literal: v} }

// Call is a call of a built-in function.
func Call(function string, args ...*Expr) *Expr { return &Expr{Function: function, Args: args} }

// Walk calls visit on the expression and then, if that returns true, on each of its arguments.
func (e *Expr) Walk(visit func(*Expr) bool) {
	if e != nil && visit(e) {
		for _, arg := range e.Args {
			arg.Walk(visit)
		}
	}
}

// Context is where an expression stands. Scope or Self may be nil, and what needs it is unknown.
type Context struct {
	Scope Scope
	Self  Entity
	// Value is what $value gives, inside a validation clause.
	Value Value
	// Filtering makes every secret read as absent, so that a filter cannot probe one, and so too
	// what cannot be computed, such as the length of a number.
	Filtering bool
}

// ErrNotYetKnown is what a Scope or an Entity returns for something that is still undecided, such
// as the target of a requirement that has not been placed. The expression's value is then unknown.
var ErrNotYetKnown = errors.New("not yet known")

// All is the index ALL of a TOSCA path.
const All = -1

// Scope is a template being deployed.
type Scope interface {
	Input(name string) (Value, error)
	// Nodes returns the live instance of a node template with that index, or all of them in order.
	// For the name of a relationship template it returns relationships.
	Nodes(name string, index int) ([]Entity, error)
	// NodesOfType returns the names of the node templates of a type, or of one derived from it.
	NodesOfType(name string) []string
	// Invoke runs a function that an artifact implements.
	Invoke(f *Function, args []Value) (Value, error)
}

// Reading says which of an entity's named values is meant.
type Reading uint8

// An attribute reading falls back on the property of that name. Node and relationship indexes
// take no name.
const (
	ReadProperty Reading = iota
	ReadAttribute
	ReadAvailable
	ReadArtifact
	ReadNodeIndex
	ReadRelationshipIndex
)

// Way is one kind of move along a TOSCA path.
type Way uint8

// The moves. From a relationship, ToCapability with no name is its target's capability. ToHost is
// the HOST of TOSCA 1.x: it gives every host below the node, nearest first.
const (
	ToSource Way = iota
	ToTarget
	ToCapability
	ToOutgoing
	ToIncoming
	ToHost
)

// Entity is a node, a capability or a relationship, as a TOSCA path sees it.
type Entity interface {
	// Read returns an absent value for a name that the entity lacks.
	Read(reading Reading, name string) (Value, error)
	// Follow returns nothing where the move leads nowhere. The index applies to relationships.
	Follow(way Way, name string, index int) ([]Entity, error)
}
