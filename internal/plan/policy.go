package plan

import (
	"slices"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func triggerName(policy *tosca.Policy, trigger *tosca.Trigger) string {
	return policy.Name + "/" + trigger.Name
}

// react adds what the service's policies do about its news.
func (b *builder) react() {
	if b.spec.Gone {
		return
	}
	after := b.afterDrafts()
	type firing struct{ name, id string }
	fired := map[firing]bool{}
	for _, task := range b.request.Tasks {
		if task.Kind != topology.Fire {
			continue
		}
		for _, at := range b.sites(b.stored.all(task.Instances)) {
			if key := (firing{task.Name, at.id()}); !fired[key] {
				fired[key] = true
				after = b.fire(at, task.Name, fired[firing{task.Name, ""}], after)
				fired[firing{task.Name, ""}] = true
			}
		}
	}
	observed, err := b.observed()
	if b.fail(err); len(observed) == 0 || b.before.Unfinished {
		return // a failed service waits for its operator
	}
	resting := b.service.Fired
	b.service.Fired = cloned(resting)
	scaled := map[topology.NodePath]bool{}
	for _, at := range b.sites(observed, nil) {
		if path := at.place.Instance.Address.Path; !scaled[path] {
			scaled[path], after = true, b.apply(at, "Scaling", resting, after, b.scaling)
		}
		after = b.apply(at, "Healing", resting, after, healing)
	}
}

// fire adds a trigger's action on one instance. What acts on the whole node is not done again.
func (b *builder) fire(at site, name string, again bool, after step) step {
	for _, policy := range at.scope.outline.policies[at.node.Name] {
		for _, trigger := range policy.Triggers {
			if triggerName(policy, trigger) != name {
				continue
			}
			for n, a := range trigger.Action {
				if !again || !onWholeNode(a) {
					f := flow{scope: at.scope, origin: topology.Work{Policy: policy.Name, Step: trigger.Name, Activity: n}}
					after = b.activity(f, at, a, "", after)
				}
			}
		}
	}
	return after
}

// apply adds the change, if any, that a built-in policy asks for once it has rested.
func (b *builder) apply(at site, typeName string, resting map[string]time.Time, after step, ask func(site, tosca.Values) *topology.Request) step {
	policy := at.scope.outline.policy(at.node, typeName)
	settings, err := at.scope.settings(policy)
	if b.fail(err); policy == nil || err != nil {
		return after
	}
	key := policy.Name + "/" + string(at.place.Instance.Address.Path)
	cooldown, _ := settings["cooldown"].Int()
	if b.now.Before(resting[key].Add(time.Duration(cooldown) * time.Second)) {
		return after
	}
	request := ask(at, settings)
	if request == nil {
		return after
	}
	b.service.Fired[key], request.Service = b.now, b.service.Name
	s := &topology.Step{Kind: topology.Change, Name: "policy " + policy.Name, Instance: at.place.Instance.End(), Work: &topology.Work{Request: request}}
	// A refusal, such as a lack of room, is no failure of the service.
	s.Tolerant = request.Verb == topology.Scale
	return b.add(s, after)
}

func healing(at site, _ tosca.Values) *topology.Request {
	if i := at.place.Instance; i.Flags.Has(topology.Unhealthy) && !i.Flags.Has(topology.Member) {
		return &topology.Request{Verb: topology.Heal, Address: i.Address}
	}
	return nil
}

// scaling compares the mean of what the node's instances have reported with the policy's figures.
func (b *builder) scaling(at site, settings tosca.Values) *topology.Request {
	instances, err := at.scope.instances(at.node, tosca.All)
	b.fail(err)
	read := slot{attribute: true, name: settings["attribute"].Reveal()}
	total, reports := 0.0, 0.0
	for _, i := range instances {
		if figure, ok := i.Attributes[read.name].Number(); ok && !i.Applied[read.reportedKey()].IsAbsent() {
			total, reports = total+figure, reports+1
		}
	}
	whole := func(name string) int {
		n, _ := settings[name].Int()
		return int(n)
	}
	above, _ := settings["above"].Number()
	below, shrinks := settings["below"].Number()
	count := len(instances)
	switch {
	case reports > 0 && total/reports > above && count < whole("max"):
		count = min(count+whole("step"), whole("max"))
	case reports > 0 && shrinks && total/reports < below && count > whole("min"):
		count = max(count-whole("step"), whole("min"))
	default:
		return nil
	}
	return &topology.Request{Verb: topology.Scale, Node: at.place.Instance.Address.Path, Count: &count}
}

// triggered returns the tasks for the triggers that a notification sets off.
func (s site) triggered(notification *operation) (tasks []topology.Task, err error) {
	for _, policy := range s.scope.outline.policies[s.node.Name] {
		for _, trigger := range policy.Triggers {
			event := findOperation(s.node.Interfaces, trigger.Event, true)
			if event == nil || event.Operation != notification.Operation || !s.isTarget(trigger.Target) {
				continue
			}
			holds, err := trigger.Condition.Eval(s.context())
			if err != nil {
				return nil, topology.Refuse(topology.Invalid, "trigger %s: %w", trigger.Name, err)
			}
			if trigger.Condition == nil || holds.IsTrue() {
				tasks = append(tasks, topology.Task{Service: s.scope.service.Name, Kind: topology.Fire, Name: triggerName(policy, trigger), Instances: []string{s.id()}})
			}
		}
	}
	return tasks, nil
}

func (s site) isTarget(name string) bool {
	return name == "" || name == s.node.Name || slices.Contains(s.scope.NodesOfType(name), s.node.Name)
}
