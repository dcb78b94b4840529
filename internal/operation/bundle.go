package operation

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// pack chooses the files that travel with the step. The template's own text never does, since it may
// hold secrets.
func (o *order) pack(call *Call) {
	primary := call.Implementation.Primary
	others := slices.Clip(call.Implementation.Dependencies)
	for _, name := range slices.Sorted(maps.Keys(call.Artifacts)) {
		// Playbooks written for xOpera expect all of their node's artifacts.
		if a := call.Artifacts[name]; o.Kind == playbookKind || a.DeployPath != "" && o.Operation == "create" {
			others = append(others, a)
		}
	}
	o.Bundle.Files = map[string][]byte{}
	o.include(primary.Files, primary.Path)
	// The digest leans on the artifacts' own, so that a step does not hash large files again.
	parts := []string{string(o.Kind), o.Primary, primary.Digest}
	for _, a := range others {
		parts = append(parts, a.Path, a.Digest)
		if o.include(a.Files, a.Path) && a.DeployPath != "" {
			o.Deploy = with(o.Deploy, a.DeployPath, a.Path)
		}
	}
	if o.includeInputs(primary.Files) {
		for _, name := range slices.Sorted(maps.Keys(o.Bundle.Files)) {
			parts = append(parts, name, fmt.Sprintf("%x", sha256.Sum256(o.Bundle.Files[name])))
		}
	}
	switch o.Kind {
	case scriptKind:
		if source, ok := o.Bundle.Files[o.Primary]; ok {
			o.Bundle.Files[o.Primary] = savingExports(o.Primary, cleanScript(source), o.Outputs)
			parts = append(parts, o.Outputs...)
		}
	case playbookKind:
		o.includeBesidePrimary(others)
	}
	digest := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	o.Bundle.Digest = fmt.Sprintf("%x", digest[:12])
}

// with sets a key of a map that may still be nil.
func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// include adds a file, or all of a folder, and reports whether there is one.
func (o *order) include(files map[string][]byte, name string) (found bool) {
	if data, ok := files[name]; ok {
		o.Bundle.Files[name] = data
		return true
	}
	for file, data := range files {
		if strings.HasPrefix(file, name+"/") {
			o.Bundle.Files[file], found = data, true
		}
	}
	return found
}

func (o *order) includeInputs(files map[string][]byte) (found bool) {
	for input, v := range o.Inputs {
		if name, ok := tosca.LocatedPath(v); ok && o.include(files, name) {
			o.ArtifactInputs, found = with(o.ArtifactInputs, input, name), true
		}
	}
	if found {
		o.Inputs = maps.Clone(o.Inputs) // the place fills the paths in
	}
	return found
}

// includeBesidePrimary also puts each file or folder next to the primary artifact, under its base name.
func (o *order) includeBesidePrimary(artifacts []*tosca.Artifact) {
	names := slices.Sorted(maps.Keys(o.Bundle.Files))
	for _, a := range artifacts {
		beside := path.Join(path.Dir(o.Primary), path.Base(a.Path))
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name+"/", beside+"/") }) {
			continue
		}
		for _, name := range names {
			if strings.HasPrefix(name+"/", a.Path+"/") {
				o.Bundle.Files[beside+name[len(a.Path):]] = o.Bundle.Files[name]
			}
		}
	}
}
