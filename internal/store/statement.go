package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/neo4j/neo4j-go-driver/v5/neo4j"

	"example.com/inventory/internal/topology"
)

var (
	// ErrUnavailable says that the database could not be reached, or did not answer in time.
	ErrUnavailable = errors.New("the database (Neo4j) is unavailable")
	// ErrUnknownOutcome says that the connection was lost while committing, so the write may or may
	// not have been stored. It comes together with ErrUnavailable.
	ErrUnknownOutcome = errors.New("the reply to a commit was lost")
)

const (
	statementTimeout   = time.Minute
	transactionTimeout = 5 * time.Minute
	maxAttempts        = 12
)

// params are the parameters of a statement. Env and Tx add $env to them.
type params = map[string]any

// row is a row of a result, or a list within one. A null reads as the zero value.
type row []any

func (r row) text(n int) string       { v, _ := r[n].(string); return v }
func (r row) int64(n int) int64       { v, _ := r[n].(int64); return v }
func (r row) int(n int) int           { return int(r.int64(n)) }
func (r row) bool(n int) bool         { v, _ := r[n].(bool); return v }
func (r row) bytes(n int) []byte      { v, _ := r[n].([]byte); return v }
func (r row) time(n int) time.Time    { v, _ := r[n].(time.Time); return v.UTC() }
func (r row) list(n int) row          { v, _ := r[n].([]any); return v }
func (r row) properties(n int) params { v, _ := r[n].(map[string]any); return v }

// rows reads a list of lists.
func (r row) rows(n int) []row {
	list := r.list(n)
	rows := make([]row, len(list))
	for i := range list {
		rows[i] = list.list(i)
	}
	return rows
}

// texts reads a list of strings.
func (r row) texts(n int) []string {
	list := r.list(n)
	texts := make([]string, len(list))
	for i := range list {
		texts[i] = list.text(i)
	}
	return texts
}

// inPieces ends a statement that has collected its rows in the list found, with at least one record.
// A record for each row is several times slower to read. One record for them all is worse: the driver
// copies a record whole for each 32 kB that it grows, and keeps that much memory with its connection.
const inPieces = " UNWIND range(0, size(found), 25) AS at RETURN found[at..at + 25]"

// returnAll ends a statement with the value of an expression for each of its rows, in pieces.
func returnAll(expression string) string {
	return " WITH collect(" + expression + ") AS found" + inPieces
}

// collected joins the pieces of a statement whose rows are lists.
func collected(pieces []row, err error) ([]row, error) {
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, piece := range pieces {
		rows = append(rows, piece.rows(0)...)
	}
	return rows, nil
}

type (
	counterKey struct{}
	timeoutKey struct{}
)

// CountRoundTrips returns a context, and a count of the statements that are sent under it.
func CountRoundTrips(ctx context.Context) (context.Context, *atomic.Int64) {
	count := new(atomic.Int64)
	return context.WithValue(ctx, counterKey{}, count), count
}

// withTimeout sets the time that each statement or transaction under the context may take.
func withTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, timeoutKey{}, timeout)
}

// limit bounds work on both sides, since a context's deadline does not reach the database.
func limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc, func(*neo4j.TransactionConfig)) {
	if chosen, ok := ctx.Value(timeoutKey{}).(time.Duration); ok {
		timeout = chosen
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	deadline, _ := ctx.Deadline()
	return ctx, cancel, neo4j.WithTxTimeout(max(time.Until(deadline), time.Millisecond))
}

// plannedOnce spares a request the tenth of a second that it takes to plan a statement again, as Neo4j
// would whenever a count in the graph has moved. The statement must start from a node's element id or
// from an index that it names, so that a plan made on an empty graph suits a large one.
const plannedOnce = "CYPHER replan=skip "

// read runs a statement, with $env. It is planned once.
func (e *Env) read(ctx context.Context, statement string, p params) ([]row, error) {
	return e.store.read(ctx, plannedOnce+statement, e.scoped(p))
}

func (e *Env) write(ctx context.Context, statement string, p params) ([]row, error) {
	return e.store.write(ctx, statement, e.scoped(p))
}

func (e *Env) scoped(p params) params {
	if p == nil {
		p = params{}
	}
	p["env"] = e.name
	return p
}

// read runs a statement that is safe to repeat, in one round trip.
func (s *Store) read(ctx context.Context, statement string, p params) (rows []row, err error) {
	err = retry(ctx, func() error {
		rows, err = s.autoCommit(ctx, statement, p)
		return err
	})
	return rows, err
}

// write runs a statement as a transaction of its own, in one round trip. It records no event and a
// backup does not wait for it, so it is for what stands alone, such as a lease or a log.
func (s *Store) write(ctx context.Context, statement string, p params) (rows []row, err error) {
	err = retry(ctx, func() error {
		rows, err = s.autoCommit(ctx, statement, p)
		return committing(err)
	})
	return rows, err
}

func (s *Store) autoCommit(ctx context.Context, statement string, p params) ([]row, error) {
	ctx, cancel, timeout := limit(ctx, statementTimeout)
	defer cancel()
	session := s.driver.NewSession(ctx, s.session)
	defer session.Close(ctx)
	return s.gather(ctx, statement, func() (neo4j.ResultWithContext, error) { return session.Run(ctx, statement, p, timeout) })
}

func (s *Store) gather(ctx context.Context, statement string, send func() (neo4j.ResultWithContext, error)) (rows []row, err error) {
	if count, ok := ctx.Value(counterKey{}).(*atomic.Int64); ok {
		count.Add(1)
	}
	if s.observe != nil {
		done := s.observe(ctx, statement)
		defer func() { done(err) }()
	}
	result, err := send()
	if err != nil {
		return nil, err
	}
	for result.Next(ctx) {
		rows = append(rows, result.Record().Values)
	}
	return rows, result.Err()
}

// committing marks an error after which nobody knows whether a commit took effect.
func committing(err error) error {
	if err == nil || failureCode(err) != "" {
		return err
	}
	return fmt.Errorf("%w: %w: %w", ErrUnavailable, ErrUnknownOutcome, err)
}

// retry repeats work that lost a race, at once where the driver would sleep for seconds. It gives
// a lost connection one more try, since the pool may have held it from before a restart.
func retry(ctx context.Context, work func() error) error {
	for attempt, reconnected := 1, false; ; attempt++ {
		err := work()
		switch {
		case err == nil || errors.Is(err, ErrUnavailable):
			return err
		case ctx.Err() != nil:
			return fmt.Errorf("waiting for the database: %w", context.Cause(ctx))
		case lostRace(err) && attempt < maxAttempts:
			time.Sleep(rand.N(time.Millisecond << min(attempt, 8)))
		case strings.HasSuffix(failureCode(err), "OutOfMemoryError"):
			return topology.Refuse(topology.OverLimit, "the database has too little memory for so large a request: "+
				"split it, or give Neo4j a larger heap (--neo4j-heap); nothing was stored")
		case !isOutage(err):
			return err
		case reconnected || isTimeout(err):
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		default:
			reconnected = true
		}
	}
}

// failureCode is the status with which the database refused a statement, if it did.
func failureCode(err error) string {
	if failure, ok := errors.AsType[*neo4j.Neo4jError](err); ok {
		return failure.Code
	}
	return ""
}

// lastColumn reads a property that is always there. What is deleted while it is being read, or while
// its lock is awaited, reads as nulls and not as an error. Cypher cannot raise one but by dividing by
// zero, which makes retry run the statement again.
func lastColumn(variable, property string) string {
	return "coalesce(" + variable + "." + property + ", 1 / (0 * size(elementId(" + variable + "))))"
}

// lostRace reports whether work met a deadlock, or something that it had found was deleted under it.
func lostRace(err error) bool {
	switch failureCode(err) {
	case "Neo.TransientError.Transaction.DeadlockDetected", "Neo.TransientError.Transaction.Outdated",
		"Neo.ClientError.Statement.EntityNotFound", "Neo.ClientError.Statement.ArithmeticError":
		return true
	default:
		return false
	}
}

// isDuplicate reports whether a write broke a uniqueness constraint.
func isDuplicate(err error) bool {
	return failureCode(err) == "Neo.ClientError.Schema.ConstraintValidationFailed"
}

func isTimeout(err error) bool {
	return strings.Contains(failureCode(err), "TransactionTimedOut") || strings.Contains(err.Error(), context.DeadlineExceeded.Error())
}

func isOutage(err error) bool {
	_, lost := errors.AsType[*neo4j.ConnectivityError](err)
	code := failureCode(err)
	return lost || isTimeout(err) || strings.Contains(code, ".Cluster.") || strings.HasSuffix(code, "DatabaseUnavailable") ||
		strings.HasSuffix(code, ".Terminated") || strings.HasSuffix(code, ".LockClientStopped")
}
