// Package sandbox runs commands on this machine, through one helper process for each service.
//
// The helper is this same program. Confined, it is the first process of its own user, mount and
// process namespaces, and starts each command from a thread that has given up everything the
// command may not have. A step therefore costs one fork, and what it leaves running stays within
// reach of the service's later steps. The helper outlives the server while such processes run, but
// kills the steps in flight the moment the server's connection closes.
package sandbox

import (
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Policy is what commands may do. Unconfined, only Path and the limits apply.
type Policy struct {
	Unconfined bool
	// Read and Write are files and folders to show, besides the system's and the service's own.
	Read, Write []string
	// Hide are never shown as part of a wider folder.
	Hide []string
	// Path are folders to search for programs: after the system's if confined, else before them.
	Path []string
	// DeniedPorts stay closed to a service that has the network.
	DeniedPorts []int
	// Memory, in bytes, and Processes bound one step with all its children.
	Memory    int64
	Processes int
}

const (
	// An idle helper costs a few megabytes, and a new one some ten milliseconds.
	maxIdle  = 16
	idleTime = 30 * time.Second
)

// Pool keeps the helpers and the work folders of every service.
type Pool struct {
	dir    string
	policy Policy

	mu       sync.Mutex
	services map[string]*service // by folder
	idle     list.List           // of *service, longest idle first
}

// NewPool keeps its files under dir, an absolute path.
func NewPool(dir string, policy Policy) *Pool {
	return &Pool{dir: dir, policy: policy, services: map[string]*service{}}
}

// Open prepares one step. Without network, a confined step has a loopback of the service's own.
func (p *Pool) Open(owner place.Owner, bundle place.Bundle, network bool) (place.Workspace, error) {
	s := p.acquire(p.serviceDir(owner.Environment, owner.Service))
	w, err := s.open(owner.Instance, bundle, network)
	if err != nil {
		p.release(s)
		return nil, err
	}
	return w, nil
}

// Has reports whether a command would find a program, named as exec.LookPath takes it.
func (p Policy) Has(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(p.searchPath()), func(dir string) bool {
		found, err := lookPath(program, dir)
		if err != nil || p.Unconfined {
			return err == nil
		}
		found, err = filepath.EvalSymlinks(found)
		return err == nil && p.shows(found)
	})
}

// RemoveInstance deletes an instance's work folder.
func (p *Pool) RemoveInstance(owner place.Owner) error {
	return removeAll(filepath.Join(p.serviceDir(owner.Environment, owner.Service), instancesDir, place.FolderName(owner.Instance)))
}

// RemoveService ends what a service's confined steps left running, and deletes its folders.
func (p *Pool) RemoveService(environment, name string) error {
	dir := p.serviceDir(environment, name)
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s := p.acquire(dir)
	defer p.release(s)
	return s.remove()
}

// Close lets go of every helper. Steps in flight are killed; what finished steps left running stays.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.services {
		p.drop(s)
	}
}

func (p *Pool) serviceDir(environment, name string) string {
	return filepath.Join(p.dir, place.FolderName(environment), place.FolderName(name))
}

func (p *Pool) acquire(dir string) *service {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.services[dir]
	if s == nil {
		s = &service{pool: p, dir: dir}
		p.services[dir] = s
	}
	p.wake(s)
	s.users++
	return s
}

func (p *Pool) release(s *service) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.users--; s.users > 0 {
		return
	}
	resting := p.idle.PushBack(s)
	s.resting = resting
	s.timer = time.AfterFunc(idleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.resting == resting {
			p.drop(s)
		}
	})
	if p.idle.Len() > maxIdle {
		p.drop(p.idle.Front().Value.(*service))
	}
}

func (p *Pool) wake(s *service) {
	if s.resting != nil {
		p.idle.Remove(s.resting)
		s.timer.Stop()
		s.resting = nil
	}
}

func (p *Pool) drop(s *service) {
	p.wake(s)
	if p.services[s.dir] == s {
		delete(p.services, s.dir)
	}
	s.disconnect()
}

func (p Policy) searchPath() string {
	if p.Unconfined {
		return strings.Join(append(slices.Clip(p.Path), systemPath), ":")
	}
	return strings.Join(append([]string{systemPath}, p.Path...), ":")
}

// lookPath is exec.LookPath with a search path of our choosing.
func lookPath(program, searchPath string) (string, error) {
	dirs := filepath.SplitList(searchPath)
	if strings.Contains(program, "/") {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", program)
}

// removeAll also removes folders that a step made read-only.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	_ = fs.WalkDir(parent.FS(), filepath.Base(dir), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = parent.Chmod(path, 0o700) // RemoveAll reports what this could not mend
		}
		return nil
	})
	return os.RemoveAll(dir)
}
