package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// files are texts by name.
type files map[string]string

// folder writes files into a new folder.
func (b *bench) folder(sets ...files) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "work")
	if err != nil {
		return "", err
	}
	for _, set := range sets {
		for name, text := range set {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				return "", err
			}
		}
	}
	return dir, nil
}

// random gives the same numbers at every call with one seed.
func (b *bench) random() *rand.Rand { return rand.New(rand.NewPCG(b.seed, 0)) }

const typesFile = `tosca_definitions_version: tosca_2_0
data_types:
  Size:
    derived_from: scalar
    data_type: integer
    units: { B: 1, MB: 1000000, GB: 1000000000 }
artifact_types:
  Shell: { file_ext: [ sh ] }
interface_types:
  Lifecycle:
    operations:
      create: { description: Makes it. }
  Upkeep:
    operations:
      check: { description: Fails if it is unwell. }
    notifications:
      loaded: { description: Gives its load. }
capability_types:
  Compute:
    properties:
      cpus: { type: integer, default: 1 }
      memory: { type: Size, default: 1 GB }
  Endpoint: { description: Can be used. }
relationship_types:
  RunsOn:
    metadata: { relationship_kind: CONTAINMENT }
  Uses: { description: Depends on its target. }
node_types:
  App:
    properties:
      port: { type: integer, default: 80 }
      note: { type: string, required: false }
    capabilities:
      endpoint: Endpoint
    requirements:
      - host: { capability: Compute, relationship: RunsOn, count_range: [ 0, 1 ] }
      - uses: { capability: Endpoint, relationship: Uses, count_range: [ 0, UNBOUNDED ] }
  Host:
    properties:
      zone: { type: string, default: zone-0 }
      serial: { type: string, required: false }
    capabilities:
      compute: Compute
      endpoint: Endpoint
`

// template is a TOSCA 2.0 file with these node templates, one to a line.
func template(nodes ...string) string {
	return "tosca_definitions_version: tosca_2_0\nimports: [ types.yaml ]\nservice_template:\n  node_templates:\n    " +
		strings.Join(nodes, "\n    ") + "\n"
}

// simpleProfile is a file of size node templates that every TOSCA tool reads: hosts, each with up to
// nine components on it.
func (b *bench) simpleProfile(size int) string {
	random := b.random()
	var text strings.Builder
	text.WriteString("tosca_definitions_version: tosca_simple_yaml_1_3\ntopology_template:\n  node_templates:\n")
	for i := range size {
		if i%10 == 0 {
			fmt.Fprintf(&text, `    host_%d:
      type: tosca.nodes.Compute
      capabilities:
        host:
          properties:
            num_cpus: %d
            mem_size: %d GB
`, i, 1+random.IntN(64), 1+random.IntN(256))
			continue
		}
		fmt.Fprintf(&text, `    component_%d:
      type: tosca.nodes.SoftwareComponent
      properties:
        component_version: "%d.%d.0"
      requirements:
        - host: host_%d
`, i, 1+random.IntN(9), random.IntN(20), i-i%10)
	}
	return text.String()
}

// host is one row of a generated estate.
type host struct {
	name, zone, serial string
	cpus, gigabytes    int
}

// estate makes hosts with 2 to 64 CPUs in 16 zones, each with a serial number of its own.
func (b *bench) estate(size int) []host {
	random := b.random()
	hosts := make([]host, size)
	for i := range hosts {
		hosts[i] = host{
			name:      fmt.Sprintf("h%07d", i),
			zone:      fmt.Sprint("zone-", random.IntN(16)),
			serial:    fmt.Sprintf("%06x-%d", random.IntN(1<<24), i),
			cpus:      2 << random.IntN(6),
			gigabytes: 4 << random.IntN(6),
		}
	}
	return hosts
}

func table(hosts []host) string {
	var text strings.Builder
	text.WriteString("name,zone,serial,compute.cpus,compute.memory\n")
	for _, h := range hosts {
		fmt.Fprintf(&text, "%s,%s,%s,%d,%d GB\n", h.name, h.zone, h.serial, h.cpus, h.gigabytes)
	}
	return text.String()
}
