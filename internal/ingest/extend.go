package ingest

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// Extend returns base with what the bundle's service template adds, and leaves base as it is. The
// two share the node templates that do not change. The addition may name base's nodes, inputs and
// types. Where it names a node that is already there, it gives only requirements, which take the
// place of that node's requirements of the same names. The result has a digest of its own.
func Extend(base *tosca.Template, b *Bundle) (*tosca.Template, Diagnostics) {
	t := *base
	t.Digest = fmt.Sprintf("%x", sha256.Sum256([]byte(base.Digest+b.Digest())))
	t.Inputs, t.Outputs = slices.Clip(t.Inputs), slices.Clip(t.Outputs)
	t.Groups, t.Policies = slices.Clip(t.Groups), slices.Clip(t.Policies)
	t.Nodes = slices.Clone(t.Nodes)

	l := newLoader(nil)
	l.extending, l.inherited = true, scopeOf(&base.Definitions)
	l.inputs = byName(t.Inputs)
	for _, group := range t.Groups {
		l.groups[group.Name] = group
	}
	return l.load(b, &t)
}

// scopeOf makes finished definitions available to another load.
func scopeOf(all *tosca.Definitions) *scope {
	var s scope
	adopt(&s, dataKind, all.DataTypes, func(t *tosca.DataType) decl { return decl{info: &t.Type, data: t} })
	adopt(&s, artifactKind, all.ArtifactTypes, func(t *tosca.ArtifactType) decl { return decl{info: &t.Type, artifact: t} })
	adopt(&s, capabilityKind, all.CapabilityTypes, func(t *tosca.CapabilityType) decl { return decl{info: &t.Type, capability: t} })
	adopt(&s, interfaceKind, all.InterfaceTypes, func(t *tosca.InterfaceType) decl { return decl{info: &t.Type, iface: t} })
	adopt(&s, relationshipKind, all.RelationshipTypes, func(t *tosca.RelationshipType) decl { return decl{info: &t.Type, relationship: t} })
	adopt(&s, nodeKind, all.NodeTypes, func(t *tosca.NodeType) decl { return decl{info: &t.Type, node: t} })
	adopt(&s, groupKind, all.GroupTypes, func(t *tosca.GroupType) decl { return decl{info: &t.Type, group: t} })
	adopt(&s, policyKind, all.PolicyTypes, func(t *tosca.PolicyType) decl { return decl{info: &t.Type, policy: t} })
	adopt(&s, functionKind, all.Functions, func(t *tosca.Function) decl { return decl{info: &tosca.Type{}, function: t} })
	return &s
}

func adopt[T any](s *scope, k kind, byName map[string]*T, wrap func(*T) decl) {
	for name, t := range byName {
		d := wrap(t)
		d.kind, d.stage = k, complete
		s.add(k, name, &d)
	}
}

// reopen returns a copy of an existing node, without the requirements that the addition gives anew.
func (f *file) reopen(existing *tosca.NodeTemplate, name, n *yaml.Node) *tosca.NodeTemplate {
	clash := get(n, "requirements") == nil
	for key, value := range entries(n) {
		switch key.Value {
		case "requirements":
		case "type":
			d := f.lookup(nodeKind, value.Value)
			clash = clash || d == nil || d.info.TypeID != existing.Type.TypeID
		default:
			clash = true
		}
	}
	if clash {
		f.errorf(name, "the service already has a node %q; an addition may give it only requirements", name.Value).definedAt(existing.Position)
		return nil
	}
	node := *existing
	given := f.flatten(get(n, "requirements"), "requirements")
	node.Requirements = slices.DeleteFunc(slices.Clone(node.Requirements), func(r *tosca.Requirement) bool {
		replaced := get(given, r.Name) != nil
		if replaced && r.Node == node.Follows && isContainment(r) {
			node.Follows = ""
		}
		return replaced || r.Implicit
	})
	return &node
}
