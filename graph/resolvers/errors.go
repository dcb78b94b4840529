package resolvers

import (
	"context"
	"errors"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/orchestrate"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The codes of errors that are no refusal of the orchestrator's or of access.
const (
	Unavailable    topology.Code = "UNAVAILABLE"
	UnknownOutcome topology.Code = "UNKNOWN_OUTCOME"
	CursorExpired  topology.Code = "CURSOR_EXPIRED"
	SlowReader     topology.Code = "SLOW_READER"
	Internal       topology.Code = "INTERNAL"
)

// CodeOf gives any error its stable code.
func CodeOf(err error) topology.Code {
	refusal, refused := errors.AsType[*topology.Refusal](err)
	switch {
	case errors.Is(err, store.ErrUnknownOutcome):
		return UnknownOutcome
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, orchestrate.ErrDraining), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Unavailable
	case errors.Is(err, store.ErrExpired):
		return CursorExpired
	case refused:
		return refusal.Code
	case is[ingest.Diagnostics](err), is[*tosca.EvalError](err):
		return topology.Invalid
	default:
		return Internal
	}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// Present gives an error its code, and the diagnostics or the explanations that it carries.
func Present(ctx context.Context, err error) *gqlerror.Error {
	presented := graphql.DefaultErrorPresenter(ctx, err)
	if presented.Extensions["code"] != nil {
		return presented
	}
	code := CodeOf(err)
	if field := graphql.GetFieldContext(ctx); code == Internal && field != nil && len(presented.Path) > len(field.Path()) {
		code = topology.Invalid // its path leads on into an argument, which could not be read
	}
	presented.Extensions = map[string]any{"code": string(code)}
	if diagnostics, ok := errors.AsType[ingest.Diagnostics](err); ok {
		presented.Extensions["diagnostics"] = []*ingest.Diagnostic(diagnostics)
	}
	if explanations := explanationsIn(err); len(explanations) > 0 {
		presented.Extensions["explanations"] = explanations
	}
	return presented
}

func explanationsIn(err error) (found []*matcher.Explanation) {
	switch err := err.(type) { //nolint:errorlint // it finds every one in the tree, where As stops at the first
	case *matcher.Refusal:
		return []*matcher.Explanation{&err.Explanation}
	case interface{ Unwrap() error }:
		return explanationsIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			found = append(found, explanationsIn(part)...)
		}
	}
	return found
}
