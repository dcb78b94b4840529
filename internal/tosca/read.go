package tosca

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

// ValueError is a value that does not fit its definition. It never holds a secret.
type ValueError struct {
	// Keys lead from the whole value to the part at fault.
	Keys   []Value
	Reason string
	// Definition is where the broken validation clause stands, if one was broken.
	Definition Position
}

func (e *ValueError) Error() string {
	var place strings.Builder
	for _, key := range e.Keys {
		switch {
		case key.kind == Integer:
			fmt.Fprintf(&place, "[%s]", key)
		case place.Len() > 0:
			fmt.Fprintf(&place, ".%s", key.Quoted())
		default:
			place.WriteString(key.Quoted())
		}
	}
	if place.Len() == 0 {
		return e.Reason
	}
	return "at " + place.String() + ": " + e.Reason
}

func misfit(format string, args ...any) error {
	return &ValueError{Reason: fmt.Sprintf(format, args...)}
}

// under adds a key to the place of an error.
func under(key Value, err error) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		bad.Keys = append([]Value{key}, bad.Keys...)
	}
	return err
}

// Read gives a value this type: "2 GB" becomes a scalar, a complex value gets its defaults, and
// fields defined as secret are marked. Absent and unknown values pass through.
func (t *DataType) Read(v Value) (Value, error) { return reader{}.read(t, v) }

// Convert is Read for a value from outside, whose author could not choose its kind: a number or a
// boolean becomes a string, and text is parsed, wherever the type asks for that.
func (t *DataType) Convert(v Value) (Value, error) { return reader{loose: true}.read(t, v) }

// Parse is Read for bare text, such as a script's output or a table's cell. Lists and maps are JSON.
// Its error may quote the text, so use Property.Convert where that may be secret.
func (t *DataType) Parse(text string) (Value, error) { return t.Convert(StringValue(text)) }

// Accept reads a value by the definition's type, marks it if secret, and checks the validation
// clauses in the given context. A clause that needs what is unknown or out of reach passes.
func (p *Property) Accept(v Value, in Context) (Value, error) { return reader{in: in}.accept(p, v) }

// Convert is Accept for a value from outside; see DataType.Convert.
func (p *Property) Convert(v Value, in Context) (Value, error) {
	return reader{in: in, loose: true}.accept(p, v)
}

type reader struct {
	in    Context // for defaults and validation clauses
	loose bool
	depth int
}

func (r reader) accept(p *Property, v Value) (Value, error) {
	if p == nil {
		return v, nil
	}
	v, err := r.read(p.Type, v.secretIf(p.Secret))
	if err == nil {
		err = p.Type.Validate(v, r.in)
	}
	if err != nil {
		return Value{}, err
	}
	return v, nil
}

func (r reader) read(t *DataType, v Value) (Value, error) {
	if t == nil || t.Kind == Absent || v.kind == Absent {
		return v, nil
	}
	if r.depth++; r.depth > MaxDepth {
		return Value{}, &ValueError{Reason: errTooDeep.Error()}
	}
	v = v.secretIf(t.Secret)
	loose, wasSecret := r.loose || t.Loose, v.marks&secret != 0
	if t.Kind != List && t.Kind != Map {
		read, err := t.readSimple(v, loose)
		return read.secretIf(wasSecret), err
	}
	if loose && v.kind == String {
		if parsed := (Value{}); parsed.UnmarshalJSON([]byte(v.text)) == nil {
			v = parsed.secretIf(wasSecret)
		}
	}
	switch {
	case v.kind != t.Kind: // not quoted, since it may have been meant for a secret field
		return Value{}, misfit("expected %s, found a value of type %s", t.expectation(), v.kind)
	case t.isRange():
		return readRange(v)
	case len(t.Properties) > 0:
		return r.readFields(t, v)
	case t.Entry == nil && t.Key == nil:
		return v, nil
	}
	return v.mapEntries(func(key, entry Value) (Value, error) {
		key = key.secretIf(wasSecret)
		if t.Kind == Map {
			if _, err := t.Key.Convert(key); err != nil {
				return Value{}, under(key, err)
			}
		}
		entry, err := r.read(t.Entry, entry)
		return entry, under(key, err)
	})
}

func (t *DataType) expectation() string {
	if name := t.String(); name != t.Kind.String() {
		return fmt.Sprintf("a %s (%s)", t.Kind, name)
	}
	return "a " + t.Kind.String()
}

func (r reader) readFields(t *DataType, v Value) (Value, error) {
	wasSecret := v.marks&secret != 0
	for _, name := range sortedKeys(v.Fields()) {
		if t.Properties[name] == nil {
			return Value{}, misfit("%s has no property %s; it has %s",
				t, StringValue(name).secretIf(wasSecret).Quoted(), strings.Join(sortedKeys(t.Properties), ", "))
		}
	}
	fields := make(Values, len(t.Properties))
	for _, name := range sortedKeys(t.Properties) {
		field, err := r.readField(t.Properties[name], v.Fields()[name], r.loose || t.Loose)
		if err != nil {
			return Value{}, under(StringValue(name), err)
		}
		if field.IsAbsent() && t.Properties[name].Required {
			return Value{}, misfit("%s needs a value for its property %s", t, name)
		}
		fields.Set(name, field)
	}
	return MapValue(fields).secretIf(wasSecret), nil
}

func (r reader) readField(p *Property, given Value, loose bool) (v Value, err error) {
	if loose && given.kind == Null && p.Type != nil && p.Type.Kind != Null {
		given = Value{}
	}
	if !given.IsAbsent() && !p.Fixed {
		return r.read(p.Type, given.secretIf(p.Secret))
	}
	if v, err = p.Default.Eval(r.in); err != nil {
		return Value{}, err
	}
	v, err = r.read(p.Type, v.secretIf(p.Secret))
	if err == nil && !given.IsAbsent() && given.IsKnown() && v.IsKnown() && !given.Equal(v) {
		return Value{}, misfit("its value is fixed at %s", v.Quoted())
	}
	return v, err
}

const unboundedWord = "UNBOUNDED"

func (v Value) isUnbounded() bool { return v.kind == String && v.text == unboundedWord }

func readRange(v Value) (Value, error) {
	if !v.IsKnown() {
		return v, nil
	}
	if ends := v.Entries(); len(ends) == 2 && ends[0].kind == Integer {
		if ends[1].isUnbounded() || ends[1].kind == Integer && int64(ends[0].bits) <= int64(ends[1].bits) {
			return v, nil
		}
	}
	return Value{}, misfit("%s is not a range: write [lowest, highest], with integers or %s last", v.Quoted(), unboundedWord)
}

// readSimple reads anything but a list or a map.
func (t *DataType) readSimple(given Value, loose bool) (v Value, err error) {
	v = given
	if loose {
		v = t.Kind.coerce(given)
	}
	switch {
	case t.Kind == Scalar && t.Units != nil && (v.kind == String || v.kind == Scalar):
		v, err = t.Units.read(v, loose)
	case t.Kind == Float && v.kind == Integer:
		v = FloatValue(float64(int64(v.bits)))
	case v.kind == t.Kind && (v.kind == Integer || v.kind == Float):
		v.text = ""
	case v.kind == String && (t.Kind == Version || t.Kind == Timestamp || t.Kind == Bytes):
		v, err = readText(t.Kind, v.text, loose)
	case v.kind != t.Kind:
		err = t.hint(given, loose)
	}
	if err != nil {
		return Value{}, misfit("%s is not a valid %s: %v", given.Quoted(), t, err)
	}
	return v, nil
}

func (t *DataType) hint(v Value, loose bool) error {
	switch {
	case loose && t.Kind == Integer && leadingDigits(v.text) > 0:
		return errors.New("write digits alone, with no fraction and no separator between thousands")
	case loose && t.Kind == Float && leadingDigits(v.text) > 0:
		return errors.New("write it as 1234.5, with no comma and no separator between thousands")
	case v.nested == nil && v.kind != Null && (t.Kind == String || t.Kind == Version):
		return fmt.Errorf("it is of type %s, so put it in quotes", v.kind)
	case t.Kind == Scalar && t.Units != nil:
		return fmt.Errorf("write a number and a unit, such as 1 %s", t.Units.Canonical)
	default:
		return fmt.Errorf("it is of type %s", v.kind)
	}
}

func (u *Units) read(v Value, loose bool) (Value, error) {
	scalar, converted := Value{}, false
	if v.kind == Scalar {
		scalar, converted = u.convert(v)
	}
	if !converted {
		var err error
		if scalar, err = u.parse(v.text, !loose); err != nil {
			return Value{}, err
		}
	}
	size, _ := scalar.Number()
	if u.Integer && !isWhole(size) {
		return Value{}, fmt.Errorf("it is not a whole number of %s", u.Canonical)
	}
	// The text is what is stored, so it must mean the same in these units.
	if scalar.units != u {
		if again, err := u.parse(scalar.text, false); err == nil && again.bits == scalar.bits {
			return again, nil
		}
		return u.Of(size), nil
	}
	return scalar, nil
}

// coerce changes a value's kind where nothing is lost, and else leaves it.
func (k Kind) coerce(v Value) Value {
	if v.kind == k || v.nested != nil || v.kind == Null {
		return v
	}
	text := strings.TrimSpace(v.Reveal())
	switch k {
	case String, Version, Timestamp:
		return StringValue(text)
	case Integer, Float:
		if number, ok := parseNumber(text); ok && (k == Float || !mayBeThousands(text)) {
			if f, _ := number.Number(); k == Integer && number.kind == Float && isWhole(f) && f < 1<<53 && f > -(1<<53) {
				return IntValue(int64(f))
			}
			return number
		}
	case Boolean:
		if b, ok := ParseBool(text); ok {
			return BoolValue(b)
		}
	case Null:
		if text == "" || text == "null" {
			return NullValue()
		}
	default:
	}
	return v
}

// mayBeThousands reports whether text such as "2.000" is two thousand in one land and two in another.
func mayBeThousands(text string) bool {
	whole, ok := strings.CutSuffix(strings.TrimPrefix(text, "-"), ".000")
	return ok && len(whole) <= 3 && whole != "0"
}

// ParseBool reads the booleans of YAML 1.1, in any case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// readText reads a version, a timestamp or bytes.
func readText(kind Kind, text string, loose bool) (Value, error) {
	switch kind {
	case Version:
		if _, ok := versionKey(text, loose); !ok {
			return Value{}, errors.New("write major.minor[.fix[.qualifier[-build]]]")
		}
	case Timestamp:
		if _, ok := timestampKey(text, loose); !ok {
			return Value{}, errors.New("write it as RFC 3339 does, such as 2030-01-31T12:00:00Z")
		}
	default:
		text = strings.Join(strings.Fields(text), "")
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return Value{}, errors.New("write it in Base64")
		}
	}
	return Value{kind: kind, text: text}, nil
}
