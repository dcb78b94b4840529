package orchestrate

import (
	"cmp"
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
)

// homes knows beside which server each of a run's instances has its files and processes. A run goes to
// that server for the instance's operations, unless it has died.
type homes struct {
	// servers are by instance id, and empty for an instance with no home.
	servers map[string]string
	// holders are those of the other servers that are alive, and heir is the one whose turn is next.
	holders map[string]string
	heir    string
	// located counts the parts whose instances are in servers.
	located int
}

func newHomes() homes { return homes{servers: map[string]string{}, holders: map[string]string{}} }

// made spares reading instances that a commit has just written.
func (h *homes) made(instances []*topology.Instance) {
	for _, i := range instances {
		if i.Server == "" {
			h.servers[i.ID] = ""
		}
	}
}

// locate reads the homes of the instances that new parts work on.
func (h *homes) locate(x *execution) error {
	var ids []string
	for _, p := range x.parts[h.located:] {
		for _, s := range p.steps {
			if _, known := h.servers[s.Instance.ID]; !known && s.Kind == topology.Operate && s.Instance.ID != "" {
				h.servers[s.Instance.ID], ids = "", append(ids, s.Instance.ID)
			}
		}
	}
	if h.located = len(x.parts); len(ids) == 0 {
		return nil
	}
	o := x.env.o
	return persist(o.alive, func() error {
		instances, err := x.env.store.Instances(o.alive, ids)
		others := map[string]bool{}
		for _, i := range instances {
			if h.servers[i.ID] = i.Server; i.Server != "" && i.Server != o.config.Server {
				others[i.Server] = true
			}
		}
		if len(others) == 0 {
			return err
		}
		holders, err := o.store.Holders(o.alive, o.lease(), slices.Collect(maps.Keys(others)))
		maps.Copy(h.holders, holders)
		return err
	})
}

// isAbroad reports whether another server must run an instance's operations, and makes that the heir.
func (h *homes) isAbroad(instance string) bool {
	holder := h.holders[h.servers[instance]]
	h.heir = cmp.Or(h.heir, holder)
	return holder != ""
}

// settle returns the edit that records an instance's home, unless it is recorded.
func (h *homes) settle(instance, server string) []topology.Edit {
	if instance == "" || h.servers[instance] == server {
		return nil
	}
	h.servers[instance] = server
	return []topology.Edit{{Instance: instance, Server: server}}
}
