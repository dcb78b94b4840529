package ingest

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// plainValue is a tree as a value, with no type and no calls. Numbers keep their text.
func plainValue(n *yaml.Node) tosca.Value {
	switch kindOf(n) {
	case tosca.Map:
		fields := make(tosca.Values, len(n.Content)/2)
		for key, value := range entries(n) {
			fields[keyText(key)] = plainValue(value)
		}
		return tosca.MapValue(fields)
	case tosca.List:
		items := make([]tosca.Value, len(n.Content))
		for i, item := range n.Content {
			items[i] = plainValue(item)
		}
		return tosca.ListValue(items...)
	case tosca.Null:
		return tosca.NullValue()
	case tosca.Boolean:
		return tosca.BoolValue(strings.EqualFold(n.Value, "true"))
	case tosca.Integer, tosca.Float:
		number, _ := tosca.NumberValue(n.Value)
		return number
	}
	return tosca.StringValue(n.Value)
}

// judged reads a value and checks it against its definition, as far as that can be done before a
// deployment; say reports a value that does not fit. It is nil where no value is given.
func (f *file) judged(say sayf, n *yaml.Node, p *tosca.Property, where *site) *tosca.Expr {
	if n == nil || f.legacy && isNull(n) && (p.Type == nil || p.Type.Kind != tosca.Null) {
		return nil
	}
	before, known := f.mistakes, len(f.report.found)
	e := f.expr(n, p.Type, where)
	if e.Function != "" {
		f.later(e, p, where)
	}
	if f.mistakes == before && !strings.HasPrefix(e.Function, "get_") {
		f.accept(say, e, n, p)
	}
	if len(f.report.found) > known && p.HoldsSecret() {
		for _, d := range f.report.found[known:] {
			d.Source = ""
		}
	}
	return e
}

func (f *file) accept(say sayf, e *tosca.Expr, n *yaml.Node, p *tosca.Property) {
	v, err := e.Eval(tosca.Context{})
	if err != nil {
		return // the check of its calls reports that
	}
	read := p.Accept
	if f.legacy {
		read = p.Convert
	}
	typed, err := read(v, tosca.Context{})
	if err == nil {
		if e.Function == "" {
			e.Literal = typed
		}
		if isCollection(typed.Kind()) && p.Type != nil && (len(p.Type.Properties) > 0 || p.Type.Entry != nil && isCollection(p.Type.Entry.Kind)) {
			f.spend(len(typed.RevealJSON())) // defaults within defaults can double at each level
		}
		return
	}
	f.misfit(say, n, p, err)
}

// misfit reports a value that its definition refuses, at the part of it that is at fault.
func (f *file) misfit(say sayf, n *yaml.Node, p *tosca.Property, err error) finding {
	definition := p.Position
	if bad, ok := errors.AsType[*tosca.ValueError](err); ok {
		if bad.Definition.Line > 0 {
			definition = bad.Definition
		}
		for _, key := range bad.Keys {
			inner := get(n, key.Reveal())
			if i, ok := key.Int(); ok && isList(n) && int(i) < len(n.Content) {
				inner = n.Content[i]
			}
			if inner == nil {
				break
			}
			n = inner
		}
	}
	found := say(n, "%s: %v", p.Name, err).definedAt(definition)
	if p.HoldsSecret() {
		found.Source = ""
	}
	return found
}

// expr reads a value that may hold calls. The type, which may be nil, only guides the reading.
func (f *file) expr(n *yaml.Node, t *tosca.DataType, where *site) *tosca.Expr {
	if call := f.call(n, t, where); call != nil {
		return call
	}
	f.spend(4)
	e := &tosca.Expr{Position: f.position(n)}
	switch n.Kind {
	case yaml.SequenceNode:
		var entry *tosca.DataType
		if t != nil {
			entry = t.Entry
		}
		e.Function = tosca.ListOf
		for _, item := range n.Content {
			e.Args = append(e.Args, f.expr(item, entry, where))
		}
	case yaml.MappingNode:
		e.Function, e.Args = tosca.MapOf, f.fields(n, t, where)
	default:
		e.Literal = f.scalar(n, t)
		return e
	}
	if !slices.ContainsFunc(e.Args, func(arg *tosca.Expr) bool { return arg.Function != "" }) {
		v, err := e.Eval(tosca.Context{})
		if err != nil {
			f.errorf(n, "%v", errors.Unwrap(err))
		}
		e.Function, e.Args, e.Literal = "", nil, v
	}
	return e
}

// fields gives the keys and values of a map in turn.
func (f *file) fields(n *yaml.Node, t *tosca.DataType, where *site) []*tosca.Expr {
	f.fillWithin(t)
	args := make([]*tosca.Expr, 0, len(n.Content))
	for key, value := range entries(n) {
		name := tosca.Literal(tosca.StringValue(f.unescaped(keyText(key))))
		switch function, isCall := f.functionName(key); {
		case isCall && isText(key):
			f.errorf(key, "a call of $%s must be the only key of its map; write $$ for a key that starts with $", function)
		case looksLikeCall(key):
			name = f.expr(key, nil, where)
		case !isScalar(key):
			f.departf(key, "the key of a map must be a string, not %s", describe(key))
		case !f.legacy && t != nil && t.Kind == tosca.Map && t.Properties == nil && kindOf(key) != tosca.String:
			f.errorf(key, "the key of a map must be a string; put %s in quotes", key.Value)
		}
		var inner *tosca.DataType
		if p := t.Within(name.Literal.Reveal()); p != nil {
			inner = p.Type
		} else if t != nil && len(t.Properties) > 0 && name.Function == "" {
			f.unknownf(f.departf, key, maps.Keys(t.Properties), "%s has no property %q", t, key.Value).definedAt(t.Position)
			continue
		}
		args = append(args, name, f.expr(value, inner, where))
	}
	return args
}

func (f *file) scalar(n *yaml.Node, t *tosca.DataType) tosca.Value {
	wanted, kind := tosca.Absent, kindOf(n)
	if t != nil {
		wanted = t.Kind
	}
	switch {
	case f.legacy:
		if wanted == tosca.String && kind != tosca.Null {
			return tosca.StringValue(n.Value)
		}
	case n.Style&yaml.TaggedStyle != 0 && (n.Tag == "!!binary" || n.Tag == "!!timestamp"):
		f.errorf(n, "TOSCA has no %s; write the value as a string", n.Tag)
	case kind == tosca.Boolean && wanted != tosca.String && n.Value != strings.ToLower(n.Value):
		f.errorf(n, "a boolean is written %s, not %s", strings.ToLower(n.Value), n.Value)
	case kind == tosca.Float && wanted == tosca.Version:
		f.warnf(n, "put the version %s in quotes, or other tools will read it as a number", n.Value)
		return tosca.StringValue(n.Value)
	case wanted == tosca.Scalar && kind == tosca.String && !strings.ContainsFunc(n.Value, unicode.IsSpace):
		if _, err := t.Read(tosca.StringValue(n.Value)); err == nil {
			f.errorf(n, "a scalar has a space between its number and its unit")
		}
	case wanted == tosca.Timestamp && !strings.Contains(n.Value, " "):
		if _, err := t.Read(tosca.StringValue(n.Value)); err != nil {
			if v, err := t.Parse(n.Value); err == nil {
				f.warnf(n, "the timestamp %s lacks a time or a zone, and is taken as UTC", n.Value)
				return v
			}
		}
	}
	if kind == tosca.String {
		return tosca.StringValue(f.unescaped(n.Value))
	}
	return plainValue(n)
}

// unescaped drops the first of two leading dollar signs, which in TOSCA 2.0 says "not a call".
func (f *file) unescaped(text string) string {
	if !f.legacy && strings.HasPrefix(text, "$$") {
		return text[1:]
	}
	return text
}

// count reads the count of a node or a requirement.
func (f *file) count(n *yaml.Node, name string, where *site) *tosca.Expr {
	if n == nil {
		return nil
	}
	e := f.judged(f.errorf, n, &tosca.Property{Name: name, Type: f.builtinType("integer")}, where)
	if value, ok := literalInt(e); ok && (value < 0 || value > MaxCount) {
		f.errorf(n, "%s must be from 0 to the limit of %d, not %d", name, MaxCount, value)
	}
	return e
}

func literalInt(e *tosca.Expr) (int64, bool) {
	if e == nil || e.Function != "" {
		return 0, false
	}
	return e.Literal.Int()
}

func word(text string) *tosca.Expr { return tosca.Literal(tosca.StringValue(text)) }

func number(n int) *tosca.Expr { return tosca.Literal(tosca.IntValue(int64(n))) }
