package ingest

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// index resolves references within a bundle.
type index struct {
	*Bundle
	links    links
	sorted   []string
	profiles map[string]string // files by the profile that they declare
	digests  map[string]string
	sources  map[string]*source
	problems map[string]*syntaxError
}

func newIndex(b *Bundle) (*index, error) {
	x := &index{Bundle: b, sorted: slices.Sorted(maps.Keys(b.Files)), digests: map[string]string{},
		sources: cloned(b.parsed), problems: map[string]*syntaxError{}}
	if data, ok := b.Files[linksFile]; ok {
		if err := json.Unmarshal(data, &x.links); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", linksFile, err)
		}
	}
	return x, nil
}

// locate finds the file or folder that a file refers to: beside it, or else from the entry's
// folder or the root, where the tools that pack CSARs look.
func (x *index) locate(from, reference string) (string, bool) {
	if linked, ok := x.links[from][reference]; ok {
		return linked, len(x.within(linked)) > 0
	}
	if name, ok := strings.CutPrefix(reference, profileScheme); ok {
		return x.profile(name)
	}
	if isURL(reference) {
		return "", false
	}
	reference = localPath(reference)
	folders := []string{path.Dir(from), path.Dir(x.Entry), "."}
	if path.IsAbs(reference) {
		slices.Reverse(folders)
	}
	for _, folder := range folders {
		if found := path.Join(folder, reference); len(x.within(found)) > 0 {
			return found, true
		}
	}
	return "", false
}

// within lists the files of a folder at every depth, or the one file of that name.
func (x *index) within(name string) []string {
	if i, ok := slices.BinarySearch(x.sorted, name); ok {
		return x.sorted[i : i+1]
	}
	if name == "." {
		return x.sorted
	}
	first, _ := slices.BinarySearch(x.sorted, name+"/")
	end, _ := slices.BinarySearch(x.sorted, name+"0") // "0" follows "/"
	return x.sorted[first:end]
}

// digest is the hash of what a file or folder holds, wherever it lies.
func (x *index) digest(name string) string {
	if x.digests[name] == "" {
		x.digests[name] = digestFiles("", x.Files, x.within(name), name)
	}
	return x.digests[name]
}

func (x *index) profile(name string) (string, bool) {
	if x.profiles == nil {
		x.profiles = map[string]string{}
		for _, file := range x.sorted {
			noteProfile(x.profiles, file, x.Files[file])
		}
	}
	file, ok := x.profiles[name]
	return file, ok
}

func (x *index) find(from *source, reference string) (*source, error) {
	name, _ := x.locate(from.path, reference)
	if _, ok := x.Files[name]; !ok {
		return nil, fmt.Errorf("it is not among the files that came with the template")
	}
	return x.source(name)
}

func (x *index) source(name string) (*source, error) {
	if x.sources[name] == nil {
		x.sources[name], x.problems[name] = parseSource(name, x.Files[name])
	}
	if problem := x.problems[name]; problem != nil {
		return x.sources[name], problem
	}
	return x.sources[name], nil
}
