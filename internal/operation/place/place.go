// Package place says what every place that runs operations offers, so that each kind of artifact
// is written once and runs in any of them.
package place

import (
	"context"
	"io"
	"net"
	"time"
)

// Owner is the instance whose work folder a step uses.
type Owner struct {
	Environment, Service, Instance string
}

// Bundle is the files that a step needs, by slash-separated path. Bundles with one digest have the
// same files, so a place unpacks each once.
type Bundle struct {
	Digest string
	Files  map[string][]byte
}

// Folders are absolute paths, as a command sees them.
type Folders struct {
	// Work belongs to the instance, and lasts as long as it does. Commands start there.
	Work string
	// Artifacts holds the bundle.
	Artifacts string
	// Scratch belongs to the step, and is in memory where the system allows: secrets go here.
	Scratch string
}

// Command is one program to run. Its standard input is empty.
type Command struct {
	Args []string
	// Env is NAME=value entries, added to the place's own few.
	Env            []string
	Stdout, Stderr io.Writer
	// Keep names a scratch file that must not be lost, by a name unique in the service. Should this
	// process die, the command is interrupted instead of killed, and the file waits for Workspace.Kept.
	Keep string
}

// Grace is how long a command has between being asked to end and being killed.
const Grace = 10 * time.Second

// MaxFile is the size of the largest file that Workspace.Read returns.
const MaxFile = 64 << 20

// Workspace is one step's hold on a place. Read may be called while Run is running.
type Workspace interface {
	Folders() Folders
	// Write puts a private file in the scratch folder, for the next Run.
	Write(name string, data []byte) error
	// Read returns a file of the scratch folder; one that does not exist is empty.
	Read(name string) ([]byte, error)
	// Run returns the exit status when the command itself ends, whatever it leaves running. When
	// ctx is done, or this process dies, the command is ended along with its children.
	Run(ctx context.Context, c Command) (status int, err error)
	// Kept returns, once, the file of that name that an earlier step was to keep. Not every place can.
	Kept(name string) []byte
	// Dial makes a TCP connection from the place.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Close removes the scratch folder.
	Close()
}
