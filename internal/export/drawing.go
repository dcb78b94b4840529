package export

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// services cuts the sorted nodes into those of each service.
func (t *Topology) services() (groups [][]*Node) {
	for i, n := range t.Nodes {
		if i == 0 || n.Service != t.Nodes[i-1].Service {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], n)
	}
	return groups
}

func (n *Node) localName() string { return strings.TrimPrefix(n.Address, n.Service+"/") }

// caption is the type, with whatever is amiss.
func (n *Node) caption() string {
	switch {
	case n.State != "STARTED":
		return n.Type + ", " + strings.ToLower(n.State)
	case !n.Healthy:
		return n.Type + ", unhealthy"
	}
	return n.Type
}

// DOT writes a Graphviz graph, with a cluster for each service.
func DOT(w io.Writer, t *Topology) error {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`).Replace
	var out strings.Builder
	out.WriteString("digraph inventory {\n  node [shape=box, style=rounded];\n")
	places := t.places()
	for i, nodes := range t.services() {
		fmt.Fprintf(&out, "  subgraph cluster_%d {\n    label=\"%s\";\n", i+1, escape(nodes[0].Service))
		for _, n := range nodes {
			fmt.Fprintf(&out, "    n%d [label=\"%s\"];\n", places[n.ID], escape(n.localName()+"\n"+n.caption()))
		}
		out.WriteString("  }\n")
	}
	styles := map[string]string{HostedOn: ", style=bold", Implements: ", style=dashed"}
	for _, e := range t.Edges {
		fmt.Fprintf(&out, "  n%d -> n%d [label=\"%s\"%s];\n", places[e.Source], places[e.Target], escape(e.Label()), styles[e.Kind])
	}
	_, err := io.WriteString(w, out.String()+"}\n")
	return err
}

// Mermaid writes a flowchart, with a subgraph for each service.
func Mermaid(w io.Writer, t *Topology) error {
	var out strings.Builder
	out.WriteString("flowchart TB\n")
	places := t.places()
	for i, nodes := range t.services() {
		fmt.Fprintf(&out, "  subgraph s%d[\"%s\"]\n", i+1, mermaidText(nodes[0].Service))
		for _, n := range nodes {
			fmt.Fprintf(&out, "    n%d[\"%s<br>%s\"]\n", places[n.ID], mermaidText(n.localName()), mermaidText(n.caption()))
		}
		out.WriteString("  end\n")
	}
	for _, e := range t.Edges {
		arrow := "-->"
		switch e.Kind {
		case HostedOn:
			arrow = "==>"
		case Implements:
			arrow = "-.->"
		}
		fmt.Fprintf(&out, "  n%d %s|\"%s\"| n%d\n", places[e.Source], arrow, mermaidText(e.Label()), places[e.Target])
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// mermaidText writes as an entity each character that could be Mermaid's, Markdown's or HTML's.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-/[]", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
