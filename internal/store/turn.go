package store

import (
	"context"
	"time"

	"example.com/inventory/internal/topology"
)

// Turn is who has a service, who waits for it, and what a plan made now would rest on.
//
// The Service node keeps run, the id of the run that has it; turns, how many runs have ended; and
// failed, the ids of the runs that can be resumed.
type Turn struct {
	Exists   bool
	Revision int
	Running  string
	Failed   []string
	// Queued counts the runs that wait, of which Next has waited longest.
	Queued int
	Next   string
	// Tasks are those pending, the oldest first.
	Tasks []PendingTask
	// Receipt is what an idempotency key was used for, or nil.
	Receipt *Receipt

	turns, offers int64
}

// Busy reports whether a new request must wait.
func (t *Turn) Busy() bool { return t.Running != "" || t.Queued > 0 }

// Same reports whether no run has had the service between two readings.
func (t *Turn) Same(other *Turn) bool {
	return t.Exists == other.Exists && t.Running == other.Running && t.turns == other.turns
}

// Receipt records that a request with an idempotency key was accepted.
type Receipt struct {
	Key string
	// Fingerprint tells the request from others. It is stored sealed, since it is taken from secrets too.
	Fingerprint []byte
	Run         string
}

// Submission is a request as it waits for its turn, or is saved with its plan.
type Submission struct {
	Request *topology.Request
	// Skip names the steps that a Resume passes over.
	Skip []string
	// Expect is the fingerprint that the plan must have, if it was saved.
	Expect []byte
}

// maxTasks is how many tasks one plan is given.
const maxTasks = 1000

// Turn reads a service's turn in one round trip. The service need not exist, and the key may be empty.
func (e *Env) Turn(ctx context.Context, service, key string) (*Turn, error) {
	rows, err := e.read(ctx, `
		RETURN
			COLLECT { `+matchService+` RETURN [s.run, s.failed, s.turns, `+lastColumn("s", "revision")+`] },
			COLLECT { MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env) RETURN [e.offers] },
			COLLECT {
				MATCH (r:Run {env: $env, open: $service}) USING INDEX SEEK r:Run(env, open) WHERE r.state = 'QUEUED'
				RETURN r.id ORDER BY r.id },
			COLLECT {
				MATCH (t:Task {env: $env, pending: $service}) USING INDEX SEEK t:Task(env, pending)
				RETURN `+taskColumns()+` ORDER BY t.stamp, t.place LIMIT $tasks },
			COLLECT { MATCH (k:Receipt {env: $env, key: $key}) USING INDEX SEEK k:Receipt(env, key) RETURN [k.run, k.sealed] }`,
		params{"service": service, "key": key, "tasks": maxTasks})
	if err != nil {
		return nil, err
	}
	t := &Turn{}
	for _, s := range rows[0].rows(0) {
		t.Exists, t.Revision, t.Running, t.Failed, t.turns = true, s.int(3), s.text(0), s.texts(1), s.int64(2)
	}
	for _, environment := range rows[0].rows(1) {
		t.offers = environment.int64(0)
	}
	if queued := rows[0].texts(2); len(queued) > 0 {
		t.Queued, t.Next = len(queued), queued[0]
	}
	if t.Tasks, err = decodeTasks(rows[0].rows(3)); err != nil {
		return nil, err
	}
	for _, k := range rows[0].rows(4) {
		t.Receipt = &Receipt{Key: key, Run: k.text(0)}
		t.Receipt.Fingerprint, err = e.unseal(k.bytes(1))
	}
	return t, err
}

// Queued returns a run that waits for its turn, its fence and its submission; the run is nil if none waits.
func (e *Env) Queued(ctx context.Context, id string) (run *topology.Run, fence int64, submission Submission, err error) {
	rows, err := e.read(ctx, matchRun+" WHERE r.sealedSubmission IS NOT NULL RETURN "+runColumns+", r.fence, r.sealedSubmission", params{"run": id})
	if run, err = firstRun(rows, err); run == nil || rows[0].bytes(2) == nil {
		return nil, 0, submission, err
	}
	submission, err = unsealGob[Submission](e, rows[0].bytes(2))
	return run, rows[0].int64(1), submission, err
}

// SavePlan keeps a submission until it expires.
func (e *Env) SavePlan(ctx context.Context, id string, submission Submission) error {
	sealed, err := sealGob(e, submission)
	if err != nil {
		return err
	}
	return e.Update(ctx, func(tx *Tx) error {
		_, err := tx.run(ctx, "CREATE (:SavedPlan {env: $env, id: $id, service: $service, created: $now, sealed: $sealed})",
			params{"id": id, "service": submission.Request.Service, "now": time.Now().UTC(), "sealed": sealed})
		return err
	})
}

// SavedPlan returns nil if there is none.
func (e *Env) SavedPlan(ctx context.Context, id string) (*Submission, error) {
	rows, err := e.read(ctx, "MATCH (p:SavedPlan {env: $env, id: $id}) USING INDEX SEEK p:SavedPlan(env, id) RETURN p.sealed", params{"id": id})
	if len(rows) == 0 {
		return nil, err
	}
	return unsealGob[*Submission](e, rows[0].bytes(0))
}
