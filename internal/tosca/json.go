package tosca

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how deeply lists and maps may nest in a value that comes from outside.
const MaxDepth = 200

var errTooDeep = fmt.Errorf("lists and maps nest more than %d deep", MaxDepth)

// RevealJSON is the value as JSON with sorted keys, secrets included.
func (v Value) RevealJSON() []byte { return v.appendJSON(nil, true) }

// MarshalJSON masks secrets. Scalars, versions and timestamps are their text; unknown is null.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// AppendJSON appends what MarshalJSON gives.
func (v Value) AppendJSON(out []byte) []byte { return v.appendJSON(out, false) }

// MarshalJSON writes an object with sorted keys and secrets masked.
func (vs Values) MarshalJSON() ([]byte, error) { return vs.AppendJSON(nil), nil }

// AppendJSON appends what MarshalJSON gives.
func (vs Values) AppendJSON(out []byte) []byte { return vs.appendJSON(out, false) }

func (vs Values) appendJSON(out []byte, reveal bool) []byte {
	out = append(out, '{')
	for i, key := range sortedKeys(vs) {
		if i > 0 {
			out = append(out, ',')
		}
		out = vs[key].appendJSON(append(AppendJSONString(out, key), ':'), reveal)
	}
	return append(out, '}')
}

func (v Value) appendJSON(out []byte, reveal bool) []byte {
	if v.marks&secret != 0 && v.kind != Absent && !reveal {
		return AppendJSONString(out, Mask)
	}
	switch v.kind {
	case Absent, Null:
		return append(out, "null"...)
	case Boolean, Integer:
		return Value{kind: v.kind, bits: v.bits}.appendBare(out)
	case Float:
		return v.appendJSONFloat(out)
	case List:
		out = append(out, '[')
		for i, entry := range v.Entries() {
			if i > 0 {
				out = append(out, ',')
			}
			out = entry.appendJSON(out, reveal)
		}
		return append(out, ']')
	case Map:
		return v.Fields().appendJSON(out, reveal)
	default:
		return AppendJSONString(out, v.text)
	}
}

func (v Value) appendJSONFloat(out []byte) []byte {
	f, _ := v.Number()
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return append(appendFloat(append(out, '"'), f), '"')
	case v.text != "" && json.Valid([]byte(v.text)):
		return append(out, v.text...)
	default:
		return appendFloat(out, f)
	}
}

// AppendJSONString appends text as a JSON string.
func AppendJSONString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, start = append(out, text[start:i]...), i+1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, text[start:]...), '"')
}

// UnmarshalJSON reads a value with no declared type. Numbers keep their text for DataType.Read.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = parseJSON(string(data), MaxDepth)
	return err
}

func parseJSON(text string, maxDepth int) (Value, error) {
	if !json.Valid([]byte(text)) {
		return Value{}, errors.New("not valid JSON") // the decoder's own message would quote the text
	}
	walker := jsonWalker{text, maxDepth}
	return walker.value(0)
}

// jsonWalker reads text that is known to be valid JSON. Strings share the text's memory.
type jsonWalker struct {
	rest     string
	maxDepth int
}

// peek skips white space and separators, which valid JSON does not need to be understood.
func (w *jsonWalker) peek() byte {
	for {
		if c := w.rest[0]; c > ' ' && c != ',' && c != ':' {
			return c
		}
		w.rest = w.rest[1:]
	}
}

func (w *jsonWalker) value(depth int) (Value, error) {
	switch w.peek() {
	case '"':
		return StringValue(w.text()), nil
	case '[', '{':
		return w.collection(depth + 1)
	}
	end := strings.IndexAny(w.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(w.rest)
	}
	word := w.rest[:end]
	w.rest = w.rest[end:]
	switch word {
	case "null":
		return NullValue(), nil
	case "true", "false":
		return BoolValue(word == "true"), nil
	}
	number, _ := NumberValue(word) // every number of JSON is one of YAML
	return number, nil
}

func (w *jsonWalker) collection(depth int) (Value, error) {
	if depth > w.maxDepth {
		return Value{}, errTooDeep
	}
	var entries []Value
	var fields Values
	if w.rest[0] == '{' {
		fields = Values{}
	}
	for w.rest = w.rest[1:]; w.peek() != ']' && w.peek() != '}'; {
		var key string
		if fields != nil {
			key = w.text()
		}
		entry, err := w.value(depth)
		if err != nil {
			return Value{}, err
		}
		if fields != nil {
			fields[key] = entry
		} else {
			entries = append(entries, entry)
		}
	}
	w.rest = w.rest[1:]
	if fields != nil {
		return MapValue(fields), nil
	}
	return ListValue(entries...), nil
}

func (w *jsonWalker) text() string {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := w.rest[:end+1]
	w.rest = w.rest[end+1:]
	if !escaped {
		return quoted[1:end]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it was found valid
	return text
}
