package plan

import (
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
