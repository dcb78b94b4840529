// Package walk says which nodes of an acyclic graph may start as others end. It knows nothing of
// what a node does, and starts no goroutine.
package walk

// Node is a unit of work. After and Catch are positions in the same list.
//
// It may start once all of After have passed, and is needless if they all proved needless. With
// Catch it also waits until those can go no further, and is needless unless one of them failed.
type Node struct {
	After, Catch []int
	// Tolerant lets the nodes after it start, and the walk succeed, though it fails.
	Tolerant bool
}

// State is where a node is.
type State uint8

// The states. Those from Done on are final.
const (
	Waiting State = iota
	Started
	Done
	Failed
	// Needless is on a branch that was not taken.
	Needless
	// Blocked comes after a failure.
	Blocked
)

// Walk is the progress through one graph. Its whole cost is linear in nodes and edges.
type Walk struct {
	nodes    []Node
	states   []State
	next     [][]int // the nodes that wait for each
	awaited  []int   // how many edges into each are not settled
	ready    []int
	needless []int
	open     int
	failed   bool
}

// New starts a walk. Nodes with an entry in ended, Done or Failed, never start.
func New(nodes []Node, ended map[int]State) *Walk {
	n := len(nodes)
	w := &Walk{nodes: nodes, states: make([]State, n), next: make([][]int, n), awaited: make([]int, n), open: n}
	var roots []int
	for i, node := range nodes {
		for _, edges := range [][]int{node.After, node.Catch} {
			for _, before := range edges {
				w.next[before] = append(w.next[before], i)
			}
			w.awaited[i] += len(edges)
		}
		if w.awaited[i] == 0 {
			roots = append(roots, i)
		}
	}
	for i, state := range ended {
		w.settle(i, state)
	}
	for _, i := range roots {
		w.release(i)
	}
	return w
}

// Next starts a node that is ready, in the order in which they became so.
func (w *Walk) Next() (node int, ok bool) {
	for len(w.ready) > 0 {
		node, w.ready = w.ready[0], w.ready[1:]
		if w.states[node] == Waiting {
			w.states[node] = Started
			return node, true
		}
	}
	return 0, false
}

// End gives a node its outcome, Done or Failed. One that has not started is passed over, but what
// comes after it still waits for what came before it.
func (w *Walk) End(node int, outcome State) {
	w.settle(node, outcome)
	w.release(node)
}

// State is where a node is.
func (w *Walk) State(node int) State { return w.states[node] }

// Needless returns the nodes that have proved needless since it was last called.
func (w *Walk) Needless() (nodes []int) {
	nodes, w.needless = w.needless, nil
	return nodes
}

// Over reports whether every node has ended or never can start.
func (w *Walk) Over() bool { return w.open == 0 }

// Failed reports whether a node that is not tolerant has failed.
func (w *Walk) Failed() bool { return w.failed }

func (w *Walk) settle(node int, outcome State) {
	w.states[node] = outcome
	w.failed = w.failed || w.stops(node)
}

func (w *Walk) stops(node int) bool {
	return w.states[node] == Blocked || w.states[node] == Failed && !w.nodes[node].Tolerant
}

// release looks at a node whose edges may all be settled, and at all that this settles in turn.
func (w *Walk) release(node int) {
	for work := []int{node}; len(work) > 0; {
		node, work = work[0], work[1:]
		if w.awaited[node] != 0 || !w.decide(node) {
			continue
		}
		w.awaited[node] = -1
		w.open--
		for _, next := range w.next[node] {
			if w.awaited[next]--; w.awaited[next] == 0 {
				work = append(work, next)
			}
		}
	}
}

// decide reports whether a node whose edges are all settled is over, and queues it if it is to start.
func (w *Walk) decide(node int) bool {
	if state := w.states[node]; state != Waiting {
		if state == Done && w.anyStops(w.nodes[node].After) {
			w.states[node] = Blocked
		}
		return state != Started
	}
	switch n := w.nodes[node]; {
	case w.anyStops(n.After):
		w.states[node] = Blocked
	case len(n.After) > 0 && w.count(n.After, Needless) == len(n.After), len(n.Catch) > 0 && w.count(n.Catch, Failed) == 0:
		w.states[node] = Needless
		w.needless = append(w.needless, node)
	default:
		w.ready = append(w.ready, node)
		return false
	}
	return true
}

func (w *Walk) anyStops(nodes []int) bool {
	for _, node := range nodes {
		if w.stops(node) {
			return true
		}
	}
	return false
}

func (w *Walk) count(nodes []int, state State) (n int) {
	for _, node := range nodes {
		if w.states[node] == state {
			n++
		}
	}
	return n
}
