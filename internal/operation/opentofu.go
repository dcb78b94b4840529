package operation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

const stateInterval = time.Second

// prepareModule copies the bundle, $1, to $2 in the work folder, where the tool keeps its providers and its
// lock file from one step to the next. The configuration of an earlier version goes first.
const prepareModule = `set -e
mkdir -p "$2"
find "$2" -name .terraform -prune -o -type f \( -name '*.tf' -o -name '*.tofu' -o -name '*.tf.json' -o -name '*.tofu.json' -o -name '*.tfvars' -o -name '*.tfvars.json' \) -exec rm -f {} +
cp -R "$1/." "$2"
command -v tofu || command -v terraform || { echo 'neither tofu nor terraform is installed' >&2; exit 127; }`

func hasModule(a *tosca.Artifact) bool {
	for name := range a.Files {
		if path.Dir(name) == a.Path && (path.Ext(name) == ".tf" || path.Ext(name) == ".tofu") {
			return true
		}
	}
	return false
}

// module is a job's OpenTofu or Terraform module, ready in the work folder.
type module struct {
	*job
	program, dir string
}

func (j *job) runModule(ctx context.Context) (tosca.Values, error) {
	if err := j.recoverState(); err != nil {
		return nil, err
	}
	copied := place.FolderName(strings.TrimSuffix("module-"+j.Target, "-"))
	program, err := j.query(ctx, "preparing the module", []string{"sh", "-c", prepareModule, "sh", j.Folders().Artifacts, copied}, nil)
	if err != nil {
		return nil, err
	}
	m := &module{job: j, program: strings.TrimSpace(string(program)), dir: path.Join(copied, j.Primary)}
	if _, isFile := j.Bundle.Files[j.Primary]; isFile {
		m.dir = path.Dir(m.dir)
	}
	if err := errors.Join(j.Write(j.stateFile(), j.State), j.Write("inputs.tfvars.json", tosca.MapValue(j.Inputs).RevealJSON())); err != nil {
		return nil, err
	}
	if _, err := j.query(ctx, m.name("init"), m.command("init", "-input=false"), m.env()); err != nil {
		return nil, err
	}
	options := []string{"-input=false", "-compact-warnings", "-state=" + j.scratch(j.stateFile()), "-var-file=" + j.scratch("inputs.tfvars.json")}
	if j.Action == diff {
		err = j.run(ctx, m.name("plan"), m.command("plan", append(options, "-detailed-exitcode")...), m.env(), j.stdout)
		if exitStatus(err) == 2 {
			err = errDrift
		}
	} else {
		err = m.keepingState(func() error {
			return j.run(ctx, m.name(string(j.Action)), m.command(string(j.Action), append(options, "-auto-approve", "-backup=-")...), m.env(), j.stdout)
		})
	}
	if err != nil || len(j.Outputs) == 0 {
		return nil, err
	}
	return m.outputs(ctx)
}

// stateFile has a name of its own for each node and each relationship.
func (o *order) stateFile() string {
	return place.FolderName(o.Owner.Instance+"-"+o.Target) + ".tfstate"
}

// recoverState takes up the state of an apply during which the server died, if it is the later one.
func (j *job) recoverState() error {
	if j.saveState == nil {
		return errors.New("there is nowhere to keep the module's state")
	}
	var stored, found struct {
		Lineage string
		Serial  int
	}
	kept := j.Kept(j.stateFile())
	_, _ = json.Unmarshal(j.State, &stored), json.Unmarshal(kept, &found) // either may be empty
	if found.Lineage == "" || stored.Lineage != "" && (found.Lineage != stored.Lineage || found.Serial <= stored.Serial) {
		return nil
	}
	j.State = kept
	return j.saveState(kept)
}

func (m *module) name(verb string) string { return path.Base(m.program) + " " + verb }

func (m *module) command(verb string, options ...string) []string {
	return append([]string{m.program, "-chdir=" + m.dir, verb, "-no-color"}, options...)
}

func (m *module) env() []string { return []string{"TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"} }

// keepingState stores the state whenever the tool writes it during a command, and when that has ended in any way.
func (m *module) keepingState(command func() error) error {
	m.keep = m.stateFile()
	defer func() { m.keep = "" }()
	saved := m.State
	save := func() error {
		state, err := m.Read(m.stateFile())
		if err != nil || bytes.Equal(state, saved) || !json.Valid(state) { // it may be half written
			return err
		}
		if err = m.saveState(state); err == nil {
			saved = state
		}
		return err
	}
	ended := make(chan error)
	go func() { ended <- command() }()
	for {
		select {
		case <-time.After(stateInterval):
			_ = save() // the last one counts
		case err := <-ended:
			if lost := save(); lost != nil {
				return errors.Join(err, fmt.Errorf("storing the module's state: %w", lost))
			}
			return err
		}
	}
}

func (m *module) outputs(ctx context.Context) (tosca.Values, error) {
	printed, err := m.query(ctx, m.name("output"), m.command("output", "-json", "-state="+m.scratch(m.stateFile())), m.env())
	if err != nil {
		return nil, err
	}
	var all map[string]struct {
		Sensitive bool
		Value     tosca.Value
	}
	if err := json.Unmarshal(printed, &all); err != nil {
		return nil, fmt.Errorf("reading what %s printed: %w", m.name("output"), err)
	}
	outputs := tosca.Values{}
	for name, output := range all {
		if outputs[name] = output.Value; output.Sensitive {
			outputs[name] = output.Value.AsSecret()
		}
	}
	return outputs, nil
}
