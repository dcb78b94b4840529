//go:build tools

package operation_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The real servers that the tests start on loopback. .ci/install-tools installs them.

func freePort(t *testing.T) int {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// background runs a program until the test ends, and returns the path of its log.
func background(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; .ci/install-tools installs what these tests need", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if said := readFile(log.Name()); t.Failed() {
			t.Logf("%s said:\n%s", cmd.Args[0], said[max(0, len(said)-1500):])
		}
	})
	return log.Name()
}

func keyPair(t *testing.T) (private, public string) {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
}

// sshServer is an OpenSSH server that lets this account in with a key, to a home folder of its own.
type sshServer struct {
	port                          int
	user, key, hostKey, home, log string
}

func startSSH(t *testing.T) *sshServer {
	account, err := user.Current()
	must(t, err)
	dir := t.TempDir()
	s := &sshServer{port: freePort(t), user: account.Username, home: t.TempDir()}
	var authorized, hostPrivate string
	s.key, authorized = keyPair(t)
	hostPrivate, s.hostKey = keyPair(t)
	config := fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey %s\nAuthorizedKeysFile %s\nSetEnv HOME=%s\n", s.port,
		writeFile(t, dir, "host", hostPrivate), writeFile(t, dir, "authorized", authorized), s.home) +
		"PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSubsystem sftp internal-sftp\n"
	s.log = background(t, exec.Command("/usr/sbin/sshd", "-D", "-e", "-f", writeFile(t, dir, "config", config)))
	eventually(t, "sshd listens", func() bool { return readFile(s.log) != "" })
	return s
}

// login is the ssh property of a host.
func (s *sshServer) login() tosca.Values {
	return tosca.Values{
		"address": tosca.StringValue("127.0.0.1"), "port": tosca.IntValue(int64(s.port)), "user": tosca.StringValue(s.user),
		"key": tosca.StringValue(s.key).AsSecret(), "host_key": tosca.StringValue(s.hostKey),
	}
}

func (s *sshServer) logins() int { return strings.Count(readFile(s.log), "Accepted publickey") }

func sshHost(t *testing.T, login tosca.Values) []*topology.Instance {
	h := host(t, "private_address: 127.0.0.1")
	h.Properties["ssh"] = tosca.MapValue(login)
	return []*topology.Instance{host(t, "{}"), h}
}

// startKubernetes starts an API server, with no controllers and no nodes, and returns its kubeconfig.
func startKubernetes(t *testing.T) string {
	dir, token := t.TempDir(), rand.Text()
	client, peer, port := fmt.Sprint("http://127.0.0.1:", freePort(t)), fmt.Sprint("http://127.0.0.1:", freePort(t)), freePort(t)
	background(t, exec.Command("etcd", "--data-dir", dir+"/etcd", "--unsafe-no-fsync", "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	signing := writeFile(t, dir, "signing", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	background(t, exec.Command("kube-apiserver", "--etcd-servers", client, "--cert-dir", dir, "--bind-address", "127.0.0.1", "--secure-port", fmt.Sprint(port),
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.96.0.0/24",
		"--token-auth-file", writeFile(t, dir, "tokens", token+",admin,1,system:masters\n"), "--service-account-issuer", "https://localhost",
		"--service-account-key-file", signing, "--service-account-signing-key-file", signing))
	config := writeFile(t, dir, "kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:%d", "insecure-skip-tls-verify": true}}],
"users": [{"name": "test", "user": {"token": %q}}],
"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, port, token))
	slowly(t, "the API server is ready", func() bool {
		_, unready := kubectl(config, "get", "--raw", "/readyz")
		_, err := kubectl(config, "get", "namespace", "default")
		return unready == nil && err == nil
	})
	return config
}

// slowly is eventually for a condition that costs a process to test.
func slowly(t *testing.T, what string, holds func() bool) {
	t.Helper()
	eventually(t, what, func() bool { time.Sleep(250 * time.Millisecond); return holds() })
}

func kubectl(config string, args ...string) (string, error) {
	said, err := exec.Command("kubectl", append(args, "--kubeconfig", config, "--cache-dir", filepath.Join(filepath.Dir(config), "cache"))...).Output()
	return string(said), err
}

// rollOut plays the controller that the test's cluster lacks: it marks a deployment ready once it is there.
func rollOut(t *testing.T, config, name string) {
	t.Helper()
	var generation, replicas int
	slowly(t, "the deployment exists", func() bool {
		said, _ := kubectl(config, "get", "deployment", name, "-o", "jsonpath={.metadata.generation} {.spec.replicas}")
		_, err := fmt.Sscan(said, &generation, &replicas)
		return err == nil
	})
	_, err := kubectl(config, "patch", "deployment", name, "--subresource", "status", "--type", "merge", "-p", fmt.Sprintf(
		`{"status": {"observedGeneration": %d, "replicas": %[2]d, "updatedReplicas": %[2]d, "readyReplicas": %[2]d, "availableReplicas": %[2]d}}`, generation, replicas))
	must(t, err)
}
