package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	helperName     = "inventory-helper"
	unconfinedFlag = "unconfined"
	listenerFD     = 3
)

// Any program that links this package can be its own helper, test binaries included. For every
// other start this is one comparison.
func init() {
	if len(os.Args) > 1 && os.Args[0] == helperName {
		// Initialisation holds the main thread, so it can never become a cell.
		if err := runHelper(os.Args[1], len(os.Args) == 2); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// helper starts and watches one service's commands.
type helper struct {
	dir      string
	confined bool
	scratch  greeting
	null     *os.File
	cells    map[string]*cell
	keeping  bool
	// pipes counts the output pipes that some process still holds open.
	pipes atomic.Int64

	mu        sync.Mutex
	forked    *sync.Cond
	childless bool
	steps     map[int]*step // by process
}

func runHelper(dir string, confined bool) (err error) {
	h := &helper{dir: dir, confined: confined, cells: map[string]*cell{}, childless: true, steps: map[int]*step{}}
	h.forked = sync.NewCond(&h.mu)
	// Caught, not ignored: commands would inherit that. A script's "kill 1" must not end us.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGPIPE)
	syscall.Umask(0o022)
	_ = os.WriteFile("/proc/self/comm", []byte(helperName), 0) // or Linux calls us "exe"
	if h.null, err = os.Open(os.DevNull); err != nil {
		return err
	}
	socket := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	socket.Close()
	if confined {
		h.scratch, err = enterNamespaces(dir)
	} else {
		h.scratch, err = plainScratch()
		defer os.RemoveAll(h.scratch.ScratchInside)
	}
	if err != nil {
		return err
	}
	go h.reap()
	return h.accept(listener.(*net.UnixListener))
}

func plainScratch() (greeting, error) {
	dir, err := os.MkdirTemp("/dev/shm", "inventory-")
	if err != nil {
		dir, err = os.MkdirTemp("", "inventory-")
	}
	return greeting{ScratchOutside: dir, ScratchInside: dir}, err
}

// accept serves one server at a time. Between them it stays only for the sake of running processes,
// and not even for those once the service's folder is deleted, since nothing could stop them then.
func (h *helper) accept(listener *net.UnixListener) error {
	folder, err := os.Open(h.dir)
	if err != nil {
		return err
	}
	for patience := time.Minute; ; patience = time.Second {
		_ = listener.SetDeadline(time.Now().Add(patience))
		conn, err := listener.Accept()
		switch {
		case err == nil:
			if quit := h.serve(conn); quit {
				return nil // the connection closes as we end, which tells the server
			}
			conn.Close()
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		}
		h.mu.Lock()
		unused := h.childless && h.pipes.Load() == 0 && !h.keeping
		h.mu.Unlock()
		var info syscall.Stat_t
		if unused || syscall.Fstat(int(folder.Fd()), &info) == nil && info.Nlink == 0 {
			return nil
		}
	}
}

func (h *helper) serve(conn net.Conn) (quit bool) {
	s := &session{helper: h, wire: newWire[reply](conn), steps: map[uint64]*step{}}
	if s.in.Decode(&s.policy) != nil || s.out.Encode(h.scratch) != nil {
		return false
	}
	done := make(chan struct{})
	go s.enforceLimits(done)
	defer close(done)
	defer func() { h.clearScratch(s.abandon()) }()
	requests := make(chan request, maxBurst)
	go s.receive(requests, done)
	for r := range requests {
		// Those that came together are started together.
		burst := []request{r}
		for len(requests) > 0 && len(burst) < maxBurst {
			burst = append(burst, <-requests)
		}
		s.startAll(burst)
		for _, r := range burst {
			if r.Quit {
				h.endEverything()
				return true
			} else if r.Stop {
				s.stop(r.Step)
			}
		}
	}
	return false
}

const keptPrefix = "kept-"

// clearScratch spares only the files to keep, for whose sake the helper then stays.
func (h *helper) clearScratch(keeping []string) {
	dir := h.scratch.ScratchInside
	if h.confined {
		dir = filepath.Join(h.dir, scratchDir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for _, file := range keeping {
		_ = root.Rename(file, keptPrefix+filepath.Base(file)) // it may never have been written
	}
	h.keeping = false
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), keptPrefix) {
			h.keeping = true
		} else {
			_ = root.RemoveAll(entry.Name()) // it goes with the helper in any case
		}
	}
}

// endEverything asks the processes of the helper's own namespace to end, and kills those that don't.
func (h *helper) endEverything() {
	if !h.confined || os.Getpid() != 1 {
		return
	}
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-1, sig)
		for start := time.Now(); syscall.Kill(-1, 0) == nil && time.Since(start) < 2*time.Second; {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// reap collects every child, and as the first process of a namespace every orphan too.
func (h *helper) reap() {
	h.mu.Lock()
	for {
		for h.childless {
			h.forked.Wait()
		}
		h.mu.Unlock()
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		h.mu.Lock()
		if s := h.steps[pid]; s != nil {
			delete(h.steps, pid)
			s.exited <- status
		}
		h.childless = errors.Is(err, syscall.ECHILD) && len(h.steps) == 0
	}
}

// cell is a thread that starts commands, which inherit its restrictions.
type cell struct{ work chan func() }

// do runs f on the cell's thread or, if there is no cell, where it is called.
func (c *cell) do(f func()) {
	if c == nil {
		f()
		return
	}
	done := make(chan struct{})
	c.work <- func() { f(); close(done) }
	<-done
}

// cell returns nil if commands are not confined.
func (h *helper) cell(policy Policy, network bool) (*cell, error) {
	if !h.confined {
		return nil, nil
	}
	if !network {
		policy.DeniedPorts = nil
	}
	key := fmt.Sprintf("%q %q %q %v %v", policy.Read, policy.Write, policy.Hide, policy.DeniedPorts, network)
	if c := h.cells[key]; c != nil {
		return c, nil
	}
	c := &cell{work: make(chan func())}
	ready := make(chan error)
	go func() {
		err := confineThread(h.dir, policy, network)
		ready <- err
		for err == nil {
			(<-c.work)()
		}
	}()
	if err := <-ready; err != nil {
		return nil, fmt.Errorf("making the sandbox: %w", err)
	}
	h.cells[key] = c
	return c, nil
}
