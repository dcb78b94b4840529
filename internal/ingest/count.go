package ingest

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

// legacyCount takes a node's count and its bounds from occurrences, or from a scalable capability.
// The normative defaults of that capability are one and one, and would forbid all scaling, so only
// what a template or its own types say counts.
func (f *file) legacyCount(node *tosca.NodeTemplate, n *yaml.Node) {
	if node.Type.Attributes["tosca_name"] != nil && node.Attributes["tosca_name"] == nil {
		node.Attributes = union(node.Attributes, map[string]*tosca.Expr{"tosca_name": word(node.Name)})
	}
	if occurrences := get(n, "occurrences"); occurrences != nil {
		if lower, upper, ok := f.bounds(occurrences); ok {
			if node.MinCount = number(lower); upper != tosca.Unbounded {
				node.MaxCount = number(upper)
			}
			node.Count = cmp.Or(node.Count, node.MinCount)
		}
	} else if c := node.Type.Capabilities["scalable"]; c != nil && isScalable(&c.Type.Type) {
		given := func(name string) *tosca.Expr {
			if e := node.Capabilities[c.Name].Properties[name]; e != nil {
				return e
			}
			if p := c.Properties[name]; p != nil && p.Default != nil && p.Default.Position.File != simpleFile {
				return p.Default
			}
			return nil
		}
		node.MinCount, node.MaxCount = given("min_instances"), given("max_instances")
		node.Count = cmp.Or(node.Count, given("count"), given("default_instances"), node.MinCount)
	}
	count, known := literalInt(node.Count)
	lower, hasLower := literalInt(node.MinCount)
	upper, hasUpper := literalInt(node.MaxCount)
	if known && hasLower && count < lower && node.MinCount != node.Count && node.Capabilities["scalable"].Properties["min_instances"] == nil && get(n, "occurrences") == nil {
		node.MinCount, hasLower = nil, false // the template's count wins over its type's default bound
	}
	switch {
	case !known || !hasLower && !hasUpper && get(n, "count", "instance_count") != nil:
	case count < 0 || count > MaxCount:
		f.errorf(at(node.Position), "the count of %q must be from 0 to the limit of %d, not %d", node.Name, MaxCount, count)
	case hasLower && count < lower || hasUpper && count > upper:
		f.departf(at(node.Position), "the count %d of %q is outside its occurrences, or its min_instances and max_instances", count, node.Name)
	}
}

func isScalable(t *tosca.Type) bool {
	return t.Is(tosca.TypeID{Profile: tosca.SimpleProfile, Name: "tosca.capabilities.Scalable"}) || t.Is(tosca.TypeID{Profile: simpleProfile2, Name: "Scalable"})
}

// followHosts gives software with no count of its own one instance on each instance of its host.
func (f *file) followHosts(nodes []declaredNode) {
	for _, d := range nodes {
		node := d.node
		i := slices.IndexFunc(node.Requirements, isContainment)
		if i < 0 || node.Count != nil || node.MaxCount != nil || slices.Contains(node.Directives, tosca.DirectiveSelect) {
			continue
		}
		if r := *node.Requirements[i]; r.Node != "" && r.Count == nil && (r.NodeIndex == nil || r.Node == node.Follows) {
			node.Follows, r.NodeIndex = r.Node, &tosca.Expr{Function: "node_index", Position: r.Position}
			node.Requirements[i] = &r
		}
	}
	visit := make(map[*tosca.NodeTemplate]int, len(nodes))
	for round, d := range nodes {
		node := d.node
		for ; node != nil && visit[node] == 0; node = f.template.NodesByName[node.Follows] {
			visit[node] = round + 1
		}
		if node != nil && visit[node] == round+1 {
			f.errorf(d.name, "the hosts form a cycle: %q is hosted on %q, which leads back to it", node.Name, node.Follows)
		}
	}
}
