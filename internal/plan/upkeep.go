package plan

import (
	"errors"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// maintain takes a request about one instance.
func (in *intent) maintain() error {
	r := in.request
	i, err := in.instanceAt(r.Address)
	if err != nil {
		return err
	}
	switch r.Verb {
	case topology.Cordon, topology.Uncordon, topology.Drain:
		in.narrow, in.cordon[i.ID] = true, r.Verb != topology.Uncordon
		if r.Verb == topology.Uncordon && !i.Flags.Has(topology.Leaving) {
			in.touch(i.Address) // the service's own `all` requirements take it again
		}
		if r.Verb == topology.Drain {
			in.avoid[i.ID] = true
			return in.touchUsers(i.ID)
		}
	case topology.Heal:
		if i.Flags.Has(topology.Member) {
			return topology.Refuse(topology.Invalid, "%s is owned by another controller", i.Address)
		}
		in.replace[i.ID], in.broken[i.ID] = "it is being healed", true
		in.touch(i.Address)
	case topology.Forget:
		return in.forgetAll(i)
	case topology.Relink:
		in.touch(i.Address)
		if _, n, err := in.current.locate(i); n == nil || len(n.assignments(r.Requirement)) == 0 {
			return errors.Join(err, topology.Refuse(topology.NotFound, "%s has no requirement %s", i.Address, r.Requirement))
		}
	}
	return nil
}

// forgetAll drops instances and what they host, and lowers the counts to match. An input is lowered
// only where that takes nothing else away.
func (in *intent) forgetAll(instances ...*topology.Instance) error {
	all, err := in.withHosted(instances...)
	if err != nil {
		return err
	}
	lost := map[topology.NodePath]topology.Indexes{}
	for _, i := range all {
		in.forget[i.ID] = true
		if !i.Flags.Has(topology.Leaving|topology.Imported|topology.Member) && in.had[i.Address.Path].Has(i.Address.Index) {
			lost[i.Address.Path] = lost[i.Address.Path].Plus(topology.Only(i.Address.Index))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(lost)) {
		s, n, err := in.nodeAt(path)
		if err != nil {
			return err
		}
		drop := lost[path]
		if n.follows != "" && slices.Equal(lost[s.path(n.follows)], drop) {
			continue
		}
		_, nodes := sharing(s, n)
		together := !slices.ContainsFunc(nodes, func(o *node) bool {
			_, chosen := in.before.Spec.Counts[s.path(o.Name)]
			return chosen || !slices.Equal(lost[s.path(o.Name)], drop)
		})
		count, spec := in.had[path].Len()-drop.Len(), in.spec
		if err := in.setCount(s, n, count, drop, together); err != nil {
			// The input's validation forbids a count that is the truth all the same.
			in.spec = spec
			if err := in.setCount(s, n, count, drop, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeOverIfSound lets a run of operations take a failed run's place if that left no lifecycle
// unfinished, as when the same workflow is tried again.
func (in *intent) takeOverIfSound() error {
	in.narrow = true
	if !in.before.Unfinished || in.spec.Gone {
		return nil
	}
	all, err := in.stored.loadService(in.before.Name)
	const undone = topology.Stale | topology.Leaving
	in.narrow = slices.ContainsFunc(all, func(i *topology.Instance) bool {
		return i.Flags.Has(undone) || slices.ContainsFunc(i.Outgoing, func(r *topology.Relationship) bool { return r.Flags.Has(undone) })
	})
	return err
}
