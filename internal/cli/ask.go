package cli

import (
	"context"

	"example.com/inventory/internal/client"
)

// result is the data of an operation whose one root field has the alias "result".
type result[T any] struct {
	Result T `json:"result"`
}

// ask sends such an operation.
func ask[T any](ctx context.Context, a *app, document client.Document, variables client.Variables) (answer T, err error) {
	c, err := a.connect()
	if err != nil {
		return answer, err
	}
	data, err := client.Do[result[T]](ctx, c, document, variables)
	return data.Result, err
}

// find asks for something that may not exist, which the message then calls by what.
func find[T any](ctx context.Context, a *app, what string, document client.Document, variables client.Variables) (*T, error) {
	found, err := ask[*T](ctx, a, document, variables)
	if err == nil && found == nil {
		err = client.Errors{{Message: "there is no " + what, Extensions: client.Extensions{Code: "NOT_FOUND"}}}
	}
	return found, err
}

const (
	pageSize   = 1000
	pageFields = ` pageInfo { hasNextPage endCursor } `
)

// page is one page of a connection.
type page[T any] struct {
	Nodes      []T `json:"nodes"`
	TotalCount int `json:"totalCount,omitempty"`
	PageInfo   struct {
		HasNextPage bool
		EndCursor   string
	} `json:"pageInfo,omitzero"`
}

// collect reads the pages that fetch gives for the variables $first and $after, up to a limit of
// entries if that is above zero.
func collect[T any](variables client.Variables, limit int, fetch func() (page[T], error)) ([]T, error) {
	all := []T{}
	for {
		variables["first"] = pageSize
		if limit > 0 {
			variables["first"] = min(pageSize, limit-len(all))
		}
		p, err := fetch()
		if err != nil {
			return nil, err
		}
		if all = append(all, p.Nodes...); !p.PageInfo.HasNextPage || len(all) == limit {
			return all, nil
		}
		variables["after"] = p.PageInfo.EndCursor
	}
}

// list reads a connection that is a root field.
func list[T any](ctx context.Context, a *app, document client.Document, variables client.Variables, limit int) ([]T, error) {
	return collect(variables, limit, func() (page[T], error) { return ask[page[T]](ctx, a, document, variables) })
}

// optional is null for a flag that was left out.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
