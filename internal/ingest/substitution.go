package ingest

import (
	"cmp"
	"maps"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var substitutionGrammar = grammar{"a substitution mapping",
	[]string{"node_type", "substitution_filter", "properties", "attributes", "capabilities", "requirements", "interfaces"}, nil}

// substitution reads the substitution mappings of a file.
type substitution struct {
	*file
	*tosca.Substitution
	outputs map[string]*tosca.Property
}

func (f *file) readSubstitution(n *yaml.Node) {
	if !f.check(n, &substitutionGrammar) {
		return
	}
	if f.extending {
		f.errorf(n, "an addition cannot have substitution mappings")
		return
	}
	d := f.resolve(f.need(n, n, "node_type"), nodeKind)
	if d == nil {
		return
	}
	// The tools of TOSCA 1.x differ widely here, and the template is of use without its mappings.
	f.tolerant = f.legacy
	defer func() { f.tolerant = false }()
	s := substitution{f, &tosca.Substitution{NodeType: d.node}, byName(f.template.Outputs)}
	s.readFilter(get(n, "substitution_filter"))
	s.readValues(n)
	s.readCapabilities(n)
	s.readRequirements(n)
	s.readInterfaces(n)
	f.template.Substitution = s.Substitution
}

func (s substitution) readFilter(n *yaml.Node) {
	before, waiting := s.mistakes, len(s.pending)
	s.Filter = s.filter(cmp.Or(get(n, "node_filter"), n), site{node: s.NodeType, inService: true}, s.NodeType)
	if s.mistakes != before { // so that it is not chosen for nodes that it was not meant for
		s.Filter, s.pending = tosca.Literal(tosca.BoolValue(false)), s.pending[:waiting]
	}
}

func (s substitution) readValues(n *yaml.Node) {
	if section := get(n, "properties"); s.wantMap(section, "properties") {
		for key, value := range entries(section) {
			s.mapProperty(key, cmp.Or(get(value, "mapping"), value))
		}
	}
	if section := get(n, "attributes"); s.wantMap(section, "attributes") {
		for key, value := range entries(section) {
			s.mapAttribute(key, cmp.Or(get(value, "mapping"), value))
		}
	}
	mappedInputs, mappedOutputs := parametersOf(s.Properties), parametersOf(s.Attributes)
	// Before TOSCA 1.2 these mappings were not written: the names said it.
	for _, p := range s.template.Inputs {
		switch {
		case mappedInputs[p.Name]:
		case s.legacy && s.NodeType.Properties[p.Name] != nil:
			s.Properties = append(s.Properties, tosca.ValueMapping{Name: p.Name, Parameter: p.Name})
		case p.Required && p.Default == nil:
			s.warnf(at(p.Position), "no property is mapped to the input %q, which has no default, so this template cannot substitute a node", p.Name)
		}
	}
	for _, p := range s.template.Outputs {
		if s.legacy && s.NodeType.Attributes[p.Name] != nil && !mappedOutputs[p.Name] {
			s.Attributes = append(s.Attributes, tosca.ValueMapping{Name: p.Name, Parameter: p.Name})
		}
	}
}

func parametersOf(mappings []tosca.ValueMapping) map[string]bool {
	names := map[string]bool{}
	for _, m := range mappings {
		names[m.Parameter] = true
	}
	return names
}

// sole unwraps a list of one name.
func sole(n *yaml.Node) *yaml.Node {
	if isList(n) && len(n.Content) == 1 {
		return n.Content[0]
	}
	return n
}

func (s substitution) mapProperty(key, n *yaml.Node) {
	m, p := s.outer(key, &propertyRole)
	if p == nil {
		return
	}
	if looksLikeCall(n) && (n.Content[0].Value == "get_input" || n.Content[0].Value == "$get_input") {
		n = n.Content[1]
	}
	switch input := s.inputs[sole(n).Value]; {
	case input != nil:
		s.checkMapping(n, m, p, input)
		m.Parameter = input.Name
		s.Properties = append(s.Properties, m)
	case isText(key) && isList(n) && len(n.Content) == 2 && s.template.NodesByName[n.Content[0].Value] != nil:
		s.mapToNode(m, p, n)
	case s.legacy && isText(key) && (isText(n) || get(n, "value") != nil):
		// A fixed value says which nodes the template is for.
		where := &site{node: s.NodeType, inService: true, filtering: true}
		s.Filter = allOf(s.Filter, allOf(s.tests(cmp.Or(get(n, "value"), n), s.reading("get_property", key, tosca.KeySelf), where)...))
	default:
		s.errorf(n, "a property is mapped to an input, and there is none named %s", keyText(n)).suggest(sole(n).Value, maps.Keys(s.inputs))
	}
}

// mapToNode maps a property straight to one of a node template, as TOSCA 1.2 does, by way of an
// input made for the purpose. A value that the node template has becomes that input's default.
func (s substitution) mapToNode(m tosca.ValueMapping, from *tosca.Property, n *yaml.Node) {
	node, name := s.inner(n.Content[0]), n.Content[1].Value
	if node == nil {
		return
	}
	to := node.Type.Properties[name]
	if to == nil {
		s.errorf(n.Content[1], "%q has no property %q", node.Name, name).suggest(name, maps.Keys(node.Type.Properties))
		return
	}
	if !s.legacy {
		s.warnf(n, "in TOSCA 2.0 a property is mapped to an input")
	}
	s.checkMapping(n, m, from, to)
	input := &tosca.Property{Name: node.Name + "." + name, Type: to.Type, Secret: to.Secret, Default: cmp.Or(node.Properties[name], to.Default), Position: s.position(n)}
	s.inputs[input.Name], s.template.Inputs = input, append(s.template.Inputs, input)
	node.Properties = union(node.Properties, map[string]*tosca.Expr{name: tosca.Call("get_input", word(input.Name))})
	m.Parameter = input.Name
	s.Properties = append(s.Properties, m)
}

func (s substitution) mapAttribute(key, n *yaml.Node) {
	m, p := s.outer(key, &attributeRole)
	if p == nil {
		return
	}
	output := s.outputs[sole(n).Value]
	if output == nil && isList(n) && len(n.Content) > 1 && s.template.NodesByName[n.Content[0].Value] != nil {
		if !s.legacy {
			s.warnf(n, "in TOSCA 2.0 an attribute is mapped to an output")
		}
		output = &tosca.Property{Name: keyText(key), Position: s.position(n), Default: &tosca.Expr{Function: "get_attribute", Position: s.position(n)}}
		for _, step := range n.Content {
			output.Default.Args = append(output.Default.Args, tosca.Literal(plainValue(step)))
		}
		for s.outputs[output.Name] != nil {
			output.Name += "_"
		}
		s.outputs[output.Name], s.template.Outputs = output, append(s.template.Outputs, output)
	}
	if output == nil {
		s.errorf(n, "an attribute is mapped to an output, and there is none named %s", keyText(n)).suggest(sole(n).Value, maps.Keys(s.outputs))
		return
	}
	s.checkMapping(n, m, output, p)
	m.Parameter = output.Name
	s.Attributes = append(s.Attributes, m)
}

func (s substitution) checkMapping(n *yaml.Node, m tosca.ValueMapping, from, to *tosca.Property) {
	if m.Index != tosca.All && !convertible(from.Type, to.Type, s.legacy, MaxDepth) {
		s.errorf(n, "%q is of type %s, and cannot be mapped to %q of type %s", from.Name, from.Type, to.Name, to.Type).definedAt(to.Position)
	}
}

// outer finds the value of the substituted node that a mapping's key names.
func (s substitution) outer(key *yaml.Node, r *role) (tosca.ValueMapping, *tosca.Property) {
	t, steps := s.NodeType, listed(key)
	if len(steps) == 0 {
		s.errorf(key, "expected a name, not %s", describe(key))
		return tosca.ValueMapping{}, nil
	}
	m := tosca.ValueMapping{Name: steps[len(steps)-1].Value}
	here := atNode(t, nil)
	switch {
	case len(steps) == 1:
	case len(steps) == 3 && steps[0].Value == tosca.KeyCapability && t.Capabilities[steps[1].Value] != nil:
		c := t.Capabilities[steps[1].Value]
		m.Capability, here = c.Name, stop{info: &c.Type.Type, properties: c.Properties, attributes: c.Attributes}
	case (len(steps) == 3 || len(steps) == 4) && steps[0].Value == tosca.KeyRelationship && requirementDefinition(t, steps[1].Value) != nil:
		m.Requirement, here = steps[1].Value, atRelationship(requirementDefinition(t, steps[1].Value).Implicit.Relationship.Type, nil, here)
		if index, ok := wholeNumber(steps[2]); len(steps) == 4 {
			if m.Index = index; steps[2].Value == tosca.KeyAll {
				m.Index = tosca.All
			} else if !ok {
				s.errorf(steps[2], "an index is a whole number or ALL, not %s", describe(steps[2]))
			}
		}
	default:
		s.errorf(key, "%s is not [ CAPABILITY, capability, name ] or [ RELATIONSHIP, requirement, index, name ] of %s", keyText(key), t.Name).definedAt(t.Position)
		return m, nil
	}
	defs := here.properties
	if r == &attributeRole {
		defs = union(defs, here.attributes)
	}
	if defs[m.Name] == nil {
		s.errorf(key, "%s has no %s %q", here.info.Name, r.noun, m.Name).suggest(m.Name, maps.Keys(defs)).definedAt(here.info.Position)
	}
	return m, defs[m.Name]
}

// inner is the node template that a mapping names, if it is sound.
func (s substitution) inner(name *yaml.Node) *tosca.NodeTemplate {
	node := s.template.NodesByName[name.Value]
	if node == nil {
		s.errorf(name, "there is no node template %s", describe(name)).suggest(name.Value, maps.Keys(s.template.NodesByName))
	} else if node.Type == nil {
		return nil
	}
	return node
}

func (s substitution) readCapabilities(parent *yaml.Node) {
	s.Capabilities = map[string]tosca.Part{}
	for name, n := range s.section(parent, "capabilities") {
		outer := s.NodeType.Capabilities[name.Value]
		if n = cmp.Or(get(n, "mapping"), n); outer == nil {
			s.errorf(name, "%s has no capability %q", s.NodeType.Name, name.Value).suggest(name.Value, maps.Keys(s.NodeType.Capabilities))
			continue
		}
		if !isList(n) || len(n.Content) != 2 {
			s.errorf(n, "a capability is mapped to [ node template, capability ], not %s", describe(n))
			continue
		}
		node, part := s.inner(n.Content[0]), n.Content[1]
		if node == nil {
			continue
		}
		inner := node.Type.Capabilities[part.Value]
		if inner == nil {
			s.errorf(part, "%q has no capability %s", node.Name, describe(part)).suggest(part.Value, maps.Keys(node.Type.Capabilities))
			continue
		}
		if !inner.Type.Is(outer.Type.TypeID) {
			s.warnf(part, "this capability is of type %s, which does not derive from %s", inner.Type.Name, outer.Type.Name)
		}
		s.Capabilities[name.Value] = tosca.Part{Node: node.Name, Name: inner.Name}
	}
}

func (s substitution) readInterfaces(parent *yaml.Node) {
	s.Interfaces = map[string]map[string]string{}
	for name, n := range s.section(parent, "interfaces") {
		i := s.findInterface(s.NodeType.Interfaces, name.Value)
		if i == nil {
			s.errorf(name, "%s has no interface %q", s.NodeType.Name, name.Value).suggest(name.Value, maps.Keys(s.NodeType.Interfaces))
			continue
		}
		if isList(n) {
			s.warnf(n, "an interface is mapped to workflows, so this mapping has no effect")
			continue
		}
		if !s.wantMap(n, "an interface mapping") {
			continue
		}
		s.Interfaces[i.Name] = map[string]string{}
		for operation, workflow := range entries(n) {
			switch {
			case i.Operations[operation.Value] == nil && i.Notifications[operation.Value] == nil:
				s.errorf(operation, "%s has no operation %s", i.Name, describe(operation)).suggest(operation.Value, maps.Keys(i.Operations))
			case s.template.Workflows[workflow.Value] == nil:
				s.errorf(workflow, "there is no workflow %s", describe(workflow)).suggest(workflow.Value, maps.Keys(s.template.Workflows))
			default:
				s.Interfaces[i.Name][operation.Value] = workflow.Value
			}
		}
	}
}
