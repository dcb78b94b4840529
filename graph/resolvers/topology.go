package resolvers

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	maxPicture = 200_000
	maxDepth   = 20
)

func pictureParts(ctx context.Context) store.Parts {
	asked := selectionOf(ctx)
	return asked.under("nodes").look().Parts | asked.under("edges").linkParts()
}

func (query) Topology(ctx context.Context, service *string, where *graph.InstanceFilter, at *time.Time, atCursor *string, limit *int) (*graph.Topology, error) {
	s := sessionOf(ctx)
	most, err := bounded("limit", limit, maxPicture, maxPicture)
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(where)
	if err != nil {
		return nil, err
	}
	if at == nil && atCursor == nil {
		picture, err := s.env.Picture(ctx, &store.Filter{Service: service, And: []*store.Filter{filter}}, pictureParts(ctx), most)
		return s.topology(ctx, picture, err)
	}
	if where != nil {
		return nil, invalid("`where` tests instances as they are now, so it cannot be combined with `at` or `atCursor`")
	}
	event, err := s.moment(ctx, at, atCursor)
	if err != nil {
		return nil, err
	}
	picture, err := s.env.PictureAt(ctx, given(service), event, pictureParts(ctx), most)
	return s.topology(ctx, picture, err)
}

func directionOf(direction *graph.Direction) store.Direction {
	switch given(direction) {
	case graph.DirectionOutgoing:
		return store.Outgoing
	case graph.DirectionIncoming:
		return store.Incoming
	default:
		return store.Both
	}
}

func (query) Neighbourhood(ctx context.Context, address string, depth *int, direction *graph.Direction, limit *int) (*graph.Topology, error) {
	around, badAddress := parseAddress(address)
	edges, badDepth := bounded("depth", depth, 1, maxDepth)
	most, badLimit := bounded("limit", limit, maxPage, maxPicture)
	if err := cmp.Or(badAddress, badDepth, badLimit); err != nil {
		return nil, err
	}
	s := sessionOf(ctx)
	picture, err := s.env.Neighbourhood(ctx, around, directionOf(direction), edges, pictureParts(ctx), most)
	if err == nil && len(picture.Instances) == 0 && !picture.Truncated {
		return nil, topology.Refuse(topology.NotFound, "there is no instance %s", around)
	}
	return s.topology(ctx, picture, err)
}

func (query) Path(ctx context.Context, from, to string, direction *graph.Direction) (*graph.Topology, error) {
	ends, err := eachChecked([]string{from, to}, parseAddress)
	if err != nil {
		return nil, err
	}
	s := sessionOf(ctx)
	picture, err := s.env.Path(ctx, ends[0], ends[1], directionOf(direction), pictureParts(ctx))
	return s.topology(ctx, picture, err)
}

func (s *session) topology(ctx context.Context, p *store.Picture, err error) (*graph.Topology, error) {
	if p == nil || err != nil {
		return nil, err
	}
	asked := selectionOf(ctx)
	if err := cmp.Or(s.spend(len(p.Instances), asked.under("nodes")), s.spend(len(p.Relationships), asked.under("edges"))); err != nil {
		return nil, err
	}
	instances, err := s.instances(ctx, p.Instances, pictureParts(ctx))
	return &graph.Topology{
		Cursor: strconv.FormatInt(p.Event, 10), Truncated: p.Truncated,
		Nodes: each(instances, nodeOf), Edges: append(each(p.Relationships, edgeOf), implementations(p.Instances)...),
	}, err
}

func nodeOf(i *graph.Instance) *graph.TopologyNode {
	return &graph.TopologyNode{
		ID: i.ID, Address: i.Address, Service: i.ServiceName, Node: i.Node, Index: i.Index, Type: i.Type, State: i.State,
		Healthy: i.Healthy, Cordoned: i.Cordoned, Imported: i.Imported,
		Properties: i.Properties, Attributes: i.Attributes, Capabilities: i.Capabilities,
	}
}

func edgeOf(r store.RelationshipRecord) *graph.TopologyEdge {
	return &graph.TopologyEdge{
		ID: r.ID, Source: r.SourceID, Target: r.TargetID, Kind: graph.EdgeKind(relationshipKinds[r.Kind]),
		Requirement: r.Requirement, Index: r.Index, Type: r.Type, Allocation: graph.JSON(r.Allocation),
	}
}

// implementations follow from the addresses.
func implementations(instances []*store.Found) (edges []*graph.TopologyEdge) {
	ids := make(map[string]string, len(instances))
	for _, i := range instances {
		ids[i.Key] = i.ID
	}
	for _, i := range instances {
		if outer, inside := i.Address().Outer(); inside && ids[store.KeyOf(outer)] != "" {
			edges = append(edges, &graph.TopologyEdge{ID: i.ID, Source: i.ID, Target: ids[store.KeyOf(outer)], Kind: graph.EdgeKindImplements})
		}
	}
	return edges
}

func (query) Check(ctx context.Context) ([]*graph.Violation, error) {
	violations, err := sessionOf(ctx).env.Check(ctx)
	return each(violations, func(v store.Violation) *graph.Violation {
		return &graph.Violation{Rule: v.Rule, Subject: v.Subject, Detail: v.Detail}
	}), err
}
