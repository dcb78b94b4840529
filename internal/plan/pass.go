package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// pass is one attempt at the wanted graph. If it finds that more must be looked at, such as the
// users of an instance that it replaces, it sets again and another pass starts from there.
type pass struct {
	*intent
	*world
	again bool

	expansions map[topology.NodePath]*expansion
	drafts     map[string]*draft
	byAddress  map[topology.Address]*draft
	order      []*draft
	links      map[string]*link
	arriving   map[string][]*link // by target
	doomed     map[string]*doomed
	doomedList []*doomed
	// innerPaths are the stored nodes directly inside each substituted instance.
	innerPaths map[topology.Address][]topology.NodePath
	touchedBy  map[topology.NodePath][]int

	// unsettled are the nodes whose instances are not known yet; postponed names what waits.
	unsettled map[topology.NodePath]bool
	postponed []string
	notes     []string
	// unbound are the nodes of which a selection has lost its instance.
	unbound map[topology.NodePath]bool
	members map[topology.Address]member
	guards  map[string]topology.Guard

	placing
	// setters are the operations of relationships that will set attributes.
	setters  map[slot][]setter
	deciding bool
	literals map[literalKey]tosca.Value
	twins    map[likeness]*draft
}

func (in *intent) newPass() (*pass, error) {
	after := *in.before
	after.Revision++
	after.Spec, after.Nodes = in.spec, cloned(in.had)
	after.Spec.Counts, after.Spec.Awaited = cloned(in.spec.Counts), slices.Clone(in.spec.Awaited)
	after.Selections, after.Wants = slices.Clone(after.Selections), nil
	for n := range after.Selections {
		after.Selections[n].Alias.Path = in.renamedPath(after.Selections[n].Alias.Path)
	}
	w, err := in.newWorld(&after)
	if err != nil {
		return nil, err
	}
	rows := len(in.request.Rows)
	p := &pass{
		intent: in, world: w,
		expansions: map[topology.NodePath]*expansion{},
		drafts:     make(map[string]*draft, rows), byAddress: make(map[topology.Address]*draft, rows), order: make([]*draft, 0, rows),
		links: map[string]*link{}, arriving: map[string][]*link{}, doomed: map[string]*doomed{},
		innerPaths: map[topology.Address][]topology.NodePath{}, touchedBy: map[topology.NodePath][]int{},
		unsettled: map[topology.NodePath]bool{}, unbound: map[topology.NodePath]bool{}, members: map[topology.Address]member{},
		guards: map[string]topology.Guard{}, setters: map[slot][]setter{}, literals: map[literalKey]tosca.Value{},
		twins: map[likeness]*draft{},
	}
	w.pass = p
	if in.explain != nil {
		in.explain.request, in.explain.seen = matcher.Request{}, map[askKey]bool{}
	}
	for path := range in.had {
		if outer, nested := (topology.Address{Service: after.Name, Path: path}).Outer(); nested {
			p.innerPaths[outer] = append(p.innerPaths[outer], path)
		}
	}
	return p, nil
}

func (p *pass) run() error {
	for _, stage := range []func() error{p.prefetch, p.draftAll, p.doomDependents, p.place, p.loadTargets, p.decideAll, p.tellOwnUsers} {
		if err := stage(); err != nil || p.again || p.explain != nil && p.explain.done {
			return err
		}
	}
	return nil
}

// prefetch reads, in one round trip, the instances that are known to be drafted.
func (p *pass) prefetch() error {
	if p.whole {
		all, err := p.stored.loadService(p.service.Name)
		for _, i := range slices.SortedFunc(slices.Values(all), byAddress) {
			if i.Flags.Has(topology.Leaving) {
				p.doom(i, "an earlier run began to delete it")
			}
		}
		return err
	}
	addresses := slices.SortedFunc(maps.Keys(p.touched), topology.Address.Compare)
	for _, a := range addresses {
		p.touchedBy[a.Path] = append(p.touchedBy[a.Path], a.Index)
	}
	for _, n := range p.top.outline.order {
		if p.dirty[n.Name] {
			addresses = append(addresses, p.top.addresses(n, p.had[topology.NodePath(n.Name)])...)
		}
	}
	return p.stored.loadAt(addresses...)
}

// holds reports whether the place belongs to a draft.
func (p *pass) holds(at topology.Place) bool {
	if at.Relationship != nil {
		return p.links[at.Relationship.ID] != nil
	}
	return p.drafts[at.Instance.ID] != nil
}

// incoming lays the drafts' relationships over the stored ones that point at an instance.
func (p *pass) incoming(i *topology.Instance) ([]*topology.Relationship, error) {
	if !p.placed && p.drafts[i.ID] != nil {
		return nil, tosca.ErrNotYetKnown
	}
	stored, err := p.stored.Incoming(i)
	all := slices.DeleteFunc(slices.Clone(stored), func(r *topology.Relationship) bool {
		return r.Flags.Has(topology.Leaving) || p.placed && p.drafts[r.Source.ID] != nil || p.doomed[r.Source.ID] != nil
	})
	for _, l := range p.arriving[i.ID] {
		all = append(all, l.Relationship)
	}
	return all, err
}
