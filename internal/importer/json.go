package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
)

// decodeJSON keeps numbers as they are written.
func decodeJSON[T any](name string, text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		return fmt.Errorf("%s:%d: %w", name, lineAt(text, int(syntax.Offset)), err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if rest := bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return fmt.Errorf("%s:%d: more follows the JSON value; import one at a time", name, lineAt(text, len(text)-len(rest)))
	}
	return nil
}

// cells turns decoded JSON values into cells, in the order of their columns.
func (o Options) cells(values map[string]any) []topology.Cell {
	texts := make(map[string]string, len(values))
	for column, value := range values {
		texts[column] = cellText(value)
	}
	for column, source := range o.Columns {
		texts[column] = cellText(dig(values, source))
	}
	var cells []topology.Cell
	for _, column := range slices.Sorted(maps.Keys(texts)) {
		if texts[column] != "" {
			cells = append(cells, topology.Cell{Column: column, Text: texts[column]})
		}
	}
	return cells
}

// dig follows a dotted path. Keys may hold dots themselves.
func dig(value any, path string) any {
	first, rest, nested := strings.Cut(path, ".")
	switch value := value.(type) {
	case map[string]any:
		if found, ok := value[path]; ok || !nested {
			return found
		}
		return dig(value[first], rest)
	case []any:
		index, err := strconv.Atoi(first)
		if err != nil || index < 0 || index >= len(value) {
			return nil
		}
		if !nested {
			return value[index]
		}
		return dig(value[index], rest)
	}
	return nil
}

func cellText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}
	text, _ := json.Marshal(rewrite(value, withoutNulls)) // what was decoded can be encoded
	return string(text)
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := maps.Clone(value)
		maps.DeleteFunc(kept, func(_ string, entry any) bool { return entry == nil })
		return kept
	case []any:
		return slices.DeleteFunc(slices.Clone(value), func(entry any) bool { return entry == nil })
	}
	return value
}

// rewrite copies decoded JSON with each value as change returns it.
func rewrite(value any, change func(any) any) any {
	switch value := change(value).(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, entry := range value {
			copied[key] = rewrite(entry, change)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, entry := range value {
			copied[i] = rewrite(entry, change)
		}
		return copied
	default:
		return value
	}
}

func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case map[string]any:
		for _, entry := range value {
			eachText(entry, visit)
		}
	case []any:
		for _, entry := range value {
			eachText(entry, visit)
		}
	}
}
