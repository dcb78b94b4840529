package plan

import (
	"slices"

	"example.com/inventory/internal/topology"
)

// checksKey marks an artifact type that can compare what it made with the world.
const checksKey = "inventory.checks"

// checks are a node's check operations, or else those of its create operations that can check.
func (n *node) checks() []*operation {
	if len(n.life[check]) > 0 {
		return n.life[check]
	}
	return slices.DeleteFunc(slices.Clone(n.life[create]), func(op *operation) bool {
		primary := op.Implementation.Primary
		return primary == nil || primary.Type == nil || primary.Type.Metadata[checksKey].Reveal() != "true"
	})
}

// checkable reads the instances that may have checks: those of nodes that do, and all inner ones.
func (b *builder) checkable() ([]*topology.Instance, error) {
	var addresses []topology.Address
	for path, indexes := range b.service.Nodes {
		if n := b.top.outline.nodes[string(path)]; n == nil || len(n.checks()) > 0 {
			addresses = append(addresses, addressesOf(b.service.Name, path, indexes)...)
		}
	}
	return b.stored.allAt(addresses)
}

func (b *builder) refresh(after step) {
	for _, at := range b.sites(b.checkable()) {
		i := at.place.Instance
		if restingState(i) != topology.Started || i.Implementation != "" {
			continue
		}
		last := after
		for n, op := range at.node.checks() {
			checking := *op
			checking.phase = check
			last = b.operate(at, &checking, "", true, last)
			s := b.steps[last]
			s.Name, s.Work.Pending = string(check), []string{everything}
			s.Fail = []topology.Edit{{Instance: i.ID, Set: topology.Unhealthy, Seen: b.now}}
			if s.Done[0].Seen = b.now; n == 0 {
				s.Done[0].Clear = topology.Unhealthy
			}
			b.stirred = append(b.stirred, i.ID)
		}
	}
}
