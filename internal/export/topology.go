// Package export writes a topology, as the API gives it, in the forms that other tools read. Names
// and values stay text in each: none becomes a formula, a template or markup.
package export

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
)

// Topology is instances and the edges between them.
type Topology struct {
	Nodes []*Node `json:"nodes"`
	Edges []Edge  `json:"edges"`
}

// Values are TOSCA values by name. Secrets are masked already.
type Values map[string]json.RawMessage

// Node is an instance.
type Node struct {
	ID           string       `json:"id"`
	Address      string       `json:"address"`
	Service      string       `json:"service"`
	Node         string       `json:"node"`
	Index        int          `json:"index"`
	Type         string       `json:"type"`
	State        string       `json:"state"`
	Healthy      bool         `json:"healthy"`
	Cordoned     bool         `json:"cordoned"`
	Properties   Values       `json:"properties,omitzero"`
	Attributes   Values       `json:"attributes,omitzero"`
	Capabilities []Capability `json:"capabilities,omitzero"`
}

// Capability is something that an instance offers.
type Capability struct {
	Name       string `json:"name"`
	Properties Values `json:"properties"`
	Attributes Values `json:"attributes"`
	Available  Values `json:"available"`
}

// The kinds of edge that nest their source in their target.
const (
	HostedOn   = "HOSTED_ON"
	Implements = "IMPLEMENTS"
)

// Edge links two nodes, which it gives by id.
type Edge struct {
	Source      string `json:"source"`
	Target      string `json:"target"`
	Kind        string `json:"kind"`
	Requirement string `json:"requirement"`
	Index       int    `json:"index"`
	Type        string `json:"type"`
	Allocation  Values `json:"allocation"`
}

// Label is what a drawing writes on the edge.
func (e Edge) Label() string { return cmp.Or(e.Requirement, strings.ToLower(e.Kind)) }

// ByID indexes the nodes.
func (t *Topology) ByID() map[string]*Node {
	byID := make(map[string]*Node, len(t.Nodes))
	for _, n := range t.Nodes {
		byID[n.ID] = n
	}
	return byID
}

// Sort orders nodes by address and edges by source, so that the same topology gives the same file.
// It drops edges that lead to no node. The writers expect it to have been called.
func (t *Topology) Sort() {
	addresses := make(map[*Node]topology.Address, len(t.Nodes))
	for _, n := range t.Nodes {
		addresses[n], _ = topology.ParseAddress(n.Address)
	}
	slices.SortFunc(t.Nodes, func(a, b *Node) int { return addresses[a].Compare(addresses[b]) })
	places := t.places()
	t.Edges = slices.DeleteFunc(t.Edges, func(e Edge) bool { return places[e.Source] == 0 || places[e.Target] == 0 })
	slices.SortFunc(t.Edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(places[a.Source], places[b.Source]), cmp.Compare(a.Requirement, b.Requirement), cmp.Compare(a.Index, b.Index))
	})
}

// places number the nodes from one, by id.
func (t *Topology) places() map[string]int {
	places := make(map[string]int, len(t.Nodes))
	for i, n := range t.Nodes {
		places[n.ID] = i + 1
	}
	return places
}

// JSON writes the topology whole.
func JSON(w io.Writer, t *Topology) error { return writeJSON(w, t) }

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// flatValues are a node's values by name, or by capability.name. An attribute hides its property.
func (n *Node) flatValues() Values {
	flat := Values{}
	add := func(prefix string, layers ...Values) {
		for _, layer := range layers {
			for name, value := range layer {
				if string(value) != "null" {
					flat[prefix+name] = value
				}
			}
		}
	}
	add("", n.Properties, n.Attributes)
	for _, c := range n.Capabilities {
		add(c.Name+".", c.Properties, c.Attributes)
	}
	return flat
}

// asString is the text of a value that is a string.
func asString(value json.RawMessage) (text string, ok bool) {
	ok = json.Unmarshal(value, &text) == nil
	return text, ok
}
