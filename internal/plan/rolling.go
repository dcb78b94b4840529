package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
)

// outage is one instance's time out of service, for a restart or a replacement.
type outage struct {
	draft     *draft
	out, back step
	host      topology.Address
	down      bool
}

// roll limits how many instances of each node are out of service at once.
func (b *builder) roll() {
	outages := map[string][]outage{}
	for _, d := range b.order {
		t := b.tracks[d.ID]
		if t == nil {
			continue
		}
		former := cmp.Or(t.supplants, d.former())
		if former == nil || t.started == 0 || d.frozen {
			continue
		}
		o := outage{draft: d, out: b.track(former.ID).out, down: former.State != topology.Started}
		if o.out == 0 && !o.down {
			continue
		}
		t.back = b.mark(d.End(), "back in service", slices.Concat([]step{t.started}, t.connections, t.reconnections)...)
		if at := slices.IndexFunc(former.Outgoing, hosts); at >= 0 {
			o.host = former.Outgoing[at].Target.Address
		}
		o.back = t.back
		outages[kind(d.Address)] = append(outages[kind(d.Address)], o)
	}
	for _, name := range slices.Sorted(maps.Keys(outages)) {
		// Those that are down already go first and at once. Hosts take their turns in the order of their
		// addresses, so what they host does too.
		queue := outages[name]
		slices.SortStableFunc(queue, func(x, y outage) int { return cmp.Or(x.turn()-y.turn(), x.host.Compare(y.host)) })
		limit := b.unavailable(queue[0].draft)
		for n := limit; n < len(queue); n++ {
			if !queue[n].down {
				b.sequence(queue[n-limit].back, queue[n].out, rolling)
				if queue[n-1].down && n > limit {
					for _, o := range queue[:n-limit] {
						b.sequence(o.back, queue[n].out, rolling)
					}
				}
			}
		}
	}
}

func (o outage) turn() int {
	if o.down {
		return 0
	}
	return 1
}

// kind is an address without its indexes, so the insides of a counted node take turns too.
func kind(a topology.Address) string {
	parts := strings.Split(string(a.Path), "/")
	for n := range parts {
		parts[n], _, _ = strings.Cut(parts[n], "[")
	}
	return strings.Join(parts, "/")
}

// unavailable is the request's limit, or the node's policy's, or else a quarter of its instances.
func (b *builder) unavailable(d *draft) int {
	settings, err := d.scope.settings(d.scope.outline.policy(d.node, "Rollout"))
	b.fail(err)
	policy, _ := settings["max_unavailable"].Int()
	return max(1, cmp.Or(b.request.MaxUnavailable, int(policy), b.service.Nodes[d.Address.Path].Len()/4))
}
