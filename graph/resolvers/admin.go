package resolvers

import (
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"time"

	"example.com/inventory/graph"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/webhook"
)

func (query) Viewer(ctx context.Context) (*graph.Viewer, error) {
	s := sessionOf(ctx)
	return &graph.Viewer{Name: s.principal.Name, Role: graph.Role(s.principal.Role), Environment: s.env.Name(), Version: s.Version}, nil
}

func (query) Environments(ctx context.Context) ([]string, error) {
	s := sessionOf(ctx)
	names, err := s.Store.Environments(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !s.principal.Covers([]string{name}) }), err
}

func tokenOf(t *store.Token) *graph.Token {
	if t == nil {
		return nil
	}
	return &graph.Token{
		ID: t.ID, Name: t.Name, Role: graph.Role(t.Role), Environments: t.Environments, Scope: unlessZero(t.Scope),
		CreatedAt: t.Created.UTC(), ExpiresAt: momentOrNull(t.Expires), RevokedAt: momentOrNull(t.Revoked),
	}
}

func (query) Tokens(ctx context.Context) ([]*graph.Token, error) {
	s := sessionOf(ctx)
	tokens, err := s.Gate.Tokens(ctx, s.principal)
	return each(tokens, tokenOf), err
}

func (mutation) CreateToken(ctx context.Context, name string, role graph.Role, environments []string, scope *string, expiresAt *time.Time) (*graph.NewToken, error) {
	s := sessionOf(ctx)
	token := &store.Token{Name: name, Role: string(role), Environments: environments, Scope: given(scope), Expires: given(expiresAt)}
	secret, err := s.Gate.Issue(ctx, s.principal, token)
	return &graph.NewToken{Token: tokenOf(token), Secret: secret}, err
}

func (mutation) RevokeToken(ctx context.Context, id string) (*graph.Token, error) {
	s := sessionOf(ctx)
	token, err := s.Gate.Revoke(ctx, s.principal, id)
	return tokenOf(token), err
}

func (mutation) RotateKey(ctx context.Context) (int, error) {
	return sessionOf(ctx).Store.RotateKey(ctx)
}

func webhookOf(w *store.Webhook) *graph.Webhook {
	return &graph.Webhook{
		ID: w.ID, URL: w.URL, Service: unlessZero(w.Service), Cursor: strconv.FormatInt(w.Cursor, 10), Failures: w.Failures, LastError: unlessZero(w.LastError),
	}
}

func (query) Webhooks(ctx context.Context) ([]*graph.Webhook, error) {
	hooks, err := sessionOf(ctx).env.Webhooks(ctx)
	return each(hooks, webhookOf), err
}

func (mutation) CreateWebhook(ctx context.Context, url string, service *string) (*graph.NewWebhook, error) {
	hook, secret, err := webhook.Create(ctx, sessionOf(ctx).env, url, given(service))
	if err != nil {
		return nil, err
	}
	return &graph.NewWebhook{Webhook: webhookOf(hook), Secret: secret}, nil
}

func (mutation) DeleteWebhook(ctx context.Context, id string) (string, error) {
	deleted, err := sessionOf(ctx).env.DeleteWebhook(ctx, id)
	if !deleted && err == nil {
		err = topology.Refuse(topology.NotFound, "there is no webhook %q", id)
	}
	return id, err
}

func (mutation) TakeStep(ctx context.Context, address string) (*graph.AgentStep, error) {
	at, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	s := sessionOf(ctx)
	assignment := s.Runner.Agents().Take(ctx, s.env.Name(), at.String())
	if assignment == nil {
		return nil, nil
	}
	return &graph.AgentStep{ID: assignment.ID, Order: base64.StdEncoding.EncodeToString(assignment.Order)}, nil
}

func (mutation) ReportStep(ctx context.Context, address, id, report string) (string, error) {
	at, err := parseAddress(address)
	if err != nil {
		return "", err
	}
	data, err := base64.StdEncoding.DecodeString(report)
	if err != nil {
		return "", invalid("the report is not in standard Base64: %w", err)
	}
	s := sessionOf(ctx)
	verdict, err := s.Runner.Agents().Report(s.env.Name(), at.String(), id, data)
	if err != nil {
		return "", invalid("%w", err)
	}
	return string(verdict), nil
}
