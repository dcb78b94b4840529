package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Job is a step as it must be carried out now.
type Job struct {
	// Skip says that there is nothing to do: a filter does not hold, or the instance is gone.
	Skip bool
	// These are for an Operate step. Hosts are nearest first, and empty for beside the server.
	Operation      string
	Implementation *tosca.Implementation
	Inputs         tosca.Values
	Outputs        map[string]*tosca.Output
	Hosts          []*topology.Instance
	// Artifacts are the node's, and Context works out the properties of artifacts.
	Artifacts map[string]*tosca.Artifact
	Context   tosca.Context
	// Request is for a Change step.
	Request *topology.Request

	step *topology.Step
	site site
	// taken is the fingerprint of the operation as it runs.
	taken tosca.Value
}

// Prepare works out a step from what is stored now. The service is as the step's commit left it;
// a step whose inputs were known when planning costs no round trip.
func (p *Planner) Prepare(ctx context.Context, service *topology.Service, step *topology.Step) (*Job, error) {
	job := &Job{step: step, Operation: step.Name, Request: step.Work.Request}
	if job.Request != nil {
		job.Request.Within = true
		return job, nil
	}
	if ready, err := p.prepareAlone(ctx, job); ready || err != nil {
		return job, err
	}
	if err := p.sources(ctx).locateJob(service, job); job.Skip || err != nil {
		return job, err
	}
	switch step.Kind {
	case topology.Operate:
		return job, job.prepareOperation()
	case topology.Change:
		return job, job.prepareChange()
	}
	var condition *tosca.Expr
	if workflow := job.workflow(); step.Name == preconditionStep {
		condition = workflow.Precondition
	} else if step.Name == filterStep {
		condition = job.workflowStep().Filter
	}
	holds, err := condition.Eval(job.site.context())
	job.Skip = condition != nil && !holds.IsTrue()
	return job, err
}

// prepareAlone prepares an operation that needs nothing but its template, if it is one.
func (p *Planner) prepareAlone(ctx context.Context, job *Job) (bool, error) {
	step, work := job.step, job.step.Work
	if step.Kind != topology.Operate || work.Operation == "" || len(work.Pending)+len(work.Hosts) > 0 {
		return false, nil
	}
	template, err := p.Catalog.Template(ctx, work.Template, work.Additions)
	if err != nil {
		return false, err
	}
	job.site = site{node: outlineOf(template).nodes[step.Instance.Address.Path.Name()], place: topology.Place{Instance: &topology.Instance{ID: step.Instance.ID}}}
	if step.Relationship != "" {
		job.site.place = topology.Place{Relationship: &topology.Relationship{Requirement: work.Requirement, Assignment: work.Assignment}}
	}
	op, err := job.operation()
	if err != nil {
		return false, err
	}
	for _, artifact := range artifactsOf(op.Implementation) {
		for _, e := range artifact.Properties {
			if e.Function != "" {
				return false, nil
			}
		}
	}
	for _, output := range op.Outputs {
		if output.Mapping != nil {
			if d, own := ownDestination(job.site.node, output.Mapping); !own || len(d.keys) > 0 || step.Relationship != "" {
				return false, nil
			}
		}
	}
	job.Implementation, job.Inputs, job.Artifacts = op.Implementation, work.Inputs, job.site.node.Artifacts
	job.Outputs, err = job.site.typedOutputs(op.Outputs)
	return true, err
}

func (j *Job) operation() (*operation, error) {
	work := j.step.Work
	if j.site.node != nil {
		if in := j.site.interfaces()[work.Interface]; in != nil && in.Operations[work.Operation] != nil {
			return newOperation(in, in.Operations[work.Operation], phase(work.Operation)), nil
		}
	}
	return nil, fmt.Errorf("its template has no operation %s.%s", work.Interface, work.Operation)
}

// locateJob reads the step's instance and finds its definitions.
func (s sources) locateJob(service *topology.Service, job *Job) error {
	step, work, stored := job.step, job.step.Work, s.stored
	w, err := s.worldAt(service, work.Revision)
	if err != nil {
		return err
	}
	ids := slices.DeleteFunc(append([]string{step.Instance.ID, step.Target.ID, work.Outer}, work.Hosts...), func(id string) bool { return id == "" })
	if err := stored.Load(ids); err != nil {
		return err
	}
	job.Hosts, _ = stored.all(work.Hosts)
	in := w.top
	if work.Outer != "" {
		outer, _ := stored.Instance(work.Outer)
		if job.Skip = outer == nil; job.Skip {
			return nil
		}
		if in, err = w.inside(outer, work.Template); err != nil {
			return err
		}
	}
	job.site = site{scope: in.with(work.Arguments), node: in.outline.nodes[step.Instance.Address.Path.Name()]}
	if step.Instance.ID == "" {
		return nil
	}
	i, _ := stored.Instance(step.Instance.ID)
	if job.Skip = i == nil; job.Skip || step.Relationship == "" {
		job.site.place.Instance = i
		return nil
	}
	at := slices.IndexFunc(i.Outgoing, func(r *topology.Relationship) bool { return r.ID == step.Relationship })
	if job.Skip = at < 0; !job.Skip {
		job.site.place.Relationship = i.Outgoing[at]
	}
	return nil
}

func (j *Job) workflow() *tosca.Workflow {
	return j.site.scope.template.Workflows[j.step.Work.Workflow]
}

func (j *Job) workflowStep() *tosca.WorkflowStep {
	steps := j.workflow().Steps
	return steps[slices.IndexFunc(steps, func(s *tosca.WorkflowStep) bool { return s.Name == j.step.Work.Step })]
}

// activityInputs are the inputs that a workflow or a trigger gives the step.
func (j *Job) activityInputs() map[string]*tosca.Expr {
	work := j.step.Work
	if work.Workflow != "" && work.Step != "" {
		return j.workflowStep().Activities[work.Activity].Inputs
	}
	for _, policy := range j.site.scope.template.Policies {
		for _, trigger := range policy.Triggers {
			if policy.Name == work.Policy && trigger.Name == work.Step {
				return trigger.Action[work.Activity].Inputs
			}
		}
	}
	return nil
}

func (j *Job) prepareOperation() (err error) {
	work := j.step.Work
	j.Context = j.site.context()
	if work.Operation == "" {
		j.Implementation, j.Inputs = j.workflow().Implementation, work.Arguments
		j.Outputs, err = j.site.typedOutputs(j.workflow().Outputs)
		return err
	}
	op, err := j.operation()
	if err != nil {
		return err
	}
	j.Implementation, j.Artifacts = op.Implementation, j.site.node.Artifacts
	if j.Outputs, err = j.site.typedOutputs(op.Outputs); err != nil {
		return err
	}
	if j.step.Name != work.Operation { // a create that checks returns only what has changed
		for _, output := range j.Outputs {
			output.Required = false
		}
	}
	pending := append([]string{}, work.Pending...)
	if work.Fingerprint != "" || slices.Contains(pending, everything) {
		pending = nil
	}
	args, err := j.site.argumentsOf(op, j.activityInputs(), pending)
	if err != nil {
		return err
	}
	for _, name := range work.Needed {
		if args.values[name].IsAbsent() {
			return fmt.Errorf("the input %s has no value, since nothing has set %s", name, op.Inputs[name].Default)
		}
	}
	j.Inputs = cloned(work.Inputs)
	if slices.Contains(work.Pending, everything) {
		j.Inputs = cloned(args.inputs())
		maps.Copy(j.Inputs, work.Inputs)
	} else {
		for _, name := range work.Pending {
			delete(j.Inputs, name)
			j.Inputs.Set(name, args.inputs()[name])
		}
	}
	j.taken = j.site.fingerprint(op, args.values)
	return nil
}

// prepareChange gives the request that a delegated scale, heal or add stands for.
func (j *Job) prepareChange() error {
	inputs, err := evaluateAll(j.activityInputs(), j.site.context())
	if err != nil {
		return err
	}
	s, address := j.site.scope, j.step.Instance.Address
	j.Request = &topology.Request{Service: s.service.Name, Within: true, Address: address, Node: address.Path}
	whole := func(name string) (int, bool) {
		v, _ := tosca.Builtin("integer").Convert(inputs[name])
		n, ok := v.Int()
		return int(n), ok
	}
	switch j.step.Name {
	case "heal":
		j.Request.Verb = topology.Heal
	case "scale":
		count, counted := whole("count")
		by, moved := whole("by")
		if counted == moved {
			return fmt.Errorf("a delegated scale takes a whole number as one of the inputs count and by")
		}
		if j.Request.Verb, j.Request.By = topology.Scale, by; counted {
			j.Request.Count = &count
		}
	default:
		artifact := j.site.node.Artifacts[inputs["artifact"].Reveal()]
		if artifact == nil || artifact.Digest == "" {
			return fmt.Errorf("a delegated add takes the input artifact, which names a TOSCA file among the artifacts of %s", address.Path)
		}
		j.Request.Verb = topology.Add
		j.Request.Addition, err = s.from.planner.Catalog.Addition(s.from.ctx, artifact.Path, artifact.Files)
		j.Skip = slices.Contains(s.service.Spec.Additions, j.Request.Addition)
	}
	return err
}
