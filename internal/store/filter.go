package store

import (
	"context"
	"slices"
	"strings"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Filter is tests of an instance, all of which must hold. A nil field, or a nil Filter, tests nothing.
type Filter struct {
	// Node is the name of a node template, at any level of substitution.
	Service, Node *string
	// Type and CapabilityType are names of types, or of their ancestors.
	Type, CapabilityType *string
	// Search is text in the address or the type's name, whatever its case.
	Search     *string
	State      *topology.State
	Addresses  []topology.Address
	Set, Clear topology.Flags
	// Condition has the instance as SELF.
	Condition *tosca.Expr
	Related   []RelatedFilter
	And, Or   []*Filter
	Not       *Filter
}

// RelatedFilter asks for a relationship whose far end passes a filter.
type RelatedFilter struct {
	Related
	Far *Filter
}

// conjuncts calls visit on the filter and on each that must hold with it.
func (f *Filter) conjuncts(visit func(*Filter)) {
	if f != nil {
		visit(f)
		for _, part := range f.And {
			part.conjuncts(visit)
		}
	}
}

// needsTypes reports whether any test depends on the definition of a type.
func (f *Filter) needsTypes() bool {
	return f != nil && (f.Type != nil || f.CapabilityType != nil || f.Condition != nil || f.Not.needsTypes() ||
		slices.ContainsFunc(f.And, (*Filter).needsTypes) || slices.ContainsFunc(f.Or, (*Filter).needsTypes) ||
		slices.ContainsFunc(f.Related, func(r RelatedFilter) bool { return r.Far.needsTypes() }))
}

// admits makes the tests that depend on the type alone.
func (f *Filter) admits(shape *tosca.Shape) bool {
	if f.Type != nil && !isNamed(shape.Lineage, *f.Type) {
		return false
	}
	for _, capability := range shape.Capabilities {
		if f.CapabilityType != nil && isNamed(capability.Lineage, *f.CapabilityType) {
			return true
		}
	}
	return f.CapabilityType == nil
}

// isNamed also takes a name as a template writes it: with the prefix of an import or, for a normative
// type of the Simple Profile, short.
func isNamed(lineage []tosca.TypeID, name string) bool {
	_, bare, _ := strings.Cut(name, ":")
	return slices.ContainsFunc(lineage, func(id tosca.TypeID) bool {
		return id.Name == name || id.Name == bare ||
			id.Profile == tosca.SimpleProfile && (strings.HasSuffix(id.Name, "."+name) || strings.HasSuffix(id.Name, "."+bare))
	})
}

// translation writes a filter as a Cypher condition. Where Cypher cannot make a test exactly, the
// condition lets more through, and sift has the last word.
type translation struct {
	binder
	// types are those that have had an instance.
	types    []*tosca.Shape
	compiler *matcher.Compiler
	loose    bool
	// choices are, for each condition, the ways in which indexes could reach what passes it.
	choices map[*tosca.Expr][]matcher.Choice
	err     error
}

func (t *translation) values(condition *tosca.Expr, i string, negated bool) string {
	compiled, err := t.compiler.Compile(i, t.types, condition)
	if t.loose = t.loose || !compiled.Exact(); err != nil {
		t.err = topology.Refuse(topology.Invalid, "%w", err)
	}
	if negated {
		return compiled.Must
	}
	t.choices[condition] = compiled.Choices
	return compiled.May
}

// condition errs towards true or, under a negation, towards false. It may give null for false.
func (t *translation) condition(f *Filter, i string, negated bool) string {
	if f == nil {
		return "true"
	}
	tests := t.facts(f, i)
	if f.Condition != nil {
		tests = append(tests, t.values(f.Condition, i, negated))
	}
	for _, related := range f.Related {
		far := i + "f"
		tests = append(tests, "EXISTS { "+related.match(t.binder, i, i+"l", far)+" AND "+t.condition(related.Far, far, negated)+" }")
	}
	for _, part := range f.And {
		tests = append(tests, t.condition(part, i, negated))
	}
	if f.Or != nil {
		either := make([]string, len(f.Or))
		for n, part := range f.Or {
			either[n] = t.condition(part, i, negated)
		}
		tests = append(tests, joinTests(either, " OR ", "false"))
	}
	if f.Not != nil {
		tests = append(tests, negation(t.condition(f.Not, i, !negated)))
	}
	return joinTests(tests, " AND ", "true")
}

func negation(condition string) string { return "NOT coalesce(" + condition + ", false)" }

func joinTests(tests []string, operator, none string) string {
	if len(tests) == 0 {
		return none
	}
	return "(" + strings.Join(tests, operator) + ")"
}

func (t *translation) facts(f *Filter, i string) (tests []string) {
	// These two are tested in the key, which an index gives without a read of the instance.
	if f.Service != nil {
		tests = append(tests, i+".key STARTS WITH "+t.bind(serviceKeyPrefix(*f.Service)))
	}
	if f.Node != nil {
		name := *f.Node + keySeparator
		tests = append(tests, "("+i+".key CONTAINS "+t.bind(keySeparator+name)+" OR "+i+".key CONTAINS "+t.bind("/"+name)+")")
	}
	if f.Type != nil || f.CapabilityType != nil {
		tests = append(tests, i+".shape IN "+t.bind(digestsWhere(t.types, f.admits)))
	}
	if f.Search != nil {
		text := t.bind(strings.ToLower(*f.Search))
		tests = append(tests, "(toLower("+i+".address) CONTAINS "+text+" OR toLower("+i+".type) CONTAINS "+text+")")
	}
	if f.State != nil {
		tests = append(tests, i+".state = "+t.bind(string(*f.State)))
	}
	if f.Addresses != nil {
		tests = append(tests, i+".key IN "+t.bind(addressKeys(f.Addresses)))
	}
	for flag := topology.Flags(1); flag != 0 && flag <= f.Set|f.Clear; flag <<= 1 {
		if f.Set.Has(flag) {
			tests = append(tests, hasFlag(i, flag))
		}
		if f.Clear.Has(flag) {
			tests = append(tests, "NOT ("+hasFlag(i, flag)+")")
		}
	}
	return tests
}

func addressKeys(addresses []topology.Address) []string {
	keys := make([]string, len(addresses))
	for n, address := range addresses {
		keys[n] = addressKey(address)
	}
	return distinct(keys)
}

func digestsWhere(types []*tosca.Shape, keep func(*tosca.Shape) bool) []string {
	digests := []string{}
	for _, shape := range types {
		if keep(shape) {
			digests = append(digests, shape.Digest)
		}
	}
	return digests
}

// siftParts are what sift needs of an instance.
const siftParts = PartID | PartShape | PartFlags | PartProperties | PartAttributes | PartCapabilities

// maxSiftedLinks bounds the relationships that sift reads for one test of one batch.
const maxSiftedLinks = 200_000

// sift returns the instances that pass a filter, in their order. Each test is made on all of them at
// once, so its round trips follow the size of the filter.
func (e *Env) sift(ctx context.Context, f *Filter, found []*Found) ([]*Found, error) {
	if f == nil || len(found) == 0 {
		return found, nil
	}
	shapes, err := e.ShapesOf(ctx, found)
	if err != nil {
		return nil, err
	}
	found = keepFound(found, func(i *Found) bool { return f.factsHold(i, shapes[i.Shape]) })
	if f.Condition != nil {
		found, err = e.siftValues(ctx, f.Condition, found)
	}
	for n := 0; n < len(f.Related) && err == nil; n++ {
		found, err = e.siftRelated(ctx, f.Related[n], found)
	}
	for n := 0; n < len(f.And) && err == nil; n++ {
		found, err = e.sift(ctx, f.And[n], found)
	}
	if f.Or != nil && err == nil {
		found, err = e.siftAny(ctx, f.Or, found, true)
	}
	if f.Not != nil && err == nil {
		found, err = e.siftAny(ctx, []*Filter{f.Not}, found, false)
	}
	return found, err
}

func (e *Env) siftValues(ctx context.Context, condition *tosca.Expr, found []*Found) ([]*Found, error) {
	instances, err := e.DecodeFound(ctx, found)
	if err == nil {
		instances, err = matcher.Passing(topology.NewStoredGraph(ctx, e), condition, instances)
	}
	passed := make(map[string]bool, len(instances))
	for _, i := range instances {
		passed[i.ID] = true
	}
	return keepFound(found, func(i *Found) bool { return passed[i.ID] }), err
}

func keepFound(found []*Found, keep func(*Found) bool) []*Found {
	return slices.DeleteFunc(slices.Clone(found), func(f *Found) bool { return !keep(f) })
}

func (f *Filter) factsHold(i *Found, shape *tosca.Shape) bool {
	address := i.Address()
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(*f.Search)) }
	return (f.Service == nil || address.Service == *f.Service) &&
		(f.Node == nil || strings.HasSuffix("/"+string(address.Path), "/"+*f.Node)) &&
		(f.Search == nil || has(address.String()) || has(shape.Name())) &&
		(f.State == nil || i.State == *f.State) &&
		(f.Addresses == nil || slices.Contains(f.Addresses, address)) &&
		i.Flags&f.Set == f.Set && !i.Flags.Has(f.Clear) && f.admits(shape)
}

// siftAny keeps those that pass one of the filters or, unless wanted, those that pass none.
func (e *Env) siftAny(ctx context.Context, filters []*Filter, found []*Found, wanted bool) ([]*Found, error) {
	passed := map[*Found]bool{}
	for _, f := range filters {
		some, err := e.sift(ctx, f, found)
		if err != nil {
			return nil, err
		}
		for _, i := range some {
			passed[i] = true
		}
	}
	return keepFound(found, func(i *Found) bool { return passed[i] == wanted }), nil
}

func (e *Env) siftRelated(ctx context.Context, related RelatedFilter, found []*Found) ([]*Found, error) {
	links, err := e.Links(ctx, found, LinkPage{Related: related.Related, Limit: maxSiftedLinks + 1, Most: maxSiftedLinks, Look: Look{Parts: siftParts | LinkKind}})
	if err != nil {
		return nil, err
	}
	var ends []*Found
	near := map[*Found]*Found{}
	for n := range links {
		for _, link := range links[n] {
			ends, near[link.Far] = append(ends, link.Far), found[n]
		}
	}
	ends, err = e.sift(ctx, related.Far, ends)
	passed := map[*Found]bool{}
	for _, end := range ends {
		passed[near[end]] = true
	}
	return keepFound(found, func(i *Found) bool { return passed[i] }), err
}

// ShapesOf returns the types, by digest, of instances that were read with PartShape.
func (e *Env) ShapesOf(ctx context.Context, found []*Found) (map[string]*tosca.Shape, error) {
	digests := make([]string, len(found))
	for n, f := range found {
		digests[n] = f.Shape
	}
	return e.Shapes(ctx, digests)
}

// DecodeFound gives back the types of the values that were read, with PartShape. Secrets stay masked.
func (e *Env) DecodeFound(ctx context.Context, found []*Found) ([]*topology.Instance, error) {
	records := make([]InstanceRecord, len(found))
	for n, f := range found {
		records[n] = f.InstanceRecord
	}
	return e.Decode(ctx, records)
}
