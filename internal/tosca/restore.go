package tosca

import (
	"errors"
	"math"
)

// Restore gives a stored value its type back. It adds no default and never fails: what does not
// fit the type stays as it is. The Mask becomes a secret, and null an unknown value wherever the
// type has no null.
func (t *DataType) Restore(v Value) Value {
	switch {
	case v.kind == String && v.text == Mask:
		return v.AsSecret()
	case v.nested != nil:
		restored, _ := v.mapEntries(func(key, entry Value) (Value, error) {
			return t.typeWithin(key.text).Restore(entry), nil
		})
		return restored
	case t == nil || t.Kind == Absent || t.Kind == Null || v.kind == Absent:
		return v
	case v.kind == Null:
		return Unknown()
	}
	if restored, err := t.readSimple(v, true); err == nil {
		return restored.secretIf(v.IsSecret())
	}
	return v
}

func (t *DataType) typeWithin(key string) *DataType {
	if t == nil {
		return nil
	}
	if p := t.Properties[key]; p != nil {
		return p.Type
	}
	return t.Entry
}

// Restore gives each stored value, in place, the type of its definition; see DataType.Restore.
func (vs Values) Restore(definitions map[string]*Property) {
	t := DataType{Properties: definitions}
	for name, v := range vs {
		vs[name] = t.typeWithin(name).Restore(v)
	}
}

// ParseStored reads what Values.MarshalJSON wrote, with no types yet. Empty text holds no values.
func ParseStored(stored string) (Values, error) {
	if stored == "" || stored == "{}" {
		return nil, nil
	}
	// The maps that hold a value may take it past MaxDepth.
	v, err := parseJSON(stored, math.MaxInt)
	if err == nil && v.kind != Map {
		err = errors.New("stored values are not a JSON object")
	}
	return v.Fields(), err
}
