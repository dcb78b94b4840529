package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// work is how a step finds its definitions again.
func (s *scope) work() *topology.Work {
	w := &topology.Work{Revision: s.service.Revision, Template: s.template.Digest}
	if s.outer == nil {
		w.Template, w.Additions = s.service.Spec.Template, s.service.Spec.Additions
	} else {
		w.Outer = s.outer.ID
	}
	return w
}

// stepAt is a step on an instance or a relationship.
func stepAt(at site, kind topology.StepKind, name string) *topology.Step {
	s := &topology.Step{Kind: kind, Name: name, Work: at.scope.work()}
	if r := at.place.Relationship; r != nil {
		s.Instance, s.Target, s.Relationship = r.Source, r.Target, r.ID
		s.Work.Requirement, s.Work.Assignment = r.Requirement, r.Assignment
	} else if at.place.Instance != nil {
		s.Instance = at.place.Instance.End()
	}
	return s
}

// progress is how an operation of each phase shows while it runs, and what it leaves.
func progress(p phase) (begin, done topology.Edit) {
	switch p {
	case create:
		return topology.Edit{State: topology.Creating, Set: topology.Made}, topology.Edit{State: topology.Created}
	case configure:
		return topology.Edit{State: topology.Configuring, Set: topology.Made}, topology.Edit{State: topology.Configured}
	case modify:
		begin.State = topology.Configuring
	case start:
		begin = topology.Edit{State: topology.Starting, Set: topology.Made | topology.Running}
	case stop:
		begin.State = topology.Stopping
	case destroy:
		begin.State = topology.Deleting
	case addTarget, addSource:
		begin.Set = topology.Running
	}
	return begin, done
}

// operate adds the step that runs an operation. Its arguments are the caller's to settle.
func (b *builder) operate(at site, op *operation, host string, tolerant bool, after ...step) step {
	s := stepAt(at, topology.Operate, op.Name)
	s.Work.Interface, s.Work.Operation, s.Tolerant = op.in.Name, op.Name, tolerant
	begin, done := progress(op.phase)
	if at.place.Relationship != nil {
		begin.State, done.State = "", ""
	}
	here := editAt(at.place)
	if begin.Instance, begin.Relationship = here.Instance, here.Relationship; begin.State != "" || begin.Set != 0 {
		s.Begin = []topology.Edit{begin}
	}
	done.Instance, done.Relationship = here.Instance, here.Relationship
	s.Done = []topology.Edit{done}
	if !tolerant {
		s.Fail = []topology.Edit{{Instance: s.Instance.ID, State: topology.Error}}
	}
	settings, err := at.scope.settings(at.scope.outline.policy(at.node, "Retry"))
	retries, _ := settings["retries"].Int()
	s.Retries = int(retries)
	b.fail(err)
	b.situate(s, at, op, host)
	added := b.add(s, after...)
	b.setting[setter{at.id(), op.key}] = added
	return added
}

// situate finds the hosts on which an operation may run, and checks that it can run at all.
func (b *builder) situate(s *topology.Step, at site, op *operation, host string) {
	if host == "" {
		host = op.Implementation.Host
	}
	hosts, err := at.hosts(op, host)
	for _, i := range hosts {
		s.Work.Hosts = append(s.Work.Hosts, i.ID)
	}
	if err == nil && !s.Tolerant && b.planner.Check != nil && (!b.checked[op.Implementation] || len(hosts) > 0) {
		b.checked[op.Implementation] = len(hosts) == 0
		if err = b.planner.Check(op.Implementation, b.spec.Grants, hosts); err != nil {
			err = topology.Refuse(topology.Invalid, "%s cannot run %s: %w", s.Instance.Address, op.Name, err)
		}
	}
	b.fail(err)
}

// hosts returns, nearest first, the instances that can have an address at which the operation runs.
func (s site) hosts(op *operation, keyword string) ([]*topology.Instance, error) {
	from, itself := s.place.Instance, keyword == tosca.KeySelf
	if r := s.place.Relationship; r != nil {
		end := r.Source
		if keyword == tosca.KeyTarget || keyword != tosca.KeySource && op.onTarget() {
			end = r.Target
		}
		var err error
		if from, err = s.scope.Instance(end.ID); err != nil {
			return nil, err
		}
		itself = true
	}
	if from == nil || keyword == "ORCHESTRATOR" {
		return nil, nil
	}
	chain, err := topology.Hosts(s.scope, from)
	if itself {
		chain = append([]*topology.Instance{from}, chain...)
	}
	if notYet(err) {
		err = nil // it waits for its host, so the step is left for later
	}
	return slices.DeleteFunc(chain, func(i *topology.Instance) bool { return !topology.Reachable(i.Shape) }), err
}

// ascend adds an operation of the wanted graph.
func (b *builder) ascend(at site, op *operation, after ...step) step {
	s := b.operate(at, op, "", false, after...)
	b.calls = append(b.calls, call{at, op, s})
	return s
}

// descend adds a chain of operations on what is stored. Their arguments are taken now, while all
// that they read is still there, but for those that one of them will set.
func (b *builder) descend(at site, ops []*operation, tolerant bool, after step) step {
	returns := false
	for _, op := range ops {
		after = b.operate(at, op, "", tolerant, after)
		args, err := at.argumentsOf(op, nil, nil)
		if !tolerant {
			b.fail(err)
		}
		work := b.steps[after].Work
		work.Inputs = args.inputs()
		for name, trace := range args.traces {
			if returns && slices.ContainsFunc(trace, func(s slot) bool { return s.id == at.id() }) {
				work.Pending = append(work.Pending, name)
			}
			for _, read := range trace {
				if read.id != at.id() && b.doomed[read.id] != nil { // should this fail, a later try reads it too
					b.sequence(after, b.track(read.id).stopping, courtesy)
					b.sequence(after, b.track(read.id).gone, rolling)
				}
			}
		}
		returns = returns || len(op.Outputs) > 0
	}
	return after
}
