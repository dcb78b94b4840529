package cli

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
)

const viewerQuery client.Document = `{ result: viewer { name role environment version } }`

// release is set by the linker.
var release string

// version is the release, or else what `go install` recorded.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

type viewer struct {
	Name        string `json:"name"`
	Role        string `json:"role"`
	Environment string `json:"environment"`
	Version     string `json:"version"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show the version of this program, and of the server if one answers",
		Example: `  inventory version --json`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
			defer cancel()
			server, _ := ask[*viewer](ctx, a, viewerQuery, nil)
			versions := struct {
				Version  string  `json:"version"`
				Platform string  `json:"platform"`
				Server   *viewer `json:"server"`
			}{version(), runtime.GOOS + "/" + runtime.GOARCH, server}
			return show(a, versions, func(s screen) {
				s.linef("inventory %s %s", versions.Version, versions.Platform)
				if server != nil {
					s.linef("server %s, environment %s, as %s (%s)", server.Version, server.Environment, server.Name, server.Role)
				}
			})
		},
	}
}
