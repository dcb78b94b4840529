package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// peer is a program that bench/peers/install installs.
type peer struct{ name, folder, program string }

var (
	opera        = peer{"xOpera", "opera", "bin/opera"}
	toscaParser  = peer{"tosca-parser", "tosca_parser", "bin/tosca-parser"}
	openTofu     = peer{"OpenTofu", "opentofu", "bin/tofu"}
	neo4jGraphQL = peer{"@neo4j/graphql", "neo4j_graphql", "node_modules/@neo4j/graphql"}
)

var errNotInstalled = errors.New("it is not installed; see bench/peers/install")

func (b *bench) path(p peer) string { return filepath.Join(b.peers, p.folder, p.program) }

func (b *bench) installed(p peer) bool {
	_, err := os.Stat(b.path(p))
	return err == nil
}

// versus takes a peer's median. One that is missing, fails or answers wrongly is not measured.
func (b *bench) versus(p peer, target float64, repeats int, t trial) comparison {
	c := comparison{name: p.name, target: target}
	err := errNotInstalled
	if b.installed(p) {
		c.theirs, err = median(repeats, t)
	}
	if err != nil {
		log.Printf("%s is not measured: %v", p.name, err)
	}
	return c
}

// tofuProject is a folder of terraform_data resources of the same shape as our replicas template.
type tofuProject struct {
	bench *bench
	dir   string
}

// newTofuProject initialises a project whose replicas each run script, unless that is empty.
func (b *bench) newTofuProject(script string) (tofuProject, error) {
	provisioner := ""
	if script != "" {
		// Naming the interpreter saves the shell that would otherwise start it.
		provisioner = "provisioner \"local-exec\" {\n    interpreter = [\"/bin/sh\"]\n    command = \"create.sh\"\n  }"
	}
	dir, err := b.folder(files{"create.sh": script, "main.tf": `variable "replicas" { type = number }
resource "terraform_data" "base" {}
resource "terraform_data" "app" {
  count = var.replicas
  input = { port = 80, uses = terraform_data.base.id }
  ` + provisioner + "\n}\n"})
	if err != nil {
		return tofuProject{}, err
	}
	project := tofuProject{b, dir}
	_, _, err = timeProcess(project.command("init"))
	return project, err
}

func (p tofuProject) command(args ...string) *exec.Cmd {
	cmd := p.bench.command(p.dir, p.bench.path(openTofu), args...)
	cmd.Env = append(os.Environ(), "TF_IN_AUTOMATION=1", "TF_INPUT=0", "CHECKPOINT_DISABLE=1")
	return cmd
}

// apply must add this many resources. It does not refresh them, since a change of ours does not either.
func (p tofuProject) apply(replicas, added int) (figure, error) {
	f, said, err := timeProcess(p.command("apply", "-auto-approve", "-no-color", "-concise", "-refresh=false",
		"-backup=-", fmt.Sprint("-var=replicas=", replicas)))
	if err != nil {
		return f, err
	}
	summary := fmt.Sprintf("Resources: %d added, 0 changed, 0 destroyed", added)
	return f, expect("whether it printed "+summary, strings.Contains(said, summary), true)
}

// operaDeploy deploys what our replicas template holds. xOpera has no count, so each is written out.
func (b *bench) operaDeploy(replicas int) (figure, error) {
	var text strings.Builder
	text.WriteString(`tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  App:
    derived_from: tosca.nodes.Root
    properties:
      port: { type: integer, default: 80 }
topology_template:
  node_templates:
    base: { type: App }
`)
	for i := range replicas {
		fmt.Fprintf(&text, "    app_%d: { type: App, requirements: [ { dependency: base } ] }\n", i)
	}
	dir, err := b.folder(files{"service.yaml": text.String()})
	if err != nil {
		return figure{}, err
	}
	f, said, err := timeProcess(b.command(dir, b.path(opera), "deploy", "service.yaml"))
	if err != nil {
		return f, err
	}
	return f, expect("the count of deployed instances", strings.Count(said, "Deployment of"), replicas+1)
}
