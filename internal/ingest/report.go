package ingest

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// report collects the diagnostics of one load.
type report struct {
	found    Diagnostics
	errors   int
	warnings int
	compared int
	shown    map[string]string // the name of each file for people, by its path in the bundle
	lines    map[*source][][]byte
}

// finding is a diagnostic that its reporter may still add to.
type finding struct {
	*Diagnostic
	report *report
}

func (r *report) add(severity Severity, s *source, line, column int, message string) finding {
	d := &Diagnostic{Severity: severity, Place: Place{s.shown, line, column}, Message: message}
	count := &r.warnings
	if severity == Error {
		count = &r.errors
	}
	if *count++; *count <= maxDiagnostics {
		d.Source = r.line(s, line)
		r.found = append(r.found, d)
	}
	return finding{d, r}
}

func (r *report) line(s *source, number int) string {
	if r.lines == nil {
		r.lines = map[*source][][]byte{}
	}
	if r.lines[s] == nil {
		r.lines[s] = bytes.Split(s.content, []byte("\n"))
	}
	if number < 1 || number > len(r.lines[s]) {
		return ""
	}
	line := bytes.TrimRight(r.lines[s][number-1], "\r ")
	return shorten(string(line[:min(len(line), maxSourceWidth+1)]), maxSourceWidth)
}

func (r *report) diagnostics() Diagnostics {
	found := r.found.sorted()
	if r.errors > maxDiagnostics {
		found = append(found, &Diagnostic{Severity: Error, Message: fmt.Sprintf("%d more errors are not shown", r.errors-maxDiagnostics)})
	}
	return found
}

// definedAt names the definition that was broken.
func (f finding) definedAt(p tosca.Position) finding {
	if p.File == "" {
		return f
	}
	if shown, ok := f.report.shown[p.File]; ok {
		p.File = shown
	}
	f.Definition = &Place{p.File, p.Line, p.Column}
	return f
}

func (f finding) suggest(name string, candidates iter.Seq[string]) finding {
	f.Suggestion = f.report.closest(name, candidates)
	return f
}

// closest returns the candidate that name is most likely a slip for, if any is near enough.
func (r *report) closest(name string, candidates iter.Seq[string]) string {
	if r.compared > maxComparisons || len(name) > maxSourceWidth {
		return ""
	}
	best, bound := "", min(3, (utf8.RuneCountInString(name)+4)/4)
	for candidate := range candidates {
		if r.compared++; candidate == name {
			continue
		}
		if d := distance(name, candidate, bound); d < bound || d == bound && (best == "" || candidate < best) {
			best, bound = candidate, d
		}
	}
	return best
}

// distance is the number of edits between two names, or any number above the bound. A missing
// namespace counts as one edit, and case as none.
func distance(name, candidate string, bound int) int {
	if strings.HasSuffix(candidate, ":"+name) {
		return 1
	}
	if gap := len(name) - len(candidate); gap > bound || -gap > bound {
		return bound + 1
	}
	return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
}

func (f *file) position(n *yaml.Node) tosca.Position {
	return tosca.Position{File: f.path, Line: n.Line, Column: n.Column}
}

func (f *file) reportf(severity Severity, n *yaml.Node, format string, args ...any) finding {
	return f.report.add(severity, f.source, n.Line, n.Column, fmt.Sprintf(format, args...))
}

// at is a node that stands for a position in this file.
func at(p tosca.Position) *yaml.Node { return &yaml.Node{Line: p.Line, Column: p.Column} }

// errorf reports a mistake, which is only a warning where the file is tolerant.
func (f *file) errorf(n *yaml.Node, format string, args ...any) finding {
	f.mistakes++
	if f.tolerant {
		return f.warnf(n, format, args...)
	}
	return f.reportf(Error, n, format, args...)
}

func (f *file) warnf(n *yaml.Node, format string, args ...any) finding {
	return f.reportf(Warning, n, format, args...)
}

// departf reports a departure from the standard whose meaning is plain: an error in TOSCA 2.0 and a
// warning in 1.x.
func (f *file) departf(n *yaml.Node, format string, args ...any) finding {
	if f.legacy {
		return f.warnf(n, format, args...)
	}
	return f.errorf(n, format, args...)
}

// sayf is one of errorf, departf and warnf.
type sayf func(n *yaml.Node, format string, args ...any) finding

// unknownf reports a name that is not among the candidates. One that looks like a slip for a
// candidate is always an error, since passing over it would change what is deployed.
func (f *file) unknownf(say sayf, n *yaml.Node, candidates iter.Seq[string], format string, args ...any) finding {
	suggestion := f.report.closest(n.Value, candidates)
	if suggestion != "" {
		say = f.errorf
	}
	found := say(n, format, args...)
	found.Suggestion = suggestion
	return found
}
