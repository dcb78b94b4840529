package topology

import "example.com/inventory/internal/tosca"

// The values of an instance that say where operations on it run: by its agent if that is true, and
// else at the first of its addresses.
const (
	AgentValue     = "agent"
	PublicAddress  = "public_address"
	PrivateAddress = "private_address"
)

// Reachable reports whether an instance of this shape can have an address at which operations run.
// A type that offers an agent has the addresses too.
func Reachable(shape *tosca.Shape) bool {
	for _, name := range []string{PublicAddress, PrivateAddress} {
		if shape.Attributes[name] != nil || shape.Properties[name] != nil {
			return true
		}
	}
	return false
}
