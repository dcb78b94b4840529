package ingest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// gatherArtifacts adds the files and folders that the TOSCA files name. What is not found is left
// for Load to report, since without types a path cannot be told from the name of an artifact.
func (g *gatherer) gatherArtifacts(files []*file) {
	allowed := g.allowedFolders()
	for _, f := range files {
		from, seen := g.origins[f.source], map[string]bool{}
		artifactReferences(f.root, func(m mention) {
			written := m.file.Value
			if m.repository != nil {
				written = inRepository(f.repositories[m.repository.Value], written)
			}
			if seen[written] || f.report.errors > 0 {
				return
			}
			seen[written] = m.runs
			// Images and packages are fetched by whoever uses them. So are the many scripts that a
			// library on the web may name by URL, since few of them are wanted.
			download := !isURL(written) || m.runs && from.area != web
			var past limitError
			if err := g.gatherArtifact(from, written, download, allowed); errors.As(err, &past) {
				f.reportf(Error, m.file, "cannot send the artifact %s: %v", written, err)
			} else if err != nil {
				f.warnf(m.file, "the artifact %s is not sent: %v", written, err)
			}
		})
	}
}

// allowedFolders are those from which artifacts may be sent, with links resolved.
func (g *gatherer) allowedFolders() []string {
	folders := slices.Clone(g.roots)
	if g.Root != "" {
		folders = append(folders, g.Root)
	}
	for _, o := range g.origins {
		if name, onDisk := g.diskPath(o); onDisk {
			folders = append(folders, filepath.Dir(name))
		}
	}
	var resolved []string
	for _, folder := range folders {
		if folder, err := resolveLinks(folder); err == nil && !slices.Contains(resolved, folder) {
			resolved = append(resolved, folder)
		}
	}
	return resolved
}

func resolveLinks(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (g *gatherer) gatherArtifact(from origin, written string, download bool, allowed []string) error {
	for _, o := range g.candidates(from, written) {
		var err error
		switch name, onDisk := g.diskPath(o); {
		case onDisk:
			if _, err = os.Stat(name); err != nil {
				continue
			}
			err = g.gatherTree(o, name, allowed)
		case o.area == web && !download:
			return nil
		case o.area == web:
			if _, err = g.read(o); errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if err == nil {
			g.references = append(g.references, reference{from, o, written})
		}
		return err
	}
	return nil
}

// gatherTree adds a file, or all of a folder but the state of Git and OpenTofu. If one file may
// not be sent then none is, so that a folder never arrives in part.
func (g *gatherer) gatherTree(o origin, name string, allowed []string) error {
	var found []origin
	var visit func(o origin, name string, depth int) error
	visit = func(o origin, name string, depth int) error {
		resolved, err := resolveLinks(name)
		switch {
		case err != nil:
			return err
		case !slices.ContainsFunc(allowed, func(folder string) bool { return isBelow(resolved, folder) }):
			return errors.New(resolved + " is outside the folders of the template and its imports; --root DIR allows another folder")
		case len(found) > MaxFiles:
			return errTooMany
		case depth > MaxDepth/4:
			return errors.New("its folders are nested too deeply, or its links form a loop")
		case isFile(resolved):
			found = append(found, o)
			return nil
		}
		listing, err := os.ReadDir(resolved)
		for _, item := range listing {
			if err == nil && !isLocalState(item.Name()) {
				err = visit(origin{o.area, o.path + "/" + item.Name()}, filepath.Join(name, item.Name()), depth+1)
			}
		}
		return err
	}
	err := visit(o, name, 0)
	for i := 0; i < len(found) && err == nil; i++ {
		_, err = g.read(found[i])
	}
	return err
}

// mention is a place that names an artifact's file.
type mention struct {
	file, repository *yaml.Node
	runs             bool // it is part of an implementation
}

// artifactReferences visits each string that stands where the grammar takes the path of an artifact.
func artifactReferences(n *yaml.Node, visit func(mention)) {
	if isList(n) {
		for _, item := range n.Content {
			artifactReferences(item, visit)
		}
	}
	for key, value := range entries(n) {
		switch key.Value {
		case "dsl_definitions", "data_types":
		case "node_templates", "node_types", "relationship_templates", "relationship_types", "groups", "group_types", "workflows", "functions":
			for _, item := range listed(value) {
				for _, definition := range entries(item) {
					artifactReferences(definition, visit)
				}
			}
		case "properties", "attributes", "inputs", "outputs", "metadata", "capabilities", "substitution_mappings":
		case "implementation":
			implementationReferences(value, true, visit)
		case "artifacts":
			for _, item := range listed(value) {
				for _, artifact := range entries(item) {
					implementationReferences(artifact, false, visit)
				}
			}
		case "interfaces":
			for _, definition := range entries(value) {
				operationReferences(definition, visit)
			}
		default:
			artifactReferences(value, visit)
		}
	}
}

func operationReferences(definition *yaml.Node, visit func(mention)) {
	for key, value := range entries(definition) {
		switch key.Value {
		case "type", "description", "metadata", "inputs":
		case "operations", "notifications":
			for _, operation := range entries(value) {
				implementationReferences(operation, true, visit)
			}
		default:
			implementationReferences(value, true, visit)
		}
	}
}

// implementationReferences takes an operation, an implementation or an artifact, in any notation.
func implementationReferences(n *yaml.Node, runs bool, visit func(mention)) {
	if file := cmp.Or(get(n, "file"), n); isText(file) && file.Value != "" {
		visit(mention{file, get(n, "repository"), runs})
	}
	for _, key := range []string{"implementation", "primary", "dependencies"} {
		for _, inner := range listed(get(n, key)) {
			implementationReferences(inner, runs, visit)
		}
	}
}

func isLocalState(name string) bool {
	return name == ".git" || name == ".terraform" || strings.Contains(name, ".tfstate")
}
