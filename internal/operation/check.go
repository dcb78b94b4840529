package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// Check says, before anything runs, why an implementation could not: nothing runs its kind of file,
// or the sandbox, a tool or a grant is missing. Hosts are as in a Call, with what is known of them so
// far. What another machine has installed cannot be known from here.
func (r *Runner) Check(impl *tosca.Implementation, grants topology.Grants, hosts []*topology.Instance) error {
	if err := r.check(impl, grants, hosts); err != nil {
		return fmt.Errorf("%s: %w", impl.Primary.Path, err)
	}
	return nil
}

func (r *Runner) check(impl *tosca.Implementation, grants topology.Grants, hosts []*topology.Instance) error {
	kind, tool, err := r.kindOf(impl.Primary)
	if err != nil {
		return err
	}
	for _, name := range grants.Credentials {
		if !r.HasCredential(name) {
			return unknownCredential(name)
		}
	}
	source := impl.Primary.Files[impl.Primary.Path]
	if kind == httpKind {
		if _, err := readExchange(source, r.config.ParseYAML); err != nil {
			return err
		}
	}
	if kind == configurationKind {
		return nil
	}
	where, decided := foresee(impl, hosts)
	if decided && where.address != "" {
		if _, err := r.login(where, grants, &transcript{}); err != nil {
			return err
		}
		if kind == playbookKind && !grants.Network && !r.policy.Unconfined {
			return errNoNetwork
		}
	}
	if where.agent != "" || (!decided || where.address != "") && kind != playbookKind {
		return nil
	}
	if err := r.checkLocal(kind, grants); err != nil {
		return err
	}
	programs := programsFor(kind, tool, impl.Primary.Path, source)
	if len(programs) == 0 || slices.ContainsFunc(programs, r.has) {
		return nil
	}
	return fmt.Errorf("it needs %s, which is not installed where the server's operations can use it: install it and restart the server",
		strings.Join(programs, " or "))
}

// programsFor lists programs of which the artifact needs one.
func programsFor(k kind, tool Tool, name string, source []byte) []string {
	switch k {
	case scriptKind:
		return []string{interpreterOf(name, source).program()}
	case playbookKind:
		return []string{ansiblePlaybook}
	case moduleKind:
		return []string{"tofu", "terraform"}
	case manifestKind:
		return []string{kubectl}
	case toolKind:
		return tool.Command[:1]
	default:
		return nil
	}
}

func (r *Runner) has(program string) bool {
	return r.remember(program, func() bool { return r.policy.Has(program) })
}

func (r *Runner) remember(key string, look func() bool) bool {
	r.foundMu.Lock()
	defer r.foundMu.Unlock()
	if !r.found[key] && look() {
		r.found[key] = true
	}
	return r.found[key]
}

func (r *Runner) checkSandbox(network bool) (err error) {
	if r.policy.Unconfined || r.remember(fmt.Sprint("\x00sandbox ", network), func() bool { err = r.local.Probe(network); return err == nil }) {
		return nil
	}
	return fmt.Errorf("it would run beside the server, and this machine gives no sandbox (%w): allow user namespaces, "+
		"or start the server with --no-sandbox to let operations run with the server's own rights", err)
}

var errNoNetwork = errors.New("it needs the network, which the service has not been granted: an admin can deploy or update it with --grant-network")

// checkLocal refuses what cannot run beside the server.
func (r *Runner) checkLocal(k kind, grants topology.Grants) error {
	if (k == httpKind || k == manifestKind) && !grants.Network && !r.policy.Unconfined {
		return errNoNetwork
	}
	return r.checkSandbox(grants.Network)
}

func unknownCredential(name string) error {
	return fmt.Errorf("the service is granted the credential %q, which the server's --operations file does not define", name)
}
