package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Archive is a backup that has been read to its end and found whole.
type Archive struct {
	Summary
	file io.ReadSeeker
	// outdated are, by environment and id, the instances that are in the file as they were earlier.
	outdated map[[2]string]bool
	// sealedWith are the headers of the keys that it needs.
	sealedWith map[string]bool
}

// ReadArchive checks a backup. The file must stay open until it has been restored.
func ReadArchive(file io.ReadSeeker) (*Archive, error) {
	a := &Archive{file: file, outdated: map[[2]string]bool{}, sealedWith: map[string]bool{}}
	var err error
	a.BackupHeader, err = readArchive(file, func(e *entry) error {
		a.count(e)
		if e.Outdated != nil {
			for _, id := range e.Outdated.IDs {
				a.outdated[[2]string{e.Outdated.Env, id}] = true
			}
		}
		a.noteKeys(e.Properties)
		for _, out := range e.Edges {
			a.noteKeys(out.Properties)
		}
		return nil
	})
	return a, err
}

func (a *Archive) noteKeys(properties params) {
	for name, value := range properties {
		if sealed, _ := value.([]byte); len(sealed) > headerSize && strings.HasPrefix(name, sealedPrefix) {
			a.sealedWith[string(sealed[:headerSize])] = true
		}
	}
}

// CheckKeys says which key the backup needs and the key file lacks, if any. It makes no file.
func (a *Archive) CheckKeys(keyFile string) error {
	for header := range a.sealedWith {
		ring, err := readKeys(keyFile)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(ring, func(key sealingKey) bool { return bytes.Equal(key.header, []byte(header)) }) {
			return fmt.Errorf("%s lacks the key %x", keyFile, header[1:])
		}
	}
	return nil
}

// current visits the entries that count.
func (a *Archive) current(visit func(*entry) error) error {
	caughtUp := map[string]bool{}
	_, err := readArchive(a.file, func(e *entry) error {
		if e.Outdated != nil {
			caughtUp[e.Outdated.Env] = true
			return nil
		}
		env, _ := e.Properties["env"].(string)
		id, _ := e.Properties["id"].(string)
		if e.Label == "Instance" && !caughtUp[env] && a.outdated[[2]string{env, id}] {
			return nil
		}
		return visit(e)
	})
	return err
}

// Restore adds a backup's environments to the database, which must have none of them. They refuse
// changes until it is done, and a restore that was cut short can be run again.
func (s *Store) Restore(ctx context.Context, a *Archive) error {
	ctx = withTimeout(ctx, time.Hour)
	if err := s.claim(ctx, a.Environments); err != nil {
		return err
	}
	if err := s.purge(ctx, a.Environments); err != nil {
		return err
	}
	r := &restore{store: s, elements: map[string]string{}}
	if err := r.nodes(ctx, a); err != nil {
		return err
	}
	if err := r.edges(ctx, a); err != nil {
		return err
	}
	return s.transact(ctx, func(t *transaction) error {
		_, err := t.run(ctx, "UNWIND $rows AS row MATCH (e:Environment {env: row.env}) SET e = row", params{"rows": append([]params{}, r.environments...)})
		if err != nil {
			return err
		}
		return upgrade(ctx, t, migrations(), a.Format, a.Environments)
	})
}

func (s *Store) claim(ctx context.Context, environments []string) error {
	return s.transact(ctx, func(t *transaction) error {
		rows, err := t.run(ctx, `
			UNWIND $names AS name
			MERGE (e:Environment {env: name}) ON CREATE SET e.events = 0, e.expired = 0
			SET e.restoring = true
			WITH e WHERE e.events > 0 RETURN collect(e.env)`, params{"names": distinct(environments)})
		if err != nil {
			return err
		}
		if taken := rows[0].texts(0); len(taken) > 0 {
			return fmt.Errorf("the database already holds an inventory (%s), and a restore overwrites nothing: restore into a new data folder or an empty database",
				strings.Join(taken, ", "))
		}
		return nil
	})
}

// purge deletes what an earlier restore left of the environments.
func (s *Store) purge(ctx context.Context, environments []string) error {
	_, err := s.write(ctx, `
		MATCH (n:`+strings.Join(labels(), "|")+`) WHERE n.env IN $names AND NOT n:Environment
		CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 2000 ROWS`, params{"names": distinct(environments)})
	return err
}

type restore struct {
	store *Store
	// elements are the new element ids by those in the file.
	elements     map[string]string
	environments []params
}

// batches gathers rows by a label or a relationship type, and writes each batch once it is full.
type batches[T any] struct {
	rows  map[string][]T
	bytes int
	write func(name string, rows []T) error
}

func (b *batches[T]) add(name string, row T, properties params) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		return fmt.Errorf("the backup is damaged: %q is no label or relationship type", name)
	}
	for _, value := range properties {
		switch value := value.(type) {
		case []byte:
			b.bytes += len(value)
		case string:
			b.bytes += len(value)
		}
	}
	if b.rows[name] = append(b.rows[name], row); len(b.rows[name]) >= rowsPerStatement || b.bytes > 16<<20 {
		return b.flush()
	}
	return nil
}

func (b *batches[T]) flush() error {
	for name, rows := range b.rows {
		if err := b.write(name, rows); err != nil {
			return err
		}
	}
	clear(b.rows)
	b.bytes = 0
	return nil
}

func (r *restore) nodes(ctx context.Context, a *Archive) error {
	pending := batches[*entry]{rows: map[string][]*entry{}, write: func(label string, entries []*entry) error { return r.create(ctx, label, entries) }}
	err := a.current(func(e *entry) error {
		switch e.Label {
		case "":
		case "Environment":
			r.environments = append(r.environments, e.Properties)
		default:
			return pending.add(e.Label, e, e.Properties)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return pending.flush()
}

func (r *restore) create(ctx context.Context, label string, entries []*entry) error {
	rows := make([]params, len(entries))
	for n, e := range entries {
		rows[n] = e.Properties
	}
	created, err := r.store.write(ctx, "UNWIND $rows AS row CREATE (n) SET n = row SET n:"+label+" RETURN collect(elementId(n))", params{"rows": rows})
	if isDuplicate(err) && rows[0]["env"] == nil {
		// The database may have some of what belongs to no environment, such as a token, and keeps its own.
		if len(entries) == 1 {
			return nil
		}
		for one := range slices.Chunk(entries, 1) {
			if err := r.create(ctx, label, one); err != nil {
				return err
			}
		}
		return nil
	} else if err != nil {
		return err
	}
	for n, element := range created[0].texts(0) {
		r.elements[entries[n].Element] = element
	}
	return nil
}

func (r *restore) edges(ctx context.Context, a *Archive) error {
	pending := batches[[]any]{rows: map[string][][]any{}, write: func(name string, rows [][]any) error {
		_, err := r.store.write(ctx, "UNWIND $rows AS row "+matchEnds+" CREATE (a)-[r:"+name+"]->(b) SET r = coalesce(row[2], {})", params{"rows": rows})
		return err
	}}
	err := a.current(func(e *entry) error {
		for _, out := range e.Edges {
			if from, to := r.elements[e.Element], r.elements[out.To]; from != "" && to != "" {
				if err := pending.add(out.Type, []any{from, to, out.Properties}, out.Properties); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return pending.flush()
}
