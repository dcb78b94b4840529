package plan

import (
	"slices"

	"example.com/inventory/internal/tosca"
)

// reads is what a node's definition looks at, its count aside. It tells, before any instance is
// loaded, which nodes a change can reach.
type reads struct {
	inputs   map[string]bool
	anyInput bool
	nodes    []nodeRead
	// targets says that it looks at its own targets, and far that it looks beyond them. anywhere says
	// that instances which it has no path to yet may matter, as to one that looks at its users.
	targets, far, anywhere bool
	// beyondMatching says that something other than a filter looks at its targets.
	beyondMatching bool
}

type nodeRead struct {
	name  string
	index int // tosca.All if it may be any
}

func (n *node) findReads() *reads {
	r := &reads{inputs: map[string]bool{}}
	n.visit(func(_ string, e *tosca.Expr, inRelationship bool) {
		filters := slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool { return q.Filter == e })
		e.Walk(func(call *tosca.Expr) bool {
			r.beyondMatching = r.add(call, inRelationship) && !filters || r.beyondMatching
			return true
		})
	})
	if slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool { return len(q.Allocation) > 0 }) {
		r.targets = true
	}
	// What implements a substituted node may read any of these.
	r.targets = r.targets || slices.Contains(n.Directives, tosca.DirectiveSubstitute)
	return r
}

// add notes what one call reads, and reports whether that is across a relationship.
func (r *reads) add(call *tosca.Expr, inRelationship bool) bool {
	if name, ok := inputOf(call); ok {
		r.inputs[name] = true
	} else if call.Function == "get_input" {
		r.anyInput = true
	}
	if _, ok := tosca.ReadingOf(call.Function); !ok {
		r.anywhere = r.anywhere || call.Function == "get_nodes_of_type"
		return false
	}
	args := call.LiteralArgs()
	path, err := tosca.ParsePath(args, inRelationship)
	if err != nil || len(args) == 0 || !args[0].IsKnown() {
		r.anywhere = true
		return false
	}
	hops := 0
	for n, move := range path.Moves {
		switch {
		case move.Way == tosca.ToIncoming:
			r.anywhere = true
		case move.Way == tosca.ToHost:
			hops += 2
		case move.Way == tosca.ToOutgoing, inRelationship && n == 0 && path.Start == "" && move.Way != tosca.ToSource:
			hops++
		}
	}
	if len(path.Keys) > 0 && hops == 0 && path.Start == "" {
		hops++ // TOSCA 1.x names a requirement with no keyword
	}
	if path.Start != "" {
		if len(args) > 2 && !args[1].IsKnown() {
			path.Index = tosca.All
		}
		r.nodes = append(r.nodes, nodeRead{path.Start, path.Index})
		hops *= 2
	}
	r.targets = r.targets || hops > 0
	r.far = r.far || hops > 1
	return hops > 0
}

// inputOf returns the input that a call of $get_input names outright.
func inputOf(e *tosca.Expr) (string, bool) {
	if e == nil || e.Function != "get_input" || len(e.Args) == 0 || e.Args[0].Function != "" {
		return "", false
	}
	return e.Args[0].Literal.Reveal(), true
}

// countInput returns the input that the node's count is exactly, if any.
func (n *node) countInput() (string, bool) {
	name, ok := inputOf(n.Count)
	return name, ok && len(n.Count.Args) == 1
}

// reader is a node that looks at another.
type reader struct {
	node *node
	// index is the instance that it looks at, or tosca.All. onlyValues says that instances which
	// come and go are no concern of it; onlyGains, that only those which come are.
	index                 int
	onlyValues, onlyGains bool
}

// anyNode is the key of the readers that may look at any node.
const anyNode = ""

// readersOf returns the nodes that look at the named one.
func (o *outline) readersOf(name string) []reader {
	o.readersOnce.Do(func() {
		o.readers = map[string][]reader{}
		for _, n := range o.order {
			o.addReader(n)
		}
	})
	return o.readers[name]
}

func (o *outline) addReader(n *node) {
	add := func(name string, r reader) {
		r.node = n
		o.readers[name] = append(o.readers[name], r)
	}
	r := n.reads()
	if r.far || r.anywhere {
		add(anyNode, reader{index: tosca.All, onlyValues: !r.anywhere})
	}
	for _, read := range r.nodes {
		if o.nodes[read.name] == nil { // a relationship template
			read = nodeRead{anyNode, tosca.All}
		}
		add(read.name, reader{index: read.index})
	}
	for _, q := range n.requirements {
		if r.targets && q.Node != "" {
			add(q.Node, reader{index: tosca.All, onlyValues: true})
		}
		if q.Optional || takesAll(q) {
			add(q.Node, reader{index: tosca.All, onlyGains: true})
		}
	}
}

func takesAll(q *tosca.Requirement) bool { return slices.Contains(q.Directives, tosca.DirectiveAll) }

// looksFor reports whether an optional or `all` requirement of the node could take the other node.
func (n *node) looksFor(other *node) bool {
	return slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool {
		switch {
		case !q.Optional && !takesAll(q):
			return false
		case q.Node != "":
			return q.Node == other.Name
		case q.NodeType != nil:
			return other.Type.Is(q.NodeType.TypeID)
		}
		return true
	})
}
