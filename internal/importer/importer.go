// Package importer reads what exists already, from a CSV table, Terraform or OpenTofu state or an
// Ansible inventory, as rows of text. It knows no TOSCA types: the planner types and checks the cells.
package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/inventory/internal/topology"
)

// MaxFileSize bounds what is read, in bytes.
const MaxFileSize = 256 << 20

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	Terraform Format = "terraform"
	Ansible   Format = "ansible"
)

// Options say how a file's entries become rows.
type Options struct {
	// Format is told from the file's name, and for JSON from its keys, if it is empty.
	Format Format
	// Type is for rows that have no other.
	Type string
	// Types are by Terraform resource type or Ansible group. If Type is empty, only those are read.
	Types map[string]string
	// Columns give a column its source: another column, or a dotted path into a resource's values or
	// a host's variables. An empty source leaves the column out.
	Columns map[string]string
	// Lenient passes over CSV columns that the type does not have, as the other formats always do.
	Lenient bool
}

// ReadFile reads a file, or stdin if the path is "-".
func ReadFile(ctx context.Context, path string, stdin io.Reader, options Options) ([]topology.Row, error) {
	if path == "-" {
		return Read("stdin", stdin, options)
	}
	if needsAnsible(path, options.Format) {
		listing, err := listWithAnsible(ctx, path)
		if err != nil {
			return nil, err
		}
		return readAnsible(path, listing, options)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(path, file, options)
}

// Read reads a table, or the JSON that `terraform show -json` or `ansible-inventory --list` prints.
// The name is for messages.
func Read(name string, source io.Reader, options Options) ([]topology.Row, error) {
	text, err := readText(name, source)
	if err != nil {
		return nil, err
	}
	format := options.Format
	if format == "" {
		if format, err = detect(name, text); err != nil {
			return nil, err
		}
	}
	switch format {
	case CSV:
		return readTable(name, text, options)
	case Terraform:
		return readState(name, text, options)
	case Ansible:
		return readAnsible(name, text, options)
	}
	return nil, fmt.Errorf("there is no format %q; there are csv, terraform and ansible", format)
}

func readText(name string, source io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(text) > MaxFileSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MB; split it between services", name, MaxFileSize>>20)
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; in a spreadsheet, save it as \"CSV UTF-8\"", name, number)
		}
	}
	return text, nil
}

func detect(name string, text []byte) (Format, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return CSV, nil
	}
	var keys struct {
		Format    string `json:"format_version"`
		Terraform string `json:"terraform_version"`
	}
	if err := decodeJSON(name, text, &keys); err != nil {
		return "", err
	}
	if keys.Format != "" || keys.Terraform != "" {
		return Terraform, nil
	}
	return Ansible, nil
}

func needsAnsible(path string, format Format) bool {
	extension := strings.ToLower(filepath.Ext(path))
	if format == "" {
		return slices.Contains([]string{".ini", ".yaml", ".yml"}, extension)
	}
	return format == Ansible && extension != ".json"
}

// decodeJSON keeps numbers as they are written.
func decodeJSON[T any](name string, text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		return fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n")), err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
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

// typeOf is the type that is given for the first of these kinds, or else the default.
func (o Options) typeOf(kinds ...string) string {
	found := ""
	for _, kind := range kinds {
		found = cmp.Or(found, o.Types[kind])
	}
	return cmp.Or(found, o.Type)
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
		var index uint
		if _, err := fmt.Sscan(first, &index); err != nil || index >= uint(len(value)) {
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
	text, _ := json.Marshal(value) // what was decoded can be encoded
	return string(text)
}

// rewrite copies decoded JSON with each value as change returns it. Entries that become nil are left out.
func rewrite(value any, change func(any) any) any {
	switch value := change(value).(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for key, entry := range value {
			if entry = rewrite(entry, change); entry != nil {
				kept[key] = entry
			}
		}
		return kept
	case []any:
		kept := make([]any, 0, len(value))
		for _, entry := range value {
			if entry = rewrite(entry, change); entry != nil {
				kept = append(kept, entry)
			}
		}
		return kept
	default:
		return value
	}
}
