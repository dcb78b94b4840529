package store

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

var fleetSizes = flag.String("fleets", "10000", "the numbers of hosts that BenchmarkMatch searches, with commas between")

// BenchmarkMatch times matching, from the demand to its decoded targets, beside hand-written Cypher.
// It leaves its hosts and indexes behind, so give it a database of its own.
func BenchmarkMatch(b *testing.B) {
	for text := range strings.SplitSeq(*fleetSizes, ",") {
		size, err := strconv.Atoi(text)
		require.NoError(b, err)
		b.Run(text, func(b *testing.B) { benchmarkFleet(b, size) })
	}
}

func benchmarkFleet(b *testing.B, size int) {
	e := newEstate(b)
	e.hostFleet(size, func(n int, host *topology.Instance) {
		// Zones come one after another, so that the last is far down the ranking.
		host.Properties["zone"] = tosca.StringValue(fmt.Sprint("zone", n*4/size))
		host.Properties["os"], _ = tosca.Builtin("version").Parse(fmt.Sprint("1.", n))
	})
	b.Run("floor", func(b *testing.B) {
		statement := "WITH $shape AS shape " + matchOffered(matcher.Seek{}, "i.dependents >= 0 AND i.key IS NOT NULL") +
			" RETURN i.id ORDER BY i.env, i.offer, i.dependents, i.key LIMIT 20"
		for b.Loop() {
			rows, err := e.read(b.Context(), statement, params{"shape": e.template.Nodes[0].Type.Shape().Digest})
			require.NoError(b, err)
			require.Len(b, rows, 20)
		}
	})
	for _, c := range []struct {
		name            string
		filter          *tosca.Expr
		replicas, first int
		cpus            float64
	}{
		{"broad", targetTest("greater_than", "os", "1.0"), 1, 1, 0},
		{"broad and far", targetTest("equal", "zone", "zone3"), 1, size * 3 / 4, 0},
		{"narrow", targetTest("equal", "os", fmt.Sprint("1.", size-1)), 1, size - 1, 0},
		{"narrow range", targetTest("greater_than", "os", fmt.Sprint("1.", size-10)), 1, size - 9, 0},
		{"allocate", targetTest("equal", "zone", "zone3"), 1, size * 3 / 4, 1},
		{"allocate 1000", targetTest("equal", "zone", "zone3"), 1000, size * 3 / 4, 1},
	} {
		demands := e.hostDemands(c.replicas, c.filter, c.cpus)
		e.matched(e.matchRequest(demands))
		e.store.filters.running.Wait()
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				require.Equal(b, c.first, e.matched(e.matchRequest(demands))[0])
			}
		})
	}
	b.Run("refuse", func(b *testing.B) {
		for b.Loop() {
			require.Empty(b, e.matched(e.matchRequest(e.hostDemands(1, targetTest("equal", "zone", "nowhere"), 1))))
		}
	})
}
