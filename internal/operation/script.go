package operation

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

const (
	python        = "python3"
	byteOrderMark = "\ufeff"
	exportedFile  = "exported"
)

// cleanScript undoes what an editor on Windows adds, which no shell accepts.
func cleanScript(source []byte) []byte {
	source = bytes.TrimPrefix(source, []byte(byteOrderMark))
	if first, _, _ := bytes.Cut(source, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		return bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n"))
	}
	return source
}

// interpreter is the words of a #! line.
type interpreter []string

func interpreterOf(name string, source []byte) interpreter {
	first, _, _ := bytes.Cut(bytes.TrimPrefix(source, []byte(byteOrderMark)), []byte("\n"))
	if line, ok := bytes.CutPrefix(first, []byte("#!")); ok {
		words := strings.Fields(string(line))
		// We look programs up ourselves, which spares each step the exec of env.
		viaEnv := len(words) > 1 && path.Base(words[0]) == "env"
		switch {
		case viaEnv && words[1] == "-S" && len(words) > 2:
			return words[2:]
		case viaEnv && words[1][0] != '-' && !strings.Contains(words[1], "="):
			return words[1:]
		case len(words) > 0:
			return words
		}
	}
	if path.Ext(name) == ".py" {
		return interpreter{python}
	}
	return interpreter{"bash"}
}

func (i interpreter) program() string { return i[0] }

func (i interpreter) isShell() bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, path.Base(i.program()))
}

func (j *job) runScript(ctx context.Context) (tosca.Values, error) {
	script, source := j.primary()
	return j.runWithInputs(ctx, j.Primary, append(interpreterOf(script, source), script), nil)
}

// savingExports makes a shell script save its environment however it ends: at its last line, by exit,
// or with an EXIT trap of its own. Sourcing it would do the same, but scripts can tell, and many then
// do nothing. Its lines keep their numbers, and no process starts unless an output's variable is set.
func savingExports(name string, source []byte, outputs []string) []byte {
	var anySet string
	for _, output := range outputs {
		if place.IsShellName(output) {
			anySet += "${" + output + "+x}"
		}
	}
	if anySet == "" || !interpreterOf(name, source).isShell() {
		return source
	}
	prelude := `__exports=${TOSCA_OUTPUTS%/*}/` + exportedFile + `; ` +
		`__save() { [ -z "` + anySet + `" ] || /usr/bin/env -0 >|"$__exports" || :; } 2>/dev/null; ` +
		`__exit() { { __status=${1-$?}; set +x; __save; } 2>/dev/null; \exit "$__status"; }; ` +
		`[ -z "${BASH-}" ] || shopt -s expand_aliases; alias exit=__exit; trap __save EXIT; `
	var first []byte
	if bytes.HasPrefix(source, []byte("#!")) {
		first, source, _ = bytes.Cut(source, []byte("\n"))
		prelude = "\n" + prelude
	}
	return slices.Concat(first, []byte(prelude), source, []byte("\n\n__exit\n"))
}

// runWithInputs runs a program that takes its inputs from the environment, and collects its outputs.
func (j *job) runWithInputs(ctx context.Context, name string, args, env []string) (tosca.Values, error) {
	inputs, err := variables("", j.Inputs)
	if err != nil {
		return nil, err
	}
	env = append(env, inputs...)
	if len(j.Outputs) == 0 {
		return nil, j.run(ctx, name, args, env, j.stdout)
	}
	var said capture
	failure := j.run(ctx, name, args, env, io.MultiWriter(&said, j.stdout))
	outputs, err := j.collectOutputs(said.data)
	if failure != nil {
		return outputs, failure
	}
	return outputs, err
}

// variables gives values as NAME=value entries.
func variables(prefix string, values tosca.Values) ([]string, error) {
	env := make([]string, 0, len(values))
	for name, v := range values {
		if v.IsAbsent() {
			continue
		}
		value := text(v)
		if strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return nil, fmt.Errorf("the input %q cannot be an environment variable: its name has a = or its value a zero byte", name)
		}
		env = append(env, prefix+name+"="+value)
	}
	return env, nil
}

func (j *job) runTool(ctx context.Context) (tosca.Values, error) {
	const inputsFile = "inputs.json"
	if err := j.Write(inputsFile, tosca.MapValue(j.Inputs).RevealJSON()); err != nil {
		return nil, err
	}
	artifact, _ := j.primary()
	paths := strings.NewReplacer("{artifact}", artifact, "{inputs}", j.scratch(inputsFile), "{scratch}", j.Folders().Scratch, "{work}", j.Folders().Work)
	var args, env []string
	for _, word := range j.Tool.Command {
		args = append(args, paths.Replace(word))
	}
	if j.Tool.InputPrefix != "" {
		var err error
		if env, err = variables(j.Tool.InputPrefix, j.Inputs); err != nil {
			return nil, err
		}
	}
	for name, value := range j.Tool.Env {
		j.Env = append(j.Env, name+"="+paths.Replace(value))
	}
	outputs, err := j.runWithInputs(ctx, path.Base(args[0]), args, env)
	if slices.Contains(j.Tool.Success, exitStatus(err)) {
		return outputs, nil
	}
	return outputs, err
}
