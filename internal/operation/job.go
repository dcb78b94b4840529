package operation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

// job is an order in its workspace.
type job struct {
	*order
	place.Workspace
	stdout, stderr io.Writer
	keep           string // as in place.Command
	saveState      func([]byte) error
	parseYAML      func([]byte) (tosca.Value, error)
}

// perform returns the outputs that it found, not yet typed, even if the step fails.
func (j *job) perform(ctx context.Context) (tosca.Values, error) {
	defer j.Close()
	if err := j.furnish(); err != nil {
		return nil, err
	}
	if err := j.deployArtifacts(ctx); err != nil {
		return nil, err
	}
	outputs, err := j.runPrimary(ctx)
	if err == nil && j.AllOutputs {
		outputs, err = j.outputsFile()
		outputs = tosca.Values{"outputs": tosca.MapValue(outputs)}
	}
	if err == nil && j.OnHost && j.Operation == "delete" {
		// Nothing else will come this way for the instance. A folder left behind fails no step.
		_ = j.run(ctx, "rm", []string{"rm", "-rf", j.Folders().Work}, nil, j.stdout)
	}
	return outputs, err
}

func (j *job) deployArtifacts(ctx context.Context) error {
	if !j.OnHost {
		return nil
	}
	const copyTo = `if [ -d "$1" ]; then mkdir -p "$2" && cp -R "$1/." "$2"; else mkdir -p "$(dirname "${2}x")" && cp "$1" "$2"; fi`
	for _, to := range slices.Sorted(maps.Keys(j.Deploy)) {
		args := []string{"sh", "-c", copyTo, "sh", path.Join(j.Folders().Artifacts, j.Deploy[to]), to}
		if err := j.run(ctx, "copying "+j.Deploy[to]+" to its deploy_path", args, nil, j.stdout); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) runPrimary(ctx context.Context) (tosca.Values, error) {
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
	status, err := j.Run(ctx, place.Command{Args: args, Env: slices.Concat(env, j.Env), Stdout: stdout, Stderr: j.stderr, Keep: j.keep})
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

func actionOf(call *Call) (action, error) {
	switch given := action(text(call.properties["action"])); {
	case given == apply || given == destroy || given == diff:
		return given, nil
	case given != "":
		return "", fmt.Errorf("the artifact's action is %q, not apply, destroy or diff", given)
	}
	switch call.Operation {
	case "delete", "remove_target", "remove_source":
		return destroy, nil
	case "check":
		return diff, nil
	default:
		return apply, nil
	}
}

var errDrift = errors.New("drift: what exists differs from what the artifact describes")
