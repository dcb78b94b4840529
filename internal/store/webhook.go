package store

import (
	"context"
	"time"
)

// Webhook is a URL to which an environment's events are posted.
type Webhook struct {
	Environment, ID, URL string
	// Service narrows the events, unless it is empty.
	Service string
	// Cursor is the last event that it is done with.
	Cursor int64
	// Failures counts the attempts since the last that succeeded.
	Failures  int
	LastError string
	sealed    []byte
}

const webhookColumns = "w.env, w.id, w.url, w.service, w.cursor, w.failures, w.lastError, w.sealed"

func readWebhooks(rows []row, err error) ([]*Webhook, error) {
	hooks := make([]*Webhook, len(rows))
	for n, r := range rows {
		hooks[n] = &Webhook{r.text(0), r.text(1), r.text(2), r.text(3), r.int64(4), r.int(5), r.text(6), r.bytes(7)}
	}
	return hooks, err
}

// AddWebhook stores a webhook, which starts after the last event, with the key of its signatures.
func (e *Env) AddWebhook(ctx context.Context, id, url, service string, key []byte) (*Webhook, error) {
	sealed, err := e.seal(key)
	if err != nil {
		return nil, err
	}
	return firstOf(readWebhooks(e.write(ctx, `
		MERGE (e:Environment {env: $env}) ON CREATE SET e.events = 0, e.expired = 0
		CREATE (w:Webhook {env: $env, id: $id, url: $url, service: $service, cursor: e.events, failures: 0, due: 0, sealed: $sealed})
		RETURN `+webhookColumns, params{"id": id, "url": url, "service": service, "sealed": sealed})))
}

// WebhookKey opens the key of a webhook's signatures.
func (e *Env) WebhookKey(w *Webhook) ([]byte, error) { return e.unseal(w.sealed) }

// Webhooks returns the environment's webhooks, the oldest first.
func (e *Env) Webhooks(ctx context.Context) ([]*Webhook, error) {
	return readWebhooks(e.read(ctx, "MATCH (w:Webhook {env: $env}) RETURN "+webhookColumns+" ORDER BY w.id", nil))
}

// DeleteWebhook reports whether there was one.
func (e *Env) DeleteWebhook(ctx context.Context, id string) (bool, error) {
	rows, err := e.write(ctx, "MATCH (w:Webhook {env: $env, id: $id}) DELETE w RETURN 1", params{"id": id})
	return len(rows) > 0, err
}

// DueWebhooks returns, from all environments, those that are behind and that no server holds.
func (s *Store) DueWebhooks(ctx context.Context) ([]*Webhook, error) {
	return readWebhooks(s.read(ctx, `
		MATCH (w:Webhook) WHERE w.due <= timestamp()
		MATCH (e:Environment {env: w.env}) USING INDEX SEEK e:Environment(env) WHERE e.events > w.cursor
		RETURN `+webhookColumns, nil))
}

// ClaimWebhook holds a webhook that is due for a while, and returns it as it is then, or else nil.
func (e *Env) ClaimWebhook(ctx context.Context, id, holder string, hold time.Duration) (*Webhook, error) {
	return firstOf(readWebhooks(e.write(ctx, `
		MATCH (w:Webhook {env: $env, id: $id}) `+lock("w")+`
		WITH w WHERE w.due <= timestamp()
		SET w.holder = $holder, w.due = timestamp() + $hold
		RETURN `+webhookColumns, params{"id": id, "holder": holder, "hold": hold.Milliseconds()})))
}

// SaveWebhook stores how far a webhook has come, and keeps others off it for a while. It reports
// whether the holder still had it.
func (e *Env) SaveWebhook(ctx context.Context, w *Webhook, holder string, hold time.Duration) (bool, error) {
	rows, err := e.write(ctx, `
		MATCH (w:Webhook {env: $env, id: $id}) `+lock("w")+`
		WITH w WHERE w.holder = $holder
		SET w.cursor = $cursor, w.failures = $failures, w.lastError = $error, w.due = timestamp() + $hold
		RETURN 1`,
		params{"id": w.ID, "holder": holder, "cursor": w.Cursor, "failures": w.Failures, "error": orNull(w.LastError), "hold": hold.Milliseconds()})
	return len(rows) > 0, err
}
