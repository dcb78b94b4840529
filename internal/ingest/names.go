package ingest

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// kind is a kind of definition. Each is filled in after the kinds before it, which it may use.
type kind uint8

const (
	dataKind kind = iota
	artifactKind
	functionKind
	capabilityKind
	interfaceKind
	relationshipKind
	nodeKind
	groupKind
	policyKind
	kindCount
)

// kinds gives each kind's section of a file, and the prefix of its normative types in TOSCA 1.x.
var kinds = [kindCount]struct {
	section, prefix string
	grammar         grammar
}{
	dataKind: {"data_types", "tosca.datatypes.", grammar{"a data type",
		[]string{"derived_from", "version", "validation", "properties", "key_schema", "entry_schema", "data_type", "units", "canonical_unit", "prefixes"},
		[]string{"constraints"}}},
	artifactKind: {"artifact_types", "tosca.artifacts.", grammar{"an artifact type",
		[]string{"derived_from", "version", "mime_type", "file_ext", "properties"}, nil}},
	functionKind: {"functions", "", grammar{"a function", []string{"signatures"}, nil}},
	capabilityKind: {"capability_types", "tosca.capabilities.", grammar{"a capability type",
		[]string{"derived_from", "version", "properties", "attributes", "valid_source_node_types", "valid_relationship_types"},
		[]string{"valid_source_types"}}},
	interfaceKind: {"interface_types", "tosca.interfaces.", grammar{"an interface type",
		[]string{"derived_from", "version", "inputs", "operations", "notifications"}, nil}},
	relationshipKind: {"relationship_types", "tosca.relationships.", grammar{"a relationship type",
		[]string{"derived_from", "version", "properties", "attributes", "interfaces", "valid_capability_types", "valid_target_node_types", "valid_source_node_types"},
		[]string{"valid_target_types"}}},
	nodeKind: {"node_types", "tosca.nodes.", grammar{"a node type",
		[]string{"derived_from", "version", "properties", "attributes", "capabilities", "requirements", "interfaces", "artifacts"}, nil}},
	groupKind: {"group_types", "tosca.groups.", grammar{"a group type",
		[]string{"derived_from", "version", "properties", "attributes", "members"},
		[]string{"interfaces", "capabilities", "requirements"}}},
	policyKind: {"policy_types", "tosca.policies.", grammar{"a policy type",
		[]string{"derived_from", "version", "properties", "targets", "triggers"}, nil}},
}

// String is the kind's name in a sentence, such as "node type".
func (k kind) String() string {
	_, name, _ := strings.Cut(kinds[k].grammar.what, " ")
	return name
}

// scope holds definitions by kind and name.
type scope [kindCount]map[string]*decl

func (s *scope) add(k kind, name string, d *decl) {
	if s[k] == nil {
		s[k] = map[string]*decl{}
	}
	s[k][name] = d
}

// decl is a declared type or function. Of the pointers at its end, its kind's is set from the start,
// so that definitions can refer to each other before they are filled in.
type decl struct {
	kind       kind
	name, body *yaml.Node
	file       *file
	parent     *decl
	hides      *decl      // an imported type of the same name
	lost       *yaml.Node // an ancestor's name that was not found
	unused     bool       // by a 1.x service template in the same file
	stage      stage
	units      unitTable

	info         *tosca.Type
	data         *tosca.DataType
	artifact     *tosca.ArtifactType
	function     *tosca.Function
	capability   *tosca.CapabilityType
	iface        *tosca.InterfaceType
	relationship *tosca.RelationshipType
	node         *tosca.NodeType
	group        *tosca.GroupType
	policy       *tosca.PolicyType
}

func newDecl(k kind) *decl {
	d := &decl{kind: k}
	switch k {
	case dataKind:
		d.data = &tosca.DataType{}
		d.info = &d.data.Type
	case artifactKind:
		d.artifact = &tosca.ArtifactType{}
		d.info = &d.artifact.Type
	case capabilityKind:
		d.capability = &tosca.CapabilityType{}
		d.info = &d.capability.Type
	case interfaceKind:
		d.iface = &tosca.InterfaceType{Interface: &tosca.Interface{}}
		d.info = &d.iface.Type
	case relationshipKind:
		d.relationship = &tosca.RelationshipType{}
		d.info = &d.relationship.Type
	case nodeKind:
		d.node = &tosca.NodeType{}
		d.info = &d.node.Type
	case groupKind:
		d.group = &tosca.GroupType{}
		d.info = &d.group.Type
	case policyKind:
		d.policy = &tosca.PolicyType{}
		d.info = &d.policy.Type
	default:
		d.function, d.info = &tosca.Function{}, &tosca.Type{}
	}
	return d
}

// declare makes the file's imports and then its own definitions visible in it.
func (f *file) declare() {
	for _, i := range f.imports {
		f.admit(i)
	}
	for k := range kindCount {
		for name, body := range f.section(f.root, kinds[k].section) {
			f.declareOne(k, name, body)
		}
	}
	if f == f.entry {
		for name, body := range f.section(get(f.root, "service_template"), "functions") {
			f.declareOne(functionKind, name, body)
		}
	}
}

func (f *file) declareOne(k kind, name, body *yaml.Node) {
	if k == dataKind && tosca.Builtin(name.Value) != nil {
		f.departf(name, "%s is a built-in type, and cannot be defined again", name.Value)
		return
	}
	d := newDecl(k)
	d.name, d.body, d.file, d.hides = name, body, f, f.visible[k][name.Value]
	*d.info = tosca.Type{TypeID: tosca.TypeID{Profile: f.profile, Name: name.Value}, Description: description(body), Position: f.position(name)}
	if normative := f.normative[k][name.Value]; f.legacy && normative != nil && d.hides == nil {
		if d.hides = normative; strings.HasPrefix(name.Value, "tosca.") {
			d.info.TypeID = normative.info.TypeID // a copy of a normative type is that type
		}
	}
	if f.identify != nil {
		d.info.TypeID = f.identify(k, name.Value)
	}
	if k == dataKind {
		f.dataDecls[d.info.Position] = d
	}
	f.visible.add(k, name.Value, d)
	f.everything.add(k, name.Value, d)
	f.decls = append(f.decls, d)
}

func (f *file) admit(i imported) {
	var from *scope
	if i.file != nil {
		from = &i.file.visible
	} else {
		from = i.builtin.load()
	}
	for k := range kindCount {
		for name, d := range from[k] {
			if !f.countName(i.node) {
				return
			}
			if f.legacy && i.namespace != "" {
				f.visible.add(k, i.namespace+"."+name, d)
			}
			name = qualified(i.namespace, name)
			if other := f.visible[k][name]; other != nil && other != d {
				if other.hides == d {
					continue
				}
				if d.hides != other && !bytes.Equal(other.file.content, d.file.content) {
					f.warnf(i.node, "two imports define the %s %s; this one is used", k, name).definedAt(other.info.Position)
				}
			}
			f.visible.add(k, name, d)
		}
	}
}

// countName bounds the names that imports make, which namespaces can double at every level.
func (f *file) countName(n *yaml.Node) bool {
	if f.nameCount++; f.nameCount == maxNames {
		f.reportf(Error, n, "the imports define more names than the limit of %d", maxNames)
	}
	return f.nameCount < maxNames
}

// scopes are where the file looks for a name, in order. The tools of TOSCA 1.x keep all types in one
// table, so its files often use types that only some other file imports.
func (f *file) scopes() []*scope {
	switch {
	case f.legacy || f.entry.legacy:
		return []*scope{&f.visible, &f.entry.visible, f.normative, f.inherited, &f.everything}
	default:
		return []*scope{&f.visible, f.inherited}
	}
}

func (f *file) lookup(k kind, name string) *decl {
	if d := f.visible[k][name]; d != nil {
		return d
	}
	spellings := []string{name}
	if f.legacy {
		spellings = append(spellings, kinds[k].prefix+strings.TrimPrefix(name, "tosca:"))
	}
	for _, spelling := range spellings {
		for _, s := range f.scopes() {
			if d := s[k][spelling]; d != nil {
				return d
			}
		}
	}
	return nil
}

func (f *file) visibleNames(ks ...kind) iter.Seq[string] {
	var all []iter.Seq[string]
	for _, k := range ks {
		for _, s := range f.scopes() {
			all = append(all, maps.Keys(s[k]))
		}
		if k == dataKind {
			all = append(all, slices.Values(strings.Fields("string integer float boolean bytes nil timestamp scalar version list map")))
		}
	}
	return chain(all...)
}

func chain(sequences ...iter.Seq[string]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, sequence := range sequences {
			for name := range sequence {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// resolve finds the type that n names, of the first of the kinds that has it, or reports why not.
func (f *file) resolve(n *yaml.Node, ks ...kind) *decl {
	if n == nil || !f.isName(n) {
		return nil
	}
	for _, k := range ks {
		if d := f.lookup(k, n.Value); d != nil {
			d.link()
			return d
		}
	}
	f.errorf(n, "there is no %s %q", ks[0], n.Value).suggest(n.Value, f.visibleNames(ks...))
	return nil
}

// resolveLoosely is resolve for what a TOSCA 1.x file may get wrong and still be of use.
func (f *file) resolveLoosely(n *yaml.Node, ks ...kind) *decl {
	if f.legacy && n != nil && !slices.ContainsFunc(ks, func(k kind) bool { return f.lookup(k, n.Value) != nil }) {
		f.unknownf(f.warnf, n, f.visibleNames(ks...), "there is no %s %s", ks[0], describe(n))
		return nil
	}
	return f.resolve(n, ks...)
}

// typeOf resolves the mandatory type of a template, a group or a policy.
func (f *file) typeOf(k kind, name, n *yaml.Node) *decl {
	d := f.resolve(f.need(name, n, "type"), k)
	if d != nil && d.lost != nil && d.file != f {
		f.errorf(get(n, "type"), "%s derives from %s, which is not defined", d.info.Name, describe(d.lost)).definedAt(d.info.Position)
	}
	return d
}
