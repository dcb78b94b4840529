package store

import (
	"cmp"
	"context"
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

// stage writes the instances' nodes, and hands each batch to publish, on this goroutine, as soon as it
// is written. The nodes are the transaction's from then on.
func (tx *Tx) stage(ctx context.Context, instances []*heldInstance, publish func([]*heldInstance) error) error {
	id, batches := topology.NewID(), slices.Collect(slices.Chunk(instances, batchSize))
	tx.staged = append(tx.staged, id)
	staging, stop := context.WithCancel(ctx)
	defer stop()
	group, staging := errgroup.WithContext(staging)
	group.SetLimit(workers())
	written := make(chan []*heldInstance, len(batches))
	var unwritten, unpublished error
	go func() {
		defer close(written)
		for _, batch := range batches {
			group.Go(func() (err error) {
				if err = staging.Err(); err == nil {
					// A batch that has begun is seen to its end, so that it is there to be discarded.
					err = tx.env.writeBatch(ctx, id, batch)
				}
				if err == nil {
					written <- batch
				}
				return err
			})
		}
		unwritten = group.Wait()
	}()
	var firsts []string
	for batch := range written {
		if firsts = append(firsts, batch[0].element); unpublished == nil {
			if unpublished = publish(batch); unpublished != nil {
				stop()
			}
		}
	}
	if err := cmp.Or(unpublished, unwritten); err != nil {
		return err
	}
	taken, err := tx.run(ctx, `
		MATCH (b:Batch {env: $env, commit: $commit}) USING INDEX SEEK b:Batch(env, commit) WHERE b.elements[0] IN $firsts
		DELETE b RETURN count(*)`, params{"commit": id, "firsts": firsts})
	if err == nil && taken[0].int(0) != len(firsts) {
		return conflict("it took so long that its batches were cleared away")
	}
	return err
}

// writeBatch is safe to repeat: a batch that is written twice is deleted with the unpublished ones.
func (e *Env) writeBatch(ctx context.Context, commit string, batch []*heldInstance) error {
	rows := make([]params, len(batch))
	for n, h := range batch {
		rows[n] = h.properties(e.name)
	}
	written, err := e.read(ctx, `
		UNWIND $rows AS row CREATE (i) SET i = row
		WITH collect(elementId(i)) AS elements
		CREATE (:Batch {env: $env, commit: $commit, created: datetime(), elements: elements})
		RETURN elements`, params{"rows": rows, "commit": commit})
	if err == nil {
		setElements(batch, written[0].texts(0))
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
