package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/inventory/internal/client"
	"example.com/inventory/internal/topology"
)

const (
	serviceNamesQuery client.Document = `query($prefix: String) { result: services(namePrefix: $prefix, first: 200) { nodes { name } } }`
	addressesQuery    client.Document = `query($where: InstanceFilter) { result: instances(where: $where, first: 200) { nodes { address } } }`
	servicePartsQuery client.Document = `query($name: String!) { result: service(name: $name) { nodes { name }
		template { workflows { name } nodes { name operations notifications requirements { name } } } } }`

	completionTimeout = 2 * time.Second
)

// addCompletion completes each command's arguments by the placeholders in its usage line.
func (a *app) addCompletion(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		a.addCompletion(child)
	}
	if cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		placeholders := strings.Fields(cmd.Use)[1:]
		if len(args) >= len(placeholders) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		placeholder := strings.Trim(placeholders[len(args)], "[]")
		if strings.Contains(placeholder, "FILE") || strings.Contains(placeholder, "DIR") {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names := slices.DeleteFunc(a.candidates(ctx, placeholder, args, typed), func(name string) bool { return !strings.HasPrefix(name, typed) })
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

type nameOnly struct{ Name string }

func namesOf(items []nameOnly) (names []string) {
	for _, item := range items {
		names = append(names, item.Name)
	}
	return names
}

// candidates are none when the server cannot be asked: a completion has nowhere to show an error.
func (a *app) candidates(ctx context.Context, placeholder string, args []string, typed string) []string {
	switch {
	case strings.HasPrefix(placeholder, "SERVICE") && !isAddress(typed):
		services, _ := ask[page[nameOnly]](ctx, a, serviceNamesQuery, client.Variables{"prefix": typed})
		return namesOf(services.Nodes)
	case strings.Contains(placeholder, "ADDRESS"):
		where := instanceFilter{Search: typed}
		if len(args) > 0 && !isAddress(args[0]) {
			where.Service = args[0]
		}
		instances, _ := ask[page[addressed]](ctx, a, addressesQuery, client.Variables{"where": where})
		addresses := make([]string, len(instances.Nodes))
		for i, instance := range instances.Nodes {
			addresses[i] = instance.Address
		}
		return addresses
	case placeholder == "TEMPLATE":
		templates, _ := list[nameOnly](ctx, a, templatesQuery, client.Variables{"services": false}, pageSize)
		return slices.Sorted(slices.Values(namesOf(templates)))
	case len(args) == 1:
		return a.serviceParts(ctx, placeholder, args[0])
	}
	return nil
}

// serviceParts are names from within a service, or from the node of an instance.
func (a *app) serviceParts(ctx context.Context, placeholder, owner string) (names []string) {
	address, err := topology.ParseAddress(owner)
	if err == nil {
		owner = address.Service
	}
	service, _ := ask[struct {
		Nodes    []nameOnly
		Template struct {
			Workflows []nameOnly
			Nodes     []struct {
				Name                      string
				Operations, Notifications []string
				Requirements              []nameOnly
			}
		}
	}](ctx, a, servicePartsQuery, client.Variables{"name": owner})
	parts := map[string][]string{"NODE": namesOf(service.Nodes), "WORKFLOW": namesOf(service.Template.Workflows)}
	for _, node := range service.Template.Nodes {
		if node.Name == string(address.Path) {
			parts["INTERFACE.OPERATION"], parts["INTERFACE.NOTIFICATION"] = node.Operations, node.Notifications
			parts["REQUIREMENT"] = namesOf(node.Requirements)
		}
	}
	return parts[placeholder]
}
