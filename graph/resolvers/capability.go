package resolvers

import (
	"context"
	"math"
	"slices"

	"example.com/inventory/graph"
	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// capacityHolders returns, by id, the inner instances that hold the capacity of mapped capabilities.
func (s *session) capacityHolders(ctx context.Context, instances []*topology.Instance) (map[string]*topology.Instance, error) {
	var ids []string
	for _, i := range instances {
		for _, capability := range i.Capabilities {
			ids = append(ids, capability.Inner...)
		}
	}
	if ids == nil {
		return nil, nil
	}
	found, err := s.env.FindByID(ctx, ids, store.Look{Parts: store.PartID | store.PartShape | store.PartCapabilities})
	if err != nil {
		return nil, err
	}
	inner, err := s.env.DecodeFound(ctx, found)
	holders := map[string]*topology.Instance{}
	for _, i := range slices.Concat(inner, instances) { // those at hand win, since they may be from the past
		holders[i.ID] = i
	}
	return holders, err
}

func capabilitiesOf(i *topology.Instance, holders map[string]*topology.Instance) []*graph.Capability {
	return each(sortedNames(i.Capabilities), func(name string) *graph.Capability {
		own := i.Capabilities[name]
		capacities := map[string]*graph.Capacity{}
		if len(own.Inner) == 0 {
			addCapacity(capacities, i, name)
		}
		for _, id := range own.Inner {
			addCapacity(capacities, holders[id], own.InnerName)
		}
		available := tosca.Values{}
		for property, capacity := range capacities {
			capacity.Available = matcher.Remaining(capacity.Size, capacity.Allocated)
			available[property] = plainNumber(capacity.Available)
		}
		return &graph.Capability{
			Name: name, Type: i.Shape.Capabilities[name].Lineage[0].Name, Properties: jsonOf(own.Properties), Attributes: jsonOf(own.Attributes),
			Available: jsonOf(available), Capacity: byName(capacities, func(c *graph.Capacity) *graph.Capacity { return c }),
		}
	})
}

// addCapacity adds the size and use of each numeric property of a capability, if it is there.
func addCapacity(capacities map[string]*graph.Capacity, i *topology.Instance, name string) {
	if i == nil || i.Capabilities[name] == nil {
		return
	}
	for property, value := range i.Capabilities[name].Properties {
		size, numeric := value.Number()
		if !numeric || math.IsInf(size, 0) || math.IsNaN(size) {
			continue
		}
		if capacities[property] == nil {
			capacities[property] = &graph.Capacity{Name: property}
		}
		capacity := capacities[property]
		capacity.Size += size
		capacity.Allocated += i.Capabilities[name].Allocated[property]
		if definition := i.Shape.Capabilities[name].Properties[property]; definition != nil && definition.Type != nil && definition.Type.Units != nil {
			capacity.Unit = &definition.Type.Units.Canonical
		}
	}
}

// plainNumber prints a whole number without a fraction.
func plainNumber(n float64) tosca.Value {
	if whole := int64(n); float64(whole) == n {
		return tosca.IntValue(whole)
	}
	return tosca.FloatValue(n)
}
