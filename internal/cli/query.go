package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"example.com/inventory/internal/client"
)

func (a *app) queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query 'GRAPHQL'",
		Short: "Send a GraphQL operation, and print the answer as JSON",
		Long: `Send a GraphQL operation, and print the answer as JSON. With - it is read from standard input.
A subscription prints a line for each item.`,
		Example: `  inventory query '{ services { nodes { name state } } }'
  inventory query 'query($a: String!) { instance(address: $a) { state } }' --var 'a=shop/web[0]'`,
		Args: cobra.ExactArgs(1),
	}
	texts := cmd.Flags().StringArray("var", nil, "set a variable to a string: `NAME=VALUE`")
	typed := cmd.Flags().String("variables", "{}", "set variables from a `JSON` object")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variables, err := queryVariables(*typed, *texts)
		if err != nil {
			return err
		}
		document := []byte(args[0])
		if args[0] == "-" {
			if document, err = a.readFile("-"); err != nil {
				return err
			}
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		if subscribes(string(document)) {
			return untilInterrupted(c.Subscribe(cmd.Context(), client.Document(document), variables, func(response *client.Response) error {
				return a.answered(response, json.NewEncoder(a.stdout).Encode(response))
			}))
		}
		response, err := c.Send(cmd.Context(), client.Document(document), variables)
		if err != nil {
			return err
		}
		return a.answered(response, a.printJSON(response))
	}
	return cmd
}

// subscribes reports whether a document is a subscription. What is wrong with one, the server says.
func subscribes(document string) bool {
	parsed, err := parser.ParseQuery(&ast.Source{Input: document})
	return err == nil && len(parsed.Operations) == 1 && parsed.Operations[0].Operation == ast.Subscription
}

// answered ends a command that has printed a response.
func (a *app) answered(response *client.Response, printing error) error {
	if printing != nil || len(response.Errors) == 0 {
		return printing
	}
	a.printError(response.Errors)
	return errReported
}

func queryVariables(typed string, texts []string) (client.Variables, error) {
	var given values
	if err := json.Unmarshal([]byte(typed), &given); err != nil {
		return nil, usagef("--variables takes a JSON object: %v", err)
	}
	variables := client.Variables{}
	for name, value := range given {
		variables[name] = value
	}
	named, err := pairs("--var", texts)
	for name, text := range named {
		variables[name] = text
	}
	return variables, err
}
