// Package dbtest gives tests a real Neo4j: the one that NEO4J_URI names, or
// else the built-in one. Tests that share it keep apart by environment.
package dbtest

import (
	"context"
	"os"
	"sync"
	"testing"

	"example.com/inventory/internal/localdb"
)

var shared struct {
	once   sync.Once
	access localdb.Access
	err    error
	close  func()
}

// Shared returns the database of this test binary, starting it on first use.
// A package that calls it has a TestMain that calls Main.
func Shared(tb testing.TB) localdb.Access {
	tb.Helper()
	shared.once.Do(func() { shared.access, shared.close, shared.err = Open(context.Background()) })
	if shared.err != nil {
		tb.Fatalf("no Neo4j to test against: %v", shared.err)
	}
	return shared.access
}

// Main runs the tests, then stops and removes the database that Shared started.
//
//	func TestMain(m *testing.M) { dbtest.Main(m) }
func Main(m *testing.M) {
	m.Run()
	if shared.close != nil {
		shared.close()
	}
}

// Open returns the database that NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD
// name, or starts a built-in one in a temporary folder that release removes.
func Open(ctx context.Context) (access localdb.Access, release func(), err error) {
	if uri := os.Getenv("NEO4J_URI"); uri != "" {
		return localdb.Access{URI: uri, Username: os.Getenv("NEO4J_USERNAME"), Password: os.Getenv("NEO4J_PASSWORD")}, func() {}, nil
	}
	dir, err := os.MkdirTemp("", "inventory-neo4j-")
	if err != nil {
		return access, nil, err
	}
	db, err := localdb.Start(ctx, localdb.Config{Dir: dir})
	if err != nil {
		os.RemoveAll(dir)
		return access, nil, err
	}
	return db.Access, func() { db.Stop(); os.RemoveAll(dir) }, nil
}

// Private is a built-in database for one test, which may stop and start it.
// Its Access stays the same throughout. Each start takes several seconds.
type Private struct {
	localdb.Access
	tb     testing.TB
	config localdb.Config
	db     *localdb.DB
}

// NewPrivate starts an empty database that is removed when the test ends.
func NewPrivate(tb testing.TB) *Private {
	tb.Helper()
	p := &Private{tb: tb, config: localdb.Config{Dir: tb.TempDir(), Heap: "1g", PageCache: "256m"}}
	p.Start()
	tb.Cleanup(p.Stop)
	return p
}

// Start brings a stopped database back, with its data.
func (p *Private) Start() {
	p.tb.Helper()
	db, err := localdb.Start(context.Background(), p.config)
	if err != nil {
		p.tb.Fatalf("starting a private Neo4j: %v", err)
	}
	p.db, p.Access, p.config.Port = db, db.Access, db.Port
}

// Stop returns once the database has ended.
func (p *Private) Stop() { p.db.Stop() }
