package plan

import (
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// builder turns a pass's drafts and doomed instances into steps.
type builder struct {
	*pass
	*dag

	tracks map[string]*track
	cuts   []*cut
	// parting is the first step of each relationship's removal; released have let go of their allocations.
	parting  map[string]step
	released []*topology.Relationship
	// calls are the operations whose arguments are worked out once every step exists.
	calls   []call
	setting map[setter]step
	earlier map[int]*world    // by revision
	makers  map[[2]int]*world // by the revisions of template and inputs
	checked map[*tosca.Implementation]bool
	// tasks are stored with the commit.
	tasks []topology.Task
	// elsewhere are the changes that a drain brings about in other services.
	elsewhere []topology.Difference
	// stirred are the instances whose attributes or health a workflow may change.
	stirred []string
	// deferred add the steps that wait for attributes, once their setters exist.
	deferred []func()
	err      error
}

// track is the milestones of one instance. Any may be none.
type track struct {
	// It goes out of service at out, and begins to stop at stopping.
	out, stopping, stopped, gone step
	// Nothing is made before ready. It is back once it has started and its users are connected.
	ready, started, back step
	chain                []phased
	// custom is the scope whose own workflow takes the place of its lifecycle.
	custom *scope
	// climbing and climbed begin and end its lifecycle, where that workflow delegates it.
	climbing, climbed step
	// connections are the last steps of its relationships, and reconnections those of its users'.
	connections, reconnections []step
	// inside waits for what implements it, and wired for its ports.
	inside, wired step
	// connected waits for its own relationships.
	connected step
	// supplants is the instance in service whose place it takes.
	supplants *topology.Instance
	// state is the one that a workflow has left it in so far.
	state topology.State
}

type phased struct {
	phase phase
	step  step
}

type call struct {
	site site
	op   *operation
	step step
}

func (b *builder) track(id string) *track {
	if b.tracks[id] == nil {
		b.tracks[id] = &track{}
	}
	return b.tracks[id]
}

// fail keeps the first error, so that building reads as the order it lays down.
func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) mark(at topology.End, name string, after ...step) step {
	return b.add(&topology.Step{Kind: topology.Mark, Name: name, Instance: at}, after...)
}

func (b *builder) edits(s step, edits ...topology.Edit) step {
	b.steps[s].Done = append(b.steps[s].Done, edits...)
	return s
}

func (p *pass) build() (*builder, error) {
	b := &builder{
		pass: p, dag: newDAG(), tracks: map[string]*track{}, setting: map[setter]step{}, parting: map[string]step{},
		earlier: map[int]*world{}, makers: map[[2]int]*world{}, checked: map[*tosca.Implementation]bool{},
	}
	for _, stage := range []func(){b.tearDownAll, b.bringUpAll, b.connectAll, b.roll, b.tellOthers, b.supplyAll, b.act, b.conclude} {
		if stage(); b.err != nil {
			return nil, b.err
		}
	}
	return b, nil
}

// pastSite is an instance as the revision that made it defined it. Its node may be nil.
func (b *builder) pastSite(i *topology.Instance) site {
	revision := i.Revision
	if earlier, ok := i.Applied[revisionKey].Int(); ok {
		revision = int(earlier)
	}
	w := b.earlier[revision]
	if w == nil {
		var err error
		if w, err = b.worldAt(b.before, revision); err != nil {
			b.fail(err)
			return site{}
		}
		w.past, b.earlier[revision] = true, w
	}
	s, n, err := w.locate(i)
	b.fail(err)
	return site{s, n, topology.Place{Instance: i}}
}

// conclude adds the steps that end a plan: its outputs, and another look at what had to wait.
func (b *builder) conclude() {
	for _, add := range b.deferred {
		add()
	}
	var outputs tosca.Values
	trace, err := b.traced(func() (err error) {
		if !b.spec.Gone && !b.spec.Imported {
			outputs, err = b.top.outputs()
		}
		return err
	})
	b.fail(err)
	if b.service.Outputs = known(outputs); len(b.service.Outputs) < len(outputs) {
		b.waitFor(b.add(stepAt(site{scope: b.top}, topology.Evaluate, outputsStep)), trace)
	}
}
