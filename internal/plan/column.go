package plan

import (
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// column is what a name in a table means for a type: a value, a requirement, or an allocation of it.
type column struct {
	slot        slot
	definition  *tosca.Property
	requirement *tosca.Requirement
	allocates   string
	// seen are the values that it has had, by their text.
	seen map[string]*topology.Assignment
}

// read converts a cell's text, once for all the rows that have it.
func (c *column) read(text string) (*topology.Assignment, error) {
	if a := c.seen[text]; a != nil {
		return a, nil
	}
	v, err := c.definition.Convert(tosca.StringValue(text), tosca.Context{})
	a := new(c.slot.assign(v))
	if c.seen == nil {
		c.seen = map[string]*topology.Assignment{}
	}
	if err == nil && len(c.seen) < maxRemembered {
		c.seen[text] = a
	}
	return a, err
}

func columnOf(t *tosca.NodeType, name string) column {
	value := func(capability, name string, properties, attributes map[string]*tosca.Property) column {
		if key, ok := lookUp(properties, name); ok {
			return column{slot: slot{"", capability, false, key}, definition: properties[key]}
		}
		key, _ := lookUp(attributes, name)
		return column{slot: slot{"", capability, true, key}, definition: attributes[key]}
	}
	if c := value("", name, t.Properties, t.Attributes); c.definition != nil {
		return c
	}
	first, rest, _ := strings.Cut(name, ".")
	var c column
	if key, ok := lookUp(t.Capabilities, first); ok && rest != "" {
		c = value(key, rest, t.Capabilities[key].Properties, t.Capabilities[key].Attributes)
	}
	for _, definition := range t.Requirements {
		if q := definition.Implicit; c.definition == nil && strings.EqualFold(definition.Name, first) {
			c = column{requirement: q, allocates: rest}
			if q.CapabilityType != nil {
				if key, ok := lookUp(q.CapabilityType.Properties, rest); ok {
					c.allocates = key
				}
			}
		}
	}
	return c
}

// lookUp finds a key, whatever its case.
func lookUp[V any](m map[string]V, name string) (string, bool) {
	if _, ok := m[name]; ok {
		return name, true
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if strings.EqualFold(key, name) {
			return key, true
		}
	}
	return "", false
}
