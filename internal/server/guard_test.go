package server

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/graph"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/store"
)

// issue returns the id of a new token for the site's environment alone, and a client that bears it.
func (s *site) issue(role access.Role, scope string) (string, *site) {
	s.Helper()
	answer := s.data(`mutation($name: String!, $role: Role!, $env: String!, $scope: String) {
		createToken(name: $name, role: $role, environments: [$env], scope: $scope) { secret token { id } } }`,
		vars{"name": rand.Text(), "role": role, "env": s.env, "scope": scope})
	return pick(s, answer, "id")[0], s.as(pick(s, answer, "secret")[0])
}

func schema() *ast.Schema { return graph.NewExecutableSchema(graph.Config{}).Schema() }

// callOf writes an operation on a root field with the arguments that it must have, none of which names
// anything that exists.
func callOf(root *ast.Definition, field *ast.FieldDefinition) string {
	var arguments []string
	for _, argument := range field.Arguments {
		if !argument.Type.NonNull || argument.DefaultValue != nil {
			continue
		}
		value := `"!"`
		if argument.Type.Elem != nil {
			value = "[]"
		} else if argument.Type.Name() == "Role" {
			value = "AGENT"
		}
		arguments = append(arguments, argument.Name+": "+value)
	}
	call := field.Name
	if arguments != nil {
		call += "(" + strings.Join(arguments, ", ") + ")"
	}
	if schema().Types[field.Type.Name()].Kind == ast.Object {
		call += " { __typename }"
	}
	return strings.ToLower(root.Name) + " { ... on " + root.Name + " { it: " + call + " } }"
}

func TestNoFieldEscapesTheDecision(t *testing.T) {
	s := newSite(t)
	s.deploy("a", onePart)
	// What each role may do is stated here apart from the schema, whose every root field is then tried.
	forAdmins := short("tokens webhooks createToken revokeToken createWebhook deleteWebhook takeStep reportStep")
	allowed := map[access.Role]func(root, field string) bool{
		access.Read:    func(root, field string) bool { return root != "Mutation" && !slices.Contains(forAdmins, field) },
		access.Operate: func(_, field string) bool { return field != "rotateKey" && !slices.Contains(forAdmins, field) },
		access.Admin:   func(_, field string) bool { return field != "rotateKey" }, // since its token is for one environment
		access.Notify:  func(_, field string) bool { return field == "viewer" || field == "notify" },
		access.Agent:   func(_, field string) bool { return field == "viewer" }, // since "!" is not its instance
	}
	for role, may := range allowed {
		_, client := s.issue(role, map[access.Role]string{access.Agent: "a/part"}[role])
		for _, root := range []*ast.Definition{schema().Query, schema().Mutation, schema().Subscription} {
			for _, field := range root.Fields {
				if strings.HasPrefix(field.Name, "__") {
					continue
				}
				call := callOf(root, field)
				require.Equal(t, http.StatusUnauthorized, s.as("").post(call, nil).status, call)
				require.Equal(t, http.StatusForbidden, client.in("another").post(call, nil).status, call)
				var answer reply
				if root == schema().Subscription {
					answer = client.subscribe(strings.Replace(call, "events", `events(after: "0")`, 1)).next()
				} else {
					answer = client.post(call, nil)
				}
				require.NotContains(t, short("GRAPHQL_VALIDATION_FAILED INTERNAL"), answer.code(), "%s: %v", call, answer.Errors)
				require.Equal(t, may(root.Name, field.Name), answer.code() != "FORBIDDEN", "%s with %s", call, role)
			}
		}
		for _, path := range []string{"/prometheus/" + s.env, "/prometheus/another", "/metrics"} {
			status, _ := client.fetch(http.MethodGet, path, nil)
			require.Equal(t, may("Query", "") && strings.HasSuffix(path, s.env), status == http.StatusOK, "%s with %s", path, role)
		}
	}
}

func TestTheSchemaIsDescribedAndDecidedAtItsRoots(t *testing.T) {
	roots := []*ast.Definition{schema().Query, schema().Mutation, schema().Subscription}
	for name, definition := range schema().Types {
		if definition.BuiltIn {
			continue
		}
		require.NotEmpty(t, definition.Description, name)
		for _, value := range definition.EnumValues {
			require.NotEmpty(t, value.Description, "%s.%s", name, value.Name)
		}
		for _, field := range definition.Fields {
			require.True(t, field.Description != "" || strings.HasPrefix(field.Name, "__"), "%s.%s", name, field.Name)
			needs := field.Directives.ForName("needs")
			require.True(t, needs == nil || slices.Contains(roots, definition), "@needs on %s.%s would not be read", name, field.Name)
			require.NotContains(t, roots, schema().Types[field.Type.Name()], "%s.%s leads back to a root", name, field.Name)
			if needs != nil && !slices.Contains(short("ADMIN READ OPERATE"), needs.Arguments.ForName("role").Value.Raw) {
				for _, inner := range schema().Types[field.Type.Name()].Fields {
					require.True(t, schema().Types[inner.Type.Name()].IsLeafType(), "%s leads a token that may not read on to %s", field.Name, inner.Name)
				}
			}
		}
	}
}

func TestTokens(t *testing.T) {
	s := newSite(t)
	run := s.deploy("a", onePart)
	s.deploy("b", onePart)

	_, operator := s.issue(access.Operate, "")
	const grant = `mutation($grants: GrantsInput) { update(service: "a", grants: $grants, dryRun: true) { warnings } }`
	require.Equal(t, "FORBIDDEN", operator.post(grant, vars{"grants": vars{"network": true}}).code())
	operator.data(grant, nil)
	require.Equal(t, operator.one("name", "{ viewer { name } }", nil), s.one("actor", `{ run(id: "`+operator.change(`cordon(address: "a/part"`)+`") { actor } }`, nil))
	require.Equal(t, `["`+s.env+`"]`, operator.one("environments", "{ environments }", nil))

	_, notifier := s.issue(access.Notify, "a")
	notifier.data(`mutation { notify(address: "a/part", notification: "Life.sampled", outputs: {load: 1}) }`, nil)
	require.Equal(t, "FORBIDDEN", notifier.post(`mutation { notify(address: "b/part", notification: "Life.sampled", outputs: {load: 1}) }`, nil).code())
	_, agent := s.issue(access.Agent, "a/part")
	require.NotEqual(t, "FORBIDDEN", agent.post(`mutation { reportStep(address: "a/part[0]", id: "x", report: "") }`, nil).code())

	id, limited := s.issue(access.Admin, "")
	require.Equal(t, "FORBIDDEN", limited.post(`mutation { createToken(name: "wider", role: READ) { secret } }`, nil).code())
	foreign, _ := s.in("test-"+rand.Text()).issue(access.Read, "")
	require.NotContains(t, limited.pick("id", "{ tokens { id } }", nil), foreign)
	require.Equal(t, "NOT_FOUND", limited.post(`mutation { revokeToken(id: "`+foreign+`") { id } }`, nil).code())
	name := limited.one("name", "{ viewer { name } }", nil)
	require.Equal(t, "ALREADY_EXISTS", s.post(`mutation { createToken(name: "`+name+`", role: READ) { secret } }`, nil).code())
	require.Equal(t, id, s.one("id", `mutation { revokeToken(id: "`+name+`") { id } }`, nil))
	require.Equal(t, http.StatusUnauthorized, limited.post("{ viewer { name } }", nil).status)

	stored, err := s.server.Resolver.Store.Tokens(t.Context())
	require.NoError(t, err)
	for _, token := range stored {
		require.NotContains(t, fmt.Sprint(token), limited.token)
	}
	expired := access.NewSecret()
	require.NoError(t, s.server.Resolver.Store.AddToken(t.Context(), &store.Token{
		ID: rand.Text(), Name: rand.Text(), Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(expired))), Role: "READ", Created: time.Now(), Expires: time.Now(),
	}))
	require.Contains(t, s.as(expired).post("{ viewer { name } }", nil).Errors[0].Message, "expired")

	ids := s.pick("id", `{ instance(address: "a/part") { id } service(name: "a") { template { id } } }`, nil)
	elsewhere := s.in("test-" + rand.Text())
	require.JSONEq(t, `{"instanceById": null, "template": null, "run": null}`,
		elsewhere.data(`{ instanceById(id: "`+ids[0]+`") { id } template(id: "`+ids[1]+`") { id } run(id: "`+run+`") { id } }`, nil))
	for _, call := range []string{`deploy(service: "a", template: "` + ids[1] + `") { warnings }`, `cancelRun(id: "` + run + `") { id }`} {
		require.Equal(t, "NOT_FOUND", elsewhere.post("mutation { "+call+" }", nil).code(), call)
	}
}

func TestOIDC(t *testing.T) {
	newKey := func() *rsa.PrivateKey {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		require.NoError(t, err)
		return key
	}
	key := newKey()
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.RS256}}}
	listener := httptest.NewServer(provider)
	defer listener.Close()
	provider.SetIssuer(listener.URL)
	issuer, err := access.NewIssuer(listener.URL, "inventory", "groups", []string{"staff=read", "cn=ops,dc=example=operate:prod"})
	require.NoError(t, err)
	s := newSite(t, func(c *setup) { c.issuer = issuer })
	bearing := func(key *rsa.PrivateKey, changes vars) *site {
		claims := vars{"iss": listener.URL, "aud": "inventory", "sub": "7", "exp": time.Now().Add(time.Hour).Unix(), "groups": []string{"staff", "cn=ops,dc=example"}}
		for name, value := range changes {
			claims[name] = value
		}
		text, err := json.Marshal(claims)
		require.NoError(t, err)
		return s.as(oidctest.SignIDToken(key, "k", oidc.RS256, string(text)))
	}
	const viewer = "{ viewer { name role } }"
	require.JSONEq(t, `{"viewer": {"name": "oidc:7", "role": "READ"}}`, bearing(key, nil).data(viewer, nil))
	require.Equal(t, "OPERATE", bearing(key, nil).in("prod").one("role", viewer, nil))
	require.Equal(t, http.StatusForbidden, bearing(key, vars{"groups": "guests"}).post(viewer, nil).status)
	for _, client := range []*site{bearing(newKey(), nil), bearing(key, vars{"aud": "other"}), bearing(key, vars{"exp": 1}), bearing(key, vars{"iss": "other"})} {
		require.Equal(t, http.StatusUnauthorized, client.post(viewer, nil).status)
	}
}
