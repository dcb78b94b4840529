package cli

import (
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/tosca"
)

func TestABackupMovesAnInventoryToAnotherDatabase(t *testing.T) {
	ctx, dir, name := t.Context(), t.TempDir(), "moved-"+rand.Text()
	file, keyFile := filepath.Join(dir, "backup"), filepath.Join(dir, "key")
	external, release, err := dbtest.Open(ctx)
	require.NoError(t, err)
	defer release()
	keys, err := store.OpenKeys(keyFile)
	require.NoError(t, err)
	source, err := store.Open(ctx, store.Config{URI: external.URI, Username: external.Username, Password: external.Password, Keys: keys})
	require.NoError(t, err)
	defer source.Close()
	bundle := store.Bundle{Entry: "a.yaml", Files: map[string][]byte{"a.yaml": []byte("text")}}
	require.NoError(t, source.Env(name).AddTemplate(ctx, "ann", &tosca.Template{Digest: "digest"}, bundle))
	t.Setenv("NEO4J_USERNAME", external.Username)
	t.Setenv("NEO4J_PASSWORD", external.Password)
	expect := func(wanted int, text string, args ...string) {
		t.Helper()
		status, stdout, stderr := invoke(t, args...)
		assert.Equal(t, wanted, status, stderr)
		assert.Contains(t, stdout+stderr, text)
	}

	target := &databaseFlags{data: filepath.Join(dir, "new")}
	expect(exitFailed, "holds no built-in database", "backup", file, "--data", target.data)
	expect(exitFailed, "no environment named", "backup", file, "--only", "absent-"+name, "--neo4j-uri", external.URI)
	expect(exitDone, `"templates": 1`, "backup", file, "--only", name, "--neo4j-uri", external.URI, "--json")
	expect(exitFailed, "exists already", "backup", file, "--neo4j-uri", external.URI)
	expect(exitFailed, "copy the key file", "restore", file, "--data", target.data)
	expect(exitFailed, "overwrites nothing", "restore", file, "--key-file", keyFile, "--neo4j-uri", external.URI)

	moved, stop, err := target.open(ctx, &store.Config{Keys: keys}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer stop()
	expect(exitDone, name, "restore", file, "--data", target.data, "--key-file", keyFile)
	restored, err := moved.Env(name).Bundle(ctx, "digest")
	require.NoError(t, err)
	assert.Equal(t, &bundle, restored)
}
