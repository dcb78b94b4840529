package store

import (
	"slices"

	"example.com/inventory/internal/topology"
)

// The wants of a service's selections hang from the service, s, and have the keys of their aliases.
const (
	serviceWantsColumn = "[(s)-[:WANTS]->(w) | [w.kind, w.requirement, w.reason, w.type, w.prefer, w.key]]"
	dropServiceWants   = " FOREACH (want IN [(s)-[:WANTS]->(w) | w] | DETACH DELETE want) "
	writeServiceWants  = dropServiceWants + "FOREACH (row IN $wants | CREATE (s)-[:WANTS]->(want:Want) SET want = row) "
)

func (e *Env) encodeServiceWants(s *topology.Service) []params {
	rows := make([]params, len(s.Wants))
	for n, want := range s.Wants {
		rows[n] = e.encodeWant(s.Name, want.Want)
		rows[n]["key"] = addressKey(want.Alias)
	}
	return rows
}

func (e *Env) encodeWant(service string, want topology.Want) params {
	return withoutNulls(params{
		"env": e.name, "service": service, "kind": string(want.Kind), "requirement": want.Requirement,
		"reason": orNull(want.Reason), "type": want.Type, "prefer": orNull(want.Prefer),
	})
}

func readServiceWants(rows []row) (wants []topology.SelectionWant) {
	for n, r := range rows {
		wants = append(wants, topology.SelectionWant{Want: readWants(rows[n : n+1])[0], Alias: parseKey(r.text(5))})
	}
	slices.SortFunc(wants, func(a, b topology.SelectionWant) int { return a.Alias.Compare(b.Alias) })
	return wants
}
