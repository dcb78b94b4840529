package ingest

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	nodeGrammar = grammar{"a node template",
		[]string{"type", "directives", "properties", "attributes", "requirements", "capabilities", "interfaces", "artifacts", "count", "node_filter", "copy"},
		[]string{"occurrences", "instance_count"}}
	capabilityAssignmentGrammar = grammar{"a capability assignment", []string{"properties", "attributes", "directives"}, []string{"occurrences"}}
)

// declaredNode is a node template that has its name and type, so that others can refer to it.
type declaredNode struct {
	node       *tosca.NodeTemplate
	name, body *yaml.Node
	reopened   bool
	follows    bool // it may take its count from its host
}

func (f *file) declareNodes(service *yaml.Node) []declaredNode {
	t, copier := f.template, &copier{file: f, section: get(service, "node_templates"), chained: f.warnf}
	var nodes []declaredNode
	for name, n := range f.section(service, "node_templates") {
		if existing := t.NodesByName[name.Value]; existing != nil {
			if node := f.reopen(existing, name, n); node != nil {
				t.NodesByName[name.Value] = node
				nodes = append(nodes, declaredNode{node: node, name: name, body: n, reopened: true, follows: existing.Follows != ""})
			}
			continue
		}
		node := &tosca.NodeTemplate{Name: name.Value, Position: f.position(name)}
		t.NodesByName[name.Value], t.Nodes = node, append(t.Nodes, node)
		if strings.ContainsAny(name.Value, "/[]") {
			f.errorf(name, "the name of a node template cannot hold /, [ or ], which addresses use")
		}
		if !f.check(n, &nodeGrammar) {
			f.need(name, nil, "type")
		} else if n = copier.resolved(n, 0); n != nil {
			if d := f.typeOf(nodeKind, name, n); d != nil {
				node.Type = d.node
				nodes = append(nodes, declaredNode{node: node, name: name, body: n, follows: f.legacy})
			}
		}
	}
	if f.extending {
		for i, node := range t.Nodes {
			t.Nodes[i] = t.NodesByName[node.Name]
		}
	}
	return nodes
}

func (f *file) fillNode(node *tosca.NodeTemplate, name, n *yaml.Node) {
	t := node.Type
	where := &site{node: t, template: node, inService: true}
	node.Description, node.Metadata = description(n), metadata(n, nil)
	node.Directives = f.directives(n, tosca.DirectiveCreate, tosca.DirectiveSelect, tosca.DirectiveSubstitute)
	if filter := get(n, "node_filter"); filter != nil {
		if f.legacy && node.Directives == nil {
			node.Directives = []string{tosca.DirectiveSelect}
		}
		if node.Filter = f.filter(filter, *where, t); !slices.Contains(node.Directives, tosca.DirectiveSelect) {
			f.warnf(filter, "a node_filter has no effect without the directive select")
		}
	}
	node.Assignments = f.assignments(n, holder{info: &t.Type, properties: t.Properties, attributes: t.Attributes, unknown: f.errorf}, where)
	f.assignCapabilities(node, n, where)
	node.Artifacts, node.Interfaces = f.artifacts(n, t.Artifacts, where), f.interfaces(n, t.Interfaces, where)
	if get(n, "artifacts", "interfaces") != nil {
		node.Interfaces = f.bindArtifacts(node.Interfaces, node.Artifacts)
	}
	node.Count = f.count(get(n, "count", "instance_count"), "count", &site{inService: true})
	f.legacyCount(node, n)
	f.requireMandatory(node, name)
}

func (f *file) assignCapabilities(node *tosca.NodeTemplate, n *yaml.Node, where *site) {
	for name, body := range f.section(n, "capabilities") {
		c := node.Type.Capabilities[name.Value]
		if c == nil {
			f.unknownf(f.departf, name, maps.Keys(node.Type.Capabilities), "%s has no capability %q", node.Type.Name, name.Value).definedAt(node.Type.Position)
			continue
		}
		if !f.check(body, &capabilityAssignmentGrammar) {
			continue
		}
		if node.Capabilities == nil {
			node.Capabilities = map[string]tosca.Assignments{}
		}
		h := holder{info: &c.Type.Type, properties: c.Properties, attributes: c.Attributes, unknown: f.departf}
		node.Capabilities[name.Value] = f.assignments(body, h, where)
		if directives := f.directives(body, tosca.DirectiveInternal, tosca.DirectiveExternal); len(directives) == 1 {
			limited := *c
			limited.Only = directives[0]
			node.Type = variant(node.Type)
			node.Type.Capabilities = copied(f.loader, node.Type.Capabilities)
			node.Type.Capabilities[c.Name] = &limited
		}
	}
}

// variant is a copy of a node type that one template may change. It is still the same type to others.
func variant(t *tosca.NodeType) *tosca.NodeType {
	return &tosca.NodeType{Type: t.Type, Parent: t.Parent, Properties: t.Properties, Attributes: t.Attributes,
		Capabilities: t.Capabilities, Requirements: t.Requirements, Interfaces: t.Interfaces, Artifacts: t.Artifacts}
}

// mandatory is a property of a node type, or of its capability, that a template must give a value.
type mandatory struct {
	capability string
	*tosca.Property
}

func (f *file) requireMandatory(node *tosca.NodeTemplate, name *yaml.Node) {
	t := node.Type
	all, known := f.mandatory[t]
	if !known {
		collect := func(capability string, defs map[string]*tosca.Property) {
			for _, p := range defs {
				if p.Required && p.Default == nil {
					all = append(all, mandatory{capability, p})
				}
			}
		}
		collect("", t.Properties)
		for _, c := range t.Capabilities {
			collect(c.Name, c.Properties)
		}
		f.mandatory[t] = all
	}
	f.spend(len(all))
	say, sayOfCapability := f.errorf, f.departf
	if len(node.Directives) > 0 && !slices.Contains(node.Directives, tosca.DirectiveCreate) {
		if say, sayOfCapability = f.warnf, f.warnf; !slices.Contains(node.Directives, tosca.DirectiveSubstitute) {
			return
		}
	}
	for _, m := range all {
		switch {
		case m.capability == "" && node.Properties[m.Name] == nil:
			say(name, "%q needs a value for the property %q", node.Name, m.Name).definedAt(m.Position)
		case m.capability != "" && node.Capabilities[m.capability].Properties[m.Name] == nil:
			sayOfCapability(name, "%q needs a value for the property %q of its capability %q", node.Name, m.Name, m.capability).definedAt(m.Position)
		}
	}
}
