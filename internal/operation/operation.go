// Package operation runs one artifact: it decides where (beside the server in a sandbox, over SSH, or
// by an agent) and how (as a script, an HTTP call, or through a tool), and returns typed outputs.
//
// The two choices are independent. A Call becomes an order, which holds all that the step needs; each
// kind of artifact carries an order out on a place.Workspace, whichever place gave it. When a step
// runs, and what happens after a failure, is the caller's business.
package operation

import (
	"context"
	"io"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Call is one run of one operation.
type Call struct {
	Environment, Service string
	// Instance is the node, or a relationship's source. Target is set for a relationship only.
	Instance, Target topology.End
	// Hosts are where it may run, nearest first: it runs on the first that has an address or an agent,
	// and else beside the server. The artifact's own host comes before them.
	Hosts []*topology.Instance

	// Operation is the name without its interface, such as "create".
	Operation string
	StepKey   string

	Implementation *tosca.Implementation
	// Context works out the properties of the primary artifact.
	Context tosca.Context
	// Artifacts are the node's own, by name. They travel with a playbook, and to their deploy_path on create.
	Artifacts map[string]*tosca.Artifact
	// Inputs must all be known. One that $get_artifact gave becomes the path of the copy.
	Inputs  tosca.Values
	Outputs map[string]*tosca.Output
	// Secrets are masked besides those among the inputs and properties.
	Secrets []string
	Grants  topology.Grants

	// Topology is called only for an operation that asks for TOSCA_TOPOLOGY.
	Topology func(context.Context) (*Topology, error)
	// State is what SaveState was last given for this node or relationship. It is needed only where
	// KeepsState says so. SaveState may be called at any time during the step, even one that fails or
	// is cancelled; it must store its argument durably and encrypted.
	State     []byte
	SaveState func([]byte) error
	// Log is given whole lines of standard output and error, secrets masked. It may be nil.
	Log io.Writer

	function   bool
	properties tosca.Values
}

// Result is what a step gave.
type Result struct {
	// Outputs has a value of the declared type for each declared output.
	Outputs tosca.Values
	// BesideServer is set, on failure too, if the step may have left files or processes on this machine.
	BesideServer bool
}

// Failure is the error of a step. It holds no secret.
type Failure struct {
	Reason string
	// Stderr is the end of the step's standard error, or of its standard output if it wrote no other.
	Stderr string
	cause  error
}

func (f *Failure) Error() string {
	if f.Stderr == "" {
		return f.Reason
	}
	return f.Reason + "\n" + f.Stderr
}

// Unwrap is the context's error if the step was cancelled or timed out.
func (f *Failure) Unwrap() error { return f.cause }

// Topology is a service as TOSCA_TOPOLOGY shows it. Its JSON form masks secrets.
type Topology struct {
	Environment   string                 `json:"environment"`
	Service       string                 `json:"service"`
	Instances     []TopologyInstance     `json:"instances"`
	Relationships []TopologyRelationship `json:"relationships"`
}

// TopologyInstance is an instance of the service, or one that it uses.
type TopologyInstance struct {
	Address string `json:"address"`
	Node    string `json:"node"`
	Index   int    `json:"index"`
	Type    string `json:"type"`
	State   string `json:"state"`
	// Host is the address of the instance that hosts it.
	Host       string       `json:"host,omitempty"`
	Properties tosca.Values `json:"properties"`
	Attributes tosca.Values `json:"attributes"`
}

// TopologyRelationship joins two instances, by address.
type TopologyRelationship struct {
	Source      string `json:"source"`
	Requirement string `json:"requirement"`
	Type        string `json:"type"`
	Target      string `json:"target"`
}

// unset is true of a value that gives nothing to go by.
func unset(v tosca.Value) bool {
	return v.Kind() == tosca.Absent || v.Kind() == tosca.Null || v.Kind() == tosca.String && v.Reveal() == ""
}

// text is a value's bare text, and empty if it is unset.
func text(v tosca.Value) string {
	if unset(v) {
		return ""
	}
	return v.Reveal()
}
