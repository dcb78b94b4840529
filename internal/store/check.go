package store

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
)

// Violation is a broken invariant.
type Violation struct {
	// Rule is one of: relationships, dependents, allocations, capacity, values, addresses, ranges, events.
	Rule string
	// Subject is an instance's address, or a service's name, or empty for the environment.
	Subject string
	Detail  string
}

const (
	maxViolations = 1000
	pageSize      = 1000
)

// Check reads the whole environment, and returns the first thousand violations. Changes go on
// meanwhile; what looks wrong is read again while they are held back, so none is blamed on a race.
func (e *Env) Check(ctx context.Context) (violations []Violation, err error) {
	instances, err := e.suspectInstances(ctx)
	if err != nil {
		return nil, err
	}
	services, err := e.suspectServices(ctx)
	if err != nil {
		return nil, err
	}
	if violations, err = e.checkEvents(ctx); err != nil || len(instances)+len(services)+len(violations) == 0 {
		return nil, err
	}
	err = e.store.holdStill(ctx, []string{e.name}, func() error {
		if violations, err = e.checkEvents(ctx); err != nil {
			return err
		}
		_, err := e.checkInstances(ctx, byIDs, params{"ids": distinct(instances)}, func(_ string, v Violation) { violations = append(violations, v) })
		if err != nil {
			return err
		}
		return e.checkServices(ctx, services, func(v Violation) { violations = append(violations, v) })
	})
	return violations[:min(len(violations), maxViolations)], err
}

// instancePage finds the next instances, as i, in the order of their ids, which never change.
const instancePage = `
	MATCH (i:Instance {env: $env}) USING INDEX SEEK i:Instance(env, id) WHERE i.id > $after
	WITH i ORDER BY i.env, i.id LIMIT $limit`

func (e *Env) suspectInstances(ctx context.Context) (ids []string, err error) {
	for after := ""; len(ids) < 10*maxViolations; {
		after, err = e.checkInstances(ctx, instancePage, params{"after": after, "limit": pageSize}, func(id string, _ Violation) { ids = append(ids, id) })
		if after == "" || err != nil {
			break
		}
	}
	return ids, err
}

// checkInstances returns the id of the last instance that it read.
func (e *Env) checkInstances(ctx context.Context, find string, p params, report func(id string, v Violation)) (last string, err error) {
	rows, err := collected(e.read(ctx, find+
		returnAll(`[`+instanceColumns("i")+`, properties(i),
			[(i)<-[r:`+uses+`]-() | [r.capability, r.allocation]], COUNT { (i)<-[:SELECTS]-() },
			[(i)-[:PART_OF]->(s:Service) WHERE s.env = i.env | s.name],
			[(i)-[r:`+uses+`]->(t) WHERE NOT t:Instance OR t.env <> i.env | r.requirement],
			COUNT { MATCH (twin:Instance {env: $env, key: i.key}) USING INDEX SEEK twin:Instance(env, key) }]`), p))
	for _, r := range rows {
		record := readInstanceRecord(r.list(0))
		last = record.ID
		broken := func(rule, format string, args ...any) {
			report(record.ID, Violation{rule, record.Address().String(), fmt.Sprintf(format, args...)})
		}
		checkLinks(&record, r, broken)
		if err := e.checkValues(ctx, &record, r.properties(1), broken); err != nil {
			return "", err
		}
	}
	return last, err
}

type complaint func(rule, format string, args ...any)

func checkLinks(record *InstanceRecord, r row, broken complaint) {
	incoming, selections, services, strays, twins := r.rows(2), r.int(3), r.texts(4), r.texts(5), r.int(6)
	if !slices.Equal(services, []string{record.Address().Service}) {
		broken("relationships", "it is part of the services %q", services)
	}
	for _, requirement := range strays {
		broken("relationships", "its requirement %s leads to no instance of this environment", requirement)
	}
	if twins > 1 && record.Key >= firstKey {
		broken("addresses", "%d instances have this address", twins)
	}
	if users := len(incoming) + selections; users != record.Dependents {
		broken("dependents", "it counts %d dependents but has %d", record.Dependents, users)
	}
	sums := ledger{}
	for _, relationship := range incoming {
		var allocation map[string]float64
		if unmarshal(relationship.text(1), &allocation) != nil || sums.allocate(relationship.text(0), allocation, 1) != nil {
			broken("allocations", "the allocation %s cannot be read", relationship.text(1))
		}
	}
	if sum := sums.encode(); sum != record.Allocated {
		broken("allocations", "it holds %q as allocated, but its relationships add up to %q", record.Allocated, sum)
	}
}

// checkValues compares a node's properties with those that writing its instance again would give.
func (e *Env) checkValues(ctx context.Context, record *InstanceRecord, node params, broken complaint) error {
	shapes, err := e.Shapes(ctx, []string{record.Shape})
	if err != nil {
		return err
	}
	i, err := e.decodeInstance(record, shapes[record.Shape])
	h := &heldInstance{after: record}
	if err == nil {
		h.Instance = *i
		h.allocated, err = parseLedger(record.Allocated)
	}
	if err != nil {
		broken("values", "it cannot be read: %v", err)
		return nil
	}
	if at, over := h.overbooked(); over && node["shrunk"] == nil {
		broken("capacity", "more of %s.%s is allocated than it has", at.capability, at.property)
	}
	wanted := h.properties(e.name)
	wanted["key"] = instanceKey(i)
	for _, key := range distinct(slices.AppendSeq(slices.Collect(maps.Keys(node)), maps.Keys(wanted))) {
		derived := matcher.IsFlatKey(key) || slices.Contains([]string{"key", "address", "type", "offer"}, key)
		if derived && !reflect.DeepEqual(asCompared(node[key]), asCompared(wanted[key])) {
			broken("values", "its %s is %v, but its values give %v", key, node[key], wanted[key])
		}
	}
	return nil
}

// asCompared gives a flat value one form, as written or as the driver returns it.
func asCompared(value any) any {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case []string:
		list := make([]any, len(value))
		for n, text := range value {
			list[n] = text
		}
		return list
	default:
		return value
	}
}

func (e *Env) suspectServices(ctx context.Context) (suspects []string, err error) {
	rows, err := e.read(ctx, "MATCH (s:Service {env: $env}) USING INDEX SEEK s:Service(env, name) WHERE s.name IS NOT NULL RETURN collect(s.name)", nil)
	if err != nil {
		return nil, err
	}
	err = e.checkServices(ctx, rows[0].texts(0), func(v Violation) { suspects = append(suspects, v.Subject) })
	return distinct(suspects), err
}

func (e *Env) checkServices(ctx context.Context, names []string, report func(Violation)) error {
	for page := range slices.Chunk(names, 100) {
		rows, err := e.read(ctx, `
			UNWIND $names AS name MATCH (s:Service {env: $env, name: name}) USING INDEX SEEK s:Service(env, name)
			RETURN `+serviceColumns()+`, COLLECT {
				MATCH (s)<-[:PART_OF]-(i)
				WHERE NOT (`+hasFlag("i", topology.Leaving)+` OR `+hasFlag("i", topology.Imported)+`)
				RETURN i.key
			}`, params{"names": page})
		if err != nil {
			return err
		}
		for _, r := range rows {
			if s, err := e.decodeService(r.list(0)); err != nil {
				report(Violation{"values", r.list(0).text(1), err.Error()})
			} else {
				checkRanges(s, r.texts(1), report)
			}
		}
	}
	return nil
}

// checkRanges compares the indexes that a service lists with its instances that are not leaving.
func checkRanges(s *topology.Service, keys []string, report func(Violation)) {
	have, bound := map[topology.NodePath]topology.Indexes{}, map[topology.NodePath]topology.Indexes{}
	for _, key := range keys {
		address := parseKey(key)
		have[address.Path] = append(have[address.Path], topology.Only(address.Index)...)
	}
	for node, indexes := range have {
		have[node] = indexes.Plus(nil)
	}
	for _, selection := range slices.Concat(s.Selections, s.Spec.Awaited) {
		bound[selection.Alias.Path] = append(bound[selection.Alias.Path], topology.Only(selection.Alias.Index)...)
	}
	first := func(node topology.NodePath, indexes topology.Indexes) topology.Address {
		return topology.Address{Service: s.Name, Path: node, Index: indexes[0].From}
	}
	for _, node := range slices.Sorted(maps.Keys(have)) {
		if extra := have[node].Minus(s.Nodes[node]); len(extra) > 0 {
			report(Violation{"ranges", s.Name, fmt.Sprintf("it does not list %d of its instances, from %s on", extra.Len(), first(node, extra))})
		}
	}
	for _, node := range slices.Sorted(maps.Keys(s.Nodes)) {
		if missing := s.Nodes[node].Minus(have[node].Plus(bound[node])); len(missing) > 0 {
			report(Violation{"ranges", s.Name, fmt.Sprintf("%d of the instances that it lists do not exist, from %s on", missing.Len(), first(node, missing))})
		}
	}
}

func (e *Env) checkEvents(ctx context.Context) ([]Violation, error) {
	rows, err := e.read(ctx, `
		MATCH (e:Environment {env: $env}) USING INDEX SEEK e:Environment(env)
		WITH e.expired AS expired, e.events AS last
		RETURN expired, last, COUNT {
			MATCH (v:Event {env: $env}) USING INDEX SEEK v:Event(env, number) WHERE expired < v.number <= last
		}`, nil)
	if len(rows) == 0 {
		return nil, err
	}
	if expired, last, stored := rows[0].int(0), rows[0].int(1), rows[0].int(2); stored != last-expired {
		return []Violation{{Rule: "events", Detail: fmt.Sprintf("%d events are stored for the numbers %d to %d", stored, expired+1, last)}}, nil
	}
	return nil, nil
}
