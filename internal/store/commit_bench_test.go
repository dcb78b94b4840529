package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
)

func (e *estate) fleet(service string, size int) *topology.Commit {
	c := &topology.Commit{Service: &topology.Service{
		ID: service, Name: service, Revision: 1, Spec: topology.Spec{Template: e.template.Digest},
		Nodes: map[topology.NodePath]topology.Indexes{"host": {{From: 0, To: size}}},
	}}
	for n := range size {
		c.Create = append(c.Create, e.host(service, n, 8))
	}
	return c
}

func BenchmarkCreate(b *testing.B) {
	for _, size := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			e := newEstate(b)
			for n := 0; b.Loop(); n++ {
				b.StopTimer()
				c := e.fleet(fmt.Sprint("pool", n), size)
				b.StartTimer()
				e.commit("", *c)
			}
		})
	}
}

func BenchmarkPlace1000OnHosts(b *testing.B) {
	e := newEstate(b)
	hosts := e.fleet("pool", 1000)
	e.commit("", *hosts)
	for n := 0; b.Loop(); n++ {
		c := e.fleet(fmt.Sprint("shop", n), 1000)
		for at, i := range c.Create {
			host := hosts.Create[at]
			c.Link, c.Guards = append(c.Link, hosting(i, host, 0.001)), append(c.Guards, topology.Guard{ID: host.ID, Version: 1})
		}
		e.commit("", *c)
	}
}

func BenchmarkScaleByOne(b *testing.B) {
	for _, size := range []int{50, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			e := newEstate(b)
			c := e.fleet("pool", size)
			e.commit("", *c)
			for n := size; b.Loop(); n++ {
				_, err := e.place("pool", n, c.Create[0], 0.0001)
				require.NoError(b, err)
			}
		})
	}
}

func BenchmarkEdit1000States(b *testing.B) {
	e := newEstate(b)
	c := e.fleet("pool", 1000)
	e.commit("", *c)
	for n := 0; b.Loop(); n++ {
		edits := make([]topology.Edit, len(c.Create))
		for at, i := range c.Create {
			edits[at] = topology.Edit{Instance: i.ID, State: these(topology.Starting, topology.Started)[n%2]}
		}
		e.apply("pool", edits...)
	}
}

func BenchmarkDelete1000(b *testing.B) {
	e := newEstate(b)
	for b.Loop() {
		b.StopTimer()
		e.commit("", *e.fleet("pool", 1000))
		b.StartTimer()
		require.NoError(b, e.Update(b.Context(), func(tx *Tx) error { return tx.DeleteService(b.Context(), Cause{Service: "pool"}) }))
	}
}

func BenchmarkRead1000(b *testing.B) {
	e := newEstate(b)
	e.commit("", *e.fleet("pool", 1000))
	for b.Loop() {
		instances, err := e.InstancesOf(b.Context(), "pool")
		require.NoError(b, err)
		require.Len(b, instances, 1000)
	}
}
