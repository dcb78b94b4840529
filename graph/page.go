package graph

import "context"

// Page is a Relay connection.
type Page[T any] struct {
	Nodes []T
	More  bool
	// Cursor gives the cursor of a node, and Count the number on all pages, only if they are asked for.
	Cursor func(i int) string
	Count  func(context.Context) (int, error)
}

// Edge is a node with its cursor.
type Edge[T any] struct {
	Cursor string
	Node   T
}

// Edges are the nodes with their cursors.
func (p *Page[T]) Edges() []*Edge[T] {
	edges := make([]*Edge[T], len(p.Nodes))
	for i, node := range p.Nodes {
		edges[i] = &Edge[T]{p.Cursor(i), node}
	}
	return edges
}

// TotalCount is the number of nodes on all pages.
func (p *Page[T]) TotalCount(ctx context.Context) (int, error) { return p.Count(ctx) }

// PageInfo says where the page ends.
func (p *Page[T]) PageInfo() *PageInfo {
	info := &PageInfo{HasNextPage: p.More}
	if len(p.Nodes) > 0 {
		info.EndCursor = new(p.Cursor(len(p.Nodes) - 1))
	}
	return info
}

// The connections of the schema, and their edges.
type (
	InstanceConnection     = Page[*Instance]
	InstanceEdge           = Edge[*Instance]
	RelationshipConnection = Page[*Relationship]
	RelationshipEdge       = Edge[*Relationship]
	ServiceConnection      = Page[*Service]
	ServiceEdge            = Edge[*Service]
	TemplateConnection     = Page[*Template]
	TemplateEdge           = Edge[*Template]
	RunConnection          = Page[*Run]
	RunEdge                = Edge[*Run]
	EventConnection        = Page[*Event]
	EventEdge              = Edge[*Event]
	ProblemConnection      = Page[*Problem]
	ProblemEdge            = Edge[*Problem]
)
