package ingest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Bundle is a template with all that it needs. Entry and Files say everything about it, so a stored
// bundle is restored with NewBundle.
type Bundle struct {
	Entry string
	Files map[string][]byte // by relative, slash-separated path

	parsed map[string]*source // what Gather has parsed already
}

// Gather keeps what came from elsewhere than the template's own folders under reservedFolder. Its
// linksFile says which file a reference means wherever the path as written does not.
const (
	reservedFolder = ".inventory"
	linksFile      = reservedFolder + "/links.json"
)

// links are paths in a bundle, by the referring file and the reference as written.
type links map[string]map[string]string

// NewBundle checks paths and limits. If the entry is a CSAR, the bundle is what it holds. The
// bundle is nil if there are errors.
func NewBundle(entry string, files map[string][]byte) (*Bundle, Diagnostics) {
	if isArchive(files[entry]) {
		return unpack(entry, files[entry])
	}
	var contents packing
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := contents.add(name, files[name]); err != nil {
			return nil, refusal("", "%v", err)
		}
	}
	clean, _ := cleanPath(entry)
	if _, ok := contents.files[clean]; !ok {
		return nil, refusal("", "the entry %q is not among the files", entry)
	}
	return &Bundle{Entry: clean, Files: contents.files}, nil
}

// packing collects files within the limits.
type packing struct {
	files map[string][]byte
	size  int
}

func (p *packing) add(name string, data []byte) error {
	clean, inside := cleanPath(name)
	_, repeated := p.files[clean]
	switch p.size += len(data); {
	case !inside:
		return fmt.Errorf("the path %q leads outside the template's folder", name)
	case repeated:
		return fmt.Errorf("there are two files named %q", clean)
	case len(p.files) >= MaxFiles:
		return errTooMany
	case p.size > MaxBundleSize:
		return errTooLarge
	}
	if p.files == nil {
		p.files = map[string][]byte{}
	}
	p.files[clean] = data
	return nil
}

// limitError is a bundle that is past a limit.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errTooMany  limitError = "there are more files than the limit of 10000"
	errTooLarge limitError = "the files are larger than the limit of 256 MiB in all"
)

// cleanPath gives the one spelling of a relative path, and says whether it stays below its root.
func cleanPath(name string) (string, bool) {
	clean := path.Clean(strings.ReplaceAll(name, `\`, "/"))
	first, _, _ := strings.Cut(clean, "/")
	return clean, first != "" && first != "." && first != ".." && !strings.HasSuffix(first, ":") && !strings.ContainsRune(clean, 0)
}

// Digest names the content: the SHA-256 of the entry's name and all files, in hexadecimal.
func (b *Bundle) Digest() string {
	return digestFiles(b.Entry, b.Files, slices.Sorted(maps.Keys(b.Files)), "")
}

func digestFiles(heading string, files map[string][]byte, names []string, folder string) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q\n", heading)
	for _, name := range names {
		_, _ = fmt.Fprintf(hash, "%q %d\n", strings.TrimPrefix(name, folder), len(files[name]))
		hash.Write(files[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// OtherDefinitions are the substitution templates that a CSAR lists beside its entry.
func (b *Bundle) OtherDefinitions() []*Bundle {
	var others []*Bundle
	for _, name := range metaFiles {
		meta := parseMeta(b.Files[name])
		if meta.entry != b.Entry {
			continue
		}
		for _, entry := range meta.others {
			others = append(others, &Bundle{Entry: entry, Files: b.Files, parsed: b.parsed})
		}
	}
	return others
}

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
