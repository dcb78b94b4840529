package importer

import (
	"fmt"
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

// blocks are the resources that become rows.
type blocks struct {
	instances map[string][]*resource // by address with no instance keys
	byID      map[string][]*resource
}

// indexBlocks also names the resources: aws_instance.web[0] becomes aws_instance.web.0.
func indexBlocks(resources []*resource) blocks {
	key := regexp.MustCompile(`\[(\d+|"(?:[^"\\]|\\.)*")\]`)
	all := blocks{map[string][]*resource{}, map[string][]*resource{}}
	for _, r := range resources {
		r.block = key.ReplaceAllString(r.Address, "")
		r.name = key.ReplaceAllStringFunc(r.Address, func(bracketed string) string {
			text := bracketed[1 : len(bracketed)-1]
			if unquoted, err := strconv.Unquote(text); err == nil {
				text = unquoted
			}
			return "." + url.PathEscape(text)
		})
		all.instances[r.block] = append(all.instances[r.block], r)
		if id, _ := r.Values["id"].(string); id != "" {
			all.byID[id] = append(all.byID[id], r)
		}
	}
	return all
}

// dependencies narrows the blocks that a resource depends on to instances: those whose id it holds;
// else none, if it reaches the block through another; else all.
func (bs blocks) dependencies(r *resource) []string {
	mentioned := map[string][]*resource{} // by block
	eachText(r.Values, func(text string) {
		for _, target := range bs.byID[text] {
			mentioned[target.block] = append(mentioned[target.block], target)
		}
	})
	needed := slices.DeleteFunc(slices.Clone(r.DependsOn), func(address string) bool { return bs.instances[address] == nil || address == r.block })
	indirect := bs.reachedThrough(needed)
	var names []string
	for _, address := range needed {
		targets := mentioned[address]
		if len(targets) == 0 && !indirect[address] {
			targets = bs.instances[address]
		}
		for _, target := range targets {
			names = append(names, target.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reachedThrough are the blocks that these depend on. Each lists its indirect dependencies too, so
// one that has been reached adds nothing, and the one with the longest list goes first.
func (bs blocks) reachedThrough(addresses []string) map[string]bool {
	firsts := make([]*resource, len(addresses))
	for i, address := range addresses {
		firsts[i] = bs.instances[address][0]
	}
	slices.SortFunc(firsts, func(a, b *resource) int { return len(b.DependsOn) - len(a.DependsOn) })
	reached := map[string]bool{}
	for _, first := range firsts {
		if !reached[first.block] {
			for _, further := range first.DependsOn {
				reached[further] = true
			}
		}
	}
	return reached
}
