package remote

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
)

// prepare makes the work folder $1 and a scratch folder, and prints where they are.
const prepare = `set -e
umask 077
mkdir -p "$HOME/$1"
scratch=$(mktemp -d /dev/shm/inventory-XXXXXXXXXX 2>/dev/null || mktemp -d)
printf '\n%s\n%s\n' "$HOME" "$scratch"`

// unpack puts the archive on its input at $1, whole or not at all.
const unpack = `set -e
mkdir -p "${1%/*}"
new=$(mktemp -d "$1.XXXXXX")
tar -xmof - -C "$new"
chmod 755 "$new"
[ -d "$1" ] || mv "$new" "$1"
rm -rf "$new"`

// Open prepares one step on a host. Its folders are under .inventory in the user's home.
func (p *Pool) Open(ctx context.Context, l *Login, owner place.Owner, bundle place.Bundle) (w place.Workspace, err error) {
	// A host that was restarted since the last step has left us a connection that only looks alive.
	for range 2 {
		c, release, failure := p.connect(ctx, l)
		if failure != nil {
			return nil, failure
		}
		if w, err = c.open(ctx, release, owner, bundle); err == nil {
			return w, nil
		} else if c.answers() {
			break
		}
	}
	return nil, fmt.Errorf("preparing the step on %s: %w", l.Address, err)
}

func (c *connection) open(ctx context.Context, release func(), owner place.Owner, bundle place.Bundle) (place.Workspace, error) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
	w := &workspace{connection: c, release: func() { <-c.slots; release() }, unsent: map[string][]byte{}}
	if err := w.prepare(ctx, owner, bundle); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

type workspace struct {
	connection *connection
	release    func()
	folders    place.Folders

	mu     sync.Mutex
	unsent map[string][]byte
}

func (w *workspace) prepare(ctx context.Context, owner place.Owner, bundle place.Bundle) error {
	service := path.Join(".inventory", place.FolderName(owner.Environment), place.FolderName(owner.Service))
	work := path.Join(service, "instances", place.FolderName(owner.Instance))
	said, err := w.connection.shell(ctx, nil, prepare, work)
	if err != nil {
		return err
	}
	// The user's own start-up files may have printed something first.
	lines := strings.Split(strings.TrimSpace(string(said)), "\n")
	if len(lines) < 2 || !path.IsAbs(lines[len(lines)-1]) {
		return fmt.Errorf("the user's shell is not a POSIX shell: it said %q", said)
	}
	home := lines[len(lines)-2]
	w.folders = place.Folders{Work: path.Join(home, work), Artifacts: path.Join(home, service, "artifacts", bundle.Digest), Scratch: lines[len(lines)-1]}
	return w.connection.copyOnce(ctx, w.folders.Artifacts, bundle)
}

func (c *connection) copyOnce(ctx context.Context, dir string, bundle place.Bundle) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copied[dir] {
		return nil
	}
	_, err := c.shell(ctx, nil, `[ -d "$1" ]`, dir)
	if err != nil {
		_, err = c.shell(ctx, archive(bundle.Files, 0o755), unpack, dir)
	}
	c.copied[dir] = err == nil
	return err
}

func archive(files map[string][]byte, mode int64) []byte {
	var data bytes.Buffer
	out := tar.NewWriter(&data)
	for name, content := range files {
		// Writing to memory cannot fail, and the host's tar reports a bad archive.
		_ = out.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content)), Format: tar.FormatGNU})
		_, _ = out.Write(content)
	}
	out.Close()
	return data.Bytes()
}

// shellCommand is read by the user's login shell, whichever that is.
func shellCommand(script string, args ...string) string {
	command := "exec sh -c " + place.Quote(strings.ReplaceAll(script, "\n", "; ")) + " sh"
	for _, arg := range args {
		command += " " + place.Quote(arg)
	}
	return command
}

// shell runs a short script of our own, one command to a line, and returns what it printed.
func (c *connection) shell(ctx context.Context, input []byte, script string, args ...string) ([]byte, error) {
	session, err := c.session(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { session.Close() })()
	var stdout, stderr boundedBuffer
	session.Stdin, session.Stdout, session.Stderr = bytes.NewReader(input), &stdout, &stderr
	if err := session.Run(shellCommand(script, args...)); err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.data))
	}
	return stdout.data, nil
}

type boundedBuffer struct{ data []byte }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > place.MaxFile {
		return 0, fmt.Errorf("more than %d MB", place.MaxFile>>20)
	}
	b.data = append(b.data, data...)
	return len(data), nil
}

func (w *workspace) Folders() place.Folders { return w.folders }

func (w *workspace) Write(name string, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsent[name] = data
	return nil
}

// flush sends the files written since the last command.
func (w *workspace) flush(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.connection.shell(ctx, archive(w.unsent, 0o600), `tar -xmof - -C "$1"`, w.folders.Scratch)
	clear(w.unsent)
	return err
}

// choreTimeout bounds what must be done even for a step that was cancelled.
const choreTimeout = time.Minute

func (w *workspace) Read(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
	defer cancel()
	mark := path.Base(w.folders.Scratch)
	said, err := w.connection.shell(ctx, nil, `printf %s "$2"; [ ! -f "$1" ] || cat "$1"`, path.Join(w.folders.Scratch, name), mark)
	if err != nil {
		return nil, err
	}
	if _, content, ok := bytes.Cut(said, []byte(mark)); ok {
		return content, nil
	}
	return nil, errors.New("the host did not send the file")
}

func (w *workspace) Kept(string) []byte { return nil }

func (w *workspace) Dial(ctx context.Context, address string) (net.Conn, error) {
	return w.connection.DialContext(ctx, "tcp", address)
}

func (w *workspace) Close() {
	defer w.release()
	if w.folders.Scratch != "" {
		ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
		defer cancel()
		// If the connection is lost, the step's watchdog cleans up.
		_, _ = w.connection.shell(ctx, nil, `rm -rf "$1"`, w.folders.Scratch)
	}
}
