// Package client speaks GraphQL over HTTP to one environment of a server: requests by POST, and
// subscriptions by server-sent events. It knows nothing of the schema.
package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Document is the text of a GraphQL operation.
type Document string

// Variables are an operation's variables, in any form that encodes as JSON.
type Variables map[string]any

// Config says which server to ask, and as whom.
type Config struct {
	URL         string
	Environment string // empty for the default
	Token       string
	// Direct passes over the proxy settings of the environment.
	Direct bool
}

// Client is safe for concurrent use.
type Client struct {
	config   Config
	endpoint string
	http     http.Client
}

// ConnectTimeout bounds connecting, and again the TLS handshake.
const ConnectTimeout = 10 * time.Second

// New makes a client. It follows no redirect, so the token reaches only the server that was named.
func New(config Config) *Client {
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: ConnectTimeout}).DialContext,
		TLSHandshakeTimeout: ConnectTimeout,
		DisableCompression:  config.Direct,
	}
	if !config.Direct {
		transport.Proxy = http.ProxyFromEnvironment
	}
	c := &Client{config: config, endpoint: config.URL + "/graphql"}
	if config.Environment != "" {
		c.endpoint += "/" + url.PathEscape(config.Environment)
	}
	c.http = http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c
}

// Response is an answer as the server gave it.
type Response struct {
	Data   json.RawMessage `json:"data,omitempty"`
	Errors Errors          `json:"errors,omitempty"`
}

// Decode returns the response's errors, or else its data.
func Decode[T any](r *Response) (data T, err error) {
	if len(r.Errors) > 0 {
		return data, r.Errors
	}
	err = json.Unmarshal(r.Data, &data)
	return data, err
}

// Do sends a query or a mutation, and returns its data or its errors.
func Do[T any](ctx context.Context, c *Client, document Document, variables Variables) (data T, err error) {
	response, err := c.Send(ctx, document, variables)
	if err != nil {
		return data, err
	}
	return Decode[T](response)
}

// Send sends a query or a mutation. Its error is only for a request that got no GraphQL answer.
func (c *Client) Send(ctx context.Context, document Document, variables Variables) (*Response, error) {
	reply, err := c.post(ctx, document, variables, "application/json")
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return c.read(reply)
}

// Subscribe calls each with every item of a subscription, until the server completes it.
func (c *Client) Subscribe(ctx context.Context, document Document, variables Variables, each func(*Response) error) error {
	reply, err := c.post(ctx, document, variables, "text/event-stream")
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
		response, err := c.read(reply)
		if err != nil {
			return err
		}
		return each(response)
	}
	for lines := bufio.NewReader(reply.Body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return &Unreachable{c.config.URL, err}
		}
		if string(bytes.TrimSpace(line)) == "event: complete" {
			return nil
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			var response Response
			if err := json.Unmarshal(data, &response); err != nil {
				return fmt.Errorf("%s sent an item that is not JSON: %.200q", c.endpoint, data)
			}
			if err := each(&response); err != nil {
				return err
			}
		}
	}
}

func (c *Client) post(ctx context.Context, document Document, variables Variables, accept string) (*http.Response, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(struct {
		Query     Document  `json:"query"`
		Variables Variables `json:"variables,omitempty"`
	}{document, variables})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", accept)
	if c.config.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.config.Token)
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, &Unreachable{c.config.URL, errors.Unwrap(err)}
	}
	return reply, nil
}

func (c *Client) read(reply *http.Response) (*Response, error) {
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, &Unreachable{c.config.URL, err}
	}
	var response Response
	answered := json.Unmarshal(body, &response) == nil && (response.Data != nil || response.Errors != nil)
	switch {
	case reply.StatusCode == http.StatusUnauthorized && c.config.Token == "":
		return nil, Errors{unauthenticated(c.config.URL + " needs a token; set INVENTORY_TOKEN")}
	case reply.StatusCode == http.StatusUnauthorized:
		return nil, Errors{unauthenticated(c.config.URL + " does not accept the token; check INVENTORY_TOKEN, which may have expired or been revoked")}
	case answered:
		return &response, nil
	case reply.StatusCode >= http.StatusBadGateway:
		return nil, &Unreachable{c.config.URL, errors.New(reply.Status)}
	}
	return nil, fmt.Errorf("%s gave no GraphQL answer, but %s: %.200q", c.endpoint, reply.Status, bytes.TrimSpace(body))
}
