package operation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/inventory/internal/operation/sandbox"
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

// Settings are the tools and credentials that a server offers.
type Settings struct {
	// Tools are by the name of the artifact type that they run.
	Tools       map[string]Tool       `json:"tools"`
	Credentials map[string]Credential `json:"credentials"`
}

// Tool runs the artifacts of one type.
type Tool struct {
	// Command and Env may hold the paths {artifact}, {inputs} (a JSON file), {work} and {scratch}.
	Command []string `json:"command"`
	// Extensions claim the files that have no type.
	Extensions []string `json:"extensions"`
	// Success lists the exit statuses that mean success besides zero.
	Success []int `json:"success"`
	// InputPrefix gives each input a second environment variable, such as FACTER_port.
	InputPrefix string            `json:"input_prefix"`
	Env         map[string]string `json:"env"`
}

// Credential is what a service gets when it is granted the name. Files are read at each use.
type Credential struct {
	Env map[string]string `json:"env"`
	// Files are copied for the step; each variable holds the path of its copy.
	Files map[string]string `json:"files"`
	SSH   *SSHCredential    `json:"ssh"`
}

// SSHCredential logs in to hosts.
type SSHCredential struct {
	User       string `json:"user"`
	KeyFile    string `json:"key_file"`
	KnownHosts string `json:"known_hosts"`
	// AcceptNew trusts a host's key the first time it is seen, and holds the host to it afterwards.
	AcceptNew bool `json:"accept_new"`
}

func readSettings(path string, parse func([]byte) (tosca.Value, error)) (s Settings, err error) {
	if path == "" {
		return s, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	if err := decodeYAML(data, parse, &s); err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	for name, tool := range s.Tools {
		if len(tool.Command) == 0 {
			return s, fmt.Errorf("%s: the tool %s has no command", path, name)
		}
	}
	for name, c := range s.Credentials {
		for _, file := range c.paths() {
			if _, err := os.Stat(file); err != nil || !filepath.IsAbs(file) {
				return s, fmt.Errorf("%s: the credential %s names %s, which is not the absolute path of a file", path, name, file)
			}
		}
	}
	return s, nil
}

func decodeYAML[T any](data []byte, parse func([]byte) (tosca.Value, error), into *T) error {
	v, err := parse(data)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(v.RevealJSON()))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong := (*json.UnmarshalTypeError)(nil); errors.As(err, &wrong) {
		return fmt.Errorf("%s cannot be a %s; it must be %s", cmp.Or(wrong.Field, "the file"), wrong.Value, wrong.Type)
	}
	return err
}

func (c Credential) paths() []string {
	var paths []string
	for _, path := range c.Files {
		paths = append(paths, path)
	}
	if c.SSH != nil {
		paths = append(paths, c.SSH.KeyFile, c.SSH.KnownHosts)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// policy turns the configuration into the sandbox's terms.
func (c Config) policy(settings Settings) (p sandbox.Policy, err error) {
	p = sandbox.Policy{Unconfined: c.Unconfined, DeniedPorts: c.DatabasePorts, Memory: c.Limits.Memory, Processes: c.Limits.Processes}
	if c.Unconfined {
		p.Path = filepath.SplitList(os.Getenv("PATH"))
		return p, nil
	}
	if p.Write, err = c.shownFolders("--sandbox-write", c.SandboxWrite); err != nil {
		return p, err
	}
	if p.Read, err = c.shownFolders("--sandbox-read", c.SandboxRead); err != nil {
		return p, err
	}
	home, _ := os.UserHomeDir()
	private := append([]string{c.DataDir, c.SettingsFile, home}, c.Private...)
	for _, credential := range settings.Credentials {
		private = append(private, credential.paths()...)
	}
	for _, path := range private {
		if absolute, err := filepath.Abs(path); path != "" && err == nil {
			p.Hide = append(p.Hide, absolute)
		}
	}
	p.Hide = append(p.Hide, sandbox.PrivateSystemFiles()...)
	programs := []string{python, ansiblePlaybook, "tofu", "terraform", kubectl}
	for _, tool := range settings.Tools {
		programs = append(programs, tool.Command[0])
	}
	slices.Sort(p.Hide)
	slices.Sort(programs)
	for _, program := range programs {
		showTool(&p, program)
	}
	return p, nil
}

func (c Config) shownFolders(flag string, given []string) (folders []string, err error) {
	for _, folder := range given {
		if folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(folder)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; create it first", flag, err)
		}
		if resolved == "/" || resolved == c.DataDir {
			return nil, fmt.Errorf("%s %s would open the server to its operations; name a narrower folder", flag, folder)
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// showTool lets the sandbox see a program that is on the server's PATH but not in a system folder:
// the file, or all of the Python or conda environment that it is part of.
func showTool(p *sandbox.Policy, program string) {
	if p.Has(program) {
		return
	}
	found, err := exec.LookPath(program)
	if err != nil || !filepath.IsAbs(found) {
		return
	}
	p.Path = append(p.Path, filepath.Dir(found))
	p.Read = append(p.Read, found)
	if resolved, err := filepath.EvalSymlinks(found); err == nil {
		prefix := filepath.Dir(filepath.Dir(resolved))
		for _, sign := range []string{"pyvenv.cfg", "conda-meta"} {
			if _, err := os.Stat(filepath.Join(prefix, sign)); err == nil && !slices.Contains(p.Hide, prefix) {
				p.Read = append(p.Read, prefix)
			}
		}
	}
}
