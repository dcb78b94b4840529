package orchestrate

import (
	"context"
	"slices"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// topology gives a service as an operation may see it: its instances, and those that they use.
func (e *Env) topology(ctx context.Context, service string) (*operation.Topology, error) {
	var instances []*topology.Instance
	err := persist(ctx, func() (err error) {
		instances, err = e.withTargets(ctx, service)
		return err
	})
	shown := &operation.Topology{Environment: e.name, Service: service, Relationships: []operation.TopologyRelationship{}}
	for _, i := range instances {
		instance := operation.TopologyInstance{
			Address: i.Address.String(), Node: i.Address.Path.Name(), Index: i.Address.Index, Type: i.Shape.Name(),
			State: string(i.State), Properties: i.Properties, Attributes: i.Attributes,
		}
		for _, r := range i.Outgoing {
			if r.Kind == tosca.Containment {
				instance.Host = r.Target.Address.String()
			}
			if i.Address.Service == service {
				shown.Relationships = append(shown.Relationships, operation.TopologyRelationship{
					Source: instance.Address, Requirement: r.Requirement, Type: r.Type, Target: r.Target.Address.String(),
				})
			}
		}
		shown.Instances = append(shown.Instances, instance)
	}
	return shown, err
}

// withTargets returns a service's instances and their targets elsewhere, by address. Of a replacement
// and what it replaces, only the one that has the address is there.
func (e *Env) withTargets(ctx context.Context, service string) ([]*topology.Instance, error) {
	own, err := e.store.InstancesOf(ctx, service)
	if err != nil {
		return nil, err
	}
	own = slices.DeleteFunc(own, func(i *topology.Instance) bool { return i.Flags.Has(topology.Hidden) })
	var foreign []string
	for _, i := range own {
		for _, r := range i.Outgoing {
			if r.Target.Address.Service != service {
				foreign = append(foreign, r.Target.ID)
			}
		}
	}
	slices.Sort(foreign)
	targets, err := e.store.Instances(ctx, slices.Compact(foreign))
	all := slices.Concat(own, targets)
	slices.SortFunc(all, func(a, b *topology.Instance) int { return a.Address.Compare(b.Address) })
	return all, err
}
