package store

import (
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
)

// An instance's key is its service, node and zero-padded index with tabs between, so keys sort as
// addresses do: no name holds a control character. A hidden instance's key has one more tab in
// front, which takes it out of every range of visible keys.
const (
	keySeparator = "\t"
	hiddenPrefix = "\t"
	// firstKey is below every visible key and above every hidden one.
	firstKey = " "
)

func addressKey(a topology.Address) string {
	const zeros = "0000000000"
	index := strconv.Itoa(a.Index)
	return nodeKeyPrefix(a.Service, a.Path) + zeros[min(len(index), len(zeros)):] + index
}

// serviceKeyPrefix starts the key of each visible instance of a service.
func serviceKeyPrefix(service string) string { return service + keySeparator }

// nodeKeyPrefix starts the key of each visible instance of a node.
func nodeKeyPrefix(service string, node topology.NodePath) string {
	return service + keySeparator + string(node) + keySeparator
}

func parseKey(key string) topology.Address {
	service, rest, _ := strings.Cut(strings.TrimPrefix(key, hiddenPrefix), keySeparator)
	node, digits, _ := strings.Cut(rest, keySeparator)
	index, _ := strconv.Atoi(digits) // addressKey wrote them
	return topology.Address{Service: service, Path: topology.NodePath(node), Index: index}
}

// isVisible is a condition that an instance is not hidden.
func isVisible(instance string) string { return instance + ".key >= '" + firstKey + "'" }

// hasFlag is a condition that an instance or a relationship has one flag.
func hasFlag(variable string, flag topology.Flags) string {
	return "coalesce(" + variable + ".flags, 0) / " + strconv.Itoa(int(flag)) + " % 2 = 1"
}
