package operation

import (
	"cmp"
	"time"

	"example.com/inventory/internal/tosca"
)

// Config is what the operator decides.
type Config struct {
	// DataDir is the server's data folder. Operations see nothing of it but their own part of "work".
	DataDir string
	// SandboxWrite and SandboxRead are folders that sandboxed operations may use besides their own.
	SandboxWrite, SandboxRead []string
	// Private are more files to keep from operations wherever they lie, such as the server's key.
	Private []string
	// Unconfined runs operations beside the server with no sandbox.
	Unconfined bool
	// DatabasePorts are closed to every operation beside the server.
	DatabasePorts []int
	Limits        Limits
	// SettingsFile names a YAML file of Settings, or is empty.
	SettingsFile string
	// ParseYAML reads one YAML or JSON value.
	ParseYAML func([]byte) (tosca.Value, error)
}

// Limits bound one step. A field left zero takes that of DefaultLimits.
type Limits struct {
	// Time applies where the implementation has no timeout of its own.
	Time time.Duration
	// Memory and Output are in bytes. Memory and Processes apply beside the server.
	Memory, Output int64
	Processes      int
}

// DefaultLimits are well above what real operations need.
func DefaultLimits() Limits {
	return Limits{Time: time.Hour, Memory: 4 << 30, Output: 32 << 20, Processes: 512}
}

func (l Limits) orDefaults() Limits {
	d := DefaultLimits()
	return Limits{cmp.Or(l.Time, d.Time), cmp.Or(l.Memory, d.Memory), cmp.Or(l.Output, d.Output), cmp.Or(l.Processes, d.Processes)}
}
