package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"example.com/inventory/internal/localdb"
)

// daemon is a process of ours that serves HTTP on loopback.
type daemon struct {
	url   string
	cmd   *exec.Cmd
	ended chan struct{}
}

// server is the inventory server that is being timed.
type server struct {
	*daemon
	token string
	// writable is the one folder that its operations may write to.
	writable string
	neo4j    localdb.Access
}

// start starts the server, and connects the floor to the server's own database.
func (b *bench) start() error {
	s := &server{token: rand.Text(), writable: filepath.Join(b.dir, "writable")}
	if err := os.Mkdir(s.writable, 0o755); err != nil {
		return err
	}
	listen, err := freeAddress()
	if err != nil {
		return err
	}
	data := filepath.Join(b.dir, "data")
	cmd := exec.Command(b.binary, "serve", "--data", data, "--listen", listen, "--sandbox-write", s.writable)
	// The server announces itself to its user's clients, which should go on finding their own.
	cmd.Env = append(os.Environ(), "INVENTORY_ADMIN_TOKEN="+s.token, "XDG_CONFIG_HOME="+b.dir)
	s.neo4j = localdb.Access{URI: os.Getenv("NEO4J_URI"), Username: os.Getenv("NEO4J_USERNAME"), Password: os.Getenv("NEO4J_PASSWORD")}
	if s.neo4j.URI != "" {
		cmd.Args = append(cmd.Args, "--neo4j-uri", s.neo4j.URI)
	}
	if s.daemon, err = b.startDaemon(cmd, "http://"+listen, "/readyz"); err != nil {
		return err
	}
	b.server = s
	// As on a first day, the server has its statements planned while the graph is empty.
	if b.rest(); b.wide {
		return nil
	}
	if s.neo4j.URI == "" {
		if s.neo4j, err = localdb.Running(filepath.Join(data, "neo4j")); err != nil {
			return err
		}
	}
	if b.floor, err = connectFloor(b.ctx, s.neo4j); err != nil {
		return err
	}
	return b.warm()
}

// rest leaves the server alone for a few windows.
func (b *bench) rest() {
	select {
	case <-time.After(5 * b.window):
	case <-b.ctx.Done():
	}
}

// warm works for a few windows, since Neo4j is several times slower until Java has compiled it.
func (b *bench) warm() error {
	const size = 1000
	for start := time.Now(); time.Since(start) < 6*b.window; {
		if _, err := b.deployment(files{"service.yaml": replicas(size, "")}, size+1); err != nil {
			return err
		}
		if _, err := b.floor.deploy(size); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) startDaemon(cmd *exec.Cmd, url, readyPath string) (*daemon, error) {
	logFile, err := os.CreateTemp(b.dir, "log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	d := &daemon{url: url, cmd: cmd, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // its log says why
		close(d.ended)
	}()
	if err := d.awaitReady(b.ctx, readyPath); err != nil {
		d.stop()
		said, _ := os.ReadFile(logFile.Name())
		return nil, fmt.Errorf("%s: %w\n%s", cmd.Path, err, said)
	}
	return d, nil
}

func (d *daemon) awaitReady(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if reply, err := http.Get(d.url + path); err == nil {
			reply.Body.Close()
			if reply.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.ended:
			return errors.New("it ended before it was ready")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (d *daemon) stop() {
	_ = d.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	<-d.ended
}

// watch adds the daemon's memory to a trial's figure.
func (d *daemon) watch(t trial) (figure, error) {
	watched := watchMemory(d.cmd.Process.Pid)
	f, err := t()
	f.memory = watched()
	return f, err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}
