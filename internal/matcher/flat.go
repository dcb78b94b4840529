package matcher

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The flat form is a second copy of an instance's values, as properties of its node that Cypher can
// compare and index. Its keys begin with one of these.
const (
	propertyPrefix            = "p"
	attributePrefix           = "a"
	capabilityPrefix          = "c"
	capabilityAttributePrefix = "ca"
	freePrefix                = "free"
)

// A list is flat under key[], and a map under key{} with its values in the same order under key[].
// Neither is ever indexed, so neither meets the limit on the size of an indexed value.
const (
	entriesSuffix = "[]"
	keysSuffix    = "{}"
)

const (
	// maxFlatText is how many characters of a string are flat. It keeps them fit for an index.
	maxFlatText = 256
	// maxFlatDepth is how many names deep the properties of complex values are flat.
	maxFlatDepth = 3
)

// Flat is an instance's values by flat key: booleans, numbers, strings, and slices of one of them.
type Flat map[string]any

// IsFlatKey reports whether a key of an instance's node belongs to the flat form.
func IsFlatKey(key string) bool {
	prefix, _, dotted := strings.Cut(key, ".")
	switch prefix {
	case propertyPrefix, attributePrefix, capabilityPrefix, capabilityAttributePrefix, freePrefix:
		return dotted
	default:
		return false
	}
}

// FreeKey is the key of what is left of a capability's numeric property, in its canonical unit.
// Like every flat key, it is safe between backticks.
func FreeKey(capability, property string) string {
	return child(child(freePrefix, capability), property)
}

// child adds a user's name to a key, with all but letters, digits, "_" and "-" percent-encoded.
func child(key, name string) string {
	unsafe := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if !strings.ContainsFunc(name, unsafe) {
		return key + "." + name
	}
	out := []byte(key + ".")
	for _, r := range name {
		if unsafe(r) {
			out = fmt.Appendf(out, "%%%X", string(r))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// ValueKeys are the keys of an attribute, and of the property on which it falls back. The
// capability is empty for the node's own.
func ValueKeys(capability, name string) (attribute, property string) {
	attributes, properties := prefixes(capability)
	return child(attributes, name), child(properties, name)
}

func prefixes(capability string) (attributes, properties string) {
	if capability == "" {
		return attributePrefix, propertyPrefix
	}
	return child(capabilityAttributePrefix, capability), child(capabilityPrefix, capability)
}

// mappedKey is true in place of the free keys of a capability whose capacity inner instances hold.
func mappedKey(capability string) string { return child(freePrefix, capability) }

// Flatten gives an instance's flat form, in which there is no secret or unknown value. The function
// gives what is allocated of a capability, by property and in canonical units.
func Flatten(i *topology.Instance, allocated func(capability string) map[string]float64) Flat {
	f := make(Flat, 24)
	f.addHoldings(i.Shape, "", i.Holdings)
	for name, c := range i.Capabilities {
		f.addHoldings(i.Shape, name, c.Holdings)
		f.AddFree(i, name, allocated(name))
	}
	return f
}

func (f Flat) addHoldings(shape *tosca.Shape, capability string, held topology.Holdings) {
	if len(held.Properties)+len(held.Attributes) > 0 {
		properties, attributes := definitions(shape, capability)
		attributeKey, propertyKey := prefixes(capability)
		f.addAll(propertyKey, held.Properties, properties, nil)
		f.addAll(attributeKey, held.Attributes, attributes, properties)
	}
}

// AddFree adds the keys that follow from what is allocated of one capability.
func (f Flat) AddFree(i *topology.Instance, capability string, allocated map[string]float64) {
	c := i.Capabilities[capability]
	if c == nil {
		return
	}
	if len(c.Inner) > 0 {
		f[mappedKey(capability)] = true
		return
	}
	for property, v := range c.Properties {
		if t := allocatable(i.Shape, capability, property); t != nil {
			if size, ok := visible(t, v).Number(); ok {
				f[FreeKey(capability, property)] = compact(flatValue(tosca.FloatValue(Remaining(size, allocated[property]))))
			}
		}
	}
}

// allocatable is the type of a capability's property if that is a number or a scalar, and else nil.
func allocatable(shape *tosca.Shape, capability, property string) *tosca.DataType {
	if c := shape.Capabilities[capability]; c != nil {
		if t := typeOf(c.Properties[property]); t != nil && (t.Kind == tosca.Integer || t.Kind == tosca.Float || t.Kind == tosca.Scalar) {
			return t
		}
	}
	return nil
}

// Remaining is what is left of a size, without the error that binary arithmetic adds: ten
// allocations of 0.1 leave nothing of 1.
func Remaining(size, allocated float64) float64 {
	left := size - allocated
	if left == math.Trunc(left) || math.IsNaN(left) {
		return left
	}
	scale := math.Pow(10, 11-math.Floor(math.Log10(max(math.Abs(size), math.Abs(allocated)))))
	if scale < 1 || math.IsInf(scale, 0) {
		return left
	}
	return math.Round(left*scale) / scale
}

func (f Flat) addAll(prefix string, values tosca.Values, definitions, fallback map[string]*tosca.Property) {
	for name, v := range values {
		if definition := either(definitions[name], fallback[name]); definition != nil && definition.Type != nil {
			f.add(child(prefix, name), definition.Type, visible(definition.Type, v), 1)
		}
	}
}

func either(first, second *tosca.Property) *tosca.Property {
	if first != nil {
		return first
	}
	return second
}

func typeOf(p *tosca.Property) *tosca.DataType {
	if p == nil {
		return nil
	}
	return p.Type
}

// add adds a value that visible gave.
func (f Flat) add(key string, t *tosca.DataType, v tosca.Value, depth int) {
	switch {
	case v.Kind() != tosca.List && v.Kind() != tosca.Map:
		if flat := flatValue(v); flat != nil {
			f[key] = compact(flat)
		}
	case isComplex(t) && depth < maxFlatDepth:
		f[key+keysSuffix] = sortedKeys(v.Fields())
		for name, field := range v.Fields() {
			f.add(child(key, name), typeOf(t.Properties[name]), field, depth+1)
		}
	case t != nil && !isComplex(t) && isSimple(t.Entry):
		entries := v.Entries()
		if v.Kind() == tosca.Map {
			keys := sortedKeys(v.Fields())
			for _, name := range keys {
				entries = append(entries, v.Fields()[name])
			}
			f[key+keysSuffix] = keys
		}
		f[key+entriesSuffix] = flatValues(entries)
	}
}

func isComplex(t *tosca.DataType) bool { return t != nil && len(t.Properties) > 0 }

// isSimple reports whether the values of a type are flat, each as one property.
func isSimple(t *tosca.DataType) bool {
	return t != nil && t.Kind >= tosca.Boolean && t.Kind <= tosca.Scalar && t.Kind != tosca.Bytes
}

// flatValue is nil for a value that has no flat form.
func flatValue(v tosca.Value) any {
	if n, ok := v.Number(); ok {
		return n + 0 // which is never -0, a number that Cypher puts below 0
	}
	switch v.Kind() {
	case tosca.Boolean:
		return v.IsTrue()
	case tosca.String, tosca.Version, tosca.Timestamp:
		return cutText(v.SortKey())
	default:
		return nil
	}
}

// compact gives a whole number as an integer, which Neo4j stores in half the room and compares alike.
func compact(flat any) any {
	if n, isNumber := flat.(float64); isNumber && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
		return int64(n)
	}
	return flat
}

func flatValues(values []tosca.Value) []any {
	flat := make([]any, len(values))
	for i, v := range values {
		flat[i] = flatValue(v)
	}
	return flat
}

func cutText(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) > maxFlatText {
		if characters := []rune(text); len(characters) > maxFlatText {
			return string(characters[:maxFlatText])
		}
	}
	return text
}

// visible is a stored value as a filter sees it, in Cypher and in Go alike. What is secret, unknown,
// not a number or not of its type is absent, and so is a list or a map that holds any such. A
// complex value keeps its other properties, with an empty secret in place of each secret one.
func visible(t *tosca.DataType, v tosca.Value) tosca.Value {
	if isComplex(t) && v.Kind() == tosca.Map {
		fields := make(tosca.Values, len(v.Fields()))
		for name, field := range v.Fields() {
			seen := visible(typeOf(t.Properties[name]), field)
			if seen.IsAbsent() && field.IsSecret() {
				seen = tosca.NullValue().AsSecret()
			}
			fields.Set(name, seen)
		}
		return tosca.MapValue(fields)
	}
	if !fits(t, v) {
		v = t.Restore(v)
	}
	if v.IsSecret() || !v.IsKnown() || !fits(t, v) {
		return tosca.Value{}
	}
	return v
}

func fits(t *tosca.DataType, v tosca.Value) bool {
	if t == nil || t.Kind == tosca.Absent {
		return true
	}
	for _, entry := range v.Entries() {
		if !fits(t.Entry, entry) {
			return false
		}
	}
	for _, entry := range v.Fields() {
		if !fits(t.Entry, entry) {
			return false
		}
	}
	n, _ := v.Number()
	return v.Kind() == t.Kind && !math.IsNaN(n)
}
