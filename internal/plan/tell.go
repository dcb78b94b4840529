package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// users are the other services that use an instance, and whether any relationship of each passes a test.
func (b *builder) users(id string, test func(*topology.Relationship) bool) (services []string, passes map[string]bool) {
	passes = map[string]bool{}
	for _, r := range b.stored.users[id] {
		passes[r.Source.Address.Service] = passes[r.Source.Address.Service] || test(r)
	}
	for _, s := range b.stored.selectors[id] {
		passes[s.Alias.Service] = passes[s.Alias.Service] || test(&topology.Relationship{Flags: topology.Reads})
	}
	delete(passes, b.service.Name)
	return slices.Sorted(maps.Keys(passes)), passes
}

func (b *builder) tell(at topology.End, name string, task topology.Task, after ...step) step {
	return b.add(&topology.Step{Kind: topology.Tell, Name: name + " " + task.Service, Instance: at, Tasks: []topology.Task{task}, Await: true}, after...)
}

// tellOthers has other services let go of what leaves, and hear of what changes.
func (b *builder) tellOthers() {
	type eviction struct {
		service string
		gone    bool
	}
	evictions := map[eviction]step{}
	for _, x := range b.doomedList {
		t := b.track(x.ID)
		services, blocks := b.users(x.ID, func(r *topology.Relationship) bool { return !r.Flags.Has(topology.Follows) })
		for _, service := range services {
			task := topology.Task{Service: service, Kind: topology.Going, Instances: []string{x.ID}, Gone: b.forget[x.ID], Broken: b.broken[x.ID]}
			key := eviction{service, task.Gone}
			s := evictions[key]
			switch {
			case x.successor != nil:
				task.Remade = map[string]string{x.ID: x.successor.Address.String()}
				s = b.tell(x.End(), "detach", task, t.out)
				b.steps[s].Tolerant = true
				next := b.track(x.successor.ID)
				task = topology.Task{Service: service, Kind: topology.Rematch, Instances: []string{x.successor.ID}}
				b.sequence(b.tell(x.successor.End(), "reconnect", task, next.started), next.back, hard)
			case s == 0:
				s = b.tell(topology.End{}, "evict", task)
				b.steps[s].Tolerant, evictions[key] = true, s
			default:
				b.steps[s].Tasks[0].Instances = append(b.steps[s].Tasks[0].Instances, x.ID)
			}
			b.steps[s].Tolerant = b.steps[s].Tolerant && (!blocks[service] || b.broken[x.ID])
			b.sequence(s, t.stopping, hard)
		}
	}
	for _, d := range b.order {
		if d.changed() {
			b.tellChanged(d)
		} else if d.old != nil && (d.observed || b.heard(d.ID).observed) {
			b.tellObserved(d)
		}
	}
}

func (b *builder) tellChanged(d *draft) {
	t := b.track(d.ID)
	services, pooled := b.users(d.ID, flagged(topology.Pooled))
	_, connecting := b.users(d.ID, flagged(topology.Stale|topology.Leaving))
	if t.stopping != 0 { // a user that comes before the commit must be told too
		b.guardUsers(d.old)
	}
	for _, service := range services {
		task := topology.Task{Service: service, Kind: topology.Changed, Instances: []string{d.ID}}
		switch {
		case t.stopping != 0 && pooled[service]:
			b.sequence(b.tell(d.End(), "reconnect", task, t.started), t.back, hard)
			task.Kind = topology.Pausing
			b.sequence(b.tell(d.End(), "detach", task, t.out), t.stopping, hard)
			continue
		case t.stopping != 0 && connecting[service]:
			// A service takes a task only when its run is over, and so are that run's operations.
			wait := b.tell(d.End(), "await", topology.Task{Service: service, Kind: topology.Rematch}, t.out)
			b.steps[wait].Tolerant = true
			b.sequence(wait, t.stopping, hard)
		}
		if t.started != 0 {
			b.steps[t.started].Tasks = append(b.steps[t.started].Tasks, task)
		} else {
			b.tasks = append(b.tasks, task)
		}
	}
}

func flagged(flags topology.Flags) func(*topology.Relationship) bool {
	return func(r *topology.Relationship) bool { return r.Flags.Has(flags) }
}

func (b *builder) tellObserved(d *draft) {
	services, reads := b.users(d.ID, flagged(topology.Reads))
	for _, service := range services {
		task := topology.Task{Service: service, Kind: topology.Observed, Instances: []string{d.ID}}
		if t := b.track(d.ID); reads[service] && d.waits && t.started != 0 {
			b.steps[t.started].Tasks = append(b.steps[t.started].Tasks, task)
		} else if reads[service] {
			b.tasks = append(b.tasks, task)
		}
	}
}
