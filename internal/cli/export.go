package cli

import (
	"bufio"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/export"
)

func (a *app) exportCommand() *cobra.Command {
	var addressKey, host string
	ansible := a.exportAs("ansible", "An Ansible dynamic inventory of the instances that have an address", true, func(w io.Writer, t *export.Topology) error {
		return export.Ansible(w, t, addressKey, host)
	})
	ansible.Example = `  printf '#!/bin/sh\nexec inventory export ansible "$@"\n' >live.sh && chmod +x live.sh
  ansible-playbook -i live.sh site.yaml`
	ansible.Flags().Bool("list", false, "print all groups and hosts, which is the default")
	ansible.Flags().StringVar(&host, "host", "", "print only the variables of the host with this `NAME`")
	ansible.Flags().StringVar(&addressKey, "address", "", "take a host's address from the value with this `NAME`; by default public_address or private_address")
	return parent("export", "Write a topology as JSON, CSV, DOT, Mermaid or an Ansible inventory",
		a.exportAs("json", "Instances and relationships with all their values", true, export.JSON),
		a.exportAs("csv", "A row for each instance, safe to open in a spreadsheet", true, export.CSV),
		a.exportAs("dot", "A graph for Graphviz", false, export.DOT),
		a.exportAs("mermaid", "A Mermaid flowchart", false, export.Mermaid),
		ansible)
}

func (a *app) exportAs(format, short string, withValues bool, write func(io.Writer, *export.Topology) error) *cobra.Command {
	cmd := &cobra.Command{
		Use:     format + " [SERVICE]",
		Short:   short,
		Example: "  inventory export " + format + " shop",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := addTopologyFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topology, err := a.readTopology(cmd.Context(), flags, strings.Join(args, ""), withValues)
		if err != nil {
			return err
		}
		if a.json && format != "json" && format != "ansible" {
			var text strings.Builder
			if err := write(&text, topology); err != nil {
				return err
			}
			return a.printJSON(map[string]string{format: text.String()})
		}
		buffer := bufio.NewWriter(a.stdout)
		if err := write(buffer, topology); err != nil {
			return err
		}
		return buffer.Flush()
	}
	return cmd
}
