package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// site is where an operation stands: on an instance or a relationship, in one revision's world.
type site struct {
	scope *scope
	node  *node
	place topology.Place
}

func (s site) context() tosca.Context {
	if s.place == (topology.Place{}) {
		return tosca.Context{Scope: s.scope}
	}
	return s.scope.context(s.scope, s.place)
}

func (s site) id() string { return slotAt(s.place, false, "").id }

// arguments are all that an operation is given: its inputs, and under propertyPrefix its artifacts'
// properties. traces has the attributes that went into each.
type arguments struct {
	values tosca.Values
	traces map[string][]slot
}

const propertyPrefix = "."

// argumentsOf works out an operation's arguments: all of them, or only the named.
func (s site) argumentsOf(op *operation, overrides map[string]*tosca.Expr, only []string) (args arguments, err error) {
	one := func(name string, definition *tosca.Property, e *tosca.Expr) {
		if err != nil || e == nil || only != nil && !slices.Contains(only, name) {
			return
		}
		if args.values == nil {
			args.values, args.traces = tosca.Values{}, map[string][]slot{}
		}
		args.traces[name], err = s.scope.traced(func() error {
			v, err := evaluate(definition, e, s.context(), func() string { return describe(s.place) + ": input " + name + " of " + op.Name })
			args.values.Set(name, v)
			return err
		})
	}
	for name, input := range op.Inputs {
		one(name, input, expressionOf(input, overrides, name))
	}
	for name, e := range overrides {
		if op.Inputs[name] == nil {
			one(name, nil, e)
		}
	}
	for n, artifact := range artifactsOf(op.Implementation) {
		for name, e := range artifact.Properties {
			one(fmt.Sprint(propertyPrefix, n, propertyPrefix, name), nil, e)
		}
	}
	return args, err
}

// inputs leaves out the artifacts' properties.
func (a arguments) inputs() tosca.Values {
	inputs := maps.Clone(a.values)
	maps.DeleteFunc(inputs, func(name string, _ tosca.Value) bool { return strings.HasPrefix(name, propertyPrefix) })
	return inputs
}

// unrecorded stands in Applied for an operation that is done, but whose arguments were not taken.
func unrecorded() tosca.Value { return tosca.BoolValue(true) }

// fingerprint has a hash of each argument, and under the empty name one of the artifacts.
func (s site) fingerprint(op *operation, values tosca.Values) tosca.Value {
	h := sha256.New()
	for _, artifact := range artifactsOf(op.Implementation) {
		fmt.Fprintln(h, identity(artifact))
	}
	hashes := tosca.Values{"": tosca.StringValue(sum(h))}
	for name, v := range values {
		h.Reset()
		h.Write(v.RevealJSON())
		for _, artifact := range s.node.Artifacts {
			if artifact.Location().Equal(v) {
				fmt.Fprintln(h, identity(artifact))
			}
		}
		if hashes[name] = tosca.StringValue(sum(h)); v.IsSecret() {
			hashes[name] = hashes[name].AsSecret()
		}
	}
	return tosca.MapValue(hashes)
}

// comparable leaves out the arguments that say nothing of what is wanted: those read from the
// instance's state, or from what the operation itself or a later one returns.
func (s site) comparable(op *operation, args arguments) (values tosca.Values, ignored []string) {
	values = maps.Clone(args.values)
	for name, trace := range args.traces {
		if slices.ContainsFunc(trace, func(read slot) bool { return read.name == "state" || s.setsLater(op, read) }) {
			delete(values, name)
			ignored = append(ignored, name)
		}
	}
	return values, ignored
}

func (s site) setsLater(op *operation, read slot) bool {
	if read.id != s.id() || s.place.Relationship != nil {
		return false
	}
	read.id = ""
	up := s.node.life.of(nodeUp...)
	position := slices.Index(up, op)
	return slices.ContainsFunc(s.node.setters()[read], func(setter *operation) bool {
		at := slices.Index(up, setter)
		return position < 0 || at < 0 || at >= position
	})
}

// differs says how an operation's artifact or arguments are not those recorded, and gives their
// fingerprint if they are known.
func (s site) differs(op *operation, recorded tosca.Value) (reason string, now tosca.Value, err error) {
	args, err := s.argumentsOf(op, nil, nil)
	if err != nil {
		return "", now, err
	}
	values, ignored := s.comparable(op, args)
	now = s.fingerprint(op, values)
	before, after := recorded.Fields(), now.Fields()
	if len(known(values)) < len(values) {
		now = unrecorded()
	}
	switch {
	case recorded.IsAbsent():
		return "it now has the operation " + op.Name, now, nil
	case recorded.Kind() != tosca.Map:
		return "", now, nil
	case !before[""].Equal(after[""]):
		return "the artifact of " + op.Name + " changed", now, nil
	}
	for _, name := range slices.Sorted(maps.Keys(args.traces)) {
		if !slices.Contains(ignored, name) && (!values[name].IsKnown() || before[name].Reveal() != after[name].Reveal()) {
			return argumentLabel(name) + " of " + op.Name + " changed", now, nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, given := args.traces[name]; name != "" && !given {
			return argumentLabel(name) + " of " + op.Name + " is gone", now, nil
		}
	}
	return "", now, nil
}

func argumentLabel(name string) string {
	if rest, ok := strings.CutPrefix(name, propertyPrefix); ok {
		_, name, _ = strings.Cut(rest, propertyPrefix)
		return "the artifact's property " + name
	}
	return "the input " + name
}
