package resolvers

import (
	"context"
	"maps"
	"slices"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (query) Instance(ctx context.Context, address string) (*graph.Instance, error) {
	at, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	found, err := sessionOf(ctx).instancesAt(ctx, []string{store.KeyOf(at)}, selectionOf(ctx).look())
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

func (query) InstanceByID(ctx context.Context, id string) (*graph.Instance, error) {
	s, look := sessionOf(ctx), selectionOf(ctx).look()
	found, err := s.env.FindByID(ctx, []string{id}, look)
	if len(found) == 0 {
		return nil, err
	}
	instances, err := s.instances(ctx, found, look.Parts)
	return instances[0], err
}

func (query) Instances(ctx context.Context, where *graph.InstanceFilter, orderBy *graph.InstanceOrder, first *int, after *string) (*graph.InstanceConnection, error) {
	s, listing := sessionOf(ctx), store.Listing{Within: []store.Within{""}}
	if orderBy != nil {
		by, err := quantityOf(orderBy.By)
		if err != nil {
			return nil, err
		}
		listing.Order = &store.Order{By: by, Descending: given(orderBy.Descending)}
	}
	pages, err := s.list(ctx, listing, where, first, after)
	if err != nil {
		return nil, err
	}
	return served(ctx, s, pages[0], nil)
}

// served counts a page towards the size of the answer.
func served[T any](ctx context.Context, s *session, page *graph.Page[T], err error) (*graph.Page[T], error) {
	if err != nil {
		return nil, err
	}
	return page, s.spend(len(page.Nodes), selectionOf(ctx))
}

// list completes a listing from the arguments, and returns a page for each of its Within.
func (s *session) list(ctx context.Context, l store.Listing, where *graph.InstanceFilter, first *int, after *string) ([]*graph.InstanceConnection, error) {
	w, err := newWindow(first, after)
	if err != nil {
		return nil, err
	}
	if l.Filter, err = filterOf(where); err != nil {
		return nil, err
	}
	if err := checkPages(len(l.Within), w); err != nil {
		return nil, err
	}
	l.After, l.Limit, l.Look = w.after, w.limit(), selectionOf(ctx).nodes().look()
	found, err := s.env.List(ctx, l)
	if err != nil {
		return nil, err
	}
	counts := &cohort{}
	return s.instancePages(ctx, w, found, l.Look.Parts, func(ctx context.Context, n int) (int, error) {
		return shared(ctx, counts, n, func() ([]int, error) { return s.env.Count(ctx, l.Filter, l.Within...) })
	})
}

// instancePages makes one cohort of many pages that were read up to limit.
func (s *session) instancePages(ctx context.Context, w window, read [][]*store.Found, parts store.Parts, count func(context.Context, int) (int, error)) ([]*graph.InstanceConnection, error) {
	pages := make([]*graph.InstanceConnection, len(read))
	var all []*store.Found
	for n := range read {
		found, more := cut(w, read[n])
		all, read[n] = append(all, found...), found
		pages[n] = &graph.InstanceConnection{
			More:   more,
			Cursor: func(i int) string { return opaque(found[i].Cursor()) },
			Count:  func(ctx context.Context) (int, error) { return count(ctx, n) },
		}
	}
	instances, err := s.instances(ctx, all, parts)
	for n, page := range pages {
		page.Nodes, instances = instances[:len(read[n])], instances[len(read[n]):]
	}
	return pages, err
}

// instancesAt has nil for each key that no instance has.
func (s *session) instancesAt(ctx context.Context, keys []string, look store.Look) ([]*graph.Instance, error) {
	wanted := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(keys))), func(key string) bool { return key == "" })
	byKey, err := s.env.Find(ctx, wanted, look)
	if err != nil {
		return nil, err
	}
	return s.instances(ctx, each(keys, func(key string) *store.Found { return byKey[key] }), look.Parts)
}

// instanceCohort is the different instances that one field returned.
type instanceCohort struct {
	cohort
	*session
	found []*store.Found
}

// instance is the nth member of its cohort.
type instance struct {
	value graph.Instance
	*instanceCohort
	n int
}

// instances translates each that is not nil, and makes a cohort of them.
func (s *session) instances(ctx context.Context, found []*store.Found, parts store.Parts) ([]*graph.Instance, error) {
	c := &instanceCohort{session: s, found: make([]*store.Found, 0, len(found))}
	translated := make([]*graph.Instance, len(found))
	known := make(map[string]*graph.Instance, len(found))
	for n, f := range found {
		if f == nil {
			continue
		}
		if translated[n] = known[f.Key]; translated[n] == nil {
			member := &instance{instanceOf(f), c, len(c.found)}
			member.value.InstanceLinks = member
			c.found, translated[n], known[f.Key] = append(c.found, f), &member.value, &member.value
		}
	}
	if parts&store.PartShape == 0 {
		return translated, nil
	}
	decoded, err := s.env.DecodeFound(ctx, c.found)
	var holders map[string]*topology.Instance
	if err == nil {
		holders, err = s.capacityHolders(ctx, decoded)
	}
	for n, i := range decoded {
		value := known[c.found[n].Key]
		value.Key, value.Types = unlessZero(i.Key), typeNames(i.Shape.Lineage)
		if parts&store.PartCapabilities != 0 {
			value.Capabilities = capabilitiesOf(i, holders)
		}
	}
	return translated, err
}

func instanceOf(f *store.Found) graph.Instance {
	address := f.Address()
	i := graph.Instance{
		ID: f.ID, Address: address.String(), ServiceName: address.Service, Node: address.Path.Name(), Index: address.Index,
		Type: f.Type, State: graph.InstanceState(f.State), ObservedAt: f.Seen, DependentCount: f.Dependents,
		Healthy: !f.Flags.Has(topology.Unhealthy), Cordoned: f.Flags.Has(topology.Cordoned),
		Imported: f.Flags.Has(topology.Imported), Leaving: f.Flags.Has(topology.Leaving),
		Properties: graph.JSON(f.Properties), Attributes: graph.JSON(f.Attributes),
	}
	for _, want := range f.Wants {
		if want.Kind != topology.Every {
			i.Problems = append(i.Problems, problemOf(store.Problem{Want: want, Address: address}))
		}
	}
	return i
}

func typeNames(ids []tosca.TypeID) []string {
	return each(ids, func(id tosca.TypeID) string { return id.Name })
}

func sortedNames[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }

func jsonOf(values tosca.Values) graph.JSON { return graph.JSON(values.AppendJSON(nil)) }

// optionalJSON is null for a value that is absent or not known.
func optionalJSON(value tosca.Value) *graph.JSON {
	if value.Kind() == tosca.Absent {
		return nil
	}
	return new(graph.JSON(value.AppendJSON(nil)))
}

func (i *instance) Service(ctx context.Context) (*graph.Service, error) {
	return shared(ctx, &i.cohort, i.n, func() ([]*graph.Service, error) {
		return i.servicesNamed(ctx, each(i.found, func(f *store.Found) string { return f.Address().Service }))
	})
}

func (i *instance) Outer(ctx context.Context) (*graph.Instance, error) {
	return shared(ctx, &i.cohort, i.n, func() ([]*graph.Instance, error) {
		return i.instancesAt(ctx, each(i.found, func(f *store.Found) string {
			if outer, inside := f.Address().Outer(); inside {
				return store.KeyOf(outer)
			}
			return ""
		}), selectionOf(ctx).look())
	})
}

func (i *instance) Inner(ctx context.Context, first *int, after *string) (*graph.InstanceConnection, error) {
	page, err := shared(ctx, &i.cohort, i.n, func() ([]*graph.InstanceConnection, error) {
		within := each(i.found, func(f *store.Found) store.Within { return store.Inside(f.Address()) })
		return i.list(ctx, store.Listing{Within: within}, nil, first, after)
	})
	return served(ctx, i.session, page, err)
}

func (i *instance) Impact(ctx context.Context, first *int, after *string) (*graph.InstanceConnection, error) {
	return i.closure(ctx, true, first, after)
}

func (i *instance) Dependencies(ctx context.Context, first *int, after *string) (*graph.InstanceConnection, error) {
	return i.closure(ctx, false, first, after)
}

func (i *instance) closure(ctx context.Context, dependents bool, first *int, after *string) (*graph.InstanceConnection, error) {
	page, err := shared(ctx, &i.cohort, i.n, func() ([]*graph.InstanceConnection, error) {
		w, err := newWindow(first, after)
		if err != nil {
			return nil, err
		}
		if err := checkPages(len(i.found), w); err != nil {
			return nil, err
		}
		look := selectionOf(ctx).nodes().look()
		reached, err := i.env.Reach(ctx, i.found, store.Closure{Dependents: dependents, After: w.after, Limit: w.limit(), Look: look})
		if err != nil {
			return nil, err
		}
		return i.instancePages(ctx, w, each(reached, func(r store.Reached) []*store.Found { return r.Page }), look.Parts,
			func(_ context.Context, n int) (int, error) { return reached[n].Total, nil })
	})
	return served(ctx, i.session, page, err)
}
