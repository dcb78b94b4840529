// Package cli is the command line. It alone wires the other packages together. Every command but
// validate, serve, agent, init, backup and restore is a client of the GraphQL API.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// app is what commands share: the streams and the flags that all of them take.
type app struct {
	stdin  io.Reader
	stdout io.Writer // results
	stderr io.Writer // progress and errors
	json   bool
}

// usageError is a mistake in the command line that a command finds itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command that has already said why it failed.
var errReported = errors.New("the failure has been reported")

// Main runs the process's command line and returns its exit status. The first SIGINT or SIGTERM
// ends the command's context; a second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.execute(ctx, os.Args[1:])
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	// Whatever cobra refuses before a command's own code begins is wrong usage.
	begun := false
	noteBeginning(root, &begun)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errReported):
		return exitFailed
	case !begun || errors.As(err, &usageError{}):
		fmt.Fprintf(a.stderr, "error: %v\n\nUsage: %s\nSee '%s --help'.\n", err, cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	a.report(err)
	return exitFailed
}

func noteBeginning(cmd *cobra.Command, begun *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*begun = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteBeginning(child, begun)
	}
}

func (a *app) report(err error) { fmt.Fprintln(a.stderr, "error:", err) }

// printJSON writes a result for --json.
func (a *app) printJSON(result any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "inventory",
		Short:         "A TOSCA orchestrator whose memory is a live graph",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	a.addCommands(root)
	return root
}
