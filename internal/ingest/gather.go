package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Options say where Gather looks beyond the folder of a template.
type Options struct {
	Profiles []string          // folders of profiles, and of imports that are not beside their importer
	Maps     map[string]string // a folder by the URL prefix that it stands for
	Root     string            // one more folder from which artifacts may be sent
}

// Gather collects a TOSCA file, a folder or a CSAR with its imports and artifacts. It checks no
// types. The bundle is nil if there are errors. Its warnings are only those that Load cannot repeat.
func Gather(ctx context.Context, name string, options Options) (_ *Bundle, problems Diagnostics) {
	g := &gatherer{ctx: ctx, Options: options, contents: map[origin][]byte{}, sources: map[string]*source{}, origins: map[*source]origin{}}
	l := newLoader(g)
	defer l.refuseIfSpent(&problems)
	entries, problems := g.start(name)
	if problems != nil {
		return nil, problems
	}
	for _, entry := range entries {
		s, err := g.source(entry)
		switch {
		case l.unreadable(s, err):
		case err != nil:
			return nil, refusal(g.shown(entry), "%v", err)
		case l.opened[s.path] == nil:
			l.open(s, nil)
		}
	}
	if l.report.errors > 0 {
		return nil, l.report.diagnostics().Only(Error)
	}
	l.report.found = nil
	g.gatherArtifacts(l.files)
	if l.report.errors > 0 {
		return nil, l.report.diagnostics()
	}
	bundle, err := g.pack(entries[0])
	if err != nil {
		return nil, refusal(name, "%v", err)
	}
	return bundle, l.report.diagnostics()
}

// origin is where a file was found.
type origin struct {
	area area
	path string // absolute on disk, a URL, or a path in the archive
}

// area is a tree of files whose layout a bundle keeps. Each folder of profiles is one more.
type area int

const (
	local area = iota
	archived
	web
	firstProfiles
)

type reference struct {
	from, to origin
	written  string
}

type gatherer struct {
	Options
	ctx        context.Context
	name       string   // as the user gave it
	roots      []string // the entry's folder, and the folder that was given
	archive    *index
	contents   map[origin][]byte
	size       int
	sources    map[string]*source // by origin's path
	origins    map[*source]origin
	references []reference
	profiles   map[area]map[string]string
}

// start returns the entry, followed by a CSAR's other definitions.
func (g *gatherer) start(name string) ([]origin, Diagnostics) {
	g.name = name
	absolute, err := filepath.Abs(name)
	if err != nil {
		return nil, refusal(name, "%v", err)
	}
	if info, err := os.Stat(absolute); err == nil && info.IsDir() {
		return g.startInFolder(absolute)
	}
	data, err := readFile(absolute, MaxBundleSize)
	if err != nil {
		return nil, refusal(name, "%v", err)
	}
	if !isArchive(data) {
		entry := origin{local, absolute}
		g.roots, g.contents[entry], g.size = []string{filepath.Dir(absolute)}, data, len(data)
		return []origin{entry}, nil
	}
	bundle, problems := unpack(name, data)
	if problems != nil {
		return nil, problems
	}
	if g.archive, err = newIndex(bundle); err != nil {
		return nil, refusal(name, "%v", err)
	}
	for file, content := range bundle.Files {
		g.contents[origin{archived, file}] = content
	}
	entries := []origin{{archived, bundle.Entry}}
	for _, other := range bundle.OtherDefinitions() {
		entries = append(entries, origin{archived, other.Entry})
	}
	return entries, nil
}

func (g *gatherer) startInFolder(folder string) ([]origin, Diagnostics) {
	listing, err := os.ReadDir(folder)
	if err != nil {
		return nil, refusal(g.name, "%v", err)
	}
	top := map[string][]byte{}
	for _, item := range listing {
		if isYAMLName(item.Name()) && isFile(filepath.Join(folder, item.Name())) {
			if top[item.Name()], err = readFile(filepath.Join(folder, item.Name()), MaxFileSize); err != nil {
				return nil, refusal(filepath.Join(g.name, item.Name()), "%v", err)
			}
		}
	}
	var others []string
	for _, name := range metaFiles {
		if data, err := g.read(origin{local, filepath.Join(folder, name)}); err == nil {
			top[name], others = data, parseMeta(data).others
		}
	}
	entry, err := findEntry(top)
	if err != nil {
		return nil, refusal(g.name, "%v", err)
	}
	g.roots = []string{filepath.Dir(filepath.Join(folder, entry)), folder}
	var entries []origin
	for _, name := range append([]string{entry}, others...) {
		entries = append(entries, origin{local, filepath.Join(folder, name)})
	}
	return entries, nil
}

func (g *gatherer) find(from *source, written string) (*source, error) {
	for _, candidate := range g.importCandidates(g.origins[from], written) {
		s, err := g.source(candidate)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			g.references = append(g.references, reference{g.origins[from], g.origins[s], written})
		}
		return s, err
	}
	switch {
	case strings.HasPrefix(written, profileScheme):
		return nil, errors.New("it is not built in, and no folder given with --profiles declares it")
	case isURL(written):
		return nil, errors.New("there is no such file at that address, or in the folder that --map gives for it")
	}
	return nil, errors.New("there is no such file beside the importing file, or in a folder given with --profiles")
}

func (g *gatherer) importCandidates(from origin, written string) []origin {
	candidates := g.candidates(from, written)
	if isURL(written) {
		return candidates
	}
	for i, folder := range g.Profiles {
		folder, _ = filepath.Abs(folder)
		in := firstProfiles + area(i)
		if name, ok := strings.CutPrefix(written, profileScheme); !ok {
			candidates = append(candidates, origin{in, filepath.Join(folder, localPath(written))})
		} else if found := g.profilesIn(in, folder)[name]; found != "" {
			candidates = append(candidates, origin{in, found})
		}
	}
	return candidates
}

// candidates are the places that a reference may mean, in the order of index.locate. A file from
// the web or an archive never leads to the disk.
func (g *gatherer) candidates(from origin, written string) []origin {
	if from.area == archived {
		if found, ok := g.archive.locate(from.path, written); ok {
			return []origin{{archived, found}}
		}
	}
	switch {
	case isURL(written):
		return []origin{{web, written}}
	case from.area == archived || strings.HasPrefix(written, profileScheme):
		return nil
	case from.area == web:
		return relativeURL(from.path, localPath(written))
	}
	name := filepath.FromSlash(localPath(written))
	candidates := []origin{{from.area, filepath.Join(filepath.Dir(from.path), name)}}
	for _, root := range g.roots {
		candidates = append(candidates, origin{local, filepath.Join(root, name)})
	}
	if root, err := filepath.Abs(g.Root); g.Root != "" && err == nil {
		candidates = append(candidates, origin{local, filepath.Join(root, name)})
	}
	if filepath.IsAbs(name) {
		slices.Reverse(candidates)
		candidates = append(candidates, origin{from.area, filepath.Clean(name)})
	}
	return candidates
}

func (g *gatherer) profilesIn(in area, folder string) map[string]string {
	if g.profiles[in] == nil {
		found := map[string]string{}
		// What cannot be read declares no profile, and the import that needs it says so.
		_ = filepath.WalkDir(folder+string(filepath.Separator), func(name string, _ fs.DirEntry, _ error) error {
			if isLocalState(filepath.Base(name)) && !isFile(name) {
				return fs.SkipDir
			}
			if isFile(name) {
				data, _ := readFile(name, MaxFileSize)
				noteProfile(found, name, data)
			}
			return nil
		})
		if g.profiles == nil {
			g.profiles = map[area]map[string]string{}
		}
		g.profiles[in] = found
	}
	return g.profiles[in]
}

func (g *gatherer) source(o origin) (*source, error) {
	if s, ok := g.sources[o.path]; ok {
		return s, nil
	}
	data, err := g.read(o)
	if err != nil {
		return nil, err
	}
	s, problem := parseSource(o.path, data)
	if s.shown = g.shown(o); problem != nil {
		return s, problem
	}
	g.sources[o.path], g.origins[s] = s, o
	return s, nil
}

// shown is a file's name as its user would write it.
func (g *gatherer) shown(o origin) string {
	switch o.area {
	case web:
		return o.path
	case archived:
		return g.name + "/" + o.path
	}
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(g.name) {
		if relative, err := filepath.Rel(here, o.path); err == nil {
			return relative
		}
	}
	return o.path
}

// pack names each file by its path below the deepest folder that holds all of its area.
func (g *gatherer) pack(entry origin) (*Bundle, error) {
	tops := map[area]string{}
	for o := range g.contents {
		tops[o.area] = commonFolder(tops[o.area], filepath.Dir(o.path))
	}
	nameOf := func(o origin) string {
		relative, _ := filepath.Rel(tops[o.area], o.path)
		switch o.area {
		case local:
			return filepath.ToSlash(relative)
		case archived:
			return o.path
		case web:
			return path.Join(reservedFolder, "web", urlName(o.path))
		}
		return path.Join(reservedFolder, "profiles", fmt.Sprint(o.area-firstProfiles), filepath.ToSlash(relative))
	}
	b := &Bundle{Entry: nameOf(entry), Files: map[string][]byte{}, parsed: map[string]*source{}}
	for o, data := range g.contents {
		b.Files[nameOf(o)] = data
	}
	for s, o := range g.origins {
		s.path = nameOf(o)
		b.parsed[s.path] = s
	}
	x, err := newIndex(b)
	if err != nil {
		return nil, err
	}
	x.links = cloned(x.links)
	for _, r := range g.references {
		from, to := nameOf(r.from), nameOf(r.to)
		if found, _ := x.locate(from, r.written); found != to {
			if x.links[from] == nil {
				x.links[from] = map[string]string{}
			}
			x.links[from][r.written] = to
		}
	}
	if len(x.links) > 0 {
		b.Files[linksFile], err = json.Marshal(x.links)
	}
	return b, err
}

func commonFolder(a, b string) string {
	if a == "" {
		return b
	}
	for !isBelow(b, a) && a != filepath.Dir(a) {
		a = filepath.Dir(a)
	}
	return a
}

func isBelow(name, folder string) bool {
	relative, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(relative)
}
