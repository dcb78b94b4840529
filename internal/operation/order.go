package operation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// order is all that carrying a step out takes. It is what an agent is sent, so fields are only added.
type order struct {
	Owner     place.Owner
	Kind      kind
	Tool      Tool
	Operation string
	Action    action
	StepKey   string
	// Target is the id of a relationship's target.
	Target string

	Bundle place.Bundle
	// Private files go to the scratch folder. FileVariables give their paths to the environment.
	Private       map[string][]byte
	FileVariables map[string]string
	// Primary names a file or folder of the bundle, or a private file.
	Primary string

	Inputs, Properties tosca.Values
	// ArtifactInputs are the inputs that stand for a file of the bundle.
	ArtifactInputs map[string]string
	Env            []string
	Outputs        []string
	State          []byte
	// AllOutputs returns the whole of $TOSCA_OUTPUTS as one output, named outputs.
	AllOutputs bool
	// OnHost is set away from the server. Deploy then gives the file of the bundle to put at each path.
	OnHost bool
	Deploy map[string]string
}

const topologyVariable = "TOSCA_TOPOLOGY"

func (r *Runner) order(ctx context.Context, call *Call, log *transcript) (o *order, err error) {
	primary := call.Implementation.Primary
	o = &order{
		Owner:     place.Owner{Environment: call.Environment, Service: call.Service, Instance: call.Instance.ID},
		Operation: call.Operation, StepKey: call.StepKey, Target: call.Target.ID, Primary: primary.Path,
		Inputs: call.Inputs, Properties: call.properties, State: call.State,
		Outputs: slices.Sorted(maps.Keys(call.Outputs)),
		Env:     []string{"TOSCA_INSTANCE=" + call.Instance.Address.String(), "TOSCA_OPERATION=" + call.Operation, "TOSCA_STEP_KEY=" + call.StepKey},
	}
	if call.Target.ID != "" {
		o.Env = append(o.Env, "TOSCA_TARGET="+call.Target.Address.String())
	}
	for name, v := range call.Inputs {
		if !v.IsKnown() {
			return nil, fmt.Errorf("the input %s is not known yet", name)
		}
	}
	if o.Kind, o.Tool, err = r.kindOf(primary); err != nil {
		return nil, fmt.Errorf("%s: %w", primary.Path, err)
	}
	if o.Kind == moduleKind || o.Kind == manifestKind {
		if o.Action, err = actionOf(call); err != nil {
			return nil, err
		}
	}
	if o.Kind == configurationKind {
		err = r.inlineConfiguration(o)
	} else if primary.Digest == "" {
		err = fmt.Errorf("%s did not come with the template", primary.Path)
	}
	if err != nil {
		return nil, err
	}
	o.pack(call)
	if call.function {
		if o.Kind != scriptKind {
			return nil, fmt.Errorf("%s: only a script can implement a function", primary.Path)
		}
		o.Kind = functionKind
		return o, nil
	}
	if err := r.addCredentials(o, call.Grants, log); err != nil {
		return nil, err
	}
	return o, o.addTopology(ctx, call)
}

func (o *order) addPrivate(variable, name string, data []byte) {
	o.Private = with(o.Private, name, data)
	if variable != "" {
		o.FileVariables = with(o.FileVariables, variable, name)
	}
}

func (r *Runner) addCredentials(o *order, grants topology.Grants, log *transcript) error {
	for _, name := range grants.Credentials {
		credential, ok := r.settings.Credentials[name]
		if !ok {
			return unknownCredential(name)
		}
		for variable, value := range credential.Env {
			o.Env = append(o.Env, variable+"="+value)
			log.addCredential(value)
		}
		for variable, file := range credential.Files {
			data, err := os.ReadFile(file)
			if err != nil {
				return fmt.Errorf("the credential %s: %w", name, err)
			}
			o.addPrivate(variable, "credential-"+variable, data)
			log.addCredential(string(data))
		}
	}
	return nil
}

// addTopology gives the file to an artifact that names its variable, or has the property topology.
func (o *order) addTopology(ctx context.Context, call *Call) error {
	named := []byte(topologyVariable)
	if !o.Properties["topology"].IsTrue() && !bytes.Contains(o.Bundle.Files[o.Primary], named) && !bytes.Contains(o.Private[o.Primary], named) {
		return nil
	}
	if call.Topology == nil {
		return errors.New("the topology is not available to this operation")
	}
	t, err := call.Topology(ctx)
	if err != nil {
		return fmt.Errorf("reading the topology: %w", err)
	}
	call.Topology = func(context.Context) (*Topology, error) { return t, nil }
	shown := *t
	if shown.Relationships == nil {
		shown.Relationships = []TopologyRelationship{}
	}
	data, err := json.Marshal(shown)
	o.addPrivate(topologyVariable, "topology.json", data)
	return err
}

// inlineConfiguration makes the order run the text of a SoftwareConfiguration, with its deployment's
// parameters as the inputs. The text is a private file, since it may be secret.
func (r *Runner) inlineConfiguration(o *order) error {
	tool := text(o.Inputs["tool"])
	o.Kind, o.Tool = r.kindNamed(tool)
	if o.Kind != scriptKind && o.Kind != playbookKind && o.Kind != toolKind {
		return fmt.Errorf("the configuration's tool %q is not script, ansible or a tool of the server's --operations file", tool)
	}
	o.Primary = "configuration"
	source := []byte(text(o.Inputs["text"]))
	if o.Kind == scriptKind {
		source = cleanScript(source)
	} else if len(o.Tool.Extensions) > 0 {
		o.Primary += "." + o.Tool.Extensions[0]
	}
	o.addPrivate("", o.Primary, source)
	parameters := tosca.Values{}
	maps.Copy(parameters, o.Inputs["defaults"].Fields())
	maps.Copy(parameters, o.Inputs["parameters"].Fields())
	o.Inputs, o.Outputs, o.AllOutputs = parameters, nil, true
	return nil
}
