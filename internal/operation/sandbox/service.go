package sandbox

import (
	"bytes"
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"example.com/inventory/internal/operation/place"
)

// The entries of a service's folder. Commands see only the first two, the second read-only.
const (
	instancesDir = "instances"
	artifactsDir = "artifacts"
	scratchDir   = "scratch"
	rootDir      = "root"
)

// service is the server's side of one service's helper and folders.
type service struct {
	pool *Pool
	dir  string

	// Guarded by the pool's lock.
	users   int
	resting *list.Element
	timer   *time.Timer

	mu       sync.Mutex
	link     *link
	unpacked map[string]bool
}

func (s *service) open(instance string, bundle place.Bundle, network bool) (*workspace, error) {
	artifacts := filepath.Join(s.dir, artifactsDir, bundle.Digest)
	l, err := s.prepare(artifacts, bundle)
	if err != nil {
		return nil, err
	}
	w := &workspace{service: s, link: l, network: network, name: rand.Text()[:12]}
	w.folders = place.Folders{
		Work:      filepath.Join(s.dir, instancesDir, place.FolderName(instance)),
		Artifacts: artifacts,
		Scratch:   filepath.Join(l.scratchInside, w.name),
	}
	if err := os.Mkdir(w.folders.Work, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return w, l.scratch.Mkdir(w.name, 0o700)
}

func (s *service) prepare(artifacts string, bundle place.Bundle) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || s.link.broken() {
		for _, name := range []string{instancesDir, artifactsDir, scratchDir, rootDir} {
			if err := os.MkdirAll(filepath.Join(s.dir, name), 0o700); err != nil {
				return nil, err
			}
		}
		l, err := connect(s.dir, s.pool.policy)
		if err != nil {
			return nil, err
		}
		s.link, s.unpacked = l, map[string]bool{}
	}
	if !s.unpacked[bundle.Digest] {
		if err := unpack(artifacts, bundle); err != nil {
			return nil, fmt.Errorf("unpacking the artifacts: %w", err)
		}
		s.unpacked[bundle.Digest] = true
	}
	return s.link, nil
}

// unpack leaves alone the files that are right already, since a process may be running them.
func unpack(dir string, bundle place.Bundle) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, data := range bundle.Files {
		if old, err := root.ReadFile(name); err == nil && bytes.Equal(old, data) {
			continue
		}
		if err := writeFile(root, name, data, 0o755); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, name string, data []byte, mode os.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	// Without O_NONBLOCK, a pipe put there by a step would hold us for ever.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (s *service) disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil {
		s.link.close()
		s.link = nil
	}
}

func (s *service) remove() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || s.link.broken() {
		s.link, _ = dial(s.dir, s.pool.policy) // no helper, nothing to end
	}
	if s.link != nil {
		s.link.quit()
		s.link = nil
	}
	return removeAll(s.dir)
}

// workspace is a place.Workspace on this machine.
type workspace struct {
	service *service
	link    *link
	network bool
	name    string // of the scratch folder
	folders place.Folders
}

func (w *workspace) Folders() place.Folders { return w.folders }

func (w *workspace) Write(name string, data []byte) error {
	return writeFile(w.link.scratch, path.Join(w.name, name), data, 0o600)
}

func (w *workspace) Read(name string) ([]byte, error) { return w.read(path.Join(w.name, name)) }

func (w *workspace) Kept(name string) []byte {
	name = keptPrefix + name
	data, _ := w.read(name)
	_ = w.link.scratch.Remove(name)
	return data
}

func (w *workspace) read(name string) ([]byte, error) {
	file, err := w.link.scratch.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > place.MaxFile {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MB", path.Base(name), place.MaxFile>>20)
	}
	return io.ReadAll(io.LimitReader(file, place.MaxFile))
}

func (w *workspace) Run(ctx context.Context, c place.Command) (int, error) {
	env := make([]string, 0, len(c.Env)+3)
	env = append(env, "PATH="+w.service.pool.policy.searchPath(), "HOME="+w.folders.Work, "LANG=C.UTF-8")
	l := launch{Args: c.Args, Env: lastWins(append(env, c.Env...)), Dir: w.folders.Work, Network: w.network}
	if c.Keep != "" {
		l.Keep = path.Join(w.name, c.Keep)
	}
	return w.link.run(ctx, l, c.Stdout, c.Stderr)
}

func (w *workspace) Dial(ctx context.Context, address string) (net.Conn, error) {
	return place.Dial(ctx, address, w.service.pool.policy.DeniedPorts)
}

func (w *workspace) Close() {
	_ = w.link.scratch.RemoveAll(w.name) // the helper clears what is left when the link closes
	w.service.pool.release(w.service)
}
