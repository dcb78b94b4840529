// Package remote runs commands on other hosts over SSH. It keeps one connection for each login, checks
// every host's key, and needs only a POSIX shell and tar at the other end.
package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/inventory/internal/operation/place"
)

// Login says how to get to one host. The host's key must be HostKey, or else be in KnownHosts, or else
// have been accepted earlier.
type Login struct {
	Address string // host and port
	User    string
	// Key is a private key, and HostKey a public key or its SHA256 fingerprint.
	Key, HostKey string
	// KnownHosts is the path of a file in OpenSSH's format.
	KnownHosts string
	AcceptNew  bool
	Jump       *Login
}

// identity differs for any two logins that may not share a connection.
func (l *Login) identity() string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %v %s", l.Address, l.User, l.Key, l.HostKey, l.KnownHosts, l.AcceptNew, l.Jump.identity())))
}

const (
	// OpenSSH allows ten sessions on a connection. A step has one, and a second now and then.
	maxSteps = 8
	idleTime = time.Minute
	// A host is given up when it does not answer within pingInterval.
	pingInterval     = 20 * time.Second
	handshakeTimeout = 30 * time.Second
	// bootPatience is how long a host may refuse connections, as one does that has just been made.
	bootPatience = 30 * time.Second
)

// Pool keeps the connections.
type Pool struct {
	trust       trust
	deniedPorts []int

	mu    sync.Mutex
	hosts map[string]*host
}

// NewPool keeps the host keys that it accepts in the file learned.
func NewPool(learned string, deniedPorts []int) *Pool {
	return &Pool{trust: trust{learned: learned}, deniedPorts: deniedPorts, hosts: map[string]*host{}}
}

// Close ends every connection, and with them the steps in flight.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range p.hosts {
		h.close()
	}
}

// host is a login's connection, made when it is first needed.
type host struct {
	// Guarded by the pool's lock.
	users int
	idle  *time.Timer
	conn  *connection

	dialing chan struct{} // a lock that can be waited for with a context
}

func (h *host) close() {
	if h.conn != nil {
		h.conn.Close()
	}
}

type connection struct {
	*ssh.Client
	hostKey ssh.PublicKey
	slots   chan struct{}
	broken  chan struct{}

	mu     sync.Mutex
	copied map[string]bool // folders of artifacts
}

func (c *connection) alive() bool {
	select {
	case <-c.broken:
		return false
	default:
		return true
	}
}

// session waits its turn where the host limits sessions more tightly than we do.
func (c *connection) session(ctx context.Context) (*ssh.Session, error) {
	for {
		session, err := c.NewSession()
		if refused := (*ssh.OpenChannelError)(nil); !errors.As(err, &refused) {
			return session, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (p *Pool) connect(ctx context.Context, l *Login) (_ *connection, release func(), err error) {
	h, release := p.hold(l.identity())
	select {
	case h.dialing <- struct{}{}:
		defer func() { <-h.dialing }()
	case <-ctx.Done():
		release()
		return nil, nil, context.Cause(ctx)
	}
	if h.conn != nil && h.conn.alive() {
		return h.conn, release, nil
	}
	conn, err := p.dial(ctx, l)
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("ssh %s@%s: %w", l.User, l.Address, err)
	}
	p.mu.Lock()
	h.conn = conn
	p.mu.Unlock()
	return conn, release, nil
}

func (p *Pool) hold(identity string) (h *host, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h = p.hosts[identity]; h == nil {
		h = &host{dialing: make(chan struct{}, 1)}
		h.idle = time.AfterFunc(idleTime, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if h.users == 0 && p.hosts[identity] == h {
				delete(p.hosts, identity)
				h.close()
			}
		})
		p.hosts[identity] = h
	}
	h.users++
	return h, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		h.users--
		h.idle.Reset(idleTime)
	}
}

func (p *Pool) dial(ctx context.Context, l *Login) (*connection, error) {
	signer, err := ssh.ParsePrivateKey([]byte(l.Key))
	if err != nil {
		return nil, fmt.Errorf("the private key cannot be used: %w", err)
	}
	reach, releaseJump := func() (net.Conn, error) { return place.Dial(ctx, l.Address, p.deniedPorts) }, func() {}
	if l.Jump != nil {
		var jump *connection
		if jump, releaseJump, err = p.connect(ctx, l.Jump); err != nil {
			return nil, err
		}
		reach = func() (net.Conn, error) { return jump.DialContext(ctx, "tcp", l.Address) }
	}
	c, err := p.handshake(ctx, l, signer, reach)
	if err != nil {
		releaseJump()
		return nil, err
	}
	go func() {
		_ = c.Wait()
		close(c.broken)
		releaseJump()
	}()
	go c.ping()
	return c, nil
}

func (p *Pool) handshake(ctx context.Context, l *Login, signer ssh.Signer, reach func() (net.Conn, error)) (*connection, error) {
	c := &connection{slots: make(chan struct{}, maxSteps), broken: make(chan struct{}), copied: map[string]bool{}}
	check, err := p.trust.checker(l)
	if err != nil {
		return nil, err
	}
	transport, err := awaitBoot(ctx, reach)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { transport.Close() })()
	conn, channels, requests, err := ssh.NewClientConn(transport, l.Address, &ssh.ClientConfig{
		User: l.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyAlgorithms: check.algorithms(),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if c.hostKey == nil { // it is called again whenever the keys are renewed
				c.hostKey = key
			}
			return check.verify(key)
		},
	})
	if err != nil {
		return nil, err
	}
	c.Client = ssh.NewClient(conn, channels, requests)
	return c, nil
}

func awaitBoot(ctx context.Context, reach func() (net.Conn, error)) (net.Conn, error) {
	for start := time.Now(); ; {
		conn, err := reach()
		var unknownName *net.DNSError
		if err == nil || time.Since(start) > bootPatience || errors.Is(err, place.ErrDeniedPort) || errors.As(err, &unknownName) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(time.Second):
		}
	}
}

// ping closes a connection whose host has vanished, which would else hold its steps until they time out.
func (c *connection) ping() {
	for {
		select {
		case <-c.broken:
			return
		case <-time.After(pingInterval):
		}
		c.answers()
	}
}

// answers asks the host for a sign of life, and gives the connection up if none comes.
func (c *connection) answers() bool {
	defer time.AfterFunc(pingInterval, func() { c.Close() }).Stop()
	if _, _, err := c.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		c.Close()
		<-c.broken
	}
	return c.alive()
}
