package ingest

import (
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	serviceGrammar = grammar{"a service template", []string{"inputs", "outputs", "node_templates", "relationship_templates",
		"groups", "policies", "substitution_mappings", "workflows", "functions"}, nil}
	relationshipTemplateGrammar = grammar{"a relationship template", []string{"type", "properties", "attributes", "interfaces", "copy"}, nil}
)

func (f *file) readService() {
	t, n := f.template, get(f.root, "service_template", "topology_template")
	t.NodesByName, t.Relationships, t.Workflows = cloned(t.NodesByName), cloned(t.Relationships), cloned(t.Workflows)
	if !f.check(n, &serviceGrammar) {
		if f.extending && n == nil {
			f.errorf(f.root, "there is nothing to add: the file has no service template")
		}
		return
	}
	if get(n, "node_templates") == nil && !f.extending {
		f.departf(n, "a service template needs node_templates, if only {}")
	}
	f.readInputs(n)
	nodes := f.declareNodes(n)
	f.readRelationships(n)
	for _, d := range nodes {
		if !d.reopened {
			f.fillNode(d.node, d.name, d.body)
		}
		f.assignRequirements(d.node, d.name, d.body)
	}
	f.followHosts(slices.DeleteFunc(nodes, func(d declaredNode) bool { return !d.follows }))
	f.readGroups(n)
	f.readWorkflows(n)
	f.readPolicies(n)
	f.readOutputs(n)
	f.readSubstitution(get(n, "substitution_mappings"))
}

// taken reports an addition's name that the service has already.
func (f *file) taken(what string, name *yaml.Node, first tosca.Position) {
	f.errorf(name, "there is already %s named %q", what, name.Value).definedAt(first)
}

func (f *file) readInputs(service *yaml.Node) {
	for name, n := range f.section(service, "inputs") {
		p := f.definition(name, n, &inputRole, nil, &site{inService: true})
		switch existing := f.inputs[p.Name]; {
		case existing == nil:
			f.inputs[p.Name], f.template.Inputs = p, append(f.template.Inputs, p)
		case p.Type != nil && p.Type.String() != existing.Type.String():
			// An addition may repeat an input, so that it is valid on its own.
			f.taken("an input of type "+existing.Type.String(), name, existing.Position)
		}
	}
}

func (f *file) readOutputs(service *yaml.Node) {
	existing := byName(f.template.Outputs)
	for name, n := range f.section(service, "outputs") {
		if first := existing[name.Value]; first != nil {
			f.taken("an output", name, first.Position)
		}
		p := f.definition(name, n, &outputRole, nil, &site{inService: true})
		if p.Default == nil {
			f.warnf(name, "the output %q has no value", name.Value)
		}
		f.template.Outputs = append(f.template.Outputs, p)
	}
}

func (f *file) readRelationships(service *yaml.Node) {
	copier := &copier{file: f, section: get(service, "relationship_templates"), chained: f.departf}
	for name, n := range f.section(service, "relationship_templates") {
		if f.template.Relationships[name.Value] != nil {
			f.taken("a relationship template", name, tosca.Position{})
		}
		if !f.check(n, &relationshipTemplateGrammar) {
			continue
		}
		if n = copier.resolved(n, 0); n == nil {
			continue
		}
		if d := f.typeOf(relationshipKind, name, n); d != nil {
			r := &tosca.RelationshipTemplate{Name: name.Value, Type: d.relationship, Interfaces: d.relationship.Interfaces}
			f.fillRelationship(r, n, &site{relationship: r.Type, inService: true})
			f.requireAll(f.departf, name, r.Type.Properties, r.Properties)
			f.template.Relationships[name.Value] = r
		}
	}
}
