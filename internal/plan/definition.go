package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"maps"
	"slices"

	"example.com/inventory/internal/tosca"
)

// findDigest hashes all of the definition but its count.
func (n *node) findDigest() string {
	h := sha256.New()
	fmt.Fprintln(h, n.Type.Shape().Digest, n.Directives, n.follows, n.preset)
	n.visit(func(label string, e *tosca.Expr, _ bool) { fmt.Fprintf(h, "%q %s\n", label, e) })
	return sum(h)
}

func sum(h hash.Hash) string { return base64.RawStdEncoding.EncodeToString(h.Sum(nil)[:12]) }

// visitor is given each expression of a definition, and as literals all else that tells two
// definitions apart.
type visitor func(label string, e *tosca.Expr, inRelationship bool)

func (v visitor) note(label string, facts ...string) {
	v(label, tosca.Literal(tosca.StringValue(fmt.Sprintf("%q", facts))), false)
}

func (n *node) visit(v visitor) {
	v.each("filter", map[string]*tosca.Expr{"select": n.Filter, "members": n.members}, false)
	v.values("", n.Type.Properties, n.Type.Attributes, n.Assignments, false)
	for _, name := range n.capabilities {
		definition := n.Type.Capabilities[name]
		v.values(name, definition.Properties, definition.Attributes, n.Capabilities[name], false)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Artifacts)) {
		v.artifact(name, n.Artifacts[name], false)
	}
	v.interfaces(n.Interfaces, false)
	for _, r := range n.requirements {
		v.requirement(r)
	}
}

func (v visitor) each(label string, exprs map[string]*tosca.Expr, inRelationship bool) {
	for _, name := range slices.Sorted(maps.Keys(exprs)) {
		if exprs[name] != nil {
			v(label+"."+name, exprs[name], inRelationship)
		}
	}
}

func (v visitor) defaults(label string, definitions map[string]*tosca.Property, given map[string]*tosca.Expr, inRelationship bool) {
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		if e := expressionOf(definitions[name], given, name); e != nil {
			v(label+"."+name, e, inRelationship)
		}
	}
}

func (v visitor) values(label string, properties, attributes map[string]*tosca.Property, given tosca.Assignments, inRelationship bool) {
	v.defaults(label+"/p", properties, given.Properties, inRelationship)
	v.defaults(label+"/a", attributes, given.Attributes, inRelationship)
}

func (v visitor) artifact(label string, a *tosca.Artifact, inRelationship bool) {
	if a != nil {
		v.note(label, identity(a), a.DeployPath)
		v.each(label, a.Properties, inRelationship)
	}
}

// identity stands for an artifact's content, wherever its file lies.
func identity(a *tosca.Artifact) string {
	if a.Digest != "" {
		return a.Digest
	}
	return a.Repository + " " + a.Path
}

func (v visitor) interfaces(interfaces map[string]*tosca.Interface, inRelationship bool) {
	for _, name := range slices.Sorted(maps.Keys(interfaces)) {
		in := interfaces[name]
		v.note(name, slices.Concat(listed(in, deployKey), listed(in, undeployKey))...)
		for _, ops := range []map[string]*tosca.Operation{in.Operations, in.Notifications} {
			for _, opName := range slices.Sorted(maps.Keys(ops)) {
				v.operation(name+"."+opName, ops[opName], inRelationship)
			}
		}
	}
}

func (v visitor) operation(label string, op *tosca.Operation, inRelationship bool) {
	for _, name := range slices.Sorted(maps.Keys(op.Outputs)) {
		if mapping := op.Outputs[name].Mapping; mapping != nil {
			v.note(label, name, mapping.String())
		}
	}
	if op.Implementation == nil {
		return
	}
	v.note(label, op.Implementation.Host, op.Implementation.Timeout.String())
	v.defaults(label, op.Inputs, nil, inRelationship)
	for _, a := range artifactsOf(op.Implementation) {
		v.artifact(label, a, inRelationship)
	}
}

func artifactsOf(implementation *tosca.Implementation) []*tosca.Artifact {
	if implementation.Primary == nil {
		return implementation.Dependencies
	}
	return append([]*tosca.Artifact{implementation.Primary}, implementation.Dependencies...)
}

func (v visitor) requirement(r *tosca.Requirement) {
	relationship := r.Relationship
	v.note(r.Name, append([]string{wish(r), relationship.Type.Name, fmt.Sprint(r.Optional, relationship.Type.Kind)}, r.Directives...)...)
	v.each(r.Name, map[string]*tosca.Expr{"filter": r.Filter, "index": r.NodeIndex, "count": r.Count}, true)
	v.each(r.Name+"/allocation", r.Allocation, true)
	v.values(r.Name, relationship.Type.Properties, relationship.Type.Attributes, relationship.Assignments, true)
	v.interfaces(relationship.Interfaces, true)
}

// wish is the kind of target that a requirement names.
func wish(r *tosca.Requirement) string {
	text := r.Node + "/" + r.CapabilityName + "/"
	if r.NodeType != nil {
		text += r.NodeType.Name
	}
	if r.CapabilityType != nil {
		text += "/" + r.CapabilityType.Name
	}
	return text
}

// expressionOf returns what a template assigns to a definition, or else its default.
func expressionOf(definition *tosca.Property, given map[string]*tosca.Expr, name string) *tosca.Expr {
	if e := given[name]; e != nil || definition == nil {
		return e
	}
	return definition.Default
}
