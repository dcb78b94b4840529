package topology

import "fmt"

// Code is a stable name for a kind of refusal.
type Code string

// The codes.
const (
	NotFound     Code = "NOT_FOUND"
	Exists       Code = "ALREADY_EXISTS"
	Invalid      Code = "INVALID"
	InUse        Code = "IN_USE"
	Unmatched    Code = "UNMET_REQUIREMENT"
	NeedsConsent Code = "NEEDS_CONSENT"
	Cycle        Code = "CYCLE"
	OverLimit    Code = "OVER_LIMIT"
)

// Refusal says why a request cannot be carried out. Nothing was changed.
type Refusal struct {
	Code Code
	Err  error
}

// Refuse makes a Refusal from a format, as fmt.Errorf does.
func Refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Errorf(format, args...)}
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }
