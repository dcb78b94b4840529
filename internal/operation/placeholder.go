package operation

import (
	"fmt"
	"strings"

	"example.com/inventory/internal/tosca"
)

// placeholders fill each ${name} in text that has already been parsed, so that a value can never
// change the structure around it. $${ stands for ${.
type placeholders struct {
	values tosca.Values
	// lenient leaves an unknown name as it is, for text that holds shell commands of its own.
	lenient bool
}

// lookup finds name, or name.key within it.
func (p placeholders) lookup(name string) (tosca.Value, bool) {
	if v, ok := p.values[name]; ok {
		return v, true
	}
	first, rest, _ := strings.Cut(name, ".")
	v := pointAt(p.values[first], "/"+strings.ReplaceAll(rest, ".", "/"))
	return v, !v.IsAbsent()
}

// fill passes each value through escape, which is told what text comes before it.
func (p placeholders) fill(template string, escape func(before, value string) string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(template, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !found || !closed {
			return out.String() + template, nil
		}
		out.WriteString(before)
		template = after
		switch v, ok := p.lookup(name); {
		case strings.HasSuffix(before, "$"):
			out.WriteString("{" + name + "}")
		case ok:
			out.WriteString(escape(out.String(), text(v)))
		case p.lenient:
			out.WriteString("${" + name + "}")
		default:
			return "", fmt.Errorf("${%s} is not an input of the operation, or has no value", name)
		}
	}
}

func verbatim(_, value string) string { return value }

// fillValue works through lists and maps. A string that is one placeholder becomes its value, typed.
func (p placeholders) fillValue(v tosca.Value) (tosca.Value, error) {
	return mapLeaves(v, func(leaf tosca.Value) (tosca.Value, error) {
		if leaf.Kind() != tosca.String {
			return leaf, nil
		}
		if name, ok := strings.CutPrefix(leaf.Reveal(), "${"); ok && strings.Index(name, "}") == len(name)-1 && name != "" {
			if whole, ok := p.lookup(name[:len(name)-1]); ok {
				return whole, nil
			}
		}
		s, err := p.fill(leaf.Reveal(), verbatim)
		return tosca.StringValue(s), err
	})
}

// mapLeaves rebuilds a value with all that is neither a list nor a map as change returns it.
func mapLeaves(v tosca.Value, change func(tosca.Value) (tosca.Value, error)) (_ tosca.Value, err error) {
	switch v.Kind() {
	case tosca.List:
		entries := make([]tosca.Value, len(v.Entries()))
		for i, entry := range v.Entries() {
			if entries[i], err = mapLeaves(entry, change); err != nil {
				return v, err
			}
		}
		return tosca.ListValue(entries...), nil
	case tosca.Map:
		fields := tosca.Values{}
		for key, field := range v.Fields() {
			if fields[key], err = mapLeaves(field, change); err != nil {
				return v, err
			}
		}
		return tosca.MapValue(fields), nil
	default:
		return change(v)
	}
}

// pointAt follows a JSON pointer (RFC 6901). What is not there is absent.
func pointAt(v tosca.Value, pointer string) tosca.Value {
	for _, key := range strings.Split(pointer, "/")[1:] {
		step := tosca.StringValue(strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~"))
		if index, ok := tosca.NumberValue(key); ok && v.Kind() == tosca.List {
			step = index
		}
		v = v.Dig(step)
	}
	return v
}
