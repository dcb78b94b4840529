package matcher

import (
	"slices"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// question is what the classes of one requirement and one type of source have in common.
type question struct {
	filter *filter
	fits   map[string]*fit // by digest
	// planned are each pool's planned instances of the wanted type.
	planned map[*Pool][]*topology.Instance
	lookups map[lookupKey]lookup
}

func newQuestion(d *Demand) *question {
	return &question{
		filter: splitFilter(d.Requirement.Filter, d.Select), fits: map[string]*fit{},
		planned: map[*Pool][]*topology.Instance{}, lookups: map[lookupKey]lookup{},
	}
}

func (c *class) planned(pool *Pool) []*topology.Instance {
	wanted, known := c.question.planned[pool]
	if !known {
		wanted = slices.DeleteFunc(slices.Clone(pool.Planned), func(i *topology.Instance) bool { return !c.fit(i.Shape).wanted })
		c.question.planned[pool] = wanted
	}
	return wanted
}

// lookup is to planned instances what an index is to stored ones. Without it, replicas that each
// ask for a different value would each test every candidate.
type lookup map[plainValue][]*topology.Instance

type lookupKey struct {
	pool *Pool
	path string
}

// plainValue is a number or a string. The zero one stands for any other value, which may equal
// a constant of another kind.
type plainValue struct {
	kind   tosca.Kind
	number float64
	text   string
}

func plainOf(v tosca.Value) plainValue {
	switch n, _ := v.Number(); v.Kind() {
	case tosca.Integer, tosca.Float:
		return plainValue{kind: tosca.Float, number: n}
	case tosca.String:
		return plainValue{kind: tosca.String, text: v.Reveal()}
	default:
		return plainValue{}
	}
}

// fewPlanned is how many instances are tested quicker than they are looked up.
const fewPlanned = 16

// likely is a superset of the planned instances that pass the class's filter.
func (c *class) likely(pool *Pool) []*topology.Instance {
	likely := c.planned(pool)
	if len(likely) <= fewPlanned {
		return likely
	}
	for _, clause := range c.clauses {
		e := clause.bound
		if e.Function != "equal" || !e.IsBuiltin() {
			continue
		}
		read, constant := e.Args[0], e.Args[1]
		if read.Function == "" {
			read, constant = constant, read
		}
		if wanted := plainOf(constant.Literal); wanted != (plainValue{}) && read.IsBuiltin() {
			found := c.lookup(pool, read)
			if len(found[wanted])+len(found[plainValue{}]) < len(likely) {
				likely = slices.Concat(found[wanted], found[plainValue{}])
			}
		}
	}
	return likely
}

func (c *class) lookup(pool *Pool, read *tosca.Expr) lookup {
	key := lookupKey{pool, read.String()}
	if c.question.lookups[key] == nil {
		found := lookup{}
		for _, i := range c.planned(pool) {
			var value plainValue
			if capabilities := c.fit(i.Shape).capabilities; len(capabilities) == 1 && slices.Equal(capabilities, c.capabilities(i.Shape)) {
				v := c.evaluate(read, topology.Place{Instance: i, Capability: capabilities[0]})
				if value = plainOf(v); v.IsAbsent() {
					continue
				}
			}
			found[value] = append(found[value], i)
		}
		c.question.lookups[key] = found
	}
	return c.question.lookups[key]
}
