package operation

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/tosca"
)

const (
	maxResponse    = 16 << 20
	requestTimeout = 2 * time.Minute
)

// caller makes the requests of one exchange.
type caller struct {
	*job
	exchange *exchange
	client   *http.Client
	// names are the inputs, the credentials' variables, and the outputs found so far.
	names placeholders
	found tosca.Values
}

func (j *job) runExchange(ctx context.Context) (tosca.Values, error) {
	_, source := j.primary()
	e, err := readExchange(source, j.parseYAML)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Primary, err)
	}
	c := &caller{job: j, exchange: e, names: placeholders{values: tosca.Values{}}, found: tosca.Values{}}
	maps.Copy(c.names.values, j.Inputs)
	for _, entry := range j.Env {
		name, value, _ := strings.Cut(entry, "=")
		c.names.values[name] = tosca.StringValue(value)
	}
	if c.client, err = c.newClient(); err != nil {
		return nil, err
	}
	request, err := c.firstRequest()
	if err != nil {
		return nil, err
	}
	answer, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(e.Success, answer.status) && answer.status/100 != 2 {
		return nil, c.refusal(request, answer)
	}
	c.take(e.Outputs, answer)
	if e.Wait != nil {
		err = c.poll(ctx, request, answer)
	}
	return c.found, err
}

func (c *caller) newClient() (*http.Client, error) {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
		// On a reused connection, net/http would repeat a request by itself.
		DisableKeepAlives: true,
	}
	if c.exchange.CA != "" {
		pem, err := c.names.fill(c.exchange.CA, verbatim)
		if err != nil {
			return nil, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, errors.New("ca holds no PEM certificate")
		}
	}
	return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// The headers may hold a token, and a change that turned into a GET was not made.
		if len(via) >= 5 || !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method && next.Response.StatusCode != http.StatusSeeOther {
			return http.ErrUseLastResponse
		}
		return nil
	}}, nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

type request struct {
	method     string
	url        *url.URL
	header     http.Header
	body       []byte
	idempotent bool
}

func (r *request) String() string { return r.method + " " + r.url.Redacted() }

func (c *caller) firstRequest() (r *request, err error) {
	e := c.exchange
	r = &request{method: e.method(), header: http.Header{"Accept": {"application/json"}}}
	r.idempotent = e.Idempotent || r.method != http.MethodPost && r.method != http.MethodPatch
	if r.url, err = c.fillURL(e.URL, &url.URL{}); err != nil {
		return nil, err
	}
	if r.method != http.MethodGet {
		r.header.Set("Idempotency-Key", c.StepKey)
	}
	if !e.Body.IsAbsent() {
		body, err := c.names.fillValue(e.Body)
		if err != nil {
			return nil, err
		}
		if r.body = []byte(body.Reveal()); body.Kind() != tosca.String {
			r.header.Set("Content-Type", "application/json")
		}
	}
	for name, template := range e.Headers {
		value, err := c.names.fill(text(template), verbatim)
		if err != nil {
			return nil, err
		}
		r.header.Set(name, value)
	}
	return r, nil
}

// fillURL takes a placeholder at the very start as a URL, and escapes every other.
func (c *caller) fillURL(template string, base *url.URL) (*url.URL, error) {
	filled, err := c.names.fill(template, func(before, value string) string {
		switch {
		case before == "" && strings.Contains(template, "}/"):
			return strings.TrimRight(value, "/")
		case before == "":
			return value
		case value == "." || value == "..":
			return strings.Repeat("%2E", len(value))
		default:
			return escapeURLPart(value)
		}
	})
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(filled)
	if err == nil && !u.IsAbs() {
		u = base.ResolveReference(u)
	}
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s does not give an http or https URL", template)
	}
	return u, nil
}

func escapeURLPart(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// send tries again after a passing fault, but repeats a request that is not idempotent only if the
// server cannot have acted on it.
func (c *caller) send(ctx context.Context, r *request) (*response, error) {
	retries := defaultRetries
	if c.exchange.Retries != nil {
		retries = *c.exchange.Retries
	}
	for attempt, pause := 0, 250*time.Millisecond; ; attempt, pause = attempt+1, min(2*pause, 30*time.Second) {
		answer, connected, err := c.sendOnce(ctx, r)
		var again bool
		if err != nil {
			fmt.Fprintf(c.stdout, "%s: %v\n", r, err)
			again = (!connected || r.idempotent) && !errors.Is(err, place.ErrDeniedPort)
			if err = fmt.Errorf("%s: %w", r, err); connected && !again {
				err = fmt.Errorf("%w; it may have been carried out, so it was not repeated", err)
			}
		} else {
			fmt.Fprintf(c.stdout, "%s: %d\n", r, answer.status)
			again = answer.status == http.StatusTooManyRequests || r.idempotent && slices.Contains([]int{408, 500, 502, 503, 504}, answer.status)
			if seconds, err := strconv.Atoi(answer.header.Get("Retry-After")); err == nil {
				pause = max(pause, time.Duration(min(seconds, 300))*time.Second)
			}
		}
		if !again || attempt >= retries {
			return answer, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

func (c *caller) sendOnce(ctx context.Context, r *request) (answer *response, connected bool, err error) {
	var gotConnection atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { gotConnection.Store(true) }})
	out, err := http.NewRequestWithContext(ctx, r.method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, false, err
	}
	out.Header, out.Host = r.header, r.header.Get("Host")
	in, err := c.client.Do(out)
	if wrapped := (*url.Error)(nil); errors.As(err, &wrapped) {
		return nil, gotConnection.Load(), wrapped.Err
	} else if err != nil {
		return nil, gotConnection.Load(), err
	}
	defer in.Body.Close()
	body, err := io.ReadAll(io.LimitReader(in.Body, maxResponse+1))
	if len(body) > maxResponse {
		err = fmt.Errorf("the response is larger than %d MB", maxResponse>>20)
	}
	answer = &response{status: in.StatusCode, header: in.Header, text: string(body)}
	_ = answer.json.UnmarshalJSON(body) // pointers into any other body find nothing
	return answer, true, err
}

// refusal puts the body on standard error, where it is masked before it is cut short.
func (c *caller) refusal(r *request, answer *response) error {
	fmt.Fprintln(c.stderr, answer.text)
	return fmt.Errorf("%s answered %d %s", r, answer.status, http.StatusText(answer.status))
}

func (c *caller) take(outputs map[string]string, answer *response) {
	for name, selector := range outputs {
		if v := answer.pick(selector); !v.IsAbsent() {
			c.found[name], c.names.values[name] = v, v
		}
	}
}

// poll asks until the wait's condition holds. The step's timeout is its only bound.
func (c *caller) poll(ctx context.Context, first *request, firstAnswer *response) (err error) {
	w := c.exchange.Wait
	r := &request{method: http.MethodGet, url: first.url, header: http.Header{}, idempotent: true}
	if w.URL != "" {
		r.url, err = c.fillURL(w.URL, first.url)
	} else if location := firstAnswer.header.Get("Location"); location != "" {
		r.url, err = first.url.Parse(location)
	}
	if err != nil {
		return err
	}
	if sameOrigin(r.url, first.url) {
		r.header = first.header.Clone()
		r.header.Del("Idempotency-Key")
		r.header.Del("Content-Type")
	}
	until, untilErr := c.names.fillValue(tosca.MapValue(w.Until))
	fail, failErr := c.names.fillValue(tosca.MapValue(w.Fail))
	if err := cmp.Or(untilErr, failErr); err != nil {
		return err
	}
	for {
		answer, err := c.send(ctx, r)
		if err != nil {
			return err
		}
		switch ok := answer.status/100 == 2; {
		case len(w.Fail) > 0 && answer.meets(fail.Fields()):
			fmt.Fprintln(c.stderr, answer.text)
			return fmt.Errorf("%s reports a failure: %s", r, tosca.MapValue(w.Fail))
		case answer.meets(until.Fields()) && (ok || !w.Until["status"].IsAbsent()):
			c.take(w.Outputs, answer)
			return nil
		case !ok && answer.status != http.StatusNotFound && answer.status < 500:
			return c.refusal(r, answer)
		}
		if err := sleep(ctx, cmp.Or(time.Duration(w.Every), 2*time.Second)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
