package plan

import (
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// add extends the template by a file, and brings back the removed nodes that the file has. Adding a
// file again does only that.
func (in *intent) add() error {
	before := in.spec.Additions
	if at := slices.Index(before, in.request.Addition); at >= 0 {
		if restored, err := in.restoreAddedBy(before[:at+1]); err != nil {
			return err
		} else if restored {
			return in.readInputs(in.request.Inputs)
		}
	}
	in.spec.Additions = append(slices.Clip(before), in.request.Addition)
	if _, err := in.restoreAddedBy(in.spec.Additions); err != nil {
		return in.hintAtRemoved(err)
	}
	return in.readInputs(in.request.Inputs)
}

// restoreAddedBy brings back the removed nodes that the last of the additions defines or retargets,
// and reports whether there were any.
func (in *intent) restoreAddedBy(additions []string) (bool, error) {
	without, extended, err := in.aroundLast(in.spec.Template, additions)
	if err != nil {
		return false, err
	}
	removed := in.spec.Removed
	in.spec.Removed = slices.DeleteFunc(slices.Clone(removed), func(path topology.NodePath) bool {
		was, is := outlineOf(without).nodes[string(path)], outlineOf(extended).nodes[string(path)]
		return is != nil && (was == nil || was.digest() != is.digest() ||
			!slices.EqualFunc(was.Requirements, is.Requirements, func(a, b *tosca.Requirement) bool { return a.Position == b.Position }))
	})
	return len(in.spec.Removed) < len(removed), nil
}

// aroundLast returns a template before and after the last of its additions.
func (in *intent) aroundLast(digest string, additions []string) (without, extended *tosca.Template, err error) {
	if without, err = in.templateOf(digest, additions[:len(additions)-1]); err == nil {
		extended, err = in.templateOf(digest, additions)
	}
	return without, extended, err
}

// hintAtRemoved explains the refusal of a file that clashes with a node which users no longer see.
func (in *intent) hintAtRemoved(err error) error {
	for _, path := range in.spec.Removed {
		if strings.Contains(err.Error(), "has a node "+strconv.Quote(string(path))) {
			return topology.Refuse(topology.Invalid, "%s was removed, but keeps its definition: `inventory scale %s %s 1` brings it back, and `inventory update` changes it",
				path, in.before.Name, path)
		}
	}
	return err
}

// absorbAdditions drops each addition whose nodes the new template now has itself.
func (in *intent) absorbAdditions() error {
	was, additions := in.before.Spec, in.spec.Additions
	if len(additions) == 0 || was.Template == in.spec.Template {
		return nil
	}
	in.spec.Additions = nil
	base, err := in.template()
	if err != nil {
		return err
	}
	for n, addition := range additions {
		without, extended, err := in.aroundLast(was.Template, additions[:n+1])
		if err != nil {
			return err
		}
		added := slices.DeleteFunc(slices.Clone(extended.Nodes), func(t *tosca.NodeTemplate) bool { return without.NodesByName[t.Name] != nil })
		if len(added) == 0 || slices.ContainsFunc(added, func(t *tosca.NodeTemplate) bool { return base.NodesByName[t.Name] == nil }) {
			in.spec.Additions = append(in.spec.Additions, addition)
		}
	}
	return nil
}

// remove takes a node out. An addition of which nothing is left is dropped, so it can be added again.
func (in *intent) remove() error {
	path := in.request.Node
	if in.spec.Imported {
		return in.discard(path)
	}
	if in.current.top.outline.nodes[string(path)] == nil || slices.Contains(in.spec.Removed, path) {
		return in.noSuchNode(path)
	}
	in.spec.Removed = append(slices.Clip(in.spec.Removed), path)
	delete(in.spec.Counts, path)
	for n := range in.spec.Additions {
		spec := in.spec
		in.spec.Additions = slices.Delete(slices.Clone(spec.Additions), n, n+1)
		without, err := in.template()
		if err == nil && without.NodesByName[string(path)] == nil && !slices.ContainsFunc(in.current.top.outline.order, func(n *node) bool {
			return without.NodesByName[n.Name] == nil && !slices.Contains(spec.Removed, topology.NodePath(n.Name))
		}) {
			in.spec.Removed = slices.DeleteFunc(in.spec.Removed, func(p topology.NodePath) bool { return without.NodesByName[string(p)] == nil })
			return in.readInputs(topology.Inputs{})
		}
		in.spec = spec
	}
	return nil
}
