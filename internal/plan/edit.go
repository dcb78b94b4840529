package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// edit turns the request into what the service wants.
func (in *intent) edit() error {
	r := in.request
	if in.spec.Imported && slices.Contains([]topology.Verb{topology.Update, topology.Rollback, topology.Scale, topology.Add, topology.Heal, topology.Relink}, r.Verb) {
		return topology.Refuse(topology.Invalid, "the service %s was imported, so only another import changes it", r.Service)
	}
	switch r.Verb {
	case topology.Deploy, topology.Update:
		return in.update()
	case topology.Rollback:
		return in.rollBack()
	case topology.Scale:
		return in.scale()
	case topology.Add:
		return in.add()
	case topology.Remove:
		return in.remove()
	case topology.Undeploy:
		in.spec.Gone, in.whole = true, true
	case topology.Import:
		return in.adopt()
	case topology.Heal, topology.Cordon, topology.Uncordon, topology.Drain, topology.Forget, topology.Relink:
		return in.maintain()
	case topology.Call, topology.Refresh, topology.Workflow:
		return in.takeOverIfSound()
	case topology.Settle:
		in.whole = true
	case topology.Mend:
		return in.hear()
	default:
		return topology.Refuse(topology.Invalid, "no such change: %q", r.Verb)
	}
	return nil
}

func (in *intent) template() (*tosca.Template, error) {
	return in.templateOf(in.spec.Template, in.spec.Additions)
}

func (in *intent) update() error {
	r := in.request
	in.spec.Gone = false
	if r.Template != "" {
		in.spec.Template = r.Template
		if err := in.absorbAdditions(); err != nil {
			return err
		}
	}
	if r.Grants != nil {
		in.spec.Grants = *r.Grants
	}
	if err := in.readInputs(r.Inputs); err != nil {
		return err
	}
	if in.current == nil {
		return nil
	}
	if err := in.rename(); err != nil {
		return err
	}
	return in.carryCounts()
}

// rename moves nodes to new names, with their instances, counts and selections.
func (in *intent) rename() error {
	renames := in.request.Renames
	if len(renames) == 0 {
		return nil
	}
	template, err := in.template()
	if err != nil {
		return err
	}
	taken := map[string]bool{}
	for from, to := range renames {
		_, exists := in.had[topology.NodePath(from)]
		_, clashes := in.had[topology.NodePath(to)]
		switch {
		case !exists:
			return topology.Refuse(topology.NotFound, "cannot rename %s: the service has no such node", from)
		case template.NodesByName[to] == nil:
			return topology.Refuse(topology.NotFound, "cannot rename %s to %s: the template has no such node", from, to)
		case taken[to] || clashes && renames[to] == "":
			return topology.Refuse(topology.Exists, "cannot rename %s to %s: that name is in use", from, to)
		}
		taken[to] = true
	}
	in.had, in.spec.Counts, in.whole = renamedKeys(in.had, in.renamedPath), renamedKeys(in.spec.Counts, in.renamedPath), true
	all, err := in.stored.loadService(in.before.Name)
	in.renamed = map[topology.Address]*topology.Instance{}
	for _, i := range all {
		if address := i.Address; !i.Flags.Has(topology.Leaving) {
			address.Path = in.renamedPath(address.Path)
			in.renamed[address] = i
		}
	}
	return err
}

func (in *intent) renamedPath(path topology.NodePath) topology.NodePath {
	first, _, _ := strings.Cut(string(path), "[")
	if to, ok := in.request.Renames[first]; ok {
		return topology.NodePath(to) + path[len(first):]
	}
	return path
}

func renamedKeys[V any](m map[topology.NodePath]V, rename func(topology.NodePath) topology.NodePath) map[topology.NodePath]V {
	moved := make(map[topology.NodePath]V, len(m))
	for path, v := range m {
		moved[rename(path)] = v
	}
	return moved
}

// maxRollback is how many revisions a rollback looks through for one that wanted something else.
const maxRollback = 1000

func (in *intent) rollBack() error {
	from, to := in.request.Revision, in.request.Revision
	if from == 0 {
		from, to = in.before.Revision-1, max(1, in.before.Revision-maxRollback)
	}
	for revision := from; revision >= to; revision-- {
		spec, err := in.planner.Reader.Spec(in.ctx, in.before.ID, revision)
		if err != nil {
			return err
		}
		if spec != nil && (in.request.Revision != 0 || !sameWish(spec, &in.spec)) {
			grants := in.spec.Grants // only an admin changes those
			in.spec = *spec
			in.spec.Counts, in.spec.Grants, in.spec.Awaited, in.spec.Gone = cloned(spec.Counts), grants, in.before.Spec.Awaited, false
			return nil
		}
	}
	return topology.Refuse(topology.NotFound, "the service %s has no such earlier revision", in.before.Name)
}

func sameWish(a, b *topology.Spec) bool {
	return a.Template == b.Template && a.Gone == b.Gone && slices.Equal(a.Additions, b.Additions) &&
		slices.Equal(a.Removed, b.Removed) && maps.Equal(a.Counts, b.Counts) && len(differences("", a.Inputs, b.Inputs)) == 0
}
