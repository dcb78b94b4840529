package matcher

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// fleet has a host of that size in each of the zones, which are one letter each.
func fleet(tb testing.TB, zones string, cpus float64) *world {
	w := newWorld(tb)
	for _, zone := range zones {
		w.host(string(zone), cpus)
	}
	return w
}

func (w *world) replicas(n int, cpus float64, policy *Policy) *world {
	r := requirement(nil)
	for range n {
		w.ask(r, cpus).Policy = policy
	}
	return w
}

func TestPolicies(t *testing.T) {
	busy := fleet(t, "aaa", 9)
	busy.pool.Planned[0].Dependents = 2
	assert.Equal(t, "1 2 1 2 0", busy.replicas(5, 0, nil).placed(), "spread")
	assert.Equal(t, "0 0 1", fleet(t, "aaa", 2).replicas(3, 1, &Policy{Pack: true}).placed(), "pack")
	assert.Equal(t, "0 2 !", fleet(t, "aabb", 9).replicas(3, 0, &Policy{Apart: "zone"}).placed(), "apart")
	assert.Equal(t, "1 2", fleet(t, "abb", 1).replicas(2, 1, &Policy{Together: "zone"}).placed(), "together")
	assert.Equal(t, "0 0", fleet(t, "ab", 2).replicas(2, 1, &Policy{Together: "address"}).placed(), "on one host")
	assert.Equal(t, "1 2", fleet(t, "abb", 9).replicas(2, 0, &Policy{Together: "zone", Apart: "address"}).placed(), "both")

	grown := fleet(t, "aab", 9)
	assert.Equal(t, "2", grown.replicas(1, 0, &Policy{Apart: "zone", Placed: grown.pool.Planned[:1]}).placed())
	grown = fleet(t, "abb", 9)
	assert.Equal(t, "1", grown.replicas(1, 0, &Policy{Together: "zone", Placed: grown.pool.Planned[2:]}).placed())
}

func TestMandatoryDemandsMoveAsideButAreNotDisplaced(t *testing.T) {
	w := fleet(t, "ab", 1)
	w.ask(requirement(inZone("a")), 1).Optional = true
	w.ask(requirement(inZone("b")), 1).Optional = true
	w.ask(requirement(nil), 1)
	assert.Equal(t, "0 ! 1", w.placed())
}

func TestFractionsFillAHostExactly(t *testing.T) {
	assert.Equal(t, "0 0 0 !", fleet(t, "a", 0.3).replicas(4, 0.1, nil).placed())
}

func TestWhatThePlanFreesAndTakesCounts(t *testing.T) {
	w := fleet(t, "ab", 1).replicas(2, 1, nil)
	w.pool.Planned[1].Capabilities["compute"].Allocated = map[string]float64{"cpus": 1}
	one := func(host int) []*topology.Relationship {
		return []*topology.Relationship{{Target: w.pool.Planned[host].End(), Capability: "compute", Allocation: map[string]float64{"cpus": 1}}}
	}
	w.request.Taken, w.request.Freed = one(0), one(1)
	assert.Equal(t, "1 !", w.placed())
}

func TestAssignmentsOfOneNameDifferWhereTheyCan(t *testing.T) {
	w := fleet(t, "ab", 9)
	w.pool.Planned[1].Dependents = 50
	first := w.ask(requirement(nil), 0)
	w.ask(requirement(nil), 0).Source = first.Source
	w.ask(requirement(nil), 0).Source = first.Source
	assert.Equal(t, "0 1 0", w.placed())
}

func TestAnInstanceNeverServesItself(t *testing.T) {
	w := fleet(t, "ab", 1).replicas(2, 1, nil)
	w.demands[0].Source, w.demands[1].Source = w.pool.Planned[0], w.pool.Planned[1]
	assert.Equal(t, "1 0", w.placed())
}

func TestAFilterWaitsForWhatIsNotKnown(t *testing.T) {
	w := fleet(t, "ab", 9)
	w.pool.Planned[0].Properties["zone"] = tosca.Unknown()
	sameZone := requirement(tosca.Call("equal", property("SELF TARGET zone"), property("SELF SOURCE zone")))
	for _, zone := range []tosca.Value{tosca.StringValue("b"), tosca.StringValue("a"), tosca.Unknown()} {
		w.ask(sameZone, 0).Source.Properties["zone"] = zone
	}
	assert.Equal(t, "1 ? ?", w.placed())
}

func TestAnOptionalDemandLeavesRoomForOneThatWaitsOnThisRound(t *testing.T) {
	w := fleet(t, "a", 1)
	w.ask(requirement(nil), 1).Optional = true
	w.ask(requirement(tosca.Call("equal", property("SELF TARGET zone"), property("SELF SOURCE zone"))), 1).Source.Properties["zone"] = tosca.Unknown()
	assert.Equal(t, "0 ?", w.placed(), "nothing that is placed now can end the wait")
	w.ask(requirement(nil), 0)
	assert.Equal(t, "? ? 0", w.placed())
}

func TestAFilterMayDifferForEachRelationship(t *testing.T) {
	w := fleet(t, "abc", 9)
	twice := tosca.Call("product", tosca.Call("relationship_index"), tosca.Literal(tosca.IntValue(2)))
	w.ask(requirement(tosca.Call("equal", property("SELF TARGET number"), twice)), 0).Count = 2
	assert.Equal(t, "0+2", w.placed())
}

func TestAllTakesEveryMatchThatItHoldsOrHasRoomFor(t *testing.T) {
	w := fleet(t, "aaab", 1)
	for _, full := range w.pool.Planned[:2] {
		full.Capabilities["compute"].Allocated = map[string]float64{"cpus": 1}
	}
	d := w.ask(requirement(inZone("a")), 1)
	d.All, d.Held = true, []string{w.pool.Planned[1].ID}
	assert.Equal(t, "1+2", w.placed())
}

func TestAMappedCapabilityIsAllocatedInside(t *testing.T) {
	w := fleet(t, "abb", 1)
	outer, inner := w.pool.Planned[0], w.pool.Planned[1:]
	w.pool.Planned = w.pool.Planned[:1]
	outer.Capabilities["compute"] = &topology.Capability{Inner: []string{inner[0].ID, inner[1].ID}, InnerName: "compute"}
	inner[0].Outer = outer.ID
	r := requirement(inZone("a"))
	for _, cpus := range []float64{1, 1, 1, 0} {
		w.ask(r, cpus)
	}
	assert.Equal(t, "1 2 ! 0", w.placed())
	target, misfit, err := Fits(w, w.demands[0], inner[0])
	require.NoError(t, err)
	assert.Empty(t, misfit)
	assert.Equal(t, Target{inner[0], "compute", map[string]float64{"cpus": 1}}, target)
}

func TestTypesOfOneNameMustAgreeOnWhatIsMandatory(t *testing.T) {
	for want, change := range map[string]func(asked, offered *tosca.NodeType){
		"":                                      func(asked, _ *tosca.NodeType) { asked.Properties["rack"] = typed("string") },
		"offers the property rack (string) as":  func(asked, _ *tosca.NodeType) { asked.Properties["rack"] = mandatory("string") },
		"offers the property zone (integer) as": func(asked, _ *tosca.NodeType) { asked.Properties["zone"] = mandatory("integer") },
		"has a value for zone":                  func(asked, _ *tosca.NodeType) { asked.Properties["zone"] = mandatory("string") },
		"is of type Machine":                    func(_, offered *tosca.NodeType) { offered.Profile = "another" },
		"does not keep its capability compute for external sources": func(_, offered *tosca.NodeType) {
			offered.Capabilities["compute"].Only = tosca.DirectiveExternal
		},
		"has App among the valid_source_node_types": func(_, offered *tosca.NodeType) {
			offered.Capabilities["compute"].ValidSources = []tosca.TypeID{{Name: "Database"}}
		},
	} {
		w, r, offered := newWorld(t), requirement(nil), machineType()
		r.NodeType = machineType()
		change(r.NodeType, offered)
		_, misfit, err := Fits(w, w.ask(r, 0), w.add("vm", offered))
		require.NoError(t, err)
		assert.Contains(t, misfit, want)
		assert.Equal(t, want == "", misfit == "")
	}
}

func mandatory(name string) *tosca.Property {
	return &tosca.Property{Type: tosca.Builtin(name), Required: true}
}

func TestARefusalCountsWhoFellWhere(t *testing.T) {
	w := fleet(t, "abbb", 2)
	w.host("b", 4)
	large := tosca.Call("greater_than", property("SELF TARGET number"), tosca.Literal(tosca.IntValue(1)))
	r := requirement(tosca.Call("and", tosca.Call("equal", property("SELF TARGET zone"), property("SELF SOURCE zone")), large))
	for range 2 {
		w.ask(r, 3).Source.Properties["zone"] = tosca.StringValue("b")
	}
	assert.EqualError(t, w.place()[1].Failure, `the requirement host of s/app[1] cannot be met: it has no match
  fell  left  test
     0     5  has a capability of type Hosting, in this service
     1     4  {$equal: [{$get_property: [SELF, TARGET, zone]}, {$get_property: [SELF, SOURCE, zone]}]}, here {$equal: [{$get_property: [SELF, TARGET, zone]}, b]}
     1     3  {$greater_than: [{$get_property: [SELF, TARGET, number]}, 1]}
     2     1  has room for the allocation {cpus: 3.0}
     1     0  still has room for cpus once the plan's other requirements have theirs
  nearest:
    s/vm[2]: compute.cpus has 2.0 free
    s/vm[3]: compute.cpus has 2.0 free
    s/vm[1]: number is 1`)
}

func TestReplicasAreRefusedOnce(t *testing.T) {
	w := fleet(t, "aab", 1).replicas(5, 1, &Policy{Apart: "zone"})
	w.ask(requirement(inZone("c")), 0)
	var failures []error
	for _, p := range w.place()[2:] {
		failures = append(failures, p.Failure)
	}
	condensed := Condense(failures)
	require.Len(t, condensed, 2)
	assert.EqualError(t, condensed[0], `the requirement host of s/app[2] cannot be met: it has no match (and likewise for 2 more)
  fell  left  test
     0     3  has a capability of type Hosting, in this service
     0     3  has a value for zone, which its placement policy names
     0     3  has room for the allocation {cpus: 1.0}
     2     1  still has room for cpus once the plan's other requirements have theirs
     1     0  differs in zone from the other targets that its placement policy keeps apart`)
}

func TestABadPatternIsAnErrorEvenWithNoCandidate(t *testing.T) {
	w := newWorld(t)
	d := w.ask(requirement(tosca.Call("matches", property("SELF TARGET zone"), property("SELF SOURCE zone"))), 0)
	d.Source.Properties["zone"] = tosca.StringValue("(")
	_, err := Place(t.Context(), nil, Request{Demands: w.demands, Graph: w})
	require.ErrorIs(t, err, tosca.ErrPattern)
}

func TestASearchThatStopsDoesNotClaimAProof(t *testing.T) {
	// Even sizes cannot fill hosts of odd sizes, which counting does not see.
	w, total := newWorld(t), 0.0
	for n := range 12 {
		total += float64(61 + 2*n)
		w.host("a", float64(61+2*n))
	}
	for size := 2.0; total > 6; size = min(size+2, total) {
		w.ask(requirement(nil), size)
		total -= size
	}
	placements := w.place()
	failed := slices.IndexFunc(placements, func(p Placement) bool { return p.Failure != nil })
	require.GreaterOrEqual(t, failed, 0)
	refusal, _ := errors.AsType[*Refusal](placements[failed].Failure)
	assert.False(t, refusal.Proven)
	assert.Contains(t, refusal.Summary, "One may exist")
}

// wish is a demand in the form that brute force reads.
type wish struct {
	hosts []int
	cpus  float64
	count int
	apart bool
}

// solvable tries everything.
func solvable(wishes []wish, free []float64, zones []string, used map[string]bool, from, have int) bool {
	if len(wishes) == 0 {
		return true
	}
	w := wishes[0]
	if have == w.count {
		return solvable(wishes[1:], free, zones, used, 0, 0)
	}
	for at := from; at < len(w.hosts); at++ {
		h := w.hosts[at]
		if free[h] < w.cpus || w.apart && used[zones[h]] {
			continue
		}
		was := used[zones[h]]
		free[h], used[zones[h]] = free[h]-w.cpus, was || w.apart
		found := solvable(wishes, free, zones, used, at+1, have+1)
		if free[h], used[zones[h]] = free[h]+w.cpus, was; found {
			return true
		}
	}
	return false
}

func TestAPlacementIsFoundWheneverOneExists(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(6000) {
		random, largest := rand.New(rand.NewPCG(seed, 0)), 1+int(seed%3)
		w, policy := newWorld(t), &Policy{Apart: "zone"}
		var free []float64
		var zones []string
		for range 3 + random.IntN(4) {
			free, zones = append(free, float64(1+random.IntN(2*largest))), append(zones, string(rune('a'+random.IntN(4))))
			w.host(zones[len(zones)-1], free[len(free)-1])
		}
		var wishes []wish
		for range 2 + random.IntN(3) {
			next := wish{
				hosts: random.Perm(len(free))[:2+random.IntN(len(free)-1)], cpus: float64(1 + random.IntN(largest)),
				count: 1 + random.IntN(5)/4, apart: seed%2 == 0 && random.IntN(3) == 0,
			}
			r := requirement(oneOf(next.hosts...))
			for range 1 + random.IntN(2) {
				d := w.ask(r, next.cpus)
				if d.Count = next.count; next.apart {
					d.Policy = policy
				}
				wishes = append(wishes, next)
			}
		}
		want := solvable(wishes, free, zones, map[string]bool{}, 0, 0)
		outcomes[want]++
		require.Equal(t, want, checkSound(t, w.place(), wishes, free, zones), "seed %d", seed)
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 1000)
}

// checkSound reports whether all the wishes are met.
func checkSound(t *testing.T, placements []Placement, wishes []wish, free []float64, zones []string) (complete bool) {
	t.Helper()
	complete, used := true, map[string]bool{}
	for n, p := range placements {
		taken := map[int]bool{}
		for _, target := range p.Targets {
			h := target.Instance.Address.Index
			free[h] -= wishes[n].cpus
			require.True(t, slices.Contains(wishes[n].hosts, h) && !taken[h] && free[h] >= 0 && (!wishes[n].apart || !used[zones[h]]))
			taken[h], used[zones[h]] = true, used[zones[h]] || wishes[n].apart
		}
		require.Equal(t, p.Failure == nil, len(p.Targets) == wishes[n].count)
		if refusal, refused := errors.AsType[*Refusal](p.Failure); refused {
			complete = false
			require.True(t, refusal.Proven)
		}
	}
	return complete
}

func TestEachReplicaFindsItsOwnAmongMany(t *testing.T) {
	w := fleet(t, strings.Repeat("a", 2*fewPlanned), 1)
	w.pool.Planned[2].Properties["number"] = tosca.Unknown()
	r := requirement(tosca.Call("equal", tosca.Call("node_index"), property("SELF TARGET number")))
	for range 4 {
		w.ask(r, 0)
	}
	assert.Equal(t, "0 1 ? 3", w.placed())
}

func TestACandidateThatDependsOnTheSourceComesLast(t *testing.T) {
	for optional, alone := range map[bool]string{false: "1 0", true: "! 0"} {
		for zones, want := range map[string]string{"aaa": "2 0", "aa": alone} {
			w := fleet(t, zones, 1)
			dangling, named := w.ask(requirement(nil), 0), w.ask(requirement(nil), 0)
			dangling.Source, dangling.Optional = w.pool.Planned[0], optional
			named.Source, named.Requirement.Node, named.Pools = w.pool.Planned[1], "vm", []*Pool{{Planned: w.pool.Planned[:1]}}
			assert.Equal(t, want, w.placed())
		}
	}
}
