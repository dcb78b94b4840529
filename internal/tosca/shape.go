package tosca

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// Shape is what is known of a node type away from its template: enough to match its instances and
// to read their stored values. Its definitions have no defaults and no validation clauses.
type Shape struct {
	Digest       string
	Lineage      []TypeID // the type, then its ancestors
	Properties   map[string]*Property
	Attributes   map[string]*Property
	Capabilities map[string]*CapabilityShape

	encoded []byte
}

// CapabilityShape is a capability of a Shape.
type CapabilityShape struct {
	Lineage            []TypeID
	Properties         map[string]*Property
	Attributes         map[string]*Property
	ValidSources       []TypeID
	ValidRelationships []TypeID
	Only               string // as in CapabilityDefinition
}

// Shape is worked out once, on first use.
func (t *NodeType) Shape() *Shape {
	t.shapeOnce.Do(func() {
		w := shapeWriter{numbers: map[*DataType]int{}}
		stored := storedShape{storedPart: w.part(&t.Type, t.Properties, t.Attributes), Capabilities: map[string]storedPart{}}
		for _, name := range sortedKeys(t.Capabilities) {
			stored.Capabilities[name] = w.capability(t.Capabilities[name])
		}
		stored.Types = w.types
		encoded, _ := json.Marshal(stored) // plain data, whose multipliers were checked to be finite
		t.shape = stored.shape(encoded)
	})
	return t.shape
}

// Name is the name of the type.
func (s *Shape) Name() string { return s.Lineage[0].Name }

// Is reports whether the type is the given one or derives from it.
func (s *Shape) Is(id TypeID) bool { return slices.Contains(s.Lineage, id) }

// Encode gives the stored form, of which Digest is the hash. The caller must not change it.
func (s *Shape) Encode() []byte { return s.encoded }

// DecodeShape reads what Encode wrote.
func DecodeShape(data []byte) (*Shape, error) {
	var stored storedShape
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("read a stored type: %w", err)
	}
	if len(stored.Lineage) == 0 {
		return nil, errBinary
	}
	return stored.shape(slices.Clone(data)), nil
}

// storedShape is the stored form. Data types may hold themselves, so they stand in a table and are
// referred to by number, from one.
type storedShape struct {
	storedPart
	Capabilities map[string]storedPart `json:"capabilities,omitempty"`
	Types        []storedType          `json:"types,omitempty"`
}

type storedPart struct {
	Lineage            []storedID                `json:"lineage"`
	Properties         map[string]storedProperty `json:"properties,omitempty"`
	Attributes         map[string]storedProperty `json:"attributes,omitempty"`
	ValidSources       []storedID                `json:"validSources,omitempty"`
	ValidRelationships []storedID                `json:"validRelationships,omitempty"`
	Only               string                    `json:"only,omitempty"`
}

type storedID struct {
	Profile string `json:"profile,omitempty"`
	Name    string `json:"name"`
}

type storedProperty struct {
	Type     int  `json:"type,omitempty"`
	Required bool `json:"required,omitempty"`
	Secret   bool `json:"secret,omitempty"`
}

type storedType struct {
	storedPart
	Kind  Kind         `json:"kind"`
	Key   int          `json:"key,omitempty"`
	Entry int          `json:"entry,omitempty"`
	Units *storedUnits `json:"units,omitempty"`
}

type storedUnits struct {
	Canonical   string             `json:"canonical"`
	Multipliers map[string]float64 `json:"multipliers"`
	Integer     bool               `json:"integer,omitempty"`
	IgnoreCase  bool               `json:"ignoreCase,omitempty"`
}

type shapeWriter struct {
	types   []storedType
	numbers map[*DataType]int
}

func (w *shapeWriter) part(t *Type, properties, attributes map[string]*Property) storedPart {
	return storedPart{
		Lineage:    storeIDs(append([]TypeID{t.TypeID}, t.Ancestors...)),
		Properties: w.properties(properties),
		Attributes: w.properties(attributes),
	}
}

func (w *shapeWriter) capability(c *CapabilityDefinition) storedPart {
	t := c.Type
	if t == nil {
		t = &CapabilityType{}
	}
	part := w.part(&t.Type, c.Properties, c.Attributes)
	part.Only = c.Only
	part.ValidSources, part.ValidRelationships = storeIDs(c.ValidSources), storeIDs(c.ValidRelationships)
	if part.ValidSources == nil {
		part.ValidSources = storeIDs(t.ValidSources)
	}
	if part.ValidRelationships == nil {
		part.ValidRelationships = storeIDs(t.ValidRelationships)
	}
	return part
}

func (w *shapeWriter) properties(definitions map[string]*Property) map[string]storedProperty {
	stored := make(map[string]storedProperty, len(definitions))
	for _, name := range sortedKeys(definitions) {
		p := definitions[name]
		stored[name] = storedProperty{Type: w.number(p.Type), Required: p.Required, Secret: p.Secret}
	}
	return stored
}

func (w *shapeWriter) number(t *DataType) int {
	if n, seen := w.numbers[t]; seen || t == nil {
		return n
	}
	w.types = append(w.types, storedType{})
	n := len(w.types)
	w.numbers[t] = n
	stored := storedType{
		storedPart: w.part(&t.Type, t.Properties, nil),
		Kind:       t.Kind, Key: w.number(t.Key), Entry: w.number(t.Entry), Units: (*storedUnits)(t.Units),
	}
	w.types[n-1] = stored
	return n
}

func storeIDs(ids []TypeID) (stored []storedID) {
	for _, id := range ids {
		stored = append(stored, storedID(id))
	}
	return stored
}

func restoreIDs(stored []storedID) (ids []TypeID) {
	for _, id := range stored {
		ids = append(ids, TypeID(id))
	}
	return ids
}

type typeTable []DataType

func (table typeTable) at(number int) *DataType {
	if number < 1 || number > len(table) {
		return nil
	}
	return &table[number-1]
}

func (table typeTable) properties(stored map[string]storedProperty) map[string]*Property {
	definitions := make(map[string]*Property, len(stored))
	for name, p := range stored {
		definitions[name] = &Property{Name: name, Type: table.at(p.Type), Required: p.Required, Secret: p.Secret}
	}
	return definitions
}

func (stored *storedShape) shape(encoded []byte) *Shape {
	table := make(typeTable, len(stored.Types))
	for i, t := range stored.Types {
		table[i] = DataType{
			Kind: t.Kind, Key: table.at(t.Key), Entry: table.at(t.Entry),
			Units: (*Units)(t.Units), Properties: table.properties(t.Properties),
		}
		if lineage := restoreIDs(t.Lineage); len(lineage) > 0 {
			table[i].TypeID, table[i].Ancestors = lineage[0], lineage[1:]
		}
	}
	sum := sha256.Sum256(encoded)
	s := &Shape{
		Digest:       hex.EncodeToString(sum[:12]), // short, because every instance and index entry holds it
		Lineage:      restoreIDs(stored.Lineage),
		Properties:   table.properties(stored.Properties),
		Attributes:   table.properties(stored.Attributes),
		Capabilities: make(map[string]*CapabilityShape, len(stored.Capabilities)),
		encoded:      encoded,
	}
	for name, c := range stored.Capabilities {
		s.Capabilities[name] = &CapabilityShape{
			Lineage:            restoreIDs(c.Lineage),
			Properties:         table.properties(c.Properties),
			Attributes:         table.properties(c.Attributes),
			ValidSources:       restoreIDs(c.ValidSources),
			ValidRelationships: restoreIDs(c.ValidRelationships),
			Only:               c.Only,
		}
	}
	return s
}
