package plan

import (
	"errors"

	"example.com/inventory/internal/topology"
)

// drain has other services move off an instance, once it is known that they all can.
func (b *builder) drain(after step) {
	i, err := b.instanceAt(b.request.Address)
	if b.fail(err); i == nil {
		return
	}
	b.fail(b.stored.loadUsers(i))
	services, _ := b.users(i.ID, func(*topology.Relationship) bool { return true })
	tasks := make([]topology.Task, len(services))
	for n, service := range services {
		// In the order of the rehearsal, so that each finds the room that it found then.
		tasks[n] = topology.Task{Service: service, Kind: topology.Vacate, Instances: []string{i.ID}}
		after = b.tell(i.End(), "move", tasks[n], after)
	}
	b.elsewhere, err = b.rehearseDrain(services, tasks)
	b.fail(err)
}

// rehearseDrain plans the move of each other service that uses the drained instance, one after
// another, and refuses if any has nowhere to go.
func (p *pass) rehearseDrain(services []string, tasks []topology.Task) (changes []topology.Difference, err error) {
	taken := p.allocating()
	var refusals []error
	for n, service := range services {
		other, err := p.newIntent(&topology.Request{Verb: topology.Mend, Service: service, Tasks: tasks[n : n+1]})
		if err != nil {
			return nil, err
		}
		other.taken = taken
		moved, err := other.settle()
		if _, refused := errors.AsType[*topology.Refusal](err); refused {
			refusals = append(refusals, err)
			continue
		} else if err != nil {
			return nil, err
		}
		taken, changes = append(taken, moved.allocating()...), append(changes, moved.describe()...)
	}
	if len(refusals) > 0 {
		return nil, topology.Refuse(topology.InUse, "%s cannot be drained, since these have nowhere to go:\n%w", p.request.Address, errors.Join(refusals...))
	}
	return changes, nil
}

// allocating returns the new relationships that take capacity.
func (p *pass) allocating() (found []*topology.Relationship) {
	for _, d := range p.order {
		for _, l := range d.links {
			if len(l.Allocation) > 0 && (l.origin == nil || l.origin.Target.ID != l.Target.ID) {
				found = append(found, l.Relationship)
			}
		}
	}
	return found
}
