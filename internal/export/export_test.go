package export

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
)

func sample(t *testing.T) *Topology {
	const text = `{"nodes": [
		{"id": "w10", "address": "shop/web[10]", "service": "shop", "node": "web", "index": 10, "type": "Web", "state": "ERROR", "healthy": true},
		{"id": "w2", "address": "shop/web[2]", "service": "shop", "node": "web", "index": 2, "type": "Web", "state": "STARTED", "healthy": true,
			"properties": {"title": "=1+1", "offset": -3}},
		{"id": "h", "address": "dc/a\"<b>[0]", "service": "dc", "node": "a\"<b>", "type": "my.Host", "state": "STARTED", "healthy": true, "cordoned": true,
			"properties": {"title": "{{ 7 * 7 }}", "ansible_connection": "local"}, "attributes": {"private_address": "192.0.2.1", "title": null},
			"capabilities": [{"name": "host", "properties": {"cpus": 4}}]}],
		"edges": [
			{"source": "w10", "target": "elsewhere", "kind": "DEPENDS_ON", "requirement": "store"},
			{"source": "w2", "target": "h", "kind": "HOSTED_ON", "requirement": "host"}]}`
	var topology Topology
	if err := json.Unmarshal([]byte(text), &topology); err != nil {
		t.Fatal(err)
	}
	topology.Sort()
	return &topology
}

func wantWritten(t *testing.T, write func(io.Writer, *Topology) error, want string) {
	t.Helper()
	var out strings.Builder
	if err := write(&out, sample(t)); err != nil || out.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, out.String(), want)
	}
}

func TestCSVHoldsNoFormula(t *testing.T) {
	wantWritten(t, CSV, `address,service,node,index,type,state,ansible_connection,host.cpus,offset,private_address,title,host
"dc/a""<b>[0]",dc,"a""<b>",0,my.Host,STARTED,local,4,,192.0.2.1,{{ 7 * 7 }},
shop/web[2],shop,web,2,Web,STARTED,,,-3,,'=1+1,"dc/a""<b>[0]"
shop/web[10],shop,web,10,Web,ERROR,,,,,,
`)
}

func TestDOT(t *testing.T) {
	wantWritten(t, DOT, `digraph inventory {
  node [shape=box, style=rounded];
  subgraph cluster_1 {
    label="dc";
    n1 [label="a\"<b>[0]\nmy.Host"];
  }
  subgraph cluster_2 {
    label="shop";
    n2 [label="web[2]\nWeb"];
    n3 [label="web[10]\nWeb, error"];
  }
  n2 -> n1 [label="host", style=bold];
}
`)
}

func TestMermaid(t *testing.T) {
	wantWritten(t, Mermaid, `flowchart TB
  subgraph s1["dc"]
    n1["a#34;#60;b#62;[0]<br>my.Host"]
  end
  subgraph s2["shop"]
    n2["web[2]<br>Web"]
    n3["web[10]<br>Web, error"]
  end
  n2 ==>|"host"| n1
`)
}

func TestAnsibleHostsAreMachinesInTheGroupsOfWhatTheyHost(t *testing.T) {
	var out strings.Builder
	if err := Ansible(&out, sample(t), "", ""); err != nil {
		t.Fatal(err)
	}
	var listing map[string]struct {
		Hosts    []string
		HostVars map[string]Values
	}
	if err := json.Unmarshal([]byte(out.String()), &listing); err != nil {
		t.Fatal(err)
	}
	const host = "dc.a__b_.0"
	for _, group := range []string{"service_dc", "type_my_Host", "cordoned", "state_started", "service_shop", "node_shop_web", "type_Web"} {
		if hosts := listing[group].Hosts; len(hosts) != 1 || hosts[0] != host {
			t.Errorf("the group %s has %v", group, hosts)
		}
	}
	vars := listing["_meta"].HostVars[host]
	if string(vars["ansible_host"]) != `"192.0.2.1"` || vars["ansible_connection"] != nil || !strings.Contains(string(vars["tosca_properties"]), `"__ansible_unsafe": "{{ 7 * 7 }}"`) {
		t.Errorf("the variables are %s", vars)
	}
}
