package tosca

// Kind is the built-in type that a value has, or that a data type derives from.
type Kind uint8

// The kinds of value. Absent is the zero Value; as a DataType's kind it admits any value.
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

// Mask stands for a secret wherever a value is shown.
const Mask = "(secret)"

// Value is an immutable TOSCA value. It carries two marks, which everything computed from it
// inherits: secret, and not yet known.
type Value struct{}

// Values are named values. An absent value has no entry.
type Values map[string]Value

// Unknown is a value that a step which has yet to run will decide.
func Unknown() Value { panic("unwritten") }

func NullValue() Value                 { panic("unwritten") }
func BoolValue(b bool) Value           { panic("unwritten") }
func IntValue(n int64) Value           { panic("unwritten") }
func FloatValue(f float64) Value       { panic("unwritten") }
func StringValue(s string) Value       { panic("unwritten") }
func ListValue(entries ...Value) Value { panic("unwritten") }
func MapValue(entries Values) Value    { panic("unwritten") }

func (v Value) Kind() Kind { panic("unwritten") }

// IsAbsent is false for an unknown value.
func (v Value) IsAbsent() bool { panic("unwritten") }

// IsKnown reports whether the value and all inside it are known.
func (v Value) IsKnown() bool { panic("unwritten") }

// IsSecret reports whether the value or anything inside it is secret.
func (v Value) IsSecret() bool  { panic("unwritten") }
func (v Value) AsSecret() Value { panic("unwritten") }

func (v Value) Bool() (b, ok bool) { panic("unwritten") }
func (v Value) Int() (int64, bool) { panic("unwritten") }

// Number is an integer, a float, or a scalar in its canonical unit.
func (v Value) Number() (float64, bool) { panic("unwritten") }
func (v Value) Entries() []Value        { panic("unwritten") }
func (v Value) Fields() Values          { panic("unwritten") }

// Dig reaches into nested lists and maps by index or key; what is not there is absent.
func (v Value) Dig(keys ...Value) Value { panic("unwritten") }

// With returns the value with the entry at the nested keys replaced.
func (v Value) With(keys []Value, entry Value) Value { panic("unwritten") }

// Equal compares by TOSCA type and ignores the secret mark. An unknown value equals nothing.
func (v Value) Equal(w Value) bool { panic("unwritten") }

// String is the form for people, with secrets masked.
func (v Value) String() string { panic("unwritten") }

// Reveal is the form for operations, secrets included: bare text, or JSON for lists and maps.
func (v Value) Reveal() string { panic("unwritten") }

// RevealJSON is the value as JSON with sorted keys, secrets included.
func (v Value) RevealJSON() []byte { panic("unwritten") }

// MarshalJSON masks secrets. Scalars, versions and timestamps are their text; unknown is null.
func (v Value) MarshalJSON() ([]byte, error) { panic("unwritten") }

// UnmarshalJSON reads a value with no declared type. Numbers keep their text for DataType.Read.
func (v *Value) UnmarshalJSON(data []byte) error { panic("unwritten") }

// MarshalBinary keeps the marks and holds secrets in the clear, so its result must be encrypted.
// Scalars, versions and timestamps may come back as text, for DataType.Read.
func (v Value) MarshalBinary() ([]byte, error)     { panic("unwritten") }
func (v *Value) UnmarshalBinary(data []byte) error { panic("unwritten") }
