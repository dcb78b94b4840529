package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/operation/remote"
	"example.com/inventory/internal/operation/sandbox"
	"example.com/inventory/internal/tosca"
)

// Runner runs operations. Its methods may be called from many goroutines.
type Runner struct {
	config   Config
	settings Settings
	policy   sandbox.Policy
	local    *sandbox.Pool
	remote   *remote.Pool
	agents   *Agents
	// What planning has found to be there is not looked for again.
	foundMu sync.Mutex
	found   map[string]bool
}

// New checks the configuration. It starts no process: a missing sandbox is Check's to report.
func New(config Config) (*Runner, error) {
	config.Limits = config.Limits.orDefaults()
	dir, err := filepath.Abs(config.DataDir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		config.DataDir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	r := &Runner{config: config, agents: newAgents(), found: map[string]bool{}}
	if r.settings, err = readSettings(config.SettingsFile, config.ParseYAML); err != nil {
		return nil, err
	}
	if r.policy, err = config.policy(r.settings); err != nil {
		return nil, err
	}
	r.local = sandbox.NewPool(filepath.Join(config.DataDir, "work"), r.policy)
	r.remote = remote.NewPool(filepath.Join(config.DataDir, "known_hosts"), config.DatabasePorts)
	return r, nil
}

// Close kills the steps in flight. Processes that finished steps left running stay.
func (r *Runner) Close() {
	r.local.Close()
	r.remote.Close()
}

// Agents is where agents ask for their steps.
func (r *Runner) Agents() *Agents { return r.agents }

// HasCredential reports whether a name can be granted.
func (r *Runner) HasCredential(name string) bool {
	_, ok := r.settings.Credentials[name]
	return ok
}

// RemoveInstance deletes the work folder that an instance has beside the server, if any.
func (r *Runner) RemoveInstance(environment, service, id string) error {
	return r.local.RemoveInstance(place.Owner{Environment: environment, Service: service, Instance: id})
}

// RemoveService ends all that a service's steps left running beside the server, and deletes its folders.
func (r *Runner) RemoveService(environment, service string) error {
	return r.local.RemoveService(environment, service)
}

// Run carries a call out, and returns when the operation has ended. Its error is a *Failure.
func (r *Runner) Run(ctx context.Context, call Call) (result Result, err error) {
	limit := cmp.Or(call.Implementation.Timeout, r.config.Limits.Time)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(timeout(limit)) }).Stop()

	if call.properties, err = evaluate(call.Implementation.Primary, call.Context); err != nil {
		return result, &Failure{Reason: err.Error()}
	}
	log := newTranscript(&call, r.config.Limits.Output, cancel)
	var raw tosca.Values
	raw, result.BesideServer, err = r.dispatch(ctx, &call, log)
	if err == nil {
		result.Outputs, err = acceptOutputs(call.Outputs, raw, log.secrets)
	}
	log.finish(secretOutputs(call.Outputs, raw))
	if err == nil && errors.Is(context.Cause(ctx), errOutputLimit) {
		err = context.Cause(ctx)
	}
	if err != nil {
		return Result{BesideServer: result.BesideServer}, log.failure(err, context.Cause(ctx))
	}
	return result, nil
}

func evaluate(a *tosca.Artifact, in tosca.Context) (tosca.Values, error) {
	if len(a.Properties) == 0 {
		return nil, nil
	}
	values := make(tosca.Values, len(a.Properties))
	for name, expr := range a.Properties {
		v, err := expr.Eval(in)
		if err != nil {
			return nil, fmt.Errorf("the property %s of %s: %w", name, a.Path, err)
		} else if !v.IsKnown() {
			return nil, fmt.Errorf("the property %s of %s is not known yet", name, a.Path)
		}
		values.Set(name, v)
	}
	return values, nil
}

type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("timed out after %s; the implementation's timeout sets this limit", time.Duration(t))
}

func (timeout) Unwrap() error { return context.DeadlineExceeded }

// dispatch sends the call's order to its place.
func (r *Runner) dispatch(ctx context.Context, call *Call, log *transcript) (raw tosca.Values, local bool, err error) {
	o, err := r.order(ctx, call, log)
	if err != nil {
		return nil, false, err
	}
	site, err := locate(call)
	if err != nil {
		return nil, false, err
	}
	j := &job{order: o, stdout: log.stdout(), stderr: log.stderr(), saveState: call.SaveState, parseYAML: r.config.ParseYAML}
	o.OnHost = site.agent != "" || site.address != "" && o.Kind != playbookKind
	if site.agent != "" {
		raw, err = r.agents.delegate(ctx, agentKey{call.Environment, site.agent}, j)
		return raw, false, err
	}
	var login *remote.Login
	if site.address != "" {
		if login, err = r.login(site, call.Grants, log); err != nil {
			return nil, false, err
		}
	}
	if o.Kind == playbookKind {
		// Ansible itself runs beside the server, and makes its own connections.
		if err := r.addInventory(ctx, o, call, login, log); err != nil {
			return nil, false, err
		}
		login = nil
	}
	if login != nil {
		j.Workspace, err = r.remote.Open(ctx, login, o.Owner, o.Bundle)
	} else if err = r.checkLocal(o.Kind, call.Grants); err == nil {
		j.Workspace, err = r.local.Open(o.Owner, o.Bundle, call.Grants.Network)
	}
	if err != nil {
		return nil, false, err
	}
	raw, err = j.perform(ctx)
	return raw, login == nil && o.Kind != httpKind, err
}
