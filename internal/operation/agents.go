package operation

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"sync"
	"time"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

const (
	// An agent reports at least every agentPulse while it has a step, and kills the step when it has
	// not been heard for agentPatience. The server waits longer before it lets the step fail, so
	// that a step never runs beside its own second try.
	agentPulse    = 500 * time.Millisecond
	agentPatience = 20 * time.Second
	serverWait    = agentPatience + place.Grace + 5*time.Second
	// takeWait is how long Take holds an agent that has nothing to do, short of any proxy's timeout.
	takeWait = 20 * time.Second
)

// Assignment is a step for an agent. Order holds secrets, in a form that only Agent reads.
type Assignment struct {
	ID    string
	Order []byte
}

// Verdict is the server's answer to an agent's report.
type Verdict string

// A step goes on, is to be ended and then reported, or is no longer wanted at all.
const (
	Continue Verdict = "CONTINUE"
	Stop     Verdict = "STOP"
	Forget   Verdict = "FORGET"
)

// report is what happened on the agent since its last one.
type report struct {
	// Number counts from one. A report that is sent again keeps its number.
	Number         int
	Stdout, Stderr []byte
	State          []byte
	Ended          bool
	Outputs        tosca.Values
	Failure        string
}

// Agents hands steps to the agents that ask this server for them. The caller checks that an agent's
// token is for the environment and the instance that it names.
type Agents struct {
	mu     sync.Mutex
	queues map[agentKey]*queue
	taken  map[string]*delegation
}

type agentKey struct{ environment, instance string }

// queue exists while a step or an agent waits on it.
type queue struct {
	steps   chan *delegation
	waiting int
}

type delegation struct {
	Assignment
	key   agentKey
	ctx   context.Context
	job   *job
	heard chan struct{}
	ended chan report

	mu      sync.Mutex
	reports int
	closed  bool
}

func newAgents() *Agents {
	return &Agents{queues: map[agentKey]*queue{}, taken: map[string]*delegation{}}
}

func (a *Agents) queue(key agentKey) (steps chan *delegation, leave func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[key]
	if q == nil {
		q = &queue{steps: make(chan *delegation)}
		a.queues[key] = q
	}
	q.waiting++
	return q.steps, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if q.waiting--; q.waiting == 0 {
			delete(a.queues, key)
		}
	}
}

// Take waits a while for a step of that instance, and returns nil if none comes.
func (a *Agents) Take(ctx context.Context, environment, instance string) *Assignment {
	steps, leave := a.queue(agentKey{environment, instance})
	defer leave()
	select {
	case d := <-steps:
		return &d.Assignment
	case <-ctx.Done():
	case <-time.After(takeWait):
	}
	return nil
}

// Report takes news of a step from the agent of that instance.
func (a *Agents) Report(environment, instance, id string, data []byte) (Verdict, error) {
	a.mu.Lock()
	d := a.taken[id]
	a.mu.Unlock()
	if d == nil || d.key != (agentKey{environment, instance}) {
		return Forget, nil
	}
	var r report
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&r); err != nil {
		return "", fmt.Errorf("the report cannot be read: %w", err)
	}
	return d.hear(r)
}

func (d *delegation) hear(r report) (Verdict, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return Forget, nil
	}
	if r.Number > d.reports {
		if r.State != nil && d.job.saveState != nil {
			if err := d.job.saveState(r.State); err != nil {
				return "", err
			}
		}
		d.reports = r.Number
		_, _ = d.job.stdout.Write(r.Stdout)
		_, _ = d.job.stderr.Write(r.Stderr)
		if d.closed = r.Ended; r.Ended {
			d.ended <- r
		}
	}
	select {
	case d.heard <- struct{}{}:
	default:
	}
	if d.ctx.Err() != nil {
		return Stop, nil
	}
	return Continue, nil
}

// delegate waits for the instance's agent to take a job and carry it out.
func (a *Agents) delegate(ctx context.Context, key agentKey, j *job) (tosca.Values, error) {
	var order bytes.Buffer
	if err := gob.NewEncoder(&order).Encode(j.order); err != nil {
		return nil, err
	}
	d := &delegation{
		Assignment: Assignment{ID: rand.Text(), Order: order.Bytes()}, key: key, ctx: ctx, job: j,
		heard: make(chan struct{}, 1), ended: make(chan report, 1),
	}
	a.mu.Lock()
	a.taken[d.ID] = d
	a.mu.Unlock()
	defer a.forget(d)
	if err := a.offer(ctx, d); err != nil {
		return nil, err
	}
	for {
		select {
		case r := <-d.ended:
			if r.Failure != "" {
				return r.Outputs, errors.New(r.Failure)
			}
			return r.Outputs, nil
		case <-d.heard:
		case <-time.After(serverWait):
			return nil, fmt.Errorf("the agent of %s took the step and has not been heard for %s", key.instance, serverWait)
		}
	}
}

func (a *Agents) offer(ctx context.Context, d *delegation) error {
	steps, leave := a.queue(d.key)
	defer leave()
	for late := time.After(2 * time.Second); ; {
		select {
		case steps <- d:
			return nil
		case <-late:
			fmt.Fprintf(d.job.stderr, "waiting for `inventory agent %s` to ask for this step\n", d.key.instance)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (a *Agents) forget(d *delegation) {
	a.mu.Lock()
	delete(a.taken, d.ID)
	a.mu.Unlock()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
}
