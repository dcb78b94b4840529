// Package plan compares what a service wants with what is stored, and gives the changes and the
// graph of steps that close the difference. It writes nothing.
//
// Every verb is an edit of what the service wants. The planner finds the nodes that the edit can
// reach, drafts their instances, has the matcher place their requirements, decides what each draft
// needs, and orders the steps.
package plan

import (
	"context"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Catalog gives the templates of one environment. It returns the same pointer for the same
// arguments while it can, since the planner keeps what it learns of a template.
type Catalog interface {
	// Template returns the template extended by each addition in turn.
	Template(ctx context.Context, digest string, additions []string) (*tosca.Template, error)
	// Implementations returns the catalog's templates that substitute a type with one of these
	// names, the most recently added first.
	Implementations(ctx context.Context, types []string) ([]*tosca.Template, error)
	// Addition stores files for a request to add, and returns their digest.
	Addition(ctx context.Context, entry string, files map[string][]byte) (string, error)
}

// Planner plans for one environment. It holds no state, and goroutines may share it.
type Planner struct {
	Reader    topology.Reader
	Inventory matcher.Inventory
	Catalog   Catalog
	// Invoke runs a function that an artifact implements.
	Invoke func(ctx context.Context, service string, f *tosca.Function, args []tosca.Value) (tosca.Value, error)
}

// Plan works out a request. One that cannot be met gives a *topology.Refusal.
func (p *Planner) Plan(ctx context.Context, request *topology.Request) (*topology.Plan, error) {
	panic("unwritten")
}

// Demands returns what a request would ask of the matcher if the instance had no target for the
// requirement, so that it can be explained. A nil request means the service as it is; a zero address
// or an empty requirement means all.
func (p *Planner) Demands(ctx context.Context, service string, request *topology.Request, address topology.Address, requirement string) (matcher.Request, error) {
	panic("unwritten")
}

// Job is a step as it must be carried out now.
type Job struct {
	// Skip says that there is nothing to do: a filter does not hold, or the instance is gone.
	Skip bool
	// These are for an Operate step. Hosts are nearest first, and empty for beside the server.
	Implementation *tosca.Implementation
	Inputs         tosca.Values
	Outputs        map[string]*tosca.Output
	Hosts          []*topology.Instance
	// Operation is the bare name, and Properties are those of the primary artifact.
	Operation  string
	Properties tosca.Values
	// Instance and Target are nil unless they had to be read.
	Instance, Target *topology.Instance
	// Artifacts are the node's.
	Artifacts map[string]*tosca.Artifact
	// Request is for a Change step.
	Request *topology.Request
}

// Prepare works out a step from what is stored now. The service is as the step's commit left it;
// a step whose inputs were known when planning costs no round trip.
func (p *Planner) Prepare(ctx context.Context, service *topology.Service, step *topology.Step) (*Job, error) {
	panic("unwritten")
}

// Conclude checks the outputs of a prepared Operate or Evaluate step, and returns what to store
// besides the step's Done and Tasks. Outputs may be bare text. Its error fails the step.
func (p *Planner) Conclude(ctx context.Context, job *Job, outputs tosca.Values) (topology.Outcome, error) {
	panic("unwritten")
}

// Notify checks a notification and returns what to store. It does not wait for the service's turn.
func (p *Planner) Notify(ctx context.Context, notification topology.Notification) (topology.Outcome, error) {
	panic("unwritten")
}
