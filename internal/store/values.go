package store

import (
	"maps"

	"example.com/inventory/internal/tosca"
)

// secrets are the values of one node or relationship that hold a secret, by the group that each is
// in: its properties, its attributes, and so on. They are stored sealed, beside the masked JSON of
// each group.
type secrets tosca.Values

// mask returns a group's JSON, which is empty if the group is, and keeps the values that it masks.
// Values that are not yet known are left out.
func (s *secrets) mask(group string, values tosca.Values) string {
	var kept tosca.Values
	values = known(values)
	for name, v := range values {
		if v.IsSecret() {
			if kept == nil {
				kept = tosca.Values{}
			}
			kept[name] = v
		}
	}
	if kept != nil {
		if *s == nil {
			*s = secrets{}
		}
		(*s)[group] = tosca.MapValue(kept)
	}
	if len(values) == 0 {
		return ""
	}
	return string(values.AppendJSON(make([]byte, 0, 128)))
}

// restore undoes mask.
func (s secrets) restore(group, masked string, definitions map[string]*tosca.Property) (tosca.Values, error) {
	values, err := tosca.ParseStored(masked)
	return s.unmask(group, values, definitions), err
}

// unmask gives parsed values their secrets and their types back, in place.
func (s secrets) unmask(group string, values tosca.Values, definitions map[string]*tosca.Property) tosca.Values {
	if values != nil {
		maps.Copy(values, s[group].Fields())
		values.Restore(definitions)
	}
	return values
}

func known(values tosca.Values) tosca.Values {
	unstored := func(_ string, v tosca.Value) bool { return !v.IsKnown() || v.IsAbsent() }
	for name, v := range values {
		if unstored(name, v) {
			values = maps.Clone(values)
			maps.DeleteFunc(values, unstored)
			break
		}
	}
	return values
}

// sealSecrets returns nil if there are none.
func (e *Env) sealSecrets(s secrets) ([]byte, error) {
	if len(s) == 0 {
		return nil, nil
	}
	plain, err := tosca.MapValue(tosca.Values(s)).MarshalBinary()
	if err != nil {
		return nil, err
	}
	return e.seal(plain)
}

func (e *Env) unsealSecrets(sealed []byte) (secrets, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	plain, err := e.unseal(sealed)
	if err != nil {
		return nil, err
	}
	var all tosca.Value
	err = all.UnmarshalBinary(plain)
	return secrets(all.Fields()), err
}

// encodeValues gives the stored form of values that have no types: masked JSON, and sealed secrets.
func (e *Env) encodeValues(values tosca.Values) (masked string, sealed []byte, err error) {
	var s secrets
	masked = s.mask("values", values)
	sealed, err = e.sealSecrets(s)
	return masked, sealed, err
}

func (e *Env) decodeValues(masked string, sealed []byte) (tosca.Values, error) {
	s, err := e.unsealSecrets(sealed)
	if err != nil {
		return nil, err
	}
	return s.restore("values", masked, nil)
}

// orNull makes what is empty a null, so that no property is stored for it.
func orNull[T string | []byte](value T) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

func setUnlessEmpty[T string | []byte](p params, key string, value T) {
	if len(value) > 0 {
		p[key] = value
	}
}

// withoutNulls shortens a map from which a node or a relationship is made whole.
func withoutNulls(p params) params {
	maps.DeleteFunc(p, func(_ string, value any) bool { return value == nil })
	return p
}
