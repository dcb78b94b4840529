package store

import (
	"cmp"
	"slices"

	"example.com/inventory/internal/topology"
)

// wantColumns is the list that readWant reads, of the variable want.
const wantColumns = "[want.kind, want.requirement, want.reason, want.type, want.prefer]"

func readWant(r row) topology.Want {
	return topology.Want{Kind: topology.WantKind(r.text(0)), Requirement: r.text(1), Reason: r.text(2), Type: r.text(3), Prefer: r.text(4)}
}

func readWants(rows []row) (wants []topology.Want) {
	for _, r := range rows {
		wants = append(wants, readWant(r))
	}
	slices.SortFunc(wants, func(a, b topology.Want) int {
		return cmp.Or(cmp.Compare(a.Requirement, b.Requirement), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Prefer, b.Prefer))
	})
	return wants
}

// The wants of a service's selections hang from the service, s, and have the keys of their aliases.
const (
	serviceWantsColumn = "[(s)-[:WANTS]->(want) | [" + wantColumns + ", want.key]]"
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
	for _, r := range rows {
		wants = append(wants, topology.SelectionWant{Want: readWant(r.list(0)), Alias: parseKey(r.text(1))})
	}
	slices.SortFunc(wants, func(a, b topology.SelectionWant) int { return a.Alias.Compare(b.Alias) })
	return wants
}
