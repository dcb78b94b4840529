package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// cut is a stored relationship that goes while its source stays.
type cut struct {
	*topology.Relationship
	// removed is the step that deletes it.
	removed step
}

// These entries of Applied are on what has yet to be stopped or removed as an earlier revision made it.
const (
	revisionKey   = "*revision"
	stopInputsKey = "*stopping"
)

func (b *builder) tearDownAll() {
	var targets []string
	for _, x := range b.doomedList {
		t := b.track(x.ID)
		t.out = b.mark(x.End(), "leaving")
		t.stopping = b.mark(x.End(), "unused", t.out)
		t.gone = b.edits(b.mark(x.End(), "deleted", t.stopping), topology.Edit{Instance: x.ID, Delete: true})
		for _, r := range x.Outgoing {
			targets = append(targets, r.Target.ID)
		}
	}
	if len(b.doomedList) == 0 {
		return
	}
	b.fail(b.stored.loadWithHosts(targets))
	b.customTeardowns()
	for _, x := range b.doomedList {
		t := b.track(x.ID)
		if t.custom == nil {
			b.sequence(b.tearDown(x, t.out, t.stopping), t.gone, hard)
		}
		for _, r := range x.Outgoing {
			b.leaveBefore(r, t)
		}
	}
	for _, x := range b.doomedList {
		if outer := b.tracks[x.Outer]; b.doomed[x.Outer] != nil {
			b.sequence(max(outer.stopping, outer.stopped), b.track(x.ID).out, firm)
			b.sequence(b.track(x.ID).gone, outer.gone, firm)
		}
	}
}

// leaveBefore has a source deleted before its target stops. A target that is only made again need
// not wait for those that it does not host.
func (b *builder) leaveBefore(r *topology.Relationship, source *track) {
	target := b.doomed[r.Target.ID]
	if target == nil || r.Kind == tosca.Association {
		return
	}
	t, how := b.track(target.ID), firm
	if source.custom != nil && source.custom == t.custom {
		return
	}
	if target.successor != nil && !hosts(r) || binds(r) {
		how = courtesy
	}
	b.sequence(source.gone, t.stopping, how)
	if target.successor != nil && hosts(r) {
		b.sequence(t.out, source.out, courtesy)
	}
}

// tearDown disconnects a doomed instance after out, then stops and deletes it after stopping, as far
// as it was ever made. It returns the last step.
func (b *builder) tearDown(x *doomed, out, stopping step) step {
	if b.forget[x.ID] || x.Flags.Has(topology.Imported|topology.Member) {
		return stopping
	}
	at, tolerant := b.pastSite(x.Instance), b.broken[x.ID]
	if at.node == nil {
		return stopping
	}
	for _, r := range x.Outgoing {
		b.sequence(b.disconnect(x.Instance, r, tolerant, out), stopping, hard)
	}
	last := stopping
	if x.Implementation != "" {
		if x.Flags.Has(topology.Running) {
			b.track(x.ID).stopped = b.mapped(at, stop, last)
		}
		return max(last, b.track(x.ID).stopped)
	}
	if x.Flags.Has(topology.Running) {
		last = b.stop(at, tolerant, last)
	}
	if at = b.makerSite(at); len(at.node.life[destroy]) > 0 && x.Flags.Has(topology.Made) {
		last = b.edits(b.descend(at, at.node.life[destroy], tolerant, last), topology.Edit{Instance: x.ID, Clear: topology.Made})
	}
	return last
}

// makerKey is the entry in Applied that holds the revision which made an instance, once a later one
// with another template has changed it.
const makerKey = "*maker"

func (d *draft) rememberMaker() {
	switch {
	case d.old == nil || d.passive() || d.Outer != "":
	case d.Address != d.old.Address || slices.ContainsFunc(d.todo, func(op *operation) bool { return op.phase == create }):
		d.Applied = with(d.Applied, makerKey, tosca.Value{}) // the old version does not know it
	case d.old.Template != d.scope.template.Digest && d.Flags.Has(topology.Made) && d.Applied[makerKey].IsAbsent():
		d.Applied = with(d.Applied, makerKey, tosca.IntValue(int64(d.old.Revision)))
	}
}

// makerSite is an instance as the template that made it defines it, with the inputs that it has now,
// since a credential may have been changed. An update mends one whose teardown has failed.
func (b *builder) makerSite(at site) site {
	i := at.place.Instance
	maker, remembered := i.Applied[makerKey].Int()
	mends := b.request.Verb == topology.Update && i.Flags.Has(topology.Leaving) && i.State == topology.Error
	if i.Outer != "" || !remembered && !mends {
		return at
	}
	key := [2]int{int(maker), at.scope.service.Revision}
	if mends {
		key = [2]int{}
	}
	if b.makers[key] == nil {
		w, err := b.newWorld(b.service)
		if !mends {
			if w, err = b.worldAt(b.before, int(maker)); err == nil {
				w.service.Spec.Inputs = cloned(w.service.Spec.Inputs)
				maps.Copy(w.service.Spec.Inputs, at.scope.service.Spec.Inputs)
			}
		}
		if b.fail(err); err != nil {
			return at
		}
		w.past, b.makers[key] = true, w
	}
	top := b.makers[key].top
	if n := top.outline.nodes[i.Address.Path.Name()]; n != nil && n.Type.Name == i.Shape.Name() {
		at.scope, at.node = top, n
	}
	return at
}

// stop adds a running instance's stop operations, and returns the last step.
func (b *builder) stop(at site, tolerant bool, after step) step {
	i, first := at.place.Instance, len(b.steps)
	last := b.descend(at, at.node.life[stop], tolerant, after)
	if last == after {
		return after
	}
	for _, s := range b.steps[first:] {
		if kept, ok := i.Applied[stopInputsKey].Fields()[s.Name]; ok {
			s.Work.Inputs = kept.Fields()
		}
	}
	return b.edits(last, topology.Edit{Instance: i.ID, State: topology.Configured, Clear: topology.Running})
}

// disconnect runs a stored relationship's removal, where its adding was begun, before its target
// stops. It returns the last step, or none.
func (b *builder) disconnect(source *topology.Instance, r *topology.Relationship, tolerant bool, after step) step {
	if !r.Flags.Has(topology.Running) || source.Flags.Has(topology.Imported|topology.Member) {
		return 0
	}
	then := *source
	if revision, ok := r.Applied[revisionKey]; ok {
		then.Applied = tosca.Values{revisionKey: revision}
	}
	at := b.pastSite(&then)
	if at.node == nil || at.node.assignment(r.Requirement, r.Assignment) == nil {
		return 0
	}
	life := at.scope.outline.lifecycle(at.node.assignment(r.Requirement, r.Assignment).Relationship.Interfaces, true)
	ops, heard := life.of(linkDown...), b.heard(r.Target.ID)
	if heard.gone || b.forget[r.Target.ID] {
		ops, tolerant = slices.DeleteFunc(ops, (*operation).onTarget), true
	}
	if len(ops) == 0 {
		return 0
	}
	at.place = topology.Place{Relationship: r}
	target := b.track(r.Target.ID)
	first := b.mark(r.Source, "disconnect", after)
	b.sequence(target.out, first, courtesy)
	b.parting[r.ID] = first
	last := b.descend(at, ops, tolerant || heard.broken || b.broken[r.Target.ID], first)
	b.sequence(last, target.stopping, firm)
	edit := topology.Edit{Instance: source.ID, Relationship: r.ID, Clear: topology.Running}
	for _, op := range life.of(linkUp...) {
		edit.Applied = with(edit.Applied, op.key, tosca.NullValue())
	}
	return b.edits(last, edit)
}
