package resolvers

import (
	"context"
	"slices"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/tosca"
)

var relationshipKinds = [...]graph.RelationshipKind{
	tosca.Dependency:  graph.RelationshipKindDependsOn,
	tosca.Containment: graph.RelationshipKindHostedOn,
	tosca.Association: graph.RelationshipKindAssociatedWith,
}

// ends are what a query asks of relationships and of the instances at their two ends.
type ends struct {
	incoming  bool
	far, near selection
	look      store.Look // for the relationships and their far ends
}

func endsOf(ctx context.Context, incoming bool) ends {
	nodes := selectionOf(ctx).nodes()
	e := ends{incoming: incoming, far: nodes.under("target"), near: nodes.under("source")}
	if incoming {
		e.far, e.near = e.near, e.far
	}
	e.look.Parts = e.far.look().Parts | nodes.linkParts()
	return e
}

// relationships translates links. An end is nil if it is not asked for, or has just been deleted.
func (s *session) relationships(ctx context.Context, links []*store.Link, e ends) ([]*graph.Relationship, error) {
	far, err := s.instances(ctx, each(links, func(l *store.Link) *store.Found { return l.Far }), e.look.Parts)
	near := far
	if len(e.near) > 0 && err == nil {
		near, err = s.instancesAt(ctx, each(links, func(l *store.Link) string { return l.NearKey() }), e.near.look())
	}
	if err != nil {
		return nil, err
	}
	values := make([]graph.Relationship, len(links))
	relationships := make([]*graph.Relationship, len(links))
	for n, l := range links {
		values[n] = graph.Relationship{
			ID: l.ID, Requirement: l.Requirement, Index: l.Index, Type: l.Type, Kind: relationshipKinds[l.Kind], Capability: unlessZero(l.Capability),
			Allocation: graph.JSON(l.Allocation), Properties: graph.JSON(l.Properties), Attributes: graph.JSON(l.Attributes),
			Source: near[n], Target: far[n],
		}
		if relationships[n] = &values[n]; e.incoming {
			values[n].Source, values[n].Target = far[n], near[n]
		}
	}
	return relationships, nil
}

// relationshipPages makes one cohort of many pages that were read up to limit.
func (s *session) relationshipPages(ctx context.Context, w window, read [][]store.Link, e ends, count func(context.Context, int) (int, error)) ([]*graph.RelationshipConnection, error) {
	pages := make([]*graph.RelationshipConnection, len(read))
	all := make([]*store.Link, 0, len(read))
	for n := range read {
		links, more := cut(w, read[n])
		for i := range links {
			all = append(all, &links[i])
		}
		read[n], pages[n] = links, &graph.RelationshipConnection{
			More:   more,
			Cursor: func(i int) string { return opaque(links[i].Cursor()) },
			Count:  func(ctx context.Context) (int, error) { return count(ctx, n) },
		}
	}
	relationships, err := s.relationships(ctx, all, e)
	if err != nil {
		return nil, err
	}
	for n, page := range pages {
		page.Nodes, relationships = relationships[:len(read[n])], relationships[len(read[n]):]
	}
	return pages, nil
}

func (query) Relationships(ctx context.Context, source *graph.InstanceFilter, requirement *string, first *int, after *string) (*graph.RelationshipConnection, error) {
	s, e, related := sessionOf(ctx), endsOf(ctx, false), store.Related{Requirement: requirement}
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(source)
	if err != nil {
		return nil, err
	}
	links, err := s.env.Relationships(ctx, filter, store.LinkPage{Related: related, After: w.after, Limit: w.limit(), Look: e.look})
	if err != nil {
		return nil, err
	}
	pages, err := s.relationshipPages(ctx, w, [][]store.Link{links}, e, func(ctx context.Context, _ int) (int, error) {
		return s.env.CountRelationships(ctx, filter, related)
	})
	if err != nil {
		return nil, err
	}
	return served(ctx, s, pages[0], nil)
}

func (i *instance) Outgoing(ctx context.Context, requirement *string, first *int, after *string) (*graph.RelationshipConnection, error) {
	return i.related(ctx, store.Related{Requirement: requirement}, first, after)
}

func (i *instance) Incoming(ctx context.Context, requirement *string, first *int, after *string) (*graph.RelationshipConnection, error) {
	return i.related(ctx, store.Related{Incoming: true, Requirement: requirement}, first, after)
}

func (i *instance) related(ctx context.Context, related store.Related, first *int, after *string) (*graph.RelationshipConnection, error) {
	page, err := shared(ctx, &i.cohort, i.n, func() ([]*graph.RelationshipConnection, error) {
		w, err := newWindow(first, after)
		if err != nil {
			return nil, err
		}
		e := endsOf(ctx, related.Incoming)
		links, err := i.env.Links(ctx, i.found, store.LinkPage{Related: related, After: w.after, Limit: w.limit(), Look: e.look, Most: maxLinks})
		if err != nil {
			return nil, err
		}
		counts := &cohort{}
		return i.relationshipPages(ctx, w, links, e, func(ctx context.Context, n int) (int, error) {
			return shared(ctx, counts, n, func() ([]int, error) { return i.env.CountLinks(ctx, i.found, related) })
		})
	})
	return served(ctx, i.session, page, err)
}

func (i *instance) Host(ctx context.Context) (*graph.Instance, error) {
	return shared(ctx, &i.cohort, i.n, func() ([]*graph.Instance, error) {
		look := selectionOf(ctx).look()
		links, err := i.env.Links(ctx, i.found, store.LinkPage{Related: store.Related{Kind: new(tosca.Containment)}, Limit: 1, Look: look, Most: maxLinks})
		if err != nil {
			return nil, err
		}
		return i.instances(ctx, each(links, func(links []store.Link) *store.Found {
			if len(links) == 0 {
				return nil
			}
			return links[0].Far
		}), look.Parts)
	})
}

func relatedOf(related *graph.RelatedFilter, incoming bool) store.Related {
	r := store.Related{Incoming: incoming, Requirement: related.Requirement}
	if related.Kind != nil {
		r.Kind = new(tosca.RelationshipKind(slices.Index(relationshipKinds[:], *related.Kind)))
	}
	return r
}
