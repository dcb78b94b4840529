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
	// misfits say, by instance id, why a selected instance no longer fits.
	misfits map[string]string
	// unbound are the selections that have lost their instance, and what each wants.
	unbound map[topology.NodePath]topology.Want
	members map[topology.Address]member
	guards  map[string]topology.Guard

	placing
	// setters are the operations of relationships that will set attributes.
	setters  map[slot][]setter
	deciding bool
	literals map[literalKey]tosca.Value
	twins    map[likeness]*draft
}

// expansion is a node's indexes, and the drafts among its instances.
type expansion struct {
	indexes topology.Indexes
	drafts  []*draft
	busy    bool
	pool    *matcher.Pool
}

// draft is an instance as it is wanted.
type draft struct {
	*topology.Instance
	scope *scope
	node  *node
	// old is how it is stored. One that replaces another has that as its predecessor instead.
	old, predecessor *topology.Instance
	given            given
	wires            []wire

	needs []*need
	links []*link
	inner []*draft
	// blocked says that it cannot be made yet.
	blocked bool
	verdict
}

// former is the stored instance that has the draft's address, or nil.
func (d *draft) former() *topology.Instance {
	if d.old != nil {
		return d.old
	}
	return d.predecessor
}

// passive reports whether no operation ever runs on it.
func (d *draft) passive() bool { return d.Flags.Has(topology.Imported | topology.Member) }

func (in *intent) newPass() (*pass, error) {
	after := *in.before
	after.Revision++
	after.Spec, after.Nodes = in.spec, cloned(in.had)
	after.Spec.Counts, after.Spec.Awaited = cloned(in.spec.Counts), slices.Clone(in.spec.Awaited)
	after.Selections = slices.Clone(after.Selections)
	for n := range after.Selections {
		after.Selections[n].Alias.Path = in.renamedPath(after.Selections[n].Alias.Path)
	}
	w, err := in.planner.newWorld(in.ctx, in.stored, &after)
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
		unsettled: map[topology.NodePath]bool{}, misfits: map[string]string{}, unbound: map[topology.NodePath]topology.Want{}, members: map[topology.Address]member{},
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

func (p *pass) draftAll() error {
	if p.spec.Imported {
		return p.draftImported()
	}
	var gone []topology.NodePath
	for path := range p.had {
		if path.Name() == string(path) && p.top.outline.nodes[string(path)] == nil {
			gone = append(gone, path)
		}
	}
	if err := p.doomNodes(gone, "its node is no longer in the template"); err != nil {
		return err
	}
	err := p.draftScope(p.top)
	p.watchUnbound()
	return err
}

func (p *pass) draftScope(s *scope) error {
	for _, n := range s.outline.order {
		if _, err := p.expand(s, n); err != nil {
			return err
		}
	}
	for _, n := range s.outline.order {
		for _, d := range p.expansions[s.path(n.Name)].drafts {
			if err := p.substitute(d); err != nil {
				return err
			}
		}
	}
	return nil
}

// plans reports whether the pass works the scope's counts out anew.
func (p *pass) plans(s *scope) bool { return s.outer == nil || p.drafts[s.outer.ID] != nil }

// expand works out a node's indexes, and drafts its instances that are new or must be looked at.
func (p *pass) expand(s *scope, n *node) (*expansion, error) {
	path := s.path(n.Name)
	if e := p.expansions[path]; e != nil {
		if e.busy {
			return nil, topology.Refuse(topology.Cycle, "%s: the count or the selection of %s depends on itself", n.Position, path)
		}
		return e, nil
	}
	if err := topology.CheckName(n.Name); err != nil {
		return nil, topology.Refuse(topology.Invalid, "%s: node template: %w", n.Position, err)
	}
	had := p.had[path]
	if s.outer != nil && p.drafts[s.outer.ID].old == nil {
		had = nil
	}
	e := &expansion{busy: true}
	p.expansions[path] = e
	indexes, err := p.indexesOf(s, n, had)
	if err != nil {
		return nil, err
	}
	gained, lost := indexes.Minus(had), had.Minus(indexes)
	if e.indexes, p.service.Nodes[path] = indexes, indexes; p.spec.Gone || slices.Contains(p.spec.Removed, path) {
		delete(p.service.Nodes, path)
	}
	if err := p.doomAt(s.addresses(n, lost), p.whyLost(path, had.Len(), indexes.Len())); err != nil {
		return nil, err
	}
	drafted := gained
	if p.whole || s.outer != nil || p.dirty[n.Name] {
		drafted = indexes
	} else if touched := p.touchedBy[path]; touched != nil {
		drafted = gained.Plus(indexes.Minus(indexes.Minus(topology.Of(touched))))
	}
	if drafted, err = p.bind(s, n, indexes, gained, drafted); err != nil {
		return nil, err
	}
	if len(p.order)+drafted.Len() > MaxInstances {
		return nil, topology.Refuse(topology.OverLimit, "the counts add up to more than %d instances in one change", MaxInstances)
	}
	if err := p.stored.loadAt(s.addresses(n, drafted.Minus(gained))...); err != nil {
		return nil, err
	}
	for _, address := range s.addresses(n, drafted) {
		var old *topology.Instance
		if !gained.Has(address.Index) {
			if old, err = p.live(address); err != nil {
				return nil, err
			}
		}
		e.drafts = append(e.drafts, p.newDraft(s, n, address, old))
	}
	e.busy = false
	p.resized(s, n, gained, lost)
	return e, nil
}

// live returns the stored instance that an address stands for after any renaming.
func (p *pass) live(address topology.Address) (*topology.Instance, error) {
	if p.renamed != nil {
		return p.renamed[address], nil
	}
	return p.stored.live(address)
}

func (p *pass) newDraft(s *scope, n *node, address topology.Address, old *topology.Instance) *draft {
	d := &draft{scope: s, node: n, old: old}
	if old != nil && !old.Flags.Has(topology.Imported) {
		if old.Shape.Name() != n.Type.Name {
			p.replace[old.ID] = "its type changes from " + old.Shape.Name()
		}
		if m, ok := p.members[address]; ok && m.key != old.Key || p.forget[old.ID] {
			p.replace[old.ID] = "another takes its place"
		}
		if reason := p.replace[old.ID]; reason != "" {
			d.old, d.predecessor = nil, old
			p.doom(old, reason).successor = d
		}
	}
	if d.old != nil {
		copied := *old
		d.Instance = &copied
		d.Outgoing, d.Wants = nil, nil
		d.ownCapabilities()
	} else {
		d.Instance = &topology.Instance{ID: topology.NewID(), State: topology.Initial, Flags: topology.Stale, Capabilities: n.blank}
		if old != nil {
			d.Flags |= old.Flags & topology.Cordoned
		}
	}
	d.Address, d.Shape = address, n.Type.Shape()
	if s.outer != nil {
		outer := p.drafts[s.outer.ID]
		d.Outer, outer.inner = outer.ID, append(outer.inner, d)
	}
	if n.members != nil {
		p.enrol(d)
	}
	if cordoned, asked := p.cordon[d.ID]; asked {
		d.Flags = cordon(d.Flags, cordoned)
	}
	d.needs = needsOf(d)
	p.drafts[d.ID], p.byAddress[address], p.order = d, d, append(p.order, d)
	return d
}

func cordon(flags topology.Flags, on bool) topology.Flags {
	if on {
		return flags | topology.Cordoned
	}
	return flags &^ topology.Cordoned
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

type literalKey struct {
	definition *tosca.Property
	expr       *tosca.Expr
}

// literal reads a constant by its type once, however many instances have it.
func (p *pass) literal(definition *tosca.Property, e *tosca.Expr, work func() (tosca.Value, error)) (tosca.Value, error) {
	key := literalKey{definition, e}
	v, ok := p.literals[key]
	if ok {
		return v, nil
	}
	v, err := work()
	if err == nil && (definition == nil || definition.Type == nil || len(definition.Type.Validation) == 0) {
		p.literals[key] = v
	}
	return v, err
}
