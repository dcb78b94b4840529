package tosca

import (
	"strings"
	"sync"
)

// DataType is a built-in type, a named data type, or either with the schemas and validation
// clauses that one definition adds. A nil *DataType admits any value.
type DataType struct {
	Type
	Kind       Kind
	Properties map[string]*Property // of a complex type, whose Kind is Map
	Key, Entry *DataType
	Units      *Units  // of a scalar
	Validation []*Expr // inherited clauses too
	Secret     bool    // Read marks its values
	// Loose makes Read behave as Convert does, which is how TOSCA 1.x is written.
	Loose bool
}

// Property defines a property, an attribute or a parameter.
type Property struct {
	Name        string
	Description string
	Metadata    Values
	Type        *DataType // with this definition's own schemas and validation clauses
	Required    bool
	Secret      bool
	Default     *Expr // the default, the fixed value, or the value of a template's output
	Fixed       bool
	Position    Position
}

// Builtin returns the data type with a built-in name such as "string", or nil. The result is
// shared: copy it to add to it.
func Builtin(name string) *DataType { return builtinTypes()[name] }

// LooseBuiltin is Builtin for TOSCA 1.x, whose types are Loose and include range, null and the
// scalar-unit types.
func LooseBuiltin(name string) *DataType { return looseTypes()[name] }

const rangeType = "range"

func builtinType(name string, kind Kind, loose bool) *DataType {
	return &DataType{Type: Type{TypeID: TypeID{Name: name}}, Kind: kind, Loose: loose}
}

func typesOfKinds(loose bool) map[string]*DataType {
	types := map[string]*DataType{}
	for kind := Null; kind <= Map; kind++ {
		types[kind.String()] = builtinType(kind.String(), kind, loose)
	}
	return types
}

var builtinTypes = sync.OnceValue(func() map[string]*DataType { return typesOfKinds(false) })

var looseTypes = sync.OnceValue(func() map[string]*DataType {
	types := typesOfKinds(true)
	delete(types, Scalar.String())
	types["null"] = types[Null.String()]
	types[rangeType] = builtinType(rangeType, List, true)
	for _, standard := range standardUnits() {
		t := builtinType(standard.name, Scalar, true)
		t.Units = standard.units
		types[t.Name] = t
	}
	return types
})

type namedUnits struct {
	name  string
	units *Units
}

// standardUnits are the scalar types of TOSCA 1.x. Only a bit rate's case matters: Bps is not bps.
var standardUnits = sync.OnceValue(func() []namedUnits {
	rates := prefixed("bps", 1, "K M G T", "Ki Mi Gi Ti")
	for unit, multiplier := range prefixed("Bps", 8, "K M G T", "Ki Mi Gi Ti") {
		rates[unit] = multiplier
	}
	rates["kbps"], rates["kBps"] = rates["Kbps"], rates["KBps"]
	times := map[string]float64{"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
	return []namedUnits{
		{"scalar-unit.size", &Units{Canonical: "B", Multipliers: prefixed("B", 1, "k M G T P", "Ki Mi Gi Ti Pi"), IgnoreCase: true}},
		{"scalar-unit.time", &Units{Canonical: "s", Multipliers: times, IgnoreCase: true}},
		{"scalar-unit.frequency", &Units{Canonical: "Hz", Multipliers: prefixed("Hz", 1, "k M G", ""), IgnoreCase: true}},
		{"scalar-unit.bitrate", &Units{Canonical: "bps", Multipliers: rates}},
	}
})

func prefixed(unit string, size float64, decimal, binary string) map[string]float64 {
	units := map[string]float64{unit: size}
	for step, prefixes := range map[float64]string{1000: decimal, 1024: binary} {
		multiplier := size
		for prefix := range strings.FieldsSeq(prefixes) {
			multiplier *= step
			units[prefix+unit] = multiplier
		}
	}
	return units
}

// isRange reports whether this is the range of TOSCA 1.x, or derives from it.
func (t *DataType) isRange() bool { return t != nil && t.Kind == List && t.Is(TypeID{Name: rangeType}) }

// String is the name of the type, or of its kind if it has none.
func (t *DataType) String() string {
	switch {
	case t == nil:
		return Absent.String()
	case t.Name == "":
		return t.Kind.String()
	default:
		return t.Name
	}
}

// Within is the definition of what a key or an index of this type's values leads to, or nil.
func (t *DataType) Within(key string) *Property {
	switch {
	case t == nil:
		return nil
	case len(t.Properties) > 0:
		return t.Properties[key]
	case t.Entry != nil:
		return &Property{Type: t.Entry}
	default:
		return nil
	}
}

// HoldsSecret reports whether the definition makes its value, or a part of it, secret.
func (p *Property) HoldsSecret() bool { return p.holdsSecret(map[*DataType]bool{}) }

func (p *Property) holdsSecret(seen map[*DataType]bool) bool {
	t := p.Type
	if p.Secret || t == nil || seen[t] {
		return p.Secret
	}
	seen[t] = true
	for _, field := range t.Properties {
		if field.holdsSecret(seen) {
			return true
		}
	}
	return t.Secret || (&Property{Type: t.Entry}).holdsSecret(seen)
}
