package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// openStore opens the shared database under a key of its own.
func openStore(tb testing.TB) *Store {
	tb.Helper()
	return openWithKeys(tb, filepath.Join(tb.TempDir(), "key"))
}

func openWithKeys(tb testing.TB, keyFile string) *Store {
	tb.Helper()
	keys, err := OpenKeys(keyFile)
	require.NoError(tb, err)
	access := dbtest.Shared(tb)
	s, err := Open(tb.Context(), Config{URI: access.URI, Username: access.Username, Password: access.Password, Keys: keys})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.Close()) })
	return s
}

// newEnv gives an environment that nothing has used.
func newEnv(tb testing.TB) *Env {
	tb.Helper()
	return openStore(tb).Env(newName())
}

func newName() string { return "test-" + rand.Text() }

// onStatement is an observer that acts before each statement that holds a text.
func onStatement(text string, act func()) func(context.Context, string) func(error) {
	return func(_ context.Context, statement string) func(error) {
		if strings.Contains(statement, text) {
			act()
		}
		return func(error) {}
	}
}

func TestMigrationsRunOnceAndALaterFormatIsRefused(t *testing.T) {
	var ran []int
	step := func(n int) migration {
		return func(context.Context, *transaction, []string) error { ran = append(ran, n); return nil }
	}
	// The transaction is never committed, so other tests see no other format.
	require.NoError(t, openStore(t).begin(t.Context(), func(ctx context.Context, tx *transaction) error {
		later := append(migrations(), step(1), step(2))
		require.NoError(t, migrate(ctx, tx, later))
		require.NoError(t, migrate(ctx, tx, later))
		require.ErrorContains(t, migrate(ctx, tx, migrations()), "a later release wrote")
		return nil
	}))
	assert.Equal(t, these(1, 2), ran)
	assert.Len(t, migrations(), Format-1)
}

func TestThePlacementLockAdmitsOneServerAtATime(t *testing.T) {
	name := newName()
	var inside, turns atomic.Int32
	var group sync.WaitGroup
	for range 3 {
		env := openStore(t).Env(name)
		group.Go(func() {
			for range 5 {
				assert.NoError(t, env.WithPlacementLock(t.Context(), func() error {
					assert.EqualValues(t, 1, inside.Add(1))
					defer inside.Add(-1)
					turns.Add(1)
					return env.store.Ping(t.Context())
				}))
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 15, turns.Load())
}

// relay passes connections on to the shared database, unless it is down.
type relay struct {
	mutex sync.Mutex
	down  bool
	open  []net.Conn
}

func (r *relay) set(down bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.down = down
	for _, connection := range r.open {
		connection.Close()
	}
}

func (r *relay) serve(listener net.Listener, to string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", to)
		r.mutex.Lock()
		if err == nil && !r.down {
			r.open = append(r.open, client, server)
			go func() { _, _ = io.Copy(client, server) }()
			go func() { _, _ = io.Copy(server, client) }()
		} else if client.Close(); err == nil {
			server.Close()
		}
		r.mutex.Unlock()
	}
}

func TestAnOutageIsNamedAndOutlived(t *testing.T) {
	access := dbtest.Shared(t)
	address, err := url.Parse(access.URI)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	between := &relay{}
	go between.serve(listener, address.Host)
	defer between.set(true)
	s, err := Open(t.Context(), Config{URI: "bolt://" + listener.Addr().String(), Username: access.Username, Password: access.Password})
	require.NoError(t, err)
	defer s.Close()
	env := s.Env(newName())
	update := func() error {
		return env.Update(t.Context(), func(tx *Tx) error { tx.Record(RunChanged, Cause{}); return nil })
	}

	between.set(true)
	require.ErrorIs(t, s.Ping(t.Context()), ErrUnavailable)
	err = update()
	assert.True(t, errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrUnknownOutcome), err)

	between.set(false)
	require.NoError(t, update())
	between.set(false)
	require.NoError(t, update(), "a connection from before a restart is replaced")

	s.observe = func(context.Context, string) func(error) { return func(error) { between.set(false) } }
	require.ErrorIs(t, update(), ErrUnknownOutcome)
}

func TestBackupsKnowEveryLabelThatIsWritten(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	written := regexp.MustCompile(`(?:CREATE|MERGE) .*?\(\w*:([A-Z]\w+)`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, found := range written.FindAllSubmatch(source, -1) {
			assert.Contains(t, labels(), string(found[1]), file)
		}
	}
}

func TestWarmingLeavesNothing(t *testing.T) {
	s := openStore(t)
	require.NoError(t, s.Warm(t.Context()))
	rows, err := s.read(t.Context(), "MATCH (n:Environment|Template|Type) WHERE n.env STARTS WITH 'rehearsal ' RETURN n.env", nil)
	require.NoError(t, err)
	assert.Empty(t, rows)
}
