package store

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

// Keys are the keys in a file, one to a line in base64. The first seals, and any of them opens. The
// file is read again when it changes, so servers that share it follow a rotation.
type Keys struct {
	path string

	mutex sync.Mutex
	read  fs.FileInfo
	ring  []sealingKey
}

type sealingKey struct {
	// header starts all that the key seals: the format, and the start of the key's hash.
	header []byte
	aead   cipher.AEAD
}

const (
	sealFormat = 1
	headerSize = 1 + 4
)

// OpenKeys reads a key file, and first makes one with a new key if there is none.
func OpenKeys(path string) (*Keys, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		// Linking fails if another server has just made the file, whose key then serves both.
		if err := writeKeys(path, nil, os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("making the key file: %w", err)
		}
	}
	keys := &Keys{path: path}
	_, err := keys.current()
	return keys, err
}

// writeKeys puts a whole file in place, with a new key ahead of the older lines.
func writeKeys(path string, older []byte, place func(from, to string) error) error {
	key := make([]byte, chacha20poly1305.KeySize)
	rand.Read(key)
	file, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintf(file, "%s\n%s", base64.StdEncoding.EncodeToString(key), older)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := place(file.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (k *Keys) current() ([]sealingKey, error) {
	if k == nil {
		return nil, errors.New("there is no key file to seal secrets with")
	}
	info, err := os.Stat(k.path)
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.read == nil || !os.SameFile(info, k.read) || info.Size() != k.read.Size() || !info.ModTime().Equal(k.read.ModTime()) {
		ring, err := readKeys(k.path)
		if err != nil {
			return nil, err
		}
		k.ring, k.read = ring, info
	}
	return k.ring, nil
}

func readKeys(path string) (ring []sealingKey, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the key file: %w", err)
	}
	for n, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, badText := base64.StdEncoding.DecodeString(line)
		aead, badSize := chacha20poly1305.NewX(key)
		if badText != nil || badSize != nil {
			return nil, fmt.Errorf("%s:%d: a key is 32 bytes in base64, as `openssl rand -base64 32` prints", path, n+1)
		}
		hash := sha256.Sum256(key)
		ring = append(ring, sealingKey{append([]byte{sealFormat}, hash[:headerSize-1]...), aead})
	}
	if len(ring) == 0 {
		return nil, fmt.Errorf("%s holds no key", path)
	}
	return ring, nil
}

// seal encrypts with XChaCha20-Poly1305. The result opens only in the same environment.
func (k *Keys) seal(env string, plain []byte) ([]byte, error) {
	ring, err := k.current()
	if err != nil {
		return nil, err
	}
	const start = headerSize + chacha20poly1305.NonceSizeX
	sealed := make([]byte, start, start+len(plain)+chacha20poly1305.Overhead)
	copy(sealed, ring[0].header)
	rand.Read(sealed[headerSize:])
	return ring[0].aead.Seal(sealed, sealed[headerSize:], plain, []byte(env)), nil
}

func (k *Keys) open(env string, sealed []byte) ([]byte, error) {
	ring, err := k.current()
	if err != nil {
		return nil, err
	}
	const start = headerSize + chacha20poly1305.NonceSizeX
	if len(sealed) < start {
		return nil, errors.New("a stored secret is damaged")
	}
	for _, key := range ring {
		if bytes.HasPrefix(sealed, key.header) {
			plain, err := key.aead.Open(nil, sealed[headerSize:start], sealed[start:], []byte(env))
			if err != nil {
				return nil, fmt.Errorf("a stored secret is damaged: %w", err)
			}
			return plain, nil
		}
	}
	return nil, fmt.Errorf("stored data was encrypted with key %x, which %s lacks: give this server the key file of the server that wrote it", sealed[1:headerSize], k.path)
}

// seal encrypts. Its result must be stored in a property whose name starts with "sealed", on a node
// or a relationship of this environment, which is where a rotation looks.
func (e *Env) seal(plain []byte) ([]byte, error) { return e.store.keys.seal(e.name, plain) }

func (e *Env) unseal(sealed []byte) ([]byte, error) { return e.store.keys.open(e.name, sealed) }
