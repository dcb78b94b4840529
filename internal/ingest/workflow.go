package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	workflowGrammar     = grammar{"a workflow", []string{"inputs", "precondition", "steps", "implementation", "outputs"}, []string{"preconditions"}}
	preconditionGrammar = grammar{"a precondition", []string{"target", "target_relationship", "condition"}, nil}
	stepGrammar         = grammar{"a step", []string{"target", "target_relationship", "filter", "activities", "on_success", "on_failure", "operation_host"}, nil}
	activityGrammar     = grammar{"an activity", []string{"operation", "workflow", "inputs"}, nil}
	activityNames       = [...]string{tosca.CallOperation: "call_operation", tosca.SetState: "set_state", tosca.Inline: "inline", tosca.Delegate: "delegate"}
)

func (f *file) readWorkflows(service *yaml.Node) {
	bodies := map[*tosca.Workflow]*yaml.Node{}
	var order []*tosca.Workflow
	for name, n := range f.section(service, "workflows") {
		if existing := f.template.Workflows[name.Value]; existing != nil {
			f.taken("a workflow", name, existing.Position)
		}
		w := &tosca.Workflow{Name: name.Value, Description: description(n), Position: f.position(name)}
		f.template.Workflows[w.Name] = w
		if !f.check(n, &workflowGrammar) {
			continue
		}
		for key, input := range f.section(n, "inputs") {
			w.Inputs = append(w.Inputs, f.definition(key, input, &inputRole, nil, &site{inService: true}))
		}
		bodies[w], order = n, append(order, w)
	}
	for _, w := range order {
		f.fillWorkflow(w, bodies[w])
	}
}

func (f *file) fillWorkflow(w *tosca.Workflow, n *yaml.Node) {
	where := &site{inService: true, inputs: byName(w.Inputs)}
	w.Precondition = allOf(f.condition(get(n, "precondition"), where), f.preconditions(get(n, "preconditions"), where))
	w.Implementation = f.implementation(get(n, "implementation"), where)
	w.Outputs = f.outputs(n, nil, false, where)
	if get(n, "steps") != nil && get(n, "implementation") != nil {
		f.errorf(get(n, "implementation"), "a workflow has steps or an implementation, not both")
	}
	steps := map[string]*tosca.WorkflowStep{}
	for name := range f.section(n, "steps") {
		steps[name.Value] = &tosca.WorkflowStep{Name: name.Value, Position: f.position(name)}
	}
	for name, body := range f.section(n, "steps") {
		if step := steps[name.Value]; f.check(body, &stepGrammar) {
			f.fillStep(step, name, body, where)
			step.OnSuccess, step.OnFailure = f.nextSteps(get(body, "on_success"), steps), f.nextSteps(get(body, "on_failure"), steps)
			w.Steps = append(w.Steps, step)
		}
	}
	f.checkStepCycles(w, steps)
	for _, step := range w.Steps {
		for _, a := range step.Activities {
			if a.Kind == tosca.Inline && a.Name == w.Name {
				f.warnf(at(a.Position), "the workflow %q inlines itself, so it cannot be run", w.Name)
			}
		}
	}
}

func (f *file) preconditions(n *yaml.Node, where *site) *tosca.Expr {
	var tests []*tosca.Expr
	for _, precondition := range f.list(n, "preconditions") {
		if !f.check(precondition, &preconditionGrammar) {
			continue
		}
		for _, node := range f.members(f.need(precondition, precondition, "target")) {
			subject := []string{node.Name}
			if requirement := f.text(precondition, "target_relationship"); requirement != "" {
				subject = append(subject, tosca.KeyRelationship, requirement)
			}
			tests = append(tests, f.clauses(get(precondition, "condition"), where, subject...)...)
		}
	}
	return allOf(tests...)
}

func (f *file) fillStep(step *tosca.WorkflowStep, name, n *yaml.Node, where *site) {
	target := f.need(name, n, "target")
	nodes := f.members(target)
	if target != nil {
		step.Target = target.Value
	}
	step.Relationship, step.Host = f.text(n, "target_relationship"), f.host(get(n, "operation_host"))
	step.Filter = allOf(f.clauses(get(n, "filter"), where, tosca.KeySelf)...)
	var offers []map[string]*tosca.Interface
	for _, node := range nodes {
		if step.Relationship == "" {
			offers = append(offers, node.Interfaces)
		} else if r := requirementAt(atNode(node.Type, node), step.Relationship); r == nil {
			f.errorf(get(n, "target_relationship"), "%q has no requirement %q", node.Name, step.Relationship).suggest(step.Relationship, requirementNames(node.Type))
		} else {
			offers = append(offers, r.Relationship.Interfaces)
		}
		for _, r := range node.Requirements {
			if r.Name == step.Relationship {
				offers = slices.Insert(offers, 0, r.Relationship.Interfaces)
			}
		}
	}
	if group := f.groups[step.Target]; group != nil && group.Interfaces != nil {
		offers = append(offers, group.Interfaces)
	}
	step.Activities = f.activities(f.need(name, n, "activities"), offers, f.departf, where)
}

func (f *file) nextSteps(n *yaml.Node, steps map[string]*tosca.WorkflowStep) []string {
	var names []string
	for _, name := range listed(n) {
		if steps[name.Value] == nil {
			f.errorf(name, "this workflow has no step %s", describe(name)).suggest(name.Value, maps.Keys(steps))
			continue
		}
		names = append(names, name.Value)
	}
	return names
}

func (f *file) checkStepCycles(w *tosca.Workflow, steps map[string]*tosca.WorkflowStep) {
	onPath := map[*tosca.WorkflowStep]bool{}
	var visit func(step *tosca.WorkflowStep)
	visit = func(step *tosca.WorkflowStep) {
		if open, seen := onPath[step]; seen {
			if open {
				f.departf(at(step.Position), "the steps of %q form a cycle through %q", w.Name, step.Name)
			}
			return
		}
		onPath[step] = true
		for _, next := range slices.Concat(step.OnSuccess, step.OnFailure) {
			visit(steps[next])
		}
		onPath[step] = false
	}
	for _, step := range w.Steps {
		visit(step)
	}
}

// activities reads what a step or a trigger does. offers are the interfaces of its targets, and say
// reports a call that does not fit them.
func (f *file) activities(n *yaml.Node, offers []map[string]*tosca.Interface, say sayf, where *site) []*tosca.Activity {
	var all []*tosca.Activity
	for _, item := range f.list(n, "the activities") {
		if !isSingle(item) || !slices.Contains(activityNames[:], item.Content[0].Value) {
			f.errorf(item, "an activity is a map with one of the keys %s", strings.Join(activityNames[:], ", "))
			continue
		}
		key, body := item.Content[0], item.Content[1]
		a := &tosca.Activity{Kind: tosca.ActivityKind(slices.Index(activityNames[:], key.Value)), Position: f.position(key)}
		name := body
		if isMap(body) && a.Kind != tosca.SetState && f.check(body, &activityGrammar) {
			keyname := "workflow"
			if a.Kind == tosca.CallOperation {
				keyname = "operation"
			}
			name = f.need(key, body, keyname)
		}
		if name == nil || !f.isName(name) {
			continue
		}
		a.Name = name.Value
		f.activityInputs(a, name, body, f.parameters(a, name, offers, say, where), say, where)
		all = append(all, a)
	}
	return all
}

// parameters are the inputs of what an activity calls, or nil if that is not known.
func (f *file) parameters(a *tosca.Activity, name *yaml.Node, offers []map[string]*tosca.Interface, say sayf, where *site) map[string]*tosca.Property {
	if a.Kind == tosca.Inline && where.inService {
		w := f.template.Workflows[a.Name]
		if w == nil {
			if !f.isGenerated(a.Name) {
				f.unknownf(f.departf, name, maps.Keys(f.template.Workflows), "there is no workflow %q", a.Name)
			}
			return nil
		}
		return byName(w.Inputs)
	}
	if a.Kind != tosca.CallOperation {
		return nil
	}
	dot := strings.LastIndex(a.Name, ".")
	if dot < 0 {
		say(name, "an operation is named as INTERFACE.OPERATION, not %q", a.Name)
		return nil
	}
	var known []string
	for _, interfaces := range offers {
		if i := f.findInterface(interfaces, a.Name[:dot]); i != nil && i.Operations[a.Name[dot+1:]] != nil {
			op := i.Operations[a.Name[dot+1:]]
			a.Name = i.Name + "." + op.Name
			return copied(f.loader, op.Inputs)
		}
		for _, i := range interfaces {
			for operation := range i.Operations {
				known = append(known, i.Name+"."+operation)
			}
		}
	}
	if len(offers) > 0 {
		f.unknownf(say, name, slices.Values(known), "the target has no operation %q", a.Name)
	}
	return nil
}

func (f *file) activityInputs(a *tosca.Activity, name, body *yaml.Node, defs map[string]*tosca.Property, say sayf, where *site) {
	a.Inputs = map[string]*tosca.Expr{}
	for key, value := range f.section(body, "inputs") {
		if defs != nil && defs[key.Value] == nil {
			f.unknownf(say, key, maps.Keys(defs), "%s has no input %q", a.Name, key.Value)
		}
		p := cmp.Or(defs[key.Value], &tosca.Property{Name: key.Value})
		e := f.assign(f.departf, value, p, where)
		if e == nil {
			continue
		}
		if a.Inputs[key.Value] = e; e.Function == "get_input" && len(e.Args) == 1 && p.Required {
			if input := f.input(e.Args[0].Literal.Reveal(), where); input != nil && !input.Required && input.Default == nil {
				say(value, "%s needs its input %q, but %q is optional", a.Name, p.Name, input.Name).definedAt(input.Position)
			}
		}
	}
	for _, p := range defs {
		// An inlined workflow also sees the inputs of the one that inlines it.
		if p.Required && p.Default == nil && a.Inputs[p.Name] == nil && (a.Kind != tosca.Inline || f.input(p.Name, where) == nil) {
			say(name, "%s needs a value for its input %q", a.Name, p.Name).definedAt(p.Position)
		}
	}
}

// isGenerated reports whether a workflow exists without being written.
func (f *file) isGenerated(name string) bool {
	for _, t := range f.template.InterfaceTypes {
		if !t.Metadata["inventory.workflow."+name].IsAbsent() {
			return true
		}
	}
	return name == "deploy" || name == "undeploy"
}
