// Package access says who a bearer token stands for, and what they may do.
package access

import (
	"slices"

	"example.com/inventory/internal/topology"
)

// The codes of refused access.
const (
	Unauthenticated topology.Code = "UNAUTHENTICATED"
	Forbidden       topology.Code = "FORBIDDEN"
	RateLimited     topology.Code = "RATE_LIMITED"
)

// Role is what a token may do.
type Role string

// The roles. Admin includes all others, and Operate includes Read and Notify.
const (
	Read    Role = "READ"
	Operate Role = "OPERATE"
	Admin   Role = "ADMIN"
	Notify  Role = "NOTIFY"
	Agent   Role = "AGENT"
)

func (r Role) includes(other Role) bool {
	return other == "" || r == other || r == Admin || r == Operate && (other == Read || other == Notify)
}

// Principal is who a token stands for.
type Principal struct {
	// ID tells principals apart for rate limits. Name is what events record.
	ID, Name string
	Role     Role
	// Environments are those that it may enter; none means all.
	Environments []string
	// Scope limits a Notify principal to one service, and an Agent principal to one instance.
	Scope string
}

// Need is what an action asks of a principal.
type Need struct {
	// Role is empty if any will do.
	Role Role
	// Scope is the service or the instance that the action concerns.
	Scope string
	// Everywhere says that the action reaches all environments.
	Everywhere bool
}

// Permit is the one decision on access: it returns a Forbidden refusal unless the principal may
// take the action in that environment.
func (p *Principal) Permit(action, environment string, need Need) error {
	switch {
	case !p.Covers([]string{environment}):
		return topology.Refuse(Forbidden, "the token %q may not enter the environment %q", p.Name, environment)
	case !p.Role.includes(need.Role):
		return topology.Refuse(Forbidden, "%s needs the role %s, and the token %q has %s", action, need.Role, p.Name, p.Role)
	case need.Everywhere && !p.Covers(nil):
		return topology.Refuse(Forbidden, "%s reaches every environment, and the token %q is limited to some", action, p.Name)
	case need.Role != "" && p.Scope != "" && p.Scope != need.Scope:
		return topology.Refuse(Forbidden, "the token %q is only for %q", p.Name, p.Scope)
	}
	return nil
}

// Covers reports whether the principal may enter all of the environments. None means all there are.
func (p *Principal) Covers(environments []string) bool {
	if len(p.Environments) == 0 {
		return true
	}
	outside := func(environment string) bool { return !slices.Contains(p.Environments, environment) }
	return len(environments) > 0 && !slices.ContainsFunc(environments, outside)
}
