package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/localdb"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/operation/place"
	"example.com/inventory/internal/topology"
)

const (
	takeStepMutation   client.Document = `mutation($address: String!) { result: takeStep(address: $address) { id order } }`
	reportStepMutation client.Document = `mutation($address: String!, $id: ID!, $report: String!) { result: reportStep(address: $address, id: $id, report: $report) }`
)

func (a *app) agentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent ADDRESS",
		Short: "Run the steps of a host that can only dial out",
		Long: `Run the steps of the instance at ADDRESS, whose node has "agent: true", and of all that it hosts.
They run on this machine, as this account, with no sandbox.`,
		Example: `  inventory token create edge --role agent --scope 'shop/edge[0]'
  INVENTORY_URL=https://inventory.example.com INVENTORY_TOKEN=... inventory agent 'shop/edge[0]'`,
		Args: cobra.ExactArgs(1),
	}
	work := cmd.Flags().String("work", "", "keep work folders and artifacts in this `FOLDER` (default: one for the address, beside the default data folder)")
	urls := cmd.Flags().StringArray("server", nil, "ask the server at this `URL`; name each server that shares the database (default: INVENTORY_URL)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		address, err := topology.ParseAddress(args[0])
		if err != nil {
			return usageError{err}
		}
		servers, err := a.agentServers(*urls, address)
		if err != nil {
			return err
		}
		dir := cmp.Or(*work, filepath.Join(defaultDataDir()+"-agent", place.FolderName(cmp.Or(a.chosenEnvironment(), "default")), agentFolder(address)))
		unlock, err := localdb.Lock(dir)
		if errors.Is(err, localdb.ErrInUse) {
			return fmt.Errorf("another agent works in %s: stop it, or choose another folder with --work", dir)
		} else if err != nil {
			return fmt.Errorf("the agent cannot work in %s; choose another folder with --work: %w", dir, errors.Unwrap(err))
		}
		defer unlock()
		log := slog.New(slog.NewTextHandler(a.stderr, nil))
		if a.json {
			log = slog.New(slog.NewJSONHandler(a.stderr, nil))
		}
		log.Info("waiting for steps", "instance", address.String(), "work", dir)
		return (&operation.Agent{Dir: dir, ParseYAML: ingest.ParseValue, Log: log}).Serve(cmd.Context(), servers...)
	}
	return cmd
}

// agentFolder is a name such as shop.edge.0, since scripts are seldom ready for brackets in their paths.
func agentFolder(address topology.Address) string {
	return place.FolderName(strings.NewReplacer("/", ".", "[", ".", "]", "").Replace(address.String()))
}

func (a *app) agentServers(urls []string, address topology.Address) (servers []operation.AgentServer, err error) {
	if len(urls) == 0 {
		urls = []string{""}
	}
	for _, url := range urls {
		c, err := a.clientOf(url)
		if err != nil {
			return nil, err
		}
		servers = append(servers, agentServer{c, address.String()})
	}
	return servers, nil
}

// agentServer is operation.AgentServer through the API. JSON carries bytes as Base64, as the API wants.
type agentServer struct {
	client  *client.Client
	address string
}

// takeTimeout gives up a request whose connection has silently died. It leaves time for large artifacts.
const takeTimeout = 2 * time.Minute

func (s agentServer) Take(ctx context.Context) (*operation.Assignment, error) {
	ctx, cancel := context.WithTimeout(ctx, takeTimeout)
	defer cancel()
	data, err := client.Do[result[*operation.Assignment]](ctx, s.client, takeStepMutation, client.Variables{"address": s.address})
	return data.Result, markRefusal(err)
}

func (s agentServer) Report(ctx context.Context, id string, report []byte) (operation.Verdict, error) {
	data, err := client.Do[result[operation.Verdict]](ctx, s.client, reportStepMutation, client.Variables{"address": s.address, "id": id, "report": report})
	return data.Result, markRefusal(err)
}

func markRefusal(err error) error {
	if client.HasCode(err, "UNAUTHENTICATED", "FORBIDDEN") {
		return fmt.Errorf("%w: %w", operation.ErrAgentRefused, err)
	}
	return err
}
