package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// phase is the place of an operation in a lifecycle.
type phase string

// The phases of a node, then those of a relationship, which also has modify.
const (
	create    phase = "create"
	configure phase = "configure"
	start     phase = "start"
	modify    phase = "modify"
	stop      phase = "stop"
	destroy   phase = "delete"
	check     phase = "check"

	preConfigureSource  phase = "pre_configure_source"
	preConfigureTarget  phase = "pre_configure_target"
	postConfigureSource phase = "post_configure_source"
	postConfigureTarget phase = "post_configure_target"
	addTarget           phase = "add_target"
	addSource           phase = "add_source"
	targetChanged       phase = "target_changed"
	removeTarget        phase = "remove_target"
	removeSource        phase = "remove_source"
)

// The metadata by which an interface type joins the lifecycle or gives a workflow.
const (
	deployKey   = "inventory.deploy"
	undeployKey = "inventory.undeploy"
	workflowKey = "inventory.workflow."
)

var (
	// A node's and a relationship's phases, in the order in which they run.
	nodeUp     = []phase{create, configure, start}
	nodeDown   = []phase{stop, destroy}
	linkHooks  = []phase{preConfigureSource, preConfigureTarget, postConfigureSource, postConfigureTarget}
	linkUp     = []phase{addTarget, addSource}
	linkDown   = []phase{removeTarget, removeSource}
	linkPhases = []phase{preConfigureSource, preConfigureTarget, postConfigureSource, postConfigureTarget, addTarget, addSource}
)

// operation is an operation in its interface.
type operation struct {
	*tosca.Operation
	in    *tosca.Interface
	phase phase
	// key is its entry in Applied.
	key string
}

func newOperation(in *tosca.Interface, op *tosca.Operation, p phase) *operation {
	return &operation{op, in, p, string(p) + ":" + in.Name + "." + op.Name}
}

func phaseOfKey(key string) phase {
	p, _, _ := strings.Cut(key, ":")
	return phase(p)
}

// onTarget reports whether a relationship's operation runs at its target's end by default.
func (op *operation) onTarget() bool {
	return slices.Contains([]phase{preConfigureTarget, postConfigureTarget, addSource, removeSource}, phase(op.Name))
}

// lifecycle is the implemented operations of a node or a relationship, by phase.
type lifecycle map[phase][]*operation

func lifecycleOf(interfaces map[string]*tosca.Interface, ofRelationship bool) lifecycle {
	up, down, others := nodeUp, nodeDown, []phase{modify, check}
	if ofRelationship {
		up, down, others = linkUp[:1], linkDown[:1], []phase{modify, targetChanged, addSource, removeSource}
		others = append(others, linkHooks...)
	}
	life := lifecycle{}
	for _, name := range slices.Sorted(maps.Keys(interfaces)) {
		in := interfaces[name]
		life.join(in, listed(in, deployKey), up, false)
		life.join(in, listed(in, undeployKey), down, true)
		life.join(in, nil, others, false)
	}
	return life
}

// join adds an interface's operations to the phases: those listed, or else those of the phases'
// names. A list's first operation creates and its last starts; going down, its last deletes.
func (l lifecycle) join(in *tosca.Interface, names []string, phases []phase, down bool) {
	add := func(name string, p phase) {
		if op := in.Operations[name]; op != nil && op.Implementation != nil {
			l[p] = append(l[p], newOperation(in, op, p))
		}
	}
	if names == nil {
		for _, p := range phases {
			add(string(p), p)
		}
	}
	for n, name := range names {
		last := len(phases) - 1
		switch {
		case n == len(names)-1 && (n > 0 || down):
			add(name, phases[last])
		case n == 0 || down:
			add(name, phases[0])
		default:
			add(name, phases[last/2])
		}
	}
}

// of returns the operations of the phases, in order.
func (l lifecycle) of(phases ...phase) (ops []*operation) {
	if len(l) == 0 {
		return nil
	}
	for _, p := range phases {
		ops = append(ops, l[p]...)
	}
	return ops
}

// listed returns the operations that an interface type lists under a metadata key, or nil.
func listed(in *tosca.Interface, key string) []string {
	if in.Type == nil {
		return nil
	}
	return words(in.Type.Metadata[key])
}

// words reads a list, or text with commas or spaces, since TOSCA 1.x allows only text in metadata.
func words(v tosca.Value) []string {
	if v.IsAbsent() {
		return nil
	}
	if v.Kind() != tosca.List {
		return strings.FieldsFunc(v.Reveal(), func(r rune) bool { return r == ',' || r == ' ' })
	}
	found := []string{}
	for _, entry := range v.Entries() {
		found = append(found, entry.Reveal())
	}
	return found
}

// findOperation looks "interface.operation" up. The interface may be named by its type, or left out.
func findOperation(interfaces map[string]*tosca.Interface, name string, notification bool) *operation {
	dot := strings.LastIndexByte(name, '.')
	wanted, bare := name[:max(dot, 0)], name[dot+1:]
	names := slices.Sorted(maps.Keys(interfaces))
	if interfaces[wanted] != nil {
		names = []string{wanted}
	}
	for _, key := range names {
		in := interfaces[key]
		ops := in.Operations
		if notification {
			ops = in.Notifications
		}
		named := dot < 0 || strings.EqualFold(key, wanted) || in.Type != nil && in.Type.Name == wanted
		if op := ops[bare]; op != nil && named {
			return newOperation(in, op, phase(bare))
		}
	}
	return nil
}

// asRun returns the operation as the lifecycle has it, if it does.
func (l lifecycle) asRun(op *operation) *operation {
	for _, ops := range l {
		for _, known := range ops {
			if known.Operation == op.Operation && known.in == op.in {
				return known
			}
		}
	}
	return op
}
