package importer

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/topology"
)

// shownState is what `terraform show -json` and `tofu show -json` print.
type shownState struct {
	Format string `json:"format_version"`
	Values struct {
		Root    module `json:"root_module"`
		Outputs map[string]struct {
			Sensitive bool
			Value     any
		}
	}
	Planned *struct{} `json:"planned_values"`
}

type module struct {
	Resources []*resource
	Children  []module `json:"child_modules"`
}

// resource is one instance of a resource block.
type resource struct {
	Address, Mode, Type string
	Deposed             string `json:"deposed_key"`
	Values              map[string]any
	Sensitive           any `json:"sensitive_values"`
	// DependsOn names blocks, not instances, and lists indirect dependencies too.
	DependsOn []string `json:"depends_on"`

	name, block string
}

func (m module) appendResources(all []*resource) []*resource {
	all = append(all, m.Resources...)
	for _, child := range m.Children {
		all = child.appendResources(all)
	}
	return all
}

func readState(file string, text []byte, options Options) ([]topology.Row, error) {
	var state shownState
	if err := decodeJSON(file, text, &state); err != nil {
		return nil, err
	}
	switch {
	case state.Planned != nil:
		return nil, fmt.Errorf("%s is a plan; give what `show -json` prints with no plan file", file)
	case !strings.HasPrefix(state.Format, "1."):
		return nil, fmt.Errorf("%s is not what `terraform show -json` or `tofu show -json` prints (version 1 of the format); a state file must go through one of them", file)
	case options.Type == "" && len(options.Types) == 0:
		return nil, fmt.Errorf("%s: the resources have no TOSCA type; give --type, or --type-for RESOURCE_TYPE=TYPE", file)
	}
	resources := state.Values.Root.appendResources(nil)
	secrets := state.secrets(resources)
	resources = slices.DeleteFunc(resources, func(r *resource) bool {
		return r.Mode != "managed" || r.Deposed != "" || options.typeOf(r.Type) == ""
	})
	blocks := indexBlocks(resources)
	rows := make([]topology.Row, len(resources))
	for i, r := range resources {
		rows[i] = topology.Row{
			Place: file + ": " + r.Address, Name: r.name, Type: options.typeOf(r.Type), Lenient: true,
			Cells: options.cells(r.publicValues(secrets)), DependsOn: blocks.dependencies(r),
		}
	}
	return rows, nil
}

// secretTexts are the texts that are marked sensitive anywhere. Providers copy such values into
// attributes that they leave unmarked, as terraform_data does from input to output.
type secretTexts struct {
	whole map[string]bool
	// cut removes the longer ones from a text, in one pass however many there are.
	cut *strings.Replacer
}

// minEmbeddedSecret is the length from which a secret is looked for inside longer texts.
const minEmbeddedSecret = 6

func (s shownState) secrets(resources []*resource) secretTexts {
	found := map[string]bool{}
	collect := func(value any) any {
		eachText(value, func(text string) { found[text] = true })
		return nil
	}
	for _, output := range s.Values.Outputs {
		if output.Sensitive {
			collect(output.Value)
		}
	}
	for _, r := range resources {
		replaceMarked(r.Values, r.Sensitive, collect)
	}
	delete(found, "")
	var cuts []string
	for secret := range found {
		if len(secret) >= minEmbeddedSecret {
			cuts = append(cuts, secret, "")
		}
	}
	return secretTexts{found, strings.NewReplacer(cuts...)}
}

func (s secretTexts) shownBy(text string) bool { return s.whole[text] || s.cut.Replace(text) != text }

// replaceMarked edits value in place wherever marks, which has its shape, says true.
func replaceMarked(value, marks any, replace func(any) any) any {
	switch marks := marks.(type) {
	case bool:
		if marks {
			return replace(value)
		}
	case map[string]any:
		entries, _ := value.(map[string]any)
		for key, entry := range entries {
			entries[key] = replaceMarked(entry, marks[key], replace)
		}
	case []any:
		entries, _ := value.([]any)
		for i := range min(len(entries), len(marks)) {
			entries[i] = replaceMarked(entries[i], marks[i], replace)
		}
	}
	return value
}

func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case map[string]any:
		for _, entry := range value {
			eachText(entry, visit)
		}
	case []any:
		for _, entry := range value {
			eachText(entry, visit)
		}
	}
}

func (r *resource) publicValues(secrets secretTexts) map[string]any {
	values, _ := rewrite(r.Values, func(value any) any {
		if text, ok := value.(string); ok && secrets.shownBy(text) {
			return nil
		}
		return value
	}).(map[string]any)
	if r.Type == "terraform_data" {
		// Its only argument is a bag of values, and its output is an unmarked copy of that.
		input, _ := values["input"].(map[string]any)
		delete(values, "output")
		maps.Copy(values, input)
	}
	return values
}

// block is the instances of one resource block.
type block struct {
	instances []*resource
	byID      map[string]*resource
}

// blocks are by address with no instance keys.
type blocks map[string]*block

// indexBlocks also names the resources: aws_instance.web[0] becomes aws_instance.web.0.
func indexBlocks(resources []*resource) blocks {
	key := regexp.MustCompile(`\[(\d+|"(?:[^"\\]|\\.)*")\]`)
	all := blocks{}
	for _, r := range resources {
		r.block = key.ReplaceAllString(r.Address, "")
		r.name = key.ReplaceAllStringFunc(r.Address, func(bracketed string) string {
			text := bracketed[1 : len(bracketed)-1]
			if unquoted, err := strconv.Unquote(text); err == nil {
				text = unquoted
			}
			return "." + url.PathEscape(text)
		})
		if all[r.block] == nil {
			all[r.block] = &block{byID: map[string]*resource{}}
		}
		b := all[r.block]
		b.instances = append(b.instances, r)
		if id, ok := r.Values["id"].(string); ok {
			b.byID[id] = r
		}
	}
	return all
}

// dependencies narrows the blocks that a resource depends on to instances: those whose id it holds;
// else none, if it reaches the block through another; else all.
func (bs blocks) dependencies(r *resource) []string {
	indirect := map[string]bool{}
	for _, address := range r.DependsOn {
		if b := bs[address]; b != nil {
			for _, further := range b.instances[0].DependsOn {
				indirect[further] = true
			}
		}
	}
	var names []string
	for _, address := range r.DependsOn {
		b := bs[address]
		if b == nil || address == r.block {
			continue
		}
		targets := b.mentionedBy(r)
		if len(targets) == 0 && !indirect[address] {
			targets = b.instances
		}
		for _, target := range targets {
			names = append(names, target.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (b *block) mentionedBy(r *resource) (mentioned []*resource) {
	eachText(r.Values, func(text string) {
		if target := b.byID[text]; target != nil {
			mentioned = append(mentioned, target)
		}
	})
	return mentioned
}
