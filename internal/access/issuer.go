package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"example.com/inventory/internal/topology"
)

const issuedPrefix = "oidc:"

// Issuer is an OpenID Connect provider whose signed tokens the server accepts.
type Issuer struct {
	url, audience, claim string
	grants               []grant
	verifier             atomic.Pointer[oidc.IDTokenVerifier]
}

// grant gives a role to those whose claim has a value.
type grant struct {
	value        string
	role         Role
	environments []string
}

// NewIssuer checks the settings; the provider is first asked when one of its tokens arrives. Each
// grant is VALUE=ROLE or VALUE=ROLE:ENVIRONMENT,..., where VALUE is looked for in the named claim.
func NewIssuer(address, audience, claim string, grants []string) (*Issuer, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())) {
		return nil, fmt.Errorf("the OIDC issuer %q is not an https URL", address)
	}
	if audience == "" || len(grants) == 0 {
		return nil, errors.New("an OIDC issuer needs --oidc-audience and at least one --oidc-grant")
	}
	issuer := &Issuer{url: address, audience: audience, claim: claim}
	for _, text := range grants {
		g, err := parseGrant(text)
		if err != nil {
			return nil, err
		}
		issuer.grants = append(issuer.grants, g)
	}
	return issuer, nil
}

// IsLoopback reports whether a host's name or address stands for this machine alone.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func parseGrant(text string) (grant, error) {
	equals := strings.LastIndexByte(text, '=') // a value may be an LDAP name, which has its own
	role, environments, limited := strings.Cut(text[equals+1:], ":")
	g := grant{role: Role(strings.ToUpper(role))}
	if equals < 1 || g.role != Read && g.role != Operate && g.role != Admin {
		return g, fmt.Errorf("the OIDC grant %q is not VALUE=ROLE[:ENVIRONMENT,...] with the role read, operate or admin", text)
	}
	g.value = text[:equals]
	if limited {
		g.environments = strings.Split(environments, ",")
	}
	for _, environment := range g.environments {
		if err := CheckEnvironment(environment); err != nil {
			return g, fmt.Errorf("the OIDC grant %q: %w", text, err)
		}
	}
	return g, nil
}

func (i *Issuer) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	if verifier := i.verifier.Load(); verifier != nil {
		return verifier, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second}), i.url)
	if err != nil {
		return nil, topology.Refuse(Unauthenticated, "the token cannot be checked, because its issuer does not answer: %w", err)
	}
	i.verifier.CompareAndSwap(nil, provider.Verifier(&oidc.Config{ClientID: i.audience}))
	return i.verifier.Load(), nil
}

// verify gives the token's holder the highest role that any of their grants has in the environment.
func (i *Issuer) verify(ctx context.Context, secret, environment string) (trusted, error) {
	verifier, err := i.discover(ctx)
	if err != nil {
		return trusted{}, err
	}
	var claims map[string]json.RawMessage
	token, err := verifier.Verify(ctx, secret)
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return trusted{}, topology.Refuse(Unauthenticated, "the token is not valid: %w", err)
	}
	name := issuedPrefix + cmp.Or(append(texts(claims["email"]), token.Subject)...)
	values := texts(claims[i.claim])
	var best *Principal
	for _, g := range i.grants {
		p := &Principal{ID: issuedPrefix + token.Subject, Name: name, Role: g.role, Environments: g.environments}
		if slices.Contains(values, g.value) && p.Covers([]string{environment}) && (best == nil || p.outranks(best)) {
			best = p
		}
	}
	if best == nil {
		return trusted{}, topology.Refuse(Forbidden, "the claim %q of %s gives no role in the environment %q", i.claim, name, environment)
	}
	return trusted{best, token.Expiry}, nil
}

func (p *Principal) outranks(other *Principal) bool {
	if p.Role == other.Role {
		return p.Covers(other.Environments)
	}
	return p.Role.includes(other.Role)
}

// texts reads a claim that is a string or a list of strings.
func texts(claim json.RawMessage) []string {
	var one string
	if json.Unmarshal(claim, &one) == nil {
		return []string{one}
	}
	var many []string
	_ = json.Unmarshal(claim, &many) // any other claim holds no values
	return many
}
