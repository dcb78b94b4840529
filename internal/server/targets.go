package server

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// targetGroup is an entry of Prometheus's HTTP service discovery.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

const (
	labelPrefix    = "__meta_inventory_"
	targetsPerRead = 1000
	// hostLevels is how far down a stack of hosts an address is looked for.
	hostLevels = 4
)

// discovery is one request for targets.
type discovery struct {
	environment string
	// addressNames are the values that may hold an instance's address, the first that it has being taken.
	addressNames []string
	// port is a number, the name of a value that holds one, or empty.
	port string
}

// serveTargets lists the started instances that have an address, their own or a host's.
func (s *Server) serveTargets(w http.ResponseWriter, r *http.Request, c *caller) error {
	query, env := r.URL.Query(), s.Resolver.Store.Env(c.environment)
	d := discovery{c.environment, query["address"], query.Get("port")}
	if d.addressNames == nil {
		d.addressNames = []string{"private_address", "public_address", "address", "ip_address"}
	}
	listing := store.Listing{Limit: targetsPerRead, Look: store.Look{Parts: targetParts}, Filter: &store.Filter{
		State: new(topology.Started), Service: parameter(query, "service"), Node: parameter(query, "node"), Type: parameter(query, "type"),
	}}
	groups := []targetGroup{}
	for {
		pages, err := env.List(r.Context(), listing)
		if err != nil {
			return err
		}
		stacks, err := env.Stacks(r.Context(), pages[0], listing.Look, hostLevels)
		if err != nil {
			return err
		}
		for _, stack := range stacks {
			if target := d.target(stack); target != "" {
				groups = append(groups, targetGroup{[]string{target}, d.labels(stack[0])})
			}
		}
		if len(pages[0]) < targetsPerRead {
			w.Header().Set("Content-Type", plainJSON)
			_ = json.NewEncoder(w).Encode(groups) // the client has gone
			return nil
		}
		listing.After = pages[0][targetsPerRead-1].Cursor()
	}
}

const targetParts = store.PartShape | store.PartFlags | store.PartProperties | store.PartAttributes | store.PartCapabilities

func parameter(query url.Values, name string) *string {
	if !query.Has(name) {
		return nil
	}
	return new(query.Get(name))
}

// textOf is a simple value that is no secret, by its name or as capability.name, or else empty.
func textOf(i *topology.Instance, name string) string {
	at := topology.Place{Instance: i}
	if capability, property, dotted := strings.Cut(name, "."); dotted && i.Capabilities[capability] != nil {
		at.Capability, name = capability, property
	}
	value := at.Stored(tosca.ReadAttribute, name)
	if kind := value.Kind(); value.IsSecret() || kind == tosca.Absent || kind == tosca.Null || kind == tosca.List || kind == tosca.Map {
		return ""
	}
	return value.Reveal()
}

// target takes an instance and its hosts. It is empty if there is no address, or no port where one is asked for.
func (d discovery) target(stack []*topology.Instance) (host string) {
	for _, i := range stack {
		for _, name := range d.addressNames {
			host = cmp.Or(host, textOf(i, name))
		}
	}
	port := d.port
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && port != "" {
		if port = textOf(stack[0], port); port == "" {
			return ""
		}
	}
	if host == "" || port == "" {
		return host
	}
	return net.JoinHostPort(host, port)
}

func (d discovery) labels(i *topology.Instance) map[string]string {
	labels := map[string]string{
		labelPrefix + "environment": d.environment, labelPrefix + "address": i.Address.String(), labelPrefix + "service": i.Address.Service,
		labelPrefix + "node": i.Address.Path.Name(), labelPrefix + "index": strconv.Itoa(i.Address.Index), labelPrefix + "type": i.Shape.Name(),
		labelPrefix + "healthy": strconv.FormatBool(!i.Flags.Has(topology.Unhealthy)),
	}
	for _, values := range []tosca.Values{i.Properties, i.Attributes} {
		for name := range values {
			if text := textOf(i, name); text != "" {
				labels[labelPrefix+"value_"+strings.Map(labelRune, name)] = text
			}
		}
	}
	return labels
}

func labelRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '_'
}
