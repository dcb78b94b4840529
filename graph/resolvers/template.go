package resolvers

import (
	"context"
	"encoding/base64"

	"example.com/inventory/graph"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func contentOf(file *graph.FileInput) ([]byte, error) {
	if (file.Text == nil) == (file.Base64 == nil) {
		return nil, invalid("the file %q needs exactly one of `text` and `base64`", file.Path)
	}
	if file.Text != nil {
		return []byte(*file.Text), nil
	}
	content, err := base64.StdEncoding.DecodeString(*file.Base64)
	if err != nil {
		return nil, invalid("the file %q is not in standard Base64: %w", file.Path, err)
	}
	return content, nil
}

func bundleOf(entry string, files []*graph.FileInput) (*ingest.Bundle, error) {
	contents := make(map[string][]byte, len(files))
	for _, file := range files {
		if _, repeated := contents[file.Path]; repeated {
			return nil, invalid("the file %q is given twice", file.Path)
		}
		var err error
		if contents[file.Path], err = contentOf(file); err != nil {
			return nil, err
		}
	}
	bundle, diagnostics := ingest.NewBundle(entry, contents)
	return bundle, diagnostics.Err()
}

// source is a template as a change names it: by its id, by its files, or not at all.
type source struct {
	id, entry *string
	files     []*graph.FileInput
}

func errNoSource() error { return invalid("give either `template`, or `entry` with `files`") }

type uploaded struct {
	digest   string
	warnings []string
	through  *orchestrate.Env
}

// upload returns the digest of the source's template, or nothing if it names none. Files for a trial
// stay out of the catalog, where they might be chosen to substitute a node: only the orchestrator that
// it returns knows them.
func (s *session) upload(ctx context.Context, from source, trial bool) (u uploaded, err error) {
	u = uploaded{digest: given(from.id), through: s.runs}
	switch {
	case from.entry == nil && from.files == nil:
		return u, nil
	case from.id != nil || from.entry == nil:
		return u, errNoSource()
	}
	bundle, err := bundleOf(*from.entry, from.files)
	if err != nil {
		return u, err
	}
	var template *tosca.Template
	var diagnostics ingest.Diagnostics
	if trial {
		u.through, template, diagnostics, err = s.runs.Try(bundle)
	} else {
		template, diagnostics, err = s.runs.Upload(ctx, bundle, s.principal.Name)
	}
	if err != nil {
		return u, err
	}
	u.digest, u.warnings = template.Digest, each(diagnostics.Only(ingest.Warning), (*ingest.Diagnostic).String)
	return u, nil
}

func (mutation) UploadTemplate(ctx context.Context, entry string, files []*graph.FileInput) (*graph.Template, error) {
	u, err := sessionOf(ctx).upload(ctx, source{entry: &entry, files: files}, false)
	if err != nil {
		return nil, err
	}
	template, err := query{}.Template(ctx, &u.digest, nil)
	if template != nil {
		template.Warnings = u.warnings
	}
	return template, err
}

func (query) Template(ctx context.Context, id, name *string) (*graph.Template, error) {
	if given(id) == "" && given(name) == "" {
		return nil, invalid("give the template's `id` or its `name`")
	}
	s := sessionOf(ctx)
	entries, err := s.env.Catalog(ctx, store.CatalogFilter{Name: given(name), Digests: []string{given(id)}}, "", 2)
	switch {
	case len(entries) == 0:
		return nil, err
	case len(entries) > 1 && given(id) != "":
		return nil, invalid("the ids of several templates start with %q", *id)
	}
	return s.templates(entries)[0], nil
}

func (query) Templates(ctx context.Context, name *string, first *int, after *string) (*graph.TemplateConnection, error) {
	s, filter := sessionOf(ctx), store.CatalogFilter{Name: given(name)}
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	entries, err := s.env.Catalog(ctx, filter, w.after, w.limit())
	return served(ctx, s, pageOf(w, entries, s.templates, (*store.CatalogEntry).Cursor,
		func(ctx context.Context) (int, error) { return s.env.CountCatalog(ctx, filter) }), err)
}

// templateCohort is the templates that one field returned.
type templateCohort struct {
	cohort
	*session
	digests []string
}

// template is the nth member of its cohort, with the additions of a service.
type template struct {
	*templateCohort
	n         int
	additions []string
}

func (s *session) templates(entries []*store.CatalogEntry) []*graph.Template {
	c := &templateCohort{session: s}
	return each(entries, func(entry *store.CatalogEntry) *graph.Template { return c.add(entry, nil) })
}

func (c *templateCohort) add(entry *store.CatalogEntry, additions []string) *graph.Template {
	if entry == nil {
		return nil
	}
	c.digests = append(c.digests, entry.Digest)
	return &graph.Template{
		ID: entry.Digest, Name: entry.Name, AddedAt: entry.Added,
		Version: unlessZero(entry.Version), Substitutes: unlessZero(entry.Substitutes), Description: unlessZero(entry.Description),
		TemplateContents: template{c, len(c.digests) - 1, additions},
	}
}

func (t template) Services(ctx context.Context) ([]string, error) {
	names, err := shared(ctx, &t.cohort, t.n, func() ([][]string, error) { return t.env.Deployments(ctx, t.digests) })
	return spending(ctx, t.session, names, err)
}

func (t template) bundle(ctx context.Context) (*store.Bundle, error) {
	bundle, err := t.env.Bundle(ctx, t.digests[t.n])
	if bundle == nil && err == nil {
		err = topology.Refuse(topology.NotFound, "the files of the template %s are not stored", t.digests[t.n])
	}
	return bundle, err
}

func (t template) Entry(ctx context.Context) (string, error) {
	bundle, err := t.bundle(ctx)
	return given(bundle).Entry, err
}

func (t template) Files(ctx context.Context) ([]string, error) {
	bundle, err := t.bundle(ctx)
	return spending(ctx, t.session, sortedNames(given(bundle).Files), err)
}

// contents translates a part of the template, which the orchestrator keeps once it has loaded it.
func contents[T any](ctx context.Context, t template, translate func(*tosca.Template) []T) ([]T, error) {
	loaded, err := t.runs.Template(ctx, t.digests[t.n], t.additions)
	if err != nil {
		return nil, err
	}
	return spending(ctx, t.session, translate(loaded), nil)
}

func (t template) Metadata(ctx context.Context) (graph.JSON, error) {
	loaded, err := t.runs.Template(ctx, t.digests[t.n], t.additions)
	if err != nil {
		return "", err
	}
	return jsonOf(loaded.Metadata), nil
}

func (t template) Inputs(ctx context.Context) ([]*graph.Parameter, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Parameter { return each(t.Inputs, parameterOf) })
}

func (t template) Outputs(ctx context.Context) ([]*graph.Parameter, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Parameter { return each(t.Outputs, parameterOf) })
}

func (t template) Nodes(ctx context.Context) ([]*graph.NodeTemplate, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.NodeTemplate { return each(t.Nodes, nodeTemplateOf) })
}

func (t template) Groups(ctx context.Context) ([]*graph.Group, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Group { return each(t.Groups, groupOf) })
}

func (t template) Policies(ctx context.Context) ([]*graph.Policy, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Policy { return each(t.Policies, policyOf) })
}

func (t template) Workflows(ctx context.Context) ([]*graph.Workflow, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Workflow { return byName(t.Workflows, workflowOf) })
}

func (t template) Types(ctx context.Context, kind *graph.TypeKind, name *string) ([]*graph.Type, error) {
	return contents(ctx, t, func(t *tosca.Template) []*graph.Type { return typesOf(&t.Definitions, given(kind), given(name)) })
}
