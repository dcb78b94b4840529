package sandbox

import (
	"encoding/gob"
	"net"
	"slices"
	"strings"
	"sync"
)

// A helper may be older than the server that connects to it, so fields are only ever added to these
// messages. The server sends a Policy and reads a greeting; requests and replies follow.

// greeting gives the folder of scratch folders, as the server and as commands reach it.
type greeting struct {
	ScratchOutside, ScratchInside string
}

// request does one thing: it starts a step, asks it to end, or ends the helper.
type request struct {
	Step       uint64
	Launch     *launch
	Stop, Quit bool
}

type launch struct {
	Args, Env []string
	Dir       string
	Network   bool
	// Keep is a path within the folder of scratch folders.
	Keep string
}

// reply is some of a step's output, or its end.
type reply struct {
	Step           uint64
	Stdout, Stderr []byte
	Ended          bool
	Status         int
	Failure        string
}

// wire is one end of a connection. Any goroutine may send; one receives.
type wire[Out any] struct {
	conn net.Conn
	in   *gob.Decoder
	mu   sync.Mutex
	out  *gob.Encoder
}

func newWire[Out any](conn net.Conn) *wire[Out] {
	return &wire[Out]{conn: conn, in: gob.NewDecoder(conn), out: gob.NewEncoder(conn)}
}

// send closes a connection that fails, which is how the receiver learns of it.
func (w *wire[Out]) send(message Out) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out.Encode(message) != nil {
		w.conn.Close()
	}
}

// lastWins drops each entry of an environment whose name comes again.
func lastWins(env []string) []string {
	seen := make(map[string]bool, len(env))
	slices.Reverse(env)
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
