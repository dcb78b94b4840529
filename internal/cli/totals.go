package cli

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const totalsQuery client.Document = `query($where: InstanceFilter, $by: [InstanceKey!]!, $measure: [InstanceKey!]!) {
	result: instanceGroups(where: $where, by: $by, measure: $measure) { key count measures { count sum min max } } }`

type instanceGroup struct {
	Key      []json.RawMessage `json:"key"`
	Count    int               `json:"count"`
	Measures []struct {
		Count int      `json:"count"`
		Sum   float64  `json:"sum"`
		Min   *float64 `json:"min"`
		Max   *float64 `json:"max"`
	} `json:"measures"`
}

func (g instanceGroup) row() (r row) {
	for _, key := range g.Key {
		r = r.with(valueText(key))
	}
	r = r.with(strconv.Itoa(g.Count))
	for _, measure := range g.Measures {
		r = r.with(numberText(measure.Sum))
	}
	return r
}

func numberText(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func (a *app) getTotals() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "totals [SERVICE]",
		Short: "Count instances and add up their values, by group",
		Example: `  inventory get totals --by service,state
  inventory get totals --type Host --by zone --sum host.cpus,free.host.cpus`,
		Args: cobra.MaximumNArgs(1),
	}
	filter := addFilterFlags(cmd)
	by := cmd.Flags().StringSlice("by", nil, "group by these `KEYS`: service, node, type, state, or a value such as zone")
	sum := cmd.Flags().StringSlice("sum", nil, "add up these `KEYS`, such as host.cpus or free.host.cpus")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		filter.Service = strings.Join(args, "")
		where, err := filter.build()
		if err != nil {
			return err
		}
		groups, err := ask[[]instanceGroup](cmd.Context(), a, totalsQuery, client.Variables{"where": where, "by": parseKeys(*by), "measure": parseKeys(*sum)})
		if err != nil {
			return err
		}
		return showTable(a, strings.ToUpper(strings.Join(slices.Concat(*by, []string{"instances"}, *sum), ",")), groups, instanceGroup.row)
	}
	return cmd
}
