package plan

import (
	"fmt"
	"slices"

	"example.com/inventory/internal/topology"
)

// doomed is a stored instance that goes.
type doomed struct {
	*topology.Instance
	reason    string
	successor *draft
}

func (p *pass) doom(i *topology.Instance, reason string) *doomed {
	x := p.doomed[i.ID]
	if x == nil {
		x = &doomed{Instance: i, reason: reason}
		p.doomed[i.ID], p.doomedList = x, append(p.doomedList, x)
	}
	return x
}

func (p *pass) whyLost(path topology.NodePath, had, count int) string {
	switch {
	case had == 0:
		return ""
	case p.spec.Gone:
		return "the service is being undeployed"
	case slices.Contains(p.spec.Removed, path):
		return "its node is being removed"
	}
	return fmt.Sprintf("the count goes from %d to %d", had, count)
}

// doomAt takes away the instances and selections at the addresses. An address that has been drafted
// anew, inside a replacement, keeps what it has selected.
func (p *pass) doomAt(addresses []topology.Address, reason string) error {
	if err := p.stored.loadAt(addresses...); err != nil {
		return err
	}
	for _, address := range addresses {
		if e := p.expansions[address.Path]; e == nil || !e.indexes.Has(address.Index) {
			delete(p.selected, address)
		}
		i, err := p.live(address)
		if err != nil {
			return err
		}
		if i != nil {
			p.doom(i, reason).successor = p.byAddress[address]
		}
	}
	return nil
}

// doomNodes takes away nodes that no template has any more.
func (p *pass) doomNodes(paths []topology.NodePath, reason string) error {
	var addresses []topology.Address
	for _, path := range slices.Sorted(slices.Values(paths)) {
		addresses = append(addresses, addressesOf(p.service.Name, path, p.had[path])...)
		if p.expansions[path] == nil {
			delete(p.service.Nodes, path)
		}
	}
	return p.doomAt(addresses, reason)
}

// doomDependents follows what goes to what is inside it and what uses it.
func (p *pass) doomDependents() error {
	for n := 0; n < len(p.doomedList); n++ {
		if x := p.doomedList[n]; x.Implementation != "" && !x.Flags.Has(topology.Leaving) {
			address := x.Address
			address.Path = p.renamedPath(address.Path)
			from := len(p.doomedList)
			if err := p.doomNodes(p.innerPaths[address], "it is inside "+x.Address.String()); err != nil {
				return err
			}
			for _, inner := range p.doomedList[from:] {
				p.broken[inner.ID], p.forget[inner.ID] = p.broken[x.ID], p.forget[x.ID]
			}
			if x.successor == nil {
				for path := range p.service.Spec.Counts {
					if path.Inside(address) {
						delete(p.service.Spec.Counts, path)
					}
				}
			}
		}
	}
	instances := make([]*topology.Instance, len(p.doomedList))
	var remade []*topology.Instance
	for n, x := range p.doomedList {
		if x.successor == nil && !p.forget[x.ID] {
			x.successor = p.byAddress[x.Address]
		}
		if instances[n] = x.Instance; x.successor != nil && !x.Flags.Has(topology.Leaving) {
			remade = append(remade, x.Instance)
		}
	}
	if err := p.stored.loadUsers(instances...); err != nil {
		return err
	}
	if err := p.replaceHosted(remade); err != nil {
		return err
	}
	return p.moveUsers()
}

// replaceHosted has everything that stands on the instances made again with them.
func (p *pass) replaceHosted(remade []*topology.Instance) error {
	all, err := p.withHosted(remade...)
	broken := p.request.Verb == topology.Heal || slices.ContainsFunc(remade, func(i *topology.Instance) bool { return p.broken[i.ID] })
	for _, i := range all {
		p.valuesChanged(i.Address)
		if broken && (p.request.Verb == topology.Heal || p.narrow) {
			p.broken[i.ID] = true
		}
		if p.doomed[i.ID] == nil && p.replace[i.ID] == "" && i.Flags.Has(topology.Made) && !i.Flags.Has(topology.Leaving) {
			p.replace[i.ID], p.again = "its host is being made again", true
			p.touch(i.Address)
		}
	}
	return err
}

// moveUsers has the service's own users of what goes drafted, and refuses if another service has
// users that were not to be evicted.
func (p *pass) moveUsers() error {
	var blocking []string
	evicts := p.request.Evict || p.narrow || len(p.forget) > 0 && p.request.Verb == topology.Forget
	for _, x := range p.doomedList {
		note := func(user topology.Address, follows bool) {
			if user.Service != p.service.Name && !evicts && !follows && x.successor == nil && !x.Flags.Has(topology.Leaving) {
				blocking = append(blocking, fmt.Sprintf("%s uses %s", user, x.Address))
			}
		}
		for _, r := range p.stored.users[x.ID] {
			note(r.Source.Address, r.Flags.Has(topology.Follows|topology.Leaving))
			if r.Source.Address.Service == p.service.Name && p.doomed[r.Source.ID] == nil && p.drafts[r.Source.ID] == nil {
				p.again = p.touch(r.Source.Address) || p.again
			}
		}
		for _, s := range p.stored.selectors[x.ID] {
			note(s.Alias, false)
		}
	}
	if len(blocking) == 0 || p.again {
		return nil
	}
	slices.Sort(blocking)
	return topology.Refuse(topology.InUse, "other services use what this would delete:\n  %s\nWith --evict they are moved first.", abridge(slices.Compact(blocking)))
}

// checkConsent refuses an update that would destroy something unasked.
func (p *pass) checkConsent() error {
	if p.request.Consent || p.request.Verb != topology.Update && p.request.Verb != topology.Rollback {
		return nil
	}
	var lines []string
	for _, x := range p.doomedList {
		if x.Flags.Has(topology.Made) && !x.Flags.Has(topology.Leaving) {
			verb := "delete"
			if x.successor != nil {
				verb = "replace"
			}
			lines = append(lines, fmt.Sprintf("%s %s: %s", verb, x.Address, x.reason))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return topology.Refuse(topology.NeedsConsent, "this change needs consent, since it would\n  %s", abridge(lines))
}
