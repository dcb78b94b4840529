package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// applianceRequirement is the name of the relationship from a member to the node that deploys it.
const applianceRequirement = "appliance"

// addAppliance has the group's node host its members, and takes from their lifecycles what that
// node's artifact has done for them.
func (o *outline) addAppliance(group *tosca.Group) {
	name, _ := group.Properties["node"].Eval(tosca.Context{})
	started, _ := group.Properties["started"].Eval(tosca.Context{})
	contains := &tosca.Requirement{
		Name:      applianceRequirement,
		Node:      name.Reveal(),
		NodeIndex: tosca.Call("node_index"),
		Position:  group.Position,
		Relationship: &tosca.RelationshipTemplate{Type: &tosca.RelationshipType{
			Type: tosca.Type{TypeID: builtIn("InAppliance")}, Kind: tosca.Containment,
		}},
	}
	for _, member := range o.targets(group.Members...) {
		if member.Name == contains.Node {
			continue
		}
		member.requirements = append(slices.Clip(member.requirements), contains)
		member.follows = contains.Node
		member.preset = []phase{create, destroy}
		if slices.Contains(words(started), member.Name) {
			member.preset = slices.Concat(nodeUp, nodeDown)
		}
		member.life = maps.Clone(member.life)
		for _, p := range member.preset {
			delete(member.life, p)
		}
	}
}

// checkHooks refuses a relationship that must act around the configuring of an instance which its
// appliance has configured already.
func (p *pass) checkHooks(l *link) error {
	for _, op := range l.life.of(linkHooks...) {
		end, n := l.Source, l.source.node
		if op.onTarget() {
			end, n = l.Target, nil
			if l.target.Address.Service == p.service.Name {
				_, n, _ = p.locate(l.target)
			}
		}
		if n != nil && slices.Contains(n.preset, configure) {
			return topology.Refuse(topology.Invalid, "%s: requirement %s of %s needs %s, but %s comes configured in its appliance",
				l.requirement.Position, l.Requirement, l.Source.Address, op.Name, end.Address)
		}
	}
	return nil
}
