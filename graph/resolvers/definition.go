package resolvers

import (
	"cmp"
	"slices"

	"example.com/inventory/graph"
	"example.com/inventory/internal/tosca"
)

func byName[From, To any](all map[string]From, translate func(From) To) []To {
	return each(sortedNames(all), func(name string) To { return translate(all[name]) })
}

func parameterOf(p *tosca.Property) *graph.Parameter {
	t := cmp.Or(p.Type, &tosca.DataType{})
	parameter := &graph.Parameter{
		Name: p.Name, Description: unlessZero(p.Description), Type: t.String(), Kind: t.Kind.String(),
		Required: p.Required, Secret: p.Secret, Validation: each(t.Validation, (*tosca.Expr).String), Choices: choicesOf(t),
	}
	if t.Entry != nil {
		parameter.EntryType = new(t.Entry.String())
	}
	if t.Units != nil {
		parameter.Units = sortedNames(t.Units.Multipliers)
		slices.SortStableFunc(parameter.Units, func(a, b string) int { return cmp.Compare(t.Units.Multipliers[a], t.Units.Multipliers[b]) })
	}
	if p.Default != nil && p.Default.Function == "" {
		parameter.Default = optionalJSON(shown(p, p.Default.Literal))
	}
	return parameter
}

// shown masks whatever a definition, or those within its type, make secret.
func shown(p *tosca.Property, constant tosca.Value) tosca.Value {
	if accepted, err := p.Accept(constant, tosca.Context{}); err == nil {
		return accepted
	}
	return constant.AsSecret()
}

// choicesOf finds a clause of the form $valid_values: [$value, [...]].
func choicesOf(t *tosca.DataType) (choices []graph.JSON) {
	for _, clause := range t.Validation {
		clause.Walk(func(e *tosca.Expr) bool {
			if e.Function == "valid_values" && len(e.Args) == 2 && e.Args[0].Function == "value" && len(e.Args[0].Args) == 0 && e.Args[1].Function == "" {
				choices = each(e.Args[1].Literal.Entries(), func(v tosca.Value) graph.JSON { return graph.JSON(v.AppendJSON(nil)) })
			}
			return e.Function == "and"
		})
	}
	return choices
}

func printed(e *tosca.Expr) *string {
	if e == nil {
		return nil
	}
	return new(e.String())
}

func nodeTemplateOf(node *tosca.NodeTemplate) *graph.NodeTemplate {
	translated := &graph.NodeTemplate{
		Name: node.Name, Description: unlessZero(node.Description), Type: node.Type.Name, Directives: node.Directives,
		Count: printed(node.Count), Requirements: each(node.Requirements, requirementOf),
	}
	for _, name := range sortedNames(node.Interfaces) {
		operations := node.Interfaces[name].Operations
		for _, operation := range sortedNames(operations) {
			if operations[operation].Implementation != nil {
				translated.Operations = append(translated.Operations, name+"."+operation)
			}
		}
		for _, notification := range sortedNames(node.Interfaces[name].Notifications) {
			translated.Notifications = append(translated.Notifications, name+"."+notification)
		}
	}
	return translated
}

func requirementOf(r *tosca.Requirement) *graph.Requirement {
	translated := &graph.Requirement{
		Name: r.Name, Node: unlessZero(r.Node), RelationshipType: r.Relationship.Type.Name, Filter: printed(r.Filter), Optional: r.Optional,
	}
	if r.NodeType != nil {
		translated.NodeType = &r.NodeType.Name
	}
	if r.CapabilityType != nil {
		translated.CapabilityType = &r.CapabilityType.Name
	}
	return translated
}

func expressionsOf(properties map[string]*tosca.Expr) graph.JSON {
	values := make(tosca.Values, len(properties))
	for name, e := range properties {
		if e != nil && e.Function == "" {
			values.Set(name, e.Literal)
		} else if e != nil {
			values[name] = tosca.StringValue(e.String())
		}
	}
	return jsonOf(values)
}

func groupOf(g *tosca.Group) *graph.Group {
	return &graph.Group{Name: g.Name, Description: unlessZero(g.Description), Type: given(g.Type).Name, Members: g.Members, Properties: expressionsOf(g.Properties)}
}

func policyOf(p *tosca.Policy) *graph.Policy {
	return &graph.Policy{
		Name: p.Name, Description: unlessZero(p.Description), Type: given(p.Type).Name, Targets: p.Targets, Properties: expressionsOf(p.Properties),
		Triggers: each(p.Triggers, func(t *tosca.Trigger) string { return t.Name }),
	}
}

func workflowOf(w *tosca.Workflow) *graph.Workflow {
	return &graph.Workflow{
		Name: w.Name, Description: unlessZero(w.Description), Inputs: each(w.Inputs, parameterOf),
		Steps: each(w.Steps, func(step *tosca.WorkflowStep) string { return step.Name }),
	}
}

// typesOf lists each type once, under whatever names the template knows it. An empty kind or name
// means any.
func typesOf(d *tosca.Definitions, kind graph.TypeKind, name string) (types []*graph.Type) {
	listed := map[*tosca.Type]bool{}
	add := func(of graph.TypeKind, alias string, t *tosca.Type, properties, attributes map[string]*tosca.Property) *graph.Type {
		translated := &graph.Type{}
		if !listed[t] && (kind == "" || kind == of) && (name == "" || name == alias || name == t.Name) {
			*translated = graph.Type{
				Kind: of, Name: t.Name, Profile: unlessZero(t.Profile), Description: unlessZero(t.Description), Ancestors: typeNames(t.Ancestors),
				Properties: byName(properties, parameterOf), Attributes: byName(attributes, parameterOf),
			}
			listed[t], types = true, append(types, translated)
		}
		return translated
	}
	for alias, t := range d.NodeTypes {
		node := add(graph.TypeKindNode, alias, &t.Type, t.Properties, t.Attributes)
		node.Capabilities = sortedNames(t.Capabilities)
		node.Requirements = each(t.Requirements, func(r *tosca.RequirementDefinition) string { return r.Name })
	}
	for alias, t := range d.CapabilityTypes {
		add(graph.TypeKindCapability, alias, &t.Type, t.Properties, t.Attributes)
	}
	for alias, t := range d.RelationshipTypes {
		add(graph.TypeKindRelationship, alias, &t.Type, t.Properties, t.Attributes)
	}
	for alias, t := range d.DataTypes {
		add(graph.TypeKindData, alias, &t.Type, t.Properties, nil)
	}
	for alias, t := range d.InterfaceTypes {
		add(graph.TypeKindInterface, alias, &t.Type, nil, nil)
	}
	for alias, t := range d.ArtifactTypes {
		add(graph.TypeKindArtifact, alias, &t.Type, t.Properties, nil)
	}
	for alias, t := range d.GroupTypes {
		add(graph.TypeKindGroup, alias, &t.Type, t.Properties, t.Attributes)
	}
	for alias, t := range d.PolicyTypes {
		add(graph.TypeKindPolicy, alias, &t.Type, t.Properties, nil)
	}
	slices.SortFunc(types, func(a, b *graph.Type) int {
		return cmp.Or(slices.Index(graph.AllTypeKind, a.Kind)-slices.Index(graph.AllTypeKind, b.Kind),
			cmp.Compare(a.Name, b.Name), cmp.Compare(given(a.Profile), given(b.Profile)))
	})
	return types
}
