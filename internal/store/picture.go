package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"example.com/inventory/internal/topology"
)

// Picture is instances, and the relationships between them, at one moment. The instances have their
// ID and the parts that were asked for; the relationships have the ids of their ends.
type Picture struct {
	// Event is the last that it is sure to reflect.
	Event         int64
	Instances     []*Found
	Relationships []RelationshipRecord
	Truncated     bool
}

// maxPictureEdges bounds the relationships of a picture, which in a mesh far outnumber its instances.
const maxPictureEdges = 500_000

// newPicture reads the last event before anything else, so that whoever follows on misses nothing.
func (e *Env) newPicture(ctx context.Context) (*Picture, error) {
	_, last, err := e.EventRange(ctx)
	return &Picture{Event: last}, err
}

func (p *Picture) keep(found []*Found, limit int) {
	p.Instances, p.Truncated = found[:min(len(found), limit)], len(found) > limit
}

// Picture returns the instances that pass a filter, and those that they point at.
func (e *Env) Picture(ctx context.Context, filter *Filter, parts Parts, limit int) (*Picture, error) {
	p, err := e.newPicture(ctx)
	if err != nil {
		return nil, err
	}
	look := Look{Parts: parts | PartID}
	found, err := e.List(ctx, Listing{Filter: filter, Limit: limit + 1, Look: look})
	if err != nil {
		return nil, err
	}
	p.keep(found[0], limit)
	if err := e.drawEdges(ctx, p, parts); err != nil {
		return nil, err
	}
	targets, err := e.FindByID(ctx, p.missingTargets(), look)
	p.finish(targets)
	return p, err
}

// drawEdges adds the outgoing relationships of the picture's instances.
func (e *Env) drawEdges(ctx context.Context, p *Picture, parts Parts) error {
	look := Look{Parts: parts&^(LinkID-1) | LinkID | LinkKind | PartID}
	rows, err := collected(e.read(ctx, "UNWIND $keys AS key "+matchKey+" "+Related{}.match(nil, "i", "r", "far")+`
		WITH key, i, r, far LIMIT $most`+returnAll(`[key, i.id, `+look.linkColumns("r", "far")+"]"),
		params{"keys": keysOf(p.Instances), "most": maxPictureEdges + 1}))
	if len(rows) > maxPictureEdges {
		return topology.Refuse(topology.OverLimit, "the topology has more than %d relationships; ask for a part of it", maxPictureEdges)
	}
	for _, r := range rows {
		link := look.readLink(r[2:], r.text(0), false)
		link.SourceID, link.TargetID = r.text(1), link.Far.ID
		p.Relationships = append(p.Relationships, link.RelationshipRecord)
	}
	return err
}

func (p *Picture) ids() map[string]bool {
	ids := make(map[string]bool, len(p.Instances))
	for _, f := range p.Instances {
		ids[f.ID] = true
	}
	return ids
}

// missingTargets are none in a picture that is full.
func (p *Picture) missingTargets() (missing []string) {
	if p.Truncated {
		return nil
	}
	present := p.ids()
	for _, r := range p.Relationships {
		if !present[r.TargetID] {
			present[r.TargetID] = true
			missing = append(missing, r.TargetID)
		}
	}
	return missing
}

// finish adds targets, drops the relationships that lead out of the picture, and puts all in order.
func (p *Picture) finish(targets []*Found) {
	p.Instances = append(p.Instances, targets...)
	slices.SortFunc(p.Instances, byKey)
	present := p.ids()
	p.Relationships = slices.DeleteFunc(p.Relationships, func(r RelationshipRecord) bool { return !present[r.SourceID] || !present[r.TargetID] })
	slices.SortFunc(p.Relationships, func(a, b RelationshipRecord) int {
		return cmp.Or(cmp.Compare(a.SourceKey, b.SourceKey), cmp.Compare(a.Requirement, b.Requirement), a.Index-b.Index)
	})
}

// Direction says which way a walk follows relationships.
type Direction uint8

// The directions. Only Both crosses between a substituted instance and its inner ones.
const (
	Both Direction = iota
	Outgoing
	Incoming
)

func (d Direction) arrow(lengths string) string {
	switch d {
	case Outgoing:
		return "-[:" + uses + lengths + "]->"
	case Incoming:
		return "<-[:" + uses + lengths + "]-"
	default:
		return "-[:" + uses + "|IMPLEMENTS" + lengths + "]-"
	}
}

// Neighbourhood returns what lies within some edges of an instance, the nearest first if not all fit.
// It has no instances if there is none at the address.
func (e *Env) Neighbourhood(ctx context.Context, around topology.Address, direction Direction, depth int, parts Parts, limit int) (*Picture, error) {
	p, err := e.newPicture(ctx)
	if err != nil {
		return nil, err
	}
	look := Look{Parts: parts | PartID}
	rows, err := collected(e.read(ctx, "WITH $key AS key "+matchKey+" MATCH (i)"+direction.arrow("*0.."+strconv.Itoa(depth))+`(near)
		WITH DISTINCT near WHERE `+isVisible("near")+" WITH near LIMIT $limit"+returnAll("["+look.columns("near")+"]"),
		params{"key": addressKey(around), "limit": limit + 1}))
	if err != nil {
		return nil, err
	}
	p.keep(look.readAll(rows), limit)
	err = e.drawEdges(ctx, p, parts)
	p.finish(nil)
	return p, err
}

// Path returns a shortest path in order, or nil if there is none.
func (e *Env) Path(ctx context.Context, from, to topology.Address, direction Direction, parts Parts) (*Picture, error) {
	p, err := e.newPicture(ctx)
	if err != nil {
		return nil, err
	}
	look := Look{Parts: parts | PartID}
	rows, err := e.read(ctx, "WITH $from AS key "+matchKey+`
		MATCH (end:Instance {env: $env, key: $to}) USING INDEX SEEK end:Instance(env, key)
		MATCH path = shortestPath((i)`+direction.arrow("*0..")+"(end)) WHERE all(n IN nodes(path) WHERE "+isVisible("n")+`)
		RETURN [n IN nodes(path) | [`+look.columns("n")+`]],
			[r IN relationships(path) WHERE type(r) <> 'IMPLEMENTS' | `+relationshipColumns("startNode(r)", "r", "endNode(r)")+"]",
		params{"from": addressKey(from), "to": addressKey(to)})
	if len(rows) == 0 {
		return nil, err
	}
	p.Instances = look.readAll(rows[0].rows(0))
	for _, r := range rows[0].rows(1) {
		p.Relationships = append(p.Relationships, readRelationshipRecord(r))
	}
	return p, nil
}

func byKey(a, b *Found) int { return cmp.Compare(a.Key, b.Key) }
