package graph

import (
	"context"
	"time"
)

// Each type here holds the fields that are known when it is made, and embeds an interface for those
// that take a further read or more work. The schema says what they mean.

// Instance is one node of a service. Fields that the operation does not select may be left empty.
type Instance struct {
	ID, Address, ServiceName, Node, Type string
	Index, DependentCount                int
	Types                                []string
	State                                InstanceState
	Healthy, Cordoned, Imported, Leaving bool
	ObservedAt                           time.Time
	Key                                  *string
	Properties, Attributes               JSON
	Capabilities                         []*Capability
	Problems                             []*Problem
	InstanceLinks
}

// InstanceLinks lead on from an instance.
type InstanceLinks interface {
	Service(ctx context.Context) (*Service, error)
	Outgoing(ctx context.Context, requirement *string, first *int, after *string) (*RelationshipConnection, error)
	Incoming(ctx context.Context, requirement *string, first *int, after *string) (*RelationshipConnection, error)
	Host(ctx context.Context) (*Instance, error)
	Outer(ctx context.Context) (*Instance, error)
	Inner(ctx context.Context, first *int, after *string) (*InstanceConnection, error)
	Impact(ctx context.Context, first *int, after *string) (*InstanceConnection, error)
	Dependencies(ctx context.Context, first *int, after *string) (*InstanceConnection, error)
}

// Service is a named deployment of a template.
type Service struct {
	ID, Name, TemplateID string
	State                ServiceState
	Revision             int
	Imported             bool
	Inputs, Outputs      JSON
	Grants               *Grants
	Nodes                []*ServiceNode
	Selections           []*Selection
	ServiceLinks
}

// ServiceLinks lead on from a service.
type ServiceLinks interface {
	Template(ctx context.Context) (*Template, error)
	InstanceCount(ctx context.Context) (int, error)
	Instances(ctx context.Context, where *InstanceFilter, first *int, after *string) (*InstanceConnection, error)
	Problems(ctx context.Context, first *int) ([]*Problem, error)
	Revisions(ctx context.Context, first *int) ([]*Revision, error)
	LastRun(ctx context.Context) (*Run, error)
}

// Template is one version of a service template.
type Template struct {
	ID, Name                          string
	Version, Substitutes, Description *string
	AddedAt                           time.Time
	Warnings                          []string
	TemplateContents
}

// TemplateContents are what is inside a template, and who uses it.
type TemplateContents interface {
	Services(ctx context.Context) ([]string, error)
	Entry(ctx context.Context) (string, error)
	Files(ctx context.Context) ([]string, error)
	Metadata(ctx context.Context) (JSON, error)
	Inputs(ctx context.Context) ([]*Parameter, error)
	Outputs(ctx context.Context) ([]*Parameter, error)
	Nodes(ctx context.Context) ([]*NodeTemplate, error)
	Groups(ctx context.Context) ([]*Group, error)
	Policies(ctx context.Context) ([]*Policy, error)
	Workflows(ctx context.Context) ([]*Workflow, error)
	Types(ctx context.Context, kind *TypeKind, name *string) ([]*Type, error)
}

// Change is the answer to a change.
type Change struct {
	Run       *Run
	SavedPlan *string
	Warnings  []string
	ChangeLinks
}

// ChangeLinks lead on from a change.
type ChangeLinks interface {
	Plan(ctx context.Context) (*Plan, error)
	Service(ctx context.Context) (*Service, error)
}

// Plan is what a change does.
type Plan struct {
	Summary         []*ActionCount
	Affected, Notes []string
	StepCount       int
	PlanLists
}

// PlanLists are the long parts of a plan.
type PlanLists interface {
	Differences(ctx context.Context, first, offset *int) ([]*Difference, error)
	Steps(ctx context.Context, first, offset *int) ([]*Step, error)
}

// Run is a plan being carried out.
type Run struct {
	ID, Service, Verb, Actor         string
	State                            RunState
	Revision                         *int
	Resumes                          []string
	Cancelling                       bool
	CreatedAt, StartedAt, FinishedAt time.Time
	Error, ErrorCode                 *string
	Outputs                          JSON
	Progress                         *Progress
	RunLinks
}

// RunLinks lead on from a run.
type RunLinks interface {
	Plan(ctx context.Context) (*Plan, error)
	Steps(ctx context.Context, state *StepState, operationsOnly *bool, first, offset *int) ([]*Step, error)
	Logs(ctx context.Context, step, first *int, after *string) ([]*LogEntry, error)
}

// Event is one recorded change.
type Event struct {
	Cursor, Actor, Kind  string
	At                   time.Time
	Service, Run, Detail *string
	EventChanges
}

// EventChanges are what an event did to instances.
type EventChanges interface {
	ChangeCount(ctx context.Context) (int, error)
	Changes(ctx context.Context, address *string, first, offset *int) ([]*Difference, error)
}
