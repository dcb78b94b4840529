package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	secretPrefix = "inv_"
	// AdminName is the name of the token that a server starts with.
	AdminName = "admin"
	// MinAdminSecret is the fewest characters of that token's secret.
	MinAdminSecret = 16
	// TrustFor is how long a server goes by what it last read of a token, and so how long one that
	// was revoked through another server may still work here.
	TrustFor = 2 * time.Second
	// A client whose tokens fail more often than this, each second, is refused without a look-up.
	failuresPerSecond = 50
	remembered        = 10_000
)

// NewSecret returns the secret of a new token.
func NewSecret() string { return secretPrefix + rand.Text() + rand.Text() }

// hashOf needs no salt or stretching: a secret is random, and too long to guess.
func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Gate tells who holds a token, and keeps the stored tokens.
type Gate struct {
	store     *store.Store
	adminHash string
	admin     *Principal
	issuer    *Issuer
	known     *lru.Cache[string, trusted]
	failures  *Rates
}

type trusted struct {
	principal *Principal
	until     time.Time
}

// NewGate returns a gate that knows the admin's secret, the stored tokens and, unless the issuer is
// nil, its tokens.
func NewGate(s *store.Store, adminSecret string, issuer *Issuer) *Gate {
	known, _ := lru.New[string, trusted](remembered) // fails only for a size below one
	return &Gate{
		store:     s,
		adminHash: hashOf(adminSecret),
		admin:     &Principal{ID: AdminName, Name: AdminName, Role: Admin},
		issuer:    issuer,
		known:     known,
		failures:  NewRates(failuresPerSecond),
	}
}

// Identify returns who holds a secret that came from a client's address, for use in an environment.
func (g *Gate) Identify(ctx context.Context, secret, environment, client string) (*Principal, error) {
	if secret == "" {
		return nil, topology.Refuse(Unauthenticated, "a token is needed: send it as Authorization: Bearer TOKEN, or set INVENTORY_TOKEN")
	}
	hash := hashOf(secret)
	if subtle.ConstantTimeCompare([]byte(hash), []byte(g.adminHash)) == 1 {
		return g.admin, nil
	}
	key := hash + environment
	known, seen := g.known.Get(key)
	if seen && time.Now().Before(known.until) {
		return known.principal, nil
	}
	if !seen && g.failures.Spent(client) {
		return nil, topology.Refuse(RateLimited, "too many tokens from this address were not valid; try again in a second")
	}
	known, err := g.look(ctx, secret, hash, environment)
	if err != nil {
		if _, refused := errors.AsType[*topology.Refusal](err); refused {
			g.known.Remove(key)
			g.failures.Take(client)
		}
		return nil, err
	}
	g.known.Add(key, known)
	return known.principal, nil
}

func (g *Gate) look(ctx context.Context, secret, hash, environment string) (trusted, error) {
	invalid := topology.Refuse(Unauthenticated, "the token is not valid")
	if !strings.HasPrefix(secret, secretPrefix) {
		if g.issuer == nil || strings.Count(secret, ".") != 2 {
			return trusted{}, invalid
		}
		return g.issuer.verify(ctx, secret, environment)
	}
	until := time.Now().Add(TrustFor)
	token, err := g.store.TokenByHash(ctx, hash)
	switch {
	case err != nil:
		return trusted{}, fmt.Errorf("check the token: %w", err)
	case token == nil:
		return trusted{}, invalid
	case !token.Revoked.IsZero():
		return trusted{}, topology.Refuse(Unauthenticated, "the token %q was revoked", token.Name)
	case token.Expires.IsZero():
	case time.Now().After(token.Expires):
		return trusted{}, topology.Refuse(Unauthenticated, "the token %q expired at %s", token.Name, token.Expires.UTC().Format(time.RFC3339))
	case token.Expires.Before(until):
		until = token.Expires
	}
	return trusted{&Principal{token.ID, token.Name, Role(token.Role), token.Environments, token.Scope}, until}, nil
}
