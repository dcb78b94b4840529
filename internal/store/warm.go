package store

import (
	"context"
	"crypto/rand"
	"strconv"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// rehearsal names all that a rehearsal writes.
const rehearsal = "rehearsal"

// Warm rehearses a deploy, a scale and an undeploy in a transaction that it never commits, and the reads
// around them. A Neo4j that has just started takes a tenth of a second or more to plan each statement,
// which would otherwise fall on a user.
func (s *Store) Warm(ctx context.Context) error {
	e, some := &Env{store: s, name: rehearsal + " " + rand.Text()}, []string{rehearsal}
	for _, step := range []func() error{
		func() error { return errorOf(e.Turn(ctx, rehearsal, "")) },
		func() error { return errorOf(e.Service(ctx, rehearsal)) },
		func() error {
			return s.begin(ctx, func(_ context.Context, t *transaction) error { return rehearse(ctx, newTx(e, t)) })
		},
		func() error { return errorOf(e.Run(ctx, rehearsal)) },
		func() error { return errorOf(e.ServicesNamed(ctx, some)) },
		func() error { return errorOf(e.InstancesAt(ctx, []topology.Address{{}})) },
		func() error { return errorOf(e.Instances(ctx, some)) },
		func() error { return errorOf(e.InstancesOf(ctx, rehearsal)) },
		func() error { return errorOf(e.Instantiated(ctx)) },
		func() error { _, _, err := e.Users(ctx, some, ""); return err },
		func() error { _, _, err := e.Journal(ctx, rehearsal); return err },
		func() error { return errorOf(e.Wanting(ctx, rehearsal)) },
		func() error { return errorOf(e.Services(ctx, ServiceFilter{}, "", 1)) },
		func() error { return errorOf(e.LastRuns(ctx, some)) },
		func() error { return errorOf(e.Problems(ctx, some, false, "", 1)) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

func rehearse(ctx context.Context, tx *Tx) error {
	node := &tosca.NodeTemplate{Name: "node", Type: &tosca.NodeType{}, Requirements: []*tosca.Requirement{{Name: "next", Node: "node"}}}
	template := &tosca.Template{Digest: rehearsal, Nodes: []*tosca.NodeTemplate{node}}
	if err := tx.writeBundle(ctx, rehearsal, Bundle{}); err != nil {
		return err
	}
	var first *topology.Instance
	growth := func(revision int) *topology.Commit {
		c := &topology.Commit{
			Service:   &topology.Service{ID: rehearsal, Name: rehearsal, Revision: revision, Spec: topology.Spec{Template: rehearsal}},
			Templates: []*tosca.Template{template},
		}
		for n := range 100 {
			index := 100*revision + n
			i := &topology.Instance{
				ID: strconv.Itoa(index), Address: topology.Address{Service: rehearsal, Path: "node", Index: index},
				Shape: node.Type.Shape(), State: topology.Started, Template: rehearsal,
			}
			if c.Create = append(c.Create, i); first == nil {
				first = i
			} else {
				c.Link = append(c.Link, &topology.Relationship{ID: "from " + i.ID, Source: i.End(), Target: first.End(), Kind: tosca.RelationshipKind(n % 2)})
			}
		}
		return c
	}
	writes := []*Write{{Commit: growth(1)}, {Commit: growth(2)}}
	writes = append(writes,
		&Write{Edits: []topology.Edit{{Instance: first.ID, Server: rehearsal}}, Outputs: tosca.Values{}},
		&Write{Edits: []topology.Edit{{Instance: first.ID, Delete: true}}, Closes: true, Gone: true})
	for n, w := range writes {
		w.ID, w.Service, w.Fence, w.Turn = strconv.Itoa(n), rehearsal, int64(n), &Turn{}
		w.Run = &topology.Run{ID: rehearsal, Service: rehearsal, State: topology.RunSucceeded}
		p, err := tx.env.encodeWrite(w)
		if err == nil {
			_, err = tx.advance(ctx, w, p)
		}
		if err != nil {
			return err
		}
	}
	return tx.writeEvents(ctx)
}
