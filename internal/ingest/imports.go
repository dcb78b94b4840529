package ingest

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

const (
	versionKey = "tosca_definitions_version"
	// profileScheme turns a profile's name into a reference.
	profileScheme = "profile:"
)

var (
	fileGrammar = grammar{
		what: "a TOSCA file",
		keys: []string{versionKey, "profile", "imports", "repositories", "dsl_definitions", "functions", "service_template",
			"artifact_types", "data_types", "capability_types", "interface_types", "relationship_types", "node_types", "group_types", "policy_types"},
		old: []string{"topology_template", "namespace", "tosca_default_namespace", "template_name", "template_author", "template_version"},
	}
	importGrammar     = grammar{"an import", []string{"url", "profile", "repository", "namespace"}, []string{"file", "namespace_prefix", "namespace_uri"}}
	repositoryGrammar = grammar{"a repository", []string{"url"}, []string{"credential"}}
)

// finder gives the file that a reference means. With a *syntaxError it gives the source too.
type finder interface {
	find(from *source, reference string) (*source, error)
}

// file is a TOSCA file within one load. Its methods read the parts of the file.
type file struct {
	*source
	*loader
	legacy bool // it is read as TOSCA 1.x
	// tolerant turns mistakes into warnings. Published libraries of 1.x types are full of mistakes
	// in types that their users never touch.
	tolerant     bool
	mistakes     int
	opening      bool
	profile      string
	repositories map[string]string
	imports      []imported
	visible      scope
	byExtension  map[string]*tosca.ArtifactType
}

// imported is one import: a file, or a built-in profile.
type imported struct {
	node      *yaml.Node
	file      *file
	builtin   *builtin
	namespace string
}

// open reads a file's version and follows its imports. It is all that gathering needs of TOSCA.
func (l *loader) open(s *source, importer *file) *file {
	f := &file{source: s, loader: l, opening: true, repositories: map[string]string{}}
	l.opened[s.path] = f
	l.values += s.values
	l.report.shown[s.path] = s.shown
	if f.readVersion(importer) {
		if f.profile = f.text(s.root, "profile"); f.profile == "" && importer != nil {
			f.profile = importer.profile
		}
		if name := get(s.root, "profile"); isText(name) {
			f.isName(name)
		}
		f.readRepositories()
		f.readImports()
	}
	f.opening, f.tolerant = false, f.legacy && importer != nil
	l.files = append(l.files, f)
	return f
}

func (f *file) readVersion(importer *file) bool {
	version := get(f.root, versionKey)
	if version == nil {
		hasSection := slices.ContainsFunc(fileGrammar.keys, func(key string) bool { return get(f.root, key) != nil })
		if f.legacy = importer != nil && importer.legacy && hasSection; !f.legacy {
			// What is not TOSCA may be anything, so none of it is quoted.
			f.errorf(f.root, "a TOSCA file starts with %s, such as \"%[1]s: tosca_2_0\"", versionKey).Source = ""
			return false
		}
		f.warnf(f.root, "%s is missing; the importing file's is assumed", versionKey)
		return true
	}
	versions := []string{"tosca_2_0", "tosca_simple_yaml_1_3", "tosca_simple_yaml_1_2", "tosca_simple_yaml_1_1", "tosca_simple_yaml_1_0",
		"tosca_simple_profile_for_nfv_1_0"}
	name := version.Value
	if !slices.Contains(versions, name) {
		name = strings.TrimSuffix(name, "_0")
	}
	if !slices.Contains(versions[1:], name) && version.Value != versions[0] {
		f.errorf(version, "%s is not a known version of TOSCA; those are %s", describe(version), strings.Join(versions, ", ")).
			suggest(version.Value, slices.Values(versions))
		return false
	}
	f.legacy = name != versions[0]
	f.nfv = f.nfv || strings.Contains(name, "nfv")
	if old := get(f.root, "topology_template"); old != nil && !f.legacy {
		f.warnf(old, "topology_template is service_template in TOSCA 2.0; this file is read as TOSCA 1.3")
		f.legacy = true
	}
	if f.root.Content[0].Value != versionKey {
		f.departf(version, "%s must be the first key of the file", versionKey)
	}
	return true
}

func (f *file) isVersion(suffix string) bool {
	version := get(f.root, versionKey)
	return version != nil && strings.HasSuffix(version.Value, suffix)
}

func (f *file) readRepositories() {
	for name, n := range f.section(f.root, "repositories") {
		switch {
		case isText(n):
			f.repositories[name.Value] = n.Value
		case f.check(n, &repositoryGrammar) && f.need(name, n, "url") != nil:
			f.repositories[name.Value] = f.text(n, "url")
		}
	}
}

// repository is the URL of the repository that a definition names, or empty.
func (f *file) repository(n *yaml.Node) (url string, ok bool) {
	name := f.text(n, "repository")
	if name == "" {
		return "", true
	}
	if url, ok = f.repositories[name]; !ok {
		f.departf(get(n, "repository"), "there is no repository %q", name).suggest(name, maps.Keys(f.repositories))
		return name, false
	}
	return url, true
}

func (f *file) readImports() {
	section := get(f.root, "imports")
	var items []*yaml.Node
	if f.legacy && isMap(section) {
		f.warnf(section, "imports must be a list, not a map")
		for name, n := range entries(section) {
			items = append(items, mapAt(name, name, n))
		}
	} else {
		items = f.list(section, "imports")
	}
	for _, n := range items {
		// TOSCA 1.0 gives each import a name, which means nothing.
		if f.legacy && isSingle(n) && get(n, "file", "url", "profile") == nil {
			if !f.isVersion("1_0") {
				f.warnf(n, "from TOSCA 1.1 on, an import has no name")
			}
			n = n.Content[1]
		}
		if reference := f.importReference(n); reference != "" {
			f.follow(n, reference, f.text(n, "namespace")+f.text(n, "namespace_prefix"))
		}
	}
}

func (f *file) importReference(n *yaml.Node) string {
	if isText(n) && n.Value != "" {
		return n.Value
	}
	if !f.check(n, &importGrammar) {
		return ""
	}
	target, profile := f.text(n, "url")+f.text(n, "file"), f.text(n, "profile")
	repository, known := f.repository(n)
	switch {
	case (target == "") == (profile == ""):
		f.errorf(n, "an import needs either a url or a profile")
		return ""
	case repository != "" && (profile != "" || isURL(target)):
		f.departf(n, "only an import with a relative url may name a repository")
	case repository != "" && known:
		return inRepository(repository, target)
	}
	if profile != "" {
		return profileScheme + profile
	}
	return target
}

func (f *file) follow(n *yaml.Node, reference, namespace string) {
	if name, ok := strings.CutPrefix(reference, profileScheme); ok && builtinProfile(name) != nil {
		f.imports = append(f.imports, imported{node: n, builtin: builtinProfile(name), namespace: namespace})
		return
	}
	if f.exhausted {
		return
	}
	s, err := f.finder.find(f.source, reference)
	if f.unreadable(s, err) {
		return
	}
	if err != nil {
		f.errorf(n, "cannot import %s: %v", strings.Replace(reference, profileScheme, "the profile ", 1), err)
		return
	}
	other := f.opened[s.path]
	switch {
	case other == nil && len(f.opened) >= MaxImports:
		f.errorf(n, "the template imports more files than the limit of %d", MaxImports)
		f.exhausted = true
		return
	case other == nil && f.loader.values+s.values > MaxValues:
		f.errorf(n, "the files have more lines and entries than the limit of %d in all", MaxValues)
		f.exhausted = true
		return
	case other == nil:
		other = f.open(s, f)
	case other.opening:
		f.errorf(n, "the imports form a cycle: %s imports %s, which leads back to it", f.shown, other.shown)
		return
	}
	f.imports = append(f.imports, imported{node: n, file: other, namespace: namespace})
	for name, url := range other.repositories {
		if _, own := f.repositories[qualified(namespace, name)]; !own && f.countName(n) {
			f.repositories[qualified(namespace, name)] = url
		}
	}
}

// unreadable reports err if it is a syntax error in s.
func (l *loader) unreadable(s *source, err error) bool {
	var problem *syntaxError
	if !errors.As(err, &problem) {
		return false
	}
	found := l.report.add(Error, s, problem.line, problem.column, problem.message)
	if !bytes.Contains(s.content, []byte(versionKey)) {
		found.Source = ""
	}
	return true
}

// inRepository is the reference to a file in the repository with that URL, which may be empty.
func inRepository(url, name string) string {
	if url == "" || isURL(name) {
		return name
	}
	return strings.TrimSuffix(url, "/") + "/" + strings.TrimPrefix(name, "/")
}

func qualified(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + ":" + name
}

func isURL(reference string) bool {
	scheme, _, ok := strings.Cut(reference, "://")
	return ok && scheme != "file" && !strings.Contains(scheme, "/")
}

// localPath is a reference without the file scheme.
func localPath(reference string) string {
	if rest, ok := strings.CutPrefix(reference, "file:"); ok {
		return strings.TrimPrefix(rest, "//")
	}
	return reference
}

// noteProfile records the profile that a file declares, unless another has been found for it.
func noteProfile(profiles map[string]string, name string, data []byte) {
	if !bytes.Contains(data, []byte(versionKey)) || !bytes.Contains(data, []byte("profile")) {
		return
	}
	if s, problem := parseSource(name, data); problem == nil && get(s.root, versionKey) != nil {
		if declared := get(s.root, "profile"); isText(declared) && profiles[declared.Value] == "" {
			profiles[declared.Value] = name
		}
	}
}
