package plan

import (
	"errors"
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// scope is a template being deployed: the service's own, or one that implements an instance.
type scope struct {
	*world
	template *tosca.Template
	outline  *outline
	outer    *topology.Instance
	// arguments are a workflow's inputs, which hide the template's.
	arguments tosca.Values

	inputs map[string]tosca.Value
	// misses counts, by node, the instances that were read one at a time.
	misses map[*node]int
}

func newScope(w *world, template *tosca.Template, outer *topology.Instance) *scope {
	return &scope{
		world: w, template: template, outline: outlineOf(template), outer: outer,
		inputs: map[string]tosca.Value{}, misses: map[*node]int{},
	}
}

func (s *scope) with(arguments tosca.Values) *scope {
	extended := *s
	extended.arguments = arguments
	return &extended
}

func (s *scope) path(name string) topology.NodePath {
	if s.outer == nil {
		return topology.NodePath(name)
	}
	return s.outer.Address.Inner(name)
}

func (s *scope) address(n *node, index int) topology.Address {
	return topology.Address{Service: s.service.Name, Path: s.path(n.Name), Index: index}
}

func (s *scope) addresses(n *node, indexes topology.Indexes) []topology.Address {
	return addressesOf(s.service.Name, s.path(n.Name), indexes)
}

func addressesOf(service string, path topology.NodePath, indexes topology.Indexes) []topology.Address {
	all, address := make([]topology.Address, 0, indexes.Len()), topology.Address{Service: service, Path: path}
	for address.Index = range indexes.All() {
		all = append(all, address)
	}
	return all
}

func (s *scope) definitionOf(input string) *tosca.Property {
	at := slices.IndexFunc(s.template.Inputs, func(p *tosca.Property) bool { return p.Name == input })
	if at < 0 {
		return nil
	}
	return s.template.Inputs[at]
}

// Input returns an input of the workflow or of the template.
func (s *scope) Input(name string) (tosca.Value, error) {
	if v, ok := s.arguments[name]; ok {
		return v, nil
	}
	if s.outer != nil {
		return s.mappedInput(name)
	}
	v, ok := s.inputs[name]
	if definition := s.definitionOf(name); !ok && definition != nil {
		v = definition.Type.Restore(s.service.Spec.Inputs[name])
		s.inputs[name] = v
	}
	return v, nil
}

// indexes returns the indexes that a node has, or will have.
func (s *scope) indexes(n *node) (topology.Indexes, error) {
	if s.pass != nil && s.pass.plans(s) {
		e, err := s.pass.expand(s, n)
		if err != nil {
			return nil, err
		}
		return e.indexes, nil
	}
	return s.service.Nodes[s.path(n.Name)], nil
}

// After this many single reads of one node's instances, the rest are read at once.
const singleReads = 8

// instances returns a node's instance of one index, or all of them, with selections followed.
func (s *scope) instances(n *node, index int) ([]*topology.Instance, error) {
	if targets, mapped, err := s.mappedTargets(n, ""); mapped {
		if index != tosca.All {
			targets = targets[min(index, len(targets)):min(index+1, len(targets))]
		}
		return targets, err
	}
	indexes, err := s.indexes(n)
	if err != nil {
		return nil, err
	}
	wanted := indexes
	if index != tosca.All {
		if !indexes.Has(index) && !s.past {
			return nil, nil
		}
		wanted = topology.Only(index)
	}
	addresses := s.addresses(n, wanted)
	unread := s.unread(addresses)
	if s.misses[n] += len(unread); len(unread) > 0 && s.misses[n] > singleReads && s.misses[n]*singleReads*singleReads > indexes.Len() {
		unread = s.unread(s.addresses(n, indexes.Plus(wanted)))
	}
	if err := s.from.stored.loadAt(unread...); err != nil {
		return nil, err
	}
	found := make([]*topology.Instance, 0, len(addresses))
	for _, address := range addresses {
		i, err := s.at(address)
		if err != nil {
			return nil, err
		}
		if i != nil {
			found = append(found, i)
		}
	}
	return found, nil
}

func (s *scope) unread(addresses []topology.Address) (unread []topology.Address) {
	for _, a := range addresses {
		_, selected := s.selected[a]
		if !selected && (s.pass == nil || s.pass.byAddress[a] == nil) && !s.from.stored.knows(a) {
			unread = append(unread, a)
		}
	}
	return unread
}

// Nodes returns instances of a node template, or the relationships made from a relationship template.
func (s *scope) Nodes(name string, index int) ([]tosca.Entity, error) {
	n := s.outline.nodes[name]
	if n == nil {
		return s.relationshipsFrom(name)
	}
	instances, err := s.instances(n, index)
	if err == nil && s.pass != nil && (s.pass.unsettled[s.path(name)] || len(instances) == 0 && s.pass.unbound[s.path(name)]) {
		return nil, tosca.ErrNotYetKnown
	}
	entities := make([]tosca.Entity, len(instances))
	for at, i := range instances {
		entities[at] = s.entity(topology.Place{Instance: i})
	}
	return entities, err
}

func (s *scope) relationshipsFrom(template string) (found []tosca.Entity, err error) {
	for _, n := range s.outline.order {
		if !slices.ContainsFunc(n.requirements, func(q *tosca.Requirement) bool { return q.Relationship.Name == template }) {
			continue
		}
		sources, err := s.instances(n, tosca.All)
		for _, source := range sources {
			outgoing, failed := s.Outgoing(source)
			err = errors.Join(err, failed)
			for _, r := range outgoing {
				if q := n.assignment(r.Requirement, r.Assignment); q != nil && q.Relationship.Name == template {
					found = append(found, s.entity(topology.Place{Relationship: r}))
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// NodesOfType returns the names of the node templates of a type, or of one derived from it.
func (s *scope) NodesOfType(name string) (names []string) {
	for _, n := range s.outline.order {
		if t := s.template.NodeTypes[name]; t != nil && n.Type.Is(t.TypeID) {
			names = append(names, n.Name)
		}
	}
	return names
}

// Invoke runs a function once for the same arguments.
func (s *scope) Invoke(f *tosca.Function, args []tosca.Value) (tosca.Value, error) {
	key := s.template.Digest + f.Name + string(tosca.ListValue(args...).RevealJSON())
	if v, ok := s.invoked[key]; ok {
		return v, nil
	}
	v, err := s.from.planner.Invoke(s.from.ctx, s.service.Name, f, args)
	if err == nil {
		s.invoked[key] = v
	}
	return v, err
}

// settings works out the properties of a policy.
func (s *scope) settings(policy *tosca.Policy) (tosca.Values, error) {
	if policy == nil {
		return nil, nil
	}
	return evaluateAll(policy.Properties, tosca.Context{Scope: s})
}

func evaluateAll(exprs map[string]*tosca.Expr, in tosca.Context) (tosca.Values, error) {
	if len(exprs) == 0 {
		return nil, nil
	}
	values := make(tosca.Values, len(exprs))
	for name, e := range exprs {
		v, err := e.Eval(in)
		if err != nil {
			return nil, err
		}
		values.Set(name, v)
	}
	return values, nil
}

// outputs works out the template's outputs.
func (s *scope) outputs() (tosca.Values, error) {
	values := tosca.Values{}
	for _, output := range s.template.Outputs {
		v, err := s.output(output)
		if err != nil {
			return nil, err
		}
		values.Set(output.Name, v)
	}
	return values, nil
}

func (s *scope) output(output *tosca.Property) (tosca.Value, error) {
	return evaluate(output, output.Default, tosca.Context{Scope: s}, func() string { return "output " + output.Name })
}
