package plan

import (
	"maps"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// destination is the attribute, or the part of one, in which an output is stored.
type destination struct {
	place      topology.Place
	name       string
	keys       []tosca.Value
	definition *tosca.Property
}

// define finds an attribute's definition. Every property is an attribute too. TOSCA 1.x
// names a capability with no keyword before it, which is put right here.
func (d *destination) define(shape *tosca.Shape) {
	if d.place.Capability == "" && shape.Attributes[d.name] == nil && shape.Capabilities[d.name] != nil && len(d.keys) > 0 {
		d.place.Capability, d.name, d.keys = d.name, d.keys[0].Reveal(), d.keys[1:]
	}
	attributes, properties := definedIn(shape, d.place.Capability)
	if d.definition = attributes[d.name]; d.definition == nil {
		d.definition = properties[d.name]
	}
}

// definedIn returns the definitions of a shape's capability, or with no such capability its own.
func definedIn(shape *tosca.Shape, capability string) (attributes, properties map[string]*tosca.Property) {
	if c := shape.Capabilities[capability]; c != nil {
		return c.Attributes, c.Properties
	}
	return shape.Attributes, shape.Properties
}

// ownDestination is where a node's operation stores an output, if that is on its own instance.
func ownDestination(n *node, mapping *tosca.Expr) (d destination, own bool) {
	args := mapping.LiteralArgs()
	path, err := tosca.ParsePath(args, false)
	if err != nil || path.Start != "" || len(path.Moves) > 1 || !tosca.ListValue(args...).IsKnown() {
		return d, false
	}
	d.name, d.keys = path.Name, path.Keys
	if len(path.Moves) == 1 {
		if d.place.Capability = path.Moves[0].Name; path.Moves[0].Way != tosca.ToCapability {
			return d, false
		}
	}
	d.define(n.Type.Shape())
	d.refine(n)
	return d, true
}

// refine takes the definition from the node's type, which unlike its shape has validation clauses.
func (d *destination) refine(n *node) {
	attributes := n.Type.Attributes
	if c := n.Type.Capabilities[d.place.Capability]; c != nil {
		attributes = c.Attributes
	}
	if attributes[d.name] != nil {
		d.definition = attributes[d.name]
	}
}

// findSetters returns the operations that set each of the node's own attributes, in order.
func (n *node) findSetters() map[slot][]*operation {
	setters := map[slot][]*operation{}
	for _, op := range n.life.of(create, configure, start, modify, stop, destroy, check) {
		for _, output := range op.Outputs {
			if output.Mapping == nil {
				continue
			}
			if d, own := ownDestination(n, output.Mapping); own {
				s := slot{"", d.place.Capability, true, d.name}
				setters[s] = append(setters[s], op)
			}
		}
	}
	return setters
}

// destinations returns the attributes that a mapping leads to from a site.
func (s site) destinations(mapping *tosca.Expr) (found []destination, err error) {
	if mapping == nil {
		return nil, nil
	}
	if s.place.Instance != nil {
		if d, own := ownDestination(s.node, mapping); own {
			d.place.Instance = s.place.Instance
			return []destination{d}, nil
		}
	}
	in := s.context()
	var from []tosca.Entity
	if in.Self != nil {
		from = []tosca.Entity{in.Self}
	}
	args, err := tosca.Call(tosca.ListOf, mapping.Args...).Eval(in)
	if err != nil {
		return nil, err
	}
	path, err := tosca.ParsePath(args.Entries(), s.place.Relationship != nil)
	if err == nil && path.Start != "" {
		from, err = s.scope.Nodes(path.Start, path.Index)
	}
	if err == nil {
		from, err = path.Follow(from)
	}
	for _, entity := range from {
		d := destination{place: topology.PlaceOf(entity), name: path.Name, keys: path.Keys}
		if d.place.Instance != nil {
			d.define(d.place.Instance.Shape)
		} else if defined, _ := s.scope.definitionsAt(d.place); defined.scope != nil {
			d.definition = defined.attributes[d.name]
		}
		if found = append(found, d); slices.ContainsFunc(path.Moves, func(m tosca.Move) bool { return m.Way == tosca.ToHost }) {
			break
		}
	}
	return found, err
}

// typedOutputs gives outputs the types and the secrecy of the attributes that store them.
func (s site) typedOutputs(outputs map[string]*tosca.Output) (map[string]*tosca.Output, error) {
	typed := make(map[string]*tosca.Output, len(outputs))
	for name, output := range outputs {
		found, err := s.destinations(output.Mapping)
		if err != nil {
			return nil, err
		}
		copied := *output
		copied.Name, typed[name] = name, &copied
		for _, d := range found {
			if d.definition != nil {
				copied.Secret = copied.Secret || d.definition.Secret
				if copied.Type == nil && len(d.keys) == 0 {
					copied.Type = d.definition.Type
				}
			}
		}
	}
	return typed, nil
}

// healthyOutput is the output by which a check or a notification reports health.
const healthyOutput = "healthy"

// store checks returned values, and gives the edits that put them into their attributes.
func (s site) store(outputs map[string]*tosca.Output, values tosca.Values) (edits []topology.Edit, err error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if outputs[name] == nil {
			continue
		}
		v, err := outputs[name].Convert(values[name], tosca.Context{})
		if err != nil {
			return nil, topology.Refuse(topology.Invalid, "output %s: %w", name, err)
		}
		found, err := s.destinations(outputs[name].Mapping)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			edit, err := d.edit(v)
			if err != nil {
				return nil, topology.Refuse(topology.Invalid, "output %s: %w", name, err)
			}
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// edit stores a value, and also makes the change in memory, for what is stored after it.
func (d destination) edit(v tosca.Value) (edit topology.Edit, err error) {
	s := slotAt(d.place, true, d.name)
	if len(d.keys) > 0 {
		v = heldAt(d.place, s).With(d.keys, v)
	}
	if d.definition != nil && len(d.keys) == 0 {
		if v, err = d.definition.Convert(v, tosca.Context{}); err != nil {
			return edit, err
		}
	}
	edit = editAt(d.place)
	edit.Values = []topology.Assignment{s.assign(keep(d.definition, v))}
	edit.Applied = tosca.Values{s.reportedKey(): tosca.BoolValue(true)}
	if d.place.Relationship != nil {
		edit.ApplyToRelationship(d.place.Relationship)
	} else {
		edit.ApplyTo(d.place.Instance)
	}
	return edit, nil
}

// editAt is an edit of the place that says nothing yet.
func editAt(at topology.Place) topology.Edit {
	if r := at.Relationship; r != nil {
		return topology.Edit{Instance: r.Source.ID, Relationship: r.ID}
	}
	return topology.Edit{Instance: at.Instance.ID}
}
