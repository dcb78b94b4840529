package plan

import (
	"maps"
	"slices"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// intent is a request as the planner works on it: the service as it is and as it is wanted, and the
// part of it that must be looked at. That part only grows from one pass to the next.
type intent struct {
	sources
	request *topology.Request
	now     time.Time

	// before is empty for a new service. current is how its expressions see it, or nil.
	before  *topology.Service
	current *world
	spec    topology.Spec
	// had are the indexes that the nodes have, under their new names; drop, those that must go.
	had, drop map[topology.NodePath]topology.Indexes
	renamed   map[topology.Address]*topology.Instance

	// whole has every instance looked at. narrow leaves alone what another run has yet to finish.
	whole, narrow bool
	// dirty are the nodes, by name, whose instances are all drafted; edited, those whose own
	// definition or inputs changed; touched, single instances.
	dirty, edited map[string]bool
	touched       map[topology.Address]bool
	// spread are the nodes whose readers have been made dirty.
	spread map[string]bool

	// These are by instance id.
	replace map[string]string // the reason
	broken  map[string]bool   // a failed teardown stops nothing
	forget  map[string]bool
	avoid   map[string]bool // its users must move
	cordon  map[string]bool // whether to set or clear
	news    map[string]*news

	// taken are relationships that other services are about to make.
	taken []*topology.Relationship
	// catalogued are the implementations found for each type.
	catalogued map[*tosca.NodeType][]*tosca.Template
	// explain keeps the demands instead of placing them.
	explain *explanation
}

func (s sources) newIntent(request *topology.Request) (*intent, error) {
	in, err := s.open(request)
	if err != nil {
		return nil, err
	}
	return in, in.edit()
}

// open reads the request's service, and wants it as it is.
func (s sources) open(request *topology.Request) (*intent, error) {
	before, err := s.planner.Reader.Service(s.ctx, request.Service)
	if err != nil {
		return nil, err
	}
	in := &intent{
		sources: s, request: request, now: time.Now(), before: before,
		drop:  map[topology.NodePath]topology.Indexes{},
		dirty: map[string]bool{}, edited: map[string]bool{}, spread: map[string]bool{},
		touched: map[topology.Address]bool{}, replace: map[string]string{}, news: map[string]*news{},
		broken: map[string]bool{}, forget: map[string]bool{}, avoid: map[string]bool{}, cordon: map[string]bool{},
	}
	switch creates := request.Verb == topology.Deploy || request.Verb == topology.Import; {
	case before == nil && creates:
		if err := topology.CheckName(request.Service); err != nil {
			return nil, topology.Refuse(topology.Invalid, "service: %w", err)
		}
		in.before = &topology.Service{ID: topology.NewID(), Name: request.Service}
		s.stored.whole[request.Service] = nil
	case before == nil:
		return nil, topology.Refuse(topology.NotFound, "there is no service %q", request.Service)
	case request.Verb == topology.Deploy:
		return nil, topology.Refuse(topology.Exists, "the service %q exists already: update it, or undeploy it first", request.Service)
	default:
		if in.current, err = s.newWorld(before); err != nil {
			return nil, err
		}
	}
	in.spec, in.had = in.before.Spec, in.before.Nodes
	in.spec.Counts = cloned(in.spec.Counts)
	if len(in.spec.Awaited) > 0 {
		in.had = cloned(in.had)
		for _, awaited := range in.spec.Awaited {
			alias := awaited.Alias
			in.had[alias.Path] = in.had[alias.Path].Plus(topology.Only(alias.Index))
		}
	}
	return in, nil
}

func cloned[K comparable, V any](m map[K]V) map[K]V {
	copied := make(map[K]V, len(m))
	maps.Copy(copied, m)
	return copied
}

// settle runs passes until one finds nothing more to look at.
func (in *intent) settle() (*pass, error) {
	in.whole = in.whole || in.before.Unfinished && !in.narrow && !in.request.Within
	if in.current != nil && in.before.State != topology.Active && !in.whole && !in.narrow && !in.request.Within {
		// The change may bring what the service lacks.
		if err := in.touchWanting(); err != nil {
			return nil, err
		}
	}
	for first := true; ; first = false {
		p, err := in.newPass()
		if err == nil && first {
			err = p.findEdited()
		}
		if err == nil {
			err = p.run()
		}
		if err != nil || !p.again {
			return p, err
		}
		if err := in.ctx.Err(); err != nil {
			return nil, err
		}
	}
}

// touch has an instance drafted, and reports whether that is new. One inside a substituted
// instance is drafted with all of that.
func (in *intent) touch(address topology.Address) bool {
	address = address.Outermost()
	if in.whole || in.touched[address] || in.dirty[string(address.Path)] {
		return false
	}
	in.touched[address] = true
	return true
}

// instanceAt returns the instance that a user means by an address.
func (in *intent) instanceAt(address topology.Address) (*topology.Instance, error) {
	if address.Service != in.before.Name {
		return nil, topology.Refuse(topology.Invalid, "%s is not in the service %s", address, in.before.Name)
	}
	if target, ok := in.current.selected[address]; ok {
		return nil, topology.Refuse(topology.Invalid, "%s only selects %s, which its own service manages", address, target.Address)
	}
	i, err := in.stored.shown(address)
	if i == nil && err == nil {
		err = topology.Refuse(topology.NotFound, "there is no instance %s", address)
	}
	return i, err
}

// withHosted returns the instances with all of the same service that they host or hold inside.
func (in *intent) withHosted(instances ...*topology.Instance) ([]*topology.Instance, error) {
	seen := map[string]bool{}
	var all []*topology.Instance
	for len(instances) > 0 {
		if err := in.stored.loadUsers(instances...); err != nil {
			return nil, err
		}
		var next []string
		for _, i := range instances {
			if seen[i.ID] {
				continue
			}
			seen[i.ID], all = true, append(all, i)
			for _, r := range in.stored.users[i.ID] {
				if hosts(r) && r.Source.Address.Service == in.before.Name {
					next = append(next, r.Source.ID)
				}
			}
		}
		var err error
		if instances, err = in.stored.all(next); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, byAddress)
	return all, nil
}

func byAddress(a, b *topology.Instance) int { return a.Address.Compare(b.Address) }
