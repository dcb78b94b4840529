package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/inventory/internal/topology"
)

func operations(g *dag, names ...string) (steps []step) {
	for _, name := range names {
		steps = append(steps, g.add(&topology.Step{Kind: topology.Operate, Name: name}))
	}
	return steps
}

func TestTheWeakestEdgeOfACycleGivesWay(t *testing.T) {
	g := newDAG()
	s := operations(g, "a", "b", "c")
	g.sequence(s[2], s[1], hard)
	g.sequence(s[1], s[0], rolling)
	g.sequence(s[0], s[2], courtesy)
	order, err := g.sorted()
	require.NoError(t, err)
	require.Equal(t, []step{never, s[2], s[1], s[0]}, order)
}

func TestAHardCycleIsPrintedWithoutWhatOnlyLeadsToIt(t *testing.T) {
	g := newDAG()
	s := operations(g, "bystander", "hen", "egg")
	g.sequence(s[1], s[0], hard)
	g.sequence(s[1], s[2], hard)
	g.sequence(s[2], s[1], hard)
	_, err := g.sorted()
	require.ErrorContains(t, err, "hen\n  egg\n  hen")
	require.NotContains(t, err.Error(), "bystander")
}

func TestWhatNeedsTheImpossibleIsLeftForLater(t *testing.T) {
	g := newDAG()
	s := operations(g, "blocked", "follower", "polite")
	g.sequence(never, s[0], hard)
	g.sequence(s[0], s[1], hard)
	g.sequence(s[0], s[2], courtesy)
	order, err := g.sorted()
	require.NoError(t, err)
	kept, left := g.reduce(order, func(*topology.Step) bool { return true })
	require.Equal(t, []topology.Step{{Kind: topology.Operate, Name: "polite"}}, kept)
	require.Len(t, left, 2)
}

func TestReducingKeepsTheOrderOfOperations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, before := newDAG(), map[step]map[step]bool{}
		for range rapid.IntRange(1, 25).Draw(t, "steps") {
			s := g.add(&topology.Step{Kind: rapid.SampledFrom([]topology.StepKind{topology.Mark, topology.Operate}).Draw(t, "kind")})
			g.steps[s].Retries, before[s] = int(s), map[step]bool{}
			for on := never + 1; on < s; on++ {
				if rapid.IntRange(0, 4).Draw(t, "edge") == 0 {
					g.sequence(on, s, hard)
					before[s][on] = true
					for earlier := range before[on] {
						before[s][earlier] = true
					}
				}
			}
		}
		order, err := g.sorted()
		require.NoError(t, err)
		kept, _ := g.reduce(order, func(*topology.Step) bool { return true })
		reached := make([]map[step]bool, len(kept))
		for n, s := range kept {
			reached[n] = map[step]bool{}
			for _, on := range s.After {
				reached[n][step(kept[on].Retries)] = true
				for earlier := range reached[on] {
					reached[n][earlier] = true
				}
			}
			for other := never + 1; int(other) < len(g.steps); other++ {
				if g.steps[other].Kind == topology.Operate {
					require.Equal(t, before[step(s.Retries)][other], reached[n][other])
				}
			}
		}
	})
}
