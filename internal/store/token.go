package store

import (
	"context"
	"time"

	"example.com/inventory/internal/topology"
)

// Token is a credential. It belongs to the database as a whole, and its secret is never stored.
type Token struct {
	ID, Name, Hash string
	Role, Scope    string
	// Environments are those that it may enter; none means all.
	Environments []string
	// Expires and Revoked may be zero.
	Created, Expires, Revoked time.Time
}

const tokenColumns = "t.id, t.name, t.hash, t.role, t.scope, t.environments, t.created, t.expires, t.revoked"

func readTokens(rows []row, err error) ([]*Token, error) {
	tokens := make([]*Token, len(rows))
	for n, r := range rows {
		tokens[n] = &Token{r.text(0), r.text(1), r.text(2), r.text(3), r.text(4), r.texts(5), r.time(6), r.time(7), r.time(8)}
	}
	return tokens, err
}

func firstOf[T any](found []*T, err error) (*T, error) {
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// AddToken refuses a name that a token has which is not revoked.
func (s *Store) AddToken(ctx context.Context, t *Token) error {
	stored := params{
		"id": t.ID, "name": t.Name, "claims": t.Name, "hash": t.Hash, "role": t.Role, "scope": t.Scope,
		"environments": append([]string{}, t.Environments...), "created": t.Created.UTC(),
	}
	if !t.Expires.IsZero() {
		stored["expires"] = t.Expires.UTC()
	}
	_, err := s.write(ctx, "CREATE (t:Token) SET t = $token", params{"token": stored})
	if isDuplicate(err) {
		return topology.Refuse(topology.Exists, "there is a token named %q; revoke it first, or choose another name", t.Name)
	}
	return err
}

// TokenByHash returns nil if there is none.
func (s *Store) TokenByHash(ctx context.Context, hash string) (*Token, error) {
	return firstOf(readTokens(s.read(ctx, "MATCH (t:Token {hash: $hash}) USING INDEX SEEK t:Token(hash) RETURN "+tokenColumns, params{"hash": hash})))
}

// Tokens returns all tokens, the oldest first.
func (s *Store) Tokens(ctx context.Context) ([]*Token, error) {
	return readTokens(s.read(ctx, "MATCH (t:Token) RETURN "+tokenColumns+" ORDER BY t.id", nil))
}

// RevokeToken ends a token and frees its name. It returns nil if there is none.
func (s *Store) RevokeToken(ctx context.Context, id string) (*Token, error) {
	return firstOf(readTokens(s.write(ctx, `
		MATCH (t:Token {id: $id})
		SET t.revoked = coalesce(t.revoked, datetime.realtime('UTC')) REMOVE t.claims
		RETURN `+tokenColumns, params{"id": id})))
}
