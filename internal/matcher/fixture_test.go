package matcher

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// world is a service whose instances are all still planned, so that placing needs no store. The
// store's own tests cover stored candidates.
type world struct {
	testing.TB
	counts  map[string]int
	pool    *Pool
	demands []*Demand
	request Request
	byID    map[string]*topology.Instance
}

func newWorld(tb testing.TB) *world {
	return &world{TB: tb, counts: map[string]int{}, pool: &Pool{}, byID: map[string]*topology.Instance{}}
}

func (w *world) Instance(id string) (*topology.Instance, error) { return w.byID[id], nil }
func (w *world) Outgoing(i *topology.Instance) ([]*topology.Relationship, error) {
	return i.Outgoing, nil
}
func (w *world) Incoming(*topology.Instance) ([]*topology.Relationship, error) { return nil, nil }
func (w *world) Read(at topology.Place, reading tosca.Reading, name string) (tosca.Value, error) {
	return at.Stored(reading, name), nil
}

func named(name string, ancestors ...string) tosca.Type {
	t := tosca.Type{TypeID: tosca.TypeID{Name: name}}
	for _, ancestor := range ancestors {
		t.Ancestors = append(t.Ancestors, tosca.TypeID{Name: ancestor})
	}
	return t
}

func typed(name string) *tosca.Property { return &tosca.Property{Type: tosca.LooseBuiltin(name)} }

var (
	hosting = &tosca.CapabilityType{Type: named("Hosting")}
	appType = &tosca.NodeType{Type: named("App"), Properties: map[string]*tosca.Property{"zone": typed("string")}}
	machine = machineType()
)

func machineType() *tosca.NodeType {
	return &tosca.NodeType{
		Type:       named("Machine"),
		Properties: map[string]*tosca.Property{"zone": typed("string"), "number": typed("integer")},
		Capabilities: map[string]*tosca.CapabilityDefinition{"compute": {
			Type: hosting, Properties: map[string]*tosca.Property{"cpus": typed("float"), "memory": typed("scalar-unit.size")},
		}},
	}
}

func (w *world) add(node string, t *tosca.NodeType) *topology.Instance {
	address := topology.Address{Service: "s", Path: topology.NodePath(node), Index: w.counts[node]}
	w.counts[node]++
	i := &topology.Instance{ID: address.Local(), Address: address, Shape: t.Shape(), Holdings: topology.Holdings{Properties: tosca.Values{}}}
	w.byID[i.ID] = i
	return i
}

// host adds the next vm.
func (w *world) host(zone string, cpus float64) *topology.Instance {
	i := w.add("vm", machine)
	i.Properties["number"] = tosca.IntValue(int64(i.Address.Index))
	if zone != "" {
		i.Properties["zone"] = tosca.StringValue(zone)
	}
	i.Capabilities = map[string]*topology.Capability{"compute": {Holdings: topology.Holdings{Properties: tosca.Values{"cpus": tosca.FloatValue(cpus)}}}}
	w.pool.Planned = append(w.pool.Planned, i)
	return i
}

func requirement(filter *tosca.Expr) *tosca.Requirement {
	return &tosca.Requirement{
		Name: "host", CapabilityType: hosting, Filter: filter,
		Relationship: &tosca.RelationshipTemplate{Type: &tosca.RelationshipType{Type: named("HostedOn")}},
	}
}

// ask adds the next app, which wants one host with that many CPUs free.
func (w *world) ask(r *tosca.Requirement, cpus float64) *Demand {
	d := &Demand{Source: w.add("app", appType), Requirement: r, Count: 1, Pools: []*Pool{w.pool}}
	if cpus > 0 {
		d.Allocation = tosca.Values{"cpus": tosca.FloatValue(cpus)}
	}
	w.demands = append(w.demands, d)
	return d
}

func (w *world) place() []Placement {
	w.Helper()
	w.request.Service, w.request.Demands, w.request.Graph = "s", w.demands, w
	placements, err := Place(w.Context(), nil, w.request)
	require.NoError(w, err)
	return placements
}

// placed gives each demand's hosts by number, as "0+2", with "!" for too few and "?" for waiting.
func (w *world) placed() string {
	w.Helper()
	var all []string
	for _, p := range w.place() {
		var numbers []string
		for _, target := range p.Targets {
			numbers = append(numbers, fmt.Sprint(target.Instance.Address.Index))
		}
		text := strings.Join(numbers, "+")
		if p.Failure != nil {
			text += "!"
		} else if p.Waits {
			text += "?"
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func text(s string) *tosca.Expr { return tosca.Literal(tosca.StringValue(s)) }

func property(path string) *tosca.Expr {
	e := tosca.Call("get_property")
	for word := range strings.FieldsSeq(path) {
		e.Args = append(e.Args, text(word))
	}
	return e
}

func inZone(zone string) *tosca.Expr {
	return tosca.Call("equal", property("SELF TARGET zone"), text(zone))
}

func oneOf(numbers ...int) *tosca.Expr {
	list := make([]tosca.Value, len(numbers))
	for n, number := range numbers {
		list[n] = tosca.IntValue(int64(number))
	}
	return tosca.Call("valid_values", property("SELF TARGET number"), tosca.Literal(tosca.ListValue(list...)))
}
