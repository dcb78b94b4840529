package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Severity says whether a diagnostic refuses what was read.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Place is where something is written. Line and Column count from one, and are zero if unknown.
type Place struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one problem.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Place
	Message string `json:"message"`
	// Source is the line at Place. It is left out where it may hold a secret.
	Source string `json:"source,omitempty"`
	// Suggestion is a name close to the one that was not found.
	Suggestion string `json:"suggestion,omitempty"`
	// Definition is where the rule that was broken is written.
	Definition *Place `json:"definition,omitempty"`
}

// String is the form that compilers print: place, message, and the source line with a pointer.
func (d *Diagnostic) String() string {
	var out strings.Builder
	if d.File != "" {
		out.WriteString(d.Place.String() + ": ")
	}
	out.WriteString(string(d.Severity) + ": " + d.Message)
	if d.Suggestion != "" {
		fmt.Fprintf(&out, "; did you mean %q?", d.Suggestion)
	}
	if d.Source != "" {
		number := strconv.Itoa(d.Line)
		fmt.Fprintf(&out, "\n  %s | %s", number, d.Source)
		if d.Column > 0 && d.Column <= maxSourceWidth {
			fmt.Fprintf(&out, "\n  %*s | %*s", len(number), "", d.Column, "^")
		}
	}
	if d.Definition != nil {
		out.WriteString("\n  defined at " + d.Definition.String())
	}
	return strings.Map(printable, out.String())
}

// printable keeps a file's control characters away from the terminal.
func printable(r rune) rune {
	if r != '\n' && unicode.IsControl(r) {
		return ' '
	}
	return r
}

// Diagnostics are problems, errors first and each severity in the order of the source.
type Diagnostics []*Diagnostic

// HasErrors reports whether any of them is an error.
func (ds Diagnostics) HasErrors() bool {
	return slices.ContainsFunc(ds, func(d *Diagnostic) bool { return d.Severity == Error })
}

// Only returns those of one severity.
func (ds Diagnostics) Only(severity Severity) Diagnostics {
	return slices.DeleteFunc(slices.Clone(ds), func(d *Diagnostic) bool { return d.Severity != severity })
}

// Err returns the errors among them as Diagnostics, or nil if there are none.
func (ds Diagnostics) Err() error {
	if !ds.HasErrors() {
		return nil
	}
	return ds.Only(Error)
}

// Error is their printed form, with no final newline.
func (ds Diagnostics) Error() string {
	printed := make([]string, len(ds))
	for i, d := range ds {
		printed[i] = d.String()
	}
	return strings.Join(printed, "\n")
}

// sorted orders them and drops repeats, which aliases and copied templates cause.
func (ds Diagnostics) sorted() Diagnostics {
	order := func(a, b *Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(ds, order)
	return slices.CompactFunc(ds, func(a, b *Diagnostic) bool { return order(a, b) == 0 })
}

func refusal(file, format string, args ...any) Diagnostics {
	return Diagnostics{{Severity: Error, Place: Place{File: file}, Message: fmt.Sprintf(format, args...)}}
}

const maxSourceWidth = 200
