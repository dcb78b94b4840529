package store

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// fieldsOf lists the fields that gob stores for a type, with the kinds of their values.
func fieldsOf(t reflect.Type, found map[string]bool) string {
	switch t.Kind() {
	case reflect.Pointer:
		return fieldsOf(t.Elem(), found)
	case reflect.Slice:
		return "[]" + fieldsOf(t.Elem(), found)
	case reflect.Map:
		return "map[" + fieldsOf(t.Key(), found) + "]" + fieldsOf(t.Elem(), found)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				found[fmt.Sprintf("%s.%s %s", t.Name(), field.Name, fieldsOf(field.Type, found))] = true
			}
		}
		return t.Name()
	default:
		return t.Kind().String()
	}
}

// Gob passes over a field that it does not know, so renaming one would silently empty it in the runs
// that an earlier release left to resume.
func TestRunsKeepEveryFieldThatWasEverStored(t *testing.T) {
	found := map[string]bool{}
	for _, root := range []reflect.Type{reflect.TypeFor[Part](), reflect.TypeFor[Submission](), reflect.TypeFor[planSummary]()} {
		fieldsOf(root, found)
	}
	const path = "testdata/run-fields.txt"
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, field := range listed {
		require.True(t, found[field], "%s is stored, so it needs a migration before it can change", field)
	}
	for field := range found {
		require.True(t, slices.Contains(listed, field), "add this line to %s: %s", path, field)
	}
}
