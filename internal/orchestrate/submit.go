package orchestrate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Options say how a change is asked for.
type Options struct {
	Actor string
	// DryRun only plans. So does Save, which also keeps the plan for Apply.
	DryRun, Save bool
	// Key makes a repeat of the same request answer with the first one's run.
	Key string
}

// maxKeyLength keeps an idempotency key well within what an index can hold.
const maxKeyLength = 256

// Change is the answer to a request.
type Change struct {
	// Plan is nil if the run is queued or a repeat.
	Plan *topology.Plan
	// Run is nil on a dry run.
	Run *topology.Run
	// Saved is the id of the saved plan.
	Saved string
}

// Submit answers once the request is accepted. If its service is free it is planned and committed by
// then, and one that cannot be met gives a *topology.Refusal. Otherwise it waits for its turn.
func (e *Env) Submit(ctx context.Context, request *topology.Request, options Options) (*Change, error) {
	return e.submit(ctx, store.Submission{Request: request}, options)
}

// Resume goes on from the failed steps of a service's failed runs, in a new run. Each of skip names a
// step to pass over: by its id, its title, or an operation or address that only one has.
func (e *Env) Resume(ctx context.Context, service string, skip []string, options Options) (*Change, error) {
	return e.submit(ctx, store.Submission{Request: &topology.Request{Verb: topology.Resume, Service: service}, Skip: skip}, options)
}

// savedKey starts the idempotency key under which a saved plan is applied, so that it is applied once.
const savedKey = "\x00saved "

// Apply carries out a saved plan. It refuses one that is no longer what its request would do.
func (e *Env) Apply(ctx context.Context, saved string, options Options) (*Change, error) {
	submission, err := e.store.SavedPlan(ctx, saved)
	switch {
	case err != nil:
		return nil, err
	case submission == nil:
		return nil, topology.Refuse(topology.NotFound, "there is no saved plan %q; it may have expired", saved)
	case options.DryRun || options.Save:
		return e.preview(ctx, *submission, options)
	}
	// Only a caller who gives the same key again is repeating one request.
	receipt := &store.Receipt{Key: savedKey + saved, Fingerprint: fingerprint(options.Key)}
	if options.Key == "" {
		receipt.Fingerprint = fingerprint(topology.NewID())
	}
	return e.accept(ctx, *submission, options.Actor, receipt)
}

func (e *Env) submit(ctx context.Context, submission store.Submission, options Options) (*Change, error) {
	if err := topology.CheckName(submission.Request.Service); err != nil {
		return nil, topology.Refuse(topology.Invalid, "a service cannot be so named: %w", err)
	}
	if options.DryRun || options.Save {
		return e.preview(ctx, submission, options)
	}
	receipt, err := receiptFor(options.Key, submission, submission.Request.Inputs.Values)
	if err != nil {
		return nil, err
	}
	return e.accept(ctx, submission, options.Actor, receipt)
}

// receiptFor returns nil if there is no key. JSON masks secrets, so the values are given again.
func receiptFor[T any](key string, request T, values tosca.Values) (*store.Receipt, error) {
	if key == "" {
		return nil, nil
	}
	if len(key) > maxKeyLength || strings.ContainsRune(key, 0) {
		return nil, topology.Refuse(topology.Invalid, "an idempotency key is text of at most %d bytes", maxKeyLength)
	}
	return &store.Receipt{Key: key, Fingerprint: append(fingerprint(request), fingerprint(tosca.MapValue(values).RevealJSON())...)}, nil
}

func fingerprint[T any](value T) []byte {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // every caller's type can be encoded
	return hash.Sum(nil)
}

// preview plans on what is stored now, whoever has the service.
func (e *Env) preview(ctx context.Context, submission store.Submission, options Options) (*Change, error) {
	request := *submission.Request
	request.Consent, submission.Request = true, &request
	turn, err := e.store.Turn(ctx, request.Service, "")
	if err != nil {
		return nil, err
	}
	w := &store.Write{Service: request.Service, Run: &topology.Run{}}
	if err := e.draft(ctx, w, turn, submission); err != nil {
		return nil, err
	}
	change := &Change{Plan: w.Plan}
	if options.Save {
		change.Saved, submission.Expect = topology.NewID(), planFingerprint(w.Plan)
		err = e.store.SavePlan(ctx, change.Saved, submission)
	}
	return change, err
}

// accept starts a run, or queues it.
func (e *Env) accept(ctx context.Context, submission store.Submission, actor string, receipt *store.Receipt) (change *Change, err error) {
	err = e.inLane(ctx, submission.Request.Service, func(l *lane) error {
		return e.racing(ctx, func() (err error) {
			change, err = l.tryAccept(ctx, submission, actor, receipt)
			return err
		})
	})
	return change, err
}

func (l *lane) tryAccept(ctx context.Context, submission store.Submission, actor string, receipt *store.Receipt) (*Change, error) {
	e := l.env
	turn, repeat, err := e.turnOrRepeat(ctx, l.service, receipt)
	if turn == nil {
		return repeat, err
	}
	w := l.newRun(submission.Request.Verb, actor)
	w.Receipt = receipt
	switch limit := e.o.config.MaxRuns; {
	case turn.Queued >= maxQueued:
		return nil, topology.Refuse(topology.OverLimit, "%d changes are waiting for %s already; try again when they have run", maxQueued, l.service)
	case turn.Busy():
		w.Submission = &submission
		return &Change{Run: w.Run}, e.write(ctx, w)
	case e.o.Running() >= limit:
		return nil, topology.Refuse(topology.OverLimit, "this server is carrying out %d runs, which is its limit (--max-runs); try again later", limit)
	}
	if err := e.draft(ctx, w, turn, submission); err != nil {
		return nil, e.unlessRaced(ctx, l.service, turn, err)
	}
	return &Change{Plan: w.Plan, Run: w.Run}, l.open(ctx, w)
}

// turnOrRepeat returns the service's turn, unless the request has been accepted before.
func (e *Env) turnOrRepeat(ctx context.Context, service string, receipt *store.Receipt) (*store.Turn, *Change, error) {
	var key string
	if receipt != nil {
		key = receipt.Key
	}
	turn, err := e.store.Turn(ctx, service, key)
	switch {
	case err != nil:
		return nil, nil, err
	case turn.Receipt == nil:
		return turn, nil, nil
	case bytes.Equal(turn.Receipt.Fingerprint, receipt.Fingerprint):
		run, err := e.store.Run(ctx, turn.Receipt.Run)
		return nil, &Change{Run: run}, err
	case strings.HasPrefix(key, savedKey):
		return nil, nil, topology.Refuse(topology.StalePlan, "the saved plan has been applied already, by run %s", turn.Receipt.Run)
	default:
		return nil, nil, topology.Refuse(topology.Invalid, "the idempotency key %q was used for a different request", key)
	}
}

// unlessRaced passes on the failure of a plan, unless another server changed the service under it.
func (e *Env) unlessRaced(ctx context.Context, service string, turn *store.Turn, failure error) error {
	if now, err := e.store.Turn(ctx, service, ""); err == nil && !now.Same(turn) {
		return store.ErrConflict
	}
	return failure
}

// transient reports whether work that failed may succeed as it is.
func transient(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrFenced)
}

// startQueued gives the run that has waited longest its turn. If it is refused, it fails alone.
func (l *lane) startQueued(ctx context.Context, turn *store.Turn) error {
	run, fence, submission, err := l.env.store.Queued(ctx, turn.Next)
	if run == nil {
		return errors.Join(err, store.ErrFenced)
	}
	started := *run
	w := &store.Write{Service: l.service, Actor: run.Actor, Run: &started, Fence: fence}
	if err == nil {
		err = l.env.draft(ctx, w, turn, submission)
	}
	if err == nil {
		err = l.open(ctx, w)
	}
	if err == nil || transient(ctx, err) {
		return err
	}
	if err = l.env.unlessRaced(ctx, l.service, turn, err); errors.Is(err, store.ErrConflict) {
		return err
	}
	refuse(run, err)
	return l.env.write(ctx, &store.Write{Service: l.service, Actor: run.Actor, Run: run, Fence: fence})
}

// refuse ends a run that never had its service.
func refuse(run *topology.Run, err error) {
	run.State, run.Error, run.Ended = topology.RunFailed, err.Error(), time.Now().UTC()
	if refusal, ok := errors.AsType[*topology.Refusal](err); ok {
		run.Code = refusal.Code
	}
}

// Cancel drops a queued run, or asks one that is running to stop. It returns the run as it is then.
func (e *Env) Cancel(ctx context.Context, id, actor string) (*topology.Run, error) {
	run, fence, _, err := e.store.Queued(ctx, id)
	if run != nil {
		run.State, run.Ended = topology.RunCancelled, time.Now().UTC()
		err = e.write(ctx, &store.Write{Service: run.Service, Actor: actor, Run: run, Fence: fence})
		if !errors.Is(err, store.ErrFenced) {
			return run, err
		}
	} else if err != nil {
		return nil, err
	}
	if run, err = e.store.AskToCancel(ctx, id, actor); err != nil {
		return nil, err
	}
	if run == nil {
		return nil, topology.Refuse(topology.NotFound, "there is no run %q", id)
	}
	if x := e.o.execution(store.ServiceName{Env: e.name, Service: run.Service}); x != nil && x.id == id {
		x.stop(errCancelled)
	}
	e.o.changed.raise(e.name)
	return run, nil
}
