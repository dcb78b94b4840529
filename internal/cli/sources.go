package cli

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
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

// fileInput is the API's FileInput.
type fileInput struct {
	Path   string  `json:"path"`
	Text   *string `json:"text,omitempty"`
	Base64 []byte  `json:"base64,omitempty"`
}

func newFileInput(path string, content []byte) fileInput {
	if utf8.Valid(content) {
		return fileInput{Path: path, Text: new(string(content))}
	}
	return fileInput{Path: path, Base64: content}
}

// attach sets the variables $entry and $files to a template with all that it needs, and returns
// what was doubtful in it.
func (s *sourceFlags) attach(ctx context.Context, path string, variables client.Variables) (warnings []string, err error) {
	options, err := s.options()
	if err != nil {
		return nil, err
	}
	bundle, diagnostics := ingest.Gather(ctx, path, options)
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	files := make([]fileInput, 0, len(bundle.Files))
	for name, content := range bundle.Files {
		files = append(files, newFileInput(name, content))
	}
	variables["entry"], variables["files"] = bundle.Entry, files
	for _, diagnostic := range diagnostics {
		warnings = append(warnings, diagnostic.String())
	}
	return warnings, nil
}

// mergeWarnings drops the server's warnings that the client has found too.
func mergeWarnings(own, server []string) []string {
	merged := append([]string{}, own...)
	for _, warning := range server {
		if !slices.Contains(own, warning) {
			merged = append(merged, warning)
		}
	}
	return merged
}
