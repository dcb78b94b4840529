package tosca

import (
	"math"
	"slices"
	"strings"
	"sync"
)

// builtin is a built-in function. Exactly one of logic, query and pure is set.
type builtin struct {
	least, most int
	takes       []kinds // for each argument; the last stands for the rest
	result      Kind    // Absent if the arguments decide it

	logic func(operands []*Expr, in *Context) (Value, error)
	query func(args []Value, in *Context) (Value, error)
	pure  func(args []Value) (Value, error)
}

// kinds is a set of Kind.
type kinds uint16

const (
	anyKind    kinds = math.MaxUint16
	booleans   kinds = 1 << Boolean
	integers   kinds = 1 << Integer
	texts      kinds = 1 << String
	lists      kinds = 1 << List
	mappings   kinds = 1 << Map
	numbers          = integers | 1<<Float
	quantities       = numbers | 1<<Scalar | texts // a literal scalar is text
	ordered          = quantities | 1<<Timestamp | 1<<Version
	textual          = texts | 1<<Scalar | 1<<Timestamp | 1<<Version | 1<<Bytes
	printable        = textual | numbers | booleans
)

func (set kinds) String() string {
	var names []string
	for kind := Null; kind <= Map; kind++ {
		if set&(1<<kind) != 0 {
			names = append(names, kind.String())
		}
	}
	return strings.Join(names, " or ")
}

func logical(least, most int, logic func([]*Expr, *Context) (Value, error)) *builtin {
	return &builtin{least: least, most: most, takes: []kinds{booleans}, result: Boolean, logic: logic}
}

func querying(least, most int, result Kind, query func([]Value, *Context) (Value, error)) *builtin {
	return &builtin{least: least, most: most, takes: []kinds{anyKind}, result: result, query: query}
}

func computing(least, most int, result Kind, pure func([]Value) (Value, error), takes ...kinds) *builtin {
	return &builtin{least: least, most: most, takes: takes, result: result, pure: pure}
}

func predicate(holds func(a, b Value) bool, takes ...kinds) *builtin {
	test := func(args []Value) (Value, error) { return BoolValue(holds(args[0], args[1])), nil }
	return computing(2, 2, Boolean, test, takes...)
}

// The table is filled on first use; it cannot be a sync.OnceValue, since its functions refer to it.
var (
	builtinsOnce sync.Once
	builtins     map[string]*builtin
)

func builtinNamed(name string) *builtin {
	builtinsOnce.Do(defineBuiltins)
	return builtins[name]
}

func defineBuiltins() {
	builtins = map[string]*builtin{
		"get_input":            querying(1, Unbounded, Absent, getInput),
		"get_property":         querying(2, Unbounded, Absent, alongPath(ReadProperty)),
		"get_attribute":        querying(2, Unbounded, Absent, alongPath(ReadAttribute)),
		"get_artifact":         querying(2, Unbounded, Absent, alongPath(ReadArtifact)),
		"available_allocation": querying(2, Unbounded, Absent, alongPath(ReadAvailable)),
		"value":                querying(0, Unbounded, Absent, validatedValue),
		"node_index":           querying(0, 0, Integer, ownIndex(ReadNodeIndex)),
		"relationship_index":   querying(0, 0, Integer, ownIndex(ReadRelationshipIndex)),
		"get_nodes_of_type":    querying(1, 1, List, nodesOfType),

		"and": logical(1, Unbounded, settledBy(false)),
		"or":  logical(1, Unbounded, settledBy(true)),
		"not": logical(1, 1, parity(true)),
		"xor": logical(2, 2, parity(false)),

		"equal":            predicate(Value.Equal, anyKind),
		"greater_than":     predicate(inOrder(1, 1), ordered),
		"greater_or_equal": predicate(inOrder(0, 1), ordered),
		"less_than":        predicate(inOrder(-1, -1), ordered),
		"less_or_equal":    predicate(inOrder(-1, 0), ordered),
		"in_range":         predicate(inRange, ordered|lists, lists),
		"valid_values":     predicate(func(v, list Value) bool { return list.set().has(v) }, anyKind, lists),
		"matches":          computing(2, 2, Boolean, matches, textual, texts),

		"has_prefix":      predicate(sequenceTest(strings.HasPrefix, startsWith), textual|lists),
		"has_suffix":      predicate(sequenceTest(strings.HasSuffix, endsWith), textual|lists),
		"contains":        predicate(sequenceTest(strings.Contains, includes), textual|lists),
		"has_entry":       predicate(hasEntry, lists|mappings, anyKind),
		"has_key":         predicate(hasKey, mappings, anyKind),
		"has_all_entries": predicate(hasAllEntries, lists|mappings, lists),
		"has_any_entry":   predicate(hasAnyEntry, lists|mappings, lists),
		"has_all_keys":    predicate(hasAllKeys, mappings, lists),
		"has_any_key":     predicate(hasAnyKey, mappings, lists),

		"length":       computing(1, 1, Integer, length, textual|lists|mappings),
		"concat":       computing(1, Unbounded, Absent, concat, printable|lists),
		"join":         computing(1, 2, String, join, lists, texts),
		"token":        computing(3, 3, String, token, textual, texts, integers),
		"union":        computing(1, Unbounded, List, union, lists),
		"intersection": computing(1, Unbounded, List, intersection, lists),

		"sum":        computing(1, Unbounded, Absent, sum, quantities),
		"difference": computing(2, 2, Absent, difference, quantities),
		"product":    computing(1, Unbounded, Absent, product, quantities, numbers),
		"quotient":   computing(2, 2, Absent, quotient, quantities, numbers),
		"remainder":  computing(2, 2, Absent, remainder, integers|1<<Scalar|texts, integers),
		"round":      computing(1, 1, Integer, rounding(roundHalfDown), numbers),
		"floor":      computing(1, 1, Integer, rounding(math.Floor), numbers),
		"ceil":       computing(1, 1, Integer, rounding(math.Ceil), numbers),
	}
}

// IsBuiltinFunction reports whether a name, without its "$", is that of a built-in function.
func IsBuiltinFunction(name string) bool { return builtinNamed(name) != nil }

// BuiltinFunctions are the names of the built-in functions, in order.
func BuiltinFunctions() []string {
	builtinsOnce.Do(defineBuiltins)
	return sortedKeys(builtins)
}

// builtin is the function that is called, or nil. A definition takes the place of a built-in
// function only if it has an implementation.
func (e *Expr) builtin() *builtin {
	implemented := func(s Signature) bool { return s.Implementation != nil }
	if e.Custom != nil && slices.ContainsFunc(e.Custom.Signatures, implemented) {
		return nil
	}
	return builtinNamed(e.Function)
}

// IsBuiltin reports whether the expression is a call of a built-in function.
func (e *Expr) IsBuiltin() bool { return e.builtin() != nil }
