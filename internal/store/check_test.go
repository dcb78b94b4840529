package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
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
		"SET app.key = host.key":                          {"addresses", "ranges", "relationships", "values"},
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

func TestChangesThatCrossLeaveTheGraphSound(t *testing.T) {
	const services, rounds = 6, 15
	e := newEstate(t)
	var made []*topology.Instance
	var mutex sync.Mutex
	var group sync.WaitGroup
	for n := range services {
		service, random := fmt.Sprint("s", n), rand.New(rand.NewPCG(1, uint64(n)))
		group.Go(func() {
			var own []*topology.Instance
			for index := range rounds {
				i := e.host(service, index, 1)
				c := topology.Commit{Create: these(i)}
				mutex.Lock()
				for range min(len(made), 3) {
					c.Link = append(c.Link, hosting(i, made[len(made)-1-random.IntN(min(len(made), 8))], 0.3))
				}
				mutex.Unlock()
				if len(own) > 1 {
					c.Delete = own[:1]
				}
				if err := e.try(service, c); errors.Is(err, ErrConflict) || !assert.NoError(t, err) {
					continue
				}
				own = append(own[len(c.Delete):], i)
				mutex.Lock()
				made = append(made, i)
				mutex.Unlock()
			}
		})
	}
	group.Wait()
	assert.Greater(t, len(made), 3)
	e.assertSound()
}
