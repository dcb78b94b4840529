package matcher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/tosca"
)

// Condition is a filter in Cypher, as two bounds. Either may give null, which means false.
type Condition struct {
	// May holds for every instance that passes the filter, and Must for none that fails it.
	May, Must string
	// Choices are as in Branch.
	Choices []Choice
}

const (
	always = "true"
	never  = "false"
)

func exactly(cypher string) Condition { return Condition{May: cypher, Must: cypher} }
func atMost(cypher string) Condition  { return Condition{May: cypher, Must: never} }

// opaque is a test that only the evaluator can make.
func opaque() Condition { return atMost(always) }

// Exact reports whether Cypher alone decides.
func (c Condition) Exact() bool { return c.May == c.Must }

func negate(cypher string) string {
	switch cypher {
	case always:
		return never
	case never:
		return always
	default:
		return "(NOT coalesce(" + cypher + ", false))"
	}
}

func joinCypher(operator, neutral, deciding string, parts []string) string {
	if slices.Contains(parts, deciding) {
		return deciding
	}
	switch parts = slices.DeleteFunc(parts, func(part string) bool { return part == neutral }); len(parts) {
	case 0:
		return neutral
	case 1:
		return parts[0]
	default:
		return "(" + strings.Join(parts, operator) + ")"
	}
}

func combine(operator, neutral, deciding string, parts []Condition) Condition {
	may, must := make([]string, len(parts)), make([]string, len(parts))
	for n, part := range parts {
		may[n], must[n] = part.May, part.Must
	}
	return Condition{May: joinCypher(operator, neutral, deciding, may), Must: joinCypher(operator, neutral, deciding, must)}
}

func allOf(parts ...Condition) Condition {
	all := combine(" AND ", always, never, parts)
	for _, equality := range []bool{true, false} {
		for _, part := range parts {
			for _, choice := range part.Choices {
				if equality != slices.ContainsFunc(choice, func(s Seek) bool { return !s.Equality }) {
					all.Choices = append(all.Choices, choice)
				}
			}
		}
	}
	return all
}

// maxSeeks bounds the seeks of one choice; a longer $or is scanned for.
const maxSeeks = 8

func anyOf(parts ...Condition) Condition {
	some := combine(" OR ", never, always, parts)
	parts = slices.DeleteFunc(slices.Clone(parts), func(part Condition) bool { return part.May == never })
	if len(parts) == 1 {
		return parts[0]
	}
	var union Choice
	for _, part := range parts {
		if len(part.Choices) == 0 {
			return some
		}
		union = append(union, part.Choices[0]...)
	}
	if len(union) > 0 && len(union) <= maxSeeks {
		some.Choices = []Choice{union}
	}
	return some
}

func not(c Condition) Condition { return Condition{May: negate(c.Must), Must: negate(c.May)} }

// Compiler turns filters into Cypher. Users' values become parameters and their names escaped keys,
// so filters of one form give one text.
type Compiler struct {
	shapes     []*tosca.Shape
	parameters map[string]any
	names      map[parameterKey]string
	related    map[relatedKey]string
	// mapped says that a capability mapped into a substituted node has its inner instances' room.
	mapped bool
}

type parameterKey struct {
	test  *tosca.Expr
	role  string
	value string
}

// NewCompiler takes the shapes that a path through relationships may reach, and the map to which it
// adds parameters. It leaves the map's other entries alone.
func NewCompiler(shapes []*tosca.Shape, parameters map[string]any) *Compiler {
	return &Compiler{shapes: shapes, parameters: parameters, names: map[parameterKey]string{}, related: map[relatedKey]string{}}
}

// parameter gives a value the same name for each shape that one test is compiled for.
func (c *Compiler) parameter(test *tosca.Expr, role string, value any) string {
	key := parameterKey{test, role, fmt.Sprintf("%#v", value)}
	if c.names[key] == "" {
		name := "f" + strconv.Itoa(len(c.parameters))
		c.parameters[name], c.names[key] = value, "$"+name
	}
	return c.names[key]
}

// Compile gives the condition that the instance in a variable has one of the shapes, and passes a
// filter in which SELF is the instance.
func (c *Compiler) Compile(variable string, shapes []*tosca.Shape, filter *tosca.Expr) (Condition, error) {
	bound, err := splitFilter(filter, true).bind(tosca.Context{Filtering: true})
	if err != nil {
		return Condition{}, err
	}
	return c.byShape(variable, shapes, filter, func(shape *tosca.Shape) Condition {
		return c.clauses(subject{variable: variable, shape: shape}, bound)
	}), nil
}

// byShape writes each condition once, for all the shapes that share it.
func (c *Compiler) byShape(variable string, shapes []*tosca.Shape, test *tosca.Expr, compile func(*tosca.Shape) Condition) Condition {
	conditions, digests := groupShapes(shapes, compile)
	for n, condition := range conditions {
		conditions[n] = allOf(exactly(variable+".shape IN "+c.parameter(test, "shapes", digests[n])), condition)
	}
	return anyOf(conditions...)
}

// groupShapes leaves out the shapes whose instances cannot pass.
func groupShapes(shapes []*tosca.Shape, compile func(*tosca.Shape) Condition) (conditions []Condition, digests [][]string) {
	positions := map[[2]string]int{}
	for _, shape := range shapes {
		condition := compile(shape)
		if condition.May == never {
			continue
		}
		n, seen := positions[[2]string{condition.May, condition.Must}]
		if !seen {
			n = len(conditions)
			positions[[2]string{condition.May, condition.Must}] = n
			conditions, digests = append(conditions, condition), append(digests, nil)
		}
		digests[n] = append(digests[n], shape.Digest)
	}
	return conditions, digests
}

func branches(shapes []*tosca.Shape, compile func(*tosca.Shape) Condition) []Branch {
	conditions, digests := groupShapes(shapes, compile)
	result := make([]Branch, len(conditions))
	for n, condition := range conditions {
		result[n] = Branch{Shapes: digests[n], Cypher: condition.May, Choices: condition.Choices}
	}
	return result
}

// subject is the candidate that a filter is compiled for.
type subject struct {
	variable string
	shape    *tosca.Shape
	// related says that SELF is a relationship to the candidate's capability, not the candidate.
	related    bool
	capability string
}

func (c *Compiler) clauses(s subject, clauses []clause) Condition {
	parts := make([]Condition, len(clauses))
	for n, clause := range clauses {
		parts[n] = c.condition(s, clause.bound)
	}
	return allOf(parts...)
}

func (c *Compiler) condition(s subject, e *tosca.Expr) Condition {
	switch {
	case e.Function == "" && e.Literal.IsKnown():
		return exactly(strconv.FormatBool(e.Literal.IsTrue()))
	case !e.IsBuiltin():
		return opaque()
	case !isLogical(e):
		return c.test(s, e)
	}
	parts := make([]Condition, len(e.Args))
	for n, arg := range e.Args {
		parts[n] = c.condition(s, arg)
	}
	switch {
	case e.Function == "and":
		return allOf(parts...)
	case e.Function == "or":
		return anyOf(parts...)
	case e.Function == "not" && len(parts) == 1:
		return not(parts[0])
	case e.Function == "xor" && len(parts) == 2 && len(parts[0].May)+len(parts[1].May) < maxDoubled:
		return anyOf(allOf(parts[0], not(parts[1])), allOf(not(parts[0]), parts[1]))
	default:
		return opaque()
	}
}

// maxDoubled stops nested $xor, each of which writes its operands twice, from growing without end.
const maxDoubled = 2000

func isLogical(e *tosca.Expr) bool {
	return e.Function == "and" || e.Function == "or" || e.Function == "not" || e.Function == "xor"
}

// room is the condition that a capability has this much left of a property.
func (c *Compiler) room(s subject, property string, amount float64) Condition {
	free := flatOperand(s.variable, FreeKey(s.capability, property), nil)
	return c.orMapped(s, s.capability, free.compare(" >= "+c.parameter(nil, property, amount)))
}

func (c *Compiler) orMapped(s subject, capability string, condition Condition) Condition {
	if !c.mapped {
		return condition
	}
	mapped := flatOperand(s.variable, mappedKey(capability), nil).compare(" = true")
	mapped.Must = never
	return anyOf(condition, mapped)
}
