package resolvers

import (
	"cmp"
	"context"
	"strings"

	"example.com/inventory/graph"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

const (
	// maxFilterParts bounds the filters and value tests within one filter, and the calls of its node
	// filters, since Neo4j's time to plan a statement grows faster than its length.
	maxFilterParts = 200
	maxKeys        = 10
)

// filterReader counts the parts of one filter.
type filterReader struct{ parts int }

func filterOf(where *graph.InstanceFilter) (*store.Filter, error) {
	return new(filterReader).filter(where)
}

func (r *filterReader) count(parts int) error {
	if r.parts += parts; r.parts > maxFilterParts {
		return topology.Refuse(topology.OverLimit, "a filter may have up to %d parts; `in` and `addresses` take long lists", maxFilterParts)
	}
	return nil
}

func (r *filterReader) filter(where *graph.InstanceFilter) (f *store.Filter, err error) {
	if where == nil {
		return nil, nil
	}
	if err := r.count(1 + len(where.Values) + len(where.Available)); err != nil {
		return nil, err
	}
	f = &store.Filter{
		Service: where.Service, Node: where.Node, Type: where.Type, CapabilityType: where.CapabilityType,
		Search: where.Search, State: (*topology.State)(where.State),
	}
	flag := func(flag topology.Flags, asked *bool, meansSet bool) {
		if asked != nil && *asked == meansSet {
			f.Set |= flag
		} else if asked != nil {
			f.Clear |= flag
		}
	}
	flag(topology.Unhealthy, where.Healthy, false)
	flag(topology.Cordoned, where.Cordoned, true)
	flag(topology.Imported, where.Imported, true)
	if where.Addresses != nil {
		if f.Addresses, err = eachChecked(where.Addresses, parseAddress); err != nil {
			return nil, err
		}
	}
	if f.Condition, err = r.condition(where); err != nil {
		return nil, err
	}
	return f, r.nested(where, f)
}

func (r *filterReader) nested(where *graph.InstanceFilter, f *store.Filter) (err error) {
	for side, related := range []*graph.RelatedFilter{where.Outgoing, where.Incoming} {
		if related != nil {
			far, err := r.filter(related.Instance)
			if err != nil {
				return err
			}
			f.Related = append(f.Related, store.RelatedFilter{Related: relatedOf(related, side == 1), Far: far})
		}
	}
	if f.And, err = eachChecked(where.And, r.filter); err != nil {
		return err
	}
	if where.Or != nil {
		if f.Or, err = eachChecked(where.Or, r.filter); err != nil {
			return err
		}
	}
	f.Not, err = r.filter(where.Not)
	return err
}

// condition is the tests of values as one TOSCA filter, or nil.
func (r *filterReader) condition(where *graph.InstanceFilter) (*tosca.Expr, error) {
	var clauses []*tosca.Expr
	for n, test := range append(where.Values[:len(where.Values):len(where.Values)], where.Available...) {
		reading := "get_attribute"
		if n >= len(where.Values) {
			if reading = "available_allocation"; test.Capability == nil {
				return nil, invalid("a test of what is available of %q needs the name of its capability", test.Name)
			}
		}
		more, err := clausesOf(reading, test)
		if err != nil {
			return nil, invalid("the test of %q: %w", test.Name, err)
		}
		clauses = append(clauses, more...)
	}
	if where.NodeFilter != nil {
		clause, diagnostics := ingest.ParseFilter(*where.NodeFilter)
		if err := diagnostics.Err(); err != nil {
			return nil, err
		}
		calls := 0
		clause.Walk(func(e *tosca.Expr) bool { calls += min(len(e.Args), 1); return true })
		if err := r.count(calls); err != nil {
			return nil, err
		}
		clauses = append(clauses, clause)
	}
	if len(clauses) == 0 {
		return nil, nil
	}
	return tosca.Call("and", clauses...), nil
}

func text(s string) *tosca.Expr { return tosca.Literal(tosca.StringValue(s)) }

func clausesOf(reading string, test *graph.ValueFilter) (clauses []*tosca.Expr, err error) {
	path := []*tosca.Expr{text(tosca.KeySelf)}
	if test.Capability != nil {
		path = append(path, text(tosca.KeyCapability), text(*test.Capability))
	}
	value := tosca.Call(reading, append(append(path, text(test.Name)), each(test.Path, text)...)...)
	add := func(function string, forms ...tosca.Value) {
		var either []*tosca.Expr
		for n, form := range forms {
			clause := tosca.Call(function, value, tosca.Literal(form))
			if fault := clause.Check((*tosca.Expr).ResultKind); fault == nil {
				either = append(either, clause)
			} else if n == 0 {
				err = fault
			}
		}
		if len(either) > 1 {
			either = []*tosca.Expr{tosca.Call("or", either...)}
		}
		clauses = append(clauses, either...)
	}
	forms := func(operands ...*graph.JSON) (all []tosca.Value) {
		for _, operand := range operands {
			more, fault := formsOf(operand)
			all, err = append(all, more...), cmp.Or(err, fault)
		}
		return all
	}
	add("equal", forms(test.Eq)...)
	add("greater_than", forms(test.Gt)...)
	add("greater_or_equal", forms(test.Gte)...)
	add("less_than", forms(test.Lt)...)
	add("less_or_equal", forms(test.Lte)...)
	add("has_entry", forms(test.Has)...)
	if test.In != nil {
		add("valid_values", tosca.ListValue(forms(each(test.In, func(j graph.JSON) *graph.JSON { return &j })...)...))
	}
	if test.Prefix != nil {
		add("has_prefix", tosca.StringValue(*test.Prefix))
	}
	if test.Matches != nil {
		add("matches", tosca.StringValue(*test.Matches))
	}
	if len(clauses) == 0 {
		clauses = append(clauses, tosca.Call("equal", value, value)) // only a value that is there equals itself
	}
	return clauses, err
}

// formsOf gives an operand and, if it is text that spells a number or a boolean, that too. A client
// that has only text cannot know the type of the value that it tests.
func formsOf(operand *graph.JSON) ([]tosca.Value, error) {
	if operand == nil {
		return nil, nil
	}
	var value, spelt tosca.Value
	if err := value.UnmarshalJSON([]byte(*operand)); err != nil {
		return nil, err
	}
	if value.Kind() == tosca.String && spelt.UnmarshalJSON([]byte(value.Reveal())) == nil {
		if _, numeric := spelt.Number(); numeric || spelt.Kind() == tosca.Boolean {
			return []tosca.Value{value, spelt}, nil
		}
	}
	return []tosca.Value{value}, nil
}

func quantityOf(key *graph.InstanceKey) (store.Quantity, error) {
	switch {
	case key.Field != nil && key.Value == nil && key.Available == nil && key.Capability == nil:
		if *key.Field == graph.InstanceFieldAddress {
			return store.Quantity{Fact: store.FactAddress}, nil
		}
		return store.Quantity{Fact: store.Fact(strings.ToLower(string(*key.Field)))}, nil
	case key.Field == nil && key.Value != nil && key.Available == nil:
		return store.Quantity{Capability: given(key.Capability), Name: *key.Value}, nil
	case key.Field == nil && key.Value == nil && key.Available != nil && key.Capability != nil:
		return store.Quantity{Capability: *key.Capability, Name: *key.Available, Available: true}, nil
	default:
		return store.Quantity{}, invalid("a key is a `field`, or a `value` with or without a `capability`, or `available` with a `capability`")
	}
}

func (query) InstanceGroups(ctx context.Context, where *graph.InstanceFilter, by, measure []*graph.InstanceKey) ([]*graph.InstanceGroup, error) {
	if len(by) > maxKeys || len(measure) > maxKeys {
		return nil, topology.Refuse(topology.OverLimit, "`by` and `measure` may have up to %d keys each", maxKeys)
	}
	filter, err := filterOf(where)
	if err != nil {
		return nil, err
	}
	quantities, err := eachChecked(append(by[:len(by):len(by)], measure...), quantityOf)
	if err != nil {
		return nil, err
	}
	s := sessionOf(ctx)
	groups, err := s.env.Groups(ctx, filter, quantities[:len(by)], quantities[len(by):])
	return spending(ctx, s, each(groups, func(g store.Group) *graph.InstanceGroup {
		return &graph.InstanceGroup{Key: each(g.Key, optionalJSON), Count: g.Count, Measures: each(g.Totals, measureOf)}
	}), err)
}

func measureOf(total store.Total) *graph.Measure {
	if total.Count == 0 {
		return &graph.Measure{}
	}
	return &graph.Measure{Count: total.Count, Sum: total.Sum, Min: &total.Min, Max: &total.Max}
}

func (query) InstanceTypes(ctx context.Context) ([]*graph.InstanceType, error) {
	counts, err := sessionOf(ctx).env.CountTypes(ctx)
	return each(counts, func(t store.TypeCount) *graph.InstanceType {
		return &graph.InstanceType{Name: t.Lineage[0].Name, Profile: unlessZero(t.Lineage[0].Profile), Ancestors: typeNames(t.Lineage[1:]), Count: t.Count}
	}), err
}
