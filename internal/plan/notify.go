package plan

import (
	"context"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Notify checks a notification and returns what to store. It does not wait for the service's turn.
func (p *Planner) Notify(ctx context.Context, notification topology.Notification) (outcome topology.Outcome, err error) {
	address := notification.Address
	in, err := p.sources(ctx).open(&topology.Request{Service: address.Service})
	if err != nil {
		return outcome, err
	}
	i, err := in.instanceAt(address)
	if err != nil {
		return outcome, err
	}
	s, n, err := in.current.locate(i)
	if err != nil {
		return outcome, err
	}
	if t := in.current.top.typeOf(i); n == nil && t != nil {
		s, n = in.current.top, in.current.top.outline.newNode(&tosca.NodeTemplate{Type: t, Interfaces: t.Interfaces})
	}
	var op *operation
	if n != nil {
		op = findOperation(n.Interfaces, notification.Name, true)
	}
	if op == nil {
		return outcome, topology.Refuse(topology.NotFound, "%s has no notification %s", address, notification.Name)
	}
	at := site{s, n, topology.Place{Instance: i}}
	if outcome.Edits, err = at.report(op, notification.Outputs); err != nil {
		return outcome, err
	}
	outcome.Tasks, err = at.triggered(op)
	outcome.Tasks = append(outcome.Tasks, topology.Task{Service: address.Service, Kind: topology.Observed, Instances: []string{i.ID}})
	return outcome, err
}

// report gives the edits that store a notification's outputs.
func (s site) report(op *operation, given topology.Inputs) ([]topology.Edit, error) {
	outputs, err := s.typedOutputs(op.Outputs)
	if err != nil {
		return nil, err
	}
	var definitions []*tosca.Property
	for _, output := range outputs {
		definitions = append(definitions, &output.Property)
	}
	if outputs[healthyOutput] == nil {
		definitions = append(definitions, &tosca.Property{Name: healthyOutput, Type: tosca.Builtin("boolean")})
	}
	values, err := readGiven(definitions, given)
	if err != nil {
		return nil, err
	}
	edits, err := s.store(outputs, values)
	return append(edits, s.sighting(values)), err
}

// sighting records that an instance has been heard from, and its health if it said.
func (s site) sighting(outputs tosca.Values) topology.Edit {
	edit := topology.Edit{Instance: s.id(), Seen: time.Now()}
	if v, err := tosca.Builtin("boolean").Convert(outputs[healthyOutput]); err == nil && v.Kind() == tosca.Boolean {
		if v.IsTrue() {
			edit.Clear = topology.Unhealthy
		} else {
			edit.Set = topology.Unhealthy
		}
	}
	return edit
}

// typeOf finds an instance's type among the template's.
func (s *scope) typeOf(i *topology.Instance) *tosca.NodeType {
	for _, t := range s.template.NodeTypes {
		if t.TypeID == i.Shape.Lineage[0] {
			return t
		}
	}
	return nil
}
