package matcher

import (
	"maps"
	"slices"
)

func sortedKeys[M ~map[string]V, V any](m M) []string {
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}
