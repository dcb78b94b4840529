package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/inventory/internal/tosca"
)

// Bundle is the files of a template or of an addition. It is stored sealed, since a file may hold a
// secret default.
type Bundle struct {
	Entry string            `json:"entry"`
	Files map[string][]byte `json:"files"`
}

// What the store remembers to be present.
const (
	presentBundle       = "bundle"
	presentTemplate     = "template"
	presentType         = "type"
	presentInstantiated = "instantiated"
)

// AddBundle stores the files of an addition under their digest.
func (e *Env) AddBundle(ctx context.Context, digest string, bundle Bundle) error {
	if e.knows(presentBundle, digest) {
		return nil
	}
	return e.Update(ctx, func(tx *Tx) error { return tx.writeBundle(ctx, digest, bundle) })
}

// Bundle returns the files of a template or an addition, or nil.
func (e *Env) Bundle(ctx context.Context, digest string) (*Bundle, error) {
	rows, err := e.read(ctx, "MATCH (b:Bundle {env: $env, digest: $digest}) USING INDEX SEEK b:Bundle(env, digest) RETURN b.sealed", params{"digest": digest})
	if len(rows) == 0 {
		return nil, err
	}
	var bundle Bundle
	text, err := e.unseal(rows[0].bytes(0))
	if err == nil {
		text, err = decompress(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &bundle)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the template %s: %w", digest, err)
	}
	return &bundle, nil
}

func (tx *Tx) writeBundle(ctx context.Context, digest string, bundle Bundle) error {
	sealed, err := tx.env.seal(compress([]byte(marshal(bundle))))
	if err != nil {
		return err
	}
	tx.learn(presentBundle, digest)
	_, err = tx.run(ctx, "MERGE (b:Bundle {env: $env, digest: $digest}) ON CREATE SET b.sealed = $sealed", params{"digest": digest, "sealed": sealed})
	return err
}

// AddTemplate puts a template in the catalog. Adding one again changes nothing, but that it counts as
// the most recently added among the implementations of a type.
func (e *Env) AddTemplate(ctx context.Context, actor string, t *tosca.Template, bundle Bundle) error {
	var substitutes string
	if t.Substitution != nil && t.Substitution.NodeType != nil {
		substitutes = t.Substitution.NodeType.Name
	}
	if substitutes == "" && e.knows(presentBundle, t.Digest) && e.knows(presentTemplate, t.Digest) {
		return nil
	}
	return e.Update(ctx, func(tx *Tx) error {
		if err := tx.writeBundle(ctx, t.Digest, bundle); err != nil {
			return err
		}
		added, err := tx.writeTemplate(ctx, t, params{"addedBy": actor, "substitutes": orNull(substitutes)})
		if added {
			tx.Record(TemplateAdded, Cause{Actor: actor, Detail: t.Digest})
		}
		if err == nil && substitutes != "" {
			_, err = tx.run(ctx, `
				MATCH (t:Template {env: $env, digest: $digest}) USING INDEX SEEK t:Template(env, digest)
				SET t.lastAdded = datetime.realtime('UTC')`, params{"digest": t.Digest})
		}
		return err
	})
}

// Implementations returns the digests of the templates that substitute a type with one of these
// names, the most recently added first.
func (e *Env) Implementations(ctx context.Context, types []string) ([]string, error) {
	rows, err := e.read(ctx, `
		MATCH (t:Template {env: $env}) USING INDEX SEEK t:Template(env, substitutes) WHERE t.substitutes IN $types
		WITH t ORDER BY t.lastAdded DESC, t.digest RETURN collect(t.digest)`, params{"types": distinct(types)})
	if err != nil {
		return nil, err
	}
	return rows[0].texts(0), nil
}

// writeTemplate draws a template's node templates and types, unless it is stored already.
func (tx *Tx) writeTemplate(ctx context.Context, t *tosca.Template, facts params) (added bool, err error) {
	tx.learn(presentTemplate, t.Digest)
	facts["name"], facts["version"], facts["description"] = t.Name, orNull(t.Version), orNull(t.Description)
	rows, err := tx.run(ctx, `
		MERGE (t:Template {env: $env, digest: $digest})
		WITH t WHERE t.added IS NULL
		SET t += $facts, t.added = datetime.realtime('UTC')
		RETURN elementId(t)`, params{"digest": t.Digest, "facts": facts})
	if len(rows) == 0 {
		return false, err
	}
	types := nodeTypesOf(t)
	if err := tx.writeTypes(ctx, types); err != nil {
		return false, err
	}
	return true, tx.writeNodeTemplates(ctx, rows[0].text(0), t, slices.Collect(maps.Keys(types)))
}

// nodeTypesOf gives, by digest, the types that a template uses or defines outside a profile, and their ancestors.
func nodeTypesOf(t *tosca.Template) map[string]*tosca.NodeType {
	types := map[string]*tosca.NodeType{}
	add := func(nodeType *tosca.NodeType) {
		for ; nodeType != nil && types[nodeType.Shape().Digest] == nil; nodeType = nodeType.Parent {
			types[nodeType.Shape().Digest] = nodeType
		}
	}
	for _, node := range t.Nodes {
		add(node.Type)
	}
	for _, nodeType := range t.NodeTypes {
		if nodeType.Profile == "" {
			add(nodeType)
		}
	}
	return types
}

func typeRow(shape *tosca.Shape) params {
	return params{"digest": shape.Digest, "name": shape.Name(), "profile": shape.Lineage[0].Profile, "shape": string(shape.Encode())}
}

const mergeTypes = `
	UNWIND $types AS row
	MERGE (t:Type {env: $env, digest: row.digest}) ON CREATE SET t.name = row.name, t.profile = row.profile, t.shape = row.shape`

func (tx *Tx) writeTypes(ctx context.Context, types map[string]*tosca.NodeType) error {
	var rows []params
	for _, digest := range slices.Sorted(maps.Keys(types)) {
		if nodeType := types[digest]; !tx.env.knows(presentType, digest) {
			r := typeRow(nodeType.Shape())
			if nodeType.Parent != nil {
				r["parent"] = nodeType.Parent.Shape().Digest
			}
			rows = append(rows, r)
			tx.learn(presentType, digest)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.run(ctx, mergeTypes+`
		WITH collect([t, row.parent]) AS pairs UNWIND pairs AS pair WITH pair[0] AS t, pair[1] AS digest
		MATCH (parent:Type {env: $env, digest: digest}) USING INDEX SEEK parent:Type(env, digest)
		MERGE (t)-[:DERIVED_FROM]->(parent)`, params{"types": rows})
	return err
}

// writeInstantiated marks the types that have had an instance, which are those that a match must search.
func (tx *Tx) writeInstantiated(ctx context.Context, shapes map[string]*tosca.Shape) error {
	var rows []params
	for _, digest := range slices.Sorted(maps.Keys(shapes)) {
		tx.env.store.shapes.ContainsOrAdd(digest, shapes[digest])
		if !tx.env.knows(presentInstantiated, digest) {
			rows = append(rows, typeRow(shapes[digest]))
			tx.learn(presentInstantiated, digest)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.run(ctx, mergeTypes+" WITH t WHERE t.instantiated IS NULL SET t.instantiated = true", params{"types": rows})
	return err
}

func (tx *Tx) writeNodeTemplates(ctx context.Context, element string, t *tosca.Template, types []string) error {
	byType := make(map[string][]params, len(types))
	var requirements [][]string
	for _, node := range t.Nodes {
		digest := node.Type.Shape().Digest
		byType[digest] = append(byType[digest], params{"name": node.Name, "description": orNull(node.Description)})
		for _, r := range node.Requirements {
			if r.Node != "" {
				requirements = append(requirements, []string{node.Name, r.Name, r.Node})
			}
		}
	}
	p := params{"element": element, "digest": t.Digest, "types": distinct(types), "nodes": byType}
	_, err := tx.run(ctx, `
		MATCH (t) WHERE elementId(t) = $element
		UNWIND $types AS digest
		MATCH (type:Type {env: $env, digest: digest}) USING INDEX SEEK type:Type(env, digest)
		CREATE (t)-[:DEFINES]->(type)
		FOREACH (node IN $nodes[digest] |
			CREATE (t)-[:DECLARES]->(:NodeTemplate {env: $env, template: $digest, name: node.name, description: node.description})-[:OF_TYPE]->(type))`, p)
	if err != nil || len(requirements) == 0 {
		return err
	}
	_, err = tx.run(ctx, `
		UNWIND $requirements AS r
		MATCH (a:NodeTemplate {env: $env, template: $digest, name: r[0]}) USING INDEX SEEK a:NodeTemplate(env, template, name)
		MATCH (b:NodeTemplate {env: $env, template: $digest, name: r[2]}) USING INDEX SEEK b:NodeTemplate(env, template, name)
		CREATE (a)-[:REQUIRES {requirement: r[1]}]->(b)`, params{"digest": t.Digest, "requirements": requirements})
	return err
}

// writeExtended draws those of a commit's templates that are in no catalog, since additions made them from a base.
func (tx *Tx) writeExtended(ctx context.Context, templates []*tosca.Template, base string) error {
	for _, t := range slices.SortedFunc(slices.Values(templates), func(a, b *tosca.Template) int { return cmp.Compare(a.Digest, b.Digest) }) {
		if !tx.env.knows(presentTemplate, t.Digest) {
			if _, err := tx.writeTemplate(ctx, t, params{"base": base}); err != nil {
				return err
			}
		}
	}
	return nil
}
