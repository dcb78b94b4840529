package walk

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// drive carries a walk out, failing the given nodes, and returns the order in which nodes started.
func drive(t *testing.T, w *Walk, failing ...int) (order []int) {
	t.Helper()
	for node, ok := w.Next(); ok; node, ok = w.Next() {
		order = append(order, node)
		if slices.Contains(failing, node) {
			w.End(node, Failed)
		} else {
			w.End(node, Done)
		}
	}
	if !w.Over() {
		t.Fatalf("nothing is ready after %v, and the walk is not over", order)
	}
	return order
}

func after(nodes ...int) Node { return Node{After: nodes} }
func catch(nodes ...int) Node { return Node{Catch: nodes} }

func TestWalk(t *testing.T) {
	for _, c := range []struct {
		name          string
		nodes         []Node
		ended         map[int]State
		failing, want []int
		failed        bool
	}{
		{name: "nothing"},
		{name: "diamond", nodes: []Node{after(1, 2), after(3), after(3), {}}, want: []int{3, 1, 2, 0}},
		{name: "a failure stops only dependents", nodes: []Node{{}, after(0), after(1), {}}, failing: []int{0}, want: []int{0, 3}, failed: true},
		{name: "tolerated", nodes: []Node{{Tolerant: true}, after(0)}, failing: []int{0}, want: []int{0, 1}},
		{name: "caught", nodes: []Node{{}, after(0), catch(0, 1), after(2)}, failing: []int{0}, want: []int{0, 2, 3}, failed: true},
		{name: "nothing to catch", nodes: []Node{{}, catch(0), after(1), after(0, 2)}, want: []int{0, 3}},
		{name: "blocked is not failed", nodes: []Node{{}, after(0), catch(1)}, failing: []int{0}, want: []int{0}, failed: true},
		{name: "picked up", nodes: []Node{{}, after(0), after(1)}, ended: map[int]State{0: Done}, want: []int{1, 2}},
		{name: "picked up failed", nodes: []Node{{}, after(0), catch(0)}, ended: map[int]State{0: Failed}, want: []int{2}, failed: true},
		{name: "passing over keeps order", nodes: []Node{after(2), {}, after(1)}, ended: map[int]State{2: Done}, want: []int{1, 0}},
		{name: "passing over hides no failure", nodes: []Node{{}, after(0), after(1)}, ended: map[int]State{1: Done}, failing: []int{0}, want: []int{0}, failed: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := New(c.nodes, c.ended)
			if got := drive(t, w, c.failing...); !slices.Equal(got, c.want) || w.Failed() != c.failed {
				t.Errorf("started %v, failed %v; want %v, %v", got, w.Failed(), c.want, c.failed)
			}
		})
	}
}

func TestPassingOverAReadyNode(t *testing.T) {
	w := New([]Node{{}, after(0)}, nil)
	w.End(0, Done)
	if got := drive(t, w); !slices.Equal(got, []int{1}) {
		t.Errorf("started %v, want only 1", got)
	}
}

func TestAnInterruptedWalkStartsTheSameNodes(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes, failing := randomGraph(random)
		whole := drive(t, New(nodes, nil), failing...)
		cut := random.IntN(len(whole) + 1)
		ended := map[int]State{}
		for _, node := range whole[:cut] {
			if ended[node] = Done; slices.Contains(failing, node) {
				ended[node] = Failed
			}
		}
		rest := drive(t, New(nodes, ended), failing...)
		if !slices.Equal(slices.Sorted(slices.Values(rest)), slices.Sorted(slices.Values(whole[cut:]))) {
			t.Fatalf("seed %d: after %v came %v, want %v", seed, whole[:cut], rest, whole[cut:])
		}
	}
}

func randomGraph(random *rand.Rand) (nodes []Node, failing []int) {
	for i := range 30 {
		node := Node{Tolerant: random.IntN(5) == 0}
		for range random.IntN(min(i, 2) + 1) {
			node.After = append(node.After, random.IntN(i))
		}
		if i > 0 && random.IntN(6) == 0 {
			node.Catch = []int{random.IntN(i)}
		}
		if random.IntN(8) == 0 {
			failing = append(failing, i)
		}
		nodes = append(nodes, node)
	}
	return nodes, failing
}
