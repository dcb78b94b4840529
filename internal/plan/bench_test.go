package plan_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/plan"
	"example.com/inventory/internal/topology"
)

const benchFiles = `
-- kit.yaml --
tosca_definitions_version: tosca_2_0
data_types:
  Size: { derived_from: scalar, data_type: integer, units: { B: 1, GB: 1000000000 } }
interface_types:
  Life: { operations: { create: { description: Make it. } } }
capability_types:
  Room: { properties: { cores: { type: integer, default: 1 }, memory: { type: Size, default: 1 GB } } }
  Port: { description: Something to talk to. }
relationship_types:
  On: { metadata: { relationship_kind: CONTAINMENT } }
  Needs: { description: A plain dependency. }
node_types:
  App:
    properties: { port: { type: integer, default: 80 } }
    capabilities: { port: Port }
    requirements:
      - on: { capability: Room, relationship: On, count_range: [ 0, 1 ] }
      - needs: { capability: Port, relationship: Needs, count_range: [ 0, UNBOUNDED ] }
  Scripted:
    derived_from: App
    interfaces: { Life: { type: Life, operations: { create: log.sh } } }
  Rack:
    properties: { site: { type: string, default: north }, serial: { type: string, required: false } }
    capabilities: { room: Room, port: Port }
-- hub.yaml --
service_template:
  node_templates:
    host: { type: Rack, capabilities: { room: { properties: { cores: 100000 } } } }
-- tenant.yaml --
service_template:
  inputs: { apps: { type: integer } }
  node_templates:
    app: { type: App, count: { $get_input: apps }, requirements: [ { on: { node: Rack, allocation: { cores: 1 } } } ] }
-- scripts.yaml --
service_template:
  node_templates:
    app: { type: Scripted, count: 1000 }
-- balanced.yaml --
service_template:
  node_templates:
    host: { type: Rack, count: 100, capabilities: { room: { properties: { cores: 1000 } } } }
    app: { type: App, count: 10000, requirements: [ { on: { node: host, allocation: { cores: 1 } } } ] }
    lb: { type: App, requirements: [ { needs: { node: app, directives: [ all ] } } ] }
-- mesh.yaml --
service_template:
  node_templates:
    right: { type: App, count: 100 }
    left: { type: App, count: 100, requirements: [ { needs: { node: right, count: 100 } } ] }
`

// lines repeats a format that takes a number and the next.
func lines(count int, format string) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, format+"\n", n, n+1)
	}
	return text.String()
}

// BenchmarkPlan times the planner alone, with its reads of the store. The last command of each case
// is planned, after the others have been carried out.
func BenchmarkPlan(b *testing.B) {
	archive := txtar.Parse([]byte(benchFiles +
		"-- racks.csv --\nname,type,site,serial,room.cores,room.memory\n" + lines(100_000, "r%07d,Rack,south,s%d,8,16 GB") +
		"-- few.csv --\nname,type,room.cores\n" + lines(2000, "r%07d,Rack,%d") +
		"-- chain.yaml --\nservice_template:\n  node_templates:\n    n0: { type: App }\n" +
		lines(5000, "    n%[2]d: { type: App, requirements: [ { needs: n%[1]d } ] }")))
	const hub = "deploy hub hub.yaml; deploy s tenant.yaml apps=10000; "
	for _, c := range []struct{ name, commands string }{
		{"import", "import dc racks.csv"},
		{"allocate", "import dc few.csv; deploy s tenant.yaml apps=1000"},
		{"scripts", "deploy s scripts.yaml"},
		{"balanced", "deploy s balanced.yaml"},
		{"one more", "deploy s balanced.yaml; scale s app 10001"},
		{"chain", "deploy s chain.yaml"},
		{"heal chain", "deploy s chain.yaml; heal s/n0"},
		{"undeploy chain", "deploy s chain.yaml; undeploy s"},
		{"mesh", "deploy s mesh.yaml"},
		{"heal mesh", "deploy s mesh.yaml; heal s/right"},
		{"drain hub", hub + "deploy spare hub.yaml; drain hub/host"},
		{"heal hub", hub + "heal hub/host"},
		{"undeploy tenant", hub + "undeploy s"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, commands := newScenario(b, archive), strings.Split(c.commands, ";")
			for _, command := range commands[:len(commands)-1] {
				s.do(strings.Fields(command))
			}
			planner := &plan.Planner{Reader: s.stored, Inventory: s.stored, Catalog: s.env}
			request := s.request(strings.Fields(commands[len(commands)-1]))
			var planned *topology.Plan
			before := liveBytes()
			b.ReportAllocs()
			for b.Loop() {
				var err error
				planned, err = planner.Plan(b.Context(), request)
				require.NoError(b, err)
			}
			b.ReportMetric((liveBytes()-before)/1e6, "MB-kept")
			require.NotEmpty(b, planned.Changes)
			runtime.KeepAlive(request)
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
