// Package server is the HTTP face of the inventory: the GraphQL endpoint with its transports, the checks
// of access and of limits that every operation passes, health, metrics and the console.
package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"example.com/inventory/graph/resolvers"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/telemetry"
)

// Config is what a server is made of.
type Config struct {
	Resolver *resolvers.Resolver
	// Console is served to anyone, at every path that is no other's.
	Console http.Handler
	Limits  Limits
	Log     *slog.Logger
	Metrics *telemetry.Metrics
	Tracer  trace.Tracer
}

// Server answers HTTP requests.
type Server struct {
	Config
	routes   *http.ServeMux
	executor *executor.Executor
	sockets  transport.Websocket

	rates                                *access.Rates
	largeBodies                          *semaphore.Weighted
	requests, subscriptions, connections atomic.Int64

	draining atomic.Bool
	// open ends when subscriptions must.
	open  context.Context
	close context.CancelFunc
}

// New returns a server that is ready.
func New(config Config) *Server {
	s := &Server{Config: config, routes: http.NewServeMux(), rates: access.NewRates(config.Limits.Rate)}
	s.largeBodies = semaphore.NewWeighted(2 * config.Limits.RequestSize)
	s.open, s.close = context.WithCancel(context.Background())
	s.executor, s.sockets = s.newExecutor(), s.newSockets()
	s.Metrics.Gauge("inventory_requests_in_flight", func() int { return int(s.requests.Load()) })
	s.Metrics.Gauge("inventory_subscriptions", func() int { return int(s.subscriptions.Load()) })
	s.Metrics.Gauge("inventory_runs_in_flight", s.Resolver.Orchestrator.Running)
	s.Metrics.Gauge("inventory_database_up", func() int {
		if s.Resolver.Store.Ping(s.open) != nil {
			return 0
		}
		return 1
	})

	s.routes.HandleFunc("/graphql", s.serveGraphQL)
	s.routes.HandleFunc("/graphql/{environment}", s.serveGraphQL)
	s.routes.Handle("GET /prometheus", s.forReaders(s.serveTargets))
	s.routes.Handle("GET /prometheus/{environment}", s.forReaders(s.serveTargets))
	s.routes.Handle("GET /metrics", s.forReaders(func(w http.ResponseWriter, r *http.Request, _ *caller) error {
		s.Metrics.ServeHTTP(w, r)
		return nil
	}))
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "alive") })
	s.routes.HandleFunc("GET /readyz", s.serveReadiness)
	s.routes.Handle("/", s.Console)
	return s
}

const requestIDHeader = "X-Request-Id"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	const longestID = 64
	id := r.Header.Get(requestIDHeader)
	if id == "" || len(id) > longestID || strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
		id = rand.Text()
	}
	w.Header().Set(requestIDHeader, id)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.routes.ServeHTTP(w, r)
}

// serveReadiness tells nothing of the cause but which part it is, since it needs no token.
func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.draining.Load():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case s.Resolver.Store.Ping(r.Context()) != nil:
		http.Error(w, "the database (Neo4j) is unavailable", http.StatusServiceUnavailable)
	default:
		fmt.Fprintln(w, "ready")
	}
}

// Drain makes the server say that it is not ready, gives runs until ctx ends to reach a safe point, and
// then ends the subscriptions. Other requests are still answered.
func (s *Server) Drain(ctx context.Context) {
	s.draining.Store(true)
	s.Resolver.Orchestrator.Drain(ctx)
	s.close()
}

// HTTP returns an HTTP server for it. There is no limit on the time of a whole request, since waits and
// subscriptions are long; bodies and answers have deadlines of their own.
func (s *Server) HTTP() *http.Server {
	return &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug),
	}
}
