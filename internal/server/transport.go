package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"example.com/inventory/graph/resolvers"
	"example.com/inventory/internal/access"
	"example.com/inventory/internal/topology"
)

// The transports over plain HTTP are written here because gqlgen's put a malformed body, with whatever
// secrets it holds, into the error and the log, set no deadlines, and parse each answer again.

const (
	plainJSON   = "application/json"
	graphQLJSON = "application/graphql-response+json"
	eventStream = "text/event-stream"
)

// badRequest is an error of HTTP, before there is any GraphQL to speak of.
type badRequest struct {
	error
	status int
}

func (b badRequest) Unwrap() error { return b.error }

func refuseRequest(status int, code topology.Code, format string, args ...any) error {
	return badRequest{topology.Refuse(code, format, args...), status}
}

func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	c := newCaller(w, r)
	ctx := graphql.StartOperationTrace(context.WithValue(r.Context(), callerKey{}, c))
	if s.sockets.Supports(r) {
		s.serveSocket(w, r.WithContext(ctx), c)
		return
	}
	if err := s.admit(ctx, c); err != nil {
		s.refuse(w, r, c, err)
		return
	}
	params, err := s.readParams(w, r, c)
	if err != nil {
		s.refuse(w, r, c, err)
		return
	}
	operation, faults := s.executor.CreateOperationContext(ctx, params)
	if faults != nil {
		answer(w, r, s.executor.DispatchError(graphql.WithOperationContext(ctx, operation), faults[:min(len(faults), maxErrors)]))
		return
	}
	streams := strings.Contains(r.Header.Get("Accept"), eventStream)
	switch kind := operation.Operation.Operation; {
	case kind == ast.Mutation && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		s.refuse(w, r, c, refuseRequest(http.StatusMethodNotAllowed, topology.Invalid, "send a mutation by POST"))
	case kind == ast.Subscription && !streams:
		s.refuse(w, r, c, refuseRequest(http.StatusNotAcceptable, topology.Invalid, "a subscription needs a WebSocket, or the header Accept: %s", eventStream))
	case streams:
		responses, ctx := s.executor.DispatchOperation(ctx, operation)
		stream(ctx, w, responses)
	default:
		responses, ctx := s.executor.DispatchOperation(ctx, operation)
		answer(w, r, responses(ctx))
	}
}

func (s *Server) readParams(w http.ResponseWriter, r *http.Request, c *caller) (params *graphql.RawParams, err error) {
	params = &graphql.RawParams{}
	switch media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.Method == http.MethodGet:
		values := r.URL.Query()
		params.Query, params.OperationName = values.Get("query"), values.Get("operationName")
		err = decode(strings.NewReader(cmp.Or(values.Get("variables"), "null")), &params.Variables)
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, POST")
		err = refuseRequest(http.StatusMethodNotAllowed, topology.Invalid, "send GraphQL by POST")
	case media != plainJSON:
		err = refuseRequest(http.StatusUnsupportedMediaType, topology.Invalid, "send the header Content-Type: %s", plainJSON)
	default:
		err = s.readBody(w, r, c, params)
	}
	if err == nil && params.Query == "" {
		err = refuseRequest(http.StatusBadRequest, topology.Invalid, `the request has no "query"`)
	}
	params.Headers = r.Header
	return params, err
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request, c *caller, params *graphql.RawParams) (err error) {
	limit := s.Limits.RequestSize
	if role := c.principal.Role; role == access.Read || role == access.Notify {
		limit = min(limit, smallRequest)
	}
	if r.ContentLength > limit {
		return errTooLarge(limit)
	}
	deadlines := http.NewResponseController(w)
	// Large bodies take turns, so that a few at once cannot use up the memory.
	if size := r.ContentLength; size > smallRequest || size < 0 {
		if size < 0 {
			size = limit
		}
		if err := s.largeBodies.Acquire(r.Context(), size); err != nil {
			return err
		}
		defer s.largeBodies.Release(size)
	}
	_ = deadlines.SetReadDeadline(time.Now().Add(transferTime)) // every real connection has deadlines
	defer deadlines.SetReadDeadline(time.Time{})                //nolint:errcheck // as above
	body := http.MaxBytesReader(w, r.Body, limit)
	if err = decode(body, params); err == nil {
		_, _ = io.Copy(io.Discard, body) // only at the end of the body does the server notice a client that leaves
	}
	return err
}

func errTooLarge(limit int64) error {
	return refuseRequest(http.StatusRequestEntityTooLarge, topology.OverLimit, "the request is larger than %d bytes", limit)
}

func decode[T any](from io.Reader, into *T) error {
	decoder := json.NewDecoder(&weighedJSON{Reader: from})
	decoder.UseNumber()
	err := decoder.Decode(into)
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooLarge(large.Limit)
	} else if _, refused := errors.AsType[badRequest](err); refused {
		return err
	} else if err != nil {
		return refuseRequest(http.StatusBadRequest, topology.Invalid, `the request is not JSON of the form {"query": "...", "variables": {...}}: %w`, err)
	}
	return nil
}

// refuse answers a request that never reaches the executor.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, c *caller, err error) {
	code := resolvers.CodeOf(err)
	s.Metrics.Answered("refused", code, 0)
	if code != access.RateLimited {
		s.Log.Info("request refused", "request", c.requestID, "client", c.address, "path", r.URL.Path, "code", code, "error", err)
	}
	status := cmp.Or(statusOf(code), http.StatusBadRequest)
	if bad, ok := errors.AsType[badRequest](err); ok {
		status = bad.status
	} else if code == resolvers.Internal {
		status = http.StatusInternalServerError
	}
	write(w, status, mediaFor(r), &graphql.Response{Errors: gqlerror.List{resolvers.Present(r.Context(), err)}})
}

// statusOf is zero for the codes that HTTP has no word for.
func statusOf(code topology.Code) int {
	switch code {
	case access.Unauthenticated:
		return http.StatusUnauthorized
	case access.Forbidden:
		return http.StatusForbidden
	case access.RateLimited:
		return http.StatusTooManyRequests
	case resolvers.Unavailable:
		return http.StatusServiceUnavailable
	default:
		return 0
	}
}

func mediaFor(r *http.Request) string {
	if strings.Contains(r.Header.Get("Accept"), graphQLJSON) {
		return graphQLJSON
	}
	return plainJSON
}

// answer follows GraphQL over HTTP: an operation that was executed has the status 200, errors or not.
func answer(w http.ResponseWriter, r *http.Request, response *graphql.Response) {
	status, media := http.StatusOK, mediaFor(r)
	if response.Data == nil {
		if media == graphQLJSON {
			status = http.StatusBadRequest
		}
		status = cmp.Or(statusOf(codeOf(response)), status)
	}
	write(w, status, media, response)
}

func write(w http.ResponseWriter, status int, media string, response *graphql.Response) {
	body, header := encode(response), w.Header()
	header.Set("Content-Type", media+"; charset=utf-8")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "no-store")
	switch status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime))
	w.WriteHeader(status)
	_, _ = w.Write(body) // the client has gone
}

func encode(response *graphql.Response) []byte {
	body := append(make([]byte, 0, len(response.Data)+len(`{"data":}`)), '{')
	if len(response.Errors) > 0 {
		faults, err := json.Marshal(response.Errors)
		if err != nil { // an explanation with an infinite bound among its parameters
			for _, fault := range response.Errors {
				fault.Extensions = map[string]any{"code": fault.Extensions["code"]}
			}
			faults, _ = json.Marshal(response.Errors)
		}
		if body = append(append(body, `"errors":`...), faults...); response.Data != nil {
			body = append(body, ',')
		}
	}
	if response.Data != nil {
		body = append(append(body, `"data":`...), response.Data...)
	}
	return append(body, '}')
}
