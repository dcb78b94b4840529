package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func TestCheckNamesTheRuleThatDamageBreaks(t *testing.T) {
	s := openStore(t)
	for damage, rules := range map[string][]string{
		"SET host.dependents = 7":                         {"dependents"},
		"SET link.allocation = '{\"cpus\":3}'":            {"allocations"},
		"SET host.`free.compute.cpus` = 4.0":              {"values"},
		"SET host.`p.stale` = 1.0":                        {"values"},
		"SET host.state = 'ERROR'":                        {"values"},
		"SET host.properties = '{'":                       {"values"},
		"DELETE part":                                     {"ranges", "relationships"},
		"DETACH DELETE app":                               {"allocations", "dependents", "ranges"},
		"SET shop.nodes = '{}'":                           {"ranges"},
		"SET app.key = host.key":                          {"addresses", "relationships", "values"},
		"MATCH (v:Event {env: $env, number: 2}) DELETE v": {"events"},
		"SET host.capabilities = replace(host.capabilities, '4.0', '0.25')": {"capacity", "values"},
	} {
		e := estateIn(t, s.Env(newName()))
		_, app := e.populate()
		e.cypher("MATCH (shop)<-[part:PART_OF]-(app:Instance {env: $env, id: $id})-[link:HOSTED_ON]->(host) "+damage, params{"id": app.ID})
		violations, err := e.Check(t.Context())
		require.NoError(t, err)
		var broken []string
		for _, v := range violations {
			broken = append(broken, v.Rule)
		}
		assert.Equal(t, rules, distinct(broken), "%s: %v", damage, violations)
	}
}

func TestCheckAllowsATargetThatShrank(t *testing.T) {
	e := newEstate(t)
	host, _ := e.populate()
	e.apply("pool", topology.Edit{Instance: host.ID, Values: these(topology.Assignment{Capability: "compute", Name: "cpus", Value: tosca.FloatValue(0.25)})})
	assert.Equal(t, -0.25, e.node(host)["free.compute.cpus"])
	e.assertSound()
}
