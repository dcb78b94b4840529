package export

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// variables are a host's variables, as decoded JSON.
type variables map[string]any

// ansibleInventory is a topology as Ansible's hosts and groups.
type ansibleInventory struct {
	names  map[*Node]string
	hosts  map[string]variables
	groups map[string][]string
}

// Ansible writes what a dynamic inventory script answers to --list, or to --host if host is given.
// The hosts are the instances with a value named addressKey, or by default public_address or
// private_address. Each is in the groups of its own service, node and type, and of all that it hosts.
func Ansible(w io.Writer, t *Topology, addressKey, host string) error {
	keys := []string{"public_address", "private_address"}
	if addressKey != "" {
		keys = []string{addressKey}
	}
	inventory := ansibleInventory{map[*Node]string{}, map[string]variables{}, map[string][]string{}}
	for _, n := range t.Nodes {
		flat := n.flatValues()
		for _, key := range keys {
			if address, _ := asString(flat[key]); address != "" {
				inventory.addHost(n, address)
				break
			}
		}
	}
	if host != "" {
		found := inventory.hosts[host]
		if found == nil {
			found = variables{}
		}
		return writeJSON(w, found)
	}
	inventory.addGroups(t)
	listing := map[string]any{"_meta": map[string]any{"hostvars": inventory.hosts}}
	for name, hosts := range inventory.groups {
		slices.Sort(hosts)
		listing[name] = map[string][]string{"hosts": slices.Compact(hosts)}
	}
	return writeJSON(w, listing)
}

// addHost names shop/web[0] shop.web.0, since brackets and colons mean something in a host pattern.
func (a ansibleInventory) addHost(n *Node, address string) {
	base := identifier(strings.NewReplacer("/", ".", "[", ".", "]", "").Replace(n.Address), ".-")
	name := base
	for suffix := 2; a.hosts[name] != nil; suffix++ {
		name = base + "-" + strconv.Itoa(suffix)
	}
	capabilities := map[string]Values{}
	for _, c := range n.Capabilities {
		capabilities[c.Name] = (&Node{Properties: c.Properties, Attributes: c.Attributes}).flatValues()
	}
	// Values go under names of their own, so that none can set how Ansible connects.
	vars := variables{
		"ansible_host": address, "tosca_address": n.Address, "tosca_service": n.Service, "tosca_node": n.Node, "tosca_index": n.Index,
		"tosca_type": n.Type, "tosca_state": n.State, "tosca_properties": decoded(n.Properties),
		"tosca_attributes": decoded(n.Attributes), "tosca_capabilities": decoded(capabilities),
	}
	if strings.EqualFold(address, "localhost") {
		vars["ansible_connection"] = "local"
	}
	ssh, _ := decoded(n.flatValues()["ssh"]).(map[string]any)
	for _, setting := range []string{"user", "port"} {
		if value := ssh[setting]; value != nil {
			vars["ansible_"+setting] = value
		}
	}
	literal(map[string]any(vars))
	a.names[n], a.hosts[name] = name, vars
}

func (a ansibleInventory) addGroups(t *Topology) {
	byID, hostOf := t.ByID(), map[*Node]*Node{}
	for _, e := range t.Edges {
		if e.Kind == HostedOn {
			hostOf[byID[e.Source]] = byID[e.Target]
		}
	}
	for _, n := range t.Nodes {
		machine := n
		for machine != nil && a.names[machine] == "" {
			machine = hostOf[machine]
		}
		if machine == nil {
			continue
		}
		groups := []string{"service_" + n.Service, "node_" + n.Service + "_" + n.Node, "type_" + n.Type}
		if n == machine {
			groups = append(groups, "state_"+strings.ToLower(n.State))
			if n.Cordoned {
				groups = append(groups, "cordoned")
			}
			if !n.Healthy {
				groups = append(groups, "unhealthy")
			}
		}
		for _, group := range groups {
			group = identifier(group, "")
			a.groups[group] = append(a.groups[group], a.names[machine])
		}
	}
}

// identifier keeps letters, digits and the allowed characters, and turns others into underscores.
func identifier(text, allowed string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(allowed, r) {
			return r
		}
		return '_'
	}, text)
}

// decoded turns raw JSON into maps, slices and scalars, with numbers as they were written.
func decoded[T any](raw T) (value any) {
	text, _ := json.Marshal(raw) // it came from JSON
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// literal marks, in place, each text that Ansible would otherwise run as a Jinja template.
func literal(value any) any {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "{") {
			return map[string]string{"__ansible_unsafe": value}
		}
	case map[string]any:
		for key, entry := range value {
			value[key] = literal(entry)
		}
	case []any:
		for i, entry := range value {
			value[i] = literal(entry)
		}
	}
	return value
}
