package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"example.com/inventory/graph/resolvers"
)

// heartbeat keeps proxies from closing a quiet subscription, and finds clients that have gone.
const heartbeat = 15 * time.Second

// stream sends responses as the GraphQL over SSE protocol does on a connection of their own.
func stream(ctx context.Context, w http.ResponseWriter, responses graphql.ResponseHandler) {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	connection := http.NewResponseController(w)
	send := func(format string, args ...any) bool {
		_ = connection.SetWriteDeadline(time.Now().Add(transferTime)) // every real connection has deadlines
		_, err := fmt.Fprintf(w, format, args...)
		return err == nil && connection.Flush() == nil
	}
	items := make(chan []byte)
	go func() {
		defer close(items)
		for item := responses(ctx); item != nil; item = responses(ctx) {
			select {
			case items <- encode(item): // at once, since the next response takes over its buffer
			case <-ctx.Done():
				return
			}
		}
	}()
	for beats, open := time.Tick(heartbeat), send(":\n\n"); open; {
		select {
		case item, more := <-items:
			if !more {
				send("event: complete\ndata:\n\n")
				return
			}
			open = send("event: next\ndata: %s\n\n", item)
		case <-beats:
			open = send(":\n\n")
		}
	}
}

// The codes with which graphql-ws closes a connection.
const (
	closeForbidden = 4403
	closeTryAgain  = 1013
)

func (s *Server) newSockets() transport.Websocket {
	return transport.Websocket{
		InitTimeout: 10 * time.Second, KeepAlivePingInterval: heartbeat, PingPongInterval: 4 * heartbeat, PayloadReadLimit: new(int64(smallRequest)),
		// A browser cannot set a header here, so the token may come in the first message.
		InitFunc: func(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
			c := callerOf(ctx)
			if secret := bearer(payload.Authorization()); secret != "" {
				c.secret = secret
			}
			_, err := s.identify(ctx, c)
			if err == nil {
				return ctx, nil, nil
			}
			code := resolvers.CodeOf(err)
			ctx = transport.AppendCloseReason(ctx, string(code))
			if code == resolvers.Unavailable {
				return transport.WithWebsocketCloseCode(ctx, closeTryAgain), nil, err
			}
			return transport.WithWebsocketCloseCode(ctx, closeForbidden), nil, err
		},
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request, c *caller) {
	var leave func()
	var err error
	if c.secret != "" {
		_, err = s.identify(r.Context(), c)
	}
	if err == nil {
		leave, err = enter(&s.connections, s.Limits.Subscriptions, "WebSockets")
	}
	if err != nil {
		s.refuse(w, r, c, err)
		return
	}
	defer leave()
	s.sockets.Do(w, r, s.executor)
}
