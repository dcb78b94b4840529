package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/localdb"
	"example.com/inventory/internal/store"
)

// databaseFlags say which database serve, backup and restore work on.
type databaseFlags struct {
	data, uri, name, key string
	builtIn              localdb.Config
}

func addDatabaseFlags(cmd *cobra.Command) *databaseFlags {
	d, flags := &databaseFlags{}, cmd.Flags()
	flags.StringVar(&d.data, "data", defaultDataDir(), "the server's data `folder`")
	flags.StringVar(&d.key, "key-file", "", "the `file` of keys that encrypt secrets (default: key, in the data folder)")
	flags.StringVar(&d.uri, "neo4j-uri", "", "use the Neo4j at this `URI`, with NEO4J_USERNAME and NEO4J_PASSWORD, not the built-in one")
	flags.StringVar(&d.name, "neo4j-database", "neo4j", "the `name` of the database at --neo4j-uri")
	flags.StringVar(&d.builtIn.Lib, "neo4j-lib", "", "run the built-in database from this lib `folder` of a Neo4j 5.26, and download nothing")
	flags.StringVar(&d.builtIn.Heap, "neo4j-heap", "", "the built-in database's most heap, a `size` such as 2g")
	flags.StringVar(&d.builtIn.PageCache, "neo4j-page-cache", "", "the built-in database's most page cache, a `size` such as 2g")
	return d
}

func (d *databaseFlags) keyFile() string { return cmp.Or(d.key, filepath.Join(d.data, "key")) }

func (d *databaseFlags) builtInDir() string { return filepath.Join(d.data, "neo4j") }

// open reaches the database, and starts the built-in one unless another process runs it. It fills in
// where the database is; release closes the store and stops what was started.
func (d *databaseFlags) open(ctx context.Context, cfg *store.Config, log *slog.Logger) (s *store.Store, release func(), err error) {
	access, stop := localdb.Access{URI: d.uri, Username: cmp.Or(os.Getenv("NEO4J_USERNAME"), "neo4j"), Password: os.Getenv("NEO4J_PASSWORD")}, func() {}
	if d.uri != "" {
		cfg.Database = d.name
	} else if access, err = localdb.Running(d.builtInDir()); errors.Is(err, localdb.ErrNotRunning) {
		d.builtIn.Dir, d.builtIn.Log = d.builtInDir(), log
		log.Info("starting the built-in Neo4j")
		db, err := localdb.Start(ctx, d.builtIn)
		if err != nil {
			return nil, nil, err
		}
		access, stop = db.Access, db.Stop
	} else if err != nil {
		return nil, nil, err
	}
	cfg.URI, cfg.Username, cfg.Password = access.URI, access.Username, access.Password
	if s, err = store.Open(ctx, *cfg); err != nil {
		stop()
		return nil, nil, err
	}
	return s, func() { s.Close(); stop() }, nil
}
