// Command withdb starts one Neo4j, runs a command with NEO4J_URI,
// NEO4J_USERNAME and NEO4J_PASSWORD set, and removes the database again.
//
//	go run ./internal/localdb/withdb go test ./...
//	go run ./internal/localdb/withdb -docker go test ./...
//
// Without -docker, a NEO4J_URI that is already set is used as it is.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"example.com/inventory/internal/localdb/dbtest"
)

func main() {
	docker := flag.Bool("docker", false, "run Neo4j in a container")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: withdb [-docker] COMMAND [ARGUMENT]...")
		os.Exit(2)
	}
	var exit *exec.ExitError
	if err := run(*docker, flag.Args()); errors.As(err, &exit) && exit.ExitCode() > 0 {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "withdb:", err)
		os.Exit(1)
	}
}

func run(docker bool, command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	open := dbtest.Open
	if docker {
		open = openContainer
	}
	access, release, err := open(ctx)
	if err != nil {
		return fmt.Errorf("starting Neo4j: %s", err.Error())
	}
	defer release()

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "NEO4J_URI="+access.URI, "NEO4J_USERNAME="+access.Username, "NEO4J_PASSWORD="+access.Password)
	return cmd.Run()
}
