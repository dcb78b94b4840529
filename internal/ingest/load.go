package ingest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// Load checks a bundle and gives its template, which has no nodes if the entry holds only types.
// The template is nil if there are errors.
func Load(b *Bundle) (*tosca.Template, Diagnostics) {
	return newLoader(nil).load(b, &tosca.Template{Digest: b.Digest()})
}

// loader is the state of one load.
type loader struct {
	finder         finder
	index          *index
	report         *report
	opened         map[string]*file
	files          []*file // each after those that it imports; the entry is last
	entry          *file
	nfv            bool
	values, effort int
	exhausted      bool // no more files are read

	normative  *scope // what a 1.x file can name without importing it
	inherited  *scope // what the template that is being extended can name
	everything scope  // all that any file defines
	identify   func(kind kind, name string) tosca.TypeID
	decls      []*decl
	dataDecls  map[tosca.Position]*decl
	nameCount  int

	template  *tosca.Template
	inputs    map[string]*tosca.Property
	groups    map[string]*tosca.Group
	extending bool
	pending   []pending
	captures  []capture
	captured  map[*tosca.Expr]bool
	called    map[*tosca.Function]bool
	mandatory map[*tosca.NodeType][]mandatory
	ends      map[ends]bool
}

func newLoader(finder finder) *loader {
	return &loader{
		finder: finder, report: &report{shown: map[string]string{}}, opened: map[string]*file{},
		normative: &scope{}, inherited: &scope{}, dataDecls: map[tosca.Position]*decl{},
		inputs: map[string]*tosca.Property{}, groups: map[string]*tosca.Group{},
		mandatory: map[*tosca.NodeType][]mandatory{}, ends: map[ends]bool{},
		captured: map[*tosca.Expr]bool{}, called: map[*tosca.Function]bool{},
	}
}

// load fills a template in, which is empty unless it is being extended.
func (l *loader) load(b *Bundle, t *tosca.Template) (_ *tosca.Template, problems Diagnostics) {
	defer l.refuseIfSpent(&problems)
	if problems := l.openBundle(b); problems != nil {
		return nil, problems
	}
	if l.identify == nil && slices.ContainsFunc(l.files, func(f *file) bool { return f.legacy }) {
		l.normative = normativeScope(l.nfv)
	}
	l.template = t
	l.defineTypes()
	if !l.extending {
		l.entry.readHeading()
	}
	t.Definitions = l.entry.definitions(t.Repositories)
	l.entry.readService()
	l.checkPending()
	if l.report.errors == 0 {
		l.captureOutputs()
		l.findAbsent()
	}
	if l.report.errors > 0 {
		t = nil
	}
	return t, l.report.diagnostics()
}

// spend counts work that a short text can ask for many times over, and abandons the load past the
// limit.
func (l *loader) spend(effort int) {
	if l.effort += effort; l.effort > maxEffort {
		panic("past the limit of effort")
	}
}

// refuseIfSpent is deferred by whatever starts a loader.
func (l *loader) refuseIfSpent(problems *Diagnostics) {
	if l.effort > maxEffort && recover() != nil {
		*problems = refusal("", "the template is past the limit on its size, once its inheritance, copies and defaults are spelled out")
	}
}

// openBundle returns diagnostics only if the load cannot go on: without an import, every use of its
// types would be reported too.
func (l *loader) openBundle(b *Bundle) Diagnostics {
	x, err := newIndex(b)
	if err != nil {
		return refusal("", "%v", err)
	}
	if _, ok := b.Files[b.Entry]; !ok {
		return refusal("", "the entry %q is not among the files", b.Entry)
	}
	l.finder, l.index = x, x
	if s, err := x.source(b.Entry); !l.unreadable(s, err) {
		l.entry = l.open(s, nil)
	}
	if l.report.errors > 0 {
		return l.report.diagnostics()
	}
	return nil
}

func (f *file) readHeading() {
	t, service := f.template, get(f.root, "service_template", "topology_template")
	t.Description = cmp.Or(description(f.root), description(service))
	t.Metadata = metadata(service, metadata(f.root, nil))
	heading := func(key string) string {
		if n := cmp.Or(get(get(f.root, "metadata"), key), get(get(service, "metadata"), key), get(f.root, key)); isText(n) {
			return n.Value
		}
		return ""
	}
	t.Name = cmp.Or(heading("template_name"), strings.TrimSuffix(path.Base(f.path), path.Ext(f.path)))
	t.Version = heading("template_version")
}

// checkTop checks what a file holds beside its types and its service template.
func (f *file) checkTop() {
	f.check(f.root, &fileGrammar)
	for _, r := range f.repeats {
		say := f.departf
		if r.section == "node_templates" {
			say = f.errorf
		}
		say(r.second, "the key %q is repeated", keyText(r.second)).definedAt(f.position(r.first))
	}
	if definitions := get(f.root, "dsl_definitions"); !f.legacy && f.wantMap(definitions, "dsl_definitions") {
		for name, n := range entries(definitions) {
			if !hasAnchor(n) {
				f.errorf(name, "%s has no anchor, so nothing can use it", describe(name))
			}
		}
	}
	service := get(f.root, "service_template", "topology_template")
	switch {
	case service == nil:
	case get(f.root, "profile") != nil:
		f.departf(get(f.root, "profile"), "a file that declares a profile cannot have a service template")
	case f != f.entry:
		f.warnf(service, "the service template of an imported file is not used")
	}
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

// definitions are all that the file can name.
func (f *file) definitions(inheritedRepositories map[string]string) tosca.Definitions {
	scopes := []*scope{f.inherited, &f.visible}
	if f.legacy {
		scopes = []*scope{f.inherited, f.normative, &f.visible}
	}
	repositories := cloned(inheritedRepositories)
	maps.Copy(repositories, f.repositories)
	return tosca.Definitions{
		DataTypes:         exported(scopes, dataKind, func(d *decl) *tosca.DataType { return d.data }),
		ArtifactTypes:     exported(scopes, artifactKind, func(d *decl) *tosca.ArtifactType { return d.artifact }),
		CapabilityTypes:   exported(scopes, capabilityKind, func(d *decl) *tosca.CapabilityType { return d.capability }),
		InterfaceTypes:    exported(scopes, interfaceKind, func(d *decl) *tosca.InterfaceType { return d.iface }),
		RelationshipTypes: exported(scopes, relationshipKind, func(d *decl) *tosca.RelationshipType { return d.relationship }),
		NodeTypes:         exported(scopes, nodeKind, func(d *decl) *tosca.NodeType { return d.node }),
		GroupTypes:        exported(scopes, groupKind, func(d *decl) *tosca.GroupType { return d.group }),
		PolicyTypes:       exported(scopes, policyKind, func(d *decl) *tosca.PolicyType { return d.policy }),
		Functions:         exported(scopes, functionKind, func(d *decl) *tosca.Function { return d.function }),
		Repositories:      repositories,
	}
}

func exported[T any](scopes []*scope, k kind, of func(*decl) *T) map[string]*T {
	byName := map[string]*T{}
	for _, s := range scopes {
		for name, d := range s[k] {
			byName[name] = of(d)
		}
	}
	return byName
}
