package operation

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

//go:embed python/call_function.py
var functionCaller string

// functionTime is short because functions run while a change is being planned.
const functionTime = 30 * time.Second

// Invoke runs a template's own function in the service's sandbox, with no network and no credentials.
func (r *Runner) Invoke(ctx context.Context, environment, service string, f *tosca.Function, args []tosca.Value) (tosca.Value, error) {
	i := slices.IndexFunc(f.Signatures, func(s tosca.Signature) bool {
		_, err := s.Accept(args)
		return s.Implementation != nil && err == nil
	})
	if i < 0 {
		return tosca.Value{}, fmt.Errorf("no signature of $%s with an implementation takes these arguments", f.Name)
	}
	impl := *f.Signatures[i].Implementation
	if impl.Timeout == 0 {
		impl.Timeout = functionTime
	}
	arguments := tosca.ListValue(args...)
	result, err := r.Run(ctx, Call{
		Environment: environment, Service: service, Instance: topology.End{ID: ".functions"}, Implementation: &impl,
		Operation: f.Name[strings.LastIndex(f.Name, ":")+1:], function: true,
		Inputs:  tosca.Values{"arguments": arguments},
		Outputs: map[string]*tosca.Output{"result": {Property: tosca.Property{Type: f.Signatures[i].Result, Required: true}}},
	})
	if err == nil && arguments.IsSecret() {
		return result.Outputs["result"].AsSecret(), nil
	}
	return result.Outputs["result"], err
}

// runFunction calls a Python module's function, or runs any other script with the arguments on its
// command line and takes what it prints.
func (j *job) runFunction(ctx context.Context) (tosca.Values, error) {
	script, source := j.primary()
	args := slices.Clone(interpreterOf(script, source))
	isPython := strings.HasPrefix(path.Base(args[0]), "python")
	if isPython {
		args = append(args, "-B", "-c", functionCaller, j.Operation, j.scratch("arguments.json"))
		if err := j.Write("arguments.json", j.Inputs["arguments"].RevealJSON()); err != nil {
			return nil, err
		}
	}
	args = append(args, script)
	if !isPython {
		for _, argument := range j.Inputs["arguments"].Entries() {
			args = append(args, text(argument))
		}
	}
	printed, err := j.query(ctx, j.Primary, args, nil)
	if err != nil {
		return nil, err
	}
	outputs, err := j.outputsFile()
	if _, ok := outputs["result"]; !ok && err == nil {
		outputs["result"] = tosca.StringValue(strings.TrimRight(string(printed), "\r\n"))
	}
	return outputs, err
}
