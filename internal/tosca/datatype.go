package tosca

// DataType is a built-in type, a named data type, or either with the schemas and validation
// clauses that one definition adds. A nil *DataType admits any value.
type DataType struct {
	Type
	Kind       Kind
	Properties map[string]*Property // of a complex type, whose Kind is Map
	Key, Entry *DataType
	Units      *Units  // of a scalar
	Validation []*Expr // inherited clauses too
}

// Units are the units of a scalar type.
type Units struct {
	Canonical   string
	Multipliers map[string]float64 // prefixes are spelled out
	Integer     bool
	IgnoreCase  bool
}

// Builtin returns the data type with a built-in name such as "string", or nil.
func Builtin(name string) *DataType { panic("unwritten") }

// Read gives a value this type: "2 GB" becomes a scalar, a complex value gets its defaults, and
// fields defined as secret are marked. Absent and unknown values pass through.
func (t *DataType) Read(v Value) (Value, error) { panic("unwritten") }

// Parse is Read for bare text, such as a script's output or a table's cell. Lists and maps are JSON.
func (t *DataType) Parse(text string) (Value, error) { panic("unwritten") }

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

// Accept reads a value by the definition's type, marks it if secret, and checks the validation
// clauses in the given context. A clause that needs what is unknown or out of reach passes.
func (p *Property) Accept(v Value, in Context) (Value, error) { panic("unwritten") }
