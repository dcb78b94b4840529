package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/client"
)

// connect makes the client of the server that the flags, the environment or this account name.
func (a *app) connect() (*client.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	config, err := chooseServer(cmp.Or(a.url, os.Getenv("INVENTORY_URL")), strings.TrimSpace(os.Getenv("INVENTORY_TOKEN")), localServers)
	if err != nil {
		return nil, err
	}
	config.Environment = cmp.Or(a.environment, os.Getenv("INVENTORY_ENV"))
	a.client = client.New(config)
	return a.client, nil
}

// chooseServer only ever pairs a local server's token with that server's own URL.
func chooseServer(address, token string, running func() []localServer) (client.Config, error) {
	if address == "" {
		server, err := defaultServer(running(), token)
		return client.Config{URL: server.URL, Token: cmp.Or(token, server.Token), Direct: true}, err
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), "/graphql")
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return client.Config{}, fmt.Errorf("the server's URL must be like http://%s, not %q", defaultListen, address)
	}
	if token == "" {
		numeric := strings.Replace(address, "://localhost:", "://127.0.0.1:", 1)
		for _, server := range running() {
			if server.URL == address || server.URL == numeric {
				return client.Config{URL: server.URL, Token: server.Token, Direct: true}, nil
			}
		}
	}
	return client.Config{URL: address, Token: token}, nil
}

func defaultServer(running []localServer, token string) (localServer, error) {
	usual := slices.IndexFunc(running, func(s localServer) bool { return strings.HasSuffix(s.URL, "://"+defaultListen) })
	switch {
	case len(running) == 1:
		return running[0], nil
	case usual >= 0:
		return running[usual], nil
	case len(running) == 0 && token != "":
		return localServer{URL: "http://" + defaultListen}, nil
	case len(running) == 0:
		return localServer{}, errors.New("this account runs no server here; start one with `inventory serve`, or set INVENTORY_URL and INVENTORY_TOKEN")
	}
	urls := make([]string, len(running))
	for i, server := range running {
		urls[i] = server.URL
	}
	return localServer{}, fmt.Errorf("this account runs several servers; set INVENTORY_URL to one of %s", strings.Join(urls, ", "))
}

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

const (
	// patience is how long a server that has gone away is waited for: time enough to restart one.
	patience      = 2 * time.Minute
	retryInterval = 500 * time.Millisecond
)

// persist calls try again while the server is away. Try calls heard whenever the server answers.
func (a *app) persist(ctx context.Context, try func(heard func()) error) error {
	var lost time.Time
	for {
		err := try(func() { lost = time.Time{} })
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !client.Passing(err) || !lost.IsZero() && time.Since(lost) > patience {
			return err
		}
		if lost.IsZero() {
			lost = time.Now()
			a.warn(fmt.Sprintf("%v; trying again for %s", err, patience))
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryInterval):
		}
	}
}

// subscribe follows a feed, and after a lost connection goes on from the cursor that each returned last.
func subscribe[T any](ctx context.Context, a *app, document client.Document, variables client.Variables, each func(T) (cursor string)) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	return a.persist(ctx, func(heard func()) error {
		return c.Subscribe(ctx, document, variables, func(response *client.Response) error {
			item, err := client.Decode[result[T]](response)
			if err == nil {
				heard()
				variables["after"] = each(item.Result)
			}
			return err
		})
	})
}

// optional is null for a flag that was left out.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
