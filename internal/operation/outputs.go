package operation

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// collectOutputs takes each output from the first source that has it, and reads no more sources than
// it must. A variable that is only an input passed through counts last.
func (j *job) collectOutputs(stdout []byte) (tosca.Values, error) {
	outputs, err := j.outputsFile()
	if err != nil || j.hasAll(outputs) {
		return outputs, err
	}
	exported, err := j.Read(exportedFile)
	if err != nil {
		return outputs, err
	}
	passed := tosca.Values{}
	for entry := range strings.SplitSeq(string(exported), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		if _, known := outputs[name]; known || !slices.Contains(j.Outputs, name) {
			continue
		}
		if input, ok := j.Inputs[name]; ok && text(input) == value {
			passed[name] = input
		} else {
			outputs[name] = tosca.StringValue(value)
		}
	}
	if !j.hasAll(outputs) {
		maps.Copy(passed, j.printedMap(stdout))
		maps.Copy(passed, outputs)
		return passed, nil
	}
	return outputs, nil
}

func (j *job) hasAll(outputs tosca.Values) bool {
	return !slices.ContainsFunc(j.Outputs, func(name string) bool { return outputs[name].IsAbsent() })
}

// outputsFile reads $TOSCA_OUTPUTS. Its errors quote nothing, since any of it may be secret.
func (j *job) outputsFile() (tosca.Values, error) {
	data, err := j.Read(outputsFile)
	if err != nil {
		return nil, fmt.Errorf("reading $TOSCA_OUTPUTS: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	outputs := tosca.Values{}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		var object tosca.Value
		if err := object.UnmarshalJSON(data); err != nil {
			return nil, fmt.Errorf("$TOSCA_OUTPUTS starts like a JSON object, but: %w", err)
		}
		maps.Copy(outputs, object.Fields())
		return outputs, nil
	}
	for i, line := range strings.Split(string(data), "\n") {
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		if !ok {
			return outputs, fmt.Errorf("line %d of $TOSCA_OUTPUTS is not name=value; write one JSON object for values of several lines", i+1)
		}
		outputs[strings.TrimSpace(name)] = tosca.StringValue(value)
	}
	return outputs, nil
}

// printedMap is standard output if that is one JSON or YAML map, and else nothing.
func (j *job) printedMap(stdout []byte) tosca.Values {
	var printed tosca.Value
	if printed.UnmarshalJSON(stdout) != nil {
		printed, _ = j.parseYAML(stdout) // most output is not meant to be YAML
	}
	return printed.Fields()
}

// acceptOutputs gives the declared outputs their types. One that repeats a secret is secret.
func acceptOutputs(declared map[string]*tosca.Output, raw tosca.Values, secrets []string) (tosca.Values, error) {
	if len(declared) == 0 {
		return nil, nil
	}
	outputs := make(tosca.Values, len(declared))
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		definition := declared[name]
		v, ok := raw[name]
		if !ok {
			if v, _ = definition.Default.Eval(tosca.Context{}); v.IsAbsent() && !definition.Required {
				continue
			} else if v.IsAbsent() || !v.IsKnown() {
				return nil, fmt.Errorf("it did not return its output %s; a script can append %s=VALUE to the file $TOSCA_OUTPUTS", name, name)
			}
		}
		if repeatsSecret(v, secrets) {
			v = v.AsSecret()
		}
		v, err := definition.Convert(v, tosca.Context{})
		if err != nil {
			return nil, fmt.Errorf("its output %s is wrong: %w", name, err)
		}
		outputs[name] = v
	}
	return outputs, nil
}

// shortestTelling is the length below which a secret turns up inside other text by chance.
const shortestTelling = 4

func repeatsSecret(v tosca.Value, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	whole := v.Reveal()
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return whole == secret || len(secret) >= shortestTelling && strings.Contains(whole, secret)
	})
}

// secretOutputs returns the texts that the declared outputs make secret.
func secretOutputs(declared map[string]*tosca.Output, raw tosca.Values) (secrets []string) {
	for name, definition := range declared {
		v, ok := raw[name]
		if !ok || !definition.HoldsSecret() {
			continue
		}
		typed, err := definition.Convert(v, tosca.Context{})
		if err != nil {
			typed = v.AsSecret()
		}
		secrets = append(secrets, typed.Secrets()...)
	}
	return secrets
}
