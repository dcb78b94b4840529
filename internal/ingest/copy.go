package ingest

import (
	"maps"
	"slices"

	"gopkg.in/yaml.v3"
)

// copier resolves the keyname "copy" within one section of templates.
type copier struct {
	*file
	section *yaml.Node
	chained sayf // reports the copy of a copy
	bodies  map[string]*yaml.Node
}

// resolved is a template on top of the one that it copies, or nil if that fails.
func (c *copier) resolved(n *yaml.Node, depth int) *yaml.Node {
	name := get(n, "copy")
	if name == nil {
		return n
	}
	if c.bodies == nil {
		c.bodies = map[string]*yaml.Node{}
		for key, body := range entries(c.section) {
			c.bodies[key.Value] = body
		}
	}
	original := c.bodies[name.Value]
	switch {
	case original == nil:
		c.errorf(name, "there is no template %s to copy", describe(name)).suggest(name.Value, maps.Keys(c.bodies))
		return nil
	case depth > MaxDepth/10:
		c.errorf(name, "the templates copy each other in a circle, or through more than %d steps", MaxDepth/10)
		return nil
	case get(original, "copy") != nil && depth == 0:
		c.chained(name, "%q is itself a copy, which the standard does not allow", name.Value)
	}
	if original = c.resolved(original, depth+1); original == nil {
		return nil
	}
	c.spend(size(original))
	return overlay(original, without(n, "copy"))
}

// overlay merges two maps at every depth. Anything else in top replaces what base has.
func overlay(base, top *yaml.Node) *yaml.Node {
	if !isMap(base) || !isMap(top) || looksLikeCall(base) || looksLikeCall(top) {
		return top
	}
	merged := mapAt(top, slices.Clone(base.Content)...)
	at := make(map[string]int, len(base.Content)/2)
	for i := 0; i < len(base.Content); i += 2 {
		at[keyText(base.Content[i])] = i + 1
	}
	for key, value := range entries(top) {
		if i, ok := at[keyText(key)]; ok {
			merged.Content[i] = overlay(merged.Content[i], value)
		} else {
			merged.Content = append(merged.Content, key, value)
		}
	}
	return merged
}

// size counts the nodes of a tree.
func size(n *yaml.Node) int {
	count := 1
	for _, inner := range n.Content {
		count += size(inner)
	}
	return count
}
