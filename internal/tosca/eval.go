package tosca

import (
	"errors"
	"fmt"
	"slices"
)

// maxValueSize is about how many bytes a computed value may print to.
const maxValueSize = 16 << 20

var errTooLarge = fmt.Errorf("the result is larger than %d MiB", maxValueSize>>20)

// EvalError is the failure of one call. It never holds a secret.
type EvalError struct {
	Position Position
	Function string
	Err      error
}

func (e *EvalError) Error() string {
	text := e.Err.Error()
	if e.Function != ListOf && e.Function != MapOf {
		text = "$" + e.Function + ": " + text
	}
	if e.Position.Line == 0 {
		return text
	}
	return e.Position.String() + ": " + text
}

func (e *EvalError) Unwrap() error { return e.Err }

// Eval works the expression out. A nil expression is absent. Errors name the position.
//
// What is computed from an absent value is absent, and every test of one is false. What is computed
// from an unknown or a secret value is unknown or secret in turn.
func (e *Expr) Eval(in Context) (Value, error) {
	if e == nil {
		return Value{}, nil
	}
	v, err := e.call(&in)
	switch {
	case err == nil && in.Filtering && v.IsSecret():
		return Value{}, nil
	case err == nil:
		return v, nil
	case errors.Is(err, ErrNotYetKnown):
		return Unknown(), nil
	}
	if _, placed := errors.AsType[*EvalError](err); !placed {
		err = &EvalError{Position: e.Position, Function: e.Function, Err: err}
	}
	return Value{}, err
}

func (e *Expr) call(in *Context) (Value, error) {
	if e.Function == "" {
		return e.Literal, nil
	}
	f := e.builtin()
	if f != nil {
		if err := f.checkCount(len(e.Args)); err != nil {
			return Value{}, err
		}
		if f.logic != nil {
			return f.logic(e.Args, in)
		}
	}
	args := make([]Value, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if args[i], err = arg.Eval(*in); err != nil {
			return Value{}, err
		}
	}
	if e.Function == ListOf || e.Function == MapOf {
		return collect(e.Function, args, in.Filtering)
	}
	v, err := e.apply(f, args, in)
	if err == nil && v.weight() > maxValueSize {
		err = errTooLarge
	}
	return v.secretIf(slices.ContainsFunc(args, Value.IsSecret)), err
}

func (e *Expr) apply(f *builtin, args []Value, in *Context) (Value, error) {
	switch {
	case slices.ContainsFunc(args, Value.IsAbsent):
		if e.ResultKind() == Boolean {
			return BoolValue(false), nil
		}
		return Value{}, nil
	case slices.ContainsFunc(args, func(v Value) bool { return !v.IsKnown() }):
		return Unknown(), nil
	case f == nil:
		return e.invoke(args, in.Scope)
	}
	for i, arg := range args {
		if err := f.checkKind(i, arg.kind); err != nil {
			if f.result == Boolean {
				return BoolValue(false), nil
			}
			return in.forgive(Value{}, err)
		}
	}
	if f.query != nil {
		return f.query(args, in)
	}
	return in.forgive(f.pure(args))
}

// forgive makes what a filter cannot compute absent, because candidates of unlike types meet the
// same filter. A bad pattern is the filter's own fault.
func (in *Context) forgive(v Value, err error) (Value, error) {
	if err != nil && in.Filtering && !errors.Is(err, ErrPattern) {
		return Value{}, nil
	}
	return v, err
}

// collect builds a list or a map, which keeps the marks of its entries. Outside a filter a map
// leaves out what is absent, as an optional field of a complex value needs.
func collect(function string, args []Value, filtering bool) (Value, error) {
	if (function == ListOf || filtering) && slices.ContainsFunc(args, Value.IsAbsent) {
		return Value{}, nil
	}
	v := ListValue(args...)
	if v.weight() > maxValueSize {
		return Value{}, errTooLarge
	}
	if function == ListOf {
		return v, nil
	}
	fields, secretKey := make(Values, len(args)/2), false
	for i := 0; i+1 < len(args); i += 2 {
		switch key := args[i]; {
		case !key.IsKnown():
			return Unknown().secretIf(v.IsSecret()), nil
		case key.nested != nil:
			return Value{}, fmt.Errorf("a %s cannot be the key of a map", key.kind)
		case !key.IsAbsent():
			fields.Set(key.Reveal(), args[i+1])
			secretKey = secretKey || key.IsSecret()
		}
	}
	return MapValue(fields).secretIf(secretKey), nil
}

// truth evaluates an operand of a logical function, to which an absent value is false.
func truth(e *Expr, in *Context) (Value, error) {
	v, err := e.Eval(*in)
	switch {
	case err != nil || v.kind == Boolean || v.marks&unknown != 0:
		return v, err
	case v.IsAbsent() || in.Filtering:
		return BoolValue(false), nil
	default:
		return Value{}, fmt.Errorf("%s is not a boolean", v.Quoted())
	}
}

// settledBy makes $and or $or. One operand with the deciding value settles it, whatever is unknown.
func settledBy(deciding bool) func([]*Expr, *Context) (Value, error) {
	return func(operands []*Expr, in *Context) (Value, error) {
		result, isSecret := BoolValue(!deciding), false
		for _, operand := range operands {
			v, err := truth(operand, in)
			if err != nil {
				return Value{}, err
			}
			isSecret = isSecret || v.IsSecret()
			if !v.IsKnown() {
				result = Unknown()
			} else if v.IsTrue() == deciding {
				return v.secretIf(isSecret), nil
			}
		}
		return result.secretIf(isSecret), nil
	}
}

// parity makes $xor, and from true $not.
func parity(start bool) func([]*Expr, *Context) (Value, error) {
	return func(operands []*Expr, in *Context) (Value, error) {
		result := BoolValue(start)
		for _, operand := range operands {
			v, err := truth(operand, in)
			if err != nil {
				return Value{}, err
			}
			next := Unknown()
			if v.IsKnown() && result.IsKnown() {
				next = BoolValue(v.IsTrue() != result.IsTrue())
			}
			result = next.secretIf(v.IsSecret() || result.IsSecret())
		}
		return result, nil
	}
}
