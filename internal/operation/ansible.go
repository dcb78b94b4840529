package operation

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/inventory/internal/operation/remote"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

//go:embed python/set_stats_outputs.py
var statsCallback []byte

const (
	ansiblePlaybook = "ansible-playbook"
	inventoryFile   = "inventory.yaml"
	// ownHost is the name of the operation's host in the inventory; its group has the name that xOpera gives it.
	ownHost, ownGroup = "target", "opera"
)

// addInventory gives a playbook its host, and the service's instances if its artifact asks for them.
func (r *Runner) addInventory(ctx context.Context, o *order, call *Call, login *remote.Login, log *transcript) error {
	var logins []*remote.Login
	connection := func(l *remote.Login) tosca.Values {
		if l == nil {
			return localConnection()
		}
		logins = append(logins, l)
		return tosca.Values{"ansible_host": tosca.StringValue(remote.Alias(len(logins) - 1))}
	}
	groups := map[string]tosca.Values{ownGroup: {ownHost: tosca.MapValue(connection(login))}}
	if o.Properties["topology"].IsTrue() {
		t, err := call.Topology(ctx)
		if err != nil {
			return err
		}
		for _, member := range members(t) {
			// An instance that cannot be logged in to is still there to be read about.
			if l, err := r.login(member.site, call.Grants, log); member.site.address != "" && err == nil {
				maps.Copy(member.variables, connection(l))
			} else if member.site.address == "" && member.site.agent == "" {
				maps.Copy(member.variables, connection(nil))
			}
			if groups[member.group] == nil {
				groups[member.group] = tosca.Values{}
			}
			groups[member.group][member.name] = tosca.MapValue(member.variables)
		}
	}
	if login != nil && !call.Grants.Network && !r.policy.Unconfined {
		return errNoNetwork
	}
	files, err := r.remote.OpenSSHFiles(ctx, logins, login != nil)
	for name, data := range files {
		o.addPrivate("", name, data)
	}
	o.addPrivate("", inventoryFile, inventory(groups))
	return err
}

func localConnection() tosca.Values {
	return tosca.Values{"ansible_connection": tosca.StringValue("local"), "ansible_host": tosca.StringValue("localhost")}
}

func inventory(groups map[string]tosca.Values) []byte {
	all := tosca.Values{}
	for name, hosts := range groups {
		all[name] = tosca.MapValue(tosca.Values{"hosts": tosca.MapValue(hosts)})
	}
	return appendUntemplated(nil, tosca.MapValue(all))
}

// member is an instance as a host of the inventory: shop/web[2] is shop_web_2 in the group web.
type member struct {
	name, group string
	variables   tosca.Values
	site        site
}

func members(t *Topology) []member {
	unusable := regexp.MustCompile(`[^A-Za-z0-9_]+`)
	name := func(s string) string { return strings.Trim(unusable.ReplaceAllString(s, "_"), "_") }
	byAddress, targets := map[string]TopologyInstance{}, map[string]map[string][]tosca.Value{}
	for _, i := range t.Instances {
		byAddress[i.Address], targets[i.Address] = i, map[string][]tosca.Value{}
	}
	for _, r := range t.Relationships {
		if of := targets[r.Source]; of != nil {
			of[r.Requirement] = append(of[r.Requirement], tosca.StringValue(name(r.Target)))
		}
	}
	all := make([]member, len(t.Instances))
	for n, i := range t.Instances {
		requirements := tosca.Values{}
		for requirement, names := range targets[i.Address] {
			requirements[requirement] = tosca.ListValue(names...)
		}
		var shown tosca.Value // through JSON, which masks its secrets
		_ = shown.UnmarshalJSON(tosca.Values{
			"address": tosca.StringValue(i.Address), "type": tosca.StringValue(i.Type), "state": tosca.StringValue(i.State),
			"index": tosca.IntValue(int64(i.Index)), "properties": tosca.MapValue(i.Properties), "attributes": tosca.MapValue(i.Attributes),
			"requirements": tosca.MapValue(requirements),
		}.AppendJSON(nil))
		all[n] = member{name: name(i.Address), group: name(i.Node), variables: tosca.Values{"tosca": shown}}
		for on, found := i, true; found; on, found = byAddress[on.Host] {
			if s, ok := siteOf(on.Address, topology.Holdings{Properties: on.Properties, Attributes: on.Attributes}); ok {
				all[n].site = s
				break
			}
		}
	}
	return all
}

// appendUntemplated writes a value as YAML in which Ansible evaluates nothing.
func appendUntemplated(out []byte, v tosca.Value) []byte {
	switch v.Kind() {
	case tosca.List:
		out = append(out, '[')
		for _, entry := range v.Entries() {
			out = append(appendUntemplated(out, entry), ", "...)
		}
		return append(out, ']')
	case tosca.Map:
		out = append(out, '{')
		for _, key := range slices.Sorted(maps.Keys(v.Fields())) {
			out = append(appendUntemplated(fmt.Appendf(out, "%+q: ", key), v.Fields()[key]), ", "...)
		}
		return append(out, '}')
	case tosca.String:
		if s := v.Reveal(); strings.Contains(s, "{{") || strings.Contains(s, "{%") || strings.Contains(s, "{#") {
			out = append(out, "!unsafe "...)
		}
		return fmt.Appendf(out, "%+q", v.Reveal()) // Go's escapes are YAML's too
	case tosca.Float:
		return append(append(out, "!!float "...), v.RevealJSON()...) // YAML 1.1 would read 1e3 as text
	default:
		return append(out, v.RevealJSON()...)
	}
}

func (j *job) runPlaybook(ctx context.Context) (tosca.Values, error) {
	files := map[string][]byte{
		"inputs.yaml":                    appendUntemplated(nil, tosca.MapValue(j.Inputs)),
		"callbacks/set_stats_outputs.py": statsCallback,
	}
	if j.Private[inventoryFile] == nil { // on an agent's own host
		files[inventoryFile] = inventory(map[string]tosca.Values{ownGroup: {ownHost: tosca.MapValue(localConnection())}})
	}
	for name, data := range files {
		if err := j.Write(name, data); err != nil {
			return nil, err
		}
	}
	// A task on localhost starts in the playbook's folder, and may write there.
	const inCopy = `cp -R "$1" "$2" && shift 2 && exec "$@"`
	copied := j.scratch("artifacts")
	playbook, _ := j.primary()
	playbook = strings.Replace(playbook, j.Folders().Artifacts, copied, 1)
	args := []string{
		"sh", "-c", inCopy, "sh", j.Folders().Artifacts, copied,
		ansiblePlaybook, "-i", j.scratch(inventoryFile), "-e", "@" + j.scratch("inputs.yaml"), playbook,
	}
	env := []string{
		"TOSCA_SCRATCH=" + j.Folders().Scratch, "ANSIBLE_HOME=" + j.scratch("ansible"), "ANSIBLE_LOCAL_TEMP=" + j.scratch("ansible/tmp"),
		"ANSIBLE_CALLBACK_PLUGINS=" + j.scratch("callbacks"), "ANSIBLE_DISPLAY_FAILED_STDERR=1", "ANSIBLE_NOCOLOR=1",
		"ANSIBLE_PYTHON_INTERPRETER=auto_silent", "ANSIBLE_ROLES_PATH=" + path.Join(copied, "roles") + ":/usr/share/ansible/roles:/etc/ansible/roles",
		// Modules hold inputs, so they go through a pipe where they can, and never to the work folder.
		"ANSIBLE_PIPELINING=1", "ANSIBLE_REMOTE_TEMP=/tmp",
		"ANSIBLE_SSH_ARGS=-F " + j.scratch(remote.OpenSSHConfig) + " -o ControlMaster=auto -o ControlPersist=10s",
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + j.Folders().Scratch, "PYTHONDONTWRITEBYTECODE=1",
	}
	failure := j.run(ctx, ansiblePlaybook, args, env, j.stdout)
	outputs, err := j.outputsFile()
	if failure != nil {
		return outputs, failure
	}
	return outputs, err
}
