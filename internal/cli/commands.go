package cli

import "github.com/spf13/cobra"

// addCommands lists the commands, in the groups and the order that help shows.
func (a *app) addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Templates", a.validateCommand())

	group("Servers")

	group("Agents")

	group("Backups", a.backupCommand(), a.restoreCommand())
}
