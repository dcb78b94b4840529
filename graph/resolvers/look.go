package resolvers

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/internal/store"
)

// selection is what a query asks of a field's value. Directives are not looked at, so it may say more
// than is answered.
type selection ast.SelectionSet

func selectionOf(ctx context.Context) selection {
	return selection(graphql.GetFieldContext(ctx).Field.Selections)
}

func (s selection) fields(visit func(*ast.Field)) {
	for _, part := range s {
		switch part := part.(type) {
		case *ast.Field:
			visit(part)
		case *ast.InlineFragment:
			selection(part.SelectionSet).fields(visit)
		case *ast.FragmentSpread:
			selection(part.Definition.SelectionSet).fields(visit)
		}
	}
}

// under is what it asks of a field, under any alias.
func (s selection) under(name string) (inner selection) {
	s.fields(func(field *ast.Field) {
		if field.Name == name {
			inner = append(inner, field.SelectionSet...)
		}
	})
	return inner
}

// width is how many fields it has, but for those within lists that count their own.
func (s selection) width() (fields int) {
	s.fields(func(field *ast.Field) {
		if fields++; len(field.SelectionSet) > 0 && field.Definition.Arguments.ForName("first") == nil {
			fields += selection(field.SelectionSet).width()
		}
	})
	return max(fields, 1)
}

// nodes is what it asks of a connection's nodes.
func (s selection) nodes() selection {
	return append(s.under("nodes"), s.under("edges").under("node")...)
}

// maxLookAhead is how many levels of targets are read with the instances that lead to them.
const maxLookAhead = 3

// look is what to read of instances, or of a topology's nodes, to answer the selection.
func (s selection) look() store.Look { return s.lookAhead(maxLookAhead) }

func (s selection) lookAhead(levels int) (look store.Look) {
	var links store.Parts
	var targets selection
	leadsOn := false
	s.fields(func(field *ast.Field) {
		switch inner := selection(field.SelectionSet); field.Name {
		case "outgoing":
			links, targets, leadsOn = links|inner.nodes().linkParts(), append(targets, inner.nodes().under("target")...), true
		case "host":
			links, targets, leadsOn = links|store.LinkKind, append(targets, inner...), true
		default:
			look.Parts |= instanceParts[field.Name]
		}
	})
	if leadsOn && levels > 0 {
		look.Targets = new(targets.lookAhead(levels - 1))
		look.Targets.Parts |= links
	}
	return look
}

// linkParts is what to read of relationships, or of a topology's edges.
func (s selection) linkParts() (parts store.Parts) {
	s.fields(func(field *ast.Field) { parts |= relationshipParts[field.Name] })
	return parts
}

// These say, by field, what must be read to answer it.
var (
	instanceParts = map[string]store.Parts{
		"id": store.PartID, "type": store.PartType, "types": store.PartShape, "key": store.PartDetails | store.PartShape,
		"healthy": store.PartFlags, "cordoned": store.PartFlags, "imported": store.PartFlags, "leaving": store.PartFlags,
		"properties": store.PartProperties, "attributes": store.PartAttributes, "capabilities": store.PartCapabilities | store.PartShape,
		"observedAt": store.PartSeen, "dependentCount": store.PartDependents, "problems": store.PartWants,
	}
	relationshipParts = map[string]store.Parts{
		"id": store.LinkID, "type": store.LinkType, "kind": store.LinkKind, "capability": store.LinkCapability,
		"allocation": store.LinkAllocation, "properties": store.LinkProperties, "attributes": store.LinkAttributes,
	}
)
