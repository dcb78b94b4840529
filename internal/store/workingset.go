package store

import (
	"bytes"
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// workingSet is the part of the graph that one change concerns, locked and in memory.
type workingSet struct {
	tx      *Tx
	service string

	instances     []*heldInstance
	relationships []*heldRelationship
	selections    []*heldSelection
	instance      map[string]*heldInstance
	relationship  map[string]*heldRelationship
}

// heldInstance is an instance as it will be. One that is new has no element, before or was.
type heldInstance struct {
	topology.Instance
	element       string
	before, after *InstanceRecord
	was           *topology.Instance

	// saved says that its wants are replaced, and assigned that more than its state and flags may differ.
	saved, assigned, deleted bool
	// gained is the change to its allocations, and allocated their sum after it.
	gained, allocated ledger
	joined, left      int
}

type heldRelationship struct {
	topology.Relationship
	element       string
	before, after *RelationshipRecord
	was           *topology.Relationship

	edited, deleted bool
}

type heldSelection struct {
	topology.Selection
	element string
	deleted bool
}

func newWorkingSet(tx *Tx, service string) *workingSet {
	return &workingSet{tx: tx, service: service, instance: map[string]*heldInstance{}, relationship: map[string]*heldRelationship{}}
}

func (w *workingSet) hold(h *heldInstance) {
	w.instances, w.instance[h.ID] = append(w.instances, h), h
}

func (w *workingSet) holdRelationship(h *heldRelationship) {
	w.relationships, w.relationship[h.ID] = append(w.relationships, h), h
}

// commit checks what a plan rests on, and makes its changes in memory.
func (w *workingSet) commit(c *topology.Commit) error {
	for _, guard := range c.Guards {
		switch h := w.instance[guard.ID]; {
		case h == nil:
			return conflict("an instance that it needs is gone")
		case h.Version != guard.Version:
			return conflict("%s has changed", h.Address)
		case guard.Links && h.Linked != guard.Linked:
			return conflict("%s has a new user", h.Address)
		}
	}
	for _, i := range c.Save {
		h := w.instance[i.ID]
		if h == nil || h.Version != i.Version {
			return conflict("%s has changed", i.Address)
		}
		h.Instance, h.saved, h.assigned = *i, true, true
	}
	for _, i := range c.Create {
		w.hold(&heldInstance{Instance: *i, saved: true, assigned: true})
	}
	for _, i := range c.Delete {
		w.edit(&topology.Edit{Instance: i.ID, Delete: true})
	}
	if err := w.commitRelationships(c); err != nil {
		return err
	}
	return w.commitSelections(c)
}

func (w *workingSet) commitRelationships(c *topology.Commit) error {
	for _, r := range c.Unlink {
		w.edit(&topology.Edit{Relationship: r.ID, Delete: true})
	}
	for _, r := range c.Rewrite {
		h := w.relationship[r.ID]
		if h == nil {
			return conflict("%s no longer uses %s", r.Source.Address, r.Target.Address)
		}
		h.Relationship, h.edited = *r, true
	}
	for _, r := range c.Link {
		if w.instance[r.Source.ID] == nil || w.instance[r.Target.ID] == nil {
			return conflict("%s or %s is gone", r.Source.Address, r.Target.Address)
		}
		w.holdRelationship(&heldRelationship{Relationship: *r, edited: true})
	}
	return nil
}

func (w *workingSet) commitSelections(c *topology.Commit) error {
	unselected := make(map[topology.Address]string, len(c.Unselect))
	for _, s := range c.Unselect {
		unselected[s.Alias] = s.Target.ID
	}
	for _, h := range w.selections {
		h.deleted = unselected[h.Alias] == h.Target.ID
	}
	for _, s := range c.Select {
		if w.instance[s.Target.ID] == nil {
			return conflict("%s is gone", s.Target.Address)
		}
		w.selections = append(w.selections, &heldSelection{Selection: s})
	}
	return nil
}

func (w *workingSet) edit(edit *topology.Edit) {
	if edit.Relationship != "" {
		if h := w.relationship[edit.Relationship]; h != nil {
			edit.ApplyToRelationship(&h.Relationship)
			h.edited, h.deleted = true, h.deleted || edit.Delete
		}
		return
	}
	h := w.instance[edit.Instance]
	if h == nil {
		return
	}
	for _, a := range edit.Values {
		// The capabilities may be the caller's.
		if shared := h.Capabilities[a.Capability]; shared != nil {
			h.Capabilities = maps.Clone(h.Capabilities)
			h.Capabilities[a.Capability] = new(*shared)
		}
	}
	edit.ApplyTo(&h.Instance)
	h.assigned = h.assigned || len(edit.Values)+len(edit.Applied)+len(edit.Server) > 0
	h.deleted = h.deleted || edit.Delete
}

// settle works out what follows from the changes: what goes along with a deleted instance, the
// dependents and allocations of targets, and the records to store.
func (w *workingSet) settle() error {
	gone := func(end topology.End) bool { h := w.instance[end.ID]; return h != nil && h.deleted }
	for _, h := range w.relationships {
		h.deleted = h.deleted || gone(h.Source) || gone(h.Target)
		if err := w.settleRelationship(h); err != nil {
			return err
		}
	}
	for _, h := range w.selections {
		h.deleted = h.deleted || gone(h.Target)
		w.instance[h.Target.ID].count(h.element != "", h.deleted)
	}
	if err := inParallel(len(w.instances), func(n int) error { return w.settleInstance(w.instances[n]) }); err != nil {
		return err
	}
	for _, h := range w.instances {
		if h.standingChanged() {
			w.tx.offers[h.Shape.Digest] = h.Shape
			if h.was != nil {
				w.tx.offers[h.was.Shape.Digest] = h.was.Shape
			}
		}
	}
	return nil
}

// count notes a dependent that comes or goes.
func (h *heldInstance) count(existed, deleted bool) {
	switch {
	case existed && deleted:
		h.left++
	case !existed && !deleted:
		h.joined++
	}
}

func (w *workingSet) settleRelationship(h *heldRelationship) error {
	if h.after = h.before; h.deleted {
		h.after = nil
	} else if h.edited {
		record, err := w.tx.env.encodeRelationship(&h.Relationship)
		if err != nil {
			return err
		}
		h.after = &record
	}
	target := w.instance[h.Target.ID]
	if target == nil { // only the relationship's flags or values change
		return nil
	}
	target.count(h.was != nil, h.deleted)
	if target.gained == nil {
		target.gained = ledger{}
	}
	if h.was != nil {
		if err := target.gained.allocate(h.was.Capability, h.was.Allocation, -1); err != nil {
			return err
		}
	}
	if h.deleted {
		return nil
	}
	return target.gained.allocate(h.Capability, h.Allocation, 1)
}

func (w *workingSet) settleInstance(h *heldInstance) (err error) {
	if h.deleted {
		return nil
	}
	var before InstanceRecord
	if h.before != nil {
		before = *h.before
	}
	after := before
	after.Key, after.State, after.Flags = instanceKey(&h.Instance), h.State, h.Flags
	if h.assigned {
		var hidden secrets
		after, hidden = encodeInstance(&h.Instance)
		if after.sealed, err = w.tx.env.resealSecrets(before.sealed, hidden); err != nil {
			return err
		}
	}
	after.Version, after.Allocated, after.Seen = before.Version, before.Allocated, before.Seen
	if h.Seen.After(before.Seen) {
		after.Seen = h.Seen.UTC()
	}
	if !sameInstance(&before, &after) {
		after.Version++
	}
	after.Dependents, after.Linked = before.Dependents+h.joined-h.left, before.Linked+int64(h.joined)
	h.after = &after
	return h.settleAllocations()
}

func (h *heldInstance) settleAllocations() (err error) {
	if len(h.gained) == 0 && (!h.assigned || h.after.Allocated == "") {
		return nil
	}
	if h.allocated, err = parseLedger(h.after.Allocated); err != nil {
		return err
	}
	for at, amount := range h.gained {
		h.allocated.addExact(at, amount)
		if left, sized := remaining(&h.Instance, h.allocated, at); sized && left < 0 && amount.Sign() > 0 {
			return conflict("%s has too little %s.%s left", h.Address, at.capability, at.property)
		}
	}
	h.after.Allocated = h.allocated.encode()
	return nil
}

func (h *heldInstance) overbooked() (resource, bool) {
	for at := range h.allocated {
		if left, sized := remaining(&h.Instance, h.allocated, at); sized && left < 0 {
			return at, true
		}
	}
	return resource{}, false
}

// remaining is what allocations leave of a resource, if the instance gives it a size.
func remaining(i *topology.Instance, allocated ledger, at resource) (left float64, sized bool) {
	capability := i.Capabilities[at.capability]
	if capability == nil {
		return 0, false
	}
	size, sized := capability.Properties[at.property].Number()
	return matcher.Remaining(size, allocated.of(at.capability)[at.property]), sized
}

// sameInstance compares all but allocations and counters.
func sameInstance(a, b *InstanceRecord) bool {
	return a.Key == b.Key && a.State == b.State && a.Flags == b.Flags && a.Template == b.Template && a.Revision == b.Revision &&
		a.Details == b.Details && sameValues(a, b)
}

func sameValues(a, b *InstanceRecord) bool {
	return a.Shape == b.Shape && a.Properties == b.Properties && a.Attributes == b.Attributes && a.Capabilities == b.Capabilities &&
		bytes.Equal(a.sealed, b.sealed)
}

// standingChanged reports whether a want might now be served, or no longer be.
func (h *heldInstance) standingChanged() bool {
	was, is := h.was != nil && h.was.Offered(), !h.deleted && h.Offered()
	if !was || !is {
		return was != is
	}
	for amount := range maps.Values(h.gained) {
		if amount.Sign() < 0 {
			return true
		}
	}
	return !sameValues(h.before, h.after)
}

// resealSecrets keeps what is stored if it holds the same, so that no change shows where there is none.
func (e *Env) resealSecrets(stored []byte, s secrets) ([]byte, error) {
	if len(stored) > 0 && len(s) > 0 {
		old, err := e.unseal(stored)
		plain, _ := tosca.MapValue(tosca.Values(s)).MarshalBinary() // it never fails
		if err == nil && bytes.Equal(old, plain) {
			return stored, nil
		}
	}
	return e.sealSecrets(s)
}

// record adds an event for each service that the change touches, the cause's first.
func (w *workingSet) record(kind EventKind, cause Cause, service *Change[ServiceRecord]) {
	byService := map[string]*Changes{}
	of := func(name string) *Changes {
		if byService[name] == nil {
			byService[name] = &Changes{}
		}
		return byService[name]
	}
	if service != nil {
		of(cause.Service).Service = service
	}
	for _, h := range w.instances {
		if h.before != h.after && (h.before == nil || h.after == nil || h.before.Version != h.after.Version) {
			changes := of(h.Address.Service)
			changes.Instances = append(changes.Instances, Change[InstanceRecord]{h.before, h.after})
		}
	}
	for _, h := range w.relationships {
		if h.before != h.after {
			changes := of(h.Source.Address.Service)
			changes.Relationships = append(changes.Relationships, Change[RelationshipRecord]{h.before, h.after})
		}
	}
	for _, h := range w.selections {
		record := encodeSelection(h.Selection)
		if existed := h.element != ""; existed == h.deleted {
			change := Change[SelectionRecord]{After: record}
			if existed {
				change = Change[SelectionRecord]{Before: record}
			}
			of(h.Alias.Service).Selections = append(of(h.Alias.Service).Selections, change)
		}
	}
	if own := byService[cause.Service]; own != nil {
		w.tx.record(kind, cause, own)
		delete(byService, cause.Service)
	}
	for _, cause.Service = range slices.Sorted(maps.Keys(byService)) {
		w.tx.record(Edited, cause, byService[cause.Service])
	}
}
