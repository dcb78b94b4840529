package ingest

import (
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// site is where an expression stands: what SELF is, and which names it may use.
type site struct {
	node         *tosca.NodeType // SELF, or the source if SELF is a relationship
	template     *tosca.NodeTemplate
	relationship *tosca.RelationshipType
	requirement  *tosca.Requirement

	inService bool                       // the names of inputs and templates are known
	inputs    map[string]*tosca.Property // of a workflow
	filtering bool

	validating bool
	value      *tosca.DataType // what $value gives
}

// legacyFunctions are written with no dollar sign.
var legacyFunctions = [...]string{"get_input", "get_property", "get_attribute", "get_operation_output", "get_nodes_of_type", "get_artifact",
	"concat", "join", "token"}

// looksLikeCall reports whether n has the form of a call with arguments, in any version.
func looksLikeCall(n *yaml.Node) bool {
	if !isSingle(n) {
		return false
	}
	name := n.Content[0].Value
	if slices.Contains(legacyFunctions[:], name) {
		return strings.HasPrefix(name, "get_") || isList(n.Content[1])
	}
	return strings.HasPrefix(name, "$") && !strings.HasPrefix(name, "$$")
}

// functionName is the name in a string such as "$concat", or "$concat$1" among the keys of a map.
func (f *file) functionName(n *yaml.Node) (string, bool) {
	name, ok := strings.CutPrefix(n.Value, "$")
	if !ok {
		return "", false
	}
	name, suffix, _ := strings.Cut(name, "$")
	if f.legacy {
		return name, tosca.IsBuiltinFunction(name) || f.lookup(functionKind, name) != nil
	}
	return name, name != "" && !strings.ContainsFunc(name+suffix, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	})
}

// call reads a function call, and is nil if n is not one.
func (f *file) call(n *yaml.Node, t *tosca.DataType, where *site) *tosca.Expr {
	head, args := n, []*yaml.Node(nil)
	switch {
	case isSingle(n):
		head, args = n.Content[0], listed(n.Content[1])
	case !isScalar(n):
		return nil
	case f.legacy && !where.validating && n.Value != "$node_index":
		return nil // such as "$length" in a shell command
	}
	name, ok := f.functionName(head)
	if !ok && head != n {
		name, ok = f.legacyFunctionName(n, t)
	}
	if !ok {
		if !f.legacy && strings.HasPrefix(head.Value, "$") && !strings.HasPrefix(head.Value, "$$") {
			f.warnf(head, "%s is read as text; write $$ for a leading $", describe(head))
		}
		return nil
	}
	e := &tosca.Expr{Function: name, Position: f.position(head), Args: make([]*tosca.Expr, len(args))}
	for i, arg := range args {
		e.Args[i] = f.expr(arg, nil, where)
	}
	f.bind(e, head, where)
	return e
}

// legacyFunctionName tells a call of TOSCA 1.x from a map of one entry, by what is expected.
func (f *file) legacyFunctionName(n *yaml.Node, t *tosca.DataType) (string, bool) {
	head := n.Content[0]
	mapWanted := t != nil && t.Kind == tosca.Map
	switch isCall := looksLikeCall(n) && !strings.HasPrefix(head.Value, "$"); {
	case mapWanted && t.Properties[head.Value] != nil, !isText(head):
		return "", false
	case f.legacy:
		// Where a map cannot be a value, it calls a function of some other tool.
		return head.Value, isCall || t != nil && t.Kind != tosca.Map && t.Kind != tosca.Absent && t.Kind != tosca.List
	case isCall && !mapWanted && (t != nil || strings.HasPrefix(head.Value, "get_")):
		f.warnf(head, "%s is written $%[1]s in TOSCA 2.0", head.Value)
		return head.Value, true
	}
	return "", false
}

// bind finds the function that is called, and translates what differs in TOSCA 1.x.
func (f *file) bind(e *tosca.Expr, head *yaml.Node, where *site) {
	if d := f.lookup(functionKind, e.Function); d != nil {
		if e.Custom = d.function; where.inService {
			f.called[d.function] = true
		}
		return
	}
	_, takesPath := tosca.ReadingOf(e.Function)
	switch {
	case e.Function == "get_operation_output":
		f.capture(e, head, where)
	case e.Function == "get_nodes_of_type" && len(e.Args) == 1 && e.Args[0].Function == "":
		name := at(e.Args[0].Position)
		name.Kind, name.Value = yaml.ScalarNode, e.Args[0].Literal.Reveal()
		if d := f.resolve(name, nodeKind); d != nil {
			e.Args[0] = word(d.info.Name)
		}
	case takesPath && len(e.Args) > 0:
		switch start := e.Args[0].Literal.Reveal(); {
		case start == tosca.KeySource || start == tosca.KeyTarget || start == tosca.KeyHost:
			if !f.legacy {
				f.warnf(head, "a path of TOSCA 2.0 starts with SELF or a name, not %s", start)
			}
			e.Args = slices.Insert(e.Args, 0, word(tosca.KeySelf))
		case start == tosca.KeySelf && f.legacy && where.filtering && where.relationship != nil && head.Value == e.Function:
			e.Args = slices.Insert(e.Args, 1, word(tosca.KeySource))
		}
	case !tosca.IsBuiltinFunction(e.Function):
		known := chain(slices.Values(tosca.BuiltinFunctions()), f.visibleNames(functionKind))
		name := *head
		name.Value = e.Function
		hint := ""
		if len(e.Args) == 0 && !f.legacy {
			hint = " (write $$ for text that starts with $)"
		}
		f.unknownf(f.warnf, &name, known, "the function %q is not built in or defined, so a deployment cannot call it%s", e.Function, hint)
	}
}

// condition reads a clause that must give a boolean.
func (f *file) condition(n *yaml.Node, where *site) *tosca.Expr {
	if n == nil {
		return nil
	}
	before := f.mistakes
	e := f.expr(n, nil, where)
	if kind := e.ResultKind(); kind != tosca.Boolean && kind != tosca.Absent {
		if f.mistakes == before {
			f.errorf(n, "a condition is a call that gives a boolean, such as { $equal: [ a, b ] }; this is of type %s", kind)
		}
		return nil
	}
	f.later(e, &tosca.Property{Name: "the condition", Type: tosca.Builtin("boolean")}, where)
	return e
}

// allOf joins conditions, of which any may be nil.
func allOf(conditions ...*tosca.Expr) *tosca.Expr {
	conditions = slices.DeleteFunc(conditions, func(e *tosca.Expr) bool { return e == nil })
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return &tosca.Expr{Function: "and", Args: conditions, Position: conditions[0].Position}
}
