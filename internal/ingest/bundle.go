package ingest

import (
	"crypto/sha256"
	"encoding/hex"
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
