package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// estate makes commits by hand, from a template of hosts and the applications that they host.
type estate struct {
	testing.TB
	*Env
	template *tosca.Template
}

func newEstate(tb testing.TB) *estate { return estateIn(tb, newEnv(tb)) }

func estateIn(tb testing.TB, env *Env) *estate {
	typed := func(name string) *tosca.Property { return &tosca.Property{Type: tosca.LooseBuiltin(name)} }
	root := &tosca.NodeType{Type: tosca.Type{TypeID: tosca.TypeID{Name: "Root"}}}
	derived := func(name string) *tosca.NodeType {
		return &tosca.NodeType{
			Type: tosca.Type{TypeID: tosca.TypeID{Name: name}, Ancestors: []tosca.TypeID{root.TypeID}}, Parent: root,
			Properties: map[string]*tosca.Property{"zone": typed("string"), "password": typed("string"), "os": typed("version")},
			Attributes: map[string]*tosca.Property{"ip": typed("string")},
		}
	}
	host := derived("Host")
	host.Capabilities = map[string]*tosca.CapabilityDefinition{"compute": {
		Properties: map[string]*tosca.Property{"cpus": typed("float"), "memory": typed("scalar-unit.size"), "token": typed("string")},
	}}
	e := &estate{tb, env, &tosca.Template{Digest: "estate", Name: "estate", Nodes: []*tosca.NodeTemplate{
		{Name: "host", Type: host},
		{Name: "app", Type: derived("App"), Requirements: []*tosca.Requirement{{Name: "host", Node: "host"}}},
	}}}
	require.NoError(tb, env.AddTemplate(tb.Context(), "ann", e.template, Bundle{"a.yaml", map[string][]byte{"a.yaml": []byte("default: hunter2")}}))
	return e
}

func (e *estate) instance(service string, node *tosca.NodeTemplate, index int) *topology.Instance {
	return &topology.Instance{
		ID: topology.NewID(), Address: topology.Address{Service: service, Path: topology.NodePath(node.Name), Index: index},
		Shape: node.Type.Shape(), State: topology.Started, Template: e.template.Digest, Revision: 1,
		Holdings: topology.Holdings{Properties: tosca.Values{"zone": tosca.StringValue("east")}},
	}
}

func (e *estate) host(service string, index int, cpus float64) *topology.Instance {
	i := e.instance(service, e.template.Nodes[0], index)
	i.Capabilities = map[string]*topology.Capability{"compute": {Holdings: topology.Holdings{Properties: tosca.Values{"cpus": tosca.FloatValue(cpus)}}}}
	return i
}

func (e *estate) app(service string, index int) *topology.Instance {
	return e.instance(service, e.template.Nodes[1], index)
}

func hosting(app, host *topology.Instance, cpus float64) *topology.Relationship {
	return &topology.Relationship{
		ID: topology.NewID(), Source: app.End(), Target: host.End(), Requirement: "host", Capability: "compute", Type: "HostedOn",
		Kind: tosca.Containment, Allocation: map[string]float64{"cpus": cpus},
	}
}

// try commits as the service's next revision, with its ranges brought up to date.
func (e *estate) try(service string, c topology.Commit, edits ...topology.Edit) error {
	if c.Service == nil {
		s, err := e.Service(e.Context(), service)
		if err != nil {
			return err
		}
		if s == nil {
			s = &topology.Service{ID: topology.NewID(), Name: service, Spec: topology.Spec{Template: e.template.Digest}, Nodes: map[topology.NodePath]topology.Indexes{}}
		}
		s.Revision++
		for _, i := range c.Delete {
			s.Nodes[i.Address.Path] = s.Nodes[i.Address.Path].Minus(topology.Only(i.Address.Index))
		}
		for _, i := range c.Create {
			s.Nodes[i.Address.Path] = s.Nodes[i.Address.Path].Plus(topology.Only(i.Address.Index))
		}
		c.Service = s
	}
	return e.Update(e.Context(), func(tx *Tx) error { return tx.Commit(e.Context(), Cause{Actor: "ann"}, &c, edits) })
}

func (e *estate) commit(service string, c topology.Commit, edits ...topology.Edit) {
	e.Helper()
	require.NoError(e, e.try(service, c, edits...))
}

func (e *estate) apply(service string, edits ...topology.Edit) {
	e.Helper()
	require.NoError(e, e.Update(e.Context(), func(tx *Tx) error { return tx.Apply(e.Context(), Cause{Service: service}, edits, nil) }))
}

func (e *estate) create(instances ...*topology.Instance) {
	e.Helper()
	e.commit(instances[0].Address.Service, topology.Commit{Create: instances})
}

// place commits a new application on a host.
func (e *estate) place(service string, index int, host *topology.Instance, cpus float64) (*topology.Instance, error) {
	app := e.app(service, index)
	return app, e.try(service, topology.Commit{Create: []*topology.Instance{app}, Link: []*topology.Relationship{hosting(app, host, cpus)}})
}

// stored returns nil for an instance that is gone.
func (e *estate) stored(i *topology.Instance) *topology.Instance {
	e.Helper()
	found, err := e.Instances(e.Context(), []string{i.ID})
	require.NoError(e, err)
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

// cypher returns the first value of a statement.
func (e *estate) cypher(statement string, p params) any {
	e.Helper()
	rows, err := e.write(e.Context(), statement, p)
	require.NoError(e, err)
	if len(rows) == 0 {
		return nil
	}
	return rows[0][0]
}

func (e *estate) node(i *topology.Instance) params {
	e.Helper()
	return e.cypher("WITH $id AS id "+matchInstance+" RETURN properties(i)", params{"id": i.ID}).(params)
}

func (e *estate) lastEvent(service string) (Event, Changes) {
	e.Helper()
	events, err := e.Events(e.Context(), service, 0, 1000)
	require.NoError(e, err)
	changes, err := events[len(events)-1].Changes()
	require.NoError(e, err)
	return events[len(events)-1], changes
}

func these[T any](items ...T) []T { return items }
