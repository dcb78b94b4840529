// Package store keeps the inventory in Neo4j, and is the only package that knows the driver. It owns
// the layout of the graph and its migrations, the sealing of secrets, every write with its event, and
// the reads of the planner, the matcher and the API.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/config"
	"github.com/neo4j/neo4j-go-driver/v5/neo4j/notifications"

	"example.com/inventory/internal/tosca"
)

// Config says how to reach a database.
type Config struct {
	URI, Username, Password string
	// Database is "neo4j" if left out.
	Database string
	// Keys seal and open secrets. A store that only backs up or restores needs none.
	Keys *Keys
	// Observe, if set, is called before each statement, and the function it returns after it.
	Observe func(ctx context.Context, statement string) (done func(error))
}

// Store is one database. Goroutines may share it.
type Store struct {
	driver  neo4j.DriverWithContext
	session neo4j.SessionConfig
	keys    *Keys
	observe func(context.Context, string) func(error)

	envs   sync.Map // of *Env, by name
	shapes *lru.Cache[string, *tosca.Shape]
	// present remembers templates and types that were seen stored. They are never deleted.
	present *lru.Cache[presence, struct{}]

	filters filterIndexes
}

const (
	connectTimeout = 3 * time.Second
	maxConnections = 200
	cachedShapes   = 4096
	cachedPresence = 65536
)

// Open connects, brings the database to this release's format, and refuses one with a later format.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	driver, err := neo4j.NewDriverWithContext(cfg.URI, neo4j.BasicAuth(cfg.Username, cfg.Password, ""), func(c *config.Config) {
		c.TelemetryDisabled = true
		c.NotificationsMinSeverity = notifications.DisabledLevel
		c.SocketConnectTimeout = connectTimeout
		c.MaxConnectionPoolSize = maxConnections
		c.ConnectionAcquisitionTimeout = 10 * time.Second
		c.FetchSize = neo4j.FetchAll
		c.ReadBufferSize = 64 << 10
	})
	if err != nil {
		return nil, fmt.Errorf("the Neo4j URI is not one such as bolt://localhost:7687: %w", err)
	}
	s := &Store{driver: driver, keys: cfg.Keys, observe: cfg.Observe}
	// Reads go to a cluster's leader too, since they must see what other servers have written.
	s.session = neo4j.SessionConfig{DatabaseName: cmp.Or(cfg.Database, "neo4j"), AccessMode: neo4j.AccessModeWrite}
	if strings.HasPrefix(cfg.URI, "neo4j") {
		s.session.BookmarkManager = neo4j.NewBookmarkManager(neo4j.BookmarkManagerConfig{})
	}
	s.shapes, _ = lru.New[string, *tosca.Shape](cachedShapes) // fails only for a size below one
	s.present, _ = lru.New[presence, struct{}](cachedPresence)
	if err := s.prepare(ctx); err != nil {
		if failureCode(err) == "Neo.ClientError.Security.Unauthorized" {
			err = fmt.Errorf("it refused the user %q with that password (NEO4J_USERNAME, NEO4J_PASSWORD)", cfg.Username)
		}
		return nil, errors.Join(fmt.Errorf("opening the database at %s: %w", driver.Target().Host, err), s.Close())
	}
	return s, nil
}

// Close ends the connections.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return s.driver.Close(ctx)
}

// Ping says within a few seconds why the database cannot be used, if it cannot.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.read(withTimeout(ctx, connectTimeout), "RETURN 1", nil)
	return err
}

// Env is one environment of a store. Nothing that it reads or writes belongs to another.
type Env struct {
	store *Store
	name  string
	// placing admits one goroutine at a time to the placement lock, so that waiters hold no connection.
	placing chan struct{}
}

// Env returns an environment, which exists once something is written to it.
func (s *Store) Env(name string) *Env {
	env, known := s.envs.Load(name)
	if !known {
		env, _ = s.envs.LoadOrStore(name, &Env{store: s, name: name, placing: make(chan struct{}, 1)})
	}
	return env.(*Env)
}

// Name is the environment's name.
func (e *Env) Name() string { return e.name }

// Environments returns the names of the environments that exist, in order.
func (s *Store) Environments(ctx context.Context) ([]string, error) {
	rows, err := s.read(ctx, "MATCH (e:Environment) RETURN e.env ORDER BY e.env", nil)
	names := make([]string, len(rows))
	for n, r := range rows {
		names[n] = r.text(0)
	}
	return names, err
}
