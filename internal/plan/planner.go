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
	// Check, if set, says why an implementation could not run on one of the hosts, or beside the server.
	Check func(implementation *tosca.Implementation, grants topology.Grants, hosts []*topology.Instance) error
}

// Plan works out a request. One that cannot be met gives a *topology.Refusal.
func (p *Planner) Plan(ctx context.Context, request *topology.Request) (*topology.Plan, error) {
	in, err := p.sources(ctx).newIntent(request)
	if err != nil {
		return nil, err
	}
	settled, err := in.settle()
	if err != nil {
		return nil, err
	}
	if err := settled.checkConsent(); err != nil {
		return nil, err
	}
	b, err := settled.build()
	if err != nil {
		return nil, err
	}
	return b.finishPlan()
}
