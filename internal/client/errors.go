package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

// Error is one error of a GraphQL answer.
type Error struct {
	Message    string          `json:"message"`
	Path       json.RawMessage `json:"path,omitempty"`
	Locations  json.RawMessage `json:"locations,omitempty"`
	Extensions Extensions      `json:"extensions"`
}

// Extensions are what the server adds to an error for programs.
type Extensions struct {
	Code         string          `json:"code,omitempty"`
	Diagnostics  json.RawMessage `json:"diagnostics,omitempty"`
	Explanations json.RawMessage `json:"explanations,omitempty"`
}

func unauthenticated(message string) Error {
	return Error{Message: message, Extensions: Extensions{Code: "UNAUTHENTICATED"}}
}

// Errors are the errors of one answer.
type Errors []Error

func (es Errors) Error() string {
	messages := make([]string, len(es))
	for i, e := range es {
		messages[i] = e.Message
	}
	return strings.Join(slices.Compact(messages), "\n")
}

// HasCode reports whether err is an answer with one of these codes.
func HasCode(err error, codes ...string) bool {
	var answer Errors
	return errors.As(err, &answer) && slices.ContainsFunc(answer, func(e Error) bool { return slices.Contains(codes, e.Extensions.Code) })
}

// Unreachable says that no answer came. The request may have been carried out all the same.
type Unreachable struct {
	URL string
	Err error
}

func (u *Unreachable) Error() string { return fmt.Sprintf("no answer from %s: %v", u.URL, u.Err) }
func (u *Unreachable) Unwrap() error { return u.Err }

// Passing reports whether asking again later may succeed.
func Passing(err error) bool {
	var lost *Unreachable
	return errors.As(err, &lost) || HasCode(err, "UNAVAILABLE", "RATE_LIMITED", "SLOW_READER")
}

// Unsent reports whether the request surely did not reach the server.
func (u *Unreachable) Unsent() bool {
	var failure *net.OpError
	return errors.As(u.Err, &failure) && failure.Op == "dial"
}
