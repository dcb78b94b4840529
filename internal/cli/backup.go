package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the inventory to one file, while the server runs or not",
		Long: "Write the inventory, as it is at one moment, to a new file.\n\n" +
			"Secrets and templates stay encrypted, so a restore also needs the key file.",
		Example: "  inventory backup monday.backup\n  inventory backup prod.backup --only prod --neo4j-uri bolt://db:7687",
		Args:    cobra.ExactArgs(1),
	}
	database := addDatabaseFlags(cmd)
	takeSettings(cmd, false)
	environments := cmd.Flags().StringArray("only", nil, "back up only this `environment`, and no tokens; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := os.Stat(database.builtInDir()); database.uri == "" && errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s holds no built-in database: name the server's folder with --data, or its database with --neo4j-uri", database.data)
		}
		var summary *store.Summary
		err := createWhole(args[0], func(file io.Writer) error {
			s, release, err := database.open(cmd.Context(), &store.Config{}, slog.New(slog.NewTextHandler(a.stderr, nil)))
			if err != nil {
				return err
			}
			defer release()
			summary, err = s.Backup(cmd.Context(), file, *environments)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "A restore also needs the server's key file (%s). Keep a copy of it, apart from the backup.\n", database.keyFile())
		return a.printBackup("Backed up", summary)
	}
	return cmd
}

// createWhole makes a file that only its owner can read. It appears whole or not at all, and never
// in place of another.
func createWhole(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: choose another name, or remove it first", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into a new data folder or an empty database",
		Long: "Load a backup into a database that has none of its environments. Nothing is overwritten.\n\n" +
			"The key file of the server that was backed up must be in place first.",
		Example: "  inventory restore monday.backup --data new --key-file old/key\n  inventory restore monday.backup --neo4j-uri bolt://db:7687",
		Args:    cobra.ExactArgs(1),
	}
	database := addDatabaseFlags(cmd)
	takeSettings(cmd, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		archive, err := store.ReadArchive(file)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if err := archive.CheckKeys(database.keyFile()); err != nil {
			return fmt.Errorf("%w\nThe backup is encrypted: copy the key file of the server that it came from to %s, or name it with --key-file", err, database.keyFile())
		}
		s, release, err := database.open(cmd.Context(), &store.Config{}, slog.New(slog.NewTextHandler(a.stderr, nil)))
		if err != nil {
			return err
		}
		defer release()
		if err := s.Restore(cmd.Context(), archive); err != nil {
			return err
		}
		if database.key != "" {
			fmt.Fprintf(a.stderr, "Give the server the same --key-file %s.\n", database.key)
		}
		return a.printBackup("Restored", &archive.Summary)
	}
	return cmd
}

func (a *app) printBackup(done string, s *store.Summary) error {
	if a.json {
		return a.printJSON(s)
	}
	_, err := fmt.Fprintf(a.stdout, "%s the inventory of %s\n  environments: %s\n  services: %d\n  templates: %d\n",
		done, s.Taken.Format(time.RFC3339), strings.Join(s.Environments, ", "), s.Services, s.Templates)
	return err
}
