package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sealedPrefix starts the name of every property that holds sealed data.
const sealedPrefix = "sealed"

// RotateKey puts a new key first in the key file, and seals again with it all that an older key of
// the file sealed. It returns how many values those were. The older keys stay in the file, since
// backups need them. A read-only file must already have been given its new key.
func (s *Store) RotateKey(ctx context.Context) (resealed int, err error) {
	ctx = withTimeout(ctx, time.Hour)
	// Without the lock, one of two servers that share the file could overwrite the other's new key.
	err = s.transact(ctx, func(t *transaction) error {
		if _, err := t.run(ctx, "MATCH (f:Format {name: 'inventory'}) "+lock("f"), nil); err != nil {
			return err
		}
		return s.keys.add()
	})
	if err != nil {
		return 0, err
	}
	for _, holder := range []sealedHolder{
		{"MATCH (x) WHERE x.env IS NOT NULL", "MATCH (x)", "x.env"},
		{"MATCH (:Instance)-[x:" + uses + "]->() WHERE x.sealed IS NOT NULL", "MATCH ()-[x]->()", "startNode(x).env"},
	} {
		n, err := s.resealAll(ctx, holder)
		if resealed += n; err != nil {
			return resealed, fmt.Errorf("the new key is in use, but not everything is sealed with it yet, so rotate again: %w", err)
		}
	}
	return resealed, nil
}

func (k *Keys) add() error {
	ring, err := k.current()
	if err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(k.path)
	if err != nil {
		return err
	}
	older, err := os.ReadFile(path)
	if err == nil {
		err = unix.Access(path, unix.W_OK)
	}
	if err == nil {
		err = writeKeys(path, older, os.Rename)
	}
	switch readOnly := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS); {
	case err == nil || readOnly && len(ring) > 1:
		return nil
	case readOnly:
		return fmt.Errorf("%s is read-only: put a new key on its first line, then rotate again", k.path)
	default:
		return fmt.Errorf("adding a key: %w", err)
	}
}

// sealedHolder is nodes or relationships, as x: how to find all that may hold sealed data, how to
// find one, and its environment.
type sealedHolder struct{ all, one, env string }

func (s *Store) resealAll(ctx context.Context, holder sealedHolder) (resealed int, err error) {
	const names = "[name IN keys(x) WHERE name STARTS WITH '" + sealedPrefix + "']"
	pieces, err := s.read(ctx, holder.all+" AND size("+names+") > 0"+returnAll("elementId(x)"), nil)
	if err != nil {
		return 0, err
	}
	var found []string
	for _, piece := range pieces {
		found = append(found, piece.texts(0)...)
	}
	for elements := range slices.Chunk(found, 100) {
		rows, err := s.read(ctx, `
			UNWIND $elements AS element `+holder.one+` WHERE elementId(x) = element
			UNWIND `+names+` AS name RETURN element, name, x[name], `+holder.env, params{"elements": elements})
		if err != nil {
			return resealed, err
		}
		changes, err := s.resealRows(rows)
		if err != nil {
			return resealed, err
		}
		if len(changes) == 0 {
			continue
		}
		// What has been written since it was read has the new key already.
		if _, err := s.write(ctx, `
			UNWIND $changes AS change `+holder.one+` WHERE elementId(x) = change.element `+lock("x")+`
			WITH x, change WHERE x[change.name] = change.old
			SET x += change.new`, params{"changes": changes}); err != nil {
			return resealed, err
		}
		resealed += len(changes)
	}
	return resealed, nil
}

func (s *Store) resealRows(rows []row) (changes []params, err error) {
	ring, err := s.keys.current()
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		name, old, env := r.text(1), r.bytes(2), r.text(3)
		if !slices.ContainsFunc(ring[1:], func(key sealingKey) bool { return bytes.HasPrefix(old, key.header) }) {
			continue
		}
		plain, err := s.keys.open(env, old)
		if err != nil {
			return nil, err
		}
		sealed, err := s.keys.seal(env, plain)
		if err != nil {
			return nil, err
		}
		changes = append(changes, params{"element": r.text(0), "name": name, "old": old, "new": params{name: sealed}})
	}
	return changes, nil
}
