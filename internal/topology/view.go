package topology

import (
	"cmp"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// Place is an instance, one of its capabilities, or a relationship.
type Place struct {
	Instance     *Instance
	Capability   string
	Relationship *Relationship
}

// Graph is how a TOSCA path gets from place to place.
type Graph interface {
	// Instance returns nil for one that is gone.
	Instance(id string) (*Instance, error)
	Outgoing(i *Instance) ([]*Relationship, error)
	Incoming(i *Instance) ([]*Relationship, error)
	// Read gives a value at a place. For what is stored, that is Place.Stored.
	Read(at Place, reading tosca.Reading, name string) (tosca.Value, error)
}

// Holdings are the values kept at the place, or nil for a capability that the instance lacks.
func (p Place) Holdings() *Holdings {
	switch {
	case p.Relationship != nil:
		return &p.Relationship.Holdings
	case p.Capability == "":
		return &p.Instance.Holdings
	case p.Instance.Capabilities[p.Capability] != nil:
		return &p.Instance.Capabilities[p.Capability].Holdings
	}
	return nil
}

// Owner is what SELF means in the place's expressions: for a capability, its instance.
func (p Place) Owner() Place {
	p.Capability = ""
	return p
}

// Stored reads a value that the place holds.
func (p Place) Stored(reading tosca.Reading, name string) tosca.Value {
	held := p.Holdings()
	switch {
	case held == nil:
	case reading == tosca.ReadProperty:
		return held.Properties[name]
	case reading == tosca.ReadAttribute:
		if value, ok := held.Attributes[name]; ok {
			return value
		}
		if value, ok := held.Properties[name]; ok {
			return value
		}
		return p.Intrinsic(name)
	case reading == tosca.ReadNodeIndex && p.Relationship != nil:
		return tosca.IntValue(int64(p.Relationship.Source.Address.Index))
	case reading == tosca.ReadNodeIndex:
		return tosca.IntValue(int64(p.Instance.Address.Index))
	case reading == tosca.ReadRelationshipIndex && p.Relationship != nil:
		return tosca.IntValue(int64(p.Relationship.Index))
	case reading == tosca.ReadAvailable && p.Capability != "":
		return p.Available(name, held.Properties[name])
	}
	return tosca.Value{}
}

// Intrinsic gives the attributes that the Simple Profile leaves to the orchestrator.
func (p Place) Intrinsic(name string) tosca.Value {
	if p.Relationship == nil && p.Capability == "" {
		switch name {
		case "tosca_id":
			return tosca.StringValue(p.Instance.ID)
		case "tosca_name":
			return tosca.StringValue(p.Instance.Address.Path.Name())
		case "state":
			return tosca.StringValue(strings.ToLower(string(p.Instance.State)))
		}
	}
	return tosca.Value{}
}

// Available is what allocations leave of a capability's property, which has the given size.
func (p Place) Available(name string, size tosca.Value) tosca.Value {
	whole, ok := size.Number()
	if !ok {
		if size.IsKnown() {
			return tosca.Value{}
		}
		return size
	}
	return size.WithNumber(tosca.Tidy(whole - p.Instance.Capabilities[p.Capability].Allocated[name]))
}

// View is the place as the evaluator sees it.
func View(g Graph, at Place) tosca.Entity { return view{g, at} }

// PlaceOf undoes View.
func PlaceOf(entity tosca.Entity) Place { return entity.(view).at }

type view struct {
	graph Graph
	at    Place
}

func (v view) Read(reading tosca.Reading, name string) (tosca.Value, error) {
	return v.graph.Read(v.at, reading, name)
}

func (v view) Follow(way tosca.Way, name string, index int) ([]tosca.Entity, error) {
	if r := v.at.Relationship; r != nil {
		return v.followRelationship(r, way, name, index)
	}
	switch way {
	case tosca.ToCapability:
		if at := (Place{Instance: v.at.Instance, Capability: name}); name != "" && at.Holdings() != nil {
			return []tosca.Entity{view{v.graph, at}}, nil
		}
	case tosca.ToOutgoing:
		all, err := v.graph.Outgoing(v.at.Instance)
		return v.relationships(all, func(r *Relationship) bool {
			return r.Requirement == name && (index == tosca.All || r.Index == index)
		}), err
	case tosca.ToIncoming:
		return v.incoming(index)
	case tosca.ToHost:
		hosts, err := Hosts(v.graph, v.at.Instance)
		found := make([]tosca.Entity, len(hosts))
		for n, host := range hosts {
			found[n] = view{v.graph, Place{Instance: host}}
		}
		return found, err
	}
	return nil, nil
}

func (v view) followRelationship(r *Relationship, way tosca.Way, name string, index int) ([]tosca.Entity, error) {
	end, capability := r.Target, ""
	switch way {
	case tosca.ToSource:
		end = r.Source
	case tosca.ToCapability:
		capability = cmp.Or(name, r.Capability)
	case tosca.ToOutgoing, tosca.ToHost:
		// Templates write SELF for the source here.
		source, err := v.graph.Instance(r.Source.ID)
		if source == nil {
			return nil, err
		}
		return view{v.graph, Place{Instance: source}}.Follow(way, name, index)
	case tosca.ToIncoming:
		return nil, nil
	}
	instance, err := v.graph.Instance(end.ID)
	if instance == nil {
		return nil, err
	}
	return []tosca.Entity{view{v.graph, Place{Instance: instance, Capability: capability}}}, nil
}

func (v view) incoming(index int) ([]tosca.Entity, error) {
	all, err := v.graph.Incoming(v.at.Instance)
	all = slices.SortedFunc(slices.Values(all), func(a, b *Relationship) int {
		return cmp.Or(a.Source.Address.Compare(b.Source.Address), cmp.Compare(a.Requirement, b.Requirement), a.Index-b.Index)
	})
	found := v.relationships(all, func(r *Relationship) bool { return r.Capability == v.at.Capability })
	if index != tosca.All {
		found = found[min(index, len(found)):min(index+1, len(found))]
	}
	return found, err
}

func (v view) relationships(all []*Relationship, keep func(*Relationship) bool) (found []tosca.Entity) {
	for _, r := range all {
		if keep(r) {
			found = append(found, view{v.graph, Place{Relationship: r}})
		}
	}
	return found
}

// Hosts are the instances below one, nearest first.
func Hosts(g Graph, i *Instance) (hosts []*Instance, err error) {
	for {
		outgoing, err := g.Outgoing(i)
		at := slices.IndexFunc(outgoing, func(r *Relationship) bool { return r.Kind == tosca.Containment })
		if at < 0 {
			return hosts, err
		}
		if i, err = g.Instance(outgoing[at].Target.ID); i == nil || slices.Contains(hosts, i) {
			return hosts, err
		}
		hosts = append(hosts, i)
	}
}
