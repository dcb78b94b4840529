package orchestrate

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// boltCommit is Bolt's COMMIT message as it is sent: one chunk of two bytes, and the end mark.
const boltCommit = "\x00\x02\xb0\x12\x00\x00"

// fate is what a wire does with a commit.
type fate int

const (
	delivered fate = iota
	// commitLost cuts the connection before Neo4j sees the commit, and replyLost after it has made it.
	commitLost
	replyLost
)

// wire is a loopback proxy between one server and Neo4j, which can lose commits and stand still.
type wire struct {
	listener net.Listener
	// flowing is locked while the wire stands still.
	flowing sync.RWMutex

	mutex       sync.Mutex
	connections []net.Conn
	judge       func() (f fate, forGood bool)
	dead        bool
}

func newWire(tb testing.TB, uri string) *wire {
	database, err := url.Parse(uri)
	require.NoError(tb, err)
	w := &wire{}
	w.listener, err = net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	go func() {
		for client, err := w.listener.Accept(); err == nil; client, err = w.listener.Accept() {
			go w.carry(client, database.Host)
		}
	}()
	return w
}

func (w *wire) uri() string { return "bolt://" + w.listener.Addr().String() }

// onCommit has judge decide the fate of each commit, and whether the wire is dead from then on.
func (w *wire) onCommit(judge func() (f fate, forGood bool)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.judge = judge
}

// pause holds all bytes back, as if the server's process were stopped.
func (w *wire) pause() (resume func()) {
	w.flowing.Lock()
	return w.flowing.Unlock
}

func (w *wire) close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.dead = true
	w.listener.Close()
	for _, c := range w.connections {
		c.Close()
	}
}

func (w *wire) isDead() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.dead
}

func (w *wire) fateOf(sent []byte) fate {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.dead {
		return commitLost
	}
	f := delivered
	if w.judge != nil && bytes.HasSuffix(sent, []byte(boltCommit)) {
		f, w.dead = w.judge()
	}
	return f
}

func (w *wire) carry(client net.Conn, address string) {
	defer client.Close()
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer database.Close()
	w.mutex.Lock()
	w.connections = append(w.connections, client)
	w.mutex.Unlock()

	deaf, replied := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(replied)
		defer client.Close()
		w.pump(database, client, func([]byte) bool {
			select {
			case <-deaf:
				return false
			default:
				return true
			}
		})
	}()
	w.pump(client, database, func(sent []byte) bool {
		f := w.fateOf(sent)
		if f == replyLost {
			close(deaf)
			_, _ = database.Write(sent) // if this fails, the reply is lost all the same
			<-replied
		}
		return f == delivered
	})
}

// pump copies until either end closes, or pass says no.
func (w *wire) pump(from, to net.Conn, pass func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		w.flowing.RLock()
		passed := err == nil && pass(buffer[:n])
		w.flowing.RUnlock()
		if !passed {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
