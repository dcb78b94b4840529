package cli

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter
var starter embed.FS

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter template",
		Example: `  inventory init hello
  inventory deploy hello hello/service.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := cmp.Or(strings.Join(args, ""), ".")
			written := []string{filepath.Join(dir, "service.yaml"), filepath.Join(dir, "greeter.sh")}
			for _, path := range written {
				if _, err := os.Lstat(path); err == nil {
					return fmt.Errorf("%s exists already; nothing was written", path)
				}
			}
			files, err := fs.Sub(starter, "starter")
			if err == nil {
				err = os.CopyFS(dir, files)
			}
			if err != nil {
				return err
			}
			return show(a, written, func(s screen) {
				s.linef("Wrote %s.\nTo deploy it: inventory deploy hello %s", strings.Join(written, " and "), written[0])
			})
		},
	}
}
