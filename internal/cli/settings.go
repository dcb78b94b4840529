package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/tosca"
)

const configFlag = "config"

// takeSettings lets each of a command's own flags also come from the environment, as INVENTORY_ and its
// name in capitals, or from a YAML file, by its name. A flag wins over the environment, and that over
// the file. The file is the server's, so other commands pass over the names that only serve has.
func takeSettings(cmd *cobra.Command, strict bool) {
	file := cmd.Flags().String(configFlag, "", "read settings from this YAML `file`, whose keys are the names of flags")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		flags := cmd.LocalNonPersistentFlags()
		settings, err := readSettings(cmp.Or(*file, os.Getenv(variableOf(configFlag))))
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if strict && (flags.Lookup(name) == nil || name == configFlag) {
				return fmt.Errorf("the settings file has %q, which is not a flag of serve", name)
			}
		}
		flags.VisitAll(func(flag *pflag.Flag) { err = cmp.Or(err, settle(flag, settings[flag.Name])) })
		return err
	}
}

func variableOf(flag string) string {
	return "INVENTORY_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func readSettings(path string) (tosca.Values, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	settings, err := ingest.ParseValue(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if kind := settings.Kind(); kind != tosca.Map && kind != tosca.Null {
		return nil, fmt.Errorf("%s must map the names of flags to their values", path)
	}
	return settings.Fields(), nil
}

// settle gives a flag that was not on the command line its value from elsewhere.
func settle(flag *pflag.Flag, inFile tosca.Value) error {
	_, repeats := flag.Value.(pflag.SliceValue)
	var texts []string
	source := variableOf(flag.Name)
	switch variable := os.Getenv(source); {
	case flag.Changed || flag.Name == "help":
	case variable != "" && repeats:
		texts = strings.Split(variable, ";")
	case variable != "":
		texts = []string{variable}
	case inFile.Kind() == tosca.Absent || inFile.Kind() == tosca.Null:
	case inFile.Kind() == tosca.Map || inFile.Kind() == tosca.List && !repeats:
		return fmt.Errorf("the setting %s takes one value", flag.Name)
	default:
		entries := []tosca.Value{inFile}
		if inFile.Kind() == tosca.List {
			entries = inFile.Entries()
		}
		for _, entry := range entries {
			texts = append(texts, entry.Reveal())
		}
		source = "the setting " + flag.Name
	}
	for _, text := range texts {
		if err := flag.Value.Set(text); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return nil
}

// byteSize is a flag such as "64 MiB".
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return fmt.Sprintf("%dMiB", *b>>20) }

func (b *byteSize) Set(text string) error {
	size, err := tosca.LooseBuiltin("scalar-unit.size").Parse(text)
	bytes, _ := size.Number()
	if *b = byteSize(bytes); err != nil || bytes < 1 {
		return fmt.Errorf("%q is not a size such as 64MiB", text)
	}
	return nil
}
