//go:build tools

package operation_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"testing"

	"example.com/inventory/internal/localdb/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const examples = "../../examples/operations/"

// product is the built program, with a server running.
type product struct {
	binary string
	env    []string
}

func startProduct(t *testing.T, settings string) *product {
	dir, db := t.TempDir(), dbtest.Shared(t)
	listen := fmt.Sprint("127.0.0.1:", freePort(t))
	p := &product{binary: filepath.Join(dir, "inventory")}
	if said, err := exec.Command("go", "build", "-o", p.binary, "example.com/inventory/cmd/inventory").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	token := rand.Text() + rand.Text()
	p.env = append(os.Environ(), "XDG_CONFIG_HOME="+dir, "NEO4J_USERNAME="+db.Username, "NEO4J_PASSWORD="+db.Password,
		"INVENTORY_ADMIN_TOKEN="+token, "INVENTORY_TOKEN="+token, "INVENTORY_URL=http://"+listen, "INVENTORY_ENV=e"+strings.ToLower(rand.Text()))
	background(t, p.command("serve", "--data", dir+"/data", "--listen", listen, "--neo4j-uri", db.URI,
		"--step-timeout", "2m", "--operations", writeFile(t, dir, "operations.yaml", settings)))
	eventually(t, "the server is ready", func() bool {
		response, err := http.Get("http://" + listen + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return p
}

func (p *product) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.binary, args...)
	cmd.Env = slices.Clone(p.env)
	return cmd
}

func (p *product) do(t *testing.T, args ...string) []byte {
	t.Helper()
	cmd, progress := p.command(args...), &strings.Builder{}
	cmd.Stderr = progress
	result, err := cmd.Output()
	if err != nil {
		t.Errorf("%q: %v\n%s%s", args, err, result, progress)
	}
	return result
}

// query returns the one string that a GraphQL request selects under that name.
func (p *product) query(t *testing.T, request, name string) (found string) {
	t.Helper()
	answer := string(p.do(t, "query", request))
	_, rest, _ := strings.Cut(answer, `"`+name+`":`)
	if err := json.NewDecoder(strings.NewReader(rest)).Decode(&found); err != nil {
		t.Errorf("no %s in %s", name, answer)
	}
	return found
}

// deploy returns the example's output "result".
func (p *product) deploy(t *testing.T, example string, flags ...string) string {
	t.Helper()
	p.do(t, append([]string{"deploy", example, examples + example + "/service.yaml"}, flags...)...)
	return p.result(t, example)
}

func (p *product) result(t *testing.T, service string) string {
	t.Helper()
	return p.query(t, `{ service(name: "`+service+`") { outputs } }`, "result")
}

func TestToolsExamples(t *testing.T) {
	server, cluster, dir := startSSH(t), startKubernetes(t), t.TempDir()
	p := startProduct(t, readFile(examples+"puppet/operations.yaml")+fmt.Sprintf(`
credentials:
  lab: {ssh: {user: %s, key_file: %s, accept_new: true}}
  cluster: {files: {KUBECONFIG: %s}}`, server.user, writeFile(t, dir, "key", server.key), cluster))
	gives := func(result string) func(*testing.T, string) {
		return func(t *testing.T, example string) { want(t, p.deploy(t, example), result) }
	}
	checks := map[string]func(*testing.T, string){
		"scripts": gives("tick-tock"), "function": gives("192.0.2.3"), "ansible": gives("2 pages: home, about"),
		"topology": gives("web-0.Dockerfile web-1.Dockerfile"), "puppet": gives("hello from Puppet"),
		"configuration": gives("welcome to 10.0.0.1"), "appliance": gives("database: web:configure,start"),
		"opentofu": p.checkOpenTofu, "http": p.checkHTTP,
		"mixed":      func(t *testing.T, example string) { p.checkMixed(t, example, server) },
		"kubernetes": func(t *testing.T, example string) { p.checkKubernetes(t, example, cluster) },
	}
	folders, err := filepath.Glob(examples + "*/service.yaml")
	must(t, err)
	if len(folders) != len(checks) {
		t.Errorf("there are %d examples and %d checks", len(folders), len(checks))
	}
	for example, check := range checks {
		t.Run(example, func(t *testing.T) {
			check(t, example)
			p.do(t, "undeploy", example, "--yes")
		})
	}
}

func (p *product) checkOpenTofu(t *testing.T, example string) {
	want(t, p.deploy(t, example), "10.0.0.0/24")
	p.do(t, "update", example, "-i", "network=10.7.0.0/16")
	want(t, p.result(t, example), "10.7.0.0/24")
	p.do(t, "refresh", example) // with no stored state, the module would differ from what exists
}

func (p *product) checkHTTP(t *testing.T, example string) {
	api := newAPI(t, `202 {"id": "v1"}`, `200 {"state": "making"}`, `200 {"state": "ready", "device": "/dev/vdb"}`)
	said, _ := p.command("deploy", example, examples+example+"/service.yaml", "-i", "api="+api.URL, "--plan").CombinedOutput()
	if !strings.Contains(string(said), "--grant-network") {
		t.Errorf("with no grant, the plan is\n%s", said)
	}
	want(t, p.deploy(t, example, "-i", "api="+api.URL, "--grant-network"), "/dev/vdb")
	want(t, api.requests(), "POST /volumes {\"gigabytes\":20,\"name\":\"http/volume[0]\"}\nGET /volumes/v1\nGET /volumes/v1")
}

func (p *product) checkMixed(t *testing.T, example string, server *sshServer) {
	name := "edge-" + strings.ToLower(rand.Text()) // all environments share the names of tokens
	token := p.query(t, `mutation { createToken(name: "`+name+`", role: AGENT, scope: "mixed/edge[0]") { secret } }`, "secret")
	defer p.do(t, "token", "revoke", name)
	agent := func(instance string) *exec.Cmd {
		cmd := p.command("agent", instance, "--work", t.TempDir())
		cmd.Env = append(cmd.Env, "INVENTORY_TOKEN="+token)
		return cmd
	}
	if said, err := agent("mixed/server[0]").CombinedOutput(); err == nil || token == "" || !strings.Contains(string(said), "refuses") {
		t.Errorf("the token served another instance: %v\n%s", err, said)
	}
	background(t, agent("mixed/edge[0]"))
	want(t, p.deploy(t, example, "-i", "address=127.0.0.1", "-i", fmt.Sprint("port=", server.port), "--grant-credential", "lab"), "ssh agent sandbox")
}

func (p *product) checkKubernetes(t *testing.T, example, cluster string) {
	ip := make(chan string, 1)
	go func() { ip <- p.deploy(t, example, "--grant-network", "--grant-credential", "cluster") }()
	rollOut(t, cluster, "shop")
	assigned, err := kubectl(cluster, "get", "service", "shop", "-o", "jsonpath={.spec.clusterIP}")
	must(t, err)
	want(t, <-ip, assigned)
}
