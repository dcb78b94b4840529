package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/topology"
)

const explainQuery client.Document = `query($service: String!, $address: String, $requirement: String, $template: ID, $entry: String,
			$files: [FileInput!], $inputTexts: [TextInput!], $inputFile: FileInput) {
		result: explain(service: $service, address: $address, requirement: $requirement, template: $template, entry: $entry,
			files: $files, inputTexts: $inputTexts, inputFile: $inputFile) {
		address requirement met waits summary cypher parameters funnel { test fell left } misses { address test found } winners { address reason } } }`

type explanation struct {
	Address     string          `json:"address"`
	Requirement string          `json:"requirement"`
	Met         bool            `json:"met"`
	Waits       bool            `json:"waits"`
	Summary     string          `json:"summary"`
	Cypher      string          `json:"cypher"`
	Parameters  json.RawMessage `json:"parameters"`
	Funnel      []funnelStage   `json:"funnel"`
	Misses      []miss          `json:"misses"`
	Winners     []winner        `json:"winners"`
}

type funnelStage struct {
	Test string `json:"test"`
	Fell int    `json:"fell"`
	Left int    `json:"left"`
}

type miss struct {
	Address string `json:"address"`
	Test    string `json:"test"`
	Found   string `json:"found"`
}

type winner struct {
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

func (e explanation) draw(s screen, withCypher bool) {
	verdict := span{"cannot be met", red}
	if e.Met {
		verdict = span{"can be met", green}
	} else if e.Waits {
		verdict = span{"waits for a value", yellow}
	}
	s.line(span{e.Address + " " + e.Requirement + ": ", bold}, verdict)
	s.linef("%s", e.Summary)
	s.section("Candidates", rowsOf("FELL,LEFT,TEST", e.Funnel, func(f funnelStage) row { return cells(strconv.Itoa(f.Fell), strconv.Itoa(f.Left), f.Test) }))
	s.section("Nearest misses", rowsOf("", e.Misses, func(m miss) row { return cells(m.Address, m.Test, m.Found) }))
	s.section("Chosen", rowsOf("", e.Winners, func(w winner) row { return cells(w.Address, w.Reason) }))
	if withCypher && e.Cypher != "" {
		s.linef("\n%s\n%s", e.Cypher, e.Parameters)
	}
}

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SERVICE|ADDRESS [FILE]",
		Short: "Show how requirements are matched, or why they cannot be",
		Long: `Show how requirements are matched: the candidates that fall at each test, the nearest misses and
the targets that win. With a FILE or inputs it explains a change that is only proposed.`,
		Example: `  inventory explain 'shop/web[0]' --requirement host --cypher
  inventory explain shop shop.yaml -i webs=40`,
		Args: cobra.RangeArgs(1, 2),
	}
	proposal := a.addProposalFlags(cmd)
	requirement := cmd.Flags().String("requirement", "", "only the requirement with this `NAME`")
	cypher := cmd.Flags().Bool("cypher", false, "also show the query that finds the candidates")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variables, _, err := proposal.variables(cmd.Context(), args)
		if err != nil {
			return err
		}
		if address, err := topology.ParseAddress(args[0]); err == nil {
			variables["service"], variables["address"] = address.Service, args[0]
		}
		variables["requirement"] = optional(*requirement)
		return a.explain(cmd.Context(), variables, *cypher)
	}
	return cmd
}

func (a *app) explain(ctx context.Context, variables client.Variables, withCypher bool) error {
	explanations, err := ask[[]explanation](ctx, a, explainQuery, variables)
	if err != nil {
		return err
	}
	return show(a, explanations, func(s screen) {
		for i, e := range explanations {
			if i > 0 {
				s.line()
			}
			e.draw(s, withCypher)
		}
		if len(explanations) == 0 {
			fmt.Fprintln(a.stderr, "There is no requirement to match.")
		}
	})
}
