package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/matcher"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// InstanceRecord is an instance as its node and events hold it. Its values are JSON objects with
// secrets masked, or empty.
//
// The node has a property for each field, by its JSON name, and also: env; address and type, for people
// and filters; offer, which is the shape while the instance is Offered and is absent otherwise; seen,
// dependents, linked and version; shrunk; sealed; and the matcher's flat form. Each one more slows every
// read and write of it.
type InstanceRecord struct {
	ID    string         `json:"id"`
	Key   string         `json:"key"`
	Shape string         `json:"shape"` // the digest of its Type
	State topology.State `json:"state"`
	Flags topology.Flags `json:"flags,omitempty"`

	Template string `json:"template,omitempty"`
	Revision int    `json:"revision,omitempty"`

	Properties string `json:"properties,omitempty"`
	Attributes string `json:"attributes,omitempty"`
	// Capabilities holds, by name, the properties, attributes, inner and innerName of those that have any.
	Capabilities string `json:"capabilities,omitempty"`
	// Allocated holds exact sums by capability and property.
	Allocated string `json:"allocated,omitempty"`
	// Details holds an InstanceDetails.
	Details string `json:"details,omitempty"`

	// A change to these alone is no event.
	Seen       time.Time `json:"-"`
	Dependents int       `json:"-"`
	Linked     int64     `json:"-"`
	Version    int64     `json:"-"`
	sealed     []byte
}

// InstanceDetails are the fields of topology.Instance that no statement looks at.
type InstanceDetails struct {
	Applied        json.RawMessage `json:"applied,omitempty"`
	Outer          string          `json:"outer,omitempty"`
	Implementation string          `json:"implementation,omitempty"`
	Key            string          `json:"key,omitempty"`
	Server         string          `json:"server,omitempty"`
}

// Address is where the instance is.
func (r *InstanceRecord) Address() topology.Address { return parseKey(r.Key) }

// instanceColumns is the list that readInstanceRecord and decodeInstances read. A write may come
// between two columns, so those that a guard holds are first: newer values then fail the guard. Neo4j
// walks a node's properties again for each that is named, so the rest are taken from one walk.
func instanceColumns(variable string) string {
	return strings.ReplaceAll("[@.version, @.linked, [p IN [properties(@)] | [p.id, p.key, p.shape, p.state, p.flags, p.template, "+
		"p.properties, p.attributes, p.capabilities, p.allocated, p.details, p.dependents, p.sealed, p.seen]][0], "+
		lastColumn("@", "revision")+"]", "@", variable)
}

func readInstanceRecord(r row) InstanceRecord {
	p := r.list(2)
	return InstanceRecord{
		Version: r.int64(0), Linked: r.int64(1), Revision: r.int(3),
		ID: p.text(0), Key: p.text(1), Shape: p.text(2), State: topology.State(p.text(3)), Flags: topology.Flags(p.int(4)), Template: p.text(5),
		Properties: p.text(6), Attributes: p.text(7), Capabilities: p.text(8), Allocated: p.text(9), Details: p.text(10),
		Dependents: p.int(11), sealed: p.bytes(12), Seen: p.time(13),
	}
}

// decodeInstances reads lists of instanceColumns, with secrets but no Outgoing or Wants. It makes a
// round trip only for a type that this process has not seen.
func (e *Env) decodeInstances(ctx context.Context, rows []row) ([]*topology.Instance, error) {
	records := make([]InstanceRecord, len(rows))
	for n, r := range rows {
		records[n] = readInstanceRecord(r)
	}
	return e.Decode(ctx, records)
}

// Decode gives records their types back. In those from an event, secrets stay masked.
func (e *Env) Decode(ctx context.Context, records []InstanceRecord) ([]*topology.Instance, error) {
	digests := make([]string, len(records))
	for n := range records {
		digests[n] = records[n].Shape
	}
	shapes, err := e.Shapes(ctx, digests)
	if err != nil {
		return nil, err
	}
	instances := make([]*topology.Instance, len(records))
	err = inParallel(len(records), func(n int) (err error) {
		r := &records[n]
		if instances[n], err = e.decodeInstance(r, shapes[r.Shape]); err != nil {
			return fmt.Errorf("reading %s: %w", r.Address(), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return instances, nil
}

func (e *Env) decodeInstance(r *InstanceRecord, shape *tosca.Shape) (*topology.Instance, error) {
	var details InstanceDetails
	var allocated map[string]map[string]float64
	hidden, err := e.unsealSecrets(r.sealed)
	capabilities, badCapabilities := tosca.ParseStored(r.Capabilities)
	err = errors.Join(err, badCapabilities, unmarshal(r.Details, &details), unmarshal(r.Allocated, &allocated))
	restore := func(group, masked string, definitions map[string]*tosca.Property) tosca.Values {
		values, failure := hidden.restore(group, masked, definitions)
		err = errors.Join(err, failure)
		return values
	}
	i := &topology.Instance{
		ID: r.ID, Address: r.Address(), Shape: shape, State: r.State, Flags: r.Flags, Template: r.Template, Revision: r.Revision,
		Outer: details.Outer, Implementation: details.Implementation, Key: details.Key, Server: details.Server,
		Version: r.Version, Dependents: r.Dependents, Linked: r.Linked, Seen: r.Seen,
		Capabilities: make(map[string]*topology.Capability, len(shape.Capabilities)),
	}
	i.Properties = restore("properties", r.Properties, shape.Properties)
	i.Attributes = restore("attributes", r.Attributes, attributeTypes(r.Attributes != "", shape.Attributes, shape.Properties))
	i.Applied = restore("applied", string(details.Applied), nil)
	for name, definition := range shape.Capabilities {
		c := &topology.Capability{Allocated: allocated[name]}
		if stored := capabilities[name].Fields(); stored != nil {
			properties, attributes := stored["properties"].Fields(), stored["attributes"].Fields()
			c.Properties = hidden.unmask("properties of "+name, properties, definition.Properties)
			c.Attributes = hidden.unmask("attributes of "+name, attributes, attributeTypes(attributes != nil, definition.Attributes, definition.Properties))
			for _, id := range stored["inner"].Entries() {
				c.Inner = append(c.Inner, id.Reveal())
			}
			if innerName, mapped := stored["innerName"]; mapped {
				c.InnerName = innerName.Reveal()
			}
		}
		i.Capabilities[name] = c
	}
	return i, err
}

// attributeTypes adds the properties, since each is an attribute too.
func attributeTypes(needed bool, attributes, properties map[string]*tosca.Property) map[string]*tosca.Property {
	if !needed || len(properties) == 0 {
		return attributes
	}
	both := maps.Clone(properties)
	maps.Copy(both, attributes)
	return both
}

// unmarshal leaves its target alone if the text is empty.
func unmarshal[T any](text string, target *T) error {
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), target)
}

// marshal is for plain data. It gives no text for an empty object.
func marshal[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // every caller's type can be encoded
	if trimmed := strings.TrimSpace(text.String()); trimmed != "{}" && trimmed != "null" {
		return trimmed
	}
	return ""
}

// encodeInstance leaves out what the store keeps: allocations, counters and the sealing of the secrets.
func encodeInstance(i *topology.Instance) (r InstanceRecord, hidden secrets) {
	r = InstanceRecord{
		ID: i.ID, Key: instanceKey(i), Shape: i.Shape.Digest, State: i.State, Flags: i.Flags, Template: i.Template, Revision: i.Revision,
		Properties: hidden.mask("properties", i.Properties),
		Attributes: hidden.mask("attributes", i.Attributes),
	}
	if len(i.Applied) > 0 || i.Outer != "" || i.Implementation != "" || i.Key != "" || i.Server != "" {
		r.Details = marshal(InstanceDetails{json.RawMessage(hidden.mask("applied", i.Applied)), i.Outer, i.Implementation, i.Key, i.Server})
	}
	r.Capabilities = encodeCapabilities(i.Capabilities, &hidden)
	return r, hidden
}

// encodeCapabilities does without encoding/json, which would scan their values again.
func encodeCapabilities(capabilities map[string]*topology.Capability, hidden *secrets) string {
	names := make([]string, 0, 8)
	for name, c := range capabilities {
		if len(c.Properties)+len(c.Attributes)+len(c.Inner)+len(c.InnerName) > 0 {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	text := append(make([]byte, 0, 256), '{')
	member := func(name, value string) {
		if value != "" {
			if text[len(text)-1] != '{' {
				text = append(text, ',')
			}
			text = append(append(tosca.AppendJSONString(text, name), ':'), value...)
		}
	}
	for _, name := range names {
		c := capabilities[name]
		member(name, "{")
		member("properties", hidden.mask("properties of "+name, c.Properties))
		member("attributes", hidden.mask("attributes of "+name, c.Attributes))
		if len(c.Inner)+len(c.InnerName) > 0 {
			member("inner", marshal(c.Inner))
			member("innerName", marshal(c.InnerName))
		}
		text = append(text, '}')
	}
	return string(append(text, '}'))
}

func instanceKey(i *topology.Instance) string {
	if i.Flags.Has(topology.Hidden) {
		return hiddenPrefix + addressKey(i.Address)
	}
	return addressKey(i.Address)
}

func flatten(i *topology.Instance, allocated ledger) matcher.Flat {
	return matcher.Flatten(i, allocated.of)
}

// Shapes returns the types with those digests, which may repeat. It makes a round trip only for
// those that this process has not seen.
func (e *Env) Shapes(ctx context.Context, digests []string) (map[string]*tosca.Shape, error) {
	shapes := map[string]*tosca.Shape{}
	var missing []string
	for _, digest := range digests {
		if _, asked := shapes[digest]; !asked {
			if shapes[digest], _ = e.store.shapes.Get(digest); shapes[digest] == nil {
				missing = append(missing, digest)
			}
		}
	}
	if len(missing) == 0 {
		return shapes, nil
	}
	rows, err := e.read(ctx, `
		UNWIND $digests AS digest
		MATCH (t:Type {env: $env, digest: digest}) USING INDEX SEEK t:Type(env, digest)
		RETURN t.shape`, params{"digests": missing})
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		shape, err := tosca.DecodeShape([]byte(r.text(0)))
		if err != nil {
			return nil, err
		}
		shapes[shape.Digest] = shape
		e.store.shapes.Add(shape.Digest, shape)
	}
	if at := slices.IndexFunc(missing, func(digest string) bool { return shapes[digest] == nil }); at >= 0 {
		return nil, fmt.Errorf("the type %s is not stored", missing[at])
	}
	return shapes, nil
}
