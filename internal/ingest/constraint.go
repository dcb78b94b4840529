package ingest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// This file translates the constraints, node filters and conditions of TOSCA 1.x into calls.

var (
	constraintNames = [...]string{"equal", "greater_than", "greater_or_equal", "less_than", "less_or_equal", "in_range", "valid_values",
		"length", "min_length", "max_length", "pattern", "schema"}
	filterGrammar = grammar{"a node filter", []string{"properties", "capabilities"}, nil}
)

// constraints gives a test of the subject for each clause of a list, or of one map.
func (f *file) constraints(n *yaml.Node, subject *tosca.Expr, where *site) []*tosca.Expr {
	var tests []*tosca.Expr
	for _, clause := range listed(n) {
		if !isMap(clause) {
			f.departf(clause, "a constraint is a map such as { min_length: 1 }, not %s", describe(clause))
		}
		for operator, operand := range entries(clause) {
			if test := f.constraint(operator, operand, subject, where); test != nil {
				test.Position = f.position(operator)
				f.later(test, nil, where)
				tests = append(tests, test)
			}
		}
	}
	return tests
}

func (f *file) constraint(operator, n *yaml.Node, subject *tosca.Expr, where *site) *tosca.Expr {
	name := strings.TrimPrefix(operator.Value, "$")
	if !slices.Contains(constraintNames[:], name) {
		f.unknownf(f.departf, operator, slices.Values(constraintNames[:]), "there is no constraint %q, so it is not checked", operator.Value)
		return nil
	}
	var like *tosca.DataType
	if where.value != nil && where.value.Kind == tosca.String && !strings.HasSuffix(name, "length") {
		if like = where.value; isList(n) {
			like = &tosca.DataType{Kind: tosca.List, Entry: like}
		}
	}
	operand := f.expr(n, like, where)
	switch length := tosca.Call("length", subject); name {
	case "schema":
		return nil
	case "length":
		return tosca.Call("equal", length, operand)
	case "min_length":
		return tosca.Call("greater_or_equal", length, operand)
	case "max_length":
		return tosca.Call("less_or_equal", length, operand)
	case "pattern":
		whole := "^(?:" + n.Value + ")$"
		if _, err := regexp.Compile(whole); err != nil {
			f.departf(n, "this pattern is not checked: %v", err)
			return nil
		}
		return tosca.Call("matches", subject, word(whole))
	}
	return tosca.Call(name, subject, operand)
}

// filter reads a node filter of either version. The path leads from SELF to the candidate.
func (f *file) filter(n *yaml.Node, where site, candidate *tosca.NodeType, path ...string) *tosca.Expr {
	if n == nil {
		return nil
	}
	where.filtering = true
	if looksLikeCall(n) || !f.legacy && get(n, "properties", "capabilities") == nil {
		return f.condition(n, &where)
	}
	if !f.legacy {
		f.warnf(n, "this is a node filter of TOSCA 1.x; in 2.0 it is a condition")
	}
	if !f.check(n, &filterGrammar) {
		return nil
	}
	tests := f.propertyTests(n, &where, path...)
	for name, inner := range f.sequence(n, "capabilities") {
		if f.check(inner, &filterGrammar) {
			tests = append(tests, f.propertyTests(inner, &where, f.capabilityPath(name.Value, candidate, &where, path)...)...)
		}
	}
	return allOf(tests...)
}

// capabilityPath leads to a capability of the candidate, which a filter gives by name or by type.
func (f *file) capabilityPath(name string, candidate *tosca.NodeType, where *site, path []string) []string {
	if d := f.lookup(capabilityKind, name); d != nil && (candidate == nil || candidate.Capabilities[name] == nil) {
		if c := capabilityOfType(candidate, d.info); c != nil {
			name = c.Name
		} else if where.relationship != nil {
			return []string{tosca.KeyCapability}
		}
	}
	return slices.Concat(path, []string{tosca.KeyCapability, name})
}

func capabilityOfType(node *tosca.NodeType, t *tosca.Type) *tosca.CapabilityDefinition {
	if node != nil {
		for _, name := range slices.Sorted(maps.Keys(node.Capabilities)) {
			if node.Capabilities[name].Type.Is(t.TypeID) {
				return node.Capabilities[name]
			}
		}
	}
	return nil
}

func (f *file) propertyTests(n *yaml.Node, where *site, path ...string) []*tosca.Expr {
	var tests []*tosca.Expr
	for name, clauses := range f.sequence(n, "properties") {
		subject := f.reading("get_property", name, slices.Concat([]string{tosca.KeySelf}, path)...)
		tests = append(tests, f.tests(clauses, subject, where)...)
	}
	return tests
}

// reading is a call that reads the named value at the end of a path.
func (f *file) reading(function string, name *yaml.Node, path ...string) *tosca.Expr {
	e := &tosca.Expr{Function: function, Position: f.position(name)}
	for _, step := range path {
		e.Args = append(e.Args, word(step))
	}
	e.Args = append(e.Args, word(name.Value))
	return e
}

// tests is constraints where a bare value means "equal".
func (f *file) tests(n *yaml.Node, subject *tosca.Expr, where *site) []*tosca.Expr {
	if isMap(n) && !looksLikeCall(n) || isList(n) && len(n.Content) > 0 && isMap(n.Content[0]) {
		before := len(f.report.found)
		tests := f.constraints(n, subject, where)
		if len(tests) == 0 && len(f.report.found) > before {
			f.errorf(n, "none of these constraints can be tested")
		}
		return tests
	}
	test := &tosca.Expr{Function: "equal", Args: []*tosca.Expr{subject, f.expr(n, nil, where)}, Position: f.position(n)}
	f.later(test, nil, where)
	return []*tosca.Expr{test}
}

// clauses reads a condition, or a list of them, in either version. The attributes that TOSCA 1.x
// names are those of the subject: SELF or a node template.
func (f *file) clauses(n *yaml.Node, where *site, subject ...string) []*tosca.Expr {
	var tests []*tosca.Expr
	for _, clause := range listed(n) {
		if looksLikeCall(clause) || !f.legacy && !isMap(clause) {
			tests = append(tests, f.condition(clause, where))
			continue
		}
		if !f.wantMap(clause, "a condition") {
			continue
		}
		if !f.legacy {
			f.warnf(clause, "this is read as a condition of TOSCA 1.x; in 2.0 a condition is a call, such as { $equal: [ a, b ] }")
		}
		for key, inner := range entries(clause) {
			if strings.HasPrefix(key.Value, "$") {
				f.errorf(key, "a call of %s must be the only key of its map", key.Value)
				continue
			}
			switch key.Value {
			case "and", "assert":
				tests = append(tests, allOf(f.clauses(inner, where, subject...)...))
			case "or", "not":
				either := tosca.Call("or")
				for _, option := range listed(inner) {
					if test := allOf(f.clauses(option, where, subject...)...); test != nil {
						either.Args = append(either.Args, test)
					}
				}
				if len(either.Args) == 0 {
					continue
				}
				if key.Value == "not" {
					either = tosca.Call("not", either)
				}
				tests = append(tests, either)
			default:
				tests = append(tests, f.tests(inner, f.reading("get_attribute", key, subject...), where)...)
			}
		}
	}
	return tests
}
