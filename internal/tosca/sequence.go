package tosca

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

func length(args []Value) (Value, error) {
	v := args[0]
	if v.kind == Bytes {
		decoded, err := base64.StdEncoding.DecodeString(v.text)
		return IntValue(int64(len(decoded))), err
	}
	return IntValue(int64(utf8.RuneCountInString(v.text) + len(v.Entries()) + len(v.Fields()))), nil
}

func concat(args []Value) (Value, error) {
	isList := func(v Value) bool { return v.kind == List }
	if !slices.ContainsFunc(args, isList) {
		return joined(args, "")
	}
	if ListValue(args...).weight() > maxValueSize {
		return Value{}, errTooLarge
	}
	var entries []Value
	for _, arg := range args {
		if !isList(arg) {
			return Value{}, errors.New("it takes strings or lists, not both")
		}
		entries = append(entries, arg.Entries()...)
	}
	return ListValue(entries...), nil
}

func join(args []Value) (Value, error) {
	if len(args) == 1 {
		return joined(args[0].Entries(), "")
	}
	return joined(args[0].Entries(), args[1].text)
}

func joined(parts []Value, delimiter string) (Value, error) {
	var out strings.Builder
	for i, part := range parts {
		if part.nested != nil {
			return Value{}, fmt.Errorf("entry %d is a %s, not a string", i, part.kind)
		}
		if i > 0 {
			out.WriteString(delimiter)
		}
		if out.WriteString(part.Reveal()); out.Len() > maxValueSize {
			return Value{}, errTooLarge
		}
	}
	return StringValue(out.String()), nil
}

// token takes a run of separators as one, so that token 1 of "http://host" by ":/" is "host".
func token(args []Value) (Value, error) {
	tokens := strings.FieldsFunc(args[0].text, func(r rune) bool { return strings.ContainsRune(args[1].text, r) })
	i, ok := args[2].index()
	if !ok || i >= len(tokens) {
		return Value{}, fmt.Errorf("%s has no token %s", args[0].Quoted(), args[2])
	}
	return StringValue(tokens[i]), nil
}

func union(args []Value) (Value, error) {
	result := setOf(nil)
	for _, list := range args {
		for _, entry := range list.Entries() {
			if !result.has(entry) {
				result.add(entry)
			}
		}
	}
	return ListValue(result.members...), nil
}

func intersection(args []Value) (Value, error) {
	first, _ := union(args[:1])
	entries := first.Entries()
	for _, list := range args[1:] {
		other := list.set()
		entries = slices.DeleteFunc(entries, func(v Value) bool { return !other.has(v) })
	}
	return ListValue(entries...), nil
}
