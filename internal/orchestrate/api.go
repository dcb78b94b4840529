// Package orchestrate turns requests into runs and carries them out.
package orchestrate

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Config is what the operator decides. A zero field takes its default.
type Config struct {
	// Server names this server among those that share the database, and stays the same across restarts.
	Server string
	// MaxRuns is how many runs a server carries out at once before it refuses more.
	MaxRuns int
	// Parallelism is how many operations one run has in flight at once.
	Parallelism int
	// Refresh is how often services are refreshed whose templates do not say; by default never.
	Refresh time.Duration
	// Retention is how long finished runs and saved plans are kept.
	Retention time.Duration
	Logger    *slog.Logger
	Tracer    trace.Tracer
	// RunEnded and StepEnded are for metrics.
	RunEnded  func(environment string, run *topology.Run)
	StepEnded func(environment string, state topology.StepState, took time.Duration)
}

// Orchestrator carries out the runs of one server.
type Orchestrator struct{}

// Running is the number of runs that this server is carrying out.
func (o *Orchestrator) Running() int { panic("unwritten") }

// Drain refuses new work, lets operations in flight end until ctx does, and releases the runs.
func (o *Orchestrator) Drain(ctx context.Context) { panic("unwritten") }

// Env is one environment. It costs nothing.
func (o *Orchestrator) Env(name string) *Env { panic("unwritten") }

// Env is the orchestrator as one environment sees it.
type Env struct{}

// Options say how a change is asked for.
type Options struct {
	Actor string
	// DryRun only plans. With Save the plan is kept for Apply.
	DryRun, Save bool
	// Key makes a repeat of the same request answer with the first one's run.
	Key string
}

// Change is the answer to a request.
type Change struct {
	// Plan is nil if the run is queued or a repeat.
	Plan *topology.Plan
	// Run is nil on a dry run.
	Run *topology.Run
	// Saved is the id of the saved plan.
	Saved string
}

// Submit answers once the request is accepted. One that is refused gives a *topology.Refusal.
func (e *Env) Submit(ctx context.Context, request *topology.Request, options Options) (*Change, error) {
	panic("unwritten")
}

// Apply carries out a saved plan, unless it is stale.
func (e *Env) Apply(ctx context.Context, saved string, options Options) (*Change, error) {
	panic("unwritten")
}

// Resume goes on from the failed steps of a service's failed runs, in a new run.
func (e *Env) Resume(ctx context.Context, service string, skip []string, options Options) (*Change, error) {
	panic("unwritten")
}

// Cancel asks a run to stop, and returns it as it is then.
func (e *Env) Cancel(ctx context.Context, run, actor string) (*topology.Run, error) {
	panic("unwritten")
}

// Notify stores a notification. The change has a Run only if one followed at once.
func (e *Env) Notify(ctx context.Context, notification topology.Notification, options Options) (*Change, error) {
	panic("unwritten")
}

// Run returns nil if there is none.
func (e *Env) Run(ctx context.Context, id string) (*topology.Run, error) { panic("unwritten") }

// RunFilter chooses runs. Before is the id of the last run of the page before.
type RunFilter struct {
	Service string
	States  []topology.RunState
	Before  string
	Limit   int
}

// Runs lists runs, the newest first.
func (e *Env) Runs(ctx context.Context, filter RunFilter) ([]*topology.Run, error) {
	panic("unwritten")
}

// CountRuns counts the runs that pass the filter, on all pages.
func (e *Env) CountRuns(ctx context.Context, filter RunFilter) (int, error) { panic("unwritten") }

// Wait returns the run once it has ended, or as it is after the time given.
func (e *Env) Wait(ctx context.Context, id string, atMost time.Duration) (*topology.Run, error) {
	panic("unwritten")
}

// Plan returns the Changes (the first 1,000), Affected and Notes of a run; nil while it is queued.
func (e *Env) Plan(ctx context.Context, run string) (*topology.Plan, error) { panic("unwritten") }

// Steps returns all of a run's steps, by id.
func (e *Env) Steps(ctx context.Context, run string) ([]topology.StepReport, error) {
	panic("unwritten")
}

// Logs returns up to limit logs past a cursor. A negative step means all steps.
func (e *Env) Logs(ctx context.Context, run string, step int, after int64, limit int) ([]topology.Log, error) {
	panic("unwritten")
}

// Changed returns a channel that is closed when the environment may have new events, steps or logs,
// from any server. Take it before reading, and take a new one each time.
func (e *Env) Changed() <-chan struct{} { panic("unwritten") }

// Upload checks a bundle and stores it, with its other definitions. Errors are ingest.Diagnostics.
func (e *Env) Upload(ctx context.Context, bundle *ingest.Bundle, actor string) (*tosca.Template, ingest.Diagnostics, error) {
	panic("unwritten")
}

// UploadAddition stores what a request to add will name, and returns its digest. Submit checks it.
func (e *Env) UploadAddition(ctx context.Context, bundle *ingest.Bundle) (string, error) {
	panic("unwritten")
}

// Template returns a template extended by each addition in turn, or a NotFound refusal.
func (e *Env) Template(ctx context.Context, digest string, additions []string) (*tosca.Template, error) {
	panic("unwritten")
}

// Demands is the planner's, for the matcher to explain.
func (e *Env) Demands(ctx context.Context, service string, request *topology.Request, address topology.Address, requirement string) (matcher.Request, error) {
	panic("unwritten")
}
