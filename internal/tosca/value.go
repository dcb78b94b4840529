package tosca

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
)

// Kind is the built-in type that a value has, or that a data type derives from.
type Kind uint8

// The kinds of value. Absent is the zero Value; as a DataType's kind it admits any value.
// The numbers are stored, so new kinds go last.
const (
	Absent Kind = iota
	Null
	Boolean
	Integer
	Float
	String
	Bytes
	Timestamp
	Version
	Scalar
	List
	Map
)

var kindNames = [...]string{
	"any", "nil", "boolean", "integer", "float", "string", "bytes", "timestamp", "version", "scalar", "list", "map",
}

// String is the name of the built-in type.
func (k Kind) String() string { return kindNames[k] }

// Mask stands for a secret wherever a value is shown.
const Mask = "(secret)"

type marks uint8

const (
	secret marks = 1 << iota
	unknown
	holdsSecret
	holdsUnknown
)

// Value is an immutable TOSCA value. It carries two marks, which everything computed from it
// inherits: secret, and not yet known.
type Value struct {
	kind  Kind
	marks marks
	// bits hold a boolean, an integer, a float, or a scalar's size in its canonical unit.
	bits uint64
	// text is the value as written. A number keeps it only until it is given a type.
	text   string
	units  *Units
	nested *collection
}

type collection struct {
	entries []Value
	fields  Values
	// weight is about the length of the printed form, which shared entries can make far greater
	// than the memory used.
	weight int
	set    atomic.Pointer[valueSet]
}

// Values are named values. An absent value has no entry.
type Values map[string]Value

// Unknown is a value that a step which has yet to run will decide.
func Unknown() Value { return Value{marks: unknown} }

// NullValue is the one value of the type nil.
func NullValue() Value { return Value{kind: Null} }

// BoolValue is a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Boolean, bits: 1}
	}
	return Value{kind: Boolean}
}

// IntValue is an integer.
func IntValue(n int64) Value { return Value{kind: Integer, bits: uint64(n)} }

// FloatValue is a float.
func FloatValue(f float64) Value { return Value{kind: Float, bits: math.Float64bits(f)} }

// StringValue is a string.
func StringValue(s string) Value { return Value{kind: String, text: s} }

// ListValue is a list. It keeps the slice, which the caller must not change afterwards.
func ListValue(entries ...Value) Value {
	v := Value{kind: List, nested: &collection{entries: entries}}
	for _, entry := range entries {
		v.hold(entry, 0)
	}
	return v
}

// MapValue is a map. It keeps its argument, which the caller must not change afterwards.
func MapValue(entries Values) Value {
	v := Value{kind: Map, nested: &collection{fields: entries}}
	for key, entry := range entries {
		v.hold(entry, len(key))
	}
	return v
}

func (v *Value) hold(entry Value, keyLength int) {
	if entry.IsSecret() {
		v.marks |= holdsSecret
	}
	if !entry.IsKnown() {
		v.marks |= holdsUnknown
	}
	v.nested.weight += keyLength + entry.weight()
}

func (v Value) weight() int {
	const least = 8
	if v.nested != nil {
		return least + v.nested.weight
	}
	return least + len(v.text)
}

// Kind is Absent for an unknown value too.
func (v Value) Kind() Kind { return v.kind }

// IsAbsent is false for an unknown value.
func (v Value) IsAbsent() bool { return v.kind == Absent && v.marks&unknown == 0 }

// IsKnown reports whether the value and all inside it are known.
func (v Value) IsKnown() bool { return v.marks&(unknown|holdsUnknown) == 0 }

// IsSecret reports whether the value or anything inside it is secret.
func (v Value) IsSecret() bool { return v.marks&(secret|holdsSecret) != 0 }

// AsSecret marks the value and all inside it.
func (v Value) AsSecret() Value {
	if v.IsAbsent() || v.marks&secret != 0 {
		return v
	}
	if v.nested != nil {
		v, _ = v.mapEntries(func(_, entry Value) (Value, error) { return entry.AsSecret(), nil })
	}
	v.marks |= secret
	return v
}

func (v Value) secretIf(condition bool) Value {
	if condition {
		return v.AsSecret()
	}
	return v
}

// mapEntries rebuilds a list or a map, visiting a map's entries in the order of their keys.
func (v Value) mapEntries(change func(key, entry Value) (Value, error)) (result Value, err error) {
	if v.kind == List {
		entries := make([]Value, len(v.nested.entries))
		for i, entry := range v.nested.entries {
			if entries[i], err = change(IntValue(int64(i)), entry); err != nil {
				return Value{}, err
			}
		}
		result = ListValue(entries...)
	} else {
		fields := make(Values, len(v.nested.fields))
		for _, key := range sortedKeys(v.nested.fields) {
			if fields[key], err = change(StringValue(key), v.nested.fields[key]); err != nil {
				return Value{}, err
			}
		}
		result = MapValue(fields)
	}
	result.marks |= v.marks & secret
	return result, nil
}

func sortedKeys[M ~map[string]V, V any](m M) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// Bool is a boolean's value.
func (v Value) Bool() (b, ok bool) { return v.IsTrue(), v.kind == Boolean }

// IsTrue reports whether the value is the boolean true.
func (v Value) IsTrue() bool { return v.kind == Boolean && v.bits == 1 }

// Int is an integer's value.
func (v Value) Int() (int64, bool) {
	if v.kind != Integer {
		return 0, false
	}
	return int64(v.bits), true
}

// Number is an integer, a float, or a scalar in its canonical unit.
func (v Value) Number() (float64, bool) {
	switch v.kind {
	case Integer:
		return float64(int64(v.bits)), true
	case Float, Scalar:
		return math.Float64frombits(v.bits), true
	default:
		return 0, false
	}
}

// WithNumber is a number of the same kind as v, or a scalar of its units.
func (v Value) WithNumber(n float64) Value {
	result := FloatValue(n)
	switch {
	case v.kind == Scalar:
		result = v.units.Of(n)
	case v.kind == Integer && isWhole(n):
		result = IntValue(int64(n))
	}
	return result.secretIf(v.IsSecret())
}

// Entries are a list's entries. The caller must not change them.
func (v Value) Entries() []Value {
	if v.nested == nil {
		return nil
	}
	return v.nested.entries
}

// Fields are a map's entries. The caller must not change them.
func (v Value) Fields() Values {
	if v.nested == nil {
		return nil
	}
	return v.nested.fields
}

// Dig reaches into nested lists and maps by index or key; what is not there is absent.
func (v Value) Dig(keys ...Value) Value {
	for _, key := range keys {
		switch {
		case v.marks&unknown != 0:
			return v
		case !key.IsKnown():
			return Unknown().secretIf(v.IsSecret() || key.IsSecret())
		case key.IsAbsent():
			return Value{}
		case v.kind == Map:
			v = v.nested.fields[key.Reveal()]
		default:
			i, ok := key.index()
			if !ok || i >= len(v.Entries()) {
				return Value{}
			}
			v = v.nested.entries[i]
		}
		v = v.secretIf(key.IsSecret())
	}
	return v
}

func (v Value) index() (int, bool) {
	if v.kind == String {
		i, err := strconv.Atoi(v.text)
		return i, err == nil && i >= 0
	}
	n, ok := v.Int()
	return int(n), ok && n >= 0
}

// With returns the value with the entry at the nested keys replaced. Lists and maps that are
// missing on the way are made, and an index past the end of a list appends to it.
func (v Value) With(keys []Value, entry Value) Value {
	if len(keys) == 0 {
		return entry
	}
	key, wasSecret := keys[0], v.marks&secret != 0 || keys[0].IsSecret()
	entry = v.Dig(key).With(keys[1:], entry)
	if i, ok := key.index(); ok && (v.kind == List || v.kind != Map && key.kind == Integer) {
		entries := slices.Clone(v.Entries())
		if i < len(entries) {
			entries[i] = entry
		} else {
			entries = append(entries, entry)
		}
		return ListValue(entries...).secretIf(wasSecret)
	}
	fields := make(Values, len(v.Fields())+1)
	maps.Copy(fields, v.Fields())
	fields.Set(key.Reveal(), entry)
	return MapValue(fields).secretIf(wasSecret)
}

// Set stores a value, or removes the name if the value is absent.
func (vs Values) Set(name string, v Value) {
	if v.IsAbsent() {
		delete(vs, name)
	} else {
		vs[name] = v
	}
}

// Secrets returns the text of every secret in the value, for masking it in other text.
func (v Value) Secrets() []string {
	if !v.IsSecret() || v.kind == Absent {
		return nil
	}
	if v.nested == nil {
		return []string{v.Reveal()}
	}
	var texts []string
	for _, entry := range v.members() {
		texts = append(texts, entry.Secrets()...)
	}
	return texts
}

// members are the entries of a list, or the values of a map in the order of their keys.
func (v Value) members() []Value {
	if v.kind != Map {
		return v.Entries()
	}
	values := make([]Value, 0, len(v.nested.fields))
	for _, key := range sortedKeys(v.nested.fields) {
		values = append(values, v.nested.fields[key])
	}
	return values
}
