package operation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/inventory/internal/tosca"
)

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
