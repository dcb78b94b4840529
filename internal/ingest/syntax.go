package ingest

import (
	"iter"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// grammar lists the keynames of one kind of definition, beside description and metadata.
type grammar struct {
	what string
	keys []string
	old  []string // from TOSCA 1.x; a 2.0 file gets a warning
}

// check reports whether n is a map, and reports the keynames that the grammar lacks.
func (f *file) check(n *yaml.Node, g *grammar) bool {
	if !f.wantMap(n, g.what) {
		return false
	}
	f.spend(len(n.Content) + 4)
	for key, value := range entries(n) {
		switch {
		case slices.Contains(g.keys, key.Value):
		case key.Value == "description":
			if kindOf(value) != tosca.String {
				f.departf(value, "a description must be a string, not %s", describe(value))
			}
		case key.Value == "metadata":
			if !isMap(value) {
				f.departf(value, "metadata must be a map, not %s", describe(value))
			}
		case slices.Contains(g.old, key.Value):
			if !f.legacy {
				f.warnf(key, "%q is a keyname of TOSCA 1.x", key.Value)
			}
		default:
			known := slices.Concat(g.keys, g.old, []string{"description", "metadata"})
			f.unknownf(f.departf, key, slices.Values(known), "%s has no keyname %q", g.what, keyText(key))
		}
	}
	return true
}

func (f *file) wantMap(n *yaml.Node, what string) bool {
	if n != nil && !isMap(n) {
		f.misshapen(n, what, "a map")
	}
	return isMap(n)
}

func (f *file) misshapen(n *yaml.Node, what, wanted string) {
	if isNull(n) || !isScalar(n) && len(n.Content) == 0 {
		f.departf(n, "%s is empty, and must be %s", what, wanted)
	} else {
		f.errorf(n, "%s must be %s, not %s", what, wanted, describe(n))
	}
}

// need returns the value of a mandatory keyname. owner names what should have it.
func (f *file) need(owner, n *yaml.Node, key string) *yaml.Node {
	value := get(n, key)
	if value == nil {
		f.errorf(owner, "%s lacks the keyname %q", subject(owner), key)
	}
	return value
}

func subject(owner *yaml.Node) string {
	if isText(owner) {
		return describe(owner)
	}
	return "this definition"
}

// section gives the named entries of the map under a keyname.
func (f *file) section(parent *yaml.Node, key string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(name, value *yaml.Node) bool) {
		n := get(parent, key)
		if f.legacy && isList(n) && len(n.Content) > 0 && isMap(n.Content[0]) {
			f.warnf(n, "%s must be a map, not a list", key)
			n = f.flatten(n, key)
		}
		if !f.wantMap(n, key) {
			return
		}
		for name, value := range entries(n) {
			if f.isName(name) && !yield(name, value) {
				return
			}
		}
	}
}

// sequence gives the named entries of the list under a keyname, where a name may repeat.
func (f *file) sequence(parent *yaml.Node, key string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(name, value *yaml.Node) bool) {
		for name, value := range entries(f.flatten(get(parent, key), key)) {
			if f.isName(name) && !yield(name, value) {
				return
			}
		}
	}
}

// flatten joins a list of maps of one entry each.
func (f *file) flatten(n *yaml.Node, what string) *yaml.Node {
	if isMap(n) {
		f.departf(n, "%s must be a list, not a map", what)
		return n
	}
	items := f.list(n, what)
	switch {
	case len(items) == 0:
		return nil
	case len(items) == 1 && isSingle(items[0]):
		return items[0]
	}
	flat := mapAt(n, make([]*yaml.Node, 0, 2*len(items))...)
	for _, item := range items {
		if !f.wantMap(item, "an entry of "+what) {
			continue
		}
		content := item.Content
		if len(content) > 2 {
			f.departf(content[2], "an entry of %s must have one key; is %q indented too little?", what, content[2].Value)
			if isNull(content[1]) {
				content = []*yaml.Node{content[0], mapAt(content[2], content[2:]...)}
			}
		}
		flat.Content = append(flat.Content, content...)
	}
	return flat
}

func (f *file) isName(n *yaml.Node) bool {
	if !isText(n) || n.Value == "" {
		f.errorf(n, "expected a name, not %s", describe(n))
		return false
	}
	return true
}

func (f *file) list(n *yaml.Node, what string) []*yaml.Node {
	switch {
	case n == nil:
	case isList(n):
		return n.Content
	case isText(n):
		f.departf(n, "%s must be a list, not %s", what, describe(n))
		return []*yaml.Node{n}
	default:
		f.misshapen(n, what, "a list")
	}
	return nil
}

// names gives the names in the list under a keyname.
func (f *file) names(parent *yaml.Node, key string) []*yaml.Node {
	return slices.DeleteFunc(slices.Clone(f.list(get(parent, key), key)), func(n *yaml.Node) bool { return !f.isName(n) })
}

// text is the string under a keyname, or empty.
func (f *file) text(parent *yaml.Node, key string) string {
	n := get(parent, key)
	switch {
	case n == nil:
		return ""
	case !isText(n):
		f.misshapen(n, key, "a string")
		return ""
	case kindOf(n) != tosca.String && !f.legacy:
		f.errorf(n, "%s must be a string; put %s in quotes", key, n.Value)
	}
	return n.Value
}

// flag is the boolean under a keyname.
func (f *file) flag(parent *yaml.Node, key string, otherwise bool) bool {
	n := get(parent, key)
	if n == nil {
		return otherwise
	}
	value, ok := tosca.ParseBool(n.Value)
	if kindOf(n) != tosca.Boolean || n.Value != strings.ToLower(n.Value) {
		f.departf(n, "%s must be true or false, not %s", key, describe(n))
	}
	return value || !ok && otherwise
}

// choice is the word at n if it is one of the choices, and empty if not.
func (f *file) choice(n *yaml.Node, what string, choices ...string) string {
	if n == nil {
		return ""
	}
	if !slices.Contains(choices, n.Value) {
		f.unknownf(f.departf, n, slices.Values(choices), "%s is one of %s, not %s", what, strings.Join(choices, ", "), describe(n))
		return ""
	}
	return n.Value
}

// bounds reads a range of counts.
func (f *file) bounds(n *yaml.Node) (lower, upper int, ok bool) {
	if f.legacy && kindOf(n) == tosca.Integer {
		f.warnf(n, "a range is a list of two counts, not %s", n.Value)
		lower, ok = wholeNumber(n)
		return lower, lower, ok
	}
	if isList(n) && len(n.Content) == 2 {
		lower, ok = wholeNumber(n.Content[0])
		upper, bounded := wholeNumber(n.Content[1])
		if ok && n.Content[1].Value == "UNBOUNDED" {
			return lower, tosca.Unbounded, true
		}
		if ok && bounded && lower <= upper {
			return lower, upper, true
		}
	}
	f.departf(n, "a range is a list of two whole numbers, the lower first; the upper may be UNBOUNDED")
	return 0, 0, false
}

func wholeNumber(n *yaml.Node) (int, bool) {
	if kindOf(n) != tosca.Integer {
		return 0, false
	}
	value, ok := plainValue(n).Int()
	return int(value), ok && value >= 0
}

func description(n *yaml.Node) string {
	if d := get(n, "description"); isText(d) {
		return d.Value
	}
	return ""
}

// metadata is what a definition inherits with its own entries on top.
func metadata(n *yaml.Node, inherited tosca.Values) tosca.Values {
	own := get(n, "metadata")
	if !isMap(own) {
		return inherited
	}
	merged := cloned(inherited)
	for key, value := range entries(own) {
		merged[keyText(key)] = plainValue(value)
	}
	return merged
}
