package store

import (
	"context"
	"slices"

	"example.com/inventory/internal/topology"
)

// concern is what is stored that a change reads or writes, by id.
type concern struct {
	instances []string
	// doomed are to be deleted, which concerns every relationship that they have and its other end.
	doomed []string
	// relationships are found from their sources. Those in allocating concern their targets too.
	sources, relationships, allocating []string
	// selected have selections that may go.
	selected []string
}

func concernOf(c *topology.Commit, edits []topology.Edit) *concern {
	fresh := make(map[string]bool, len(c.Create)+len(c.Link))
	for _, i := range c.Create {
		fresh[i.ID] = true
	}
	k := &concern{}
	add := func(list *[]string, ids ...string) {
		for _, id := range ids {
			if id != "" && !fresh[id] {
				*list = append(*list, id)
			}
		}
	}
	for _, guard := range c.Guards {
		add(&k.instances, guard.ID)
	}
	for _, i := range c.Create {
		add(&k.instances, i.Outer)
	}
	for _, i := range c.Save {
		add(&k.instances, i.ID, i.Outer)
	}
	for _, i := range c.Delete {
		add(&k.doomed, i.ID)
	}
	for _, r := range c.Link {
		fresh[r.ID] = true
		add(&k.instances, r.Source.ID, r.Target.ID)
	}
	for _, r := range slices.Concat(c.Rewrite, c.Unlink) {
		add(&k.sources, r.Source.ID)
		add(&k.relationships, r.ID)
		add(&k.instances, r.Target.ID)
	}
	for _, s := range c.Select {
		add(&k.instances, s.Target.ID)
	}
	for _, s := range c.Unselect {
		add(&k.selected, s.Target.ID)
	}
	for n := range edits {
		switch edit := &edits[n]; {
		case edit.Relationship != "" && !fresh[edit.Relationship]:
			add(&k.sources, edit.Instance)
			add(&k.relationships, edit.Relationship)
			if edit.Delete {
				add(&k.allocating, edit.Relationship)
			}
		case edit.Relationship == "" && edit.Delete:
			add(&k.doomed, edit.Instance)
		default:
			add(&k.instances, edit.Instance)
		}
	}
	return k
}

// load locks the instances concerned, in the order of their ids, and then reads them and their
// relationships. Whoever writes a relationship holds its source, and its target too if the target's
// dependents or allocations change.
func (w *workingSet) load(ctx context.Context, k *concern) error {
	k.doomed = distinct(k.doomed)
	p := params{
		"ids": distinct(slices.Concat(k.instances, k.doomed, k.sources, k.selected)), "doomed": k.doomed,
		"sources": distinct(k.sources), "relationships": distinct(k.relationships), "allocating": distinct(k.allocating),
		"selected": distinct(slices.Concat(k.selected, k.doomed)),
	}
	if len(k.instances)+len(k.doomed)+len(k.sources)+len(k.selected) == 0 {
		return nil
	}
	find := byIDs
	if len(k.doomed)+len(k.allocating) > 0 {
		find = byIDsWithNeighbours
	}
	if err := w.lockInstances(ctx, find, p, k.doomed); err != nil {
		return err
	}
	if len(k.doomed)+len(k.sources)+len(k.selected) == 0 {
		return nil
	}
	if err := w.loadRelationships(ctx, p); err != nil {
		return err
	}
	// A relationship may have come between finding the neighbours and locking them.
	if late := w.unlockedEnds(k.doomed); len(late) > 0 {
		return w.lockInstances(ctx, byIDs, params{"ids": distinct(late)}, nil)
	}
	return nil
}

const (
	byIDs               = "UNWIND $ids AS id " + matchInstance
	byIDsWithNeighbours = `CALL () {
		` + byIDs + ` RETURN i
		UNION UNWIND $doomed AS id ` + matchInstance + ` MATCH (i)-[:` + uses + `]-(other) RETURN other AS i
		UNION UNWIND $sources AS id ` + matchInstance + ` MATCH (i)-[r:` + uses + `]->(other) WHERE r.id IN $allocating RETURN other AS i
	} WITH i ORDER BY i.id`
)

// lockInstances decodes no values of the doomed, whose ids are sorted: their records are all that the event needs.
func (w *workingSet) lockInstances(ctx context.Context, find string, p params, doomed []string) error {
	rows, err := collected(w.tx.run(ctx, find+" "+lock("i")+returnAll("[elementId(i), "+instanceColumns("i")+"]"), p))
	if err != nil {
		return err
	}
	records := make([]InstanceRecord, len(rows))
	for n, r := range rows {
		records[n] = readInstanceRecord(r.list(1))
	}
	needed := slices.Clone(records)
	for n := range needed {
		if _, goes := slices.BinarySearch(doomed, needed[n].ID); goes {
			needed[n].Properties, needed[n].Attributes, needed[n].Capabilities, needed[n].sealed = "", "", "", nil
		}
	}
	instances, err := w.tx.env.Decode(ctx, needed)
	for n, i := range instances {
		w.hold(&heldInstance{Instance: *i, element: rows[n].text(0), before: &records[n], was: i})
	}
	return err
}

func (w *workingSet) loadRelationships(ctx context.Context, p params) error {
	rows, err := collected(w.tx.run(ctx, `
		CALL () {
			UNWIND $doomed AS id `+matchInstance+` MATCH (i)-[r:`+uses+`]-() RETURN r
			UNION UNWIND $sources AS id `+matchInstance+` MATCH (i)-[r:`+uses+`]->() WHERE r.id IN $relationships RETURN r
		}
		WITH r, startNode(r) AS source, endNode(r) AS target
		WITH collect([elementId(r), `+relationshipColumns("source", "r", "target")+`, null]) AS relationships
		WITH relationships + COLLECT {
			UNWIND $selected AS id `+matchInstance+` MATCH (i)<-[r:SELECTS]-(s)
			RETURN [elementId(r), null, `+selectionColumns("s", "r", "i")+`]
		} AS found`+inPieces, p))
	if err != nil {
		return err
	}
	for _, r := range rows {
		if r[1] == nil {
			w.selections = append(w.selections, &heldSelection{Selection: readSelection(r.list(2)), element: r.text(0)})
			continue
		}
		record := readRelationshipRecord(r.list(1))
		relationship, err := w.tx.env.decodeRelationship(&record)
		if err != nil {
			return err
		}
		w.holdRelationship(&heldRelationship{Relationship: *relationship, element: r.text(0), before: &record, was: relationship})
	}
	return nil
}

func (w *workingSet) unlockedEnds(doomed []string) (ids []string) {
	going := make(map[string]bool, len(doomed))
	for _, id := range doomed {
		going[id] = true
	}
	for _, r := range w.relationships {
		for _, end := range []string{r.Source.ID, r.Target.ID} {
			if w.instance[end] == nil && (going[r.Source.ID] || going[r.Target.ID]) {
				ids = append(ids, end)
			}
		}
	}
	return ids
}
