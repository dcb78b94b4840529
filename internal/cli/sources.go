package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/ingest"
)

// sourceFlags are the flags of every command that reads a TOSCA file.
type sourceFlags struct {
	profiles, maps []string
	root           string
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	s := &sourceFlags{}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.profiles, "profiles", nil, "look in `DIR` for profiles, and for imports that are not beside their importer")
	flags.StringArrayVar(&s.maps, "map", nil, "read a URL prefix from a folder: `URL_PREFIX=DIR`")
	flags.StringVar(&s.root, "root", "", "allow artifacts from `DIR` too, beyond the folders of the file and its imports")
	return s
}

func (s *sourceFlags) options() (ingest.Options, error) {
	options := ingest.Options{Profiles: s.profiles, Root: s.root, Maps: map[string]string{}}
	for _, pair := range s.maps {
		prefix, folder, ok := strings.Cut(pair, "=")
		if !ok || prefix == "" || folder == "" {
			return options, usagef("--map takes URL_PREFIX=DIR, not %q", pair)
		}
		options.Maps[prefix] = folder
	}
	return options, nil
}
