package operation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

// kind is how an artifact is run.
type kind string

const (
	scriptKind        kind = "script"
	functionKind      kind = "function"
	httpKind          kind = "http"
	playbookKind      kind = "ansible"
	moduleKind        kind = "opentofu"
	manifestKind      kind = "kubernetes"
	toolKind          kind = "tool"
	configurationKind kind = "configuration"
)

// kindOf goes by the artifact's type and its ancestors, then by its file. A configured tool comes first.
func (r *Runner) kindOf(a *tosca.Artifact) (kind, Tool, error) {
	if a.Type != nil {
		for _, id := range append([]tosca.TypeID{a.Type.TypeID}, a.Type.Ancestors...) {
			if k, tool := r.kindNamed(id.Name); k != "" {
				return k, tool, nil
			}
		}
	}
	extension := strings.TrimPrefix(path.Ext(a.Path), ".")
	for _, name := range slices.Sorted(maps.Keys(r.settings.Tools)) {
		if tool := r.settings.Tools[name]; slices.Contains(tool.Extensions, extension) {
			return toolKind, tool, nil
		}
	}
	source, isFile := a.Files[a.Path]
	switch {
	case bytes.HasPrefix(bytes.TrimPrefix(source, []byte(byteOrderMark)), []byte("#!")), slices.Contains([]string{"sh", "bash", "py"}, extension):
		return scriptKind, Tool{}, nil
	case extension == "yaml" || extension == "yml":
		return playbookKind, Tool{}, nil
	case extension == "tf" || extension == "tofu" || !isFile && hasModule(a):
		return moduleKind, Tool{}, nil
	}
	return "", Tool{}, errors.New("nothing runs this kind of file: start it with a #! line, give it an artifact type of the profile inventory:1.0, " +
		"or map its type to a tool in the server's --operations file")
}

// kindNamed knows a type by the last part of its name, so that other profiles' types work too.
func (r *Runner) kindNamed(name string) (kind, Tool) {
	if tool, ok := r.settings.Tools[name]; ok {
		return toolKind, tool
	}
	switch strings.ToLower(name[strings.LastIndexAny(name, ".:")+1:]) {
	case "bash", "shell", "python", "script":
		return scriptKind, Tool{}
	case "http":
		return httpKind, Tool{}
	case "ansible", "playbook":
		return playbookKind, Tool{}
	case "opentofu", "terraform":
		return moduleKind, Tool{}
	case "kubernetes":
		return manifestKind, Tool{}
	case "inlineconfiguration":
		return configurationKind, Tool{}
	}
	return "", Tool{}
}

// KeepsState reports whether calls of an implementation use Call.State and Call.SaveState.
func (r *Runner) KeepsState(impl *tosca.Implementation) bool {
	k, _, _ := r.kindOf(impl.Primary)
	return k == moduleKind || k == manifestKind
}

// job is an order in its workspace.
type job struct {
	*order
	place.Workspace
	stdout, stderr io.Writer
	saveState      func([]byte) error
	parseYAML      func([]byte) (tosca.Value, error)
}

// perform returns the outputs that it found, not yet typed, even if the step fails.
func (j *job) perform(ctx context.Context) (tosca.Values, error) {
	defer j.Close()
	if err := j.furnish(); err != nil {
		return nil, err
	}
	switch j.Kind {
	case scriptKind:
		return j.runScript(ctx)
	case functionKind:
		return j.runFunction(ctx)
	case httpKind:
		return j.runExchange(ctx)
	case playbookKind:
		return j.runPlaybook(ctx)
	case moduleKind:
		return j.runModule(ctx)
	case manifestKind:
		return j.runManifest(ctx)
	case toolKind:
		return j.runTool(ctx)
	default:
		return nil, fmt.Errorf("this version cannot run artifacts of the kind %q", j.Kind)
	}
}

const outputsFile = "outputs"

// furnish writes the order's private files, and completes what depends on the place's folders.
func (j *job) furnish() error {
	for name, data := range j.Private {
		if err := j.Write(name, data); err != nil {
			return err
		}
	}
	j.Env = append(j.Env, "TOSCA_OUTPUTS="+j.scratch(outputsFile), "TOSCA_ARTIFACTS="+j.Folders().Artifacts)
	for variable, name := range j.FileVariables {
		j.Env = append(j.Env, variable+"="+j.scratch(name))
	}
	for input, name := range j.ArtifactInputs {
		j.Inputs[input] = tosca.StringValue(path.Join(j.Folders().Artifacts, name))
	}
	return nil
}

func (j *job) scratch(name string) string { return path.Join(j.Folders().Scratch, name) }

// primary returns the path and the content of the primary artifact.
func (j *job) primary() (string, []byte) {
	if source, ok := j.Private[j.Primary]; ok {
		return j.scratch(j.Primary), source
	}
	return path.Join(j.Folders().Artifacts, j.Primary), j.Bundle.Files[j.Primary]
}

// exitError is the failure of a program that ran.
type exitError struct {
	name   string
	status int
}

func (e *exitError) Error() string { return fmt.Sprintf("%s exited with status %d", e.name, e.status) }

func exitStatus(err error) int {
	if exit := (*exitError)(nil); errors.As(err, &exit) {
		return exit.status
	}
	return -1
}

// run runs a program with the order's variables and more. Messages call it by name.
func (j *job) run(ctx context.Context, name string, args, env []string, stdout io.Writer) error {
	status, err := j.Run(ctx, place.Command{Args: args, Env: slices.Concat(env, j.Env), Stdout: stdout, Stderr: j.stderr})
	if err == nil && status != 0 {
		return &exitError{name, status}
	}
	return err
}

// query runs a program for its standard output, which stays out of the log.
func (j *job) query(ctx context.Context, name string, args, env []string) ([]byte, error) {
	var said capture
	if err := j.run(ctx, name, args, env, &said); err != nil {
		return nil, err
	}
	if said.overflowed {
		return nil, fmt.Errorf("%s printed more than %d MB", name, place.MaxFile>>20)
	}
	return said.data, nil
}

// capture keeps what is written to it, up to the size of the largest file.
type capture struct {
	data       []byte
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if c.overflowed = c.overflowed || len(c.data)+len(data) > place.MaxFile; !c.overflowed {
		c.data = append(c.data, data...)
	}
	return len(data), nil
}

// action is what a declarative tool is to do with its artifact.
type action string

const (
	apply   action = "apply"
	destroy action = "destroy"
	diff    action = "diff"
)

func (o *order) action() action {
	if given := text(o.Properties["action"]); given != "" {
		return action(given)
	}
	switch o.Operation {
	case "delete", "remove_target", "remove_source":
		return destroy
	case "check":
		return diff
	default:
		return apply
	}
}

var errDrift = errors.New("drift: what exists differs from what the artifact describes")
