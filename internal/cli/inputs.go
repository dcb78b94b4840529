package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/ingest"
)

// pairs reads the values of a flag that takes NAME=VALUE; the last value of a name wins. A mistake is
// not quoted, since it may be a secret.
func pairs(flag string, given []string) (map[string]string, error) {
	read := make(map[string]string, len(given))
	for i, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usagef("%s takes NAME=VALUE, and number %d has no name and equals sign", flag, i+1)
		}
		if !utf8.ValidString(pair) {
			return nil, usagef("%s %q is not UTF-8 text", flag, name)
		}
		read[name] = value
	}
	return read, nil
}

// textInput is the API's TextInput.
type textInput struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

func textInputs(flag string, given []string) ([]textInput, error) {
	texts, err := pairs(flag, given)
	var inputs []textInput
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		inputs = append(inputs, textInput{name, texts[name]})
	}
	return inputs, err
}

// inputParameters are the parameters that inputFlags fill.
const inputParameters = `inputTexts: [TextInput!], inputFile: FileInput`

type inputFlags struct {
	app   *app
	texts []string
	file  string
}

func (a *app) addInputFlags(cmd *cobra.Command) *inputFlags {
	f := &inputFlags{app: a}
	cmd.Flags().StringArrayVarP(&f.texts, "input", "i", nil, "set an input: `NAME=VALUE`, with lists and maps as YAML or JSON")
	cmd.Flags().StringVar(&f.file, "inputs", "", "read inputs from a YAML or JSON `FILE`, or - for standard input")
	return f
}

// with adds the inputs to a mutation's variables.
func (f *inputFlags) with(variables client.Variables) (client.Variables, error) {
	texts, err := textInputs("-i", f.texts)
	if err != nil {
		return nil, err
	}
	variables["inputTexts"] = texts
	if f.file != "" {
		content, err := f.app.readFile(f.file)
		if err != nil {
			return nil, err
		}
		variables["inputFile"] = newFileInput(f.file, content)
	}
	return variables, nil
}

// readFile reads a file that holds one document, or standard input for "-".
func (a *app) readFile(path string) ([]byte, error) {
	source := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, ingest.MaxFileSize+1))
	if len(content) > ingest.MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", path, ingest.MaxFileSize>>20)
	}
	return content, err
}
