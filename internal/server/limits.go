package server

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/internal/access"
	"example.com/inventory/internal/topology"
)

// Limits are what an operator may raise or lower.
type Limits struct {
	// RequestSize is the most bytes in the body of a request that may carry files.
	RequestSize int64
	// Depth is the most levels of fields in a query, and Cost the most entries that its pages could
	// hold, their sizes multiplied.
	Depth int
	Cost  int64
	// Rate is the most requests a second from one token.
	Rate int
	// Requests and Subscriptions are the most that are open at once.
	Requests, Subscriptions int
}

// DefaultLimits are above real use.
func DefaultLimits() Limits {
	return Limits{RequestSize: 384 << 20, Depth: 40, Cost: 2_000_000_000, Rate: 10_000, Requests: 4096, Subscriptions: 1000}
}

const (
	// smallRequest is the most bytes from a token that sends no files, and in a WebSocket message.
	smallRequest = 1 << 20
	// maxQueryTokens bounds the time of validating a query, which is quadratic in its fields.
	maxQueryTokens = 10_000
	// maxQueryFields counts a fragment's fields each time that it is spread.
	maxQueryFields = 5000
	maxRootFields  = 200
	// maxValues and maxNesting bound the JSON of a request, whose small values each take many times
	// their bytes once they are decoded.
	maxValues  = 500_000
	maxNesting = 200
	// maxErrors bounds the errors of one answer, since each entry of a list may have the same.
	maxErrors = 50
	// transferTime is how long a client may take to send a body or to take an answer.
	transferTime = 5 * time.Minute
)

// weighedJSON fails as soon as the text that passes through it has too many values, or nests too deep.
type weighedJSON struct {
	io.Reader
	values, depth     int
	inString, escaped bool
}

func (j *weighedJSON) Read(p []byte) (int, error) {
	n, err := j.Reader.Read(p)
	for _, c := range p[:n] {
		switch {
		case j.inString:
			j.inString, j.escaped = j.escaped || c != '"', !j.escaped && c == '\\'
		case c == '"':
			j.inString = true
		case c == '}' || c == ']':
			j.depth--
		case c == '{' || c == '[':
			j.depth++
			fallthrough
		case c == ',':
			if j.values++; j.values > maxValues || j.depth > maxNesting {
				return 0, refuseRequest(http.StatusRequestEntityTooLarge, topology.OverLimit,
					"a request's JSON may have up to %d values, %d levels deep", maxValues, maxNesting)
			}
		}
	}
	return n, err
}

// enter takes one of so many places, which leave gives back.
func enter(taken *atomic.Int64, places int, what string) (leave func(), err error) {
	if taken.Add(1) > int64(places) {
		taken.Add(-1)
		return nil, topology.Refuse(access.RateLimited, "the server has %d %s open, which is its limit; try again soon", places, what)
	}
	return func() { taken.Add(-1) }, nil
}

// appraisal sizes an operation up. It stops as soon as one of the limits is passed, so fragments that
// double at each level cost no more than the limit on fields.
type appraisal struct {
	Limits
	variables map[string]any
	fields    int
	cost      float64
}

func (l Limits) check(operation *graphql.OperationContext) error {
	a := appraisal{Limits: l, variables: operation.Variables}
	if err := a.add(operation.Operation.SelectionSet, 1, 1); err != nil {
		return err
	}
	if len(graphql.CollectFields(operation, operation.Operation.SelectionSet, nil)) > maxRootFields {
		return topology.Refuse(topology.OverLimit, "an operation may have up to %d root fields", maxRootFields)
	}
	return nil
}

// add takes selections that may be answered so many times.
func (a *appraisal) add(selections ast.SelectionSet, depth int, times float64) (err error) {
	for n := 0; n < len(selections) && err == nil; n++ {
		if a.fields++; a.fields > maxQueryFields {
			return topology.Refuse(topology.OverLimit, "the query has more than %d fields once its fragments are spread", maxQueryFields)
		}
		switch selection := selections[n].(type) {
		case *ast.Field:
			err = a.addField(selection, depth, times)
		case *ast.InlineFragment:
			err = a.add(selection.SelectionSet, depth, times)
		case *ast.FragmentSpread:
			err = a.add(selection.Definition.SelectionSet, depth, times)
		}
	}
	return err
}

func (a *appraisal) addField(field *ast.Field, depth int, times float64) error {
	if depth > a.Depth {
		return topology.Refuse(topology.OverLimit, "the query is more than %d levels deep", a.Depth)
	}
	if first := field.Definition.Arguments.ForName("first"); first != nil {
		times *= a.pageSize(field, first)
		if a.cost += times; a.cost > float64(a.Cost) {
			return topology.Refuse(topology.OverLimit, "the query's pages could hold more than %d entries, their sizes multiplied; lower `first` where lists are short", a.Cost)
		}
	}
	return a.add(field.SelectionSet, depth+1, times)
}

func (a *appraisal) pageSize(field *ast.Field, first *ast.ArgumentDefinition) float64 {
	var size any
	if argument := field.Arguments.ForName(first.Name); argument != nil {
		size, _ = argument.Value.Value(a.variables) // validation has read it
	}
	if size == nil {
		size, _ = first.DefaultValue.Value(nil)
	}
	if number, ok := size.(json.Number); ok {
		size = number.String()
	}
	n, _ := graphql.UnmarshalFloat(size) // the resolver refuses what is no size
	return math.Max(n, 1)
}
