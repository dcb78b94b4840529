package tosca

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Units are the units of a scalar type.
type Units struct {
	Canonical   string
	Multipliers map[string]float64 // prefixes are spelled out
	Integer     bool
	IgnoreCase  bool
}

// Of is the scalar with this size in the canonical unit.
func (u *Units) Of(size float64) Value {
	size = Tidy(size)
	text := strconv.FormatFloat(size, 'f', -1, 64) + " " + u.Canonical
	return Value{kind: Scalar, bits: math.Float64bits(size), text: text, units: u}
}

// parse reads "2 GB". Unless it is exact, a type of integers takes "1.5 GB" too.
func (u *Units) parse(text string, exact bool) (Value, error) {
	number, unit, ok := splitScalar(text)
	if !ok {
		return Value{}, fmt.Errorf("write a number and a unit, such as 1 %s", u.Canonical)
	}
	multiplier, ok := u.multiplier(unit)
	if !ok {
		return Value{}, fmt.Errorf("the units are %s", strings.Join(sortedKeys(u.Multipliers), ", "))
	}
	if exact && u.Integer && number.kind != Integer {
		return Value{}, errors.New("its number must be an integer")
	}
	n, _ := number.Number()
	size := Tidy(n * multiplier)
	if math.IsInf(size, 0) || math.IsNaN(size) {
		return Value{}, errors.New("its size must be finite")
	}
	return Value{kind: Scalar, bits: math.Float64bits(size), text: text, units: u}, nil
}

func (u *Units) multiplier(unit string) (float64, bool) {
	if multiplier, ok := u.Multipliers[unit]; ok || !u.IgnoreCase {
		return multiplier, ok
	}
	for _, name := range sortedKeys(u.Multipliers) {
		if strings.EqualFold(name, unit) {
			return u.Multipliers[name], true
		}
	}
	return 0, false
}

// splitScalar cuts at the space, or with none at the first letter.
func splitScalar(text string) (number Value, unit string, ok bool) {
	text = strings.TrimSpace(text)
	cut := strings.IndexFunc(text, unicode.IsSpace)
	if cut < 0 {
		cut = strings.IndexFunc(text, unicode.IsLetter)
	}
	if cut <= 0 {
		return Value{}, "", false
	}
	number, ok = parseNumber(text[:cut])
	return number, strings.TrimSpace(text[cut:]), ok
}

// convert reads a string, or a scalar of another type, in these units. A scalar goes by its text
// where it can, because two types may differ in their canonical unit.
func (u *Units) convert(v Value) (Value, bool) {
	if v.kind == Scalar && (v.units == u || v.units.Canonical == u.Canonical) {
		return v, true
	}
	if v.kind != Scalar && v.kind != String {
		return Value{}, false
	}
	scalar, err := u.parse(v.text, false)
	if err != nil && v.kind == Scalar {
		size, _ := v.Number()
		scalar, err = u.parse(v.units.Of(size).text, false)
	}
	return scalar, err == nil
}
