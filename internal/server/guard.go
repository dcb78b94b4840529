package server

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"example.com/inventory/graph"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/topology"
)

const defaultEnvironment = "default"

// caller is where a request comes from, and the token that it bears.
type caller struct {
	environment, secret string
	address, requestID  string
	principal           *access.Principal
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

func newCaller(w http.ResponseWriter, r *http.Request) *caller {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	return &caller{
		environment: cmp.Or(r.PathValue("environment"), defaultEnvironment), secret: bearer(r.Header.Get("Authorization")),
		address: address, requestID: w.Header().Get(requestIDHeader),
	}
}

func bearer(authorization string) string {
	if scheme, secret, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

// identify returns who holds the caller's token now, if they may enter the environment at all.
func (s *Server) identify(ctx context.Context, c *caller) (*access.Principal, error) {
	principal, err := s.Resolver.Gate.Identify(ctx, c.secret, c.environment, c.address)
	if err != nil {
		return nil, err
	}
	return principal, cmp.Or(access.CheckEnvironment(c.environment), principal.Permit("entering", c.environment, access.Need{}))
}

// admit identifies the caller, and counts one request towards their rate.
func (s *Server) admit(ctx context.Context, c *caller) (err error) {
	if c.principal, err = s.identify(ctx, c); err == nil && !s.rates.Take(c.principal.ID) {
		return topology.Refuse(access.RateLimited, "the token %q has made more than %d requests a second", c.principal.Name, s.Limits.Rate)
	}
	return err
}

// forReaders guards an endpoint beside the API.
func (s *Server) forReaders(serve func(http.ResponseWriter, *http.Request, *caller) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := newCaller(w, r)
		err := s.admit(r.Context(), c)
		if err == nil {
			err = c.principal.Permit(r.URL.Path, c.environment, access.Need{Role: access.Read})
		}
		if err == nil {
			err = serve(w, r, c)
		}
		if err != nil {
			s.refuse(w, r, c, err)
		}
	})
}

// authorize decides for a whole operation before any of it runs. Only root fields need deciding: all
// that is beneath one is open to whoever may ask for it.
func authorize(c *caller, operation *graphql.OperationContext) error {
	for _, field := range graphql.CollectFields(operation, operation.Operation.SelectionSet, nil) {
		if strings.HasPrefix(field.Name, "__") {
			continue
		}
		arguments := field.ArgumentMap(operation.Variables)
		need := access.Need{Role: access.Read}
		if operation.Operation.Operation == ast.Mutation {
			need.Role = access.Operate
		}
		if directive := field.Definition.Directives.ForName("needs"); directive != nil {
			need = needOf(directive, arguments)
		}
		if err := c.principal.Permit("`"+field.Name+"`", c.environment, need); err != nil {
			return err
		}
		for _, argument := range field.Definition.Arguments {
			if directive := argument.Directives.ForName("needs"); directive != nil && arguments[argument.Name] != nil {
				if err := c.principal.Permit("`"+argument.Name+"` of `"+field.Name+"`", c.environment, needOf(directive, arguments)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func needOf(directive *ast.Directive, fieldArguments map[string]any) access.Need {
	asked := directive.ArgumentMap(nil)
	role, _ := asked["role"].(string)
	need := access.Need{Role: access.Role(role), Everywhere: asked["everywhere"] == true}
	text, _ := fieldArguments["address"].(string)
	if address, err := topology.ParseAddress(text); err == nil {
		switch asked["scope"] {
		case string(graph.ScopeService):
			need.Scope = address.Service
		case string(graph.ScopeInstance):
			need.Scope = address.String()
		}
	}
	return need
}
