package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	interfaceGrammar = grammar{"an interface", []string{"type", "inputs", "operations", "notifications"}, nil}
	operationGrammar = grammar{"an operation", []string{"implementation", "inputs", "outputs"}, nil}
)

// checkInterface is check where TOSCA 1.x puts operations among the keynames.
func (f *file) checkInterface(n *yaml.Node, g *grammar) bool {
	if f.legacy {
		return f.wantMap(n, g.what)
	}
	return f.check(n, g)
}

func (f *file) fillInterfaceType(t, parent *tosca.InterfaceType, n *yaml.Node) {
	i := *parent.Interface
	i.Name, i.Type = t.Name, &t.Type
	f.fillInterface(&i, n, true, &site{})
	t.Interface = &i
	for key, operations := range entries(get(n, "metadata")) {
		if key.Value != "inventory.deploy" && key.Value != "inventory.undeploy" && !strings.HasPrefix(key.Value, "inventory.workflow.") {
			continue
		}
		for _, name := range listed(operations) {
			if isList(operations) && i.Operations[name.Value] == nil {
				f.errorf(name, "%s has no operation %q", t.Name, name.Value).suggest(name.Value, maps.Keys(i.Operations))
			}
		}
	}
}

// interfaces reads a type's or a template's interfaces on top of the inherited ones, which it
// returns as they are if there is no such section.
func (f *file) interfaces(parent *yaml.Node, inherited map[string]*tosca.Interface, where *site) map[string]*tosca.Interface {
	if get(parent, "interfaces") == nil {
		return inherited
	}
	all := copied(f.loader, inherited)
	for name, n := range f.section(parent, "interfaces") {
		if !f.checkInterface(n, &interfaceGrammar) {
			continue
		}
		if i := f.startInterface(name, get(n, "type"), all, where); i != nil {
			f.fillInterface(i, n, false, where)
			all[i.Name] = i
		}
	}
	return all
}

// startInterface returns a copy of what an interface refines, or nil.
func (f *file) startInterface(name, typeName *yaml.Node, inherited map[string]*tosca.Interface, where *site) *tosca.Interface {
	base, d := inherited[name.Value], f.resolveLoosely(typeName, interfaceKind)
	if base == nil && typeName == nil && f.legacy {
		if d = f.lookup(interfaceKind, name.Value); d != nil {
			base = interfaceOfType(inherited, d.info)
		}
	}
	var i tosca.Interface
	switch {
	case base != nil:
		// Naming an ancestor of the inherited type, as TOSCA 1.x files do, changes nothing.
		if i = *base; d != nil && typeName != nil && (!f.legacy || !base.Type.Is(d.info.TypeID)) {
			f.narrows(typeName, d.info, base.Type)
			retypeInterface(&i, d.iface)
		}
	case d != nil:
		if i = *d.iface.Interface; where.inService && typeName != nil {
			f.departf(name, "a template cannot add the interface %q to its type", name.Value)
		}
		i.Name = name.Value
	default:
		if typeName == nil {
			f.unknownf(f.departf, name, maps.Keys(inherited), "no type defines the interface %q", name.Value)
		}
		if !f.legacy {
			return nil
		}
		i = tosca.Interface{Name: name.Value, Type: &tosca.Type{}}
	}
	return &i
}

func interfaceOfType(interfaces map[string]*tosca.Interface, t *tosca.Type) *tosca.Interface {
	for _, name := range slices.Sorted(maps.Keys(interfaces)) {
		if interfaces[name].Type.Is(t.TypeID) {
			return interfaces[name]
		}
	}
	return nil
}

// retypeInterface gives an interface a derived type. What it has so far wins over what that adds.
func retypeInterface(i *tosca.Interface, t *tosca.InterfaceType) {
	if i.Type.TypeID == t.TypeID {
		return
	}
	merge := func(have, added map[string]*tosca.Operation) map[string]*tosca.Operation {
		all := cloned(have)
		for name, fresh := range added {
			merged := *cmp.Or(have[name], fresh)
			merged.Inputs = union(fresh.Inputs, i.Inputs, merged.Inputs)
			merged.Outputs = union(fresh.Outputs, merged.Outputs)
			all[name] = &merged
		}
		return all
	}
	i.Operations, i.Notifications = merge(i.Operations, t.Interface.Operations), merge(i.Notifications, t.Interface.Notifications)
	i.Type, i.Inputs = &t.Type, union(t.Interface.Inputs, i.Inputs)
}

// fillInterface adds one layer to an interface. Only the layer of an interface type declares.
func (f *file) fillInterface(i *tosca.Interface, n *yaml.Node, declares bool, where *site) {
	i.Operations, i.Notifications = copied(f.loader, i.Operations), copied(f.loader, i.Notifications)
	if get(n, "inputs") != nil {
		before := i.Inputs
		i.Inputs = f.arguments(n, before, where)
		f.spend((len(i.Operations) + len(i.Notifications)) * (len(i.Inputs) + 8))
		spread(i.Operations, before, i.Inputs)
		spread(i.Notifications, before, i.Inputs)
	}
	for name, body := range f.section(n, "operations") {
		f.operation(i, i.Operations, name, body, declares, where)
	}
	for name, body := range f.section(n, "notifications") {
		f.operation(i, i.Notifications, name, body, declares, where)
	}
	if !f.legacy {
		return
	}
	for name, body := range entries(n) {
		switch name.Value {
		case "type", "derived_from", "version", "description", "metadata", "inputs", "operations", "notifications":
		default:
			if f.isVersion("1_3") {
				f.warnf(name, "from TOSCA 1.3 on, %q belongs under operations", name.Value)
			}
			f.operation(i, i.Operations, name, body, declares, where)
		}
	}
}

// spread hands an interface's changed inputs to its operations. An operation's own definition keeps
// its type, and takes the new value unless its own is fixed.
func spread(operations map[string]*tosca.Operation, before, after map[string]*tosca.Property) {
	for name, shared := range operations {
		op := *shared
		op.Inputs = cloned(op.Inputs)
		for key, input := range after {
			switch own := op.Inputs[key]; {
			case input == before[key]:
			case own == nil || own == before[key]:
				op.Inputs[key] = input
			case input.Default != nil && !own.Fixed:
				assigned := *own
				assigned.Default, assigned.Secret = input.Default, own.Secret || input.Secret
				op.Inputs[key] = &assigned
			}
		}
		operations[name] = &op
	}
}

func (f *file) operation(i *tosca.Interface, all map[string]*tosca.Operation, name, n *yaml.Node, declares bool, where *site) {
	op := tosca.Operation{Name: name.Value, Inputs: i.Inputs}
	if inherited := all[name.Value]; inherited != nil {
		op = *inherited
	} else if !declares && i.Type.Name != "" {
		f.unknownf(f.departf, name, maps.Keys(all), "%s has no operation or notification %q here", i.Type.Name, name.Value).definedAt(i.Type.Position)
	}
	op.Position, all[name.Value] = f.position(name), &op
	implementation := n
	switch {
	case isNull(n) || isList(n) && len(n.Content) == 0:
		f.warnf(n, "the operation %q is empty; write {}", name.Value)
		return
	case isText(n) && declares && f.legacy:
		return // such as a description with no keyname
	case isText(n), get(n, "primary", "file") != nil:
	case f.check(n, &operationGrammar):
		implementation = get(n, "implementation")
		op.Inputs = f.arguments(n, op.Inputs, where)
		op.Outputs = f.outputs(n, op.Outputs, declares, where)
	default:
		return
	}
	if implementation != nil {
		if declares {
			f.departf(implementation, "an interface type cannot give an implementation; a node type or a template does")
		}
		op.Implementation = f.implementation(implementation, where)
	}
}

// arguments reads the inputs of an interface or an operation: definitions in a type, and values in
// a template.
func (f *file) arguments(parent *yaml.Node, inherited map[string]*tosca.Property, where *site) map[string]*tosca.Property {
	if !where.inService || get(parent, "inputs") == nil {
		return f.define(parent, &argumentRole, inherited, where)
	}
	all := copied(f.loader, inherited)
	for key, n := range f.section(parent, "inputs") {
		base := inherited[key.Value]
		// Templates of TOSCA 1.x often repeat the notation of types.
		if f.legacy && get(n, "value", "default") != nil && f.isDefinition(n, &argumentRole, base) {
			all[key.Value] = f.definition(key, n, &argumentRole, base, where)
			continue
		}
		p := *cmp.Or(base, &tosca.Property{Name: key.Value, Position: f.position(key)})
		p.Default = cmp.Or(f.assign(f.departf, n, cmp.Or(base, &p), where), p.Default)
		all[key.Value] = &p
	}
	return all
}

func (f *file) outputs(parent *yaml.Node, inherited map[string]*tosca.Output, declares bool, where *site) map[string]*tosca.Output {
	if get(parent, "outputs") == nil {
		return inherited
	}
	all := copied(f.loader, inherited)
	for key, n := range f.section(parent, "outputs") {
		out := &tosca.Output{Property: tosca.Property{Name: key.Value, Required: true, Position: f.position(key)}}
		var base *tosca.Property
		if inherited[key.Value] != nil {
			*out = *inherited[key.Value]
			base = &inherited[key.Value].Property
		}
		mapping := n
		if isMap(n) {
			if mapping = get(n, "mapping"); mapping == nil && isList(get(n, "value")) {
				mapping, n = get(n, "value"), without(n, "value")
			}
			out.Property = *f.definition(key, n, &inputRole, base, where)
		}
		if all[key.Value] = out; mapping == nil {
			continue
		}
		if declares {
			f.departf(mapping, "an interface type cannot map an output; a node type or a template does")
		} else if out.Mapping != nil {
			f.departf(mapping, "the output %q is mapped already", key.Value).definedAt(out.Mapping.Position)
		}
		f.mapOutput(out, mapping, where)
	}
	return all
}

func (f *file) mapOutput(out *tosca.Output, n *yaml.Node, where *site) {
	if !isList(n) || len(n.Content) < 2 {
		f.departf(n, "an output is mapped to an attribute, such as [ SELF, %s ], not %s", out.Name, describe(n))
		return
	}
	out.Mapping = &tosca.Expr{Function: "get_attribute", Position: f.position(n)}
	for _, step := range n.Content {
		out.Mapping.Args = append(out.Mapping.Args, f.expr(step, nil, where))
	}
	f.bind(out.Mapping, n, where)
	f.pending = append(f.pending, pending{file: f, site: where, expr: out.Mapping, output: out})
}
