package matcher

import (
	"fmt"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// filter is a node filter, split into its clauses and into the parts that need no candidate.
type filter struct {
	clauses []*tosca.Expr
	// constants are the largest calls that do not depend on the candidate.
	constants []*tosca.Expr
	// hops is the most relationships that a path follows from the candidate.
	hops int
	// indexed says that it depends on which of the requirement's relationships is being placed.
	indexed bool
}

// clause is a test of the candidate alone.
type clause struct {
	text  string
	bound *tosca.Expr
}

// splitFilter takes SELF as the candidate, or else as the relationship to it.
func splitFilter(e *tosca.Expr, selfIsCandidate bool) *filter {
	f := &filter{}
	e.Walk(func(e *tosca.Expr) bool {
		if e.Function == "and" && e.IsBuiltin() {
			return true
		}
		f.clauses = append(f.clauses, e)
		if !f.findConstants(e, selfIsCandidate) && e.Function != "" {
			f.constants = append(f.constants, e)
		}
		return false
	})
	return f
}

// findConstants reports whether an expression depends on the candidate.
func (f *filter) findConstants(e *tosca.Expr, selfIsCandidate bool) bool {
	f.indexed = f.indexed || e.Function == "relationship_index"
	depends, hops := readsCandidate(e, selfIsCandidate)
	f.hops = max(f.hops, hops)
	var constants []*tosca.Expr
	for _, arg := range e.Args {
		if f.findConstants(arg, selfIsCandidate) {
			depends = true
		} else if arg.Function != "" {
			constants = append(constants, arg)
		}
	}
	if depends {
		f.constants = append(f.constants, constants...)
	}
	return depends
}

func readsCandidate(e *tosca.Expr, selfIsCandidate bool) (reads bool, hops int) {
	if _, isPath := tosca.ReadingOf(e.Function); !isPath {
		return false, 0
	}
	path, err := tosca.ParsePath(e.LiteralArgs(), !selfIsCandidate)
	if err != nil || path.Start != "" || e.Args[0].Function != "" {
		return false, 0
	}
	if !selfIsCandidate && (len(path.Moves) == 0 || path.Moves[0].Way != tosca.ToTarget && path.Moves[0].Way != tosca.ToCapability) {
		return false, 0
	}
	for _, move := range path.Moves {
		if move.Way == tosca.ToOutgoing || move.Way == tosca.ToHost {
			hops++
		}
	}
	return true, hops
}

// evaluate works out the constants for one source.
func (f *filter) evaluate(in tosca.Context) ([]tosca.Value, error) {
	values := make([]tosca.Value, len(f.constants))
	for n, constant := range f.constants {
		var err error
		if values[n], err = constant.Eval(in); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// with gives the clauses with values in place of the constants.
func (f *filter) with(values []tosca.Value) ([]clause, error) {
	known := make(map[*tosca.Expr]tosca.Value, len(values))
	for n, constant := range f.constants {
		known[constant] = values[n]
	}
	var err error
	var substitute func(e *tosca.Expr) *tosca.Expr
	substitute = func(e *tosca.Expr) *tosca.Expr {
		if v, isConstant := known[e]; isConstant {
			return tosca.Literal(v)
		}
		if e.Function == "" {
			return e
		}
		bound := *e
		bound.Args = make([]*tosca.Expr, len(e.Args))
		for n, arg := range e.Args {
			bound.Args[n] = substitute(arg)
		}
		// Cypher may drop every candidate, so the evaluator cannot be left to find these faults.
		if fault := bound.Check(func(*tosca.Expr) tosca.Kind { return tosca.Absent }); fault != nil && e.IsBuiltin() {
			err = fault
		}
		return &bound
	}
	clauses := make([]clause, len(f.clauses))
	for n, e := range f.clauses {
		clauses[n] = clause{bound: substitute(e), text: e.String()}
		if err != nil {
			return nil, fmt.Errorf("in the filter %s: %w", e, err)
		}
		if bound := clauses[n].bound.String(); bound != clauses[n].text {
			clauses[n].text += ", here " + bound
		}
	}
	return clauses, nil
}

func (f *filter) bind(in tosca.Context) ([]clause, error) {
	values, err := f.evaluate(in)
	if err != nil {
		return nil, err
	}
	return f.with(values)
}

// Passing returns those of the stored instances that pass a filter in which SELF is the instance.
// It is the last word on what Compiler.Compile leaves in doubt.
func Passing(graph topology.Graph, filter *tosca.Expr, instances []*topology.Instance) ([]*topology.Instance, error) {
	if err := preload(graph, instances, splitFilter(filter, true).hops); err != nil {
		return nil, err
	}
	var passing []*topology.Instance
	for _, i := range instances {
		self := topology.View(&sight{Graph: graph, candidate: i}, topology.Place{Instance: i})
		verdict, err := filter.Eval(tosca.Context{Self: self, Filtering: true})
		if err != nil {
			return nil, err
		}
		if verdict.IsTrue() {
			passing = append(passing, i)
		}
	}
	return passing, nil
}

// preload spares a filter that follows relationships a round trip for each candidate, if the graph
// can read many instances at once.
func preload(graph topology.Graph, instances []*topology.Instance, hops int) error {
	loader, ok := graph.(interface{ Load(ids []string) error })
	if !ok || hops == 0 {
		return nil
	}
	ids := make([]string, len(instances))
	for n, i := range instances {
		ids[n] = i.ID
	}
	for ; hops > 0; hops-- {
		if err := loader.Load(ids); err != nil {
			return err
		}
		var err error
		if ids, err = targetsOf(graph, ids); err != nil {
			return err
		}
	}
	return loader.Load(ids)
}

func targetsOf(graph topology.Graph, ids []string) ([]string, error) {
	targets := map[string]bool{}
	for _, id := range ids {
		i, err := graph.Instance(id)
		if err != nil {
			return nil, err
		}
		if i == nil {
			continue
		}
		for _, r := range i.Outgoing {
			targets[r.Target.ID] = true
		}
	}
	return sortedKeys(targets), nil
}
