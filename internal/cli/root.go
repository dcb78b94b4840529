// Package cli is the command line. It alone wires the other packages together. Every command but
// validate, serve, init, backup and restore is a client of the GraphQL API.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/topology"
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

	url, environment string
	client           *client.Client // made by connect
}

// usageError is a mistake in the command line that a command finds itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command that has already said why it failed.
var errReported = errors.New("the failure has been reported")

var errInterrupted = errors.New("interrupted")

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
		fmt.Fprintf(a.stderr, "error: %v\n\nUsage: %s\nSee '%s --help'.\n", strings.TrimSpace(err.Error()), cmd.UseLine(), cmd.CommandPath())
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

// report says why a command failed: on standard error, and for --json also as the result, in the
// form of GraphQL's errors.
func (a *app) report(err error) {
	if errors.Is(err, context.Canceled) {
		err = errInterrupted
	}
	a.printError(err)
	if !a.json {
		return
	}
	answer := client.Errors{{Message: err.Error()}}
	if diagnostics := (ingest.Diagnostics{}); errors.As(err, &diagnostics) {
		answer[0].Extensions.Code = string(topology.Invalid)
		answer[0].Extensions.Diagnostics, _ = json.Marshal(diagnostics)
	}
	errors.As(err, &answer)
	_ = a.printJSON(client.Response{Errors: answer}) // standard error has it too
}

func (a *app) printError(err error) {
	// Diagnostics say "error:" themselves, after their place.
	if first, _, _ := strings.Cut(err.Error(), "\n"); strings.HasPrefix(first, "error: ") || strings.Contains(first, ": error: ") {
		screenOf(a.stderr).linef("%v", err)
		return
	}
	screenOf(a.stderr).line(span{"error: ", red}, span{text: err.Error()})
}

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
	root.PersistentFlags().StringVar(&a.url, "url", "", "the server's `URL`; by default $INVENTORY_URL, or this account's own server")
	root.PersistentFlags().StringVar(&a.environment, "env", "", "the environment's `NAME`; by default $INVENTORY_ENV, or default")
	cobra.EnableCommandSorting = false
	a.addCommands(root)
	a.addCompletion(root)
	return root
}
