package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// wire is a relationship that an import states.
type wire struct {
	requirement *tosca.Requirement
	target      topology.Address
	allocation  tosca.Values
	place       string
}

// dependsOn is the requirement behind a dependency that no type declares.
var dependsOn = &tosca.Requirement{
	Name:         "depends_on",
	Relationship: &tosca.RelationshipTemplate{Type: &tosca.RelationshipType{Type: tosca.Type{TypeID: tosca.TypeID{Name: "DependsOn"}}}},
}

func (in *intent) adopt() error {
	if in.current != nil && !in.spec.Imported {
		return topology.Refuse(topology.Exists, "the service %s was deployed from a template, so nothing can be imported into it", in.before.Name)
	}
	if len(in.request.Rows) > MaxInstances {
		return topology.Refuse(topology.OverLimit, "an import takes at most %d rows; give the rest to another service", MaxInstances)
	}
	in.spec, in.whole = topology.Spec{Template: cmp.Or(in.request.Template, in.spec.Template), Imported: true}, true
	return nil
}

// discard takes the imported instances of one name out of the inventory.
func (in *intent) discard(path topology.NodePath) error {
	all, err := in.stored.loadService(in.before.Name)
	in.whole = true
	for _, i := range all {
		if i.Address.Path == path {
			in.forget[i.ID] = true
		}
	}
	if err == nil && len(in.forget) == 0 {
		err = in.noSuchNode(path)
	}
	return err
}

// importer drafts imported instances, which have a type but no node template.
type importer struct {
	*pass
	nodes map[*tosca.NodeType]*node
	// required are the properties that each row of a type must state.
	required map[*tosca.NodeType][]string
	columns  map[columnKey]*column
	// unknown are the columns that have been reported.
	unknown map[columnKey]bool
	faults  []string
}

type columnKey struct {
	of   *tosca.NodeType
	name string
}

func (p *pass) draftImported() error {
	m := &importer{
		pass: p, nodes: map[*tosca.NodeType]*node{}, required: map[*tosca.NodeType][]string{},
		columns: map[columnKey]*column{}, unknown: map[columnKey]bool{},
	}
	for n := range p.request.Rows {
		m.draftRow(&p.request.Rows[n])
	}
	if len(m.faults) > 0 {
		return topology.Refuse(topology.Invalid, "nothing was imported:\n  %s", abridge(m.faults))
	}
	stored, err := p.stored.all(slices.Sorted(maps.Keys(p.forget)))
	if p.whole {
		stored = slices.SortedFunc(slices.Values(p.stored.whole[p.service.Name]), byAddress)
	}
	for _, address := range slices.SortedFunc(maps.Keys(p.touched), topology.Address.Compare) {
		stored = append(stored, p.stored.at[address]...)
	}
	var absent []string
	for _, i := range stored {
		switch importing := p.request.Verb == topology.Import; {
		case p.drafts[i.ID] != nil || i.Flags.Has(topology.Leaving):
		case p.spec.Gone || p.forget[i.ID]:
			p.doom(i, "it is no longer wanted in the inventory")
		case importing && p.request.Prune:
			p.doom(i, "its row is gone")
		case importing:
			absent = append(absent, i.Address.String())
		default:
			m.redraft(i)
		}
	}
	if len(absent) > 0 {
		p.notes = []string{"These are no longer in the import, and stay until it is run with --prune:\n  " + abridge(absent)}
	}
	var targets []topology.Address
	for _, d := range p.order {
		for _, w := range d.wires {
			targets = append(targets, w.target)
		}
	}
	return errors.Join(err, p.stored.loadAt(targets...))
}

func (m *importer) draft(t *tosca.NodeType, address topology.Address, old *topology.Instance, values given, wires []wire) {
	if m.nodes[t] == nil {
		m.nodes[t] = m.top.outline.newNode(&tosca.NodeTemplate{Type: t})
		m.required[t] = slices.DeleteFunc(slices.Sorted(maps.Keys(t.Properties)), func(name string) bool {
			return !t.Properties[name].Required || t.Properties[name].Default != nil
		})
	}
	d := m.newDraft(m.top, m.nodes[t], address, old)
	d.given, d.wires = values, wires
	d.needs = needsOf(d)
	d.State, d.Flags = topology.Started, d.Flags&^topology.Stale|topology.Imported|topology.Made|topology.Running
}

// redraft drafts a stored instance as it is, so that its relationships can follow their targets.
func (m *importer) redraft(i *topology.Instance) {
	t := m.top.typeOf(i)
	if t == nil {
		return // an earlier import had other types
	}
	var wires []wire
	for _, r := range i.Outgoing {
		w := wire{requirement: cmp.Or(columnOf(t, r.Requirement).requirement, dependsOn), target: r.Target.Address, allocation: tosca.Values{}}
		if target, _ := m.stored.Instance(r.Target.ID); target != nil && target.Capabilities[r.Capability] != nil {
			for name, amount := range r.Allocation {
				w.allocation.Set(name, target.Capabilities[r.Capability].Properties[name].WithNumber(amount))
			}
		}
		wires = append(wires, w)
	}
	m.draft(t, i.Address, i, valuesOf(i), wires)
}

func (m *importer) fault(row *topology.Row, format string, args ...any) {
	if len(m.faults) < MaxInstances {
		m.faults = append(m.faults, row.Place+": "+fmt.Sprintf(format, args...))
	}
}

// addressOf reads a row's name, or an address.
func (m *importer) addressOf(name string) (topology.Address, error) {
	if !strings.Contains(name, "/") {
		name = m.service.Name + "/" + name
	}
	return topology.ParseAddress(name)
}

func (m *importer) draftRow(row *topology.Row) {
	t := m.top.template.NodeTypes[row.Type]
	address, err := m.addressOf(row.Name)
	switch {
	case t == nil:
		m.fault(row, "there is no node type %q", row.Type)
		return
	case err != nil || strings.Contains(row.Name, "/"):
		m.fault(row, "name: %v", cmp.Or(topology.CheckName(row.Name), err))
		return
	case m.byAddress[address] != nil:
		m.fault(row, "the name %q is on an earlier row too", row.Name)
		return
	}
	values, wires := m.readCells(row, t)
	old, _ := m.stored.live(address) // the whole service is loaded
	m.draft(t, address, old, values, wires)
	for _, name := range m.required[t] {
		if _, stated := values.at(slot{name: name}); !stated {
			m.fault(row, "%s needs a value for %s", row.Name, name)
		}
	}
}

func (m *importer) readCells(row *topology.Row, t *tosca.NodeType) (given, []wire) {
	values := make(given, 0, len(row.Cells))
	var wires []wire
	var allocations map[*tosca.Requirement]tosca.Values
	link := func(q *tosca.Requirement, names []string) {
		for _, name := range names {
			target, err := m.addressOf(name)
			if err != nil {
				m.fault(row, "%s: %v", q.Name, err)
			}
			wires = append(wires, wire{requirement: q, target: target, place: row.Place})
		}
	}
	for _, cell := range row.Cells {
		key := columnKey{t, cell.Column}
		c, ok := m.columns[key]
		if !ok {
			c = new(columnOf(t, cell.Column))
			m.columns[key] = c
		}
		switch {
		case cell.Text == "":
		case c.definition != nil:
			v, err := c.read(cell.Text)
			if values = append(values, v); err != nil {
				m.fault(row, "%s: %v", c.slot.label(), err)
			}
		case c.allocates != "":
			if allocations == nil {
				allocations = map[*tosca.Requirement]tosca.Values{}
			}
			allocations[c.requirement] = with(allocations[c.requirement], c.allocates, tosca.StringValue(cell.Text))
		case c.requirement != nil:
			link(c.requirement, splitTargets(cell.Text))
		case !row.Lenient && !m.unknown[key]:
			m.unknown[key] = true
			m.fault(row, "the column %q names no property, attribute or requirement of %s", cell.Column, t.Name)
		}
	}
	link(dependsOn, row.DependsOn)
	for q := range allocations {
		if !slices.ContainsFunc(wires, func(w wire) bool { return w.requirement == q }) {
			m.fault(row, "it allocates for %s, which has no target", q.Name)
		}
	}
	for n := range wires {
		wires[n].allocation = allocations[wires[n].requirement]
	}
	return values, wires
}

func splitTargets(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == ',' || r == ';' || r == '\n' })
}

// wiredAsks asks for the targets that an import states. Once imported, a relationship whose target
// goes is dropped, since nothing that we run could move it.
func (p *pass) wiredAsks(n *need) ([]*ask, error) {
	asks := []*ask{}
	for _, w := range n.draft.wires {
		if w.requirement.Name != n.name {
			continue
		}
		target, err := p.at(w.target)
		switch {
		case err != nil:
			return nil, err
		case target != nil && p.doomed[target.ID] == nil && !p.heard(target.ID).going:
			asks = append(asks, &ask{need: n, requirement: w.requirement, count: 1, index: len(asks), only: target, allocation: w.allocation, row: w.place})
		case w.place != "":
			return nil, topology.Refuse(topology.Invalid, "nothing was imported:\n  %s: %s: there is no instance %s", w.place, n.name, w.target)
		}
	}
	return asks, nil
}
