package orchestrate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
)

// TestRandomChangesAtOnce cannot say which changes are accepted, but once there is room for all,
// every service must have mended itself and the world must agree with the store.
func TestRandomChangesAtOnce(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			servers := []*server{b.start("a"), b.start("b")}
			s := servers[0]
			s.deployEstate()
			var clients sync.WaitGroup
			for n, service := range []string{"shop", "shop", "data", "pool"} {
				random := rand.New(rand.NewPCG(uint64(seed), uint64(n)))
				clients.Go(func() {
					for range 5 {
						servers[n%2].attempt(randomRequest(random, service))
					}
				})
			}
			clients.Wait()
			s.do(scaling("pool", "host", 4))
			s.do(scaling("data", "db", 3))
			s.quiet()

			m := &model{server: s, world: newWorld(), flavour: "first", nodes: map[string][]int{}}
			m.world.overlapping = true
			for _, service := range estate {
				for _, i := range s.instances(service) {
					node := service + "/" + string(i.Address.Path)
					m.nodes[node] = append(m.nodes[node], i.Address.Index)
				}
			}
			require.Len(t, m.nodes["data/db"], 3)
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(b.journal())
				}
			})
			m.compare()
		})
	}
}

func randomRequest(random *rand.Rand, service string) *topology.Request {
	node := map[string]topology.NodePath{"shop": "web", "data": "db", "pool": "host"}[service]
	request := scaling(service, node, random.IntN(4))
	switch choice := random.IntN(5); {
	case choice == 0:
		request = &topology.Request{Verb: topology.Heal, Service: service, Address: topology.Address{Service: service, Path: node}}
	case choice == 1 && service != "shop":
		inputs := topology.Inputs{Texts: map[string]string{pick(random, []string{"flavour", "image"}): fmt.Sprint(random.Int())}}
		request = &topology.Request{Verb: topology.Update, Service: service, Inputs: inputs, Consent: true}
	}
	request.Evict = true
	return request
}

// attempt allows a request to be refused, at once or at its turn, but not to fail.
func (s *server) attempt(request *topology.Request) {
	change, err := s.Submit(s.Context(), request, Options{})
	s.Logf("%s: %v", describeRequest(request), err)
	if _, refused := errors.AsType[*topology.Refusal](err); refused || !assert.NoError(s, err) {
		return
	}
	if run, err := s.Wait(s.Context(), change.Run.ID, patience); assert.NoError(s, err) && run.Code == "" {
		assert.Equal(s, topology.RunSucceeded, run.State, "%s: %s", describeRequest(request), run.Error)
	}
}
