package cli

import (
	"slices"
	"strings"
)

// instanceKey is the API's InstanceKey.
type instanceKey struct {
	Field      string  `json:"field,omitempty"`
	Value      string  `json:"value,omitempty"`
	Available  string  `json:"available,omitempty"`
	Capability *string `json:"capability,omitempty"`
}

// parseKey reads a fact of every instance, such as service, or else the key of a value.
func parseKey(text string) instanceKey {
	if slices.Contains([]string{"address", "service", "node", "type", "state", "dependents"}, text) {
		return instanceKey{Field: strings.ToUpper(text)}
	}
	return parseValueKey(text)
}

// parseValueKey reads a value (zone, host.cpus) or what is left of one (free.host.cpus).
func parseValueKey(text string) (key instanceKey) {
	if rest, ok := strings.CutPrefix(text, "free."); ok && strings.Contains(rest, ".") {
		key.Capability, key.Available = splitKey(rest)
	} else {
		key.Capability, key.Value = splitKey(text)
	}
	return key
}

func parseKeys(texts []string) []instanceKey {
	keys := make([]instanceKey, len(texts))
	for i, text := range texts {
		keys[i] = parseKey(text)
	}
	return keys
}

// splitKey reads "name" or "capability.name".
func splitKey(key string) (capability *string, name string) {
	if first, rest, ok := strings.Cut(key, "."); ok {
		return &first, rest
	}
	return nil, key
}
