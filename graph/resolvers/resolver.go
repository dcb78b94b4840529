// Package resolvers answers the GraphQL schema. It translates arguments into the words of the store and
// the orchestrator, and their answers back. It decides nothing about access: the server has done so
// before any of it runs.
//
// Objects that one field returns together form a cohort, and the first of them that is asked for a
// further field reads it for all. Round trips therefore follow a query's depth, not its rows.
package resolvers

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/graph"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// Resolver is the root of the answers.
type Resolver struct {
	Store        *store.Store
	Orchestrator *orchestrate.Orchestrator
	Runner       *operation.Runner
	Gate         *access.Gate
	Version      string
	// Patience is how long a subscriber may leave an item untaken before it is dropped.
	Patience time.Duration
}

type (
	query        struct{}
	mutation     struct{}
	subscription struct{}
)

// Query answers the type Query.
func (*Resolver) Query() graph.QueryResolver { return query{} }

// Mutation answers the type Mutation.
func (*Resolver) Mutation() graph.MutationResolver { return mutation{} }

// Subscription answers the type Subscription.
func (*Resolver) Subscription() graph.SubscriptionResolver { return subscription{} }

// session is one operation of one principal in one environment.
type session struct {
	*Resolver
	env       *store.Env
	runs      *orchestrate.Env
	principal *access.Principal
	// spent counts the fields of the answer's lists.
	spent atomic.Int64
	feed  Feed
}

// Feed is the life of a subscription's source of items, which whoever executes one must fill in. It is
// shorter than the operation's, so that the client can still be told the cause of its end.
type Feed struct {
	context.Context
	End context.CancelCauseFunc
}

type sessionKey struct{}

// Begin returns the context in which to execute an operation that has been permitted.
func (r *Resolver) Begin(ctx context.Context, environment string, principal *access.Principal) (context.Context, *Feed) {
	s := &session{Resolver: r, env: r.Store.Env(environment), runs: r.Orchestrator.Env(environment), principal: principal}
	return context.WithValue(ctx, sessionKey{}, s), &s.feed
}

func sessionOf(ctx context.Context) *session { return ctx.Value(sessionKey{}).(*session) }

const (
	// maxFields bounds the fields in the lists of one answer, and so the memory that it takes.
	maxFields = 3_000_000
	// maxLinks bounds the relationships that are read for one field of a cohort.
	maxLinks = 250_000
)

// spend counts entries each time that they are answered with, since a cohort reads once what the
// answer may repeat many times.
func (s *session) spend(entries int, asked selection) error {
	if entries > 0 && s.spent.Add(int64(entries*asked.width())) > maxFields {
		return topology.Refuse(topology.OverLimit, "the answer would have more than %d fields; ask for smaller pages, fewer levels or fewer fields", maxFields)
	}
	return nil
}

func spending[T any](ctx context.Context, s *session, entries []T, err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	return entries, s.spend(len(entries), selectionOf(ctx))
}

// cohort remembers, by field, what has been read for all of its members.
type cohort struct {
	mutex sync.Mutex
	reads map[fieldKey]any // of func() ([]T, error)
}

// fieldKey is a field at one place in a query. A fragment's field may merge with others, differently
// at each place where the fragment is spread.
type fieldKey struct {
	field      *ast.Field
	selections *ast.Selection
}

// shared returns the nth of the values that read gives, and calls it once for the field that is being
// resolved.
func shared[T any](ctx context.Context, c *cohort, n int, read func() ([]T, error)) (value T, err error) {
	field := &graphql.GetFieldContext(ctx).Field
	key := fieldKey{field: field.Field}
	if len(field.Selections) > 0 {
		key.selections = &field.Selections[0]
	}
	c.mutex.Lock()
	once, begun := c.reads[key].(func() ([]T, error))
	if !begun {
		if once = sync.OnceValues(read); c.reads == nil {
			c.reads = map[fieldKey]any{}
		}
		c.reads[key] = once
	}
	c.mutex.Unlock()
	values, err := once()
	if err != nil {
		return value, err
	}
	return values[n], nil
}

func invalid(format string, args ...any) error {
	return topology.Refuse(topology.Invalid, format, args...)
}

// given is an argument's value, or zero if it is null.
func given[T any](argument *T) (value T) {
	if argument != nil {
		return *argument
	}
	return value
}

// unlessZero is a field's value, or null for zero.
func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func each[From, To any](all []From, translate func(From) To) []To {
	translated := make([]To, len(all))
	for n, one := range all {
		translated[n] = translate(one)
	}
	return translated
}

func eachChecked[From, To any](all []From, translate func(From) (To, error)) (translated []To, err error) {
	translated = make([]To, len(all))
	for n := 0; n < len(all) && err == nil; n++ {
		translated[n], err = translate(all[n])
	}
	return translated, err
}

func parseAddress(text string) (topology.Address, error) {
	address, err := topology.ParseAddress(text)
	if err != nil {
		return address, invalid("%w", err)
	}
	return address, nil
}

func parseOptionalAddress(text *string) (*topology.Address, error) {
	if text == nil {
		return nil, nil
	}
	address, err := parseAddress(*text)
	return &address, err
}
