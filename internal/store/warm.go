package store

import (
	"context"
	"crypto/rand"
	"strconv"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Warm rehearses a deploy, a scale and an undeploy in a transaction that it never commits. A Neo4j
// that has just started takes seconds over its first statements, which would otherwise fall on a user.
func (s *Store) Warm(ctx context.Context) error {
	e := &Env{store: s, name: "rehearsal " + rand.Text()}
	err := s.begin(ctx, func(_ context.Context, t *transaction) error { return rehearse(ctx, newTx(e, t)) })
	if err == nil {
		_, err = e.Service(ctx, "none")
	}
	if err == nil {
		_, err = e.InstancesAt(ctx, []topology.Address{{}})
	}
	if err == nil {
		_, _, err = e.Users(ctx, []string{"none"}, "")
	}
	return err
}

func rehearse(ctx context.Context, tx *Tx) error {
	node := &tosca.NodeTemplate{Name: "node", Type: &tosca.NodeType{}, Requirements: []*tosca.Requirement{{Name: "next", Node: "node"}}}
	template := &tosca.Template{Digest: "rehearsal", Nodes: []*tosca.NodeTemplate{node}}
	cause := Cause{Service: "rehearsal"}
	var first *topology.Instance
	for revision := 1; revision <= 2; revision++ {
		c := &topology.Commit{
			Service:   &topology.Service{ID: cause.Service, Name: cause.Service, Revision: revision, Spec: topology.Spec{Template: template.Digest}},
			Templates: []*tosca.Template{template},
		}
		for n := range 100 {
			index := 100*revision + n
			i := &topology.Instance{
				ID: strconv.Itoa(index), Address: topology.Address{Service: cause.Service, Path: "node", Index: index},
				Shape: node.Type.Shape(), State: topology.Started, Template: template.Digest,
			}
			if c.Create = append(c.Create, i); first == nil {
				first = i
			} else {
				c.Link = append(c.Link, &topology.Relationship{ID: "from " + i.ID, Source: i.End(), Target: first.End(), Kind: tosca.RelationshipKind(n % 2)})
			}
		}
		if err := tx.Commit(ctx, cause, c, nil); err != nil {
			return err
		}
	}
	if err := tx.Apply(ctx, cause, []topology.Edit{{Instance: first.ID, Server: "none"}}, tosca.Values{}); err != nil {
		return err
	}
	if err := tx.DeleteService(ctx, cause); err != nil {
		return err
	}
	return tx.writeEvents(ctx)
}
