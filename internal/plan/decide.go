package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// dueKey is the entry in Applied which says that a change of values has yet to be acted on.
const dueKey = "*due"

// verdict is what a draft needs.
type verdict struct {
	judged bool
	// frozen says that another run has yet to finish it.
	frozen bool
	// todo are the lifecycle operations to run; restart has it stopped first.
	todo                      []*operation
	replaced, restart, modify bool
	reason                    string
	// prints are the fingerprints of its operations as they are wanted.
	prints tosca.Values

	// changes are its properties that differ; observed says that its attributes do.
	changes  []topology.ValueChange
	observed bool
	// awaits are the attributes that its unknown values wait for. waits says that it has any such value.
	awaits []slot
	waits  bool
}

// setter is an operation of an instance or a relationship that will set an attribute.
type setter struct{ id, key string }

func (d *draft) site() site { return site{d.scope, d.node, topology.Place{Instance: d.Instance}} }

func (l *link) site() site {
	return site{l.source.scope, l.source.node, topology.Place{Relationship: l.Relationship}}
}

// life is empty for an instance that something else brings to life.
func (d *draft) life() lifecycle {
	if d.Implementation != "" || d.passive() {
		return nil
	}
	return d.node.life
}

// changed reports whether a stored instance's dependents must be told.
func (d *draft) changed() bool {
	return d.old != nil && !d.frozen && (len(d.changes) > 0 || d.restart || d.modify || !d.old.Applied[dueKey].IsAbsent())
}

func (d *draft) waiting() bool {
	return d.old != nil && slices.ContainsFunc(d.old.Wants, func(w topology.Want) bool { return w.Kind == topology.Waiting })
}

// settersOf returns the operations of this plan that will set an attribute.
func (p *pass) settersOf(s slot) ([]setter, error) {
	found := p.setters[s]
	d := p.drafts[s.id]
	if d == nil || len(d.life()) == 0 {
		return found, nil
	}
	s.id = ""
	for _, op := range d.node.setters()[s] {
		runs := slices.Contains(nodeUp, op.phase) && d.Flags.Has(topology.Stale) && d.Applied[op.key].IsAbsent()
		if p.deciding && d.old != nil {
			// Judging the other draft may need values that are being worked out for this one.
			memos, trace := p.memos, p.trace
			p.memos = map[slot]*memo{}
			err := p.judge(d)
			if p.memos, p.trace = memos, trace; err != nil {
				return nil, err
			}
			runs = slices.Contains(d.todo, op) || d.replaced && slices.Contains(nodeUp, op.phase)
		}
		if runs {
			found = append(slices.Clip(found), setter{d.ID, op.key})
		}
	}
	return found, nil
}

func (p *pass) decideAll() error {
	for _, d := range p.order {
		if d.old == nil {
			d.judged, d.todo = true, d.life().of(nodeUp...)
		}
		if err := p.noteSetters(d); err != nil {
			return err
		}
	}
	p.deciding = true
	for _, d := range p.order {
		if err := p.judge(d); err != nil {
			return err
		}
	}
	if p.again {
		return nil
	}
	clear(p.memos)
	for _, d := range p.order {
		if err := p.workOut(d); err != nil {
			return err
		}
	}
	return nil
}

// noteSetters finds the attributes that a new draft's or a new link's operations set elsewhere.
func (p *pass) noteSetters(d *draft) error {
	note := func(at site, ops []*operation) error {
		for _, op := range ops {
			for _, output := range op.Outputs {
				found, err := at.destinations(output.Mapping)
				if err != nil && !notYet(err) {
					return topology.Refuse(topology.Invalid, "%s: output %s of %s: %w", output.Position, output.Name, op.Name, err)
				}
				for _, to := range found {
					if s := slotAt(to.place, true, to.name); s.id != at.id() || at.place.Relationship != nil {
						p.setters[s] = append(p.setters[s], setter{at.id(), op.key})
					}
				}
			}
		}
		return nil
	}
	err := note(d.site(), d.todo)
	for _, l := range d.links {
		if err == nil && l.Flags.Has(topology.Stale) {
			err = note(l.site(), l.undone())
		}
	}
	return err
}

// undone are the operations that making the relationship has yet to run.
func (l *link) undone() []*operation {
	return slices.DeleteFunc(l.life.of(linkPhases...), func(op *operation) bool { return !l.Applied[op.key].IsAbsent() })
}

// judge decides what a stored draft needs, by comparing its operations' arguments with those that
// they last had.
func (p *pass) judge(d *draft) error {
	if d.judged {
		return nil
	}
	d.judged = true
	made, unfinished := d.Flags.Has(topology.Made), d.Flags.Has(topology.Stale)
	if reason := d.newHost(); reason != "" && made && !d.passive() {
		p.replaceLater(d, reason)
		return nil
	}
	if d.frozen = p.narrow && (unfinished || !d.Applied[revisionKey].IsAbsent()) && !d.waiting(); d.frozen {
		return nil
	}
	life := d.life()
	undone := slices.DeleteFunc(life.of(nodeUp...), func(op *operation) bool { return !unfinished || !d.Applied[op.key].IsAbsent() })
	d.todo = undone
	reasons, err := p.compare(d, unfinished)
	if err != nil {
		return err
	}
	due := !d.Applied[dueKey].IsAbsent()
	switch {
	case len(life[modify]) > 0 && made && !slices.ContainsFunc(undone, func(op *operation) bool { return op.phase == create }):
		changes, err := p.propertyChanges(d)
		d.reason = cmp.Or(reasons[create], reasons[configure], reasons[start], reasons[stop], reasons[modify])
		if d.modify = due || len(changes) > 0 || d.reason != ""; d.modify {
			d.todo = slices.Concat(life[modify], undone)
		}
		return err
	case reasons[create] != "" && p.narrow:
		d.Wants = append(d.Wants, topology.Want{Kind: topology.Misfit, Reason: fmt.Sprintf(
			"%s must be replaced, since %s; `inventory update %s --yes` does that", d.Address, reasons[create], p.service.Name)})
	case reasons[create] != "":
		p.replaceLater(d, reasons[create])
		return nil
	}
	if d.reason = cmp.Or(reasons[configure], reasons[start], reasons[stop]); d.reason != "" {
		d.restart = true
		d.todo = slices.Concat(slices.DeleteFunc(undone, func(op *operation) bool { return op.phase != create }), life.of(configure, start))
	}
	d.restart = d.restart || due && len(d.todo) > 0
	return nil
}

// compare says, by phase, why an operation that has run would now run differently.
func (p *pass) compare(d *draft, unfinished bool) (map[phase]string, error) {
	reasons, keys := map[phase]string{}, map[string]bool{}
	for _, op := range d.life().of(create, configure, start, stop, modify) {
		keys[op.key] = true
		recorded := d.Applied[op.key]
		if recorded.IsAbsent() && unfinished {
			continue
		}
		reason, now, err := d.site().differs(op, recorded)
		if err != nil {
			return nil, err
		}
		if d.prints = with(d.prints, op.key, now); !recorded.IsAbsent() || op.phase != modify {
			reasons[op.phase] = cmp.Or(reasons[op.phase], reason)
		}
	}
	for key := range d.Applied {
		if p := phaseOfKey(key); !keys[key] && slices.Contains([]phase{create, configure, start, stop, modify}, p) {
			if d.prints = with(d.prints, key, tosca.NullValue()); p != modify {
				reasons[p] = cmp.Or(reasons[p], "it no longer has the operation "+string(p))
			}
		}
	}
	return reasons, nil
}

func (d *draft) newHost() string {
	var before, after []topology.End
	for _, r := range d.old.Outgoing {
		if hosts(r) && !r.Flags.Has(topology.Leaving) {
			before = append(before, r.Target)
		}
	}
	for _, l := range d.links {
		if hosts(l.Relationship) {
			after = append(after, l.Target)
		}
	}
	missingFrom := func(ends []topology.End) func(topology.End) bool {
		return func(e topology.End) bool {
			return !slices.ContainsFunc(ends, func(o topology.End) bool { return o.ID == e.ID })
		}
	}
	if at := slices.IndexFunc(after, missingFrom(before)); at >= 0 {
		return "its host is now " + after[at].Address.String()
	}
	if at := slices.IndexFunc(before, missingFrom(after)); at >= 0 {
		return "it loses its host " + before[at].Address.String()
	}
	return ""
}

func (p *pass) replaceLater(d *draft, reason string) {
	d.replaced, p.replace[d.ID], p.again = true, reason, true
}

// tellOwnUsers has the service's own dependents of what changes drafted.
func (p *pass) tellOwnUsers() error {
	var changed []*topology.Instance
	for _, d := range p.order {
		if d.changed() || d.observed || p.heard(d.ID).observed {
			changed = append(changed, d.old)
		}
	}
	if err := p.stored.loadUsers(changed...); err != nil {
		return err
	}
	for _, i := range changed {
		for _, r := range p.stored.users[i.ID] {
			concerned := p.drafts[i.ID].changed() || r.Flags.Has(topology.Reads)
			if concerned && r.Source.Address.Service == p.service.Name && p.drafts[r.Source.ID] == nil && p.doomed[r.Source.ID] == nil {
				p.again = p.touch(r.Source.Address) || p.again
			}
		}
	}
	return nil
}

// record brings a stored draft's fingerprints up to date. Those of one that restarts stand until its
// turn comes, so a run that fails before then leaves it as sound as it was.
func (d *draft) record() {
	if d.old == nil || d.frozen || d.restart {
		return
	}
	applied := cloned(d.Applied)
	delete(applied, stopInputsKey)
	delete(applied, revisionKey)
	for key, now := range d.prints {
		// One that stands is kept, so that a create which could not be acted on still differs.
		if d.modify || applied[key].Kind() != tosca.Map || phaseOfKey(key) != create {
			applied[key] = now
		}
	}
	maps.DeleteFunc(applied, func(_ string, v tosca.Value) bool { return v.Kind() == tosca.Null })
	if d.modify {
		d.Flags |= topology.Stale
		applied[dueKey] = tosca.BoolValue(true)
	}
	d.Applied = applied
}

// restarting is the edit that begins a restart: its operations from configure on are to do again.
func (d *draft) restarting() topology.Edit {
	applied := tosca.Values{dueKey: tosca.BoolValue(true)}
	for key, now := range d.prints {
		if now.Kind() == tosca.Null && phaseOfKey(key) != create {
			applied[key] = now
		}
	}
	for _, op := range d.todo {
		applied[op.key] = tosca.NullValue()
	}
	return topology.Edit{Instance: d.ID, Set: topology.Stale, Applied: applied}
}
