package store

import (
	"context"
	"strconv"
	"strings"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Fact is something that every instance has. Those that are not part of its key are named as in the graph.
type Fact string

// The facts.
const (
	FactAddress    Fact = "key"
	FactService    Fact = "service"
	FactNode       Fact = "node"
	FactType       Fact = "type"
	FactState      Fact = "state"
	FactDependents Fact = "dependents"
)

// Quantity is something to sort, group or total by: a Fact, or else a value of the instance or of one of
// its capabilities.
type Quantity struct {
	Fact             Fact
	Capability, Name string
	// Available means what allocations leave of it.
	Available bool
}

func (q Quantity) cypher() string {
	switch {
	case q.Fact == FactService:
		return "split(i.key, '\\t')[0]"
	case q.Fact == FactNode:
		return "last(split(split(i.key, '\\t')[1], '/'))"
	case q.Fact != "":
		return "i." + string(q.Fact)
	case q.Available:
		return "i.`" + matcher.FreeKey(q.Capability, q.Name) + "`"
	}
	attribute, property := matcher.ValueKeys(q.Capability, q.Name)
	return "coalesce(i.`" + attribute + "`, i.`" + property + "`)"
}

// of is the quantity as people read it, where cypher gives the form that sorts.
func (q Quantity) of(i *topology.Instance) tosca.Value {
	texts := map[Fact]string{
		FactAddress: i.Address.String(), FactService: i.Address.Service, FactNode: i.Address.Path.Name(),
		FactType: i.Shape.Name(), FactState: string(i.State),
	}
	at := topology.Place{Instance: i, Capability: q.Capability}
	switch {
	case q.Fact == FactDependents:
		return tosca.IntValue(int64(i.Dependents))
	case q.Fact != "":
		return tosca.StringValue(texts[q.Fact])
	case q.Available:
		return at.Stored(tosca.ReadAvailable, q.Name)
	default:
		return at.Stored(tosca.ReadAttribute, q.Name)
	}
}

// Order sorts instances. Those that lack the quantity come last, and ties go by address.
type Order struct {
	By         Quantity
	Descending bool
}

// A rank is a list of a class and a value, which any two instances can be compared by, though their
// types give one name to a number, a string or a boolean.
const (
	numberClass = iota + 1
	textClass
	truthClass
)

func (o *Order) rank() string {
	absent := "[4, 0]"
	if o.Descending {
		absent = "[0, 0]"
	}
	return "CASE WHEN value IS NULL THEN " + absent + " WHEN value IS :: STRING THEN [2, value] WHEN value IS :: BOOLEAN THEN [3, toString(value)]" +
		" ELSE [1, toFloat(value)] END"
}

func printRank(rank row) string {
	if number, ok := rank[1].(float64); ok {
		return strconv.Itoa(numberClass) + strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strconv.Itoa(rank.int(0)) + rank.text(1)
}

func parseRank(text string) ([]any, error) {
	if text == "" {
		return nil, errCursor()
	}
	switch class := int(text[0]) - '0'; class {
	case numberClass:
		number, err := strconv.ParseFloat(text[1:], 64)
		if err != nil {
			return nil, errCursor()
		}
		return []any{class, number}, nil
	case textClass, truthClass:
		return []any{class, text[1:]}, nil
	default:
		return []any{class, 0}, nil
	}
}

func (e *Env) listInOrder(ctx context.Context, l Listing) ([]*Found, error) {
	b := binder{}
	past, direction := " > ", ""
	if l.Order.Descending {
		past, direction = " < ", " DESC"
	}
	var where string
	if l.After != "" {
		key, text, _ := strings.Cut(l.After, cursorSeparator)
		rank, err := parseRank(text)
		if err != nil {
			return nil, err
		}
		after := b.bind(rank)
		where = " WHERE rank" + past + after + " OR rank = " + after + " AND i.key > " + b.bind(key)
	}
	passing, err := e.passing(ctx, b, l.Filter)
	if err != nil {
		return nil, err
	}
	b["limit"], b["fanOut"] = l.Limit, l.Look.fanOut(l.Limit)
	rows, err := collected(e.read(ctx, passing+" WITH i, "+l.Order.By.cypher()+" AS value WITH i, "+l.Order.rank()+" AS rank"+where+
		" WITH i, rank ORDER BY rank"+direction+", i.key LIMIT $limit"+returnAll("[rank, "+l.Look.columns("i")+"]"), b))
	found := make([]*Found, len(rows))
	for n, r := range rows {
		found[n] = l.Look.read(r[1:])
		found[n].rank = printRank(r.list(0))
	}
	return found, err
}

// Group is the instances that agree on some quantities.
type Group struct {
	// Key has an absent value for a quantity that they lack.
	Key    []tosca.Value
	Count  int
	Totals []Total
}

// Total sums up a number over the instances that have it.
type Total struct {
	Count         int
	Sum, Min, Max float64
}

// MaxGroups is the most groups in one answer.
const MaxGroups = 10_000

// Groups returns the groups among the instances that pass a filter, in the order of their keys.
func (e *Env) Groups(ctx context.Context, f *Filter, by, measure []Quantity) ([]Group, error) {
	b := binder{}
	passing, err := e.passing(ctx, b, f)
	if err != nil {
		return nil, err
	}
	var keys, totals []string
	for _, q := range by {
		keys = append(keys, q.cypher())
	}
	for _, q := range measure {
		number := "CASE WHEN " + q.cypher() + " IS :: INTEGER | FLOAT THEN toFloat(" + q.cypher() + ") END"
		totals = append(totals, strings.ReplaceAll("[count(#), sum(#), min(#), max(#)]", "#", number))
	}
	// Any one instance of a group shows its key.
	look := Look{Parts: siftParts | PartDependents}
	b["limit"] = MaxGroups + 1
	rows, err := collected(e.read(ctx, passing+`
		WITH [`+strings.Join(keys, ", ")+"] AS flat, count(i) AS size, ["+strings.Join(totals, ", ")+`] AS totals, min(i) AS sample
		ORDER BY flat LIMIT $limit`+returnAll(`[flat, size, totals, `+look.columns("sample")+"]"), b))
	if len(rows) > MaxGroups {
		return nil, topology.Refuse(topology.OverLimit, "there are more than %d groups; narrow the filter or group by less", MaxGroups)
	} else if err != nil {
		return nil, err
	}
	samples := make([]*Found, len(rows))
	for n, r := range rows {
		samples[n] = look.read(r[3:])
	}
	instances, err := e.DecodeFound(ctx, samples)
	groups := make([]Group, len(instances))
	for n, sample := range instances {
		groups[n] = readGroup(rows[n], by, sample)
	}
	return groups, err
}

func readGroup(r row, by []Quantity, sample *topology.Instance) Group {
	g := Group{Key: make([]tosca.Value, len(by)), Count: r.int(1)}
	for n, flat := range r.list(0) {
		if flat != nil {
			g.Key[n] = by[n].of(sample)
		}
	}
	for _, t := range r.rows(2) {
		number := func(n int) float64 { value, _ := t[n].(float64); return value }
		g.Totals = append(g.Totals, Total{t.int(0), number(1), number(2), number(3)})
	}
	return g
}

// TypeCount is how many instances have exactly one type.
type TypeCount struct {
	Lineage []tosca.TypeID
	Count   int
}

// CountTypes returns the types that have instances. Definitions that share a name count as one.
func (e *Env) CountTypes(ctx context.Context) ([]TypeCount, error) {
	rows, err := e.read(ctx, `
		MATCH (t:Type {env: $env}) USING INDEX SEEK t:Type(env, digest) WHERE t.digest IS NOT NULL AND t.instantiated
		MATCH (i:Instance {env: $env, shape: t.digest}) USING INDEX SEEK i:Instance(env, shape, key) WHERE `+isVisible("i")+`
		WITH t, count(i) AS size
		RETURN t.name AS name, t.profile AS profile, min(t.digest), sum(size) ORDER BY name, profile`, nil)
	if err != nil {
		return nil, err
	}
	digests := make([]string, len(rows))
	for n, r := range rows {
		digests[n] = r.text(2)
	}
	shapes, err := e.Shapes(ctx, digests)
	if err != nil {
		return nil, err
	}
	counts := make([]TypeCount, len(rows))
	for n, r := range rows {
		counts[n] = TypeCount{shapes[digests[n]].Lineage, r.int(3)}
	}
	return counts, nil
}
