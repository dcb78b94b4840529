package store

import (
	"errors"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The relationship types between instances, by the kind of the TOSCA relationship.
const (
	dependsOn      = "DEPENDS_ON"
	hostedOn       = "HOSTED_ON"
	associatedWith = "ASSOCIATED_WITH"
	// uses matches any of them.
	uses = dependsOn + "|" + hostedOn + "|" + associatedWith
)

// RelationshipRecord is a relationship as the graph and events hold it. Its values are JSON objects
// with secrets masked, or empty. From ID on, each field is a property, by its JSON name.
type RelationshipRecord struct {
	SourceID  string                 `json:"source"`
	SourceKey string                 `json:"sourceKey"`
	TargetID  string                 `json:"target"`
	TargetKey string                 `json:"targetKey"`
	Kind      tosca.RelationshipKind `json:"kind,omitempty"`

	ID          string         `json:"id"`
	Requirement string         `json:"requirement"`
	Index       int            `json:"index"`
	Assignment  int            `json:"assignment,omitempty"`
	Capability  string         `json:"capability,omitempty"`
	Type        string         `json:"type,omitempty"`
	Flags       topology.Flags `json:"flags,omitempty"`
	// Allocation holds amounts in canonical units, by property of the capability.
	Allocation string `json:"allocation,omitempty"`
	Properties string `json:"properties,omitempty"`
	Attributes string `json:"attributes,omitempty"`
	Applied    string `json:"applied,omitempty"`
	sealed     []byte
}

// Source is the instance that has the requirement.
func (r *RelationshipRecord) Source() topology.End {
	return topology.End{ID: r.SourceID, Address: parseKey(r.SourceKey)}
}

// Target is the instance that fulfils it.
func (r *RelationshipRecord) Target() topology.End {
	return topology.End{ID: r.TargetID, Address: parseKey(r.TargetKey)}
}

// relationshipColumns is the list that readRelationshipRecord reads.
func relationshipColumns(source, relationship, target string) string {
	return strings.NewReplacer("<", source, "@", relationship, ">", target).Replace(
		"[<.id, <.key, >.id, >.key, type(@), @.id, @.requirement, @.index, @.capability, @.type, @.flags, " +
			"@.allocation, @.properties, @.attributes, @.applied, @.sealed, " + lastColumn("@", "assignment") + "]")
}

func readRelationshipRecord(r row) RelationshipRecord {
	return RelationshipRecord{
		SourceID: r.text(0), SourceKey: r.text(1), TargetID: r.text(2), TargetKey: r.text(3), Kind: relationshipKind(r.text(4)),
		ID: r.text(5), Requirement: r.text(6), Index: r.int(7), Capability: r.text(8), Type: r.text(9),
		Flags: topology.Flags(r.int(10)), Allocation: r.text(11), Properties: r.text(12), Attributes: r.text(13),
		Applied: r.text(14), sealed: r.bytes(15), Assignment: r.int(16),
	}
}

func relationshipKind(name string) tosca.RelationshipKind {
	switch name {
	case hostedOn:
		return tosca.Containment
	case associatedWith:
		return tosca.Association
	default:
		return tosca.Dependency
	}
}

func relationshipName(kind tosca.RelationshipKind) string {
	switch kind {
	case tosca.Containment:
		return hostedOn
	case tosca.Association:
		return associatedWith
	default:
		return dependsOn
	}
}

func (e *Env) decodeRelationship(record *RelationshipRecord) (*topology.Relationship, error) {
	r := &topology.Relationship{
		ID: record.ID, Source: record.Source(), Target: record.Target(), Requirement: record.Requirement, Index: record.Index,
		Assignment: record.Assignment, Capability: record.Capability, Type: record.Type, Kind: record.Kind, Flags: record.Flags,
	}
	hidden, err := e.unsealSecrets(record.sealed)
	restore := func(group, masked string) tosca.Values {
		values, failure := hidden.restore(group, masked, nil)
		err = errors.Join(err, failure)
		return values
	}
	r.Properties = restore("properties", record.Properties)
	r.Attributes = restore("attributes", record.Attributes)
	r.Applied = restore("applied", record.Applied)
	return r, errors.Join(err, unmarshal(record.Allocation, &r.Allocation))
}

func (e *Env) encodeRelationship(r *topology.Relationship) (record RelationshipRecord, err error) {
	var hidden secrets
	record = RelationshipRecord{
		SourceID: r.Source.ID, SourceKey: addressKey(r.Source.Address), TargetID: r.Target.ID, TargetKey: addressKey(r.Target.Address),
		Kind: r.Kind, ID: r.ID, Requirement: r.Requirement, Index: r.Index, Assignment: r.Assignment,
		Capability: r.Capability, Type: r.Type, Flags: r.Flags,
		Properties: hidden.mask("properties", r.Properties),
		Attributes: hidden.mask("attributes", r.Attributes),
		Applied:    hidden.mask("applied", r.Applied),
	}
	if len(r.Allocation) > 0 {
		record.Allocation = marshal(r.Allocation)
	}
	record.sealed, err = e.sealSecrets(hidden)
	return record, err
}

// stored gives the properties of the relationship in the graph.
func (r *RelationshipRecord) stored() params {
	return withoutNulls(params{
		"id": r.ID, "requirement": r.Requirement, "index": r.Index, "assignment": r.Assignment, "capability": orNull(r.Capability),
		"type": r.Type, "flags": int(r.Flags), "allocation": orNull(r.Allocation), "properties": orNull(r.Properties),
		"attributes": orNull(r.Attributes), "applied": orNull(r.Applied), "sealed": orNull(r.sealed),
	})
}

// SelectionRecord is a `select` binding as events hold it. In the graph it is a SELECTS relationship
// with the properties node and index.
type SelectionRecord struct {
	AliasKey  string `json:"aliasKey"`
	TargetID  string `json:"target"`
	TargetKey string `json:"targetKey"`
}

// Selection gives the record's addresses back.
func (r *SelectionRecord) Selection() topology.Selection {
	return topology.Selection{Alias: parseKey(r.AliasKey), Target: topology.End{ID: r.TargetID, Address: parseKey(r.TargetKey)}}
}

func encodeSelection(s topology.Selection) *SelectionRecord {
	return &SelectionRecord{addressKey(s.Alias), s.Target.ID, addressKey(s.Target.Address)}
}

// selectionColumns is the list that readSelection reads.
func selectionColumns(service, selects, target string) string {
	return strings.NewReplacer("<", service, "@", selects, ">", target).Replace("[<.name, @.node, >.id, >.key, " + lastColumn("@", "index") + "]")
}

func readSelection(r row) topology.Selection {
	return topology.Selection{
		Alias:  topology.Address{Service: r.text(0), Path: topology.NodePath(r.text(1)), Index: r.int(4)},
		Target: topology.End{ID: r.text(2), Address: parseKey(r.text(3))},
	}
}

// readSelections puts them in the order of their aliases.
func readSelections(rows []row) (selections []topology.Selection) {
	for _, r := range rows {
		selections = append(selections, readSelection(r))
	}
	slices.SortFunc(selections, func(a, b topology.Selection) int { return a.Alias.Compare(b.Alias) })
	return selections
}
