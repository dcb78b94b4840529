package ingest

import (
	"embed"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/inventory/internal/tosca"
)

//go:embed profiles
var embedded embed.FS

const (
	simpleProfile2   = "org.oasis-open.simple:2.0"
	nfvProfile       = "org.oasis-open.nfv:1.0"
	inventoryProfile = "inventory:1.0"

	// builtinFolder is where positions place the built-in profiles.
	builtinFolder = reservedFolder + "/built-in/"
	simpleFile    = builtinFolder + "simple/profile.yaml"
)

// builtin is a profile that is loaded on first use, and then shared by all templates.
type builtin struct {
	entry string
	// identify is set for the profiles that hold normative types, which also get their short names.
	identify func(k kind, name string) tosca.TypeID

	once     sync.Once
	scope    *scope
	problems Diagnostics
}

var builtins = map[string]*builtin{
	tosca.SimpleProfile: {entry: simpleFile, identify: func(_ kind, name string) tosca.TypeID {
		return tosca.TypeID{Profile: tosca.SimpleProfile, Name: name}
	}},
	simpleProfile2: {entry: simpleFile, identify: func(k kind, name string) tosca.TypeID {
		return tosca.TypeID{Profile: simpleProfile2, Name: strings.TrimPrefix(name, kinds[k].prefix)}
	}},
	nfvProfile: {entry: builtinFolder + "nfv/profile.yaml", identify: func(_ kind, name string) tosca.TypeID {
		return tosca.TypeID{Profile: nfvProfile, Name: name}
	}},
	inventoryProfile: {entry: builtinFolder + "inventory/profile.yaml"},
}

// builtinProfile is nil if there is none of that name.
func builtinProfile(name string) *builtin {
	// The standard's own example spells the name with "tosca" in it.
	return builtins[strings.Replace(name, "org.oasis-open.tosca.", "org.oasis-open.", 1)]
}

// normativeScope is what a TOSCA 1.x file can name without importing it.
func normativeScope(nfv bool) *scope {
	if nfv {
		return builtins[nfvProfile].load()
	}
	return builtins[tosca.SimpleProfile].load()
}

func (b *builtin) load() *scope {
	b.once.Do(func() {
		l := newLoader(nil)
		l.identify = b.identify
		_, b.problems = l.load(embeddedBundle(b.entry), &tosca.Template{})
		if b.scope = (&scope{}); l.entry != nil {
			b.scope = &l.entry.visible
		}
	})
	return b.scope
}

func embeddedBundle(entry string) *Bundle {
	b := &Bundle{Entry: entry, Files: map[string][]byte{}}
	// Reading what is embedded cannot fail.
	_ = fs.WalkDir(embedded, "profiles/"+path.Base(path.Dir(entry)), func(name string, item fs.DirEntry, _ error) error {
		if !item.IsDir() {
			b.Files[builtinFolder+strings.TrimPrefix(name, "profiles/")], _ = embedded.ReadFile(name)
		}
		return nil
	})
	return b
}

// addShortNames makes "tosca.nodes.Storage.BlockStorage" also known as "Storage.BlockStorage" and
// "BlockStorage", with or without "tosca:", and by the names that earlier versions gave it.
func addShortNames(s *scope) {
	others := map[string][]string{
		"tosca.nodes.Storage.BlockStorage":                  {"tosca.nodes.BlockStorage", "BlockStorage"},
		"tosca.nodes.Storage.ObjectStorage":                 {"tosca.nodes.ObjectStorage", "ObjectStorage"},
		"tosca.interfaces.node.lifecycle.Standard":          {"Standard", "Lifecycle.Standard"},
		"tosca.interfaces.relationship.Configure":           {"Configure", "Relationship.Configure"},
		"tosca.artifacts.Implementation.Bash":               {"Bash"},
		"tosca.artifacts.Implementation.Python":             {"Python"},
		"tosca.artifacts.template":                          {"Template"},
		"tosca.artifacts.Deployment.Image.Container.Docker": {"Docker"},
		"tosca.datatypes.json":                              {"JSON"},
		"tosca.datatypes.xml":                               {"XML"},
		"tosca.relationships.Root":                          {"tosca.relationships.root"},
	}
	for k := range kindCount {
		for _, name := range slices.Sorted(maps.Keys(s[k])) {
			short, ok := strings.CutPrefix(name, kinds[k].prefix)
			if !ok || k == functionKind {
				continue
			}
			aliases := append([]string{short}, others[name]...)
			if group, rest, _ := strings.Cut(short, "."); group == "network" || group == "nfv" {
				aliases = append(aliases, rest)
			}
			for _, alias := range aliases {
				if s[k][alias] == nil {
					s[k][alias] = s[k][name]
				}
				if !strings.HasPrefix(alias, "tosca.") {
					s[k]["tosca:"+alias] = s[k][alias]
				}
			}
		}
	}
}
