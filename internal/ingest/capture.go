package ingest

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// capture is a call of get_operation_output. The call becomes one of get_attribute, and the
// operation gets an output that is mapped to an attribute made for the purpose.
type capture struct {
	*file
	site                            *site
	expr                            *tosca.Expr
	entity, iface, operation, value string
}

func (c capture) attribute() string {
	return strings.Join([]string{lastSegment(c.iface), c.operation, c.value}, "_")
}

func (f *file) capture(e *tosca.Expr, head *yaml.Node, where *site) {
	if len(e.Args) != 4 || slices.ContainsFunc(e.Args, func(arg *tosca.Expr) bool { return arg.Literal.Kind() != tosca.String }) {
		f.errorf(head, "get_operation_output takes four names: a node, an interface, an operation and an output")
		return
	}
	c := capture{f, where, e, e.Args[0].Literal.Reveal(), e.Args[1].Literal.Reveal(), e.Args[2].Literal.Reveal(), e.Args[3].Literal.Reveal()}
	f.captures = append(f.captures, c)
	e.Function, e.Args = "get_attribute", []*tosca.Expr{e.Args[0], word(c.attribute())}
	f.captured[e] = true
	f.bind(e, head, where)
}

func (l *loader) captureOutputs() {
	widened := map[widening]*tosca.NodeType{}
	for _, c := range l.captures {
		for _, node := range c.sources() {
			for _, name := range c.owners(node) {
				c.addTo(name, widened)
			}
		}
		if l.template.NodesByName[c.entity] != nil {
			c.addTo(c.entity, widened)
		}
	}
}

// sources are the node templates in which, or in whose relationships, a relative call stands.
func (c capture) sources() []*tosca.NodeTemplate {
	switch {
	case c.template.NodesByName[c.entity] != nil:
		return nil
	case c.site.template != nil:
		return []*tosca.NodeTemplate{c.template.NodesByName[c.site.template.Name]}
	}
	c.spend(len(c.template.Nodes))
	return slices.DeleteFunc(slices.Clone(c.template.Nodes), func(node *tosca.NodeTemplate) bool {
		return c.site.node != nil && !node.Type.Is(c.site.node.TypeID)
	})
}

// owners are the node templates whose operation a relative call means. If it means a relationship's
// operation, that gets its output here.
func (c capture) owners(node *tosca.NodeTemplate) (names []string) {
	if c.site.relationship == nil && c.entity == tosca.KeySelf {
		return []string{node.Name}
	}
	for i, r := range node.Requirements {
		switch {
		case c.site.relationship == nil:
			if c.entity == tosca.KeyHost && isContainment(r) {
				names = append(names, r.Node)
			}
		case !r.Relationship.Type.Is(c.site.relationship.TypeID):
		case c.entity == tosca.KeySource:
			names = append(names, node.Name)
		case c.entity == tosca.KeyTarget:
			names = append(names, r.Node)
		case c.entity == tosca.KeySelf:
			if interfaces, ok := c.withOutput(r.Relationship.Interfaces); ok {
				own, relationship, t := *r, *r.Relationship, *r.Relationship.Type
				t.Attributes = c.withAttribute(t.Attributes)
				relationship.Type, relationship.Interfaces, own.Relationship = &t, interfaces, &relationship
				changed := c.own(node.Name)
				changed.Requirements[i] = &own
			}
		}
	}
	return names
}

// own returns a node template that this load may change, which one shared with a base is not.
func (c capture) own(name string) *tosca.NodeTemplate {
	t := c.template
	node := t.NodesByName[name]
	if c.extending {
		clone := *node
		clone.Requirements = slices.Clone(node.Requirements)
		t.Nodes[slices.Index(t.Nodes, node)], t.NodesByName[name], node = &clone, &clone, &clone
	}
	return node
}

type widening struct {
	t         *tosca.NodeType
	attribute string
}

func (c capture) addTo(name string, widened map[widening]*tosca.NodeType) {
	node := c.template.NodesByName[name]
	if node == nil {
		return
	}
	interfaces, ok := c.withOutput(node.Interfaces)
	if !ok {
		c.warnf(at(c.expr.Position), "%q has no operation %s.%s", name, c.iface, c.operation)
		return
	}
	key := widening{node.Type, c.attribute()}
	if widened[key] == nil {
		widened[key] = variant(node.Type)
		widened[key].Attributes = c.withAttribute(node.Type.Attributes)
	}
	node = c.own(name)
	node.Type, node.Interfaces = widened[key], interfaces
}

func (c capture) withAttribute(attributes map[string]*tosca.Property) map[string]*tosca.Property {
	return union(map[string]*tosca.Property{c.attribute(): {Name: c.attribute(), Position: c.expr.Position}}, attributes)
}

func (c capture) withOutput(interfaces map[string]*tosca.Interface) (map[string]*tosca.Interface, bool) {
	shared := c.findInterface(interfaces, c.iface)
	if shared == nil || shared.Operations[c.operation] == nil {
		return nil, false
	}
	i, op := *shared, *shared.Operations[c.operation]
	out := tosca.Output{Property: tosca.Property{Name: c.value, Required: true, Position: c.expr.Position}}
	if declared := op.Outputs[c.value]; declared != nil {
		out = *declared
	}
	if out.Mapping == nil {
		out.Mapping = &tosca.Expr{Function: "get_attribute", Args: []*tosca.Expr{word(tosca.KeySelf), word(c.attribute())}, Position: c.expr.Position}
	} else if args := out.Mapping.Args; args[0].Literal.Reveal() == tosca.KeySelf && args[len(args)-1].Literal.Reveal() != c.attribute() {
		// The output has an attribute already, so the call reads that.
		if last := len(c.expr.Args) - 1; c.expr.Args[last].Literal.Reveal() == c.attribute() {
			c.expr.Args = slices.Concat(c.expr.Args[:last], args[1:])
		}
	}
	op.Outputs = union(op.Outputs, map[string]*tosca.Output{c.value: &out})
	i.Operations = union(i.Operations, map[string]*tosca.Operation{op.Name: &op})
	return union(interfaces, map[string]*tosca.Interface{i.Name: &i}), true
}

// findInterface finds an interface by its name or, as TOSCA 1.x often does, by its type's.
func (f *file) findInterface(interfaces map[string]*tosca.Interface, name string) *tosca.Interface {
	if d := f.lookup(interfaceKind, name); interfaces[name] == nil && d != nil {
		return interfaceOfType(interfaces, d.info)
	}
	return interfaces[name]
}
