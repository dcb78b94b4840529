package matcher

import (
	"math"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/inventory/internal/tosca"
)

// test compiles one call that gives a boolean. Cypher takes on those that set one of the
// candidate's values against a constant.
func (c *Compiler) test(s subject, e *tosca.Expr) Condition {
	if _, isPath := tosca.ReadingOf(e.Function); isPath {
		return c.read(s, e, e, func(o operand) Condition { return c.simpleTest(e, "equal", o, tosca.BoolValue(true)) })
	}
	if len(e.Args) != 2 {
		return opaque()
	}
	function, value, other := e.Function, e.Args[0], e.Args[1]
	if value.Function == "" {
		function, value, other = mirrored(function), other, value
	}
	constant := other.Literal
	switch {
	case value == other && function == "equal":
		return c.read(s, e, value, operand.present)
	case other.Function != "" || !constant.IsKnown():
		return opaque()
	case constant.IsAbsent():
		return exactly(never)
	case value.Function == "length" && value.IsBuiltin() && len(value.Args) == 1:
		return c.read(s, e, value.Args[0], func(o operand) Condition { return c.lengthTest(e, function, o, constant) })
	}
	return c.read(s, e, value, func(o operand) Condition {
		if o.isCollection() {
			return c.collectionTest(e, function, o, constant)
		}
		return c.simpleTest(e, function, o, constant)
	})
}

// mirrored is the function that says the same with its arguments swapped, or empty.
func mirrored(function string) string {
	for _, pair := range [][2]string{
		{"equal", "equal"}, {"less_than", "greater_than"}, {"less_or_equal", "greater_or_equal"}, {"valid_values", "has_entry"},
	} {
		if n := slices.Index(pair[:], function); n >= 0 {
			return pair[1-n]
		}
	}
	return ""
}

func comparison(function string) string {
	switch function {
	case "equal":
		return " = "
	case "less_than":
		return " < "
	case "less_or_equal":
		return " <= "
	case "greater_than":
		return " > "
	case "greater_or_equal":
		return " >= "
	default:
		return ""
	}
}

// flatLike is a constant in the flat form of a type. It is nil if no value of the type compares
// with the constant. Cypher cannot be trusted with a constant that is not faithful.
func flatLike(t *tosca.DataType, constant tosca.Value) (flat any, faithful bool) {
	if t.Kind == tosca.Boolean {
		if b, ok := constant.Bool(); ok {
			return b, true
		}
		return nil, true
	}
	like, ok := constant.Like(sample(t))
	if kind := constant.Kind(); kind > tosca.String && kind <= tosca.Scalar && (!ok || like != constant) {
		return nil, false // the evaluator may read the candidate's value by the constant's type
	}
	if !ok {
		return nil, true
	}
	if n, isNumber := like.Number(); isNumber {
		return flatValue(like), math.Abs(n) < 1<<53
	}
	return like.SortKey(), isFaithfulText(like.SortKey())
}

// isFaithfulText reports whether text compares with a cut string as it does with the whole one, and
// in the same order in Java as in Go.
func isFaithfulText(text string) bool {
	return utf8.RuneCountInString(text) < maxFlatText && !strings.ContainsFunc(text, func(r rune) bool { return r >= 0xD800 })
}

// sample is some value of a simple type.
func sample(t *tosca.DataType) tosca.Value {
	if t.Kind == tosca.Scalar && t.Units != nil {
		return t.Units.Of(0)
	}
	text := "0"
	if t.Kind == tosca.Timestamp {
		text = "2000-01-01T00:00:00Z"
	}
	v, _ := t.Parse(text)
	return v
}

// flatAlike is flatLike for several constants. It leaves out those that compare with nothing.
func flatAlike(t *tosca.DataType, constants []tosca.Value) (flats []any, faithful bool) {
	flats = make([]any, 0, len(constants))
	for _, constant := range constants {
		flat, faithful := flatLike(t, constant)
		if !faithful {
			return nil, false
		}
		if flat != nil {
			flats = append(flats, flat)
		}
	}
	return flats, true
}

func (c *Compiler) simpleTest(e *tosca.Expr, function string, o operand, constant tosca.Value) Condition {
	ends := constant.Entries()
	switch {
	case !isSimple(o.t):
		return opaque()
	case comparison(function) != "":
		flat, faithful := flatLike(o.t, constant)
		if !faithful {
			return atMost(o.present().May)
		}
		if flat == nil || o.t.Kind == tosca.Boolean && function != "equal" {
			return exactly(never)
		}
		return o.compare(comparison(function) + c.parameter(e, function, flat))
	case function == "valid_values":
		if flats, faithful := flatAlike(o.t, ends); faithful {
			return o.compare(" IN " + c.parameter(e, function, flats))
		}
	case function == "in_range" && len(ends) == 2 && o.t.Kind != tosca.String:
		low := c.simpleTest(e, "greater_or_equal", o, ends[0])
		if ends[1] == tosca.StringValue("UNBOUNDED") {
			return low
		}
		return between(low, c.simpleTest(e, "less_or_equal", o, ends[1]))
	case o.t.Kind == tosca.String && constant.Kind() == tosca.String:
		return c.textTest(e, function, o, constant.Reveal())
	}
	return atMost(o.present().May)
}

// between joins two bounds on one key into one seek.
func between(low, high Condition) Condition {
	both := allOf(low, high)
	if len(both.Choices) == 2 {
		both.Choices = []Choice{{{Key: both.Choices[0][0].Key, Cypher: both.May}}}
	}
	return both
}

func (c *Compiler) textTest(e *tosca.Expr, function string, o operand, text string) Condition {
	isPattern := function == "matches"
	if isPattern {
		function, text = requiredText(text)
	}
	cut := exactly("size(" + o.text() + ") >= " + strconv.Itoa(maxFlatText))
	condition := atMost(o.present().May)
	switch {
	case !isFaithfulText(text):
	case function == "has_prefix":
		condition = o.compare(" STARTS WITH " + c.parameter(e, function, text))
	case function == "contains":
		condition = anyOf(exactly(o.cypher+" CONTAINS "+c.parameter(e, function, text)), atMost(cut.May))
	case function == "has_suffix":
		condition = anyOf(allOf(exactly(o.cypher+" ENDS WITH "+c.parameter(e, function, text)), not(cut)), atMost(cut.May))
	}
	if isPattern {
		condition.Must = never
	}
	return condition
}

// requiredText finds text that every match of a pattern starts with or contains. Patterns are never
// run in Cypher, whose dialect differs.
func requiredText(pattern string) (function, text string) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return "", ""
	}
	parts := []*syntax.Regexp{parsed}
	if parsed.Op == syntax.OpConcat {
		parts = parsed.Sub
	}
	for n, part := range parts {
		switch literal := string(part.Rune); {
		case part.Op != syntax.OpLiteral || part.Flags&syntax.FoldCase != 0:
		case n == 1 && parts[0].Op == syntax.OpBeginText:
			return "has_prefix", literal
		case len(literal) > len(text):
			function, text = "contains", literal
		}
	}
	return function, text
}

func (c *Compiler) lengthTest(e *tosca.Expr, function string, o operand, constant tosca.Value) Condition {
	n, isInteger := constant.Int()
	measured := o.text()
	switch {
	case !isInteger || comparison(function) == "":
		return opaque()
	case o.isCollection():
		measured = o.entries()
	case o.t.Kind != tosca.String || n >= maxFlatText:
		return opaque()
	}
	return exactly("size(" + measured + ")" + comparison(function) + c.parameter(e, function, n))
}

func (c *Compiler) collectionTest(e *tosca.Expr, function string, o operand, constant tosca.Value) Condition {
	wanted := constant.Entries()
	if function == "has_entry" || function == "has_key" {
		wanted = []tosca.Value{constant}
	} else if constant.Kind() != tosca.List {
		return opaque()
	}
	var flats []any
	held, faithful := o.entries(), false
	switch function {
	case "has_entry", "has_any_entry", "has_all_entries":
		flats, faithful = flatAlike(o.t.Entry, wanted)
	case "has_key", "has_any_key", "has_all_keys":
		flats, held, faithful = []any{}, o.keys(), true
		for _, key := range wanted {
			flats = append(flats, key.Reveal())
		}
	}
	switch {
	case !faithful:
		return atMost(o.present().May)
	case !strings.HasPrefix(function, "has_all"):
		return exactly("any(x IN " + c.parameter(e, function, flats) + " WHERE x IN " + held + ")")
	case len(flats) < len(wanted):
		return exactly(never)
	default:
		return exactly("(" + held + " IS NOT NULL AND all(x IN " + c.parameter(e, function, flats) + " WHERE x IN " + held + "))")
	}
}
