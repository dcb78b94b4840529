package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// source is one parsed YAML file. Its tree has no aliases, merge keys or repeated keys left, and is
// never changed after parsing, so loads may share it.
type source struct {
	path    string // in its bundle
	shown   string // as diagnostics name it
	content []byte
	values  int
	root    *yaml.Node
	repeats []repeat
}

// repeat is a key that a map has twice. The tree keeps the second.
type repeat struct {
	first, second *yaml.Node
	section       string // the key of the map
}

// syntaxError is text that is not YAML, or is past a limit.
type syntaxError struct {
	line, column int
	message      string
}

func (e *syntaxError) Error() string {
	if e.line == 0 {
		return e.message
	}
	return fmt.Sprintf("line %d: %s", e.line, e.message)
}

func syntaxErrorAt(n *yaml.Node, format string, args ...any) *syntaxError {
	return &syntaxError{n.Line, n.Column, fmt.Sprintf(format, args...)}
}

// parseSource returns a source even with an error, for the sake of its text.
func parseSource(path string, data []byte) (*source, *syntaxError) {
	s := &source{path: path, shown: path}
	if len(data) > MaxFileSize {
		return s, &syntaxError{message: fmt.Sprintf("the file is larger than the limit of %d MiB", MaxFileSize>>20)}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return s, &syntaxError{message: err.Error()}
	}
	s.content = text
	if s.values = countValues(text); s.values > MaxValues {
		return s, &syntaxError{message: fmt.Sprintf("the file has more lines and entries than the limit of %d", MaxValues)}
	}
	root, problem := onlyDocument(joinSurrogates(lowerDirective(text)))
	if problem != nil {
		return s, problem
	}
	w := walker{source: s, anchors: map[*yaml.Node]extent{}}
	w.walk(&root, "", 1)
	s.root, s.values = root, s.values+w.aliased.nodes
	return s, w.problem
}

// countValues estimates the size of a tree before it is parsed, which takes a hundred times the
// memory of the shortest text for it.
func countValues(text []byte) (count int) {
	for _, separator := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(separator))
	}
	return count + max(0, bytes.Count(text, []byte("\r"))-bytes.Count(text, []byte("\n")))
}

// lowerDirective turns "%YAML 1.2", which the parser refuses, into "%YAML 1.1". The two differ in
// how scalars are resolved, and that is done here.
func lowerDirective(text []byte) []byte {
	offset := 0
	for line := range bytes.Lines(text) {
		words := bytes.Fields(line[:min(len(line), maxSourceWidth)])
		switch {
		case len(words) > 1 && string(words[0]) == "%YAML":
			return slices.Concat(text[:offset], bytes.Replace(line, []byte("1.2"), []byte("1.1"), 1), text[offset+len(line):])
		case len(words) > 0 && words[0][0] != '#' && words[0][0] != '%':
			return text
		}
		offset += len(line)
	}
	return text
}

// joinSurrogates rewrites the escapes of JSON that the YAML parser lacks.
func joinSurrogates(text []byte) []byte {
	if !json.Valid(text) || !bytes.ContainsRune(text, '\\') {
		return text
	}
	escapes := regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
	return escapes.ReplaceAllFunc(text, func(escape []byte) []byte {
		if len(escape) == 2 {
			return bytes.Replace(escape, []byte(`\/`), []byte("/"), 1)
		}
		high, _ := strconv.ParseInt(string(escape[2:6]), 16, 32)
		low, _ := strconv.ParseInt(string(escape[8:]), 16, 32)
		return fmt.Appendf(nil, `\U%08x`, utf16.DecodeRune(rune(high), rune(low)))
	})
}

// onlyDocument gives a null node for empty text.
func onlyDocument(text []byte) (*yaml.Node, *syntaxError) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	root := &yaml.Node{Kind: yaml.ScalarNode, Line: 1, Column: 1}
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, parserError(err, text)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case !isNull(root):
			return nil, syntaxErrorAt(&document, "a second YAML document starts here, and a file may hold only one")
		default:
			root = document.Content[0]
		}
	}
}

const tooDeep = "the nesting is deeper than the limit of 100 levels"

// extent is the size of a tree with its aliases expanded.
type extent struct{ nodes, bytes, depth int }

// walker puts each alias's target in its place, applies merge keys and drops repeated keys.
type walker struct {
	source  *source
	anchors map[*yaml.Node]extent // those that are complete
	aliased extent
	problem *syntaxError
}

func (w *walker) walk(slot **yaml.Node, section string, depth int) extent {
	n := *slot
	if n.Kind == yaml.AliasNode {
		*slot = n.Alias
		return w.expand(n, depth)
	}
	if depth > MaxDepth {
		w.problem = syntaxErrorAt(n, tooDeep)
	}
	size := extent{nodes: 1, bytes: len(n.Value), depth: 1}
	for i := 0; i < len(n.Content) && w.problem == nil; i++ {
		key := ""
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			key = n.Content[i-1].Value
		}
		inner := w.walk(&n.Content[i], key, depth+1)
		size = extent{size.nodes + inner.nodes, size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if n.Kind == yaml.MappingNode && w.problem == nil {
		w.dropRepeats(n, section)
		w.merge(n)
	}
	if n.Anchor != "" {
		w.anchors[n] = size
	}
	return size
}

func (w *walker) expand(alias *yaml.Node, depth int) extent {
	size, complete := w.anchors[alias.Alias]
	w.aliased.nodes += size.nodes
	w.aliased.bytes += size.bytes
	switch {
	case !complete:
		w.problem = syntaxErrorAt(alias, "the alias *%s is inside its own anchor", alias.Value)
	case w.aliased.nodes > MaxAliasNodes || w.aliased.bytes > maxAliasBytes:
		w.problem = syntaxErrorAt(alias, "the aliases expand past the limit of %d values or %d MiB", MaxAliasNodes, maxAliasBytes>>20)
	case depth+size.depth-1 > MaxDepth:
		w.problem = syntaxErrorAt(alias, tooDeep)
	}
	return size
}

func (w *walker) dropRepeats(n *yaml.Node, section string) {
	if !mayRepeat(n) {
		return
	}
	at := make(map[string]int, len(n.Content)/2)
	kept := n.Content[:0]
	for key, value := range entries(n) {
		if i, seen := at[keyText(key)]; seen && !isMergeKey(key) {
			w.source.repeats = append(w.source.repeats, repeat{kept[i], key, section})
			kept[i], kept[i+1] = key, value
			continue
		}
		at[keyText(key)] = len(kept)
		kept = append(kept, key, value)
	}
	n.Content = kept
}

// mayRepeat spares small maps, which are nearly all of them, a hash table.
func mayRepeat(n *yaml.Node) bool {
	if len(n.Content) > 24 {
		return true
	}
	for i := 2; i < len(n.Content); i += 2 {
		for j := 0; j < i; j += 2 {
			if n.Content[i].Value == n.Content[j].Value {
				return true
			}
		}
	}
	return false
}

func isMergeKey(n *yaml.Node) bool { return n.Value == "<<" && n.Style == 0 }

func (w *walker) merge(n *yaml.Node) {
	if !slices.ContainsFunc(n.Content, isMergeKey) {
		return
	}
	var own, bases []*yaml.Node
	seen := map[string]bool{}
	for key, value := range entries(n) {
		switch {
		case !isMergeKey(key):
			own, seen[keyText(key)] = append(own, key, value), true
		case value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		default:
			bases = append(bases, value)
		}
	}
	for _, base := range bases {
		if base.Kind != yaml.MappingNode {
			w.problem = syntaxErrorAt(base, "the merge key << takes a map or a list of maps")
			return
		}
		for key, value := range entries(base) {
			if !seen[keyText(key)] {
				own, seen[keyText(key)] = append(own, key, value), true
			}
		}
	}
	n.Content = own
}
