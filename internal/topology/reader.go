package topology

import (
	"context"

	"example.com/inventory/internal/tosca"
)

// Reader reads one environment as it is stored now. Each call is one round trip, and returns values
// that the caller owns. Instances come with their Outgoing and Wants, leaving and hidden ones too.
type Reader interface {
	// Service returns nil if there is none.
	Service(ctx context.Context, name string) (*Service, error)
	// Spec returns what the service with that id wanted at a revision, or nil.
	Spec(ctx context.Context, serviceID string, revision int) (*Spec, error)
	// Instances leaves out ids that do not exist.
	Instances(ctx context.Context, ids []string) ([]*Instance, error)
	// InstancesAt returns the instances at those addresses, in any service.
	InstancesAt(ctx context.Context, addresses []Address) ([]*Instance, error)
	// InstancesOf returns all of a service's instances, inner ones too.
	InstancesOf(ctx context.Context, service string) ([]*Instance, error)
	// Wanting returns a service's instances that have a want of any kind but Optional.
	Wanting(ctx context.Context, service string) ([]*Instance, error)
	// Users returns the relationships and selections that point at those instances. With a service's
	// name it returns only that service's.
	Users(ctx context.Context, ids []string, service string) ([]*Relationship, []Selection, error)
}

// StoredGraph is the Graph of what is stored. It reads on demand and keeps what it has read, so it
// serves one request on one goroutine.
type StoredGraph struct {
	ctx       context.Context
	reader    Reader
	instances map[string]*Instance
	incoming  map[string][]*Relationship
}

// NewStoredGraph returns a graph that has read nothing yet.
func NewStoredGraph(ctx context.Context, reader Reader) *StoredGraph {
	return &StoredGraph{ctx, reader, map[string]*Instance{}, map[string][]*Relationship{}}
}

// Keep adds instances that were read with their Outgoing, and returns the copies that the graph uses.
func (g *StoredGraph) Keep(instances []*Instance) []*Instance {
	for n, i := range instances {
		if known := g.instances[i.ID]; known != nil {
			instances[n] = known
		} else {
			g.instances[i.ID] = i
		}
	}
	return instances
}

// Load reads, in one round trip, those of the instances that it has not read yet.
func (g *StoredGraph) Load(ids []string) error {
	var missing []string
	for _, id := range ids {
		if _, asked := g.instances[id]; !asked {
			g.instances[id] = nil
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	found, err := g.reader.Instances(g.ctx, missing)
	g.Keep(found)
	return err
}

// Instance returns nil for one that is gone.
func (g *StoredGraph) Instance(id string) (*Instance, error) {
	if i, asked := g.instances[id]; asked {
		return i, nil
	}
	err := g.Load([]string{id})
	return g.instances[id], err
}

// Outgoing also serves an instance that was read without its relationships.
func (g *StoredGraph) Outgoing(i *Instance) ([]*Relationship, error) {
	whole, err := g.Instance(i.ID)
	if whole == nil {
		return nil, err
	}
	return whole.Outgoing, nil
}

// Incoming returns the relationships of every service that point at the instance.
func (g *StoredGraph) Incoming(i *Instance) ([]*Relationship, error) {
	incoming, asked := g.incoming[i.ID]
	if !asked {
		var err error
		if incoming, _, err = g.reader.Users(g.ctx, []string{i.ID}, ""); err != nil {
			return nil, err
		}
		g.incoming[i.ID] = incoming
	}
	return incoming, nil
}

// Read gives the stored value.
func (g *StoredGraph) Read(at Place, reading tosca.Reading, name string) (tosca.Value, error) {
	return at.Stored(reading, name), nil
}
