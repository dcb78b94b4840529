// Command inventory is a TOSCA orchestrator: its server, its client and its agent.
package main

import (
	"os"

	"example.com/inventory/internal/cli"
)

func main() { os.Exit(cli.Main()) }
