package ingest

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"path"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var (
	artifactGrammar = grammar{"an artifact",
		[]string{"type", "file", "repository", "artifact_version", "checksum", "checksum_algorithm", "properties", "host"},
		[]string{"deploy_path", "version"}}
	implementationGrammar = grammar{"an implementation", []string{"primary", "dependencies", "timeout", "operation_host"}, nil}
)

func (f *file) fillArtifactType(t, parent *tosca.ArtifactType, n *yaml.Node) {
	t.Properties = f.define(n, &propertyRole, parent.Properties, &site{})
	f.text(n, "mime_type")
	if t.Extensions = parent.Extensions; get(n, "file_ext") != nil {
		t.Extensions = nil
	}
	for _, extension := range f.names(n, "file_ext") {
		if kindOf(extension) != tosca.String {
			f.departf(extension, "an extension must be a string; put %s in quotes", extension.Value)
		}
		t.Extensions = append(t.Extensions, strings.TrimPrefix(extension.Value, "."))
	}
}

// artifacts reads a type's or a template's artifacts on top of the inherited ones, which it returns
// as they are if there is no such section.
func (f *file) artifacts(parent *yaml.Node, inherited map[string]*tosca.Artifact, where *site) map[string]*tosca.Artifact {
	if get(parent, "artifacts") == nil {
		return inherited
	}
	all := copied(f.loader, inherited)
	for name, n := range f.section(parent, "artifacts") {
		if a := f.artifact(name, n, inherited[name.Value], where); a != nil {
			a.Name, all[name.Value] = name.Value, a
		}
	}
	return all
}

// artifact reads a path or a definition. A definition with no file amends the inherited one.
func (f *file) artifact(owner, n *yaml.Node, inherited *tosca.Artifact, where *site) *tosca.Artifact {
	file := n
	if !isText(n) {
		if !f.check(n, &artifactGrammar) {
			return nil
		}
		file = get(n, "file")
	}
	a := &tosca.Artifact{Files: f.index.Files}
	repository, _ := f.repository(n)
	switch {
	case file == nil && inherited != nil:
		*a = *inherited
	case file == nil:
		f.need(owner, n, "file")
		return nil
	case !isText(file) || file.Value == "":
		f.departf(file, "the file of an artifact must be a path, not %s", describe(file))
		return nil
	default:
		a.Name, a.Path, a.Repository, a.Position = file.Value, file.Value, repository, f.position(file)
		if found, ok := f.index.locate(f.path, inRepository(repository, file.Value)); ok {
			a.Path, a.Digest = found, f.index.digest(found)
		}
	}
	a.DeployPath = cmp.Or(f.text(n, "deploy_path"), a.DeployPath)
	f.typeArtifact(a, owner, n, where)
	a.Host = cmp.Or(f.host(get(n, "host")), a.Host)
	f.verify(a, n)
	return a
}

func (f *file) typeArtifact(a *tosca.Artifact, owner, n *yaml.Node, where *site) {
	t := &tosca.ArtifactType{}
	switch d := f.resolveLoosely(get(n, "type"), artifactKind); {
	case d != nil:
		t = d.artifact
	case a.Type != nil:
		if d := f.lookup(artifactKind, a.Type.Name); d != nil {
			t = d.artifact
		}
	case isMap(n) && get(n, "type") == nil:
		f.departf(owner, "%s lacks the keyname \"type\"", subject(owner))
		fallthrough
	default:
		t = cmp.Or(f.artifactTypeOf(a.Name), t)
	}
	if t.Name != "" {
		a.Type = &t.Type
	}
	own := f.assignAll(n, &propertyRole, holder{info: &t.Type, properties: t.Properties, unknown: f.warnf, open: true}, where)
	f.spend(len(t.Properties) + len(a.Properties))
	a.Properties = withDefaults(union(a.Properties, own), t.Properties)
	if isMap(n) {
		f.requireAll(f.departf, owner, t.Properties, a.Properties)
	}
}

// artifactTypeOf is the most general type for a file's extension, or nil if that is not one type.
func (f *file) artifactTypeOf(name string) *tosca.ArtifactType {
	extension := strings.TrimPrefix(path.Ext(name), ".")
	if t, known := f.byExtension[extension]; known {
		return t
	}
	var best *tosca.ArtifactType
	for _, s := range f.scopes() {
		var found []*tosca.ArtifactType
		for _, d := range s[artifactKind] {
			if slices.Contains(d.artifact.Extensions, extension) {
				found = append(found, d.artifact)
			}
		}
		if len(found) == 0 {
			continue
		}
		best = slices.MinFunc(found, func(a, b *tosca.ArtifactType) int { return len(a.Ancestors) - len(b.Ancestors) })
		if slices.ContainsFunc(found, func(t *tosca.ArtifactType) bool { return !t.Is(best.TypeID) }) {
			best = nil
		}
		break
	}
	if f.byExtension == nil {
		f.byExtension = map[string]*tosca.ArtifactType{}
	}
	f.byExtension[extension] = best
	return best
}

// verify compares an artifact that came with the template with its checksum.
func (f *file) verify(a *tosca.Artifact, n *yaml.Node) {
	checksum := get(n, "checksum")
	if checksum == nil {
		return
	}
	algorithm := f.text(n, "checksum_algorithm")
	if algorithm == "" {
		f.departf(checksum, "a checksum needs a checksum_algorithm")
	}
	hashes := map[string]func() hash.Hash{"MD5": md5.New, "SHA1": sha1.New, "SHA224": sha256.New224, "SHA256": sha256.New, "SHA384": sha512.New384, "SHA512": sha512.New}
	start := hashes[strings.ToUpper(strings.ReplaceAll(algorithm, "-", ""))]
	switch content, isFile := a.Files[a.Path]; {
	case a.Digest == "" || algorithm == "":
	case start == nil || !isFile:
		f.warnf(checksum, "this checksum is not verified: that takes one file, and MD5, SHA-1 or SHA-2")
	default:
		sum := start()
		sum.Write(content)
		if actual := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(actual, checksum.Value) {
			f.errorf(checksum, "the %s checksum of %s is %s", algorithm, a.Path, actual)
		}
	}
}

func (f *file) host(n *yaml.Node) string {
	return f.choice(n, "the host of an operation", tosca.KeySelf, tosca.KeyHost, tosca.KeySource, tosca.KeyTarget, "ORCHESTRATOR")
}

// implementation is nil if n names no primary artifact.
func (f *file) implementation(n *yaml.Node, where *site) *tosca.Implementation {
	primary, impl := n, &tosca.Implementation{}
	if n == nil || f.legacy && isText(n) && n.Value == "" {
		return nil
	}
	if !isText(n) && get(n, "file") == nil {
		if !f.check(n, &implementationGrammar) {
			return nil
		}
		primary, impl.Host = get(n, "primary"), f.host(get(n, "operation_host"))
		for _, dependency := range f.list(get(n, "dependencies"), "dependencies") {
			if a := f.artifact(dependency, dependency, nil, where); a != nil {
				impl.Dependencies = append(impl.Dependencies, a)
			}
		}
		if timeout := get(n, "timeout"); timeout != nil {
			seconds, ok := wholeNumber(timeout)
			if impl.Timeout = time.Duration(seconds) * time.Second; !ok || seconds > 1<<31 {
				f.errorf(timeout, "a timeout is a whole number of seconds, not %s", describe(timeout))
			}
		}
	}
	if primary != nil {
		impl.Primary = f.artifact(primary, primary, nil, where)
	}
	if impl.Primary == nil {
		return nil
	}
	impl.Host = cmp.Or(impl.Host, impl.Primary.Host)
	return impl
}

// bindArtifacts points each implementation that names one of the artifacts at that artifact. A
// derived type or a template may define it after the operation has named it.
func (f *file) bindArtifacts(interfaces map[string]*tosca.Interface, artifacts map[string]*tosca.Artifact) map[string]*tosca.Interface {
	if len(artifacts) == 0 {
		return interfaces
	}
	bound := cloned(interfaces)
	for name, shared := range interfaces {
		i := *shared
		f.spend(8 * (len(i.Operations) + len(i.Notifications) + 1))
		i.Operations, i.Notifications = bindOperations(i.Operations, artifacts), bindOperations(i.Notifications, artifacts)
		bound[name] = &i
	}
	return bound
}

func bindOperations(operations map[string]*tosca.Operation, artifacts map[string]*tosca.Artifact) map[string]*tosca.Operation {
	bound := cloned(operations)
	for name, shared := range operations {
		if shared.Implementation == nil {
			continue
		}
		op, impl := *shared, *shared.Implementation
		if impl.Host == impl.Primary.Host {
			impl.Host = ""
		}
		impl.Primary = cmp.Or(artifacts[impl.Primary.Name], impl.Primary)
		impl.Host, impl.Dependencies = cmp.Or(impl.Host, impl.Primary.Host), slices.Clone(impl.Dependencies)
		for i, dependency := range impl.Dependencies {
			impl.Dependencies[i] = cmp.Or(artifacts[dependency.Name], dependency)
		}
		op.Implementation, bound[name] = &impl, &op
	}
	return bound
}
