package ingest

import (
	"context"

	"example.com/inventory/internal/tosca"
)

// Bundle is a template with all that it needs. Entry and Files say everything about it, so a stored
// bundle is restored with NewBundle.
type Bundle struct {
	Entry string
	Files map[string][]byte // by relative, slash-separated path
}

// NewBundle checks paths and limits. If the entry is a CSAR, the bundle is what it holds.
func NewBundle(entry string, files map[string][]byte) (*Bundle, Diagnostics) { panic("unwritten") }

// Digest names the content: the SHA-256 of the entry's name and all files, in hexadecimal.
func (b *Bundle) Digest() string { panic("unwritten") }

// OtherDefinitions are the substitution templates that a CSAR lists beside its entry.
func (b *Bundle) OtherDefinitions() []*Bundle { panic("unwritten") }

// Options say where Gather looks beyond the folder of a template.
type Options struct {
	Profiles []string          // folders of profiles, and of imports that are not beside their importer
	Maps     map[string]string // a folder by the URL prefix that it stands for
	Root     string            // one more folder from which artifacts may be sent
}

// Gather collects a TOSCA file, a folder or a CSAR with its imports and artifacts. It checks no
// types. The bundle is nil if there are errors.
func Gather(ctx context.Context, path string, options Options) (*Bundle, Diagnostics) {
	panic("unwritten")
}

// Load checks a bundle. The template is nil if there are errors.
func Load(b *Bundle) (*tosca.Template, Diagnostics) { panic("unwritten") }

// Extend returns base with what the bundle adds.
func Extend(base *tosca.Template, b *Bundle) (*tosca.Template, Diagnostics) { panic("unwritten") }

// Deployable gives an error for each artifact that a deployment needs and the template lacks.
func Deployable(t *tosca.Template) Diagnostics { panic("unwritten") }

// Inputs are values as a user gave them. Texts win over the file.
type Inputs struct {
	FileName string
	File     []byte            // YAML or JSON: one map
	Texts    map[string]string // from NAME=VALUE; lists and maps are YAML or JSON
}

// ReadInputs reads and checks the given values by their definitions. It adds no defaults and does
// not ask for inputs that were left out.
func ReadInputs(definitions []*tosca.Property, given Inputs) (tosca.Values, Diagnostics) {
	panic("unwritten")
}

// ParseFilter reads a TOSCA 2.0 condition from YAML or JSON.
func ParseFilter(text string) (*tosca.Expr, Diagnostics) { panic("unwritten") }

// ParseValue reads one YAML or JSON value of no declared type. Empty text is null.
func ParseValue(text []byte) (tosca.Value, error) { panic("unwritten") }
