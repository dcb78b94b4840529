package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"hash"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"weak"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// outline is what the planner learns of a template without any instance. It lives as long as the
// template does, and so must not point at it.
type outline struct {
	nodes    map[string]*node
	order    []*node
	policies map[string][]*tosca.Policy // by node
	groups   map[string]*tosca.Group

	mu         sync.Mutex
	lifecycles map[uintptr]lifecycle // by the identity of a map of interfaces

	readersOnce sync.Once
	readers     map[string][]reader
}

// node is a node template with what groups and metadata add to it.
type node struct {
	*tosca.NodeTemplate
	life lifecycle
	// requirements are the template's, and the link to its appliance.
	requirements []*tosca.Requirement
	follows      string
	// preset are the phases that its appliance has done.
	preset []phase
	// members reads the keys of its instances, if another controller owns them.
	members *tosca.Expr
	// capabilities are the names of its type's, in order, and blank are those with no values yet.
	capabilities []string
	blank        map[string]*topology.Capability

	reads   func() *reads
	digest  func() string
	setters func() map[slot][]*operation
}

const (
	profile    = "inventory:1.0"
	membersKey = "inventory.members"
)

func builtIn(name string) tosca.TypeID { return tosca.TypeID{Profile: profile, Name: name} }

var outlines sync.Map

func outlineOf(t *tosca.Template) *outline {
	key := weak.Make(t)
	known, ok := outlines.Load(key)
	if !ok {
		if known, ok = outlines.LoadOrStore(key, newOutline(t)); !ok {
			runtime.AddCleanup(t, func(key weak.Pointer[tosca.Template]) { outlines.Delete(key) }, key)
		}
	}
	return known.(*outline)
}

func newOutline(t *tosca.Template) *outline {
	o := &outline{
		nodes:      make(map[string]*node, len(t.Nodes)),
		policies:   map[string][]*tosca.Policy{},
		groups:     map[string]*tosca.Group{},
		lifecycles: map[uintptr]lifecycle{},
	}
	for _, template := range t.Nodes {
		n := o.newNode(template)
		o.nodes[n.Name], o.order = n, append(o.order, n)
	}
	for _, group := range t.Groups {
		o.groups[group.Name] = group
		if group.Type != nil && group.Type.Is(builtIn("Appliance")) {
			o.addAppliance(group)
		}
	}
	for _, policy := range t.Policies {
		for _, n := range o.targets(policy.Targets...) {
			o.policies[n.Name] = append(o.policies[n.Name], policy)
		}
	}
	return o
}

func (o *outline) newNode(template *tosca.NodeTemplate) *node {
	n := &node{NodeTemplate: template, requirements: template.Requirements, follows: template.Follows}
	n.capabilities, n.blank = slices.Sorted(maps.Keys(n.Type.Capabilities)), map[string]*topology.Capability{}
	for _, name := range n.capabilities {
		n.blank[name] = &topology.Capability{}
	}
	if path := words(template.Metadata[membersKey]); len(path) > 0 {
		n.members = tosca.Call("get_attribute")
		for _, word := range path {
			n.members.Args = append(n.members.Args, tosca.Literal(tosca.StringValue(word)))
		}
	} else {
		n.life = o.lifecycle(template.Interfaces, false)
	}
	n.reads = sync.OnceValue(n.findReads)
	n.setters = sync.OnceValue(n.findSetters)
	n.digest = sync.OnceValue(n.findDigest)
	return n
}

func (o *outline) lifecycle(interfaces map[string]*tosca.Interface, ofRelationship bool) lifecycle {
	if len(interfaces) == 0 {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	key := reflect.ValueOf(interfaces).Pointer()
	if o.lifecycles[key] == nil {
		o.lifecycles[key] = lifecycleOf(interfaces, ofRelationship)
	}
	return o.lifecycles[key]
}

// targets returns the nodes that names of nodes and groups stand for, each once.
func (o *outline) targets(names ...string) (found []*node) {
	seen := map[string]bool{}
	for names = slices.Clone(names); len(names) > 0; names = names[1:] {
		if name := names[0]; !seen[name] {
			seen[name] = true
			if n := o.nodes[name]; n != nil {
				found = append(found, n)
			} else if group := o.groups[name]; group != nil {
				names = append(names, group.Members...)
			}
		}
	}
	return found
}

// policy returns the node's first policy of a built-in type, or nil.
func (o *outline) policy(n *node, typeName string) *tosca.Policy {
	for _, policy := range o.policies[n.Name] {
		if policy.Type != nil && policy.Type.Is(builtIn(typeName)) {
			return policy
		}
	}
	return nil
}

// assignments returns the node's assignments of one requirement.
func (n *node) assignments(name string) (found []*tosca.Requirement) {
	for _, r := range n.requirements {
		if r.Name == name {
			found = append(found, r)
		}
	}
	return found
}

// assignment returns one assignment. Past the written ones, which a substitution or an import can
// go, it is the definition's own. It is nil for a requirement that the node lacks.
func (n *node) assignment(name string, position int) *tosca.Requirement {
	if written := n.assignments(name); position < len(written) {
		return written[position]
	}
	for _, definition := range n.Type.Requirements {
		if definition.Name == name {
			return definition.Implicit
		}
	}
	return nil
}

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
