// Package localdb runs the built-in Neo4j: it fetches the jars, prepares a
// private home folder, and keeps one Java process alive on loopback for as
// long as the calling process lives.
package localdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Config says where the database lives and how large it may grow.
type Config struct {
	// Dir is the database's own folder, usually "neo4j" in the data folder.
	Dir string
	// Lib is the lib folder of an installed Neo4j 5.26. When empty, the jars
	// are fetched through Maven, once for each user.
	Lib string
	// Heap and PageCache are sizes such as "512m" or "4g". Each defaults to a
	// quarter of the machine's memory.
	Heap, PageCache string
	// Port is the Bolt port on loopback; zero picks a free one.
	Port int
	// Log is told of downloads, waits and restarts. It may be nil.
	Log *slog.Logger
}

// Access is what a driver needs to connect.
type Access struct {
	URI      string `json:"uri"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// DB is a running database. It is started again, on the same port, if it ends
// by itself.
type DB struct {
	Access
	// Port is the Bolt port.
	Port int

	stop context.CancelFunc
	done chan struct{}
}

const accessFile = "access.json"

// Start returns once the database answers. ctx bounds the start only: the
// database then runs until Stop, or until this process ends in any way.
func Start(ctx context.Context, cfg Config) (*DB, error) {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	unlock, err := Lock(cfg.Dir)
	if err != nil {
		return nil, err
	}
	h, err := prepareHome(ctx, cfg)
	if err != nil {
		unlock()
		return nil, err
	}
	p, err := h.firstLaunch(ctx)
	if err != nil {
		unlock()
		return nil, err
	}
	life, stop := context.WithCancel(context.Background())
	db := &DB{Access: h.access(), Port: h.Port, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(db.done)
		defer unlock()
		h.supervise(life, p)
	}()
	return db, nil
}

// Stop shuts the database down cleanly and waits until it has ended.
func (db *DB) Stop() {
	db.stop()
	<-db.done
}

// ErrNotRunning is returned by Running when no process serves the folder.
var ErrNotRunning = errors.New("the built-in database is not running")

// Running returns the access to the database that another process runs in dir.
func Running(dir string) (Access, error) {
	var access Access
	text, err := os.ReadFile(filepath.Join(dir, accessFile))
	if errors.Is(err, os.ErrNotExist) {
		return access, ErrNotRunning
	} else if err != nil {
		return access, err
	}
	if unlock, err := Lock(dir); err == nil {
		unlock()
		return access, ErrNotRunning
	}
	return access, json.Unmarshal(text, &access)
}

// firstLaunch keeps the port of the last start while that is free. A process that an operation left
// running is kept from the database by the port's number, and outlives a restart.
func (h *home) firstLaunch(ctx context.Context) (p *process, err error) {
	if h.Port != 0 {
		return h.launch(ctx)
	}
	last, _ := os.ReadFile(h.path("port"))
	h.Port, _ = strconv.Atoi(string(last))
	for range 3 {
		if h.Port == 0 {
			if h.Port, err = freePort(); err != nil {
				return nil, err
			}
		}
		if err := writeFile(h.path("port"), strconv.Itoa(h.Port)); err != nil {
			return nil, err
		}
		if p, err = h.launch(ctx); !errors.Is(err, errPortInUse) {
			break
		}
		h.Port = 0
	}
	return p, err
}

func (h *home) supervise(ctx context.Context, p *process) {
	defer os.Remove(h.path(accessFile))
	for {
		select {
		case <-ctx.Done():
			p.stop()
			return
		case <-p.ended:
			p.stop()
			h.Log.Error("the built-in database ended; starting it again", "cause", h.failure())
		}
		if p = h.relaunch(ctx); p == nil {
			return
		}
	}
}

// relaunch tries until the database is up, or returns nil once ctx is done.
func (h *home) relaunch(ctx context.Context) *process {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		p, err := h.launch(ctx)
		if err == nil || ctx.Err() != nil {
			return p
		}
		h.Log.Error("the built-in database did not start", "error", err, "retry_in", pause)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (h *home) address() string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(h.Port))
}

func (h *home) access() Access {
	return Access{URI: "bolt://" + h.address(), Username: "neo4j", Password: h.password}
}

func freePort() (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("finding a port for the built-in database: %w", err)
	}
	defer l.Close()
	return int(l.Addr().(*net.TCPAddr).AddrPort().Port()), nil
}
