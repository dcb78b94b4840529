package ingest

import (
	"iter"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// These functions look at a parsed tree and report nothing. All of them take nil for a part that
// is not there.

func isMap(n *yaml.Node) bool    { return n != nil && n.Kind == yaml.MappingNode }
func isList(n *yaml.Node) bool   { return n != nil && n.Kind == yaml.SequenceNode }
func isScalar(n *yaml.Node) bool { return n != nil && n.Kind == yaml.ScalarNode }
func isNull(n *yaml.Node) bool   { return n != nil && kindOf(n) == tosca.Null }

// isText reports whether n is a scalar other than null.
func isText(n *yaml.Node) bool { return isScalar(n) && !isNull(n) }

// isSingle reports whether n is a map of one entry.
func isSingle(n *yaml.Node) bool { return isMap(n) && len(n.Content) == 2 }

func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; isMap(n) && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// get returns the value of the first of the keys that a map has.
func get(n *yaml.Node, keys ...string) *yaml.Node {
	if !isMap(n) {
		return nil
	}
	for _, key := range keys {
		for i := 0; i+1 < len(n.Content); i += 2 {
			if n.Content[i].Value == key {
				return n.Content[i+1]
			}
		}
	}
	return nil
}

// listed returns the items of a list, and any other value as the only item.
func listed(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || isNull(n):
		return nil
	case isList(n):
		return n.Content
	}
	return []*yaml.Node{n}
}

// mapAt builds a map that stands where n does.
func mapAt(n *yaml.Node, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Column: n.Column, Content: content}
}

// keyText is a key as text. A collection that is used as a key is spelled out.
func keyText(n *yaml.Node) string {
	if isScalar(n) {
		return n.Value
	}
	parts := make([]string, len(n.Content))
	for i, inner := range n.Content {
		parts[i] = keyText(inner)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// kindOf resolves a node by the core schema of YAML 1.2, from its text: the parser's own tags
// follow YAML 1.1 in part.
func kindOf(n *yaml.Node) tosca.Kind {
	tagged := n.Style&yaml.TaggedStyle != 0
	switch {
	case n.Kind == yaml.MappingNode:
		return tosca.Map
	case n.Kind == yaml.SequenceNode:
		return tosca.List
	case tagged && n.Tag == "!!str", !tagged && n.Style != 0:
		return tosca.String
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return tosca.Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return tosca.Boolean
	}
	if number, ok := tosca.NumberValue(n.Value); ok {
		return number.Kind()
	}
	return tosca.String
}

// describe names what a node is, for a message.
func describe(n *yaml.Node) string {
	switch kindOf(n) {
	case tosca.Map:
		return "a map"
	case tosca.List:
		return "a list"
	case tosca.Null:
		return "nothing"
	case tosca.String:
		return strconv.Quote(shorten(n.Value, 60))
	}
	return shorten(n.Value, 60)
}

func shorten(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return strings.ToValidUTF8(text[:width], "") + "…"
}

// without is a map that lacks one key.
func without(n *yaml.Node, dropped string) *yaml.Node {
	rest := mapAt(n)
	for key, value := range entries(n) {
		if key.Value != dropped {
			rest.Content = append(rest.Content, key, value)
		}
	}
	return rest
}
