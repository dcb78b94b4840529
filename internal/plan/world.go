package plan

import (
	"cmp"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// world is one revision of a service, as expressions see it. While planning, a pass lays its drafts
// over what is stored.
type world struct {
	from    sources
	service *topology.Service
	// past says that the revision is an earlier one, so what is leaving is still there.
	past bool
	pass *pass

	top      *scope
	inner    map[string]*scope // by the id of the substituted instance
	selected map[topology.Address]topology.End
	memos    map[slot]*memo
	// computed counts the values that were not constants.
	computed int
	// trace collects the attributes that the expression under way reads.
	trace   []slot
	invoked map[string]tosca.Value
}

func (s sources) newWorld(service *topology.Service) (*world, error) {
	template, err := s.templateOf(service.Spec.Template, service.Spec.Additions)
	if err != nil {
		return nil, err
	}
	w := &world{
		from: s, service: service,
		inner:    map[string]*scope{},
		selected: make(map[topology.Address]topology.End, len(service.Selections)),
		memos:    map[slot]*memo{},
		invoked:  map[string]tosca.Value{},
	}
	w.top = newScope(w, template, nil)
	for _, selection := range service.Selections {
		w.selected[selection.Alias] = selection.Target
	}
	return w, nil
}

// worldAt returns the service as an earlier revision defined it.
func (s sources) worldAt(service *topology.Service, revision int) (*world, error) {
	then := *service
	if revision != service.Revision {
		spec, err := s.planner.Reader.Spec(s.ctx, service.ID, revision)
		if err != nil {
			return nil, err
		}
		if spec != nil {
			then.Spec, then.Revision = *spec, revision
		}
	}
	w, err := s.newWorld(&then)
	if err == nil {
		w.past = revision != service.Revision
	}
	return w, err
}

func (w *world) draft(id string) *draft {
	if w.pass == nil {
		return nil
	}
	return w.pass.drafts[id]
}

// undecided is the target of a requirement that has yet to be placed.
const undecided = "?"

// Instance returns the planned form of an instance, if it has one.
func (w *world) Instance(id string) (*topology.Instance, error) {
	if id == undecided {
		return nil, tosca.ErrNotYetKnown
	}
	if d := w.draft(id); d != nil {
		return d.Instance, nil
	}
	return w.from.stored.Instance(id)
}

// Load reads stored instances ahead of their use.
func (w *world) Load(ids []string) error {
	return w.from.stored.Load(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == undecided || w.draft(id) != nil }))
}

// Outgoing gives a stand-in for each requirement that has yet to be placed.
func (w *world) Outgoing(i *topology.Instance) ([]*topology.Relationship, error) {
	if d := w.draft(i.ID); d != nil {
		return d.outgoing(), nil
	}
	all, err := w.from.stored.Outgoing(i)
	return w.present(all), err
}

// present leaves out the relationships that are leaving, or in the past their replacements.
func (w *world) present(all []*topology.Relationship) []*topology.Relationship {
	leaving := func(r *topology.Relationship) bool { return r.Flags.Has(topology.Leaving) }
	if !slices.ContainsFunc(all, leaving) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(r *topology.Relationship) bool {
		if !w.past {
			return leaving(r)
		}
		return !leaving(r) && slices.ContainsFunc(all, func(o *topology.Relationship) bool {
			return leaving(o) && o.Source == r.Source && o.Requirement == r.Requirement && o.Index == r.Index
		})
	})
}

// Incoming returns the relationships of every service that point at the instance.
func (w *world) Incoming(i *topology.Instance) ([]*topology.Relationship, error) {
	if w.pass != nil {
		return w.pass.incoming(i)
	}
	all, err := w.from.stored.Incoming(i)
	return w.present(all), err
}

func (w *world) entity(at topology.Place) tosca.Entity { return topology.View(w, at) }

func (w *world) context(s *scope, at topology.Place) tosca.Context {
	return tosca.Context{Scope: s, Self: w.entity(at)}
}

// at returns the service's instance at an address, or what it has selected there, or nil.
func (w *world) at(address topology.Address) (*topology.Instance, error) {
	if w.pass != nil {
		if d := w.pass.byAddress[address]; d != nil {
			return d.Instance, nil
		}
	}
	if target, ok := w.selected[address]; ok {
		return w.Instance(target.ID)
	}
	if w.past {
		return w.from.stored.shown(address)
	}
	return w.from.stored.live(address)
}

// locate finds the definition of one of the service's instances. The node is nil if there is none.
func (w *world) locate(i *topology.Instance) (*scope, *node, error) {
	if d := w.draft(i.ID); d != nil {
		return d.scope, d.node, nil
	}
	if i.Address.Service != w.service.Name || i.Flags.Has(topology.Imported) {
		return nil, nil, nil
	}
	s := w.top
	if i.Outer != "" {
		outer, err := w.Instance(i.Outer)
		if outer == nil {
			return nil, nil, err
		}
		digest := ""
		if w.past {
			digest = i.Template
		}
		if s, err = w.inside(outer, digest); s == nil {
			return nil, nil, err
		}
	}
	return s, s.outline.nodes[i.Address.Path.Name()], nil
}

// inside returns the scope of the template that implements an instance, or nil if none does. The
// digest may be left out.
func (w *world) inside(outer *topology.Instance, digest string) (*scope, error) {
	digest = cmp.Or(digest, outer.Implementation)
	if s := w.inner[outer.ID]; s != nil || digest == "" {
		return s, nil
	}
	template, err := w.from.templateOf(digest, nil)
	if err != nil {
		return nil, err
	}
	w.inner[outer.ID] = newScope(w, template, outer)
	return w.inner[outer.ID], nil
}
