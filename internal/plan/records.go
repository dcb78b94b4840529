package plan

import (
	"context"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// sources are where one request reads from.
type sources struct {
	ctx     context.Context
	planner *Planner
	stored  *records
}

func (p *Planner) sources(ctx context.Context) sources {
	return sources{ctx, p, newRecords(ctx, p.Reader)}
}

func (s sources) templateOf(digest string, additions []string) (*tosca.Template, error) {
	return s.planner.Catalog.Template(s.ctx, digest, additions)
}

// records is what one request has read of the store. Nothing in it is ever changed.
type records struct {
	*topology.StoredGraph
	ctx    context.Context
	reader topology.Reader

	at map[topology.Address][]*topology.Instance
	// whole holds the instances of each service that has been read in full.
	whole     map[string][]*topology.Instance
	users     map[string][]*topology.Relationship
	selectors map[string][]topology.Selection
}

func newRecords(ctx context.Context, reader topology.Reader) *records {
	return &records{
		StoredGraph: topology.NewStoredGraph(ctx, reader), ctx: ctx, reader: reader,
		at:        map[topology.Address][]*topology.Instance{},
		whole:     map[string][]*topology.Instance{},
		users:     map[string][]*topology.Relationship{},
		selectors: map[string][]topology.Selection{},
	}
}

func (r *records) file(instances []*topology.Instance) {
	for _, i := range instances {
		r.at[i.Address] = append(r.at[i.Address], i)
	}
}

// loadService reads all of a service.
func (r *records) loadService(name string) ([]*topology.Instance, error) {
	if all, ok := r.whole[name]; ok {
		return all, nil
	}
	all, err := r.reader.InstancesOf(r.ctx, name)
	if err != nil {
		return nil, err
	}
	for _, i := range r.Keep(all) {
		delete(r.at, i.Address)
	}
	r.file(all)
	r.whole[name] = all
	return all, nil
}

// loadAt reads, in one round trip, the addresses that it has not read yet.
func (r *records) loadAt(addresses ...topology.Address) error {
	var missing []topology.Address
	for _, a := range addresses {
		if !r.knows(a) {
			r.at[a] = nil
			missing = append(missing, a)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	found, err := r.reader.InstancesAt(r.ctx, missing)
	r.file(r.Keep(found))
	return err
}

func (r *records) knows(a topology.Address) bool {
	if _, whole := r.whole[a.Service]; whole {
		return true
	}
	_, asked := r.at[a]
	return asked
}

// live returns the instance that has an address or is about to, or nil.
func (r *records) live(a topology.Address) (*topology.Instance, error) {
	return r.find(a, topology.Leaving)
}

// shown returns the instance that users see at an address, which may be leaving, or nil.
func (r *records) shown(a topology.Address) (*topology.Instance, error) {
	return r.find(a, topology.Hidden)
}

func (r *records) find(a topology.Address, not topology.Flags) (*topology.Instance, error) {
	err := r.loadAt(a)
	for _, i := range r.at[a] {
		if !i.Flags.Has(not) {
			return i, err
		}
	}
	return nil, err
}

// loadUsers reads, in one round trip, what points at the instances.
func (r *records) loadUsers(instances ...*topology.Instance) error {
	var missing []string
	for _, i := range instances {
		if _, asked := r.users[i.ID]; !asked && i.Dependents > 0 {
			r.users[i.ID] = nil
			missing = append(missing, i.ID)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	links, selections, err := r.reader.Users(r.ctx, missing, "")
	for _, l := range links {
		r.users[l.Target.ID] = append(r.users[l.Target.ID], l)
	}
	for _, s := range selections {
		r.selectors[s.Target.ID] = append(r.selectors[s.Target.ID], s)
	}
	return err
}

// usersIn returns one service's relationships that point at the instances.
func (r *records) usersIn(service string, ids []string) (links []*topology.Relationship, err error) {
	for _, id := range ids {
		all, read := r.users[id]
		if !read {
			links, _, err = r.reader.Users(r.ctx, ids, service)
			return links, err
		}
		links = append(links, all...)
	}
	return slices.DeleteFunc(links, func(l *topology.Relationship) bool { return l.Source.Address.Service != service }), nil
}

// Incoming returns the relationships of every service that point at the instance.
func (r *records) Incoming(i *topology.Instance) ([]*topology.Relationship, error) {
	err := r.loadUsers(i)
	return r.users[i.ID], err
}

// all returns those of the instances that exist, in one round trip at most.
func (r *records) all(ids []string) ([]*topology.Instance, error) {
	if err := r.Load(ids); err != nil {
		return nil, err
	}
	found := make([]*topology.Instance, 0, len(ids))
	for _, id := range ids {
		if i, _ := r.Instance(id); i != nil {
			found = append(found, i)
		}
	}
	return found, nil
}

// allAt returns the instances at the addresses, leaving and hidden ones too, in one round trip at most.
func (r *records) allAt(addresses []topology.Address) (found []*topology.Instance, err error) {
	err = r.loadAt(addresses...)
	for _, a := range addresses {
		found = append(found, r.at[a]...)
	}
	return found, err
}

// loadWithHosts reads the instances and all that they stand on, in one round trip for each level.
func (r *records) loadWithHosts(ids []string) error {
	for seen := map[string]bool{}; len(ids) > 0; {
		instances, err := r.all(ids)
		if err != nil {
			return err
		}
		ids = nil
		for _, i := range instances {
			if at := slices.IndexFunc(i.Outgoing, hosts); at >= 0 && !seen[i.ID] {
				seen[i.ID], ids = true, append(ids, i.Outgoing[at].Target.ID)
			}
		}
	}
	return nil
}
