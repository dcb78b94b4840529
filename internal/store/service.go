package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// ServiceRecord is a service as events hold it. Inputs and Outputs are JSON objects with secrets
// masked, or empty. Its node has a property for each field, by its JSON name, and also: env; created
// and updated; spec, nodes and fired; sealedInputs and sealedOutputs; and what runs keep there, such
// as state and unfinished.
type ServiceRecord struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	Template string `json:"template"`
	Inputs   string `json:"inputs,omitempty"`
	Outputs  string `json:"outputs,omitempty"`
}

const (
	matchService         = "MATCH (s:Service {env: $env, name: $service}) USING INDEX SEEK s:Service(env, name)"
	serviceRecordColumns = "[s.id, s.name, s.revision, s.template, s.inputs, s.outputs]"
)

func readServiceRecord(r row) *ServiceRecord {
	return &ServiceRecord{r.text(0), r.text(1), r.int(2), r.text(3), r.text(4), r.text(5)}
}

// storedSpec is a Spec without its template and inputs, which have properties of their own.
type storedSpec struct {
	Given       []string                  `json:"given,omitempty"`
	Additions   []string                  `json:"additions,omitempty"`
	Removed     []topology.NodePath       `json:"removed,omitempty"`
	Counts      map[topology.NodePath]int `json:"counts,omitempty"`
	Awaited     []SelectionRecord         `json:"awaited,omitempty"`
	Imported    bool                      `json:"imported,omitempty"`
	Gone        bool                      `json:"gone,omitempty"`
	Network     bool                      `json:"network,omitempty"`
	Credentials []string                  `json:"credentials,omitempty"`
}

// encodeSpec gives the properties that a Service and its Revision share.
func (e *Env) encodeSpec(spec *topology.Spec) (params, error) {
	stored := storedSpec{
		Given: spec.Given, Additions: spec.Additions, Removed: spec.Removed, Counts: spec.Counts,
		Imported: spec.Imported, Gone: spec.Gone, Network: spec.Grants.Network, Credentials: spec.Grants.Credentials,
	}
	for _, selection := range spec.Awaited {
		stored.Awaited = append(stored.Awaited, *encodeSelection(selection))
	}
	inputs, sealed, err := e.encodeValues(spec.Inputs)
	return params{"template": spec.Template, "spec": orNull(marshal(stored)), "inputs": orNull(inputs), "sealedInputs": orNull(sealed)}, err
}

// specColumns is the list that decodeSpec reads, of a Service or a Revision.
func specColumns(v string) string {
	return "[" + v + ".template, " + v + ".spec, " + v + ".inputs, " + v + ".sealedInputs]"
}

func (e *Env) decodeSpec(r row) (*topology.Spec, error) {
	var stored storedSpec
	inputs, err := e.decodeValues(r.text(2), r.bytes(3))
	if err := errors.Join(err, unmarshal(r.text(1), &stored)); err != nil {
		return nil, err
	}
	spec := &topology.Spec{
		Template: r.text(0), Inputs: inputs, Given: stored.Given, Additions: stored.Additions, Removed: stored.Removed,
		Counts: stored.Counts, Imported: stored.Imported, Gone: stored.Gone,
		Grants: topology.Grants{Network: stored.Network, Credentials: stored.Credentials},
	}
	for _, record := range stored.Awaited {
		spec.Awaited = append(spec.Awaited, record.Selection())
	}
	return spec, nil
}

// storedNodes are each node's indexes, as pairs of the first and one past the last.
type storedNodes map[topology.NodePath][][2]int

func encodeNodes(nodes map[topology.NodePath]topology.Indexes) string {
	stored := make(storedNodes, len(nodes))
	for node, indexes := range nodes {
		ranges := make([][2]int, len(indexes))
		for n, r := range indexes {
			ranges[n] = [2]int{r.From, r.To}
		}
		stored[node] = ranges
	}
	return marshal(stored)
}

func decodeNodes(text string) (map[topology.NodePath]topology.Indexes, error) {
	var stored storedNodes
	err := unmarshal(text, &stored)
	nodes := make(map[topology.NodePath]topology.Indexes, len(stored))
	for node, ranges := range stored {
		var indexes topology.Indexes
		for _, r := range ranges {
			indexes = append(indexes, topology.Range{From: r[0], To: r[1]})
		}
		nodes[node] = indexes
	}
	return nodes, err
}

// serviceColumns is the list that decodeService reads, of the variable s.
func serviceColumns() string {
	return "[s.id, s.name, s.revision, " + specColumns("s") + ", s.nodes, s.outputs, s.sealedOutputs, s.fired, s.state, s.unfinished, " +
		"[(s)-[selects:SELECTS]->(selected) | " + selectionColumns("s", "selects", "selected") + "], " +
		serviceWantsColumn + ", " + lastColumn("s", "created") + "]"
}

func (e *Env) decodeService(r row) (*topology.Service, error) {
	s := &topology.Service{ID: r.text(0), Name: r.text(1), Revision: r.int(2), State: topology.ServiceState(r.text(8)), Unfinished: r.bool(9)}
	spec, badSpec := e.decodeSpec(r.list(3))
	nodes, badNodes := decodeNodes(r.text(4))
	outputs, badOutputs := e.decodeValues(r.text(5), r.bytes(6))
	if err := errors.Join(badSpec, badNodes, badOutputs, unmarshal(r.text(7), &s.Fired)); err != nil {
		return nil, fmt.Errorf("reading the service %s: %w", s.Name, err)
	}
	s.Spec, s.Nodes, s.Outputs, s.Selections = *spec, nodes, outputs, readSelections(r.rows(10))
	s.Wants = readServiceWants(r.rows(11))
	return s, nil
}

// writeService stores the next revision of a service, and keeps its lock.
func (tx *Tx) writeService(ctx context.Context, cause Cause, c *topology.Commit) (*Change[ServiceRecord], error) {
	s := c.Service
	spec, badSpec := tx.env.encodeSpec(&s.Spec)
	outputs, sealed, badOutputs := tx.env.encodeValues(s.Outputs)
	if err := errors.Join(badSpec, badOutputs); err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	fields := params{
		"revision": s.Revision, "updated": now, "nodes": orNull(encodeNodes(s.Nodes)), "fired": orNull(marshal(s.Fired)),
		"outputs": orNull(outputs), "sealedOutputs": orNull(sealed),
	}
	if c.TakesOver {
		fields["unfinished"] = false
	}
	find := matchService + " " + lock("s") + " WITH s WHERE s.id = $id AND s.revision = $revision.number - 1"
	if s.Revision == 1 {
		find = "CREATE (s:Service {env: $env, name: $service, id: $id, state: 'CHANGING', unfinished: false, created: $fields.updated})"
	}
	rows, err := tx.run(ctx, find+`
		WITH s, `+serviceRecordColumns+` AS before
		SET s += $spec, s += $fields`+writeServiceWants+`
		CREATE (r:Revision {env: $env, serviceId: $id}) SET r += $spec, r += $revision
		RETURN before, `+serviceRecordColumns, params{
		"service": s.Name, "id": s.ID, "spec": spec, "fields": fields, "wants": tx.env.encodeServiceWants(s),
		"revision": params{"number": s.Revision, "time": now, "actor": cause.Actor, "run": orNull(cause.Run), "detail": orNull(cause.Detail)},
	})
	if isDuplicate(err) || err == nil && len(rows) == 0 {
		return nil, conflict("the service %s is no longer at revision %d", s.Name, s.Revision-1)
	} else if err != nil {
		return nil, err
	}
	change := &Change[ServiceRecord]{After: readServiceRecord(rows[0].list(1))}
	if s.Revision > 1 {
		change.Before = readServiceRecord(rows[0].list(0))
	}
	if change.Before == nil || change.Before.Template != s.Spec.Template {
		_, err = tx.run(ctx, matchService+`
			FOREACH (old IN [(s)-[d:DEPLOYS]->() | d] | DELETE old)
			WITH s MATCH (t:Template {env: $env, digest: $template}) USING INDEX SEEK t:Template(env, digest)
			CREATE (s)-[:DEPLOYS]->(t)`, params{"service": s.Name, "template": s.Spec.Template})
	}
	return change, err
}

// writeOutputs returns nil if there is no such service, or its outputs show no change.
func (tx *Tx) writeOutputs(ctx context.Context, service string, outputs tosca.Values) (*Change[ServiceRecord], error) {
	masked, sealed, err := tx.env.encodeValues(outputs)
	if err != nil {
		return nil, err
	}
	rows, err := tx.run(ctx, matchService+" "+lock("s")+`
		WITH s, `+serviceRecordColumns+` AS before WHERE s.id IS NOT NULL
		SET s.outputs = $outputs, s.sealedOutputs = $sealed
		RETURN before, `+serviceRecordColumns, params{"service": service, "outputs": orNull(masked), "sealed": orNull(sealed)})
	if len(rows) == 0 || rows[0].list(0).text(5) == masked {
		return nil, err
	}
	return &Change[ServiceRecord]{readServiceRecord(rows[0].list(0)), readServiceRecord(rows[0].list(1))}, err
}

// degraded is a condition that the service of that name has a want that makes it DEGRADED.
func degraded(name string) string {
	return `EXISTS {
		MATCH (want:Want {env: $env, service: ` + name + `}) USING INDEX SEEK want:Want(env, kind, service)
		WHERE want.kind IN ['` + string(topology.Unmet) + `', '` + string(topology.Misfit) + `'] }`
}
