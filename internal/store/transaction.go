package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"example.com/inventory/internal/tosca"
)

// ErrConflict says that what a commit rests on has changed since it was planned. Nothing was stored.
var ErrConflict = errors.New("the inventory changed while the change was being planned")

func conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConflict, fmt.Sprintf(format, args...))
}

// transaction is an open transaction that belongs to no environment.
type transaction struct {
	store *Store
	open  neo4j.ExplicitTransaction
}

func (t *transaction) run(ctx context.Context, statement string, p params) ([]row, error) {
	return t.store.gather(ctx, statement, func() (neo4j.ResultWithContext, error) { return t.open.Run(ctx, statement, p) })
}

// transact commits what work does unless it fails. Work may run more than once.
func (s *Store) transact(ctx context.Context, work func(*transaction) error) error {
	return retry(ctx, func() error {
		return s.begin(ctx, func(ctx context.Context, t *transaction) error {
			if err := work(t); err != nil {
				return err
			}
			return committing(t.open.Commit(ctx))
		})
	})
}

// begin rolls back whatever work does not commit. The context that it passes on outlasts the caller's,
// so that a caller who goes away does not leave the outcome of a commit unknown.
func (s *Store) begin(ctx context.Context, work func(context.Context, *transaction) error) error {
	ctx, cancel, timeout := limit(context.WithoutCancel(ctx), transactionTimeout)
	defer cancel()
	session := s.driver.NewSession(ctx, s.session)
	defer session.Close(ctx)
	prompt, answered := context.WithTimeout(ctx, statementTimeout)
	open, err := session.BeginTransaction(prompt, timeout)
	answered()
	if err != nil {
		return err
	}
	return work(ctx, &transaction{s, open})
}

// Tx is a transaction in one environment. It serves one goroutine.
//
// Locks are taken in this order: a run, its service, instances by id, and last the event counter.
type Tx struct {
	env         *Env
	transaction *transaction
	events      []params
	present     []presence
	// staged names the batches that it has written outside itself.
	staged []string
	// offers are, by digest, the types of the instances whose standing as a candidate has changed:
	// they were offered or withdrawn, or have new values or more room.
	offers map[string]*tosca.Shape
}

func newTx(e *Env, t *transaction) *Tx {
	return &Tx{env: e, transaction: t, offers: map[string]*tosca.Shape{}}
}

// Update runs work in one transaction, and stores the events that it records with it. Work runs
// again after a deadlock or a lost connection, so it must leave nothing behind but its writes. If
// the error is ErrUnknownOutcome, the caller must look at what is stored before it tries again.
func (e *Env) Update(ctx context.Context, work func(*Tx) error) error {
	var tx *Tx
	var staged []string
	err := e.store.transact(ctx, func(t *transaction) error {
		tx = newTx(e, t)
		defer func() { staged = append(staged, tx.staged...) }()
		if err := work(tx); err != nil {
			return err
		}
		return tx.writeEvents(ctx)
	})
	if len(staged) > 0 {
		// What this leaves, KeepEvents deletes later.
		_ = e.discardBatches(context.WithoutCancel(ctx), staged)
	}
	if err != nil {
		return err
	}
	for _, p := range tx.present {
		e.store.present.Add(p, struct{}{})
	}
	return nil
}

// run runs a statement, with $env, in one round trip. It is planned once.
func (tx *Tx) run(ctx context.Context, statement string, p params) ([]row, error) {
	return tx.transaction.run(ctx, plannedOnce+statement, tx.env.scoped(p))
}

// WithPlacementLock runs work while no other server or goroutine runs its own for this environment.
// It lets racers who chose the same target take turns; commits are safe without it.
func (e *Env) WithPlacementLock(ctx context.Context, work func() error) error {
	select {
	case e.placing <- struct{}{}:
		defer func() { <-e.placing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var result error
	// The timeout frees the lock of a server that hangs. The transaction is never committed: the
	// constraint makes a second one wait until the first is rolled back.
	err := retry(ctx, func() error {
		return e.store.begin(withTimeout(ctx, statementTimeout), func(held context.Context, t *transaction) error {
			if _, err := t.run(held, "CREATE (:PlacementLock {env: $env})", e.scoped(nil)); err != nil {
				return err
			}
			result = work()
			return nil
		})
	})
	if err != nil {
		return err
	}
	return result
}

// presence names an immutable node.
type presence struct{ env, kind, digest string }

func (e *Env) knows(kind, digest string) bool {
	_, known := e.store.present.Get(presence{e.name, kind, digest})
	return known
}

func (tx *Tx) learn(kind, digest string) {
	tx.present = append(tx.present, presence{tx.env.name, kind, digest})
}
