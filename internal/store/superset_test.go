package store

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// oddName would end a quoted key in Cypher, as it stands or once its escape is read.
const oddName = "a.b`\\u0060 $x"

// dice makes values and filters from a few that are near each other and awkward for Cypher.
type dice struct {
	*rand.Rand
	testing.TB
	simple map[string][]tosca.Value // by the name of the type
}

func newDice(tb testing.TB, seed uint64) *dice {
	long := strings.Repeat("é", 300)
	d := &dice{rand.New(rand.NewPCG(seed, 0)), tb, map[string][]tosca.Value{}}
	for name, texts := range map[string][]string{
		"string":           {"", "east", "East", "ea", "west", "1.10", "it's `x` \\ $y", "\uffff", "😀", long, long + "east", long[:510], long[:512]},
		"integer":          {"-1", "0", "1", "2", "9007199254740992", "9007199254740993"},
		"float":            {"-0.0", "0.5", "1", "2", ".inf", ".nan"},
		"boolean":          {"true", "false"},
		"version":          {"1.9", "1.10", "1.10.0", "1.10.0.beta", "2"},
		"timestamp":        {"2030-01-01T10:00:00Z", "2030-01-01T12:00:00+02:00", "2030-01-01T11:00:00.5Z"},
		"scalar-unit.size": {"512 MB", "2 GB", "2000 MB", "2 GiB", "1 B"},
	} {
		for _, text := range texts {
			v, err := tosca.LooseBuiltin(name).Parse(text)
			require.NoError(tb, err)
			d.simple[name] = append(d.simple[name], v)
		}
	}
	return d
}

func draw[T any](d *dice, from ...T) T { return from[d.IntN(len(from))] }

func (d *dice) simpleType() *tosca.DataType {
	return tosca.LooseBuiltin(draw(d, "string", "string", "integer", "float", "boolean", "version", "timestamp", "scalar-unit.size"))
}

func (d *dice) value(t *tosca.DataType) tosca.Value {
	entries, fields := []tosca.Value{}, tosca.Values{}
	switch {
	case t == nil:
		return d.value(d.simpleType())
	case t.Kind != tosca.List && t.Kind != tosca.Map:
		return draw(d, d.simple[t.Name]...)
	}
	for _, key := range []string{"k", "l"} {
		if d.IntN(4) > 0 {
			entry := d.value(t.Within(key).Type)
			if d.IntN(15) == 0 {
				entry = entry.AsSecret()
			}
			entries, fields[key] = append(entries, entry), entry
		}
	}
	if t.Kind == tosca.List {
		return tosca.ListValue(entries...)
	}
	return tosca.MapValue(fields)
}

// definitions give the same names different types in each shape.
func (d *dice) definitions() map[string]*tosca.Property {
	fields := map[string]*tosca.Property{"k": {Type: d.simpleType()}, "l": {Type: &tosca.DataType{Kind: tosca.List, Entry: d.simpleType()}}}
	return map[string]*tosca.Property{
		"text": {Type: tosca.LooseBuiltin("string")}, "size": {Type: tosca.LooseBuiltin("scalar-unit.size")},
		"x": {Type: d.simpleType()}, oddName: {Type: d.simpleType()}, "untyped": {},
		"list":    {Type: &tosca.DataType{Kind: tosca.List, Entry: d.simpleType()}},
		"map":     {Type: &tosca.DataType{Kind: tosca.Map, Entry: d.simpleType()}},
		"complex": {Type: &tosca.DataType{Kind: tosca.Map, Properties: fields}},
	}
}

func (d *dice) holdings(definitions map[string]*tosca.Property) topology.Holdings {
	held := topology.Holdings{Properties: tosca.Values{}, Attributes: tosca.Values{}}
	for _, name := range []string{"text", "size", "x", oddName, "untyped", "list", "map", "complex"} {
		for n, values := range []tosca.Values{held.Properties, held.Attributes} {
			switch roll := d.IntN(12); {
			case roll == 0:
				values[name] = d.value(definitions[name].Type).AsSecret()
			case roll < 10-7*n:
				values[name] = d.value(definitions[name].Type)
			}
		}
	}
	return held
}

// read gives a path from the candidate, and a type that its value may have.
func (d *dice) read(shapes []*tosca.Shape) (*tosca.Expr, *tosca.DataType) {
	name := draw(d, "text", "text", "size", "x", "x", oddName, "untyped", "missing", "list", "list,1", "map", "map,k", "complex,k", "complex,l")
	definitions, via := draw(d, shapes...).Properties, draw(d, "", "", "", "", "", "CAPABILITY,c,", "CAPABILITY,c,", "RELATIONSHIP,host,0,TARGET,")
	var t *tosca.DataType
	for n, word := range strings.Split(name, ",") {
		if p := definitions[word]; n == 0 && p != nil {
			t = p.Type
		} else if p := t.Within(word); p != nil {
			t = p.Type
		}
	}
	return pathCall(draw(d, "get_property", "get_property", "get_attribute", "get_attribute", "available_allocation"), "SELF,"+via+name), t
}

// literal is a value of the type, as such or as a template writes it, or now and then of another.
func (d *dice) literal(t *tosca.DataType) tosca.Value {
	if d.IntN(8) == 0 {
		t = nil
	}
	v := d.value(t)
	if f, _ := v.Number(); d.IntN(2) == 0 && !math.IsNaN(f) {
		require.NoError(d, v.UnmarshalJSON(v.RevealJSON()))
	}
	return v
}

func (d *dice) filter(shapes []*tosca.Shape, depth int) *tosca.Expr {
	if depth > 0 && d.IntN(2) == 0 {
		if function := draw(d, "not", "not", "and", "or", "xor"); function != "not" {
			return tosca.Call(function, d.filter(shapes, depth-1), d.filter(shapes, depth-1))
		}
		return tosca.Call("not", d.filter(shapes, depth-1))
	}
	value, t := d.read(shapes)
	compare := draw(d, "equal", "equal", "less_than", "less_or_equal", "greater_than", "greater_or_equal")
	two := func(t *tosca.DataType) *tosca.Expr { return tosca.Literal(tosca.ListValue(d.literal(t), d.literal(t))) }
	switch roll := d.IntN(10); {
	case roll == 0:
		return tosca.Call(compare, tosca.Call("length", value), constant(draw(d, 0, 1, 2, 4, 255, 256, 300)))
	case t != nil && t.Entry != nil && roll < 4:
		return tosca.Call("has_entry", value, tosca.Literal(d.literal(t.Entry)))
	case t != nil && t.Entry != nil && roll < 8:
		return tosca.Call(draw(d, "has_any_entry", "has_all_entries", "contains"), value, two(t.Entry))
	case t != nil && t.Entry != nil:
		return tosca.Call(draw(d, "has_any_key", "has_all_keys"), value, tosca.Call(tosca.ListOf, constant("k"), constant(draw(d, "l", "m"))))
	case t != nil && t.Kind == tosca.Boolean && roll < 5:
		return tosca.Call("and", value)
	case t != nil && t.Kind == tosca.String && roll < 3:
		return tosca.Call("matches", value, constant(draw(d, "^ea", "ast$", "(?i)east", "é+east", "a|w", "^e?$")))
	case t != nil && t.Kind == tosca.String && roll < 6:
		return tosca.Call(draw(d, "has_prefix", "has_suffix", "contains"), value, constant(draw(d, "", "ea", "east", "é", "😀")))
	case roll < 3:
		return tosca.Call(draw(d, "valid_values", "in_range"), value, two(t))
	case roll == 9:
		return tosca.Call(compare, tosca.Literal(d.literal(t)), value)
	default:
		return tosca.Call(compare, value, tosca.Literal(d.literal(t)))
	}
}

func (d *dice) populate(e *estate) (shapes []*tosca.Shape, ids []string) {
	var commit topology.Commit
	for _, name := range []string{"A", "B"} {
		definitions := d.definitions()
		node := &tosca.NodeTemplate{Name: name, Type: &tosca.NodeType{
			Type: tosca.Type{TypeID: tosca.TypeID{Name: name}}, Properties: definitions,
			Capabilities: map[string]*tosca.CapabilityDefinition{"c": {Properties: definitions}},
		}}
		shapes = append(shapes, node.Type.Shape())
		for index := range 40 {
			i := e.instance("fleet", node, index)
			i.Holdings, i.Capabilities = d.holdings(definitions), map[string]*topology.Capability{"c": {Holdings: d.holdings(definitions)}}
			if index > 0 && d.IntN(3) > 0 {
				link := hosting(i, draw(d, commit.Create...), 0)
				link.Allocation, commit.Link = nil, append(commit.Link, link)
			}
			commit.Create, ids = append(commit.Create, i), append(ids, i.ID)
		}
	}
	e.commit("fleet", commit)
	return shapes, ids
}

var supersetRounds = flag.Int("superset", 2, "how many inventories the filters are compared on")

func TestCypherNeverDropsAMatchNorAdmitsAMissAsSure(t *testing.T) {
	const filtersPerStatement, statements = 10, 6
	matches, exact := 0, 0
	for seed := range uint64(*supersetRounds) {
		d, e := newDice(t, seed), newEstate(t)
		shapes, ids := d.populate(e)
		graph := topology.NewStoredGraph(t.Context(), e.Env)
		instances, err := e.Instances(t.Context(), ids)
		require.NoError(t, err)
		for range statements {
			p := params{"ids": ids}
			compiler := matcher.NewCompiler(shapes, p)
			var filters []*tosca.Expr
			var columns []string
			for range filtersPerStatement {
				filter := d.filter(shapes, 2)
				condition, err := compiler.Compile("i", shapes, filter)
				require.NoError(t, err)
				filters = append(filters, filter)
				columns = append(columns, "collect(CASE WHEN "+condition.May+" THEN id END), collect(CASE WHEN "+condition.Must+" THEN id END)")
				if condition.Exact() {
					exact++
				}
			}
			rows, err := e.read(t.Context(), "UNWIND $ids AS id "+matchInstance+" RETURN ["+strings.Join(columns, ", ")+"]", p)
			require.NoError(t, err)
			for n, filter := range filters {
				passing, err := matcher.Passing(graph, filter, instances)
				require.NoError(t, err)
				matches += len(passing)
				may, must := rows[0].list(0).texts(2*n), rows[0].list(0).texts(2*n+1)
				for _, i := range instances {
					passes := slices.Contains(passing, i)
					if passes && !slices.Contains(may, i.ID) || !passes && slices.Contains(must, i.ID) {
						t.Fatalf("seed %d: %s is %v for %v, but not in Cypher:\n%s", seed, filter, passes, i.Address, columns[n])
					}
				}
			}
		}
	}
	tried := *supersetRounds * filtersPerStatement * statements
	assert.Greater(t, matches, 10*tried, "the filters match too little to show anything")
	assert.Greater(t, exact, tried/3, "too few filters are left to Cypher")
}
