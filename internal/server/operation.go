package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"example.com/inventory/graph"
	"example.com/inventory/graph/resolvers"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/topology"
)

func (s *Server) newExecutor() *executor.Executor {
	e := executor.New(graph.NewExecutableSchema(graph.Config{Resolvers: s.Resolver}))
	e.SetQueryCache(shortQueries{lru.New[*ast.QueryDocument](500)})
	e.SetParserTokenLimit(maxQueryTokens)
	e.SetErrorPresenter(resolvers.Present)
	e.SetRecoverFunc(func(ctx context.Context, fault any) error {
		id := callerOf(ctx).requestID
		s.Log.Error("panic", "request", id, "fault", fault, "stack", string(debug.Stack()))
		return fmt.Errorf("internal error; the server's log has more, under the request %s", id)
	})
	e.Use(checkpoint{s})
	return e
}

// shortQueries keeps out of the cache those that have their data written into them.
type shortQueries struct {
	graphql.Cache[*ast.QueryDocument]
}

func (c shortQueries) Add(ctx context.Context, text string, query *ast.QueryDocument) {
	if len(text) <= 8<<10 {
		c.Cache.Add(ctx, text, query)
	}
}

// checkpoint is what every operation passes, whatever its transport.
type checkpoint struct{ *Server }

func (checkpoint) ExtensionName() string                   { return "Checkpoint" }
func (checkpoint) Validate(graphql.ExecutableSchema) error { return nil }

func (c checkpoint) InterceptOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	operation, from := graphql.GetOperationContext(ctx), *callerOf(ctx)
	operation.DisableIntrospection = false
	ctx, report := c.observe(ctx, &from, operation)
	leave, err := c.let(ctx, &from, operation)
	if err != nil {
		refusal := &graphql.Response{Errors: gqlerror.List{resolvers.Present(ctx, err)}}
		report(refusal)
		return graphql.OneShot(refusal)
	}
	ctx, feed := c.Resolver.Begin(ctx, from.environment, from.principal)
	if operation.Operation.Operation == ast.Subscription {
		return c.subscribe(ctx, &from, feed, next, func(last *graphql.Response) { leave(); report(last) })
	}
	// Whatever its transport does, an operation that has been let in gives its place back.
	answer := next(ctx)
	defer leave()
	response := answer(ctx)
	if response == nil {
		response = &graphql.Response{Errors: gqlerror.List{resolvers.Present(ctx, context.Canceled)}}
	}
	response.Errors = response.Errors[:min(len(response.Errors), maxErrors)]
	report(response)
	return graphql.OneShot(response)
}

// let checks the token, the limits and access, in that order, and takes a place for the operation.
func (s *Server) let(ctx context.Context, c *caller, operation *graphql.OperationContext) (leave func(), err error) {
	if c.principal == nil { // a WebSocket, whose token may have ended since it was opened
		if err := s.admit(ctx, c); err != nil {
			return nil, err
		}
	}
	if err := s.Limits.check(operation); err != nil {
		return nil, err
	}
	if err := authorize(c, operation); err != nil {
		return nil, err
	}
	if operation.Operation.Operation == ast.Subscription {
		return enter(&s.subscriptions, s.Limits.Subscriptions, "subscriptions")
	}
	return enter(&s.requests, s.Limits.Requests, "requests")
}

// subscribe ends a subscription with an error that says why, if it is not the client who ends it.
func (s *Server) subscribe(ctx context.Context, c *caller, feed *resolvers.Feed, next graphql.OperationHandler, ended func(*graphql.Response)) graphql.ResponseHandler {
	feed.Context, feed.End = context.WithCancelCause(ctx)
	items := next(ctx)
	go func() {
		feed.End(s.watch(feed, c))
		ended(&graphql.Response{})
	}()
	over := false
	return func(asking context.Context) *graphql.Response {
		if over {
			return nil
		}
		if item := items(asking); item != nil {
			return item
		}
		over = true
		feed.End(nil)
		if cause := context.Cause(feed); !errors.Is(cause, context.Canceled) {
			return &graphql.Response{Errors: gqlerror.List{resolvers.Present(asking, cause)}}
		}
		return nil
	}
}

// watch returns why a subscription must end, once it must. A database that is away ends none.
func (s *Server) watch(ctx context.Context, c *caller) error {
	for checks := time.Tick(access.TrustFor); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.open.Done():
			return orchestrate.ErrDraining
		case <-checks:
			if _, err := s.identify(ctx, c); err != nil && resolvers.CodeOf(err) != resolvers.Unavailable {
				return err
			}
		}
	}
}

const succeeded topology.Code = "OK"

func codeOf(response *graphql.Response) topology.Code {
	if len(response.Errors) == 0 {
		return succeeded
	}
	code, _ := response.Errors[0].Extensions["code"].(string)
	return topology.Code(code)
}

// observe starts the span of an operation, and returns what ends it, counts it and logs it. Variables
// and the query's text may hold secrets, so only the names of its root fields are recorded.
func (s *Server) observe(ctx context.Context, c *caller, operation *graphql.OperationContext) (context.Context, func(*graphql.Response)) {
	began, kind := time.Now(), string(operation.Operation.Operation)
	ctx, span := s.Tracer.Start(propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(operation.Headers)), kind, trace.WithSpanKind(trace.SpanKindServer))
	return ctx, func(response *graphql.Response) {
		code, took := codeOf(response), time.Since(began)
		s.Metrics.Answered(kind, code, took)
		level := levelOf(operation, code)
		if !span.IsRecording() && !s.Log.Enabled(ctx, level) {
			return
		}
		fields := rootFields(operation.Operation.SelectionSet)
		facts := []any{"request", c.requestID, "environment", c.environment, "client", c.address, "fields", fields, "code", code, "took", took}
		if c.principal != nil {
			facts = append(facts, "actor", c.principal.Name)
		}
		if code == resolvers.Internal || code == resolvers.Unavailable || code == resolvers.UnknownOutcome {
			facts = append(facts, "error", response.Errors[0].Message)
		}
		if span.IsRecording() {
			facts = append(facts, "trace", span.SpanContext().TraceID().String())
			span.SetName(kind + " " + fields)
			span.SetAttributes(attribute.String("request", c.requestID), attribute.String("environment", c.environment))
			if code != succeeded {
				span.SetStatus(codes.Error, string(code))
			}
			span.End()
		}
		s.Log.Log(ctx, level, kind, facts...)
	}
}

// levelOf keeps reads and agents' polls, of which there are many, out of the usual log.
func levelOf(operation *graphql.OperationContext, code topology.Code) slog.Level {
	switch code {
	case resolvers.Internal, resolvers.UnknownOutcome:
		return slog.LevelError
	case resolvers.Unavailable, access.Forbidden, access.Unauthenticated:
		return slog.LevelWarn
	}
	if operation.Operation.Operation != ast.Mutation {
		return slog.LevelDebug
	}
	if fields := rootFields(operation.Operation.SelectionSet); fields == "takeStep" || fields == "reportStep" {
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func rootFields(selections ast.SelectionSet) string {
	const most = 5
	var names []string
	for _, selection := range selections[:min(len(selections), most)] {
		if field, ok := selection.(*ast.Field); ok {
			names = append(names, field.Name)
		} else {
			names = append(names, "...")
		}
	}
	return strings.Join(names, ",")
}
