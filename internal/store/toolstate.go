package store

import (
	"context"
)

// ToolState returns what a tool last saved for an instance or a relationship of a service, or nil.
func (e *Env) ToolState(ctx context.Context, service, id string) ([]byte, error) {
	rows, err := e.read(ctx, `
		MATCH (t:ToolState {env: $env, service: $service, id: $id}) USING INDEX SEEK t:ToolState(env, service, id)
		RETURN t.sealed`, params{"service": service, "id": id})
	if len(rows) == 0 {
		return nil, err
	}
	packed, err := e.unseal(rows[0].bytes(0))
	if err != nil {
		return nil, err
	}
	return decompress(packed)
}

// SaveToolState stores a tool's state for a step of a run. It gives ErrFenced if the holder has lost the run.
func (e *Env) SaveToolState(ctx context.Context, run, holder, id string, state []byte) error {
	sealed, err := e.seal(compress(state))
	if err != nil {
		return err
	}
	return e.Update(ctx, func(tx *Tx) error {
		rows, err := tx.run(ctx, matchRun+" "+lock("r")+`
			WITH r WHERE r.holder = $holder
			MERGE (t:ToolState {env: $env, service: r.service, id: $id}) SET t.sealed = $sealed
			RETURN 1`, params{"run": run, "holder": holder, "id": id, "sealed": sealed})
		if err == nil && len(rows) == 0 {
			return ErrFenced
		}
		return err
	})
}

// Removed returns the ids of the instances and of the relationships that the write deletes.
func (w *Write) Removed() (instances, relationships []string) {
	if w.Commit != nil {
		for _, i := range w.Commit.Delete {
			instances = append(instances, i.ID)
		}
		for _, r := range w.Commit.Unlink {
			relationships = append(relationships, r.ID)
		}
	}
	for n := range w.Edits {
		if edit := &w.Edits[n]; edit.Delete && edit.Relationship != "" {
			relationships = append(relationships, edit.Relationship)
		} else if edit.Delete {
			instances = append(instances, edit.Instance)
		}
	}
	return instances, relationships
}

func (tx *Tx) dropToolState(ctx context.Context, w *Write) error {
	instances, relationships := w.Removed()
	if len(instances)+len(relationships) == 0 {
		return nil
	}
	_, err := tx.run(ctx, `
		MATCH (t:ToolState {env: $env, service: $service}) USING INDEX SEEK t:ToolState(env, service, id) WHERE t.id IN $ids
		DELETE t`, params{"service": w.Service, "ids": append(instances, relationships...)})
	return err
}
