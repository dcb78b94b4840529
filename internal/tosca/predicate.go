package tosca

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

// inOrder tests that the result of Compare lies between two bounds.
func inOrder(lowest, highest int) func(a, b Value) bool {
	return func(a, b Value) bool {
		order, ok := a.Compare(b)
		return ok && lowest <= order && order <= highest
	}
}

// inRange includes both bounds. A range is in a range if both its ends are.
func inRange(v, bounds Value) bool {
	ends := bounds.Entries()
	if len(ends) != 2 {
		return false
	}
	within := func(v Value) bool {
		if v.isUnbounded() {
			return ends[1].isUnbounded()
		}
		return inOrder(0, 1)(v, ends[0]) && (ends[1].isUnbounded() || inOrder(-1, 0)(v, ends[1]))
	}
	if v.kind == List {
		return len(v.Entries()) == 2 && within(v.Entries()[0]) && within(v.Entries()[1])
	}
	return within(v)
}

func matches(args []Value) (Value, error) {
	pattern, err := compilePattern(args[1])
	if err != nil {
		return Value{}, err
	}
	return BoolValue(pattern.MatchString(args[0].text)), nil
}

// ErrPattern is a regular expression that is not in the syntax of RE2.
var ErrPattern = errors.New("not a valid regular expression")

// patterns spares a filter from compiling its pattern for every candidate.
var patterns, _ = lru.New[string, *regexp.Regexp](256)

func compilePattern(v Value) (*regexp.Regexp, error) {
	if pattern, ok := patterns.Get(v.text); ok {
		return pattern, nil
	}
	pattern, err := regexp.Compile(v.text)
	if err != nil && v.IsSecret() {
		return nil, fmt.Errorf("%s is %w", Mask, ErrPattern)
	} else if err != nil {
		return nil, fmt.Errorf("%s is %w: %w", v.Quoted(), ErrPattern, err)
	}
	patterns.Add(v.text, pattern)
	return pattern, nil
}

// sequenceTest makes a test of two strings or of two lists.
func sequenceTest(ofText func(a, b string) bool, ofLists func(a, b []Value) bool) func(a, b Value) bool {
	return func(a, b Value) bool {
		if a.kind == List || b.kind == List {
			return a.kind == b.kind && ofLists(a.Entries(), b.Entries())
		}
		return ofText(a.text, b.text)
	}
}

func startsWith(whole, part []Value) bool {
	return len(part) <= len(whole) && slices.EqualFunc(whole[:len(part)], part, Value.Equal)
}

func endsWith(whole, part []Value) bool {
	return len(part) <= len(whole) && startsWith(whole[len(whole)-len(part):], part)
}

func includes(whole, part []Value) bool {
	for start := 0; start+len(part) <= len(whole); start++ {
		if startsWith(whole[start:], part) {
			return true
		}
	}
	return false
}

func hasEntry(collection, entry Value) bool {
	return slices.ContainsFunc(collection.members(), entry.Equal)
}

func hasKey(m, key Value) bool {
	_, ok := m.Fields()[key.Reveal()]
	return ok
}

func hasAnyEntry(collection, wanted Value) bool {
	return slices.ContainsFunc(wanted.Entries(), collection.set().has)
}

func hasAllEntries(collection, wanted Value) bool {
	members := collection.set()
	return !slices.ContainsFunc(wanted.Entries(), func(v Value) bool { return !members.has(v) })
}

func hasAnyKey(m, keys Value) bool {
	return slices.ContainsFunc(keys.Entries(), func(key Value) bool { return hasKey(m, key) })
}

func hasAllKeys(m, keys Value) bool {
	return !slices.ContainsFunc(keys.Entries(), func(key Value) bool { return !hasKey(m, key) })
}
