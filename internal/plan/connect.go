package plan

import (
	"cmp"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func (b *builder) connectAll() {
	for _, d := range b.order {
		if len(d.links) == 0 && d.old == nil {
			continue
		}
		t := b.track(d.ID)
		added := map[string][]step{} // by requirement
		from := len(b.cuts)
		b.cutStale(d)
		slices.SortFunc(b.cuts[from:], func(x, y *cut) int { return byRequirement(x.Relationship, y.Relationship) })
		for _, l := range d.links {
			if last := b.connect(l, b.cuts[from:]); last != 0 {
				t.connections = append(t.connections, last)
				if l.old == nil {
					added[l.Requirement] = append(added[l.Requirement], last)
				}
			}
		}
		b.handOver(d, added, b.cuts[from:])
		if len(t.connections) > 0 && !d.frozen && t.started != 0 {
			// A relationship's failure shows on its source, until all of them have succeeded.
			t.connected = b.edits(b.mark(d.End(), "connected", append(t.connections, t.started)...), topology.Edit{Instance: d.ID, State: topology.Started})
		}
	}
	b.transferCapacity()
}

func byRequirement(a, b *topology.Relationship) int {
	return cmp.Or(cmp.Compare(a.Requirement, b.Requirement), a.Index-b.Index)
}

// cutStale removes the stored relationships that a draft no longer has.
func (b *builder) cutStale(d *draft) {
	if d.old == nil {
		return
	}
	t := b.track(d.ID)
	for _, r := range d.old.Outgoing {
		if b.links[r.ID] != nil || r.Flags.Has(topology.Leaving) && b.narrow && !b.heard(r.Target.ID).going {
			continue
		}
		copied := *r
		c := &cut{Relationship: &copied}
		last := b.disconnect(d.old, r, false, 0)
		if last != 0 {
			t.connections = append(t.connections, last)
			if c.Applied[revisionKey].IsAbsent() {
				c.Applied = with(c.Applied, revisionKey, tosca.IntValue(int64(d.old.Revision)))
			}
		}
		c.Flags |= topology.Leaving
		c.removed = b.edits(b.mark(d.End(), "unlinked", last), topology.Edit{Instance: d.ID, Relationship: r.ID, Delete: true})
		b.sequence(last, t.stopping, firm)
		if b.doomed[r.Target.ID] != nil {
			b.sequence(c.removed, b.track(r.Target.ID).stopping, firm)
		}
		b.cuts = append(b.cuts, c)
	}
}

// handOver has a draft's new targets added, or the draft made again elsewhere, before its old
// targets stop.
func (b *builder) handOver(d *draft, added map[string][]step, cuts []*cut) {
	going := func(r *topology.Relationship) bool {
		x := b.doomed[r.Target.ID]
		return x != nil && x.successor == nil
	}
	joined := map[string]step{}
	for _, c := range cuts {
		if going(c.Relationship) && len(added[c.Requirement]) > 0 {
			if joined[c.Requirement] == 0 {
				joined[c.Requirement] = b.mark(d.End(), "relinked", added[c.Requirement]...)
			}
			b.sequence(joined[c.Requirement], b.track(c.Target.ID).stopping, courtesy)
		}
	}
	if d.predecessor != nil {
		for _, r := range d.predecessor.Outgoing {
			if going(r) {
				b.sequence(b.track(d.ID).started, b.track(r.Target.ID).stopping, courtesy)
			}
		}
	}
}

// connect adds what a relationship needs: to be made, to be paused while its target restarts, or to
// pass a change on. It returns the last step, or none.
func (b *builder) connect(l *link, cuts []*cut) step {
	d, heard := l.source, b.heard(l.Target.ID)
	source, target, other := b.track(d.ID), b.track(l.Target.ID), b.drafts[l.Target.ID]
	if len(l.life) == 0 {
		l.Flags &^= topology.Stale
		if binds(l.Relationship) {
			b.sequence(source.started, target.wired, hard)
		}
		return 0
	}
	if b.narrow && l.old != nil && l.Flags.Has(topology.Stale) && !heard.changed && !heard.made && !d.waiting() {
		return 0 // another run has yet to finish it
	}
	tell := b.newsFor(l, heard.changed || other != nil && other.changed())
	var paused step
	restarts := heard.pausing || other != nil && target.stopping != 0
	if l.old != nil && (restarts && l.Flags.Has(topology.Pooled) || len(l.changes) > 0 && len(tell) == 0) {
		if paused = b.disconnect(d.old, l.old, false, 0); paused != 0 {
			l.Flags |= topology.Stale
		}
	}
	if heard.pausing || !l.Flags.Has(topology.Stale) && len(tell) == 0 {
		return paused
	}
	if other == nil && l.target.State != topology.Started && l.old != nil {
		return paused // it is told when its target is back
	}
	last := b.mark(d.End(), "connect", source.started, target.started, paused)
	if other == nil && l.target.State != topology.Started {
		b.sequence(never, last, hard)
	}
	b.replaceInTurn(l, last, cuts)
	ops := l.undone()
	if paused != 0 {
		ops = slices.Concat(slices.DeleteFunc(ops, func(op *operation) bool { return slices.Contains(linkUp, op.phase) }), l.life.of(linkUp...))
	}
	if !l.Flags.Has(topology.Stale) || source.custom != nil && source.climbed == 0 {
		ops = nil
	}
	var hooked step
	for _, op := range slices.Concat(ops, tell) {
		if slices.Contains(linkHooks, op.phase) {
			hooked = b.hook(l, op, hooked)
			b.sequence(hooked, last, hard)
		} else {
			last = b.ascend(l.site(), op, last)
		}
	}
	done := topology.Edit{Instance: d.ID, Relationship: l.ID, Set: topology.Running, Clear: topology.Stale, Applied: tosca.Values{dueKey: tosca.NullValue()}}
	last = b.edits(b.mark(d.End(), "linked", last), done)
	if l.old == nil {
		b.deferred = append(b.deferred, func() { b.recordAt(last, l.site(), l.life[targetChanged]) })
	}
	if binds(l.Relationship) {
		b.sequence(last, target.wired, hard)
	}
	target.reconnections = append(target.reconnections, last)
	return last
}

// newsFor returns the operations that tell a relationship which stays of a change.
func (b *builder) newsFor(l *link, targetHasChanged bool) (tell []*operation) {
	if l.old == nil || !l.Flags.Has(topology.Running) && !targetHasChanged {
		return nil
	}
	due := targetHasChanged || !l.Applied[dueKey].IsAbsent() && !b.narrow
	for _, op := range l.life[targetChanged] {
		if recorded := l.Applied[op.key]; !due && !recorded.IsAbsent() {
			reason, _, err := l.site().differs(op, recorded)
			b.fail(err)
			due = reason != "" && !strings.HasPrefix(reason, "the artifact of")
		}
	}
	if len(l.changes) > 0 {
		tell = l.life[modify]
	}
	if due {
		tell = slices.Concat(tell, l.life[targetChanged])
	}
	if len(tell) > 0 {
		l.Applied = with(l.Applied, dueKey, tosca.BoolValue(true))
	}
	return tell
}

// replaceInTurn has an old target removed before the one that takes its index is added, and not
// before that is ready.
func (b *builder) replaceInTurn(l *link, adding step, cuts []*cut) {
	if l.old != nil {
		return
	}
	at, found := slices.BinarySearchFunc(cuts, l, func(c *cut, l *link) int { return byRequirement(c.Relationship, l.Relationship) })
	if !found {
		return
	}
	b.sequence(cuts[at].removed, adding, hard)
	if other := b.drafts[l.Target.ID]; other != nil && other.former() == nil {
		b.deferred = append(b.deferred, func() {
			t := b.track(other.ID)
			b.sequence(max(t.started, t.connected), b.parting[cuts[at].ID], courtesy)
		})
	}
}

// hook adds an operation that runs before or after one end is configured. It takes its place in the
// target's own sequence if that is being made and can wait, and else in the source's.
func (b *builder) hook(l *link, op *operation, previous step) step {
	source, target := b.track(l.Source.ID), b.track(l.Target.ID)
	around := create
	if op.phase == postConfigureSource || op.phase == postConfigureTarget {
		around = configure
	}
	s := b.ascend(l.site(), op)
	if other := b.drafts[l.Target.ID]; op.onTarget() && other != nil && other.Flags.Has(topology.Stale) {
		b.sequence(target.past(around), s, hard)
		b.sequence(s, target.ahead(around), courtesy)
	} else {
		b.sequence(source.past(around), s, hard)
		b.sequence(target.past(create), s, courtesy)
	}
	b.sequence(s, source.ahead(around), firm)
	b.sequence(previous, s, tidy)
	return s
}
