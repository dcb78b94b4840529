package tosca

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

var (
	errOverflow = errors.New("the result is out of range")
	errByZero   = errors.New("division by zero")
)

// operator is one of the arithmetic operations, on integers and on everything else.
type operator struct {
	exact func(z, a, b *big.Int) *big.Int
	float func(a, b float64) float64
}

func sum(args []Value) (Value, error) {
	return foldAlike(args, operator{(*big.Int).Add, func(a, b float64) float64 { return a + b }})
}

func difference(args []Value) (Value, error) {
	return foldAlike(args, operator{(*big.Int).Sub, func(a, b float64) float64 { return a - b }})
}

func product(args []Value) (Value, error) {
	return scale(args, operator{(*big.Int).Mul, func(a, b float64) float64 { return a * b }})
}

func quotient(args []Value) (Value, error) {
	if divisor, _ := args[1].Number(); divisor == 0 {
		return Value{}, errByZero
	}
	return scale(args, operator{nil, func(a, b float64) float64 { return a / b }})
}

func remainder(args []Value) (Value, error) {
	if divisor, _ := args[1].Number(); divisor == 0 {
		return Value{}, errByZero
	}
	return scale(args, operator{(*big.Int).Rem, math.Mod})
}

// foldAlike works on numbers, or on scalars of one type.
func foldAlike(args []Value, op operator) (Value, error) {
	units, err := commonUnits(args)
	if err != nil {
		return Value{}, err
	}
	return op.fold(args, units)
}

// scale works on a number or a scalar, followed by numbers.
func scale(args []Value, op operator) (Value, error) {
	units, err := commonUnits(args[:1])
	if err != nil {
		return Value{}, err
	}
	return op.fold(args, units)
}

func (op operator) fold(args []Value, units *Units) (Value, error) {
	if op.exact != nil && !slices.ContainsFunc(args, func(v Value) bool { return v.kind != Integer }) {
		result := big.NewInt(int64(args[0].bits))
		for _, arg := range args[1:] {
			if !op.exact(result, result, big.NewInt(int64(arg.bits))).IsInt64() {
				return Value{}, errOverflow
			}
		}
		return IntValue(result.Int64()), nil
	}
	result, _ := args[0].Number()
	for _, arg := range args[1:] {
		n, _ := arg.Number()
		result = op.float(result, n)
	}
	switch {
	case units == nil:
		return FloatValue(result), nil
	case math.IsInf(result, 0) || math.IsNaN(result):
		return Value{}, errOverflow
	case units.Integer:
		return units.Of(math.Trunc(Tidy(result))), nil
	default:
		return units.Of(result), nil
	}
}

// commonUnits turns the arguments, in place, into scalars of one type, and returns its units. They
// are nil if all the arguments are numbers. Where all are literals, which have no type, the units
// are the one unit that they share, or else the standard ones that have all of theirs.
func commonUnits(args []Value) (*Units, error) {
	var choices []*Units
	for _, arg := range args {
		if arg.kind == Scalar {
			choices = append(choices, arg.units)
		}
	}
	if choices == nil {
		i := slices.IndexFunc(args, func(v Value) bool { return v.kind == String })
		if i < 0 {
			return nil, nil
		}
		if _, unit, ok := splitScalar(args[i].text); ok {
			choices = append(choices, &Units{Canonical: unit, Multipliers: map[string]float64{unit: 1}})
		}
		for _, standard := range standardUnits() {
			choices = append(choices, standard.units)
		}
	}
	for _, units := range choices {
		if !slices.ContainsFunc(args, func(v Value) bool { _, ok := units.convert(v); return !ok }) {
			for i, arg := range args {
				scalar, _ := units.convert(arg)
				args[i] = scalar.secretIf(arg.IsSecret())
			}
			return units, nil
		}
	}
	return nil, fmt.Errorf("%s are neither numbers nor scalars of one type", ListValue(args...).Quoted())
}

func roundHalfDown(f float64) float64 {
	if floor := math.Floor(f); f-floor <= 0.5 {
		return floor
	}
	return math.Ceil(f)
}

func rounding(round func(float64) float64) func([]Value) (Value, error) {
	return func(args []Value) (Value, error) {
		if n, ok := args[0].Int(); ok {
			return IntValue(n), nil
		}
		f, _ := args[0].Number()
		if f = round(f); !isWhole(f) {
			return Value{}, errOverflow
		}
		return IntValue(int64(f)), nil
	}
}
