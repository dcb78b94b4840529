// Package topology is the vocabulary of what runs: addresses, services, instances, relationships,
// and the requests, changes, steps and tasks that alter them. It does no I/O.
package topology

import "github.com/google/uuid"

// NewID returns an id that is never reused. Ids sort by time, which keeps index writes local.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }
