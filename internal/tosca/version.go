package tosca

import (
	"strings"
	"time"
)

// versionKey turns major.minor[.fix[.qualifier[-build]]] into text that sorts as versions do.
// A loose version may lack its minor number, or have a qualifier after any number.
func versionKey(text string, loose bool) (string, bool) {
	key := make([]byte, 0, len(text)+12)
	rest, numbers := text, 0
	for ; numbers < 3; numbers++ {
		after, dotted := strings.CutPrefix(rest, ".")
		length := leadingDigits(after)
		if length == 0 || dotted != (numbers > 0) {
			break
		}
		key, rest = appendOrdered(key, after[:length]), after[length:]
	}
	if numbers == 0 || !loose && (numbers == 1 || rest != "" && (numbers < 3 || rest[0] != '.')) {
		return "", false
	}
	for range 3 - numbers {
		key = appendOrdered(key, "0")
	}
	if rest == "" {
		return string(append(key, '~')), true // after every qualifier
	}
	qualifier, build := rest[1:], "0"
	if qualifier == "" || !strings.ContainsAny(rest[:1], ".-+_") || strings.ContainsAny(qualifier, " \t\r\n") {
		return "", false
	}
	if i := strings.LastIndexByte(qualifier, '-'); i > 0 && isNumeral(qualifier[i+1:]) {
		qualifier, build = qualifier[:i], qualifier[i+1:]
	}
	key = append(key, '-')
	if isNumeral(qualifier) {
		key = appendOrdered(key, qualifier)
	} else {
		key = append(key, qualifier...)
	}
	return string(appendOrdered(append(key, ' '), build)), true
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func isNumeral(text string) bool { return text != "" && leadingDigits(text) == len(text) }

// appendOrdered writes a number after a letter for its length, so that text order is number order.
func appendOrdered(key []byte, digits string) []byte {
	digits = strings.TrimLeft(digits, "0")
	return append(append(key, 'A'+byte(min(len(digits), 50))), digits...)
}

// timestampKey turns an RFC 3339 timestamp into text that sorts by the instant. A loose timestamp
// may be in any of YAML's forms, and is in UTC if it has no zone.
func timestampKey(text string, loose bool) (string, bool) {
	layouts := []string{
		time.RFC3339Nano, "2006-1-2", "2006-1-2T15:4:5Z07:00", "2006-1-2T15:4:5",
		"2006-1-2 15:4:5Z07:00", "2006-1-2 15:4:5 Z07:00", "2006-1-2 15:4:5 Z07", "2006-1-2 15:4:5",
	}
	if !loose {
		layouts = layouts[:1]
	}
	text = strings.ToUpper(text)
	var leap time.Duration
	if len(text) > 19 && text[16:19] == ":60" {
		text, leap = text[:16]+":59"+text[19:], time.Second
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Add(leap).UTC().Format("2006-01-02T15:04:05.000000000Z"), true
		}
	}
	return "", false
}
