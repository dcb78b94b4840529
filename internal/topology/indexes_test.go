package topology

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may choose another
	m.Run()
}

func TestIndexesBehaveAsSets(t *testing.T) {
	some := rapid.SliceOfDistinct(rapid.IntRange(0, 20), rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		a, b := some.Draw(t, "a"), some.Draw(t, "b")
		sum, rest := Of(a).Plus(Of(b)), Of(a).Minus(Of(b))
		for index := range 22 {
			require.Equal(t, slices.Contains(a, index) || slices.Contains(b, index), sum.Has(index))
			require.Equal(t, slices.Contains(a, index) && !slices.Contains(b, index), rest.Has(index))
		}
		require.Equal(t, Of(slices.Collect(rest.All())), rest, "ranges are ordered and do not touch")
	})
}

func TestResizingDropsTheHighestAndTakesTheLowestFree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := slices.Sorted(slices.Values(rapid.SliceOfDistinct(rapid.IntRange(0, 20), rapid.ID).Draw(t, "had")))
		had, count := Of(want), rapid.IntRange(0, 25).Draw(t, "count")
		for free := 0; len(want) < count; free++ {
			if !had.Has(free) {
				want = append(want, free)
			}
		}
		require.Equal(t, Of(want[:count]), had.Resize(count))
	})
}
