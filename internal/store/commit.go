package store

import (
	"context"
	"slices"
	"sync"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Commit stores a plan's commit, but for its Tasks, with its event. Its error is ErrConflict if what
// the plan rests on has changed. The edits are made on top of it before anything is written, so the
// steps that run nothing cost nothing.
func (tx *Tx) Commit(ctx context.Context, cause Cause, c *topology.Commit, edits []topology.Edit) error {
	if c.Service == nil {
		return nil
	}
	cause.Service = c.Service.Name
	shapes := map[string]*tosca.Shape{}
	for _, i := range slices.Concat(c.Create, c.Save) {
		shapes[i.Shape.Digest] = i.Shape
	}
	if err := tx.writeExtended(ctx, c.Templates, c.Service.Spec.Template); err != nil {
		return err
	}
	if err := tx.writeInstantiated(ctx, shapes); err != nil {
		return err
	}
	service, err := tx.writeService(ctx, cause, c)
	if err != nil {
		return err
	}
	return tx.change(ctx, Committed, cause, service, c, edits)
}

// Apply makes edits in order, and stores an event if they change anything. Unless outputs are nil,
// they replace those of the cause's service.
func (tx *Tx) Apply(ctx context.Context, cause Cause, edits []topology.Edit, outputs tosca.Values) (err error) {
	var service *Change[ServiceRecord]
	if outputs != nil {
		if service, err = tx.writeOutputs(ctx, cause.Service, outputs); err != nil {
			return err
		}
	}
	return tx.change(ctx, Edited, cause, service, &topology.Commit{}, edits)
}

// DeleteService removes the cause's service with its revisions, its selections and any instances
// that it still has. Its events stay.
func (tx *Tx) DeleteService(ctx context.Context, cause Cause) error {
	rows, err := tx.run(ctx, matchService+" "+lock("s")+`
		WITH s WHERE s.id IS NOT NULL
		RETURN `+serviceRecordColumns+`, [(s)<-[:PART_OF]-(i) | i.id], [(s)-[r:SELECTS]->(t) | `+selectionColumns("s", "r", "t")+`]`,
		params{"service": cause.Service})
	if len(rows) == 0 {
		return err
	}
	service := readServiceRecord(rows[0].list(0))
	rest := &topology.Commit{Unselect: readSelections(rows[0].rows(2))}
	for _, id := range rows[0].texts(1) {
		rest.Delete = append(rest.Delete, &topology.Instance{ID: id})
	}
	if err := tx.change(ctx, ServiceDeleted, cause, &Change[ServiceRecord]{Before: service}, rest, nil); err != nil {
		return err
	}
	_, err = tx.run(ctx, matchService+dropServiceWants+`
		DETACH DELETE s WITH count(*) AS deleted
		MATCH (r:Revision {env: $env, serviceId: $id}) USING INDEX SEEK r:Revision(env, serviceId, number) WHERE r.number > 0
		DELETE r`, params{"service": cause.Service, "id": service.ID})
	return err
}

// change is the one way in which instances are written: it locks and reads what is concerned, works
// the change out in memory, and writes what differs.
func (tx *Tx) change(ctx context.Context, kind EventKind, cause Cause, service *Change[ServiceRecord], c *topology.Commit, edits []topology.Edit) error {
	w := newWorkingSet(tx, cause.Service)
	if err := w.load(ctx, concernOf(c, edits)); err != nil {
		return err
	}
	if err := w.commit(c); err != nil {
		return err
	}
	for n := range edits {
		w.edit(&edits[n])
	}
	if err := w.settle(); err != nil {
		return err
	}
	// The events are packed while the database works.
	var recording sync.WaitGroup
	recording.Go(func() { w.record(kind, cause, service) })
	defer recording.Wait()
	return w.write(ctx)
}
