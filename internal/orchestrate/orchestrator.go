// Package orchestrate turns requests into runs and carries them out. It gives each service one run at
// a time, commits what the planner decides, schedules the steps, passes tasks between services, and
// picks up what a crash or another server left. It knows nothing of TOSCA.
//
// All that matters is in the store: a lane only decides what a service does next, and an execution
// can be made again, on any server, from its run's journal.
package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// ErrDraining refuses a change on a server that is shutting down.
var ErrDraining = errors.New("this server is shutting down; try again, or try another")

// The defaults of Config.
const (
	DefaultMaxRuns     = 1000
	DefaultParallelism = 64
	DefaultRetention   = 30 * 24 * time.Hour
	DefaultLease       = 15 * time.Second
)

const (
	// maxQueued is how many requests may wait for one service.
	maxQueued = 200
	// operationsPerServer, times Parallelism, bounds the operations of all runs together.
	operationsPerServer = 4
	// backgroundPlans bounds the planning that no client waits for, so that one change which wakes
	// thousands of services does not starve the rest.
	backgroundPlans = 8
	// killTime is how long Drain gives cancelled operations to end, and their runs to be released.
	killTime = 15 * time.Second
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
	// Retention is how long finished runs, idempotency keys and saved plans are kept.
	Retention time.Duration
	// Lease is how long a server may be silent before others take its runs over.
	Lease  time.Duration
	Logger *slog.Logger
	Tracer trace.Tracer
	// RunEnded and StepEnded are for metrics. StepEnded hears only of operations.
	RunEnded  func(environment string, run *topology.Run)
	StepEnded func(environment string, state topology.StepState, took time.Duration)
}

func (c Config) withDefaults() Config {
	c.Server = cmp.Or(c.Server, topology.NewID())
	c.MaxRuns = cmp.Or(c.MaxRuns, DefaultMaxRuns)
	c.Parallelism = cmp.Or(c.Parallelism, DefaultParallelism)
	c.Retention = cmp.Or(c.Retention, DefaultRetention)
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Tracer == nil {
		c.Tracer = noop.Tracer{}
	}
	if c.RunEnded == nil {
		c.RunEnded = func(string, *topology.Run) {}
	}
	if c.StepEnded == nil {
		c.StepEnded = func(string, topology.StepState, time.Duration) {}
	}
	return c
}

// Orchestrator carries out the runs of one server. Goroutines may share it.
type Orchestrator struct {
	config    Config
	store     *store.Store
	runner    *operation.Runner
	templates *templateCache
	checking  sync.Mutex // held while a large bundle is checked
	holder    string

	// Shutting down ends these in turn: taking on work, operations in flight, and all the rest.
	accepting, operating, alive        context.Context
	stopAccepting, stopOperating, stop context.CancelFunc

	// steadyUntil ends store.Lease's Steady, and peers says that other servers share the database.
	steadyUntil atomic.Pointer[time.Time]
	peers       atomic.Bool
	running     atomic.Int64
	operations  chan struct{}
	background  chan struct{}
	// changed is raised by every write, and ended by those that end a run.
	changed, ended signals

	mutex sync.Mutex
	lanes map[store.ServiceName]*lane
	// inUse counts the lanes, and duties the goroutines that watch the database.
	inUse, duties sync.WaitGroup
}

// Start takes this server's lease, and goes on with the runs and tasks that it finds. The orchestrator
// works until Drain, whatever becomes of ctx.
func Start(ctx context.Context, s *store.Store, runner *operation.Runner, config Config) (*Orchestrator, error) {
	config = config.withDefaults()
	if config.MaxRuns < 0 || config.Parallelism < 0 || config.Refresh < 0 || config.Retention < 0 {
		return nil, errors.New("a limit on runs, or an interval, is negative")
	}
	if config.Lease < time.Second {
		return nil, errors.New("a lease must be of a second or more")
	}
	o := &Orchestrator{
		config: config, store: s, runner: runner, templates: newTemplateCache(), holder: topology.NewID(),
		operations: make(chan struct{}, config.Parallelism*operationsPerServer),
		background: make(chan struct{}, backgroundPlans),
		lanes:      map[store.ServiceName]*lane{},
	}
	o.alive, o.stop = context.WithCancel(context.Background())
	o.operating, o.stopOperating = context.WithCancel(o.alive)
	o.accepting, o.stopAccepting = context.WithCancel(o.operating)
	if err := o.renew(ctx); err != nil {
		o.stop()
		return nil, err
	}
	o.duties.Go(o.keepLease)
	o.duties.Go(o.keepWatch)
	o.duties.Go(o.keepHouse)
	return o, nil
}

// Running is the number of runs that this server is carrying out.
func (o *Orchestrator) Running() int { return int(o.running.Load()) }

// Drain refuses new work and starts no more steps. It lets operations in flight end until ctx does,
// then cancels them, and leaves every unfinished run for another server or the next start.
func (o *Orchestrator) Drain(ctx context.Context) {
	o.mutex.Lock()
	o.stopAccepting()
	o.mutex.Unlock()
	defer context.AfterFunc(ctx, func() {
		o.stopOperating()
		time.AfterFunc(killTime, o.stop)
	})()
	o.inUse.Wait()
	o.stop()
	o.duties.Wait()
}

func (o *Orchestrator) lease() store.Lease {
	until := o.steadyUntil.Load()
	return store.Lease{Server: o.config.Server, Holder: o.holder, Term: o.config.Lease, Steady: until != nil && time.Now().Before(*until)}
}

// persist repeats work while the database is away, until ctx ends.
func persist(ctx context.Context, work func() error) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := work(); !errors.Is(err, store.ErrUnavailable) || !sleep(ctx, pause) {
			return err
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// acquire takes a place in a semaphore, unless ctx ends first.
func acquire(ctx context.Context, semaphore chan<- struct{}) error {
	select {
	case semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// nudge wakes the reader of a channel with room for one, now or when it next looks.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
