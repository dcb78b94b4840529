// Package webhook posts an environment's events to URLs, in order and at least once, signed as the
// Standard Webhooks specification says. Of the servers that share a database, one holds each webhook at
// a time.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"syscall"
	"time"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
)

const (
	maxWebhooks   = 100 // in one environment
	eventsPerRead = 100
	// maxChanges is how many of an event's changes one delivery lists.
	maxChanges  = 1000
	postTimeout = 10 * time.Second
	// hold is how long other servers leave a webhook to one that may have died.
	hold         = 3 * postTimeout
	longestPause = 10 * time.Minute
)

// Create stores a webhook, and returns the secret with which its receiver checks signatures.
func Create(ctx context.Context, env *store.Env, address, service string) (hook *store.Webhook, secret string, err error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, "", topology.Refuse(topology.Invalid, "a webhook needs an http or https URL with no password in it")
	}
	hooks, err := env.Webhooks(ctx)
	if err != nil {
		return nil, "", err
	}
	if len(hooks) >= maxWebhooks {
		return nil, "", topology.Refuse(topology.OverLimit, "an environment may have up to %d webhooks", maxWebhooks)
	}
	key := make([]byte, sha256.Size)
	_, _ = rand.Read(key) // it never fails
	hook, err = env.AddWebhook(ctx, topology.NewID(), address, service, key)
	return hook, "whsec_" + base64.StdEncoding.EncodeToString(key), err
}

// Courier delivers the webhooks of every environment.
type Courier struct {
	Store *store.Store
	Log   *slog.Logger
	// Interval is how often it looks for events, and its first pause after a failure.
	Interval time.Duration
}

// Run delivers until the context ends.
func (c *Courier) Run(ctx context.Context) {
	client := newClient()
	defer client.CloseIdleConnections()
	var deliveries sync.WaitGroup
	defer deliveries.Wait()
	for ticks := time.Tick(c.Interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		due, _ := c.Store.DueWebhooks(ctx) // an outage is told of elsewhere, and the next tick tries again
		for _, hook := range due {
			deliveries.Go(func() {
				if err := c.deliver(ctx, client, hook); err != nil && ctx.Err() == nil {
					c.Log.Warn("a webhook is not being delivered", "environment", hook.Environment, "webhook", hook.ID, "error", err)
				}
			})
		}
	}
}

// newClient follows no redirect, which could lead anywhere.
func newClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkPeer(address) }}).DialContext
	transport.Proxy = checked(http.ProxyFromEnvironment)
	return &http.Client{Transport: transport, Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

type proxyChoice = func(*http.Request) (*url.URL, error)

// checked looks at where a proxy would take a request, since the dialler then sees only the proxy. A
// name that only the proxy can resolve is left to it.
func checked(choose proxyChoice) proxyChoice {
	return func(r *http.Request) (*url.URL, error) {
		proxy, err := choose(r)
		if proxy == nil {
			return nil, err
		}
		peers, _ := net.DefaultResolver.LookupNetIP(r.Context(), "ip", r.URL.Hostname())
		for _, peer := range peers {
			err = errors.Join(err, checkPeer(netip.AddrPortFrom(peer, 0).String()))
		}
		return proxy, err
	}
}

// checkPeer keeps deliveries from link-local addresses, where clouds hand out a machine's credentials.
// It sees the address after the name has been resolved.
func checkPeer(address string) error {
	peer, err := netip.ParseAddrPort(address)
	if err == nil && peer.Addr().Unmap().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is a link-local address", peer.Addr())
	}
	return err
}

// delivery is one server's turn at one webhook.
type delivery struct {
	*store.Webhook
	env    *store.Env
	client *http.Client
	holder string
	key    []byte
}

func (c *Courier) deliver(ctx context.Context, client *http.Client, hook *store.Webhook) (err error) {
	d := delivery{env: c.Store.Env(hook.Environment), client: client, holder: topology.NewID()}
	if d.key, err = d.env.WebhookKey(hook); err != nil {
		return err
	}
	if d.Webhook, err = d.env.ClaimWebhook(ctx, hook.ID, d.holder, hold); d.Webhook == nil {
		return err
	}
	var pause time.Duration
	if err = d.catchUp(ctx); err != nil && ctx.Err() == nil {
		pause = min(c.Interval<<min(d.Failures, 20), longestPause)
		d.Failures, d.LastError = d.Failures+1, err.Error()
	}
	_, unsaved := d.env.SaveWebhook(context.WithoutCancel(ctx), d.Webhook, d.holder, pause)
	return errors.Join(err, unsaved)
}

func (d *delivery) catchUp(ctx context.Context) error {
	for {
		events, cursor, err := d.env.EventsOn(ctx, d.Service, d.Cursor, eventsPerRead)
		if errors.Is(err, store.ErrExpired) {
			return d.skipExpired(ctx)
		} else if err != nil {
			return err
		}
		for n := range events {
			if err := d.post(ctx, &events[n]); err != nil {
				return err
			}
			d.Cursor, d.Failures, d.LastError = events[n].Number, 0, ""
			if held, err := d.env.SaveWebhook(ctx, d.Webhook, d.holder, hold); !held {
				return err
			}
		}
		if d.Cursor = cursor; len(events) < eventsPerRead {
			return nil
		}
	}
}

func (d *delivery) skipExpired(ctx context.Context) error {
	expired, _, err := d.env.EventRange(ctx)
	if err != nil {
		return err
	}
	err = fmt.Errorf("the events from %d to %d expired before they could be delivered", d.Cursor+1, expired)
	d.Cursor = expired
	return err
}

// payload is the body of a delivery. Its names are those of the API's Event.
type payload struct {
	Environment string    `json:"environment"`
	Cursor      string    `json:"cursor"`
	At          time.Time `json:"at"`
	Actor       string    `json:"actor"`
	Kind        string    `json:"kind"`
	Detail      string    `json:"detail,omitempty"`
	Service     string    `json:"service,omitempty"`
	Run         string    `json:"run,omitempty"`
	ChangeCount int       `json:"changeCount"`
	Changes     []change  `json:"changes"`
}

type change struct {
	Action  topology.Action `json:"action"`
	Address string          `json:"address"`
}

func (d *delivery) post(ctx context.Context, e *store.Event) error {
	delta, err := d.env.DifferencesOf(ctx, e)
	if err != nil {
		return err
	}
	differences, err := delta.Differences(0, maxChanges)
	if err != nil {
		return err
	}
	p := payload{d.Environment, strconv.FormatInt(e.Number, 10), e.Time, e.Actor, string(e.Kind), e.Detail, e.Service, e.Run, delta.Len(), []change{}}
	for _, difference := range differences {
		p.Changes = append(p.Changes, change{difference.Action, difference.Address.String()})
	}
	body, err := json.Marshal(p)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	id, now := d.ID+"_"+p.Cursor, strconv.FormatInt(time.Now().Unix(), 10)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now}, "Webhook-Signature": {sign(d.key, id, now, body)},
	}
	response, err := d.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, whose path may be a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("event %s was answered with the status %d", p.Cursor, response.StatusCode)
	}
	return nil
}

func sign(key []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
