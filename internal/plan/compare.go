package plan

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// same reports whether two values would be stored alike. Stored relationships' values have no types.
func same(a, b tosca.Value) bool {
	if a.IsAbsent() || b.IsAbsent() || !a.IsKnown() || !b.IsKnown() {
		return a.IsAbsent() && b.IsAbsent()
	}
	return a.IsSecret() == b.IsSecret() && (a.Equal(b) || bytes.Equal(a.RevealJSON(), b.RevealJSON()))
}

// differences lists the values that are not the same, under a prefix.
func differences(prefix string, before, after tosca.Values) (changes []topology.ValueChange) {
	for name, v := range after {
		if !same(before[name], v) {
			changes = append(changes, topology.ValueChange{Name: prefix + name, Old: before[name], New: v})
		}
	}
	for name, v := range before {
		if _, ok := after[name]; !ok {
			changes = append(changes, topology.ValueChange{Name: prefix + name, Old: v})
		}
	}
	slices.SortFunc(changes, func(a, b topology.ValueChange) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

func sameValues(a, b tosca.Values) bool { return maps.EqualFunc(a, b, same) }

func sameHoldings(a, b topology.Holdings) bool {
	return sameValues(a.Properties, b.Properties) && sameValues(a.Attributes, b.Attributes)
}

func sameRelationship(a, b *topology.Relationship) bool {
	return a.Index == b.Index && a.Assignment == b.Assignment && a.Flags == b.Flags && maps.Equal(a.Allocation, b.Allocation) &&
		sameHoldings(a.Holdings, b.Holdings) && sameValues(a.Applied, b.Applied)
}

func sameInstance(a, b *topology.Instance) bool {
	return a.Address == b.Address && a.Shape.Digest == b.Shape.Digest && a.State == b.State && a.Flags == b.Flags &&
		sameHoldings(a.Holdings, b.Holdings) && sameValues(a.Applied, b.Applied) && sameWants(a.Wants, b.Wants) &&
		maps.EqualFunc(a.Capabilities, b.Capabilities, func(x, y *topology.Capability) bool {
			return sameHoldings(x.Holdings, y.Holdings) && slices.Equal(x.Inner, y.Inner)
		})
}

// sameWants passes over why a want is unmet, which changes with every candidate that comes or goes.
func sameWants(a, b []topology.Want) bool {
	count := map[topology.Want]int{}
	for sign, wants := range map[int][]topology.Want{1: a, -1: b} {
		for _, w := range wants {
			if w.Kind != topology.Misfit {
				w.Reason = ""
			}
			count[w] += sign
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Values(count)), func(n int) bool { return n != 0 })
}
