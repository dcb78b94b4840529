package ingest

import (
	"maps"
)

// cloned copies a map, and is never nil.
func cloned[M ~map[string]V, V any](m M) M {
	clone := make(M, len(m))
	maps.Copy(clone, m)
	return clone
}

// copied is cloned, with the effort counted.
func copied[V any](l *loader, m map[string]V) map[string]V {
	l.spend(len(m) + 4)
	return cloned(m)
}

// union joins maps; of two entries with one name the later wins.
func union[V any](all ...map[string]V) map[string]V {
	joined := map[string]V{}
	for _, m := range all {
		maps.Copy(joined, m)
	}
	return joined
}

// keepRefined is fresh, with each entry of current that differs from the original.
func keepRefined[T any](fresh, current, original map[string]*T) map[string]*T {
	merged := cloned(fresh)
	for name, entry := range current {
		if entry != original[name] {
			merged[name] = entry
		}
	}
	return merged
}
