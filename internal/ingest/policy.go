package ingest

import (
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	groupGrammar   = grammar{"a group", []string{"type", "properties", "attributes", "members"}, []string{"interfaces"}}
	policyGrammar  = grammar{"a policy", []string{"type", "properties", "targets", "triggers"}, nil}
	triggerGrammar = grammar{"a trigger", []string{"event", "condition", "action"},
		[]string{"event_type", "schedule", "target_filter", "period", "evaluations", "method"}}
)

// members are the node templates that the name of a node template or a group stands for.
func (f *file) members(name *yaml.Node) []*tosca.NodeTemplate {
	if name == nil || !f.isName(name) {
		return nil
	}
	names := []string{name.Value}
	if group := f.groups[name.Value]; f.template.NodesByName[name.Value] == nil {
		if group == nil {
			f.noTarget(f.errorf, name)
			return nil
		}
		names = group.Members
	}
	f.spend(len(names))
	var nodes []*tosca.NodeTemplate
	for _, member := range names {
		if node := f.template.NodesByName[member]; node.Type != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (f *file) noTarget(say sayf, name *yaml.Node) {
	f.unknownf(say, name, chain(maps.Keys(f.template.NodesByName), maps.Keys(f.groups)), "there is no node template or group %q", name.Value)
}

// settings reads the properties of a group or a policy, with their defaults.
func (f *file) settings(name, n *yaml.Node, h holder) map[string]*tosca.Expr {
	h.unknown, h.open = f.departf, true
	values := f.assignments(n, h, &site{inService: true}).Properties
	f.requireAll(f.departf, name, h.properties, values)
	return withDefaults(values, h.properties)
}

func (f *file) readGroups(service *yaml.Node) {
	for name, n := range f.section(service, "groups") {
		if existing := f.groups[name.Value]; existing != nil {
			f.taken("a group", name, existing.Position)
		}
		g := &tosca.Group{Name: name.Value, Description: description(n), Type: &tosca.Type{}, Position: f.position(name)}
		if f.check(n, &groupGrammar) {
			if d := f.typeOf(groupKind, name, n); d != nil {
				f.fillGroup(g, d.group, name, n)
			}
		}
		f.groups[g.Name], f.template.Groups = g, append(f.template.Groups, g)
	}
}

func (f *file) fillGroup(g *tosca.Group, t *tosca.GroupType, name, n *yaml.Node) {
	g.Type = &t.Type
	g.Properties = f.settings(name, n, holder{info: g.Type, properties: t.Properties, attributes: t.Attributes})
	g.Interfaces = f.interfaces(n, t.Interfaces, &site{inService: true})
	joined := map[string]bool{}
	for _, member := range f.names(n, "members") {
		for _, node := range f.members(member) {
			if !admits(t.Members, &node.Type.Type) {
				f.departf(member, "the members of %s are of type %s, and %q is not", t.Name, typeNames(t.Members), node.Name).definedAt(t.Position)
			}
			if !joined[node.Name] {
				joined[node.Name], g.Members = true, append(g.Members, node.Name)
			}
		}
	}
}

func (f *file) readPolicies(service *yaml.Node) {
	existing := map[string]tosca.Position{}
	for _, p := range f.template.Policies {
		existing[p.Name] = p.Position
	}
	for name, n := range f.sequence(service, "policies") {
		if first, ok := existing[name.Value]; ok {
			f.departf(name, "there is already a policy named %q", name.Value).definedAt(first)
		}
		if existing[name.Value] = f.position(name); !f.check(n, &policyGrammar) {
			continue
		}
		if d := f.typeOf(policyKind, name, n); d != nil {
			f.template.Policies = append(f.template.Policies, f.policy(d.policy, name, n))
		}
	}
}

func (f *file) policy(t *tosca.PolicyType, name, n *yaml.Node) *tosca.Policy {
	p := &tosca.Policy{Name: name.Value, Description: description(n), Type: &t.Type, Position: f.position(name)}
	p.Properties = f.settings(name, n, holder{info: p.Type, properties: t.Properties})
	var offers []map[string]*tosca.Interface
	for _, target := range f.names(n, "targets") {
		group := f.groups[target.Value]
		if p.Targets = append(p.Targets, target.Value); group == nil && f.template.NodesByName[target.Value] == nil {
			f.noTarget(f.departf, target)
			continue
		}
		for _, node := range f.members(target) {
			offers = append(offers, node.Interfaces)
			if !admits(t.Targets, &node.Type.Type) && (group == nil || !admits(t.Targets, group.Type)) {
				f.departf(target, "the targets of %s are of type %s, and %q is not", t.Name, typeNames(t.Targets), target.Value).definedAt(t.Position)
			}
		}
	}
	p.Triggers = f.triggers(n, t.Triggers, offers, &site{inService: true})
	return p
}

// triggers adds to the inherited ones. Many tools of TOSCA 1.x have a grammar of their own for
// triggers; one that cannot be read whole is left out, with a warning.
func (f *file) triggers(parent *yaml.Node, inherited []*tosca.Trigger, offers []map[string]*tosca.Interface, where *site) []*tosca.Trigger {
	all, tolerant := slices.Clip(inherited), f.tolerant
	defer func() { f.tolerant = tolerant }()
	f.tolerant = tolerant || f.legacy
	for name, n := range f.section(parent, "triggers") {
		if i := slices.IndexFunc(inherited, func(t *tosca.Trigger) bool { return t.Name == name.Value }); i >= 0 {
			f.departf(name, "the trigger %q is inherited, and cannot be changed", name.Value).definedAt(inherited[i].Position)
		}
		before, waiting := f.mistakes, len(f.pending)
		if t := f.trigger(name, n, offers, where); t != nil && f.mistakes == before {
			all = append(all, t)
		} else if f.pending = f.pending[:waiting]; f.legacy {
			f.warnf(name, "the trigger %q cannot be read, so it never fires", name.Value)
		}
	}
	return all
}

func (f *file) trigger(name, n *yaml.Node, offers []map[string]*tosca.Interface, where *site) *tosca.Trigger {
	if !f.check(n, &triggerGrammar) {
		return nil
	}
	t := &tosca.Trigger{Name: name.Value, Event: f.text(n, "event"), Position: f.position(name)}
	if old := get(n, "event_type"); isText(old) {
		t.Event = old.Value
	} else if t.Event == "" {
		t.Event = f.text(old, "type")
	}
	if t.Event == "" {
		f.errorf(name, "the trigger %q needs an event", name.Value)
	}
	for _, interfaces := range offers {
		if dot := strings.LastIndex(t.Event, "."); dot > 0 {
			if i := f.findInterface(interfaces, t.Event[:dot]); i != nil {
				t.Event = i.Name + t.Event[dot:]
				break
			}
		}
	}
	if t.Target = f.text(get(n, "target_filter"), "node"); t.Target != "" && f.template.NodesByName[t.Target] == nil {
		if d := f.lookup(nodeKind, t.Target); d != nil {
			t.Target = d.info.Name
		}
	}
	condition := get(n, "condition")
	if constraint := get(condition, "constraint"); constraint != nil {
		condition = constraint
	}
	if unused := get(n, "schedule", "period", "evaluations"); unused != nil {
		f.warnf(unused, "a trigger fires on its event alone; this has no effect")
	}
	t.Condition = allOf(f.clauses(condition, where, tosca.KeySelf)...)
	t.Action = f.activities(f.need(name, n, "action"), offers, f.warnf, where)
	return t
}
