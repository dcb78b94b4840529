package ingest

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

func (s substitution) readRequirements(parent *yaml.Node) {
	section := get(parent, "requirements")
	if !isMap(section) {
		section = s.flatten(section, "requirements")
	} else if !s.legacy {
		s.warnf(section, "in TOSCA 2.0 the mappings of requirements are a list")
	}
	mappings := map[string]int{}
	for key := range entries(section) {
		mappings[firstOf(key).Value]++
	}
	closed, demanded := map[string]bool{}, map[string]int{}
	for key, n := range entries(section) {
		name := firstOf(key)
		m := tosca.RequirementMapping{Requirement: name.Value, Count: s.mappingCount(key, mappings[name.Value] == 1)}
		switch {
		case requirementDefinition(s.NodeType, name.Value) == nil:
			s.errorf(name, "%s has no requirement %s", s.NodeType.Name, describe(name)).suggest(name.Value, requirementNames(s.NodeType))
			continue
		case closed[name.Value]:
			s.errorf(name, "an earlier mapping takes all that remains of the requirement %q", name.Value)
		}
		closed[name.Value] = m.Count == tosca.Unbounded
		if m.Parts = s.parts(cmp.Or(get(n, "mapping"), n)); len(m.Parts) > 0 {
			s.Requirements = append(s.Requirements, m)
			s.checkDemand(name, m, demanded)
		}
	}
}

// checkDemand warns of a mapping onto a requirement that has its target, or that needs a target
// which the substituted node need not have. demanded counts such needs so far, by requirement.
func (s substitution) checkDemand(name *yaml.Node, m tosca.RequirementMapping, demanded map[string]int) {
	mandatory := false
	for _, part := range m.Parts {
		for _, r := range s.template.NodesByName[part.Node].Requirements {
			if r.Name == part.Name && r.Node != "" {
				s.warnf(name, "the requirement %q of %q names its target, and only a dangling one can be mapped", r.Name, part.Node)
			}
			mandatory = mandatory || r.Name == part.Name && r.Node == "" && !r.Optional
		}
	}
	if !mandatory {
		return
	}
	outer := requirementDefinition(s.NodeType, m.Requirement)
	if demanded[outer.Name] += max(m.Count, 1); demanded[outer.Name] > outer.Min && !s.legacy {
		s.warnf(name, "this maps onto a mandatory requirement, but a %s may have only %d targets for %q", s.NodeType.Name, outer.Min, outer.Name).
			definedAt(outer.Implicit.Position)
	}
}

func firstOf(n *yaml.Node) *yaml.Node {
	if isList(n) && len(n.Content) > 0 {
		return n.Content[0]
	}
	return n
}

func (s substitution) mappingCount(key *yaml.Node, only bool) int {
	switch {
	case !isList(key) && only:
		return tosca.Unbounded
	case !isList(key):
		return 1
	case len(key.Content) == 2 && key.Content[1].Value == "UNBOUNDED":
		return tosca.Unbounded
	case len(key.Content) == 2:
		if count, ok := wholeNumber(key.Content[1]); ok {
			return count
		}
	}
	s.errorf(key, "expected [ requirement, count ], where the count is a whole number or UNBOUNDED")
	return 1
}

// parts reads where a requirement is mapped to. Two names are a node and its requirement, unless
// both are nodes and the first has no such requirement.
func (s substitution) parts(n *yaml.Node) []tosca.Part {
	items := listed(n)
	if len(items) == 2 && isText(items[0]) && isText(items[1]) {
		first := s.template.NodesByName[items[0].Value]
		if first == nil || first.Type == nil || requirementDefinition(first.Type, items[1].Value) != nil || s.template.NodesByName[items[1].Value] == nil {
			items = []*yaml.Node{n}
		}
	}
	if len(items) == 0 {
		s.errorf(n, "this requirement is mapped to nothing")
	}
	var parts []tosca.Part
	for _, item := range items {
		node := s.inner(firstOf(item))
		switch {
		case node == nil:
		case isText(item) && slices.Contains(node.Directives, tosca.DirectiveSelect):
			parts = append(parts, tosca.Part{Node: node.Name})
		case len(item.Content) != 2:
			s.errorf(item, "a requirement is mapped to [ node template, requirement ], or to a node template with the directive select")
		case requirementDefinition(node.Type, item.Content[1].Value) == nil:
			s.errorf(item.Content[1], "%q has no requirement %s", node.Name, describe(item.Content[1])).suggest(item.Content[1].Value, requirementNames(node.Type))
		default:
			parts = append(parts, tosca.Part{Node: node.Name, Name: item.Content[1].Value})
		}
	}
	return parts
}
