package store

import (
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/inventory/internal/topology"
)

// A commit with very many new instances first writes their properties in small transactions, side by
// side, on nodes with no label, which no statement finds. It then publishes them all by labelling
// them. That takes half the time and half of the database's memory. Until then each batch is listed
// on a Batch node, so that what is never published can be deleted.
const (
	stageAbove = 5000
	batchSize  = 2000
	// abandonedAfter is far past the time that a transaction may take.
	abandonedAfter = time.Hour
)

// stage writes the instances' nodes and sets their elements. They are the transaction's from then on.
func (tx *Tx) stage(ctx context.Context, instances []*heldInstance) error {
	id := topology.NewID()
	tx.staged = append(tx.staged, id)
	group, staging := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for batch := range slices.Chunk(instances, batchSize) {
		group.Go(func() error {
			rows := make([]params, len(batch))
			for n, h := range batch {
				rows[n] = h.properties(tx.env.name)
			}
			// A batch that is written twice is deleted with the abandoned ones.
			written, err := tx.env.read(staging, `
				UNWIND $rows AS row CREATE (i) SET i = row
				WITH collect(elementId(i)) AS elements
				CREATE (:Batch {env: $env, commit: $commit, created: datetime(), elements: elements})
				RETURN elements`, params{"rows": rows, "commit": id})
			if err != nil {
				return err
			}
			for n, element := range written[0].texts(0) {
				batch[n].element = element
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var firsts []string
	for batch := range slices.Chunk(instances, batchSize) {
		firsts = append(firsts, batch[0].element)
	}
	taken, err := tx.run(ctx, `
		MATCH (b:Batch {env: $env, commit: $commit}) USING INDEX SEEK b:Batch(env, commit) WHERE b.elements[0] IN $firsts
		DELETE b RETURN count(*)`, params{"commit": id, "firsts": firsts})
	if err == nil && taken[0].int(0) != len(firsts) {
		return conflict("it took so long that its batches were cleared away")
	}
	return err
}

// discardBatches deletes the unpublished batches of those commits, and any that have been abandoned.
func (e *Env) discardBatches(ctx context.Context, commits []string) error {
	for {
		rows, err := e.write(ctx, `
			MATCH (b:Batch {env: $env}) USING INDEX SEEK b:Batch(env, commit)
			WHERE b.commit > '' AND (b.commit IN $commits OR b.created < datetime() - duration({seconds: $age}))
			WITH b LIMIT 1 `+lock("b")+`
			WITH b, b.elements AS elements DELETE b
			WITH elements UNWIND elements AS element MATCH (i) WHERE elementId(i) = element AND NOT i:Instance
			DELETE i RETURN count(*)`, params{"commits": distinct(commits), "age": int(abandonedAfter.Seconds())})
		if err != nil || rows[0].int(0) == 0 {
			return err
		}
	}
}
