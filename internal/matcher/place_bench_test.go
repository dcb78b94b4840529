package matcher

import (
	"fmt"
	"strings"
	"testing"

	"example.com/inventory/internal/tosca"
)

// BenchmarkPlace times the solver on shapes that are hard for it, each at two sizes.
func BenchmarkPlace(b *testing.B) {
	counted := func(w *world, count int) *world {
		for _, d := range w.demands {
			d.Count = count
		}
		return w
	}
	hosts := func(n int, cpus float64) *world { return fleet(b, strings.Repeat("ab", n/2), cpus) }
	for _, c := range []struct {
		name string
		make func(n int) *world
	}{
		{"pairs", func(n int) *world { return hosts(n, 1).replicas(n, 1, nil) }},
		{"twice too many", func(n int) *world { return hosts(n, 1).replicas(2*n, 1, nil) }},
		{"one host", func(n int) *world { return fleet(b, "a", float64(n)).replicas(n+10, 1, nil) }},
		{"exact fit", func(n int) *world { return counted(hosts(n, 3).replicas(n, 1, nil), 3) }},
		{"mesh", func(n int) *world { return counted(hosts(n, 1).replicas(20, 0, nil), n) }},
		{"apart", func(n int) *world { return hosts(n, 1).replicas(n+1, 0, &Policy{Apart: "address"}) }},
		{"together", func(n int) *world { return hosts(n, 1).replicas(n/2, 1, &Policy{Together: "number"}) }},
		{"easy first", func(n int) *world {
			w := hosts(n, 1)
			for _, r := range []*tosca.Requirement{requirement(tosca.Call("not", inZone("c"))), requirement(inZone("a"))} {
				for range n / 2 {
					w.ask(r, 1)
				}
			}
			return w
		}},
		{"mixed sizes", func(n int) *world {
			return hosts(n, 7).replicas(n, 3, nil).replicas(2*n, 2, nil)
		}},
		{"each its own", func(n int) *world {
			w, r := hosts(n, 1), requirement(tosca.Call("equal", property("SELF TARGET number"), tosca.Call("node_index")))
			for range n {
				w.ask(r, 0)
			}
			return w
		}},
	} {
		for _, n := range []int{500, 5000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				w := c.make(n)
				for b.Loop() {
					w.place()
				}
			})
		}
	}
}
