package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func TestATemplateIsStoredOnceAndInItsEnvironment(t *testing.T) {
	e := newEstate(t)
	again := estateIn(t, openWithKeys(t, e.store.keys.path).Env(e.name))
	assert.EqualValues(t, 2, again.cypher("MATCH (:Template {env: $env, digest: 'estate'})-[:DECLARES]->(n) RETURN count(n)", nil))
	event, _ := e.lastEvent("")
	assert.Equal(t, []any{int64(1), TemplateAdded, Cause{Actor: "ann", Detail: "estate"}}, []any{event.Number, event.Kind, event.Cause})

	elsewhere, err := e.store.Env(newName()).Bundle(t.Context(), "estate")
	require.NoError(t, err)
	assert.Nil(t, elsewhere)
}

func TestTheLatestImplementationComesFirst(t *testing.T) {
	e := newEstate(t)
	add := func(digest string, node int) {
		template := &tosca.Template{Digest: digest, Substitution: &tosca.Substitution{NodeType: e.template.Nodes[node].Type}}
		require.NoError(t, e.AddTemplate(t.Context(), "ann", template, Bundle{}))
	}
	hosts := func() []string {
		digests, err := e.Implementations(t.Context(), these("Host", "Root"))
		require.NoError(t, err)
		return digests
	}
	add("a", 0)
	add("b", 0)
	add("c", 1)
	assert.Equal(t, these("b", "a"), hosts())
	add("a", 0)
	assert.Equal(t, these("a", "b"), hosts())
}

func TestASavedInstanceFollowsItsExtendedTemplate(t *testing.T) {
	e := newEstate(t)
	host := e.host("pool", 0, 1)
	e.create(host)
	extended := &tosca.Template{Digest: "extended", Nodes: these(&tosca.NodeTemplate{Name: "machine", Type: e.template.Nodes[0].Type})}
	renamed := e.stored(host)
	renamed.Template, renamed.Address.Path = extended.Digest, "machine"
	e.commit("pool", topology.Commit{Templates: these(e.template, extended), Save: these(renamed)})
	assert.Equal(t, []any{[]any{"pool/machine[0]", "machine", "estate"}}, e.cypher(
		"WITH $id AS id "+matchInstance+" RETURN [(i)-[:INSTANCE_OF]->(n)<-[:DECLARES]-(t) | [i.address, n.name, t.base]]", params{"id": host.ID}))
}
