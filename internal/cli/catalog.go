package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/graph"
	"example.com/inventory/internal/client"
)

const (
	templateFields = `id name version addedAt substitutes`

	uploadMutation client.Document = `mutation($entry: String!, $files: [FileInput!]!) { result: uploadTemplate(entry: $entry, files: $files) { ` + templateFields + ` warnings } }`
	templatesQuery client.Document = `query($name: String, $services: Boolean!, ` + paging + `) { result: templates(name: $name, ` + paged + `) {
		nodes { ` + templateFields + ` services @include(if: $services) }` + pageFields + `} }`
	templateQuery client.Document = `query($id: ID!) { result: template(id: $id) { ` + templateFields + ` services description files
		inputs { name type required default description } outputs { name type description } nodes { name type count } workflows { name description } } }`
	templateTypesQuery client.Document = `query($id: ID!, $kind: TypeKind) { result: template(id: $id) { types(kind: $kind) { kind name profile ancestors description } } }`

	shortIDLength = 12
	minIDPrefix   = 6
)

func shortID(id string) string { return id[:min(len(id), shortIDLength)] }

type templateSummary struct {
	ID          string     `json:"id"`
	Name        string     `json:"name"`
	Version     string     `json:"version,omitempty"`
	AddedAt     *time.Time `json:"addedAt"`
	Substitutes string     `json:"substitutes,omitempty"`
	Services    []string   `json:"services,omitzero"`
	Warnings    []string   `json:"warnings,omitzero"`
}

const templateHeader = "NAME,VERSION,ID,ADDED,SUBSTITUTES,SERVICES"

func (t templateSummary) row() row {
	return cells(t.Name, t.Version, shortID(t.ID), timeText(t.AddedAt), t.Substitutes, strings.Join(t.Services, ", "))
}

// templateID finds the newest template with a name, or else the one whose id begins so.
func (a *app) templateID(ctx context.Context, nameOrID string) (string, error) {
	found, err := list[templateSummary](ctx, a, templatesQuery, client.Variables{"name": nameOrID, "services": false}, 1)
	if err == nil && len(found) == 0 && len(nameOrID) >= minIDPrefix {
		found, err = list[templateSummary](ctx, a, templatesQuery, client.Variables{"services": false}, 0)
		found = slices.DeleteFunc(found, func(t templateSummary) bool { return !strings.HasPrefix(t.ID, nameOrID) })
	}
	switch {
	case err != nil:
		return "", err
	case len(found) == 0:
		return "", fmt.Errorf("the catalog has no template %q; `inventory template list` shows those that it has", nameOrID)
	case len(found) > 1:
		return "", fmt.Errorf("the ids of %d templates begin with %s; give more of it", len(found), nameOrID)
	}
	return found[0].ID, nil
}

func (a *app) templateCommand() *cobra.Command {
	versions := listing(a, "versions TEMPLATE", "List the versions of a template, newest first", templateHeader, templateSummary.row,
		func(ctx context.Context, name string) ([]templateSummary, error) {
			return list[templateSummary](ctx, a, templatesQuery, client.Variables{"name": name, "services": true}, 0)
		})
	return parent("template", "Keep the catalog of templates",
		a.templateAddCommand(), a.templateListCommand(), versions, a.templateShowCommand(), a.templateTypesCommand())
}

func (a *app) templateAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add FILE",
		Short:   "Put a template into the catalog, to deploy later or to substitute a node",
		Example: `  inventory template add branch-site.yaml`,
		Args:    cobra.ExactArgs(1),
	}
	sources := addSourceFlags(cmd)
	acceptYes(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variables := client.Variables{}
		warnings, err := sources.attach(cmd.Context(), args[0], variables)
		if err != nil {
			return err
		}
		added, err := ask[templateSummary](cmd.Context(), a, uploadMutation, variables)
		if err != nil {
			return err
		}
		added.Warnings = mergeWarnings(warnings, added.Warnings)
		return show(a, added, func(s screen) {
			for _, warning := range added.Warnings {
				a.warn(warning)
			}
			s.facts(cells("Template", added.Name), cells("Version", added.Version), cells("Id", added.ID), cells("Substitutes", added.Substitutes))
		})
	}
	return cmd
}

func (a *app) templateListCommand() *cobra.Command {
	return listing(a, "list", "List the newest version of each template, and the services that use any version", templateHeader, templateSummary.row,
		func(ctx context.Context, _ string) ([]templateSummary, error) {
			all, err := list[templateSummary](ctx, a, templatesQuery, client.Variables{"services": true}, 0)
			newest, places := []templateSummary{}, map[string]int{}
			for _, t := range all {
				if i, seen := places[t.Name]; seen {
					newest[i].Services = append(newest[i].Services, t.Services...)
					continue
				}
				places[t.Name] = len(newest)
				newest = append(newest, t)
			}
			slices.SortFunc(newest, func(a, b templateSummary) int { return strings.Compare(a.Name, b.Name) })
			return newest, err
		})
}

// templatePart is an input, an output, a node or a workflow.
type templatePart struct {
	Name        string          `json:"name"`
	Type        string          `json:"type,omitempty"`
	Count       string          `json:"count,omitempty"`
	Required    bool            `json:"required,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
}

func (p templatePart) row() row {
	note := p.Count
	if fallback := valueText(p.Default); fallback != "" {
		note = "default " + fallback
	} else if p.Required {
		note = "required"
	}
	return cells(p.Name, p.Type, note, p.Description)
}

type templateDetail struct {
	templateSummary
	Description string         `json:"description,omitempty"`
	Files       []string       `json:"files"`
	Inputs      []templatePart `json:"inputs"`
	Outputs     []templatePart `json:"outputs"`
	Nodes       []templatePart `json:"nodes"`
	Workflows   []templatePart `json:"workflows"`
}

func (t *templateDetail) draw(s screen) {
	s.facts(cells("Template", t.Name), cells("Version", t.Version), cells("Id", t.ID), cells("Description", t.Description),
		cells("Substitutes", t.Substitutes), cells("Services", strings.Join(t.Services, ", ")), cells("Files", strings.Join(t.Files, ", ")))
	s.section("Inputs", rowsOf("", t.Inputs, templatePart.row))
	s.section("Nodes", rowsOf("", t.Nodes, templatePart.row))
	s.section("Outputs", rowsOf("", t.Outputs, templatePart.row))
	s.section("Workflows", rowsOf("", t.Workflows, templatePart.row))
}

func (a *app) templateShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show TEMPLATE",
		Short: "Show a template's inputs, nodes, outputs and workflows",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.templateID(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			template, err := find[templateDetail](cmd.Context(), a, "template "+id, templateQuery, client.Variables{"id": id})
			if err != nil {
				return err
			}
			return show(a, template, template.draw)
		},
	}
}

type typeView struct {
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	Profile     string   `json:"profile,omitempty"`
	Ancestors   []string `json:"ancestors"`
	Description string   `json:"description,omitempty"`
}

func (t typeView) row() row {
	return cells(strings.ToLower(t.Kind), t.Name, t.Profile, strings.Join(t.Ancestors, " < "))
}

func (a *app) templateTypesCommand() *cobra.Command {
	var kind string
	cmd := listing(a, "types TEMPLATE", "List the types that a template can use", "KIND,NAME,PROFILE,DERIVED FROM", typeView.row,
		func(ctx context.Context, name string) ([]typeView, error) {
			id, err := a.templateID(ctx, name)
			if err != nil {
				return nil, err
			}
			template, err := ask[struct{ Types []typeView }](ctx, a, templateTypesQuery, client.Variables{"id": id, "kind": optional(kind)})
			return template.Types, err
		})
	cmd.Example = `  inventory template types shop --kind node`
	addChoice(cmd, &kind, "kind", "only one `KIND`", graph.AllTypeKind)
	return cmd
}
