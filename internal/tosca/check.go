package tosca

import (
	"fmt"
)

// ResultKind is the kind of the expression's value, or Absent if only evaluating it can tell.
func (e *Expr) ResultKind() Kind {
	switch f := e.builtin(); {
	case e.Function == "":
		return e.Literal.kind
	case e.Function == ListOf:
		return List
	case e.Function == MapOf:
		return Map
	case f != nil:
		return f.result
	case e.Custom != nil && len(e.Custom.Signatures) == 1 && e.Custom.Signatures[0].Result != nil:
		return e.Custom.Signatures[0].Result.Kind
	default:
		return Absent
	}
}

// Check finds what is wrong with one call before it is evaluated: the number and kinds of its
// arguments, a bad pattern, or no signature that fits. It does not look into the arguments' own
// calls. kindOf gives an argument's kind, or Absent if that is not known.
func (e *Expr) Check(kindOf func(*Expr) Kind) error {
	f := e.builtin()
	if f == nil {
		return e.checkCustom()
	}
	if err := f.checkCount(len(e.Args)); err != nil {
		return fmt.Errorf("$%s %w", e.Function, err)
	}
	for i, arg := range e.Args {
		if err := f.checkKind(i, kindOf(arg)); err != nil {
			return fmt.Errorf("$%s: %w", e.Function, err)
		}
	}
	if e.Function == "matches" && e.Args[1].Function == "" {
		if _, err := compilePattern(e.Args[1].Literal); err != nil {
			return fmt.Errorf("$matches: %w", err)
		}
	}
	return nil
}

func (e *Expr) checkCustom() error {
	if e.Custom == nil {
		return nil
	}
	if _, _, err := e.Custom.resolve(e.LiteralArgs()); err != nil {
		return fmt.Errorf("$%s: %w", e.Function, err)
	}
	return nil
}

// LiteralArgs are the arguments' values, with an unknown value for each that is not a literal.
func (e *Expr) LiteralArgs() []Value {
	args := make([]Value, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = arg.Literal; arg.Function != "" {
			args[i] = Unknown()
		}
	}
	return args
}

func (f *builtin) checkCount(given int) error { return checkCount(given, f.least, f.most) }

func checkCount(given, least, most int) error {
	if given >= least && (most == Unbounded || given <= most) {
		return nil
	}
	wanted := fmt.Sprintf("%d to %d arguments", least, most)
	if most == least || most == Unbounded {
		if wanted = fmt.Sprintf("%d arguments", least); least == 1 {
			wanted = "1 argument"
		}
	}
	if most == Unbounded {
		wanted = "at least " + wanted
	}
	return fmt.Errorf("takes %s, not %d", wanted, given)
}

func (f *builtin) checkKind(position int, kind Kind) error {
	if takes := f.takes[min(position, len(f.takes)-1)]; kind != Absent && takes&(1<<kind) == 0 {
		return fmt.Errorf("argument %d is of type %s, not %s", position+1, kind, takes)
	}
	return nil
}
