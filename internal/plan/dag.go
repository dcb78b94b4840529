package plan

import (
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
)

// strength says how much an ordering matters. Where orderings form a cycle the weakest give way,
// and a cycle of hard ones is refused.
type strength uint8

const (
	// tidy is a customary order, such as deletions before creations.
	tidy strength = iota
	// courtesy is an order that spares users a gap, where one can be had.
	courtesy
	// rolling holds the limit on instances out of service.
	rolling
	// firm is the order of teardown, which is never refused.
	firm
	hard
)

// step is a position in a dag. The zero step is none.
type step int32

// never is the step that cannot happen in this plan. All that needs it is left for a later one.
const never step = 1

type edge struct {
	on       step
	strength strength
}

// dag is steps and their order. It knows nothing of what the steps do.
type dag struct {
	steps []*topology.Step
	after [][]edge
	// pinned steps mean something by being there, even if they do nothing.
	pinned map[step]bool
}

func newDAG() *dag {
	return &dag{steps: make([]*topology.Step, never+1), after: make([][]edge, never+1), pinned: map[step]bool{}}
}

func (g *dag) add(s *topology.Step, after ...step) step {
	g.steps, g.after = append(g.steps, s), append(g.after, nil)
	added := step(len(g.steps) - 1)
	for _, on := range after {
		g.sequence(on, added, hard)
	}
	return added
}

// sequence has one step come before another. Either may be none.
func (g *dag) sequence(first, then step, s strength) {
	if first != 0 && then != 0 && first != then {
		g.after[then] = append(g.after[then], edge{first, s})
	}
}

// sorted returns the steps in an order that keeps every edge, once the cycles have given way.
func (g *dag) sorted() ([]step, error) {
	for {
		components := g.components()
		order := make([]step, 0, len(g.steps))
		for _, component := range components {
			if order = append(order, component[0]); len(component) > 1 {
				if err := g.loosen(component); err != nil {
					return nil, err
				}
			}
		}
		if len(order) == len(g.steps)-1 {
			return order, nil
		}
	}
}

// components are the strongly connected components, each after all that it waits for (Tarjan).
func (g *dag) components() (found [][]step) {
	index, low := make([]int32, len(g.steps)), make([]int32, len(g.steps))
	stack, finished := make([]step, 0, 64), make([]step, 0, len(g.steps))
	const done = -1
	var count int32
	var visit func(step)
	visit = func(s step) {
		count++
		index[s], low[s] = count, count
		bottom := len(stack)
		stack = append(stack, s)
		for _, e := range g.after[s] {
			if index[e.on] == 0 {
				visit(e.on)
			}
			if index[e.on] != done {
				low[s] = min(low[s], low[e.on])
			}
		}
		if low[s] == index[s] {
			for _, member := range stack[bottom:] {
				index[member] = done
			}
			from := len(finished)
			finished, stack = append(finished, stack[bottom:]...), stack[:bottom]
			found = append(found, finished[from:])
		}
	}
	for s := never; int(s) < len(g.steps); s++ {
		if index[s] == 0 {
			visit(s)
		}
	}
	return found
}

// loosen drops the weakest edges inside a component.
func (g *dag) loosen(component []step) error {
	inside, weakest := make(map[step]bool, len(component)), hard
	for _, s := range component {
		inside[s] = true
	}
	for _, s := range component {
		for _, e := range g.after[s] {
			if inside[e.on] {
				weakest = min(weakest, e.strength)
			}
		}
	}
	if weakest == hard {
		return g.cycleIn(component[0], inside)
	}
	for _, s := range component {
		g.after[s] = slices.DeleteFunc(g.after[s], func(e edge) bool { return inside[e.on] && e.strength == weakest })
	}
	return nil
}

func (g *dag) cycleIn(from step, inside map[step]bool) error {
	var path []step
	seen := map[step]int{}
	for ; seen[from] == 0; from = g.after[from][slices.IndexFunc(g.after[from], func(e edge) bool { return inside[e.on] })].on {
		path = append(path, from)
		seen[from] = len(path)
	}
	var lines []string
	for _, s := range append(path[seen[from]-1:], from) {
		name := g.steps[s].Name
		if end := g.steps[s].Instance; end.ID != "" {
			name = fmt.Sprintf("%s %s", end.Address, name)
		}
		lines = append(lines, name)
	}
	return topology.Refuse(topology.Cycle, "these steps form a cycle, in which each waits for the next:\n  %s", abridge(lines))
}

// impossible says of each sorted step whether it needs what can never happen.
func (g *dag) impossible(order []step) []bool {
	impossible := make([]bool, len(g.steps))
	impossible[never] = true
	for _, s := range order {
		impossible[s] = impossible[s] || slices.ContainsFunc(g.after[s], func(e edge) bool { return impossible[e.on] && e.strength >= firm })
	}
	return impossible
}

// reduce takes out of the sorted steps those that need what can never happen, those that take can
// carry out at once, and marks that only join others. It returns the rest, renumbered, and those
// that were left for later.
func (g *dag) reduce(order []step, take func(*topology.Step) bool) (kept []topology.Step, left []*topology.Step) {
	followers := make([]int, len(g.steps))
	for _, edges := range g.after {
		for _, e := range edges {
			followers[e.on]++
		}
	}
	// stands has, for each step, the kept steps that a follower must wait for in its place.
	stands, impossible := make([][]int, len(g.steps)), g.impossible(order)
	position := make([]int, len(g.steps)) // counted from 1
	var staying []*topology.Step
	for _, s := range order {
		if s == never {
			continue
		}
		var after []int
		for _, e := range g.after[s] {
			if !slices.Contains(g.steps[s].Catch, int(e.on)) {
				after = append(after, stands[e.on]...)
			}
		}
		slices.Sort(after)
		after = slices.Compact(after)
		one := g.steps[s]
		plain := one.Kind == topology.Mark && len(one.Catch) == 0
		switch {
		case impossible[s]:
			left = append(left, one)
		case plain && len(after) == 0 && take(one):
		case plain && len(one.Done)+len(one.Tasks) == 0 && !g.pinned[s] && len(after)*followers[s] <= len(after)+followers[s]:
			stands[s] = after
		default:
			one.After, stands[s], staying = after, []int{len(staying)}, append(staying, one)
			position[s] = len(staying)
		}
	}
	kept = make([]topology.Step, len(staying))
	for n := range kept {
		kept[n] = *staying[n]
		kept[n].Catch, kept[n].Skips = renumber(kept[n].Catch, position), renumber(kept[n].Skips, position)
	}
	return kept, left
}

func renumber(steps []int, position []int) (renumbered []int) {
	for _, s := range steps {
		if position[s] > 0 {
			renumbered = append(renumbered, position[s]-1)
		}
	}
	return renumbered
}
