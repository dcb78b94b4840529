package store

import (
	"cmp"
	"context"
	"slices"

	"example.com/inventory/internal/topology"
)

var _ topology.Reader = (*Env)(nil)

// matchInstance finds i by the variable id.
const matchInstance = "MATCH (i:Instance {env: $env, id: id}) USING INDEX SEEK i:Instance(env, id)"

// Service returns nil if there is none.
func (e *Env) Service(ctx context.Context, name string) (*topology.Service, error) {
	rows, err := e.read(ctx, matchService+" RETURN "+serviceColumns(), params{"service": name})
	if len(rows) == 0 {
		return nil, err
	}
	return e.decodeService(rows[0].list(0))
}

// Spec returns what the service with that id wanted at a revision, or nil.
func (e *Env) Spec(ctx context.Context, serviceID string, revision int) (*topology.Spec, error) {
	rows, err := e.read(ctx, `
		MATCH (r:Revision {env: $env, serviceId: $id, number: $number}) USING INDEX SEEK r:Revision(env, serviceId, number)
		RETURN `+specColumns("r"), params{"id": serviceID, "number": revision})
	if len(rows) == 0 {
		return nil, err
	}
	return e.decodeSpec(rows[0].list(0))
}

// Instances leaves out ids that do not exist.
func (e *Env) Instances(ctx context.Context, ids []string) ([]*topology.Instance, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return e.whole(ctx, "UNWIND $ids AS id "+matchInstance, params{"ids": distinct(ids)})
}

// InstancesAt returns the instances at those addresses, in any service.
func (e *Env) InstancesAt(ctx context.Context, addresses []topology.Address) ([]*topology.Instance, error) {
	if len(addresses) == 0 {
		return nil, nil
	}
	keys := make([]string, len(addresses))
	for n, address := range addresses {
		keys[n] = addressKey(address)
	}
	return e.whole(ctx, `
		UNWIND $keys AS visible UNWIND [visible, $hidden + visible] AS key
		MATCH (i:Instance {env: $env, key: key}) USING INDEX SEEK i:Instance(env, key)`, params{"keys": distinct(keys), "hidden": hiddenPrefix})
}

// InstancesOf returns all of a service's instances, inner ones too.
func (e *Env) InstancesOf(ctx context.Context, service string) ([]*topology.Instance, error) {
	return e.whole(ctx, matchService+" MATCH (s)<-[:PART_OF]-(i)", params{"service": service})
}

// Wanting returns a service's instances that have a want of any kind but Optional.
func (e *Env) Wanting(ctx context.Context, service string) ([]*topology.Instance, error) {
	kinds := []topology.WantKind{topology.Unmet, topology.Misfit, topology.Every, topology.Waiting}
	return e.whole(ctx, `
		MATCH (want:Want {env: $env, service: $service}) USING INDEX SEEK want:Want(env, kind, service) WHERE want.kind IN $kinds
		MATCH (want)<-[:WANTS]-(i:Instance) WITH DISTINCT i`, params{"service": service, "kinds": kinds})
}

// Users returns the relationships and selections that point at those instances. With a service's
// name it returns only that service's.
func (e *Env) Users(ctx context.Context, ids []string, service string) ([]*topology.Relationship, []topology.Selection, error) {
	if len(ids) == 0 {
		return nil, nil, nil
	}
	rows, err := collected(e.read(ctx, `
		UNWIND $ids AS id `+matchInstance+`
		UNWIND [(i)<-[r:`+uses+`]-(user) WHERE $service = '' OR user.address STARTS WITH $service + '/' | [`+relationshipColumns("user", "r", "i")+`, null]] +
			[(i)<-[selects:SELECTS]-(s) WHERE $service = '' OR s.name = $service | [null, `+selectionColumns("s", "selects", "i")+`]] AS either`+
		returnAll(`either`),
		params{"ids": distinct(ids), "service": service}))
	if err != nil {
		return nil, nil, err
	}
	var incoming, selections []row
	for _, r := range rows {
		if r[0] != nil {
			incoming = append(incoming, r.list(0))
		} else {
			selections = append(selections, r.list(1))
		}
	}
	relationships, err := e.decodeRelationships(incoming)
	return relationships, readSelections(selections), err
}

// whole reads the instances that a clause binds to i, with their Outgoing and Wants. They come in
// the order of their addresses, a hidden one after the one that it replaces.
func (e *Env) whole(ctx context.Context, match string, p params) ([]*topology.Instance, error) {
	rows, err := collected(e.read(ctx, match+
		returnAll(`[`+instanceColumns("i")+`,
			[(i)-[r:`+uses+`]->(t) | `+relationshipColumns("i", "r", "t")+`],
			[(i)-[:WANTS]->(want) | `+wantColumns+`]]`), p))
	if err != nil {
		return nil, err
	}
	columns := make([]row, len(rows))
	for n, r := range rows {
		columns[n] = r.list(0)
	}
	instances, err := e.decodeInstances(ctx, columns)
	if err != nil {
		return nil, err
	}
	for n, i := range instances {
		if i.Outgoing, err = e.decodeRelationships(rows[n].rows(1)); err != nil {
			return nil, err
		}
		i.Wants = readWants(rows[n].rows(2))
	}
	slices.SortFunc(instances, func(a, b *topology.Instance) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Flags&topology.Hidden, b.Flags&topology.Hidden))
	})
	return instances, nil
}

// decodeRelationships puts them in the order of their source, requirement and index.
func (e *Env) decodeRelationships(rows []row) (relationships []*topology.Relationship, err error) {
	for _, r := range rows {
		record := readRelationshipRecord(r)
		relationship, err := e.decodeRelationship(&record)
		if err != nil {
			return nil, err
		}
		relationships = append(relationships, relationship)
	}
	slices.SortFunc(relationships, func(a, b *topology.Relationship) int {
		return cmp.Or(a.Source.Address.Compare(b.Source.Address), cmp.Compare(a.Requirement, b.Requirement), a.Index-b.Index, cmp.Compare(a.ID, b.ID))
	})
	return relationships, nil
}

// distinct returns a sorted copy with no repeats.
func distinct(texts []string) []string {
	texts = append([]string{}, texts...)
	slices.Sort(texts)
	return slices.Compact(texts)
}
