package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"example.com/inventory/internal/client"
)

// connect returns the client of the server that the flags, the environment or this account name.
func (a *app) connect() (c *client.Client, err error) {
	if a.client == nil {
		a.client, err = a.clientOf("")
	}
	return a.client, err
}

// clientOf makes a client of the server at a URL, or of the default server if that is empty.
func (a *app) clientOf(address string) (*client.Client, error) {
	config, err := chooseServer(cmp.Or(address, a.url, os.Getenv("INVENTORY_URL")), strings.TrimSpace(os.Getenv("INVENTORY_TOKEN")))
	if err != nil {
		return nil, err
	}
	config.Environment = a.chosenEnvironment()
	return client.New(config), nil
}

// chosenEnvironment is empty for the default.
func (a *app) chosenEnvironment() string { return cmp.Or(a.environment, os.Getenv("INVENTORY_ENV")) }

// chooseServer only ever pairs a local server's token with that server's own URL.
func chooseServer(address, token string) (client.Config, error) {
	if address == "" {
		server, err := defaultServer(localServers(), token)
		return client.Config{URL: server.URL, Token: cmp.Or(token, server.Token), Direct: true}, err
	}
	address = strings.TrimSuffix(strings.TrimRight(address, "/"), "/graphql")
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return client.Config{}, fmt.Errorf("the server's URL must be like http://%s, not %q", defaultListen, address)
	}
	if token == "" {
		numeric := strings.Replace(address, "://localhost:", "://127.0.0.1:", 1)
		for _, server := range localServers() {
			if server.URL == address || server.URL == numeric {
				return client.Config{URL: server.URL, Token: server.Token, Direct: true}, nil
			}
		}
	}
	return client.Config{URL: address, Token: token}, nil
}

func defaultServer(running []localServer, token string) (localServer, error) {
	usual := slices.IndexFunc(running, func(s localServer) bool { return strings.HasSuffix(s.URL, "://"+defaultListen) })
	switch {
	case len(running) == 1:
		return running[0], nil
	case usual >= 0:
		return running[usual], nil
	case len(running) == 0 && token != "":
		return localServer{URL: "http://" + defaultListen}, nil
	case len(running) == 0:
		return localServer{}, errors.New("this account runs no server here, or it is still starting; start one with `inventory serve`, or set INVENTORY_URL and INVENTORY_TOKEN")
	}
	urls := make([]string, len(running))
	for i, server := range running {
		urls[i] = server.URL
	}
	return localServer{}, fmt.Errorf("this account runs several servers; set INVENTORY_URL to one of %s", strings.Join(urls, ", "))
}
