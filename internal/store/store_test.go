package store

import (
	"crypto/rand"
	"path/filepath"
	"testing"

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
	return openStore(tb).Env("test-" + rand.Text())
}

func TestEventsAreNumberedFromOne(t *testing.T) {
	env := newEnv(t)
	require.NoError(t, env.WithPlacementLock(t.Context(), func() error {
		return env.Update(t.Context(), func(tx *Tx) error {
			tx.Record(RunChanged, Cause{Service: "a", Actor: "ann"})
			tx.Record(RunChanged, Cause{Service: "b", Actor: "bob"})
			return nil
		})
	}))
	events, err := env.Events(t.Context(), "b", 0, 10)
	require.NoError(t, err)
	require.Len(t, events, 1)
	require.EqualValues(t, 2, events[0].Number)
	require.Equal(t, "bob", events[0].Actor)
}
