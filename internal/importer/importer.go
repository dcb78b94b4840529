// Package importer reads what exists already, from a CSV table, Terraform or OpenTofu state or an
// Ansible inventory, as rows of text. It knows no TOSCA types: the planner types and checks the cells.
package importer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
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
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s is empty", name)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		bad := bytes.IndexAny(text, "\x00\uFFFD") // the second matches what is not UTF-8
		return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; in a spreadsheet, save it as \"CSV UTF-8\"", name, lineAt(text, bad))
	}
	return text, nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

func detect(name string, text []byte) (Format, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && !strings.EqualFold(filepath.Ext(name), ".json") {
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

// typeOf is the type that is given for the first of these kinds, or else the default.
func (o Options) typeOf(kinds ...string) string {
	found := ""
	for _, kind := range kinds {
		found = cmp.Or(found, o.Types[kind])
	}
	return cmp.Or(found, o.Type)
}
