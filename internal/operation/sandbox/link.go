package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
)

// link is the server's connection to a helper.
type link struct {
	*wire[request]
	scratch       *os.Root
	scratchInside string
	closed        chan struct{}

	stepsMu sync.Mutex
	last    uint64
	steps   map[uint64]*waiter
}

type waiter struct {
	stdout, stderr io.Writer
	end            chan reply
}

// connect joins the service's helper, or starts one.
func connect(dir string, policy Policy) (*link, error) {
	if l, err := dial(dir, policy); err == nil {
		return l, nil
	}
	said, err := startHelper(dir, policy.Unconfined)
	if err != nil {
		return nil, fmt.Errorf("starting the service's helper: %w", err)
	}
	defer said.Close()
	l, err := dial(dir, policy)
	if err != nil {
		_ = said.SetReadDeadline(time.Now().Add(time.Second))
		if text, _ := io.ReadAll(said); len(text) > 0 {
			err = errors.New(strings.TrimSpace(string(text)))
		}
		return nil, fmt.Errorf("starting the service's helper: %w", err)
	}
	return l, nil
}

// socketPath returns a name for the helper's socket that fits a socket address, however deep dir is.
func socketPath(dir string, unconfined bool) (path string, done func(), err error) {
	name := "confined.sock"
	if unconfined {
		name = "unconfined.sock"
	}
	if path = filepath.Join(dir, name); len(path) < 100 {
		return path, func() {}, nil
	}
	short, err := os.MkdirTemp("/tmp", "inventory-")
	if err != nil {
		return "", nil, err
	}
	if err := os.Symlink(dir, filepath.Join(short, "s")); err != nil {
		return "", nil, errors.Join(err, os.Remove(short))
	}
	return filepath.Join(short, "s", name), func() { os.RemoveAll(short) }, nil
}

// startHelper returns the helper's standard error. The socket is listening when it returns.
func startHelper(dir string, unconfined bool) (*os.File, error) {
	path, done, err := socketPath(dir, unconfined)
	if err != nil {
		return nil, err
	}
	defer done()
	_ = os.Remove(path) // left by a helper that has ended
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	said, stderr, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	// The helper mostly waits; more threads would spend the steps' processor time looking for work.
	cmd := &exec.Cmd{Args: []string{helperName, dir}, Env: []string{"GOMAXPROCS=1"}, Dir: "/", Stderr: stderr, ExtraFiles: []*os.File{socket}}
	if unconfined {
		cmd.Args = append(cmd.Args, unconfinedFlag)
	}
	if err = describeHelper(cmd, unconfined); err == nil {
		if err = cmd.Start(); err != nil && !unconfined {
			err = fmt.Errorf("the kernel refuses new namespaces: %w", err)
		}
	}
	if err != nil {
		said.Close()
		return nil, err
	}
	go func() { _ = cmd.Wait() }()
	return said, nil
}

// dial returns once the helper has killed the steps of the server before us.
func dial(dir string, policy Policy) (*link, error) {
	path, done, err := socketPath(dir, policy.Unconfined)
	if err != nil {
		return nil, err
	}
	defer done()
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil, err
	}
	l := &link{wire: newWire[request](conn), closed: make(chan struct{}), steps: map[uint64]*waiter{}}
	var hello greeting
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if err = errors.Join(l.out.Encode(policy), l.in.Decode(&hello), conn.SetDeadline(time.Time{})); err == nil {
		l.scratchInside = hello.ScratchInside
		l.scratch, err = os.OpenRoot(hello.ScratchOutside)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	go l.receive()
	return l, nil
}

func (l *link) receive() {
	defer close(l.closed)
	defer l.close()
	for {
		var r reply
		if l.in.Decode(&r) != nil {
			return
		}
		l.stepsMu.Lock()
		w := l.steps[r.Step]
		if r.Ended {
			delete(l.steps, r.Step)
		}
		l.stepsMu.Unlock()
		switch {
		case w == nil:
		case r.Ended:
			w.end <- r
		case len(r.Stdout) > 0:
			_, _ = w.stdout.Write(r.Stdout)
		default:
			_, _ = w.stderr.Write(r.Stderr)
		}
	}
}

func (l *link) run(ctx context.Context, what launch, stdout, stderr io.Writer) (int, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	w := &waiter{stdout: stdout, stderr: stderr, end: make(chan reply, 1)}
	l.stepsMu.Lock()
	l.last++
	id := l.last
	l.steps[id] = w
	l.stepsMu.Unlock()

	l.send(request{Step: id, Launch: &what})
	defer context.AfterFunc(ctx, func() { l.send(request{Step: id, Stop: true}) })()
	select {
	case end := <-w.end:
		switch {
		case ctx.Err() != nil:
			return end.Status, context.Cause(ctx)
		case end.Failure != "":
			return end.Status, errors.New(end.Failure)
		}
		return end.Status, nil
	case <-l.closed:
		return 0, errors.New("the service's helper process ended while the step ran")
	}
}

func (l *link) broken() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

func (l *link) quit() {
	l.send(request{Quit: true})
	select {
	case <-l.closed:
	case <-time.After(place.Grace):
		l.close()
	}
}

func (l *link) close() {
	l.conn.Close()
	l.scratch.Close()
}
