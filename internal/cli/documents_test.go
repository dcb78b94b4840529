package cli

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	schemaast "github.com/vektah/gqlparser/v2/ast"
)

// operations returns the text of each constant of this package that is a document or a signature.
func operations(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("*.go")
	positions, kinds := token.NewFileSet(), map[string]string{}
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
		ast.Inspect(file, func(node ast.Node) bool {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Type != nil && len(spec.Values) == 1 {
				if kind := types.ExprString(spec.Type); kind == "client.Document" || kind == "signature" {
					kinds[spec.Names[0].Name], spec.Type = kind, nil
				}
			}
			return true
		})
	}
	// With no importer most of the package fails to check, but its constants are still worked out.
	checked, _ := (&types.Config{Error: func(error) {}, IgnoreFuncBodies: true}).Check("cli", positions, files, nil)
	texts := map[string]string{}
	for name, kind := range kinds {
		texts[name] = constant.StringVal(checked.Scope().Lookup(name).(*types.Const).Val())
		if kind == "signature" {
			texts[name] = string(signature(texts[name]).document())
		}
	}
	return texts
}

func TestOperationsFitTheSchemaAndReachEveryMutation(t *testing.T) {
	paths, _ := filepath.Glob("../../graph/*.graphqls")
	var sources []*schemaast.Source
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, &schemaast.Source{Name: path, Input: string(text)})
	}
	schema := gqlparser.MustLoadSchema(sources...)
	var all strings.Builder
	for name, text := range operations(t) {
		if _, problems := gqlparser.LoadQueryWithRules(schema, text, nil); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
		all.WriteString(text)
	}
	for _, field := range schema.Mutation.Fields {
		forAgents := field.Name == "takeStep" || field.Name == "reportStep"
		if !forAgents && !strings.Contains(all.String(), "result: "+field.Name) {
			t.Errorf("no command sends the mutation %s", field.Name)
		}
	}
}
