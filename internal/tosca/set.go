package tosca

import (
	"encoding/binary"
	"math"
	"slices"
)

// valueSet finds equal values without comparing every pair.
type valueSet struct {
	members []Value
	byKey   map[string][]Value
	keyless []Value
}

func setOf(members []Value) *valueSet {
	s := &valueSet{byKey: make(map[string][]Value, len(members))}
	for _, member := range members {
		s.add(member)
	}
	return s
}

// set is the members of a list or a map. It is made once, since one clause tests many values.
func (v Value) set() *valueSet {
	s := v.nested.set.Load()
	if s == nil {
		s = setOf(v.members())
		v.nested.set.Store(s)
	}
	return s
}

func (s *valueSet) add(v Value) {
	s.members = append(s.members, v)
	if key, ok := v.appendKey(nil); ok {
		s.byKey[string(key)] = append(s.byKey[string(key)], v)
	} else {
		s.keyless = append(s.keyless, v)
	}
}

func (s *valueSet) has(v Value) bool {
	if key, ok := v.appendKey(nil); ok {
		return slices.ContainsFunc(s.byKey[string(key)], v.Equal) || slices.ContainsFunc(s.keyless, v.Equal)
	}
	return slices.ContainsFunc(s.members, v.Equal)
}

// appendKey writes what any two equal values that have keys share. Scalars, versions, timestamps and
// bytes have none, because they equal texts of many spellings.
func (v Value) appendKey(out []byte) (_ []byte, ok bool) {
	switch v.kind {
	case Null, Boolean:
		return append(out, byte(v.bits)), true
	case Integer, Float:
		n, _ := v.Number()
		return binary.AppendUvarint(out, math.Float64bits(math.Abs(n))), true // -0 equals 0
	case String:
		return appendSized(out, v.text), true
	case List, Map:
		for _, name := range sortedKeys(v.Fields()) {
			out = appendSized(out, name)
		}
		for _, member := range v.members() {
			if out, ok = member.appendKey(out); !ok {
				return nil, false
			}
		}
		return out, true
	default:
		return nil, false
	}
}
