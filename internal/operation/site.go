package operation

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"example.com/inventory/internal/operation/remote"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// site is where a step runs. The zero site is beside the server.
type site struct {
	// agent is the address of the instance whose agent takes the step.
	agent string
	// address is a host's network address, and ssh says how to log in there.
	address string
	ssh     tosca.Values
}

// locate goes by the artifact's host, and else by the nearest host that can be reached.
func locate(call *Call) (site, error) {
	host := call.properties["host"]
	switch {
	case call.function || text(host) == "ORCHESTRATOR":
		return site{}, nil
	case host.Kind() == tosca.Map:
		if address := text(host.Fields()["address"]); address != "" {
			return siteAt(address, host.Fields()), nil
		}
		return site{}, errors.New("the artifact's host has no address")
	case !unset(host) && !unset(call.properties["ssh"]):
		return siteAt(text(host), call.properties["ssh"].Fields()), nil
	case !unset(host):
		// An address that one of the hosts has is reached as that host is.
		for _, i := range call.Hosts {
			if text(valueOf(i, topology.PublicAddress)) == text(host) || text(valueOf(i, topology.PrivateAddress)) == text(host) {
				return siteAt(text(host), valueOf(i, "ssh").Fields()), nil
			}
		}
		return siteAt(text(host), nil), nil
	}
	for _, i := range call.Hosts {
		if s, ok := siteOf(i.Address.String(), i.Holdings); ok {
			return s, nil
		}
	}
	return site{}, nil
}

// foresee is locate while planning, when an address or a way to log in may be still to come.
func foresee(impl *tosca.Implementation, hosts []*topology.Instance) (s site, decided bool) {
	if impl.Primary.Properties["host"] != nil {
		return site{}, false
	}
	for _, i := range hosts {
		if s, ok := siteOf(i.Address.String(), i.Holdings); ok {
			login := valueOf(i, "ssh")
			return s, s.address == "" || login.IsKnown() && (!login.IsAbsent() || i.State == topology.Started || i.Shape.Properties["ssh"] == nil)
		} else if topology.Reachable(i.Shape) && i.State != topology.Started {
			return site{}, false
		}
	}
	return site{}, true
}

func siteOf(instance string, h topology.Holdings) (site, bool) {
	if held(h, topology.AgentValue).IsTrue() {
		return site{agent: instance}, true
	}
	address := cmp.Or(text(held(h, topology.PublicAddress)), text(held(h, topology.PrivateAddress)))
	return siteAt(address, held(h, "ssh").Fields()), address != ""
}

func valueOf(i *topology.Instance, name string) tosca.Value { return held(i.Holdings, name) }

func held(h topology.Holdings, name string) tosca.Value {
	if v := h.Attributes[name]; !unset(v) {
		return v
	}
	return h.Properties[name]
}

func siteAt(address string, ssh tosca.Values) site {
	if address = strings.TrimSpace(address); strings.EqualFold(address, "localhost") {
		return site{}
	}
	return site{address: address, ssh: ssh}
}

// login works out how to reach a site: by what the template says, completed from a granted credential.
func (r *Runner) login(s site, grants topology.Grants, log *transcript) (*remote.Login, error) {
	l := &remote.Login{
		Address: net.JoinHostPort(strings.Trim(s.address, "[]"), cmp.Or(text(s.ssh["port"]), "22")),
		User:    text(s.ssh["user"]), Key: text(s.ssh["key"]), HostKey: text(s.ssh["host_key"]),
	}
	if _, _, err := net.SplitHostPort(s.address); err == nil {
		l.Address = s.address
	}
	credential, err := r.sshCredential(text(s.ssh["credential"]), grants)
	if err != nil {
		return nil, err
	}
	if credential != nil {
		l.User, l.KnownHosts, l.AcceptNew = cmp.Or(l.User, credential.User), credential.KnownHosts, credential.AcceptNew
		if l.Key == "" && credential.KeyFile != "" {
			key, err := os.ReadFile(credential.KeyFile)
			if err != nil {
				return nil, err
			}
			l.Key = string(key)
		}
	}
	if l.User == "" || l.Key == "" {
		return nil, fmt.Errorf("it runs on %s over SSH, and there is no user and key to log in with: give the host an ssh property, "+
			"or have an admin deploy it with --grant-credential NAME (the address localhost means beside the server)", s.address)
	}
	log.addSecrets(l.Key)
	if jump := s.ssh["jump"].Fields(); len(jump) > 0 {
		l.Jump, err = r.login(site{address: text(jump["address"]), ssh: jump}, grants, log)
	}
	return l, err
}

// sshCredential is the one named, or the first of those granted that is for SSH, or nil.
func (r *Runner) sshCredential(name string, grants topology.Grants) (*SSHCredential, error) {
	for _, granted := range grants.Credentials {
		if credential := r.settings.Credentials[granted].SSH; credential != nil && (name == "" || name == granted) {
			return credential, nil
		}
	}
	if name != "" {
		return nil, fmt.Errorf("the service has not been granted an SSH credential named %q; an admin can deploy or update it with --grant-credential %s", name, name)
	}
	return nil, nil
}
