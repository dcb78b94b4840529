package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// news is what a service has been told about one instance.
type news struct {
	going, gone, broken bool
	// remade is its address, if it will be made again.
	remade                     string
	pausing, changed, observed bool
	// made says that it has taken the place of one that was going.
	made bool
}

func (in *intent) heard(id string) news {
	if n := in.news[id]; n != nil {
		return *n
	}
	return news{}
}

// hear takes the service's tasks, and finds the instances that they concern.
func (in *intent) hear() error {
	in.narrow = true
	for _, task := range in.request.Tasks {
		for _, id := range task.Instances {
			if task.Kind != topology.Fire {
				in.note(task, id)
			}
		}
	}
	if err := in.touchUsers(slices.Sorted(maps.Keys(in.news))...); err != nil {
		return err
	}
	return in.touchWanting()
}

// touchWanting has the instances drafted whose requirements are being watched.
func (in *intent) touchWanting() error {
	wanting, err := in.planner.Reader.Wanting(in.ctx, in.before.Name)
	for _, i := range in.stored.Keep(wanting) {
		in.touch(i.Address)
	}
	return err
}

func (in *intent) note(task topology.Task, id string) {
	if in.news[id] == nil {
		in.news[id] = &news{}
	}
	switch n := in.news[id]; task.Kind {
	case topology.Going:
		n.going, n.gone, n.broken, n.remade = true, n.gone || task.Gone, task.Broken, task.Remade[id]
	case topology.Rematch:
		n.made = true
	case topology.Vacate:
		in.avoid[id] = true
	case topology.Pausing:
		n.pausing = true
	case topology.Changed:
		n.changed, n.pausing = true, false
	case topology.Observed:
		n.observed = true
	}
}

// touchUsers has the service's own users of the instances drafted. What is hosted on one that is
// gone is forgotten with it.
func (in *intent) touchUsers(ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	links, err := in.stored.usersIn(in.before.Name, ids)
	if err != nil {
		return err
	}
	var lost []string
	for _, r := range links {
		heard := in.heard(r.Target.ID)
		if heard == (news{observed: true}) && !r.Flags.Has(topology.Reads) || heard == (news{made: true}) && !r.Flags.Has(topology.Stale) {
			continue
		}
		in.touch(r.Source.Address)
		if heard.gone && hosts(r) {
			lost = append(lost, r.Source.ID)
		}
		if heard.broken && hosts(r) {
			in.broken[r.Source.ID] = true
		}
	}
	instances, err := in.stored.all(lost)
	if err != nil {
		return err
	}
	return in.forgetAll(instances...)
}

// observed returns the service's own instances that have new attributes or health.
func (in *intent) observed() ([]*topology.Instance, error) {
	var ids []string
	for id, n := range in.news {
		if n.observed {
			ids = append(ids, id)
		}
	}
	all, err := in.stored.all(ids)
	all = slices.DeleteFunc(all, func(i *topology.Instance) bool { return i.Address.Service != in.before.Name })
	slices.SortFunc(all, byAddress)
	return all, err
}
