package ingest

import (
	"cmp"
	"errors"
	"iter"
	"maps"

	"example.com/inventory/internal/tosca"
)

// pending is an expression whose calls are checked once all that they may name is known.
type pending struct {
	*file
	*site
	expr   *tosca.Expr
	wanted *tosca.Property // nil if any value will do
	output *tosca.Output   // set if the expression is this output's mapping
}

func (f *file) later(e *tosca.Expr, wanted *tosca.Property, where *site) {
	f.pending = append(f.pending, pending{file: f, site: where, expr: e, wanted: wanted})
}

func (l *loader) checkPending() {
	for _, p := range l.pending {
		before := p.mistakes
		found := p.infer(p.expr)
		switch {
		case p.mistakes != before:
		case p.output != nil:
			p.mapOutput(found)
		default:
			p.fit(p.expr, found, p.wanted)
			p.evaluate()
		}
	}
	l.pending = nil
}

// evaluate reports what goes wrong in the calls whose arguments are all written out.
func (p pending) evaluate() {
	if _, takesPath := tosca.ReadingOf(p.expr.Function); takesPath || p.validating {
		return
	}
	if _, err := p.expr.Eval(tosca.Context{}); err != nil {
		if failed, ok := errors.AsType[*tosca.EvalError](err); ok && failed.Position.File == p.path {
			p.departf(at(failed.Position), "$%s: %v", failed.Function, failed.Err)
		}
	}
}

func (p pending) mapOutput(attribute *tosca.Property) {
	if attribute == nil {
		return
	}
	p.fit(p.expr, &p.output.Property, attribute)
	p.output.Type = cmp.Or(p.output.Type, attribute.Type)
	p.output.Secret = p.output.Secret || attribute.Secret
}

// fit reports a call that cannot give what the definition wants.
func (p pending) fit(e *tosca.Expr, found, wanted *tosca.Property) {
	if found == nil || wanted == nil || e.Function == "" {
		return
	}
	if !convertible(found.Type, wanted.Type, p.legacy, MaxDepth) {
		p.departf(at(e.Position), "%s is of type %s, but this gives a value of type %s", cmp.Or(wanted.Name, "an entry"), wanted.Type, found.Type).
			definedAt(wanted.Position)
		return
	}
	for i, arg := range e.Args {
		key := ""
		switch {
		case e.Function == tosca.MapOf && i%2 == 1:
			key = e.Args[i-1].Literal.Reveal()
		case e.Function != tosca.ListOf:
			continue
		}
		if arg.Function != "" {
			p.fit(arg, p.infer(arg), wanted.Type.Within(key))
		}
	}
}

// convertible reports whether a value of one type may be a value of the other.
func convertible(from, to *tosca.DataType, loose bool, depth int) bool {
	switch {
	case from == nil || to == nil || from.Kind == tosca.Absent || to.Kind == tosca.Absent || depth == 0:
		return true
	case from.Kind == to.Kind:
		return convertible(from.Entry, to.Entry, loose, depth-1)
	case loose || to.Loose:
		return from.Kind == tosca.String || !isCollection(from.Kind) && !isCollection(to.Kind)
	}
	return from.Kind == tosca.Integer && to.Kind == tosca.Float || from.Kind == tosca.String && isWrittenAsText(to.Kind)
}

func isCollection(k tosca.Kind) bool { return k == tosca.List || k == tosca.Map }

func isWrittenAsText(k tosca.Kind) bool {
	return k == tosca.Scalar || k == tosca.Version || k == tosca.Timestamp || k == tosca.Bytes
}

func kindOfDefinition(p *tosca.Property) tosca.Kind {
	if p == nil || p.Type == nil {
		return tosca.Absent
	}
	return p.Type.Kind
}

// infer checks the calls in an expression, and returns a definition of what it gives, or nil.
func (p pending) infer(e *tosca.Expr) *tosca.Property {
	if e.Function == "" {
		return ofKind(e.Literal.Kind())
	}
	found := make(map[*tosca.Expr]*tosca.Property, len(e.Args))
	for _, arg := range e.Args {
		found[arg] = p.infer(arg)
	}
	if e.Position.Line == 0 { // part of a translation, which has no place of its own
		e.Position = p.expr.Position
	}
	if err := e.Check(func(arg *tosca.Expr) tosca.Kind { return kindOfDefinition(found[arg]) }); err != nil {
		p.departf(at(e.Position), "%v", err)
		return nil
	}
	if !e.IsBuiltin() {
		return ofKind(e.ResultKind())
	}
	if reading, ok := tosca.ReadingOf(e.Function); ok {
		return p.checkPath(e, reading)
	}
	switch e.Function {
	case "get_input":
		return p.checkInput(e)
	case "value":
		if !p.validating {
			p.errorf(at(e.Position), "$value stands only in a validation clause")
		}
		return p.dig(e, &tosca.Property{Name: "the value", Type: p.value}, e.LiteralArgs())
	case "equal", "greater_than", "greater_or_equal", "less_than", "less_or_equal":
		p.compare(found[e.Args[0]], found[e.Args[1]], e.Args[1], e.Args[1].Literal)
		if e.Args[0].Function == "" && e.Args[1].Function != "" {
			p.compare(found[e.Args[1]], found[e.Args[0]], e.Args[0], e.Args[0].Literal)
		}
	case "valid_values", "in_range":
		p.compareEach(e, found[e.Args[0]])
	case "concat":
		if kind := kindOfDefinition(found[e.Args[0]]); kind == tosca.List || kind == tosca.String {
			return ofKind(kind)
		}
	}
	return ofKind(e.ResultKind())
}

func ofKind(k tosca.Kind) *tosca.Property {
	if k == tosca.Absent {
		return nil
	}
	return &tosca.Property{Type: tosca.Builtin(k.String())}
}

func (p pending) compareEach(e *tosca.Expr, subject *tosca.Property) {
	list := e.Args[1]
	if e.Function == "in_range" && list.Function == "" && len(list.Literal.Entries()) != 2 {
		p.departf(at(e.Position), "a range has two ends")
	}
	if kindOfDefinition(subject) == tosca.List {
		return
	}
	for _, entry := range list.Literal.Entries() {
		if e.Function != "in_range" || entry.Reveal() != "UNBOUNDED" {
			p.compare(subject, ofKind(entry.Kind()), list, entry)
		}
	}
}

// compare reports an operand that can never be compared with the subject. The literal is absent if
// the operand is a call.
func (p pending) compare(subject, operand *tosca.Property, e *tosca.Expr, literal tosca.Value) {
	a, b := kindOfDefinition(subject), kindOfDefinition(operand)
	isNumber := func(k tosca.Kind) bool { return k == tosca.Integer || k == tosca.Float }
	place := at(cmp.Or(e.Position, p.expr.Position))
	switch {
	case a == b, a == tosca.Absent, b == tosca.Absent, b == tosca.Null:
	case isNumber(b) && (isNumber(a) || a == tosca.Scalar || a == tosca.Version), isNumber(a) && b == tosca.Scalar:
	case b == tosca.String && isWrittenAsText(a):
		if _, err := subject.Type.Convert(literal); err != nil {
			p.departf(place, "%v", err).definedAt(subject.Position)
		}
	case a != tosca.String || !isWrittenAsText(b):
		p.departf(place, "a value of type %s cannot be compared with one of type %s", subject.Type, operand.Type).definedAt(subject.Position)
	}
}

func (p pending) checkInput(e *tosca.Expr) *tosca.Property {
	if !p.inService || e.Args[0].Function != "" {
		return nil
	}
	name := e.Args[0].Literal.Reveal()
	input := p.input(name, p.site)
	if input == nil {
		p.undefined(e, "input", chain(maps.Keys(p.loader.inputs), maps.Keys(p.inputs)))
		return nil
	}
	return p.dig(e, input, e.LiteralArgs()[1:])
}

// undefined reports a call whose first argument names nothing. The tools of TOSCA 1.x do not look
// inside a value, so files in use have such calls there.
func (p pending) undefined(e *tosca.Expr, noun string, known iter.Seq[string]) {
	name, say := at(cmp.Or(e.Args[0].Position, e.Position)), p.errorf
	if name.Value = e.Args[0].Literal.Reveal(); e != p.expr {
		say = p.departf
	}
	p.unknownf(say, name, known, "there is no %s %q", noun, name.Value)
}

func (l *loader) input(name string, where *site) *tosca.Property {
	return cmp.Or(where.inputs[name], l.inputs[name])
}

// dig follows keys into a definition's type, as far as they are known.
func (p pending) dig(e *tosca.Expr, found *tosca.Property, keys []tosca.Value) *tosca.Property {
	for _, key := range keys {
		t := found.Type
		switch inner := t.Within(key.Reveal()); {
		case inner != nil:
			found = inner
			continue
		case t == nil || t.Kind == tosca.Absent || !key.IsKnown():
		case len(t.Properties) > 0:
			p.departf(at(e.Position), "%s has no property %s", t, key.Quoted()).suggest(key.Reveal(), maps.Keys(t.Properties)).definedAt(t.Position)
		case !isCollection(t.Kind):
			p.departf(at(e.Position), "a value of type %s has no entry %s", t, key.Quoted()).definedAt(found.Position)
		}
		return nil
	}
	return found
}
