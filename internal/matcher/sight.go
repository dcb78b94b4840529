package matcher

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// sight is the graph as a filter sees it from a candidate. It shows the same values as the flat
// form, which is what lets Cypher stand in for the evaluator.
type sight struct {
	topology.Graph
	candidate *topology.Instance
	// ledger is nil outside a placement, where only what is stored counts.
	ledger *ledger
	// anyRoom makes all that is available unknown.
	anyRoom bool
}

func (s *sight) Instance(id string) (*topology.Instance, error) {
	if id == s.candidate.ID {
		return s.candidate, nil
	}
	return s.Graph.Instance(id)
}

func (s *sight) Read(at topology.Place, reading tosca.Reading, name string) (tosca.Value, error) {
	if at.Relationship != nil || reading > tosca.ReadAvailable {
		return s.Graph.Read(at, reading, name)
	}
	if reading == tosca.ReadAvailable {
		return s.available(at, name)
	}
	properties, attributes := definitions(at.Instance.Shape, at.Capability)
	definition := properties[name]
	if reading == tosca.ReadAttribute {
		definition = either(attributes[name], definition)
	}
	if definition == nil && (reading != tosca.ReadAttribute || at.Capability != "" || !isIntrinsic(name)) {
		return tosca.Value{}, nil
	}
	v, err := s.Graph.Read(at, reading, name)
	if err != nil || !v.IsKnown() && s.ledger != nil {
		return v, err
	}
	if v = visible(typeOf(definition), v); v.IsAbsent() && reading == tosca.ReadAttribute {
		return s.Read(at, tosca.ReadProperty, name)
	}
	return v, nil
}

// available is, for a mapped capability, the most that any one of its inner instances has.
func (s *sight) available(at topology.Place, name string) (most tosca.Value, err error) {
	if s.anyRoom {
		return tosca.Unknown(), nil
	}
	if s.ledger == nil && isMapped(at) || allocatable(at.Instance.Shape, at.Capability, name) == nil {
		return tosca.Value{}, nil
	}
	holders, err := holdersOf(s.Graph, at)
	for _, holder := range holders {
		size, err := s.Read(holder, tosca.ReadProperty, name)
		if err != nil || !size.IsKnown() {
			return size, err
		}
		if whole, ok := size.Number(); ok && allocatable(holder.Instance.Shape, holder.Capability, name) != nil {
			left := size.WithNumber(Remaining(whole, s.ledger.allocated(holder, name)))
			if order, _ := left.Compare(most); order > 0 || most.IsAbsent() {
				most = left
			}
		}
	}
	return most, err
}

func isMapped(at topology.Place) bool {
	capability := at.Instance.Capabilities[at.Capability]
	return capability != nil && len(capability.Inner) > 0
}

// holdersOf are the capabilities that hold a capability's capacity: itself, or those inside a
// substituted node to which it is mapped.
func holdersOf(graph topology.Graph, at topology.Place) (holders []topology.Place, err error) {
	if !isMapped(at) {
		return []topology.Place{at}, nil
	}
	capability := at.Instance.Capabilities[at.Capability]
	for _, id := range capability.Inner {
		inner, err := graph.Instance(id)
		if err != nil {
			return nil, err
		}
		if inner == nil || inner.Flags.Has(topology.Leaving) {
			continue
		}
		deeper, err := holdersOf(graph, topology.Place{Instance: inner, Capability: capability.InnerName})
		if err != nil {
			return nil, err
		}
		holders = append(holders, deeper...)
	}
	return holders, nil
}

// proposal is the graph as a filter sees it from its source: SELF is a relationship that has no
// target yet.
type proposal struct {
	topology.Graph
	demand       *Demand
	relationship *topology.Relationship
	reading      []string // the relationship's values that are being worked out
}

// sourceContext is where the constants of a demand's filter stand.
func sourceContext(graph topology.Graph, d *Demand, index int) tosca.Context {
	in := tosca.Context{Scope: d.Scope, Filtering: true}
	if d.Select {
		in.Self = alias(d.Source.Address)
		return in
	}
	r := &topology.Relationship{Source: d.Source.End(), Requirement: d.Requirement.Name, Index: index}
	in.Self = topology.View(&proposal{Graph: graph, demand: d, relationship: r}, topology.Place{Relationship: r})
	return in
}

func (p *proposal) Instance(id string) (*topology.Instance, error) {
	switch id {
	case p.demand.Source.ID:
		return p.demand.Source, nil
	case "":
		return nil, nil
	default:
		return p.Graph.Instance(id)
	}
}

func (p *proposal) Read(at topology.Place, reading tosca.Reading, name string) (tosca.Value, error) {
	if at.Relationship != p.relationship {
		return p.Graph.Read(at, reading, name)
	}
	template := p.demand.Requirement.Relationship
	if reading > tosca.ReadAttribute || template == nil || slices.Contains(p.reading, name) {
		return at.Stored(reading, name), nil
	}
	definition, e := template.Type.Properties[name], template.Properties[name]
	if e == nil && definition != nil {
		e = definition.Default
	}
	p.reading = append(p.reading, name)
	defer func() { p.reading = p.reading[:len(p.reading)-1] }()
	in := tosca.Context{Scope: p.demand.Scope, Self: topology.View(p, at)}
	v, err := e.Eval(in)
	if err != nil {
		return v, err
	}
	return definition.Accept(v, in)
}

// alias is the name that a selection will bind, of which a filter can know only the index.
type alias topology.Address

func (a alias) Read(reading tosca.Reading, _ string) (tosca.Value, error) {
	if reading == tosca.ReadNodeIndex {
		return tosca.IntValue(int64(a.Index)), nil
	}
	return tosca.Value{}, nil
}

func (alias) Follow(tosca.Way, string, int) ([]tosca.Entity, error) { return nil, nil }
