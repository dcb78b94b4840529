package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
)

// listWithAnsible has Ansible read an inventory, so that ranges, plug-ins, group_vars and host_vars
// mean exactly what they mean to a playbook.
func listWithAnsible(ctx context.Context, path string) ([]byte, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "ansible-inventory", "--list", "--inventory="+path)
	cmd.Env = append(os.Environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true", "ANSIBLE_INVENTORY_UNPARSED_FAILED=true")
	cmd.Stderr = &complaints
	listing, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("reading %s takes ansible-inventory, which is not on the PATH; install ansible-core, or import what `ansible-inventory -i %s --list` prints elsewhere", path, path)
	case err != nil:
		return nil, fmt.Errorf("ansible-inventory cannot read %s: %w\n%s", path, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return listing, nil
}

// group is an entry of Ansible's JSON. HostVars is set only on the entry _meta.
type group struct {
	Hosts, Children []string
	Vars            map[string]any
	HostVars        map[string]map[string]any

	parents []string
	depth   int
}

// UnmarshalJSON also takes the short form of a group, which is the list of its hosts.
func (g *group) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte("[")) {
		return json.Unmarshal(text, &g.Hosts)
	}
	type fields group
	return decodeJSON("a group", text, (*fields)(g))
}

type groups map[string]group

func readAnsible(file string, text []byte, options Options) ([]topology.Row, error) {
	var all groups
	if err := decodeJSON(file, text, &all); err != nil {
		return nil, fmt.Errorf("%w; JSON must be what `ansible-inventory --list` or `terraform show -json` prints", err)
	}
	if options.Type == "" && len(options.Types) == 0 {
		return nil, fmt.Errorf("%s: the hosts have no TOSCA type; give --type, or --type-for GROUP=TYPE", file)
	}
	hostVars := all["_meta"].HostVars
	delete(all, "_meta")
	memberships := all.link()
	if len(memberships) == 0 {
		return nil, fmt.Errorf("%s has no hosts, if it is an Ansible inventory; Terraform state must be what `terraform show -json` prints", file)
	}
	var rows []topology.Row
	for _, host := range slices.Sorted(maps.Keys(memberships)) {
		lineage := all.lineage(memberships[host])
		values := all.variables(host, lineage, hostVars[host])
		slices.Reverse(lineage)
		if kind := options.typeOf(lineage...); kind != "" {
			rows = append(rows, topology.Row{Place: file + ": " + host, Name: host, Type: kind, Lenient: true, Cells: options.cells(values)})
		}
	}
	return rows, nil
}

// link gives each group its parents and its depth, and returns the groups that list each host.
func (gs groups) link() map[string][]string {
	memberships := map[string][]string{}
	for _, name := range slices.Collect(maps.Keys(gs)) {
		for _, host := range gs[name].Hosts {
			memberships[host] = append(memberships[host], name)
		}
		for _, childName := range gs[name].Children {
			child := gs[childName]
			child.parents = append(child.parents, name)
			gs[childName] = child
		}
	}
	for name := range gs {
		gs.depthOf(name)
	}
	return memberships
}

// depthOf is the length of the longest way down from the group all.
func (gs groups) depthOf(name string) int {
	g := gs[name]
	if g.depth > 0 || name == "all" {
		return g.depth
	}
	g.depth = 1
	gs[name] = g // so that a cycle ends here
	for _, parent := range g.parents {
		g.depth = max(g.depth, gs.depthOf(parent)+1)
	}
	gs[name] = g
	return g.depth
}

// lineage is these groups and their ancestors, in the order in which their variables apply.
func (gs groups) lineage(direct []string) []string {
	seen := map[string]bool{"all": true}
	for pending := slices.Clone(direct); len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; !seen[name] {
			seen[name] = true
			pending = append(pending, gs[name].parents...)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b string) int {
		return cmp.Or(cmp.Compare(gs[a].depth, gs[b].depth), cmp.Compare(a, b))
	})
}

func (gs groups) variables(host string, lineage []string, own map[string]any) map[string]any {
	merged := map[string]any{}
	var names []any
	for _, name := range lineage {
		maps.Copy(merged, gs[name].Vars)
		if name != "all" && name != "ungrouped" {
			names = append(names, name)
		}
	}
	maps.Copy(merged, own)
	maps.DeleteFunc(merged, func(name string, _ any) bool { return isLogin(name) })
	if len(names) > 0 {
		merged["groups"] = names
	}
	values, _ := rewrite(merged, unwrap).(map[string]any)
	if values["private_address"] == nil && values["public_address"] == nil {
		values["private_address"] = addressOf(host, values)
	}
	return values
}

// addressOf is where Ansible would log in, or nil.
func addressOf(host string, variables map[string]any) any {
	if address, given := variables["ansible_host"]; given {
		return address
	}
	if connection := variables["ansible_connection"]; connection == nil || connection == "ssh" {
		return host
	}
	return nil
}

func isLogin(variable string) bool {
	return strings.HasPrefix(variable, "ansible_") && (strings.Contains(variable, "_pass") || strings.HasSuffix(variable, "_private_key"))
}

// unwrap takes a text out of the object that marks it as no template, and drops what a vault holds.
func unwrap(value any) any {
	entries, _ := value.(map[string]any)
	if _, vaulted := entries["__ansible_vault"]; vaulted {
		return nil
	}
	if text, ok := entries["__ansible_unsafe"]; ok {
		return text
	}
	return value
}
