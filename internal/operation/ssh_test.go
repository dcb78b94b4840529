//go:build tools

package operation_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/inventory/internal/tosca"
)

func TestToolsScriptsOverSSH(t *testing.T) {
	b, server := newBed(t), startSSH(t)
	scriptRules(t, b, sshHost(t, server.login())...)
	if n := server.logins(); n != 1 {
		t.Errorf("%d connections were made, not one", n)
	}
}

func TestToolsHostKeysAreChecked(t *testing.T) {
	server, dir := startSSH(t), t.TempDir()
	_, otherKey := keyPair(t)
	line := fmt.Sprintf("[127.0.0.1]:%d ", server.port)
	b := newBed(t, withSettings(t, fmt.Sprintf(`credentials:
  known: {ssh: {user: %[1]s, key_file: %[2]s, known_hosts: %[3]s}}
  stale: {ssh: {user: %[1]s, key_file: %[2]s, known_hosts: %[4]s, accept_new: true}}
  new: {ssh: {user: %[1]s, key_file: %[2]s, accept_new: true}}`,
		server.user, writeFile(t, dir, "key", server.key), writeFile(t, dir, "known", line+server.hostKey), writeFile(t, dir, "stale", line+otherKey))))
	call, login := script("true"), server.login()
	call.Hosts = sshHost(t, login)

	login["host_key"] = tosca.StringValue(otherKey)
	b.fail(call, "not its host_key")
	delete(login, "host_key")
	shown := b.fail(call, "is not known", "SHA256:").err.Error()
	login["host_key"] = tosca.StringValue(regexp.MustCompile(`SHA256:\S+`).FindString(shown))
	b.succeed(call)

	call.Hosts = sshHost(t, tosca.Values{"port": login["port"]})
	b.fail(call, "--grant-credential")
	call.Grants.Credentials = []string{"known"}
	b.succeed(call)
	call.Grants.Credentials = []string{"stale"}
	b.fail(call, "has changed", "line 1 of "+dir)
	call.Grants.Credentials = []string{"new"}
	b.succeed(call)
	want(t, readFile(filepath.Join(b.config.DataDir, "known_hosts")), line+server.hostKey+"\n")
}

func TestToolsAJumpHostAndTheArtifactsOwnHost(t *testing.T) {
	b, gate, inner := newBed(t), startSSH(t), startSSH(t)
	login := inner.login()
	login["jump"] = tosca.MapValue(gate.login())
	call := script("echo $HOME")
	call.Hosts = sshHost(t, gate.login())
	call.Implementation.Primary.Properties["host"] = tosca.Literal(tosca.MapValue(login))
	if o := b.succeed(call); o.log != inner.home+"\n" || o.BesideServer || gate.logins() != 1 {
		t.Errorf("it ran in %s after %d logins at the jump host", o.log, gate.logins())
	}
	call.Implementation.Primary.Properties["host"] = tosca.Literal(tosca.StringValue("localhost"))
	if o := b.succeed(call); !strings.HasPrefix(o.log, b.config.DataDir) || !o.BesideServer {
		t.Errorf("on localhost it ran in %s", o.log)
	}
}

func TestToolsAStepEndsWithItsConnection(t *testing.T) {
	b, server := newBed(t), startSSH(t)
	lock := filepath.Join(b.writable, "lock")
	call := script(holdLock(lock) + `dirname "$TOSCA_OUTPUTS" >` + lock + ".scratch; sleep 600")
	call.Hosts = sshHost(t, server.login())
	ended := make(chan error)
	go func() { ended <- b.try(call).err }()
	eventually(t, "the step runs", func() bool { return readFile(lock+".scratch") != "" })
	b.Close()
	wantError(t, <-ended, "connection")
	eventually(t, "the step has ended", func() bool { return !locked(lock) })
	if _, err := os.Stat(strings.TrimSpace(readFile(lock + ".scratch"))); err == nil {
		t.Error("the scratch folder is still there")
	}
	call.Implementation = script("true").Implementation
	b.succeed(call)
}

func TestToolsAHostGetsFilesAndLosesItsWorkFolder(t *testing.T) {
	b, server := newBed(t), startSSH(t)
	call := script("pwd")
	call.Hosts = sshHost(t, server.login())
	page := artifact("index.html", "", "index.html", "hello")
	page.DeployPath = server.home + "/www/"
	call.Artifacts = map[string]*tosca.Artifact{"page": page}
	work := strings.TrimSpace(b.succeed(call).log)
	want(t, readFile(server.home+"/www/index.html"), "hello")
	call.Operation = "delete"
	b.succeed(call)
	if _, err := os.Stat(work); err == nil || !strings.HasPrefix(work, server.home) {
		t.Errorf("the work folder %s is still there", work)
	}

	request := newAPI(t, `200 {"n": 1}`).call("url: ${api}\noutputs: {n: /n}", "n:integer")
	request.Hosts, request.Grants.Network = call.Hosts, false
	wantOutputs(t, b.succeed(request), `{"n":1}`)
}
