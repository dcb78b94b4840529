package tosca

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String is the form for people, with secrets masked: bare text, or YAML's flow style.
func (v Value) String() string {
	if v.kind == String && !v.IsSecret() {
		return v.text
	}
	return string(v.appendFlow(nil))
}

// GoString keeps secrets out of %#v.
func (v Value) GoString() string { return v.Quoted() }

// Quoted is String for use inside a message: text is quoted where it could be misread, and a long
// value is cut short.
func (v Value) Quoted() string {
	const longest = 200
	out := v.appendFlow(nil)
	if len(out) <= longest {
		return string(out)
	}
	return strings.ToValidUTF8(string(out[:longest]), "") + "…"
}

// Reveal is the form for operations, secrets included: bare text, or JSON for lists and maps.
func (v Value) Reveal() string {
	switch {
	case v.nested != nil:
		return string(v.RevealJSON())
	case v.text != "" || v.kind == Absent:
		return v.text
	default:
		return string(v.appendBare(nil))
	}
}

// appendBare writes anything but a list or a map.
func (v Value) appendBare(out []byte) []byte {
	switch {
	case v.text != "":
		return append(out, v.text...)
	case v.kind == Null:
		return append(out, "null"...)
	case v.kind == Boolean:
		return strconv.AppendBool(out, v.IsTrue())
	case v.kind == Integer:
		return strconv.AppendInt(out, int64(v.bits), 10)
	case v.kind == Float:
		return appendFloat(out, math.Float64frombits(v.bits))
	default:
		return out
	}
}

func (v Value) appendFlow(out []byte) []byte {
	switch {
	case v.marks&secret != 0:
		return append(out, Mask...)
	case v.marks&unknown != 0:
		return append(out, "(not yet known)"...)
	case v.kind == Absent:
		return append(out, "(absent)"...)
	case v.kind == String:
		return appendFlowText(out, v.text)
	case v.kind == List:
		out = append(out, '[')
		for i, entry := range v.Entries() {
			out = entry.appendFlow(appendComma(out, i))
		}
		return append(out, ']')
	case v.kind == Map:
		out = append(out, '{')
		for i, key := range sortedKeys(v.Fields()) {
			out = append(appendFlowText(appendComma(out, i), key), ": "...)
			out = v.nested.fields[key].appendFlow(out)
		}
		return append(out, '}')
	default:
		return v.appendBare(out)
	}
}

func appendComma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ", "...)
	}
	return out
}

func appendFlowText(out []byte, text string) []byte {
	first, _ := utf8.DecodeRuneInString(text)
	_, isNumber := parseNumber(text)
	plain := (unicode.IsLetter(first) || unicode.IsDigit(first)) && !isNumber &&
		text != "true" && text != "false" && text != "null" && !strings.HasSuffix(text, " ") &&
		!strings.ContainsFunc(text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" ._-/", r)
		})
	if plain {
		return append(out, text...)
	}
	return strconv.AppendQuote(out, text)
}

// String is the expression in YAML's flow style.
func (e *Expr) String() string { return string(e.appendFlow(nil)) }

func (e *Expr) appendFlow(out []byte) []byte {
	switch {
	case e == nil:
		return out
	case e.Function == "":
		return e.Literal.appendFlow(out)
	case e.Function == MapOf:
		out = append(out, '{')
		for i := 0; i+1 < len(e.Args); i += 2 {
			out = append(e.Args[i].appendFlow(appendComma(out, i)), ": "...)
			out = e.Args[i+1].appendFlow(out)
		}
		return append(out, '}')
	case e.Function == ListOf:
		return appendArguments(out, e.Args)
	case len(e.Args) == 0:
		return append(append(out, '$'), e.Function...)
	default:
		out = append(append(append(out, "{$"...), e.Function...), ": "...)
		return append(appendArguments(out, e.Args), '}')
	}
}

func appendArguments(out []byte, args []*Expr) []byte {
	out = append(out, '[')
	for i, arg := range args {
		out = arg.appendFlow(appendComma(out, i))
	}
	return append(out, ']')
}
