package tosca

import (
	"errors"
	"fmt"
	"slices"
)

// Function is a function that a template defines.
type Function struct {
	Name       string
	Signatures []Signature
}

// Signature is one way to call a Function.
type Signature struct {
	Arguments      []*DataType
	Optional       []*DataType
	Variadic       bool
	Result         *DataType
	Implementation *Implementation
}

// invoke calls a function that the template defines.
func (e *Expr) invoke(args []Value, scope Scope) (Value, error) {
	if scope == nil {
		return Unknown(), nil
	}
	if e.Custom == nil {
		return Value{}, errors.New("no such function is built in or defined")
	}
	signature, typed, err := e.Custom.resolve(args)
	if err != nil {
		return Value{}, err
	}
	result, err := scope.Invoke(e.Custom, typed)
	if err != nil {
		return Value{}, err
	}
	result = result.secretIf(slices.ContainsFunc(typed, Value.IsSecret))
	if result, err = (&Property{Type: signature.Result}).Convert(result, Context{}); err != nil {
		return Value{}, fmt.Errorf("its result: %w", err)
	}
	return result, nil
}

// resolve finds the first signature that takes the arguments, and gives them its types.
func (f *Function) resolve(args []Value) (*Signature, []Value, error) {
	var last error
	for i := range f.Signatures {
		typed, err := f.Signatures[i].Accept(args)
		if err == nil {
			return &f.Signatures[i], typed, nil
		}
		last = err
	}
	if len(f.Signatures) != 1 {
		last = fmt.Errorf("none of its %d signatures takes %s", len(f.Signatures), ListValue(args...).Quoted())
	}
	return nil, nil, last
}

// Accept gives the arguments the signature's types, and checks them. An unknown one fits any type.
func (s *Signature) Accept(args []Value) ([]Value, error) {
	types := slices.Concat(s.Arguments, s.Optional)
	most := len(types)
	if s.Variadic {
		most = Unbounded
	}
	if err := checkCount(len(args), len(s.Arguments), most); err != nil || len(types) == 0 {
		return args, err
	}
	typed := make([]Value, len(args))
	for i, arg := range args {
		var err error
		if typed[i], err = (&Property{Type: types[min(i, len(types)-1)]}).Accept(arg, Context{}); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return typed, nil
}
