package ingest

import (
	"cmp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// stage is how far a declaration has come. Naming a type needs it only linked, which lets types
// refer to each other in circles.
type stage uint8

const (
	declared stage = iota
	linking
	linked   // its ancestors are known
	filled   // it holds all but its requirements, which need other node types filled
	complete // it no longer changes
)

func (l *loader) defineTypes() {
	for _, f := range l.files {
		f.checkTop()
		f.declare()
		if l.identify != nil {
			addShortNames(&f.visible)
		}
	}
	l.entry.markUnused()
	slices.SortStableFunc(l.decls, func(a, b *decl) int { return cmp.Compare(a.kind, b.kind) })
	for _, step := range []func(*decl){(*decl).link, (*decl).fill, (*decl).finish} {
		for _, d := range l.decls {
			step(d)
		}
	}
}

// markUnused finds the types of a TOSCA 1.x file whose names its service template never leads to.
func (f *file) markUnused() {
	service := get(f.root, "topology_template")
	if service == nil {
		return
	}
	own := map[string][]*decl{}
	for _, d := range f.decls {
		if d.unused = d.file == f; d.unused {
			for _, name := range []string{d.name.Value, strings.TrimPrefix(d.name.Value, kinds[d.kind].prefix)} {
				own[name] = append(own[name], d)
			}
		}
	}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		for _, inner := range n.Content {
			visit(inner)
		}
		named := own[n.Value]
		delete(own, n.Value)
		for _, d := range named {
			d.unused = false
			visit(d.body)
		}
	}
	visit(service)
}

// enter makes the file tolerant of mistakes in an unused type, until its result is called.
func (d *decl) enter() (leave func()) {
	f, before := d.file, d.file.tolerant
	if f == f.entry {
		f.tolerant = d.unused
	}
	return func() { f.tolerant = before }
}

func (d *decl) link() {
	if d.stage != declared {
		return
	}
	defer d.enter()()
	d.stage = linking
	f := d.file
	if d.kind == interfaceKind {
		f.checkInterface(d.body, &kinds[d.kind].grammar)
	} else {
		f.check(d.body, &kinds[d.kind].grammar)
	}
	if version := get(d.body, "version"); version != nil {
		f.judged(f.departf, version, &tosca.Property{Name: "version", Type: f.builtinType("version")}, &site{})
	}
	var inherited tosca.Values
	if d.parent = d.findParent(); d.parent != nil {
		d.info.Ancestors = append([]tosca.TypeID{d.parent.info.TypeID}, d.parent.info.Ancestors...)
		d.lost, inherited = d.parent.lost, d.parent.info.Metadata
	}
	d.info.Metadata = metadata(d.body, inherited)
	d.stage = linked
	if d.kind == dataKind {
		d.outlineData()
	}
}

func (d *decl) findParent() *decl {
	f, name := d.file, get(d.body, "derived_from")
	if name == nil && f.legacy && d.kind == dataKind {
		name = get(d.body, "type")
	}
	if name == nil || f.legacy && isNull(name) {
		return d.impliedParent()
	}
	if d.kind == dataKind {
		if t := f.builtinNamed(name); t != nil {
			return &decl{stage: complete, info: &t.Type, data: t}
		}
	}
	parent := f.resolve(name, d.kind)
	if parent == d && d.hides != nil {
		parent = d.hides
		parent.link()
	}
	switch {
	case parent == nil:
	case parent.stage == linking:
		f.errorf(name, "%s derives from itself, by way of %s", d.name.Value, name.Value)
	case len(parent.info.Ancestors) >= MaxDepth:
		f.errorf(name, "%s has more ancestors than the limit of %d", d.name.Value, MaxDepth)
	default:
		return parent
	}
	d.lost = name
	return nil
}

// impliedParent is the parent of a type that names none: in TOSCA 1.x the root of nodes or of
// relationships, and in 2.0 the imported type that a name such as "namespace.Type" spells.
func (d *decl) impliedParent() *decl {
	f := d.file
	if f.legacy {
		root := f.normative[d.kind][kinds[d.kind].prefix+"Root"]
		if root == nil || d.kind != nodeKind && d.kind != relationshipKind || root.info.TypeID == d.info.TypeID {
			return nil
		}
		return root
	}
	namespace, name, dotted := strings.Cut(d.name.Value, ".")
	for _, i := range f.imports {
		if !dotted || i.namespace != namespace || i.file == nil || d.kind == functionKind {
			continue
		}
		// Outside a profile, a name such as k8s.Service is more likely a type of the author's own.
		if f.profile == "" && !strings.HasPrefix(name, i.file.profile+".") {
			continue
		}
		if parent := i.file.spelledBy(d.kind, name); parent != nil {
			f.warnf(d.name, "this type has no derived_from, so by its name it derives from %s:%s; say so, or rename it", namespace, parent.name.Value)
			parent.link()
			return parent
		}
	}
	return nil
}

// spelledBy finds the type that "Name" or "PROFILE.Name" spells in an imported file, which may have
// named it "namespace.Name" in its turn.
func (f *file) spelledBy(k kind, name string) *decl {
	name = strings.TrimPrefix(name, f.profile+".")
	found := f.visible[k][name]
	for _, i := range f.imports {
		found = cmp.Or(found, f.visible[k][i.namespace+"."+name])
	}
	return found
}

func lastSegment(name string) string { return name[strings.LastIndex(name, ".")+1:] }

// fill reads what a type defines on top of what it inherits.
func (d *decl) fill() {
	if d.link(); d.stage != linked {
		return
	}
	if d.parent != nil {
		d.parent.fill()
	}
	if d.stage != linked { // a default of the parent's was of this type
		return
	}
	d.stage = filled
	defer d.enter()()
	parent := cmp.Or(d.parent, newDecl(d.kind))
	switch f := d.file; d.kind {
	case dataKind:
		d.fillData(parent.data)
	case artifactKind:
		f.fillArtifactType(d.artifact, parent.artifact, d.body)
	case capabilityKind:
		f.fillCapabilityType(d.capability, parent.capability, d.body)
	case interfaceKind:
		f.fillInterfaceType(d.iface, parent.iface, d.body)
	case relationshipKind:
		f.fillRelationshipType(d.relationship, parent.relationship, d.body)
	case nodeKind:
		if d.parent != nil {
			d.node.Parent = parent.node
		}
		f.fillNodeType(d.node, parent.node, d.body)
	case groupKind:
		f.fillGroupType(d.group, parent.group, d.body)
	case policyKind:
		f.fillPolicyType(d.policy, parent.policy, d.body)
	default:
		d.fillFunction()
	}
}

func (d *decl) finish() {
	if d.stage == complete {
		return
	}
	d.stage = complete
	if d.kind != nodeKind {
		return
	}
	defer d.enter()()
	if d.parent != nil {
		d.parent.finish()
		d.node.Requirements = d.parent.node.Requirements
	}
	d.file.defineRequirements(d.node, d.body)
}

// narrows reports whether a refinement's type is the inherited one or derives from it.
func (f *file) narrows(n *yaml.Node, t, inherited *tosca.Type) bool {
	if !t.Is(inherited.TypeID) {
		f.departf(n, "%s does not derive from %s, which it refines", t.Name, inherited.Name).definedAt(inherited.Position)
		return false
	}
	return true
}

// validTypes reads a list of types that may narrow an inherited one, under the first of the keynames
// that is there.
func (f *file) validTypes(n *yaml.Node, inherited []tosca.TypeID, ks []kind, keys ...string) []tosca.TypeID {
	i := slices.IndexFunc(keys, func(key string) bool { return get(n, key) != nil })
	if i < 0 {
		return inherited
	}
	var ids []tosca.TypeID
	for _, name := range f.names(n, keys[i]) {
		if d := f.resolveLoosely(name, ks...); d != nil {
			if !admits(inherited, d.info) {
				f.departf(name, "%s may only narrow what it inherits, and %s is not one of %s", keys[i], name.Value, typeNames(inherited))
			}
			ids = append(ids, d.info.TypeID)
		}
	}
	return ids
}

// admits reports whether a type is valid by a list of types. An empty list admits all.
func admits(valid []tosca.TypeID, t *tosca.Type) bool {
	return len(valid) == 0 || slices.ContainsFunc(valid, t.Is)
}

func typeNames(ids []tosca.TypeID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = id.Name
	}
	return strings.Join(names, ", ")
}
