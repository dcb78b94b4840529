package matcher

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/tosca"
)

// operand is a candidate's value in Cypher.
type operand struct {
	variable string
	// key is its flat key. It is empty for an entry of a list or a map, which no index can serve.
	key    string
	cypher string
	t      *tosca.DataType
}

func flatOperand(variable, key string, t *tosca.DataType) operand {
	return operand{variable: variable, key: key, cypher: variable + ".`" + key + "`", t: t}
}

// compare applies an operator that an index can answer.
func (o operand) compare(operation string) Condition {
	condition := exactly(o.cypher + operation)
	if o.key != "" {
		equality := strings.HasPrefix(operation, " = ")
		condition.Choices = []Choice{{{Key: o.key, Cypher: condition.May, Equality: equality}}}
	}
	return condition
}

func (o operand) isCollection() bool {
	return o.t != nil && !isComplex(o.t) && isSimple(o.t.Entry) && (o.t.Kind == tosca.List || o.t.Kind == tosca.Map)
}

func (o operand) entries() string { return flatOperand(o.variable, o.key+entriesSuffix, nil).cypher }
func (o operand) keys() string    { return flatOperand(o.variable, o.key+keysSuffix, nil).cypher }

// text is a string that functions can take. Cypher may evaluate a condition on an instance of
// another shape, whose value under the same key is of another type.
func (o operand) text() string { return "toStringOrNull(" + o.cypher + ")" }

// present is the condition that the candidate has the value.
func (o operand) present() Condition {
	switch {
	case isSimple(o.t):
		return exactly(o.cypher + " IS NOT NULL")
	case o.isCollection():
		return exactly(o.entries() + " IS NOT NULL")
	case isComplex(o.t):
		return exactly(o.keys() + " IS NOT NULL")
	default:
		return opaque()
	}
}

// reading is a call that reads one of the candidate's values, and the test that is made of it.
type reading struct {
	test *tosca.Expr
	what tosca.Reading
	path tosca.Path
	of   func(operand) Condition
}

// read compiles a test of the value that a call reads. The test must fail for an absent value.
func (c *Compiler) read(s subject, test, call *tosca.Expr, of func(operand) Condition) Condition {
	what, isPath := tosca.ReadingOf(call.Function)
	args := call.LiteralArgs()
	if !isPath || what == tosca.ReadArtifact || !call.IsBuiltin() || !tosca.ListValue(args...).IsKnown() {
		return opaque()
	}
	path, err := tosca.ParsePath(args, s.related)
	if err != nil || path.Start != "" || slices.ContainsFunc(path.Moves, func(m tosca.Move) bool { return m.Index == tosca.All }) {
		return opaque()
	}
	if s.related {
		switch {
		case len(path.Moves) > 0 && path.Moves[0].Way == tosca.ToTarget:
			path.Moves = path.Moves[1:]
		case len(path.Moves) > 0 && path.Moves[0].Way == tosca.ToCapability && s.capability != "":
			path.Moves[0].Name = s.capability
		default:
			return opaque()
		}
	}
	return c.follow(s, reading{test, what, path, of}, path.Moves)
}

func (c *Compiler) follow(s subject, r reading, moves []tosca.Move) Condition {
	switch {
	case len(moves) == 0:
		return c.readAt(s, "", r)
	case len(moves) == 1 && moves[0].Way == tosca.ToCapability && moves[0].Name != "":
		return c.readAt(s, moves[0].Name, r)
	case len(moves) >= 2 && moves[0].Way == tosca.ToOutgoing && moves[1].Way == tosca.ToTarget:
		return atMost(c.throughRelationship(s.variable, r, moves))
	default:
		return opaque()
	}
}

type relatedKey struct {
	test     *tosca.Expr
	variable string
}

// maxRelated bounds the text for a path through relationships, which each step multiplies.
const maxRelated = 20_000

func (c *Compiler) throughRelationship(from string, r reading, moves []tosca.Move) string {
	key := relatedKey{r.test, from}
	if c.related[key] != "" {
		return c.related[key]
	}
	step := strconv.Itoa(len(moves))
	edge, to := from+"r", from+"t"
	beyond := c.byShape(to, c.shapes, r.test, func(shape *tosca.Shape) Condition {
		return c.follow(subject{variable: to, shape: shape}, r, moves[2:])
	}).May
	if len(beyond) > maxRelated {
		beyond = always
	}
	c.related[key] = fmt.Sprintf("EXISTS { (%s)-[%s:HOSTED_ON|DEPENDS_ON|ASSOCIATED_WITH]->(%s) WHERE %[2]s.requirement = %[4]s AND %[2]s.index = %[5]s AND %[6]s }",
		from, edge, to, c.parameter(r.test, "requirement"+step, moves[0].Name), c.parameter(r.test, "index"+step, moves[0].Index), beyond)
	return c.related[key]
}

// definitions are those of a node's values or, given its name, of one of its capabilities.
func definitions(shape *tosca.Shape, capability string) (properties, attributes map[string]*tosca.Property) {
	if capability == "" {
		return shape.Properties, shape.Attributes
	}
	if c := shape.Capabilities[capability]; c != nil {
		return c.Properties, c.Attributes
	}
	return nil, nil
}

// isIntrinsic reports whether an attribute of a node is answered from the instance itself.
func isIntrinsic(name string) bool {
	return name == "state" || name == "tosca_id" || name == "tosca_name"
}

func (c *Compiler) readAt(s subject, capability string, r reading) Condition {
	name := r.path.Name
	properties, attributes := definitions(s.shape, capability)
	attributeKey, propertyKey := ValueKeys(capability, name)
	property, attribute := properties[name], either(attributes[name], properties[name])
	switch {
	case r.what == tosca.ReadAttribute && capability == "" && isIntrinsic(name):
		return opaque()
	case len(r.path.Keys) > 0 && (attribute == nil || s.shape.Capabilities[name] != nil):
		return opaque() // the name may be a capability's or a requirement's, as in TOSCA 1.x
	case r.what == tosca.ReadAvailable:
		t := allocatable(s.shape, capability, name)
		if t == nil {
			return exactly(never)
		}
		return c.orMapped(s, capability, c.dig(flatOperand(s.variable, FreeKey(capability, name), t), r))
	}
	ofProperty := exactly(never)
	if property != nil {
		ofProperty = c.dig(flatOperand(s.variable, propertyKey, property.Type), r)
	}
	if r.what == tosca.ReadProperty || attribute == nil {
		return ofProperty
	}
	own := flatOperand(s.variable, attributeKey, attribute.Type)
	return anyOf(c.dig(own, r), allOf(ofProperty, not(own.present())))
}

// dig follows the path's keys into a value, and tests what it finds.
func (c *Compiler) dig(o operand, r reading) Condition {
	for n, key := range r.path.Keys {
		role := "key" + strconv.Itoa(n)
		index, isIndex := key.Int()
		switch {
		case key.IsAbsent():
			return exactly(never)
		case isComplex(o.t) && n+1 < maxFlatDepth:
			o = flatOperand(o.variable, child(o.key, key.Reveal()), typeOf(o.t.Properties[key.Reveal()]))
		case o.isCollection() && o.t.Kind == tosca.Map:
			o = operand{t: o.t.Entry, cypher: fmt.Sprintf("head([n IN range(0, coalesce(size(%s), 0) - 1) WHERE %[1]s[n] = %s | %s[n]])",
				o.keys(), c.parameter(r.test, role, key.Reveal()), o.entries())}
		case o.isCollection() && isIndex && index >= 0 && index < 1<<31:
			o = operand{t: o.t.Entry, cypher: o.entries() + "[" + c.parameter(r.test, role, index) + "]"}
		default:
			return opaque()
		}
	}
	if !isSimple(o.t) && !o.isCollection() {
		return opaque()
	}
	return r.of(o)
}
