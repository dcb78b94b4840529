package access

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

// Issue stores a token with the name, role, environments, scope and expiry given, and returns its
// secret. Nobody can issue a token that reaches further than their own.
func (g *Gate) Issue(ctx context.Context, by *Principal, token *store.Token) (secret string, err error) {
	if err := checkToken(token); err != nil {
		return "", err
	}
	if !by.Covers(token.Environments) {
		return "", topology.Refuse(Forbidden, "the token %q can issue tokens only for %s", by.Name, strings.Join(by.Environments, ", "))
	}
	secret = NewSecret()
	token.ID, token.Hash, token.Created = topology.NewID(), hashOf(secret), time.Now()
	return secret, g.store.AddToken(ctx, token)
}

func checkToken(token *store.Token) error {
	if err := topology.CheckName(token.Name); err != nil {
		return topology.Refuse(topology.Invalid, "a token's name: %w", err)
	}
	for _, environment := range token.Environments {
		if err := CheckEnvironment(environment); err != nil {
			return err
		}
	}
	if Role(token.Role) == Agent {
		address, err := topology.ParseAddress(token.Scope)
		if err != nil {
			return topology.Refuse(topology.Invalid, "the scope of an AGENT token is the instance that it serves: %w", err)
		}
		token.Scope = address.String()
	}
	switch role := Role(token.Role); {
	case token.Name == AdminName || strings.HasPrefix(token.Name, issuedPrefix):
		return topology.Refuse(topology.Invalid, "the name %q is kept for the server's first token and for OIDC users", token.Name)
	case role != Agent && role != Notify && token.Scope != "":
		return topology.Refuse(topology.Invalid, "only NOTIFY and AGENT tokens have a scope")
	case !token.Expires.IsZero() && token.Expires.Before(time.Now()):
		return topology.Refuse(topology.Invalid, "the token would have expired already")
	}
	return nil
}

// CheckEnvironment refuses a name that an environment cannot have.
func CheckEnvironment(name string) error {
	const longest = 63
	odd := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
	}
	if name == "" || len(name) > longest || name[0] == '.' || strings.ContainsFunc(name, odd) {
		return topology.Refuse(topology.Invalid, `%.70q cannot name an environment: use up to %d letters, digits, "-", "_" and "."`, name, longest)
	}
	return nil
}

// Tokens lists the stored tokens that reach no further than the principal's own.
func (g *Gate) Tokens(ctx context.Context, by *Principal) ([]*store.Token, error) {
	tokens, err := g.store.Tokens(ctx)
	return slices.DeleteFunc(tokens, func(t *store.Token) bool { return !by.Covers(t.Environments) }), err
}

// Revoke ends one of those, by its id or, while it is not revoked, its name.
func (g *Gate) Revoke(ctx context.Context, by *Principal, idOrName string) (*store.Token, error) {
	tokens, err := g.Tokens(ctx, by)
	if err != nil {
		return nil, err
	}
	for _, token := range tokens {
		if token.ID == idOrName || token.Name == idOrName && token.Revoked.IsZero() {
			defer g.known.Purge()
			return g.store.RevokeToken(ctx, token.ID)
		}
	}
	return nil, topology.Refuse(topology.NotFound, "there is no token %q", idOrName)
}
