package topology

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAddressesAreReadAsTheyArePrinted(t *testing.T) {
	for text, want := range map[string]Address{
		"shop/web[2]":          {"shop", "web", 2},
		"shop/db[0]/engine[1]": {"shop", "db[0]/engine", 1},
		"my shop/a.b-c[10]":    {"my shop", "a.b-c", 10},
	} {
		got, err := ParseAddress(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, text, got.String())
	}
	short, err := ParseAddress("shop/web")
	require.NoError(t, err)
	require.Equal(t, Address{"shop", "web", 0}, short)
}

func TestWhatIsNoAddressIsRefused(t *testing.T) {
	for _, text := range []string{"", "shop", "shop/", "/web[0]", "shop/web[-1]", "shop/web[x]", "shop/web[1", "shop/[1]", "shop/web[99999999999]"} {
		_, err := ParseAddress(text)
		require.Error(t, err, text)
	}
}

func TestAnInnerAddressKnowsWhatItIsInside(t *testing.T) {
	inner := Address{"wan", "site[3]/edge[1]/router", 0}
	outer, nested := inner.Outer()
	require.True(t, nested)
	require.Equal(t, Address{"wan", "site[3]/edge", 1}, outer)
	require.Equal(t, Address{"wan", "site", 3}, inner.Outermost())
	require.True(t, inner.Path.Inside(inner.Outermost()))
	require.False(t, inner.Path.Inside(Address{"wan", "site", 30}))
	require.Equal(t, inner.Path, outer.Inner("router"))
}
