package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
)

// addFollowUps has the run look again at what was postponed, and at what its operations report.
func (b *builder) addFollowUps(plan *topology.Plan) error {
	operates := slices.ContainsFunc(plan.Steps, func(s topology.Step) bool { return s.Kind == topology.Operate })
	switch verb := b.request.Verb; {
	case len(b.postponed) > 0 && operates && b.narrow:
		plan.Steps = followUp(plan.Steps, "settle", &topology.Request{Verb: topology.Mend, Service: b.service.Name})
	case len(b.postponed) > 0 && operates:
		plan.Steps = followUp(plan.Steps, "settle", &topology.Request{Verb: topology.Settle, Service: b.service.Name})
	case len(b.postponed) > 0 && (verb == topology.Deploy || verb == topology.Settle):
		return b.postponedError()
	}
	stirred := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(b.stirred))), func(id string) bool { return id == "" })
	if len(stirred) > 0 && !b.spec.Gone {
		task := topology.Task{Service: b.service.Name, Kind: topology.Observed, Instances: stirred}
		plan.Steps = followUp(plan.Steps, "catch up", &topology.Request{Verb: topology.Mend, Service: b.service.Name, Tasks: []topology.Task{task}})
	}
	return nil
}

// followUp adds, after all other steps, one that asks for another change.
func followUp(steps []topology.Step, name string, request *topology.Request) []topology.Step {
	followed := make([]bool, len(steps))
	for _, s := range steps {
		for _, on := range s.After {
			followed[on] = true
		}
	}
	last := topology.Step{Kind: topology.Change, Name: name, Work: &topology.Work{Request: request}}
	for n := range steps {
		if !followed[n] {
			last.After = append(last.After, n)
		}
	}
	return append(steps, last)
}

// postponedError says what could not be settled though nothing is left to run.
func (b *builder) postponedError() error {
	return topology.Refuse(topology.Cycle, "these wait for values that no step can set before them:\n  %s", abridge(b.postponed))
}
