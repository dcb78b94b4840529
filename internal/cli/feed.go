package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/inventory/internal/client"
)

const (
	// patience is how long a server that has gone away is waited for: time enough to restart one.
	patience      = 2 * time.Minute
	retryInterval = 500 * time.Millisecond
	// A try that lasted this long had reached the server, even if its feed was silent.
	reached = 3 * client.ConnectTimeout
)

// persist calls try again while the server is away. Try calls heard whenever the server answers.
func (a *app) persist(ctx context.Context, try func(heard func()) error) error {
	var lost time.Time
	for {
		began := time.Now()
		err := try(func() { lost = time.Time{} })
		if time.Since(began) > reached {
			lost = time.Time{}
		}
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

// emit prints one item of a feed: for --json as a line of its own.
func emit[T any](a *app, item T, draw func(screen)) {
	if a.json {
		_ = json.NewEncoder(a.stdout).Encode(item) // a closed pipe ends the process by SIGPIPE
		return
	}
	draw(screenOf(a.stdout))
}

// untilInterrupted makes Ctrl-C the ordinary end of a feed.
func untilInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
