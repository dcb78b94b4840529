package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// hostFleet stores hosts 0 to n-1 of the service "fleet", after shaping each.
func (e *estate) hostFleet(n int, shape func(n int, host *topology.Instance)) []*topology.Instance {
	hosts := make([]*topology.Instance, n)
	for index := range hosts {
		hosts[index] = e.host("fleet", index, 4)
		shape(index, hosts[index])
	}
	for chunk := range slices.Chunk(hosts, 5000) {
		e.create(chunk...)
	}
	return hosts
}

// hostDemands are the demands of some replicas for a host in another service.
func (e *estate) hostDemands(replicas int, filter *tosca.Expr, cpus float64) []*matcher.Demand {
	r := &tosca.Requirement{Name: "host", NodeType: e.template.Nodes[0].Type, CapabilityName: "compute", Filter: filter}
	pools := []*matcher.Pool{{Foreign: true}}
	demands := make([]*matcher.Demand, replicas)
	for n := range demands {
		demands[n] = &matcher.Demand{Source: e.app("asker", n), Requirement: r, Count: 1, Pools: pools}
		if cpus > 0 {
			demands[n].Allocation = tosca.Values{"cpus": tosca.FloatValue(cpus)}
		}
	}
	return demands
}

func (e *estate) matchRequest(demands []*matcher.Demand) matcher.Request {
	return matcher.Request{Service: "asker", Demands: demands, Graph: topology.NewStoredGraph(e.Context(), e.Env)}
}

// matched gives the indexes of the demands' targets, in order.
func (e *estate) matched(request matcher.Request) (indexes []int) {
	e.Helper()
	placements, err := matcher.Place(e.Context(), e.Env, request)
	require.NoError(e, err)
	for _, p := range placements {
		for _, target := range p.Targets {
			indexes = append(indexes, target.Instance.Address.Index)
		}
	}
	return indexes
}

// ownKey gives the hosts a property that no other test has, since indexes belong to the database.
func (e *estate) ownKey(typeName string) string {
	name := "key" + rand.Text()
	host := e.template.Nodes[0].Type
	extended := &tosca.NodeType{Type: host.Type, Capabilities: host.Capabilities, Properties: map[string]*tosca.Property{name: {Type: tosca.Builtin(typeName)}}}
	for other, p := range host.Properties {
		extended.Properties[other] = p
	}
	e.template.Nodes[0].Type = extended
	return name
}

// dropIndexLater removes a value's indexes when the test ends.
func (e *estate) dropIndexLater(name string) {
	attribute, property := matcher.ValueKeys("", name)
	e.Cleanup(func() {
		e.store.filters.running.Wait()
		for _, x := range []flatIndex{{forMatches, property}, {forLists, property}, {forLists, attribute}} {
			_, err := e.store.write(context.Background(), "DROP INDEX "+x.name()+" IF EXISTS", nil)
			require.NoError(e, err)
		}
	})
}

func constant[T string | int](value T) *tosca.Expr {
	if n, isInt := any(value).(int); isInt {
		return tosca.Literal(tosca.IntValue(int64(n)))
	}
	return tosca.Literal(tosca.StringValue(fmt.Sprint(value)))
}

func pathCall(function, path string) *tosca.Expr {
	e := tosca.Call(function)
	for word := range strings.SplitSeq(path, ",") {
		if number, ok := tosca.NumberValue(word); ok {
			e.Args = append(e.Args, tosca.Literal(number))
		} else {
			e.Args = append(e.Args, constant(word))
		}
	}
	return e
}

func targetTest[T string | int](function, property string, value T) *tosca.Expr {
	return tosca.Call(function, pathCall("get_property", "SELF,TARGET,"+property), constant(value))
}
