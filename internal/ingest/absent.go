package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// Deployable gives an error for each artifact that a deployment needs and the template lacks. To
// Load, those are warnings.
func Deployable(t *tosca.Template) Diagnostics {
	var found Diagnostics
	for _, a := range t.Absent[:min(len(t.Absent), maxDiagnostics)] {
		place := Place{a.Position.File, a.Position.Line, a.Position.Column}
		found = append(found, &Diagnostic{Severity: Error, Place: place, Message: absence(a)})
	}
	return found.sorted()
}

// findAbsent lists the artifacts that a deployment would need and that the bundle lacks.
func (l *loader) findAbsent() {
	a := absentees{seen: map[*tosca.Interface]bool{}, found: map[tosca.Position]*tosca.Artifact{}}
	t := l.template
	for _, node := range t.Nodes {
		if len(node.Directives) == 0 || slices.Contains(node.Directives, tosca.DirectiveCreate) {
			a.inInterfaces(node.Interfaces)
			for _, artifact := range node.Artifacts {
				// An image or a package may be a name in a registry or an address, which operations get as it is.
				if artifact.Repository == "" && !isURL(artifact.Path) && !isContainerImage(artifact.Type) {
					a.note(artifact)
				}
			}
		}
		for _, r := range node.Requirements {
			a.inInterfaces(r.Relationship.Interfaces)
		}
	}
	for _, group := range t.Groups {
		a.inInterfaces(group.Interfaces)
	}
	for _, workflow := range t.Workflows {
		a.inImplementation(workflow.Implementation)
	}
	for function := range l.called {
		for _, signature := range function.Signatures {
			a.inImplementation(signature.Implementation)
		}
	}
	t.Absent = slices.SortedFunc(maps.Values(a.found), func(a, b *tosca.Artifact) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column)
	})
	for _, artifact := range t.Absent {
		if f := l.opened[artifact.Position.File]; f != nil {
			f.warnf(at(artifact.Position), "%s", absence(artifact))
		}
	}
}

type absentees struct {
	seen  map[*tosca.Interface]bool
	found map[tosca.Position]*tosca.Artifact
}

func (a *absentees) inInterfaces(interfaces map[string]*tosca.Interface) {
	for _, i := range interfaces {
		if !a.seen[i] {
			a.seen[i] = true
			for _, op := range i.Operations {
				a.inImplementation(op.Implementation)
			}
		}
	}
}

func (a *absentees) inImplementation(impl *tosca.Implementation) {
	if impl != nil {
		a.note(impl.Primary)
		for _, dependency := range impl.Dependencies {
			a.note(dependency)
		}
	}
}

func (a *absentees) note(artifact *tosca.Artifact) {
	if artifact.Digest == "" && !strings.HasPrefix(artifact.Position.File, builtinFolder) {
		a.found[artifact.Position] = artifact
	}
}

func isContainerImage(t *tosca.Type) bool {
	return t != nil && slices.ContainsFunc(append([]tosca.TypeID{t.TypeID}, t.Ancestors...), func(id tosca.TypeID) bool {
		return strings.Contains(id.Name, "Image.Container")
	})
}

func absence(a *tosca.Artifact) string {
	message := fmt.Sprintf("the artifact %s did not come with the template", a.Path)
	if a.Repository != "" || isURL(a.Path) {
		return message + ": it was not downloaded, and --map URL_PREFIX=DIR sends it from a folder"
	}
	return message + ": there is no such file, or it is outside the template's folders, which --root DIR widens"
}
