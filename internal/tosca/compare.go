package tosca

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// Equal compares by TOSCA type and ignores the secret mark. An unknown value equals nothing.
func (v Value) Equal(w Value) bool {
	if !v.IsKnown() || !w.IsKnown() {
		return false
	}
	if v.kind == w.kind {
		switch v.kind {
		case List:
			return slices.EqualFunc(v.Entries(), w.Entries(), Value.Equal)
		case Map:
			return v.Fields().Equal(w.Fields())
		default:
			if v.bits == w.bits && v.text == w.text {
				return true
			}
		}
	}
	order, ok := v.Compare(w)
	return ok && order == 0
}

// Equal reports whether both have the same names, with equal values.
func (vs Values) Equal(ws Values) bool { return maps.EqualFunc(vs, ws, Value.Equal) }

// Compare orders two values by TOSCA type, and reports whether they have an order. Text is read as
// the scalar, version or timestamp that it is compared with; a bare number beside a scalar is in
// the canonical unit.
func (v Value) Compare(w Value) (int, bool) {
	if v.kind == Integer && w.kind == Integer {
		return cmp.Compare(int64(v.bits), int64(w.bits)), true
	}
	if like, ok := w.Like(v); ok {
		w = like
	} else if v, ok = v.Like(w); !ok {
		return 0, false
	}
	if a, ok := v.Number(); ok {
		b, _ := w.Number()
		return cmp.Compare(a, b), !math.IsNaN(a) && !math.IsNaN(b)
	}
	return strings.Compare(v.SortKey(), w.SortKey()), true
}

// Like reads v so that it compares directly with the model, by Number or by SortKey.
func (v Value) Like(model Value) (Value, bool) {
	numeric := v.kind == Integer || v.kind == Float
	switch model.kind {
	case Integer, Float:
		return v, numeric
	case Scalar:
		if numeric {
			return v, true
		}
		return model.units.convert(v)
	case Version, Timestamp, Bytes:
		if v.kind == String || numeric && model.kind == Version {
			like, err := readText(model.kind, v.Reveal(), true)
			return like, err == nil
		}
		return v, v.kind == model.kind
	case String:
		return v, v.kind == String
	default:
		return v, false
	}
}

// SortKey is text that sorts as a string, a version or a timestamp does. It reveals a secret.
func (v Value) SortKey() string {
	key := v.text
	switch v.kind {
	case Version:
		key, _ = versionKey(v.text, true)
	case Timestamp:
		key, _ = timestampKey(v.text, true)
	default:
	}
	return key
}
