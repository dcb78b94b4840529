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
	group("Changing services", a.deployCommand(), a.updateCommand(), a.scaleCommand(), a.addCommand(), a.removeCommand(),
		a.rollbackCommand(), a.applyCommand(), a.undeployCommand(), a.importCommand())
	group("Reading", a.getCommand(), a.describeCommand(), a.treeCommand(), a.outputsCommand(),
		a.reachCommand("impact", "List all that depends on an instance, in any service", impactQuery),
		a.reachCommand("dependencies", "List all that an instance depends on, in any service", needsQuery),
		a.pathCommand(), a.explainCommand(), a.eventsCommand(), a.historyCommand(), a.exportCommand(), a.queryCommand())
	group("Runs", a.workflowCommand(), a.callCommand(), a.notifyCommand(), a.waitCommand(), a.logsCommand(), a.cancelCommand(), a.resumeCommand())
	group("Upkeep", a.refreshCommand(), a.healCommand(),
		a.addressCommand(cordonChange, "Stop an instance from being chosen as a target"),
		a.addressCommand(uncordonChange, "Let an instance be chosen again"),
		a.addressCommand(drainChange, "Cordon an instance, and move its users elsewhere"),
		a.addressCommand(forgetChange, "Drop an instance and what it hosts, running no operation on them"),
		a.relinkCommand(), a.checkCommand())
	group("Templates", a.initCommand(), a.validateCommand(), a.templateCommand())
	group("Access", a.tokenCommand(), a.grantCommand(), a.webhookCommand(), a.keyCommand())
	group("Servers", a.serveCommand(), a.agentCommand(), a.backupCommand(), a.restoreCommand())
	root.AddCommand(a.versionCommand())
}
