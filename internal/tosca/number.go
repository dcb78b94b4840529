package tosca

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// NumberValue reads an integer or a float in the notation of YAML 1.2. The value keeps its text
// until it is given a type, so that 1.10 can still become a version.
func NumberValue(text string) (Value, bool) {
	v, ok := parseNumber(text)
	if ok {
		v.text = text
	}
	return v, ok
}

func parseNumber(text string) (Value, bool) {
	digits, base := text, 10
	if rest, ok := strings.CutPrefix(text, "0x"); ok {
		digits, base = rest, 16
	} else if rest, ok := strings.CutPrefix(text, "0o"); ok {
		digits, base = rest, 8
	}
	switch text {
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return FloatValue(math.Inf(1)), true
	case "-.inf", "-.Inf", "-.INF":
		return FloatValue(math.Inf(-1)), true
	case ".nan", ".NaN", ".NAN":
		return FloatValue(math.NaN()), true
	}
	if base == 10 && !isDecimal(text) || base != 10 && strings.ContainsAny(digits, "+-") {
		return Value{}, false
	}
	if base != 10 || !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(digits, base, 64); err == nil || base != 10 {
			return IntValue(n), err == nil
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	return FloatValue(f), err == nil || errors.Is(err, strconv.ErrRange) // too large is infinite
}

// isDecimal rules out what strconv reads and YAML does not, such as "inf" and "1_000".
func isDecimal(text string) bool {
	for _, c := range []byte(text) {
		if !isDigit(c) && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return false
		}
	}
	return text != ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isWhole reports whether f converts to an integer without loss.
func isWhole(f float64) bool { return f == math.Trunc(f) && f >= -(1<<63) && f < 1<<63 }

// appendFloat writes a float so that it reads back as one.
func appendFloat(out []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, ".nan"...)
	case math.IsInf(f, 1):
		return append(out, ".inf"...)
	case math.IsInf(f, -1):
		return append(out, "-.inf"...)
	case size >= 1e21 || size != 0 && size < 1e-6:
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.AppendFloat(out, f, 'f', 1, 64)
	default:
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
}

// Tidy drops the error that binary arithmetic adds to decimal fractions: 0.1 + 0.2 becomes 0.3.
func Tidy(f float64) float64 {
	if f == math.Trunc(f) {
		return f
	}
	tidy, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', 14, 64), 64)
	return tidy
}
