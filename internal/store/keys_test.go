package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
)

func TestNoSecretIsStoredInTheClear(t *testing.T) {
	e := newEstate(t)
	host, _ := e.populate()
	e.assertPopulated()
	stored := strings.Join(e.dump(), "\n")
	events, err := e.Events(t.Context(), "", 0, 100)
	require.NoError(t, err)
	for _, event := range events {
		changes, err := event.Changes()
		require.NoError(t, err)
		stored += marshal(changes)
	}
	assert.NotContains(t, stored, "hunter2")
	assert.NotContains(t, stored, strings.ReplaceAll(fmt.Sprintf("% #x", "hunter2"), " ", ", "), "as dump prints bytes")
	assert.Equal(t, `{"os":"1.10","password":"(secret)","zone":"east"}`, e.node(host)["properties"])
	assert.NotContains(t, e.node(host), "p.password")

	e.commit("pool", topology.Commit{Save: these(e.stored(host))})
	assert.EqualValues(t, 1, e.stored(host).Version, "sealing the same secrets again is no change")
}

func TestAfterARotationTheNewKeyOpensEverything(t *testing.T) {
	e := newEstate(t)
	e.populate()
	path := e.store.keys.path
	neighbour := &estate{TB: t, Env: openWithKeys(t, path).Env(e.name)}
	resealed, err := e.store.RotateKey(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 6, resealed)

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	lines := strings.Fields(string(text))
	require.Len(t, lines, 2)
	require.NoError(t, os.WriteFile(path, []byte("# newest\r\n"+lines[0]+"\r\n"), 0o600))
	neighbour.assertPopulated()

	require.NoError(t, os.WriteFile(path, []byte(lines[1]), 0o600))
	_, err = e.Service(t.Context(), "shop")
	require.ErrorContains(t, err, path+" lacks")
}

func TestSealedDataOpensOnlyWholeAndInItsEnvironment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	keys, err := OpenKeys(path)
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())

	sealed, err := keys.seal("prod", []byte("text"))
	require.NoError(t, err)
	_, err = keys.open("staging", sealed)
	require.ErrorContains(t, err, "damaged")
	_, err = keys.open("prod", sealed[:10])
	require.ErrorContains(t, err, "damaged")

	require.NoError(t, os.WriteFile(path, []byte("\nshort\n"), 0o600))
	_, err = OpenKeys(path)
	require.ErrorContains(t, err, path+":2: a key is 32 bytes")
}
