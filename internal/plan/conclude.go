package plan

import (
	"context"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Conclude checks the outputs of a prepared Operate or Evaluate step, and returns what to store
// after the step's Done. Outputs may be bare text. Its error fails the step.
func (p *Planner) Conclude(_ context.Context, job *Job, outputs tosca.Values) (outcome topology.Outcome, err error) {
	at, work := job.site, job.step.Work
	switch {
	case job.step.Kind == topology.Operate:
		outcome.Edits, err = at.store(job.Outputs, outputs)
		if work.Fingerprint != "" {
			edit := editAt(at.place)
			edit.Applied = tosca.Values{work.Fingerprint: job.taken}
			outcome.Edits = append(outcome.Edits, edit)
		}
		if job.step.Name == string(check) && !outputs[healthyOutput].IsAbsent() {
			outcome.Edits = append(outcome.Edits, at.sighting(outputs))
		}
		if work.Operation == "" {
			outcome.Results = outputs
		}
	case job.step.Name == resultsStep:
		outcome.Results, err = at.results(job.workflow())
	case job.step.Name == outputsStep:
		outcome.Outputs, err = at.scope.outputs()
	case len(work.Record) > 0:
		outcome.Edits, err = at.recorded(work.Record)
	case job.step.Name == valuesStep:
		outcome.Edits, err = at.newlyKnown()
	}
	return outcome, err
}

// The names of the steps that store what has become known.
const (
	valuesStep  = "values"
	outputsStep = "outputs"
)

func (s site) results(w *tosca.Workflow) (tosca.Values, error) {
	exprs := map[string]*tosca.Expr{}
	for name, output := range w.Outputs {
		if exprs[name] = output.Default; output.Default == nil {
			exprs[name] = output.Mapping
		}
	}
	values, err := evaluateAll(exprs, s.context())
	for name, v := range values {
		values[name] = keep(&w.Outputs[name].Property, v)
	}
	return values, err
}

// recorded takes the fingerprints of the operations with those keys.
func (s site) recorded(keys []string) ([]topology.Edit, error) {
	edit := editAt(s.place)
	for _, ops := range s.scope.outline.lifecycle(s.interfaces(), s.place.Relationship != nil) {
		for _, op := range ops {
			if slices.Contains(keys, op.key) {
				args, err := s.argumentsOf(op, nil, nil)
				if err != nil {
					return nil, err
				}
				edit.Applied = with(edit.Applied, op.key, s.fingerprint(op, args.values))
			}
		}
	}
	return []topology.Edit{edit}, nil
}

// newlyKnown stores the values of an instance and its relationships that had to wait.
func (s site) newlyKnown() (edits []topology.Edit, err error) {
	all := places(s.place.Instance)
	for _, r := range s.scope.present(s.place.Instance.Outgoing) {
		all = append(all, topology.Place{Relationship: r})
	}
	for _, at := range all {
		edit := editAt(at)
		if err := s.scope.eachValue(at, func(value slot, v tosca.Value) error {
			if heldAt(at, value).IsAbsent() && !v.IsAbsent() {
				edit.Values = append(edit.Values, value.assign(v))
			}
			return nil
		}); err != nil {
			return nil, err
		}
		if len(edit.Values) > 0 {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}
