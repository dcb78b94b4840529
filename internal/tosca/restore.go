package tosca

import "errors"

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

// Restore gives each stored value the type of its definition; see DataType.Restore.
func Restore(definitions map[string]*Property, stored Values) Values {
	t := DataType{Properties: definitions}
	restored := make(Values, len(stored))
	for name, v := range stored {
		restored[name] = t.typeWithin(name).Restore(v)
	}
	return restored
}

// RestoreJSON is Restore for what Values.MarshalJSON wrote. Empty text holds no values.
func RestoreJSON(definitions map[string]*Property, stored string) (Values, error) {
	if stored == "" || stored == "{}" {
		return nil, nil
	}
	var v Value
	if err := v.UnmarshalJSON([]byte(stored)); err != nil {
		return nil, err
	}
	if v.kind != Map {
		return nil, errors.New("stored values are not a JSON object")
	}
	t := DataType{Properties: definitions}
	for name, field := range v.nested.fields {
		v.nested.fields[name] = t.typeWithin(name).Restore(field)
	}
	return v.nested.fields, nil
}
