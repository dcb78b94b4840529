package topology

import (
	"bytes"
	"encoding/gob"
	"time"

	"example.com/inventory/internal/tosca"
)

// RunState is where a run is.
type RunState string

// The states of a run. The last three are final: resuming makes a new run.
const (
	RunQueued    RunState = "QUEUED"
	RunRunning   RunState = "RUNNING"
	RunSucceeded RunState = "SUCCEEDED"
	RunFailed    RunState = "FAILED"
	RunCancelled RunState = "CANCELLED"
)

// Ended reports whether the state is final.
func (s RunState) Ended() bool { return s != RunQueued && s != RunRunning }

// Resume is the verb of a run that goes on from where failed runs stopped. The planner never sees it.
const Resume Verb = "RESUME"

// StalePlan refuses a saved plan that is no longer what its request would do.
const StalePlan Code = "STALE_PLAN"

// Run is a plan being carried out, or a request that waits for its turn. It outlives its service.
type Run struct {
	ID      string
	Service string
	Verb    Verb
	State   RunState
	// Actor asked for it. It is empty for what the server started by itself.
	Actor string
	// Revision is the service's revision that it committed, or 0.
	Revision int
	// Started and Ended are zero until they happen.
	Created, Started, Ended time.Time
	// Error says why it failed, and names the ways out. Code is set if it was refused at its turn.
	Error string
	Code  Code
	// Steps may grow while it runs. Done counts those that are over without failing.
	Steps, Done, Running, Failed int
	// Cancelling says that it has been asked to stop.
	Cancelling bool
	// Resumes are the ids of the failed runs that it goes on from.
	Resumes []string
	// Server is the one that carries it out, or last did.
	Server string
	// Results are the outputs of a workflow. Secrets among them are masks.
	Results tosca.Values
}

// StepState is where a step is.
type StepState string

// The states of a step. They are stored.
const (
	StepPending   StepState = "PENDING"
	StepRunning   StepState = "RUNNING"
	StepSucceeded StepState = "SUCCEEDED"
	StepFailed    StepState = "FAILED"
	// StepSkipped was passed over, by an operator or a filter, or on a branch that was not taken.
	StepSkipped StepState = "SKIPPED"
)

// StepReport is what people may see of a step.
type StepReport struct {
	// ID counts the run's steps from 0.
	ID   int
	Kind StepKind
	Name string
	// Instance and Target are printed addresses, or empty.
	Instance, Target string
	// After are the ids of the steps that it waits for.
	After          []int
	State          StepState
	Attempts       int
	Started, Ended time.Time
	Error          string
	// Needless says that it was skipped for being on a branch that was not taken.
	Needless bool
}

// Title names a step as `resume --skip` takes it: "shop/web[0] add_target shop/db[0]".
func (s *Step) Title() string {
	title := s.Name
	if s.Instance.Address.Service != "" {
		title = s.Instance.Address.String() + " " + title
	}
	if s.Target.Address.Service != "" {
		title += " " + s.Target.Address.String()
	}
	return title
}

// Log is whole lines that one step wrote, secrets masked.
type Log struct {
	// Cursor grows from 1 within a run, with gaps.
	Cursor int64
	Step   int
	// Instance and Name are the step's.
	Instance, Name string
	Time           time.Time
	Text           string
}

// gobRequest is a Request in a form that keeps a count of zero, which gob would read back as none.
type gobRequest struct {
	Request plainRequest
	Counted bool
}

type plainRequest Request

// GobEncode holds secrets in the clear, so its result must be encrypted.
func (r *Request) GobEncode() ([]byte, error) {
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(gobRequest{plainRequest(*r), r.Count != nil})
	return out.Bytes(), err
}

// GobDecode reads what GobEncode wrote.
func (r *Request) GobDecode(data []byte) error {
	var stored gobRequest
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	if *r = Request(stored.Request); stored.Counted && r.Count == nil {
		r.Count = new(0)
	}
	return err
}
