package cli

import (
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/graph"
)

// instanceFilter is the API's InstanceFilter.
type instanceFilter struct {
	Service    string        `json:"service,omitempty"`
	Node       string        `json:"node,omitempty"`
	Type       string        `json:"type,omitempty"`
	State      string        `json:"state,omitempty"`
	Search     string        `json:"search,omitempty"`
	NodeFilter string        `json:"nodeFilter,omitempty"`
	Healthy    *bool         `json:"healthy,omitempty"`
	Cordoned   bool          `json:"cordoned,omitempty"`
	Values     []valueFilter `json:"values,omitempty"`
	Available  []valueFilter `json:"available,omitempty"`
	// Not and Or serve the operator !=.
	Not *instanceFilter  `json:"not,omitempty"`
	Or  []instanceFilter `json:"or,omitempty"`
}

func (f instanceFilter) empty() bool { return reflect.ValueOf(f).IsZero() }

// valueFilter is the API's ValueFilter. The server reads each text by the type of the value.
type valueFilter map[string]any

type filterFlags struct {
	instanceFilter
	where, free []string
	unhealthy   bool
}

func addFilterFlags(cmd *cobra.Command) *filterFlags {
	f := &filterFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.Node, "node", "", "only instances of the node template with this `NAME`")
	flags.StringVar(&f.Type, "type", "", "only instances of this `TYPE`, or of one derived from it")
	addChoice(cmd, &f.State, "state", "only instances in this `STATE`", graph.AllInstanceState)
	flags.StringVar(&f.Search, "search", "", "only instances whose address or type contains `TEXT`")
	flags.StringArrayVar(&f.where, "where", nil, "only instances that pass a `TEST` such as zone=east or 'host.memory>=2 GB' (= != < <= > >= ~)")
	flags.StringArrayVar(&f.free, "free", nil, "as --where, but the `TEST` is of capacity that is not allocated")
	flags.StringVar(&f.NodeFilter, "filter", "", "only instances that pass a TOSCA node `FILTER`, as YAML or JSON")
	flags.BoolVar(&f.unhealthy, "unhealthy", false, "only instances whose last check failed")
	flags.BoolVar(&f.Cordoned, "cordoned", false, "only cordoned instances")
	return f
}

func (f *filterFlags) build() (instanceFilter, error) {
	filter := f.instanceFilter
	if f.unhealthy {
		filter.Healthy = new(false)
	}
	for i, test := range append(f.where, f.free...) {
		parsed, negated, err := parseTest(test)
		if err != nil {
			return filter, err
		}
		into := &filter
		if negated {
			if filter.Not == nil {
				filter.Not = &instanceFilter{}
			}
			filter.Not.Or = append(filter.Not.Or, instanceFilter{})
			into = &filter.Not.Or[len(filter.Not.Or)-1]
		}
		if i < len(f.where) {
			into.Values = append(into.Values, parsed)
		} else {
			into.Available = append(into.Available, parsed)
		}
	}
	return filter, nil
}

func parseTest(test string) (filter valueFilter, negated bool, err error) {
	operators := []struct{ sign, field string }{
		{"!=", "eq"}, {"<=", "lte"}, {">=", "gte"}, {"==", "eq"}, {"=", "eq"}, {"<", "lt"}, {">", "gt"}, {"~", "matches"},
	}
	if at := strings.IndexAny(test, "!<>=~"); at > 0 {
		for _, operator := range operators {
			if value, ok := strings.CutPrefix(test[at:], operator.sign); ok {
				capability, name := splitKey(strings.TrimSpace(test[:at]))
				return valueFilter{"name": name, "capability": capability, operator.field: strings.TrimSpace(value)}, operator.sign == "!=", nil
			}
		}
	}
	return nil, false, usagef("%q is not a test such as zone=east or 'host.cpus>=4'", test)
}

// isAddress tells an instance's address from a service's name.
func isAddress(text string) bool { return strings.Contains(text, "/") }
