package localdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// watchdog becomes the command given as its arguments, and leaves beside it a
// subshell that ends their process group once the pipe on descriptor 3 closes.
// The kernel closes that pipe however we end. Descriptor 4, the lock that says
// the database runs, stays with Java alone.
const watchdog = `(
	trap '' TERM
	read -r _ <&3
	kill -TERM 0
	n=0
	while kill -0 $$ && [ $((n += 1)) -le 600 ]; do sleep 0.1; done
	kill -KILL 0
) 4>&- >/dev/null 2>&1 &
exec "$@" 3<&-`

const (
	consoleLog = "console.log"
	// orphanPatience is how long an earlier database gets to finish its
	// checkpoint. Killing it loses nothing, but makes the next start recover.
	orphanPatience = 20 * time.Second
	pollInterval   = 20 * time.Millisecond
)

var errPortInUse = errors.New("the built-in database's port is in use")

// process is one life of the Java process.
type process struct {
	lifeline *os.File
	ended    chan struct{}
}

func (p *process) stop() {
	p.lifeline.Close()
	<-p.ended
}

func (h *home) launch(ctx context.Context) (*process, error) {
	running, err := h.outliveOrphan(ctx)
	if err != nil {
		return nil, err
	}
	defer running.Close()
	probe, err := net.Listen("tcp", h.address()) // seconds sooner than Java would tell
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errPortInUse, err)
	}
	probe.Close()
	if err := h.writeSettings(); err != nil {
		return nil, err
	}
	p, err := h.spawn(running)
	if err != nil {
		return nil, fmt.Errorf("starting the built-in database: %w", err)
	}
	if err = h.awaitStarted(ctx, p); err == nil {
		err = h.publishAccess()
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// outliveOrphan takes the lock that a running database holds, waiting for the
// one that a killed server left behind.
func (h *home) outliveOrphan(ctx context.Context) (*os.File, error) {
	for start, told := time.Now(), false; ; told = true {
		running, orphan, err := claim(h.path("running"))
		if running != nil || err != nil {
			return running, err
		}
		if !told {
			h.Log.Info("waiting for the previous database process to stop", "process", orphan)
		}
		if orphan > 1 && time.Since(start) > orphanPatience {
			_ = syscall.Kill(-orphan, syscall.SIGKILL) // it holds the lock, so the id is still its own
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (h *home) spawn(running *os.File) (*process, error) {
	console, err := os.OpenFile(h.path(consoleLog), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close()
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()

	cmd := exec.Command("/bin/sh", append([]string{"-c", watchdog, "neo4j-watchdog"}, h.serverCommand()...)...)
	cmd.Dir = h.Dir
	cmd.Stdout, cmd.Stderr = console, console
	cmd.ExtraFiles = []*os.File{watched, running}
	// In a session of its own, Ctrl-C reaches only the server, which drains first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, err
	}
	p := &process{lifeline: lifeline, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the console log tells why it ended
		close(p.ended)
	}()
	if err := sign(running, cmd.Process.Pid); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

func (h *home) awaitStarted(ctx context.Context, p *process) error {
	for !strings.Contains(h.console(), " Started.\n") {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.ended:
			if strings.Contains(h.console(), "already in use") {
				return fmt.Errorf("%w: %s", errPortInUse, h.address())
			}
			return fmt.Errorf("the built-in database did not start: %s", h.failure())
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (h *home) publishAccess() error {
	text, err := json.Marshal(h.access())
	if err != nil {
		return err
	}
	return writeFile(h.path(accessFile), string(text))
}

func (h *home) console() string {
	text, _ := os.ReadFile(h.path(consoleLog))
	return string(text)
}

func (h *home) failure() string {
	return fmt.Sprintf("%s (more in %s)", explain(h.console()), h.path(consoleLog))
}
