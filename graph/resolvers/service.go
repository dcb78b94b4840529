package resolvers

import (
	"context"
	"maps"
	"slices"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

func (query) Service(ctx context.Context, name string) (*graph.Service, error) {
	return sessionOf(ctx).service(ctx, name)
}

func (s *session) service(ctx context.Context, name string) (*graph.Service, error) {
	services, err := s.servicesNamed(ctx, []string{name})
	return services[0], err
}

// servicesNamed has nil for each name that no service has.
func (s *session) servicesNamed(ctx context.Context, names []string) ([]*graph.Service, error) {
	stored, err := s.env.ServicesNamed(ctx, names)
	if err != nil {
		stored = nil
	}
	byName := map[string]*graph.Service{}
	for _, service := range s.services(stored) {
		byName[service.Name] = service
	}
	return each(names, func(name string) *graph.Service { return byName[name] }), err
}

func (query) Services(ctx context.Context, state *graph.ServiceState, template, namePrefix *string, first *int, after *string) (*graph.ServiceConnection, error) {
	s := sessionOf(ctx)
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	filter := store.ServiceFilter{State: topology.ServiceState(given(state)), Template: given(template), Prefix: given(namePrefix)}
	stored, err := s.env.Services(ctx, filter, w.after, w.limit())
	if err != nil {
		return nil, err
	}
	return served(ctx, s, pageOf(w, stored, s.services, func(service *topology.Service) string { return service.Name },
		func(ctx context.Context) (int, error) { return s.env.CountServices(ctx, filter) }), nil)
}

// serviceCohort is the services that one field returned.
type serviceCohort struct {
	cohort
	*session
	stored []*topology.Service
}

// service is the nth member of its cohort.
type service struct {
	*serviceCohort
	n int
}

func (s *session) services(stored []*topology.Service) []*graph.Service {
	c := &serviceCohort{session: s, stored: stored}
	translated := make([]*graph.Service, len(stored))
	for n, v := range stored {
		translated[n] = &graph.Service{
			ID: v.ID, Name: v.Name, TemplateID: v.Spec.Template, State: graph.ServiceState(v.State), Revision: v.Revision,
			Imported: v.Spec.Imported, Inputs: jsonOf(v.Spec.Inputs), Outputs: jsonOf(v.Outputs),
			Grants: &graph.Grants{Network: v.Spec.Grants.Network, Credentials: v.Spec.Grants.Credentials},
			Nodes: each(slices.Sorted(maps.Keys(v.Nodes)), func(node topology.NodePath) *graph.ServiceNode {
				return &graph.ServiceNode{Name: string(node), Count: v.Nodes[node].Len()}
			}),
			Selections: each(v.Selections, func(selection topology.Selection) *graph.Selection {
				return &graph.Selection{Alias: selection.Alias.String(), Target: selection.Target.Address.String()}
			}),
			ServiceLinks: service{c, n},
		}
	}
	return translated
}

func (c *serviceCohort) names() []string {
	return each(c.stored, func(s *topology.Service) string { return s.Name })
}

func (s service) Template(ctx context.Context) (*graph.Template, error) {
	return shared(ctx, &s.cohort, s.n, func() ([]*graph.Template, error) {
		digests := each(s.stored, func(v *topology.Service) string { return v.Spec.Template })
		entries, err := s.env.Catalog(ctx, store.CatalogFilter{Digests: digests}, "", len(digests))
		byDigest := map[string]*store.CatalogEntry{}
		for _, entry := range entries {
			byDigest[entry.Digest] = entry
		}
		c := &templateCohort{session: s.session}
		return each(s.stored, func(v *topology.Service) *graph.Template { return c.add(byDigest[v.Spec.Template], v.Spec.Additions) }), err
	})
}

func (s service) InstanceCount(ctx context.Context) (int, error) {
	return shared(ctx, &s.cohort, s.n, func() ([]int, error) { return s.env.Count(ctx, nil, each(s.names(), store.InService)...) })
}

func (s service) Instances(ctx context.Context, where *graph.InstanceFilter, first *int, after *string) (*graph.InstanceConnection, error) {
	page, err := shared(ctx, &s.cohort, s.n, func() ([]*graph.InstanceConnection, error) {
		return s.list(ctx, store.Listing{Within: each(s.names(), store.InService)}, where, first, after)
	})
	return served(ctx, s.session, page, err)
}

func (s service) Problems(ctx context.Context, first *int) ([]*graph.Problem, error) {
	problems, err := shared(ctx, &s.cohort, s.n, func() ([][]store.Problem, error) {
		w, err := newWindow(first, nil)
		if err != nil {
			return nil, err
		}
		return s.env.Problems(ctx, s.names(), false, "", w.first)
	})
	return spending(ctx, s.session, each(problems, problemOf), err)
}

func problemOf(p store.Problem) *graph.Problem {
	return &graph.Problem{Address: p.Address.String(), Requirement: p.Requirement, Kind: graph.ProblemKind(p.Kind), Reason: p.Reason}
}

func (query) UnmetRequirements(ctx context.Context, service *string, optional *bool, first *int, after *string) (*graph.ProblemConnection, error) {
	s := sessionOf(ctx)
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	problems, err := s.env.Problems(ctx, []string{given(service)}, given(optional), w.after, w.limit())
	if err != nil {
		return nil, err
	}
	return served(ctx, s, pageOf(w, problems[0], func(page []store.Problem) []*graph.Problem { return each(page, problemOf) }, store.Problem.Cursor,
		func(ctx context.Context) (int, error) {
			return s.env.CountProblems(ctx, given(service), given(optional))
		}), nil)
}

func (s service) Revisions(ctx context.Context, first *int) ([]*graph.Revision, error) {
	revisions, err := shared(ctx, &s.cohort, s.n, func() ([][]store.RevisionEntry, error) {
		w, err := newWindow(first, nil)
		if err != nil {
			return nil, err
		}
		return s.env.RevisionsOf(ctx, each(s.stored, func(v *topology.Service) string { return v.ID }), w.first)
	})
	return spending(ctx, s.session, each(revisions, func(r store.RevisionEntry) *graph.Revision {
		return &graph.Revision{
			Number: r.Number, At: &r.Time, Actor: r.Actor, Verb: r.Detail, Run: unlessZero(r.Run), TemplateID: r.Template, Inputs: graph.JSON(r.Inputs),
		}
	}), err)
}

func (s service) LastRun(ctx context.Context) (*graph.Run, error) {
	return shared(ctx, &s.cohort, s.n, func() ([]*graph.Run, error) {
		runs, err := s.env.LastRuns(ctx, s.names())
		return s.runsOf(runs), err
	})
}
