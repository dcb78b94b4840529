package store

import (
	"context"
	"maps"
	"slices"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
)

// rowsPerStatement bounds the memory that one statement's parameters take, on both sides.
const rowsPerStatement = 5000

// write stores what differs, with one statement for each kind of difference that there is. Nodes and
// relationships are found by their element ids, which hold since they are locked. Deletions come last,
// because each later index seek of the transaction takes time for every node that it has deleted.
func (w *workingSet) write(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		w.writeNewInstances, w.writeChangedInstances, w.writeOrigins, w.writeWants, w.writeRelationships, w.writeSelections, w.writeDeletions,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// each runs a statement for each of the rows, which it knows as row.
func each[T any](ctx context.Context, w *workingSet, rows []T, statement string) error {
	for chunk := range slices.Chunk(rows, rowsPerStatement) {
		if _, err := w.tx.run(ctx, "UNWIND $rows AS row "+statement, params{"rows": chunk, "service": w.service}); err != nil {
			return err
		}
	}
	return nil
}

// onRelationships runs a clause on each relationship r with one of these element ids. While a graph has
// no relationships Neo4j plans to scan for them, and no hint can say otherwise. So this statement is left
// to be planned again as the graph grows, and names them all at once, which makes that one scan.
func (w *workingSet) onRelationships(ctx context.Context, elements []string, clause string, p params) error {
	p["elements"] = elements
	_, err := w.tx.transaction.run(ctx, "MATCH ()-[r]->() WHERE elementId(r) IN $elements "+clause, p)
	return err
}

// redrawn reports whether a relationship must be made again, since its type in the graph changes.
func (h *heldRelationship) redrawn() bool { return h.was != nil && !h.deleted && h.Kind != h.was.Kind }

func (w *workingSet) writeDeletions(ctx context.Context) error {
	var edges, nodes []string
	for _, h := range w.relationships {
		if h.element != "" && (h.deleted || h.redrawn()) {
			edges = append(edges, h.element)
		}
	}
	for _, h := range w.selections {
		if h.element != "" && h.deleted {
			edges = append(edges, h.element)
		}
	}
	for _, h := range w.instances {
		if h.element != "" && h.deleted {
			nodes = append(nodes, h.element)
		}
	}
	for chunk := range slices.Chunk(edges, rowsPerStatement) {
		if err := w.onRelationships(ctx, chunk, "DELETE r", params{}); err != nil {
			return err
		}
	}
	return each(ctx, w, nodes, `
		MATCH (i) WHERE elementId(i) = row
		FOREACH (want IN [(i)-[:WANTS]->(w) | w] | DETACH DELETE want)
		DETACH DELETE i`)
}

// volatile adds the properties that change while an instance's values stay.
func (h *heldInstance) volatile(p params) params {
	r := h.after
	p["key"], p["state"], p["flags"] = r.Key, string(r.State), int(r.Flags)
	p["dependents"], p["linked"], p["version"] = r.Dependents, r.Linked, r.Version
	setUnlessEmpty(p, "allocated", r.Allocated)
	setUnlessEmpty(p, "details", r.Details)
	if !r.Seen.IsZero() {
		p["seen"] = r.Seen
	}
	if h.Offered() {
		p["offer"] = r.Shape
	}
	return p
}

// properties are all that the instance's node has.
func (h *heldInstance) properties(env string) params {
	r, p := h.after, params(flatten(&h.Instance, h.allocated))
	p["env"], p["id"], p["address"] = env, r.ID, h.Address.String()
	p["type"], p["shape"], p["revision"] = h.Shape.Name(), r.Shape, r.Revision
	setUnlessEmpty(p, "template", r.Template)
	setUnlessEmpty(p, "properties", r.Properties)
	setUnlessEmpty(p, "attributes", r.Attributes)
	setUnlessEmpty(p, "capabilities", r.Capabilities)
	setUnlessEmpty(p, "sealed", r.sealed)
	// No commit allocates past a size, so here it is the size that has come down.
	if _, over := h.overbooked(); over {
		p["shrunk"] = true
	}
	return h.volatile(p)
}

// origin is the node template of an instance.
type origin struct{ template, node string }

func originOf(i *topology.Instance) origin {
	if i.Template == "" {
		return origin{}
	}
	return origin{i.Template, i.Address.Path.Name()}
}

func (w *workingSet) writeNewInstances(ctx context.Context) error {
	fresh := slices.DeleteFunc(slices.Clone(w.instances), func(h *heldInstance) bool { return h.was != nil || h.deleted })
	switch {
	case len(fresh) == 0:
		return nil
	case len(fresh) > stageAbove:
		return w.tx.stage(ctx, fresh, func(batch []*heldInstance) error {
			return w.publish(ctx, batch, "MATCH (i) WHERE elementId(i) = row", func(h *heldInstance) any { return h.element })
		})
	default:
		return w.publish(ctx, fresh, "CREATE (i) SET i = row", func(h *heldInstance) any { return h.properties(w.tx.env.name) })
	}
}

// publish makes instances of the nodes that a clause binds to i. The label comes after the properties,
// so that each index is written once.
func (w *workingSet) publish(ctx context.Context, instances []*heldInstance, node string, rowOf func(*heldInstance) any) error {
	created, err := w.tx.run(ctx, matchService+`
		UNWIND $groups AS group
		WITH s, group[2] AS rows, COLLECT {
			MATCH (n:NodeTemplate {env: $env, template: group[0], name: group[1]}) USING INDEX SEEK n:NodeTemplate(env, template, name)
			RETURN n
		} AS origins
		UNWIND rows AS row `+node+`
		SET i:Instance CREATE (i)-[:PART_OF]->(s)
		FOREACH (n IN origins | CREATE (i)-[:INSTANCE_OF]->(n))
		RETURN collect(elementId(i))`, params{"service": w.service, "groups": groupByOrigin(instances, rowOf)})
	if err == nil {
		setElements(instances, created[0].texts(0))
	}
	return err
}

func setElements(instances []*heldInstance, elements []string) {
	for n, element := range elements {
		instances[n].element = element
	}
}

// groupByOrigin gives a template, a node and the rows, for each run of instances of one node template.
func groupByOrigin(instances []*heldInstance, rowOf func(*heldInstance) any) (groups [][]any) {
	for len(instances) > 0 {
		from := originOf(&instances[0].Instance)
		var rows []any
		for ; len(instances) > 0 && originOf(&instances[0].Instance) == from; instances = instances[1:] {
			rows = append(rows, rowOf(instances[0]))
		}
		groups = append(groups, []any{from.template, from.node, rows})
	}
	return groups
}

func (w *workingSet) writeChangedInstances(ctx context.Context) error {
	var whole []*heldInstance
	var partial [][]any
	for _, h := range w.instances {
		switch {
		case h.was == nil || h.deleted:
		case h.before.Version != h.after.Version && (h.saved || !sameValues(h.before, h.after)):
			whole = append(whole, h)
		case h.before.Version != h.after.Version || h.joined+h.left+len(h.gained) > 0 || h.after.Seen.After(h.before.Seen):
			partial = append(partial, []any{h.element, h.difference()})
		}
	}
	for chunk := range slices.Chunk(whole, rowsPerStatement) {
		rows := make([][]any, len(chunk))
		for n, h := range chunk {
			rows[n] = []any{h.element, h.properties(w.tx.env.name)}
		}
		if err := each(ctx, w, rows, "MATCH (i) WHERE elementId(i) = row[0] SET i = row[1]"); err != nil {
			return err
		}
	}
	return each(ctx, w, partial, "MATCH (i) WHERE elementId(i) = row[0] SET i += row[1]")
}

// difference gives the properties to change on an instance whose values stay.
func (h *heldInstance) difference() params {
	was := (&heldInstance{Instance: *h.was, after: h.before}).volatile(params{})
	changed := h.volatile(params{})
	for key, old := range was {
		if now := changed[key]; now == old {
			delete(changed, key)
		} else {
			changed[key] = now // a null removes it
		}
	}
	for at := range h.gained {
		matcher.Flat(changed).AddFree(&h.Instance, at.capability, h.allocated.of(at.capability))
	}
	return changed
}

// writeOrigins points instances at their node templates, if those change, and at what they implement.
func (w *workingSet) writeOrigins(ctx context.Context) error {
	var moved, inner [][]string
	for _, h := range w.instances {
		if h.deleted {
			continue
		}
		if from := originOf(&h.Instance); h.was != nil && from != originOf(h.was) {
			moved = append(moved, []string{h.element, from.template, from.node})
		}
		if outer := w.instance[h.Outer]; outer != nil && !outer.deleted && (h.was == nil || h.was.Outer != h.Outer) {
			inner = append(inner, []string{h.element, outer.element})
		}
	}
	err := each(ctx, w, moved, `
		MATCH (i) WHERE elementId(i) = row[0]
		FOREACH (old IN [(i)-[r:INSTANCE_OF]->() | r] | DELETE old)
		WITH i, row
		MATCH (n:NodeTemplate {env: $env, template: row[1], name: row[2]}) USING INDEX SEEK n:NodeTemplate(env, template, name)
		CREATE (i)-[:INSTANCE_OF]->(n)`)
	if err != nil {
		return err
	}
	return each(ctx, w, inner, matchEnds+`
		FOREACH (old IN [(a)-[r:IMPLEMENTS]->() | r] | DELETE old)
		CREATE (a)-[:IMPLEMENTS]->(b)`)
}

// matchEnds finds a and b by the first two entries of a row.
const matchEnds = "MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]"

func (w *workingSet) writeWants(ctx context.Context) error {
	var replaced []string
	var wants [][]any
	for _, h := range w.instances {
		if !h.saved || h.deleted {
			continue
		}
		if h.was != nil {
			replaced = append(replaced, h.element)
		}
		for _, want := range h.Wants {
			wants = append(wants, []any{h.element, w.tx.env.encodeWant(h.Address.Service, want)})
		}
	}
	if err := each(ctx, w, replaced, "MATCH (i)-[:WANTS]->(want) WHERE elementId(i) = row DETACH DELETE want"); err != nil {
		return err
	}
	return each(ctx, w, wants, "MATCH (i) WHERE elementId(i) = row[0] CREATE (i)-[:WANTS]->(want:Want) SET want = row[1]")
}

func (w *workingSet) writeRelationships(ctx context.Context) error {
	var changed []*heldRelationship
	fresh := map[string][][]any{}
	for _, h := range w.relationships {
		switch {
		case h.deleted || !h.edited:
		case h.was == nil || h.redrawn():
			name := relationshipName(h.Kind)
			fresh[name] = append(fresh[name], []any{w.instance[h.Source.ID].element, w.instance[h.Target.ID].element, h.after.stored()})
		default:
			changed = append(changed, h)
		}
	}
	for name, rows := range fresh {
		if err := each(ctx, w, rows, matchEnds+" CREATE (a)-[r:"+name+"]->(b) SET r = row[2]"); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(changed, rowsPerStatement) {
		rows := make(map[string]params, len(chunk))
		for _, h := range chunk {
			rows[h.element] = h.after.stored()
		}
		if err := w.onRelationships(ctx, slices.Collect(maps.Keys(rows)), "SET r = $rows[elementId(r)]", params{"rows": rows}); err != nil {
			return err
		}
	}
	return nil
}

func (w *workingSet) writeSelections(ctx context.Context) error {
	var fresh [][]any
	for _, h := range w.selections {
		if h.element == "" && !h.deleted {
			fresh = append(fresh, []any{w.instance[h.Target.ID].element, string(h.Alias.Path), h.Alias.Index})
		}
	}
	return each(ctx, w, fresh, matchService+`
		MATCH (i) WHERE elementId(i) = row[0]
		CREATE (s)-[:SELECTS {node: row[1], index: row[2]}]->(i)`)
}
