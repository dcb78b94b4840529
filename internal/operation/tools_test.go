//go:build tools

package operation_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

const playbook = `
- hosts: all
  gather_facts: false
  tasks:
    - shell: touch here && echo $HOME
      register: home
    - copy: {src: note.txt, dest: "{{ folder }}/copied"}
    - set_stats:
        data:
          home: "{{ home.stdout }}"
          next: "{{ port + 1 }}"
          text: "{{ text }} {{ tags_.0 }} {{ ratio * 2 }}"
`

func TestToolsAPlaybookRunsInEveryPlace(t *testing.T) {
	b, gate, server := newBed(t), startSSH(t), startSSH(t)
	startAgent(t, b, "shop/machine[0]")
	login := server.login()
	login["jump"] = tosca.MapValue(gate.login())
	for home, hosts := range map[string][]*topology.Instance{
		b.config.DataDir: nil, server.home: sshHost(t, login), "/": {host(t, "agent: true")},
	} {
		files := []string{"playbooks/create.yaml", playbook, "elsewhere/note.txt", home}
		call := callOf(artifact(files[0], "", files...), "home:string", "next:integer", "text:string")
		call.Implementation.Dependencies = []*tosca.Artifact{artifact(files[2], "", files...)}
		call.Inputs = values(t, fmt.Sprintf(`{port: 80, text: "{{ 6 * 7 }} é\n\"", tags_: ["no"], ratio: 0.25, folder: %q}`, b.writable))
		call.Hosts, call.Grants.Network = hosts, home == server.home
		o := b.succeed(call)
		want(t, fmt.Sprint(o.Outputs["next"], " ", o.Outputs["text"]), "81 {{ 6 * 7 }} é\n\" no 0.5")
		want(t, readFile(b.writable+"/copied"), home)
		if !strings.HasPrefix(o.Outputs["home"].Reveal(), home) {
			t.Errorf("it ran in %s, not %s", o.Outputs["home"], home)
		}
	}
	b.wantNoneOnDisk("OPENSSH")
}

func TestToolsAPlaybookGetsTheTopologyAsItsInventory(t *testing.T) {
	b, server := newBed(t), startSSH(t)
	call := callOf(artifact("p.yml", "", "p.yml", `
- hosts: web
  gather_facts: false
  tasks:
    - shell: echo $HOME
      register: home
    - fail: {msg: "{{ tosca.address }} in {{ home.stdout }} on {{ hostvars[tosca.requirements.host.0].tosca.properties.ssh.key }}, {{ token }}"}
`))
	call.Implementation.Primary.Properties["topology"] = tosca.Literal(tosca.BoolValue(true))
	call.Inputs["token"], call.Grants.Network = tosca.StringValue("hunter2").AsSecret(), true
	call.Topology = func(context.Context) (*operation.Topology, error) {
		return &operation.Topology{
			Instances: []operation.TopologyInstance{
				{Address: "shop/machine[0]", Node: "machine", Properties: sshHost(t, server.login())[1].Properties},
				{Address: "shop/web[3]", Node: "web", Host: "shop/machine[0]"},
			},
			Relationships: []operation.TopologyRelationship{{Source: "shop/web[3]", Requirement: "host", Target: "shop/machine[0]"}},
		}, nil
	}
	b.fail(call, "ansible-playbook exited", "shop/web[3] in "+server.home+" on (secret), (secret)")
}

// keptState is the store, as far as a tool's state goes.
type keptState struct {
	mu    sync.Mutex
	state []byte
}

func (k *keptState) String() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return string(k.state)
}

func (k *keptState) of(call operation.Call, name string) operation.Call {
	call.Operation, call.State = name, []byte(k.String())
	call.SaveState = func(state []byte) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.state = state
		return nil
	}
	return call
}

const tofuModule = `
variable "folder" { type = string }
variable "sizes" { type = list(number) }
variable "password" { type = string }
resource "terraform_data" "first" {
  input = { folder = var.folder, sizes = var.sizes, password = var.password }
  provisioner "local-exec" { command = "echo made >>${var.folder}/journal" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed >>${self.input.folder}/journal"
  }
}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "echo >>${var.folder}/begun; while [ -e ${var.folder}/hold ]; do sleep 0.05; done" }
}
output "total" { value = sum(terraform_data.first.output.sizes) }
output "token" {
  value     = sha1(var.password)
  sensitive = true
}
`

func TestToolsAModuleLivesFromCreateToDelete(t *testing.T) {
	b, server := newBed(t), startSSH(t)
	for place, hosts := range map[string][]*topology.Instance{"sandbox": nil, "ssh": sshHost(t, server.login())} {
		folder, kept := filepath.Join(b.writable, place), &keptState{}
		must(t, os.Mkdir(folder, 0o755))
		call := callOf(artifact("infra", "", "infra/main.tf", tofuModule), "total:integer", "token:string")
		call.Hosts, call.Inputs = hosts, values(t, fmt.Sprintf("{folder: %q, sizes: [1, 2], unused: 1}", folder))
		call.Inputs["password"] = tosca.StringValue("hunter2 ${x}").AsSecret()

		// What an apply has made is not made again, whether the step is cancelled or the server dies.
		hold := writeFile(t, folder, "hold", "")
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { _, err := b.Run(ctx, kept.of(call, "create")); ended <- err }()
		eventually(t, "the first resource is made", func() bool { return readFile(folder+"/begun") != "" || len(ended) > 0 })
		if hosts == nil {
			b.Close()
			wantError(t, <-ended, "helper")
			b.open()
			cancel()
		} else {
			cancel()
			wantError(t, <-ended, "canceled")
		}
		must(t, os.Remove(hold))
		o := b.succeed(kept.of(call, "create"))
		want(t, string(o.Outputs.AppendJSON(nil)), `{"token":"(secret)","total":3}`)
		b.wantNoneOnDisk("hunter2")

		b.succeed(kept.of(call, "check"))
		call.Inputs["sizes"] = tosca.ListValue(tosca.IntValue(7))
		b.fail(kept.of(call, "check"), "drift")
		o = b.succeed(kept.of(call, "modify"))
		if want(t, o.Outputs["total"].String(), "7"); strings.Contains(o.log, "hunter2") {
			t.Errorf("the log shows the secret:\n%s", o.log)
		}
		call.Outputs = nil
		b.succeed(kept.of(call, "delete"))
		want(t, readFile(folder+"/journal"), "made\ndestroyed\n")
	}
}

const (
	serviceManifest = `# a comment
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80}]
`
	deploymentManifest = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    note: ${note} and ${HOME}
spec:
  replicas: ${replicas}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
`
)

func TestToolsAManifestLivesFromCreateToDelete(t *testing.T) {
	config, kept := startKubernetes(t), &keptState{}
	b := newBed(t, withSettings(t, "credentials: {cluster: {files: {KUBECONFIG: "+config+"}}}"))
	manifest := func(content string, outputs ...string) operation.Call {
		call := callOf(artifact("web.yaml", "Kubernetes", "web.yaml", content), outputs...)
		call.Implementation.Primary.Properties["outputs"] = tosca.Literal(tosca.MapValue(values(t, "ip: /Service/web/spec/clusterIP")))
		call.Inputs, call.Grants = values(t, `{replicas: 2, note: "a: b\n---"}`), topology.Grants{Network: true, Credentials: []string{"cluster"}}
		return call
	}
	objects := func() string {
		said, err := kubectl(config, "get", "deployments,services", "--field-selector", "metadata.name=web", "-o", "jsonpath={.items[*].kind} {.items[*].metadata.annotations.note}")
		must(t, err)
		return strings.TrimSpace(said)
	}
	both := manifest(serviceManifest+deploymentManifest, "ip:string")
	ended := make(chan outcome)
	go func() { ended <- b.try(kept.of(both, "create")) }()
	rollOut(t, config, "web")
	if o := <-ended; !strings.HasPrefix(o.Outputs["ip"].String(), "10.96.0.") || !strings.Contains(o.log, "successfully rolled out") {
		t.Fatalf("outputs %v, error %v, log:\n%s", o.Outputs, o.err, o.log)
	}
	want(t, objects(), "Deployment Service a: b\n--- and ${HOME}")

	b.succeed(kept.of(both, "check"))
	_, err := kubectl(config, "scale", "deployment", "web", "--replicas", "5")
	must(t, err)
	b.fail(kept.of(both, "check"), "drift")

	b.succeed(kept.of(manifest(serviceManifest), "modify"))
	want(t, objects(), "Service")
	b.fail(kept.of(manifest(strings.Replace(serviceManifest, "80", "-1", 1)), "modify"), "spec.ports[0].port")
	b.succeed(kept.of(manifest(serviceManifest), "delete"))
	want(t, objects(), "")
}
