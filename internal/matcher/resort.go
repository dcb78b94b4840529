package matcher

import (
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// resort is what a need puts up with, once it finds no offer without. Each includes those before it.
type resort uint8

const (
	nothing resort = iota
	// repeats are the targets of the source's other assignments of the same name.
	repeats
	// cycles are the candidates that depend on the source. The planner refuses the change, but it
	// prints the cycle, which says more than that there is no match.
	cycles
)

func (n *need) mayResortTo(r resort) bool {
	switch r {
	case repeats:
		return n.siblings != nil
	case cycles:
		return !n.demand.Optional && n.mayCloseCycle()
	default:
		return true
	}
}

func (n *need) shuns(o *offer, allows resort) bool {
	return allows < repeats && n.siblings[o.host.instance.ID] > 0 || allows < cycles && n.closesCycle(o)
}

func (d *Demand) orders() bool {
	return !d.Select && (d.Requirement.Relationship == nil || d.Requirement.Relationship.Type.Kind != tosca.Association)
}

// mayCloseCycle reports whether anything depends on the source of a need that has a choice of targets.
func (n *need) mayCloseCycle() bool {
	return n.demand.Requirement.Node == "" && n.demand.orders() && n.class.ledger.host(n.demand.Source).load > 0
}

// closesCycle reports whether an offer is from an instance of the service that depends on the source.
func (n *need) closesCycle(o *offer) bool {
	s, source := n.class.session, n.demand.Source
	if o.host.instance.Address.Service != source.Address.Service || !n.mayCloseCycle() {
		return false
	}
	seen := map[string]bool{o.host.instance.ID: true}
	for stack := []*topology.Instance{o.host.instance}; len(stack) > 0; {
		from := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, target := range s.dependenciesOf(from) {
			if target.ID == source.ID {
				return true
			}
			if seen[target.ID] || target.Address.Service != source.Address.Service {
				continue
			}
			seen[target.ID] = true
			next, err := s.graph.Instance(target.ID)
			if s.fail(err); next != nil {
				stack = append(stack, next)
			}
		}
	}
	return false
}

// dependencies are the relationships that the graph does not show yet, by the id of their source.
type dependencies struct {
	needs map[string][]*need
	taken map[string][]*topology.Relationship
}

func (s *session) dependenciesOf(i *topology.Instance) (targets []topology.End) {
	if s.dependencies == nil {
		s.dependencies = &dependencies{map[string][]*need{}, map[string][]*topology.Relationship{}}
		for _, n := range s.needs {
			if id := n.demand.Source.ID; n.demand.orders() {
				s.dependencies.needs[id] = append(s.dependencies.needs[id], n)
			}
		}
		for _, r := range s.request.Taken {
			s.dependencies.taken[r.Source.ID] = append(s.dependencies.taken[r.Source.ID], r)
		}
	}
	outgoing, err := s.graph.Outgoing(i)
	s.fail(err)
	for _, relationships := range [][]*topology.Relationship{outgoing, s.dependencies.taken[i.ID]} {
		for _, r := range relationships {
			if r.Kind != tosca.Association {
				targets = append(targets, r.Target)
			}
		}
	}
	for _, n := range s.dependencies.needs[i.ID] {
		for _, g := range n.grants {
			targets = append(targets, g.offer.host.instance.End())
		}
	}
	return targets
}
