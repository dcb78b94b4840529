package plan

import (
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (b *builder) bringUpAll() {
	leaving := map[topology.Address][]*doomed{}
	var cleared step
	for _, x := range b.doomedList {
		if leaving[x.Address] = append(leaving[x.Address], x); x.successor == nil {
			if cleared == 0 {
				cleared = b.mark(topology.End{}, "deletions done")
			}
			b.sequence(b.track(x.ID).gone, cleared, hard)
		}
	}
	for _, d := range b.order {
		if d.record(); d.Flags.Has(topology.Imported) {
			continue
		}
		t := b.track(d.ID)
		t.ready = b.mark(d.End(), "ready")
		t.started = b.mark(d.End(), "started", t.ready)
		if d.former() == nil {
			b.sequence(cleared, t.ready, tidy)
		}
		if d.blocked {
			b.sequence(never, t.ready, hard)
		}
		if d.predecessor != nil {
			b.sequence(b.track(d.predecessor.ID).gone, t.ready, hard)
		}
		b.succeed(d, leaving[d.Address])
	}
	b.customDeployments()
	for _, d := range b.order {
		if !d.Flags.Has(topology.Imported) {
			b.bringUp(d)
		}
	}
	for _, d := range b.order {
		if !d.Flags.Has(topology.Imported) {
			b.orderAfterTargets(d)
		}
	}
}

// succeed hides a draft until the instances that have its address are gone.
func (b *builder) succeed(d *draft, leaving []*doomed) {
	if len(leaving) == 0 && !d.Flags.Has(topology.Hidden) {
		return
	}
	if len(leaving) == 0 && b.narrow { // another run has yet to delete its predecessor
		b.sequence(never, b.track(d.ID).ready, hard)
		return
	}
	d.Flags |= topology.Hidden
	shown := b.edits(b.mark(d.End(), "replaced"), topology.Edit{Instance: d.ID, Clear: topology.Hidden})
	for _, x := range leaving {
		b.sequence(b.track(x.ID).gone, shown, hard)
		if x.State == topology.Started {
			b.track(d.ID).supplants = x.Instance
		}
	}
	b.sequence(shown, b.track(d.ID).ready, hard)
}

func (b *builder) bringUp(d *draft) {
	t := b.track(d.ID)
	if d.frozen {
		if d.State != topology.Started {
			b.sequence(never, t.started, hard)
		}
		return
	}
	if d.restart {
		b.pause(d, t)
	}
	if t.custom == nil {
		b.sequence(b.climb(d, t.ready), t.started, hard)
	}
	if outer := b.tracks[d.Outer]; b.drafts[d.Outer] != nil {
		b.sequence(outer.ready, t.ready, hard)
		b.sequence(t.started, outer.implemented(), hard)
	}
	if d.Flags.Has(topology.Stale) || d.restart || d.State == topology.Error && !b.narrow {
		done := topology.Edit{Instance: d.ID, State: topology.Started, Set: topology.Made | topology.Running, Clear: topology.Stale}
		if d.restart || !d.Applied[dueKey].IsAbsent() {
			done.Applied = tosca.Values{dueKey: tosca.NullValue()}
		}
		b.edits(t.started, done)
		unrun := d.life().of(stop, modify)
		if t.custom != nil && t.climbed == 0 || d.modify {
			unrun = slices.Concat(unrun, d.life().of(nodeUp...))
		}
		b.deferred = append(b.deferred, func() { b.recordAt(t.started, d.site(), unrun) })
	}
}

// implemented is the step that waits for all that is inside a substituted instance.
func (t *track) implemented() step {
	if t.inside != 0 {
		return t.inside
	}
	return t.started
}

// pause stops a draft that must be configured again, as the revision that started it says.
func (b *builder) pause(d *draft, t *track) {
	t.out = b.edits(b.mark(d.End(), "restarting"), d.restarting())
	t.stopping = b.mark(d.End(), "unused", t.out)
	t.stopped = t.stopping
	if at := b.pastSite(d.old); at.node != nil && d.Flags.Has(topology.Running) {
		t.stopped = b.stop(at, false, t.stopping)
		// Its new values are stored at once, so what stops it as it runs now is kept beside them.
		inputs := tosca.Values{}
		for s := t.stopping + 1; s <= t.stopped; s++ {
			inputs[b.steps[s].Name] = tosca.MapValue(b.steps[s].Work.Inputs)
		}
		d.Applied = with(with(d.Applied, stopInputsKey, tosca.MapValue(inputs)), revisionKey, tosca.IntValue(int64(at.scope.service.Revision)))
	}
	b.edits(t.stopped, topology.Edit{Instance: d.ID, Applied: tosca.Values{stopInputsKey: tosca.NullValue(), revisionKey: tosca.NullValue()}})
	b.sequence(t.stopped, t.ready, hard)
}

// climb adds a draft's lifecycle operations in order, and returns the last step.
func (b *builder) climb(d *draft, after step) step {
	t := b.track(d.ID)
	if d.Implementation != "" {
		t.inside = b.mark(d.End(), "implemented", after)
		if after = t.inside; d.Flags.Has(topology.Stale) {
			return b.mapped(d.site(), start, b.mapped(d.site(), configure, after))
		}
		if len(d.changes) > 0 {
			return b.mapped(d.site(), modify, after)
		}
	}
	for _, op := range d.todo {
		after = b.ascend(d.site(), op, after)
		t.chain = append(t.chain, phased{op.phase, after})
	}
	return after
}

// past is the last step of the phases up to the given one; ahead is the first of those after it.
func (t *track) past(p phase) step {
	last := t.ready
	for _, s := range t.chain {
		if slices.Index(nodeUp, s.phase) <= slices.Index(nodeUp, p) {
			last = s.step
		}
	}
	return last
}

func (t *track) ahead(p phase) step {
	for _, s := range t.chain {
		if slices.Index(nodeUp, s.phase) > slices.Index(nodeUp, p) {
			return s.step
		}
	}
	return t.started
}

// orderAfterTargets has each target started before its source is made, and stopped after it.
func (b *builder) orderAfterTargets(d *draft) {
	t := b.track(d.ID)
	out := t.out
	if d.predecessor != nil {
		out = b.track(d.predecessor.ID).out
	}
	for _, l := range d.links {
		if l.Kind == tosca.Association {
			continue
		}
		other, target := b.drafts[l.Target.ID], b.track(l.Target.ID)
		switch {
		case other == nil:
			b.awaitStored(d, l)
		case t.custom != nil && t.custom == target.custom:
			b.sequence(target.climbed, t.climbing, courtesy)
		case l.Flags.Has(topology.Follows) || binds(l.Relationship) || d.passive() || other.frozen && d.Flags.Has(topology.Made):
			if !d.Flags.Has(topology.Made) {
				b.sequence(target.started, t.ready, courtesy)
			}
		default:
			b.sequence(target.started, t.ready, hard)
		}
		if other != nil && other.former() == nil {
			b.sequence(target.started, out, courtesy) // it serves on until it has somewhere to go
		}
		b.sequence(t.stopped, target.stopping, courtesy)
	}
	b.orderAfterPorts(d, t)
}

// awaitStored leaves a draft unmade while a target that this plan does not touch is not started.
func (b *builder) awaitStored(d *draft, l *link) {
	if l.target.State == topology.Started || d.Flags.Has(topology.Made) || d.frozen {
		return
	}
	b.sequence(never, b.track(d.ID).ready, hard)
	if l.target.State == topology.Error {
		d.Wants = append(d.Wants, topology.Want{Kind: topology.Misfit, Requirement: l.Requirement, Type: l.target.Shape.Name(),
			Reason: fmt.Sprintf("%s cannot be made, since %s has failed", d.Address, l.Target.Address)})
	}
}

// orderAfterPorts has software wait until the ports of its hosts are attached.
func (b *builder) orderAfterPorts(d *draft, t *track) {
	if len(d.todo) == 0 || d.Flags.Has(topology.Made) {
		return
	}
	hosts, _ := topology.Hosts(b.world, d.Instance)
	for _, host := range hosts {
		if h := b.track(host.ID); b.drafts[host.ID] != nil || len(b.arriving[host.ID]) > 0 {
			if h.wired == 0 {
				h.wired = b.mark(host.End(), "ports attached")
			}
			b.sequence(h.wired, t.ready, courtesy)
		}
	}
}
