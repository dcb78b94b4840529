package topology

import "example.com/inventory/internal/tosca"

// Reachable reports whether an instance of this shape can have an address at which operations run.
func Reachable(shape *tosca.Shape) bool {
	for _, name := range []string{"public_address", "private_address"} {
		if shape.Attributes[name] != nil || shape.Properties[name] != nil {
			return true
		}
	}
	return false
}
