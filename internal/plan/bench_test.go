package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/plan"
)

// BenchmarkPlan times the planner alone, with its reads of the store.
func BenchmarkPlan(b *testing.B) {
	var table strings.Builder
	table.WriteString("name,type,site,room.cores\n")
	for n := range 100_000 {
		fmt.Fprintf(&table, "r%d,Rack,site%d,8\n", n, n%10)
	}
	s := newScenario(b, txtar.Parse([]byte(`
-- replicas.yaml --
service_template:
  node_templates:
    host: { type: Rack, count: 100, capabilities: { room: { properties: { cores: 1000 } } } }
    app: { type: Plain, count: 10000, properties: { tag: a }, requirements: [ { on: { node: host, allocation: { cores: 1 } } } ] }
    lb: { type: Plain, requirements: [ { needs: { node: app, directives: [ all ] } } ] }
-- daemons.yaml --
service_template:
  node_templates:
    app: { type: Daemon, count: 10000, properties: { tag: a } }
-- racks.csv --
`+table.String())))
	s.do(strings.Fields("deploy running replicas.yaml"))
	planner := &plan.Planner{Reader: s.stored, Inventory: s.stored, Catalog: s.env}
	for _, command := range []string{"deploy s replicas.yaml", "deploy s daemons.yaml", "scale running app 10001", "import dc racks.csv"} {
		request := s.request(strings.Fields(command))
		b.Run(command, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := planner.Plan(b.Context(), request)
				require.NoError(b, err)
			}
		})
	}
}
