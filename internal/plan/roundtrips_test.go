package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/plan"
	"example.com/inventory/internal/store"
)

func TestReplicasShareTheirRoundTrips(t *testing.T) {
	s := newScenario(t, txtar.Parse([]byte(`
-- platform.yaml --
service_template:
  node_templates:
    metal: { type: Rack, count: 100, properties: { tag: metal } }
    vm: { type: Rack, count: 100, properties: { tag: vm, site: north }, requirements: [ { on: [ metal, $node_index ] } ] }
-- tenant.yaml --
service_template:
  inputs:
    apps: { type: integer }
  node_templates:
    app:
      type: Daemon
      count: { $get_input: apps }
      properties: { tag: { $get_property: [ SELF, RELATIONSHIP, on, 0, TARGET, site ] } }
      requirements: [ { on: { node_filter: { $equal: [ { $get_property: [ SELF, TARGET, tag ] }, vm ] } } } ]
-- selector.yaml --
service_template:
  inputs:
    tag: { type: string }
  node_templates:
    vm:
      type: Rack
      count: 50
      directives: [ select ]
      node_filter: { $valid_values: [ { $get_property: [ SELF, tag ] }, [ vm, { $get_input: tag } ] ] }
`)))
	s.do(strings.Fields("deploy p platform.yaml"))
	planner := &plan.Planner{Reader: s.stored, Inventory: s.stored, Catalog: s.env}
	trips := func(command string) int64 {
		request := s.request(strings.Fields(command))
		ctx, count := store.CountRoundTrips(t.Context())
		planned, err := planner.Plan(ctx, request)
		require.NoError(t, err)
		require.NotNil(t, planned.Commit.Service)
		return count.Load()
	}
	for _, apps := range []int{2, 100} {
		require.LessOrEqual(t, trips(fmt.Sprint("deploy s tenant.yaml apps=", apps)), int64(10))
	}
	require.LessOrEqual(t, trips("scale p metal 101"), int64(2))
	s.do(strings.Fields("deploy u selector.yaml tag=a"))
	require.LessOrEqual(t, trips("update u tag=b"), int64(4))
}
