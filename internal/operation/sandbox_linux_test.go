package operation_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

func TestSandboxedScripts(t *testing.T) { scriptRules(t, newBed(t)) }

// attempts is a script that prints each command that works.
func attempts(commands ...string) operation.Call {
	source := "#!/bin/bash\n"
	for _, command := range commands {
		source += fmt.Sprintf("if (%s) >/dev/null 2>&1; then cat <<'END'\n%s\nEND\nfi\n", command, command)
	}
	return script(source)
}

func TestAScriptSeesOnlyItsOwn(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SERVER_TOKEN", "t0ken")
	b := newBed(t)
	neighbour := script("echo theirs >note; pwd")
	neighbour.Service = "other"
	theirs := strings.TrimSpace(b.succeed(neighbour).log)
	defer func() { must(t, b.RemoveService("test", "other")) }()

	want(t, b.succeed(attempts(
		"cat "+writeFile(t, home, "private", "x"),
		"cat "+writeFile(t, b.root, "beside", "x"),
		"cat "+writeFile(t, b.config.DataDir, "key", "x"),
		"cat "+theirs+"/note",
		"ls -A "+b.config.DataDir+" | grep -v work",
		"env | grep t0ken",
		fmt.Sprint("cat /proc/", os.Getpid(), "/environ"),
		fmt.Sprint("kill -0 ", os.Getpid()),
		"echo x >"+b.root+"/outside",
		`echo x >>"$0"`,
		"test -w /usr/bin",
		"test -r /etc/shadow && test -s /etc/shadow",
		"grep -E '^Cap(Eff|Prm|Bnd):.*[1-9a-f]' /proc/self/status",
		"ls /proc/1/root/",
	)).log, "")

	allowed := []string{"echo x >own && mkdir d && mv own d && ln d/own again", "echo x >" + b.writable + "/out", "mktemp", "cat /etc/passwd", "echo >/dev/null", "cat <(echo)"}
	want(t, b.succeed(attempts(allowed...)).log, strings.Join(allowed, "\n")+"\n")
}

func TestTheDataFolderStaysHiddenInsideAWritableOne(t *testing.T) {
	b := newBed(t, func(c *operation.Config) { c.SandboxWrite = []string{filepath.Dir(c.DataDir)} })
	key := writeFile(t, b.config.DataDir, "key", "x")
	want(t, b.succeed(attempts("cat "+key, "touch own")).log, "touch own\n")
}

func listen(t *testing.T, network, address string) net.Listener {
	l, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func portOf(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

func TestTheNetworkTakesAGrantThatSparesTheDatabase(t *testing.T) {
	api, database := listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
	b := newBed(t, func(c *operation.Config) { c.DatabasePorts = []int{portOf(database)} })
	file, abstract := filepath.Join(b.root, "s"), fmt.Sprint("inventory-test-", portOf(api))
	listen(t, "unix", file)
	listen(t, "unix", "@"+abstract)
	toAPI := fmt.Sprint(": </dev/tcp/127.0.0.1/", portOf(api))
	toUnix := `python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("%s")'`
	call := attempts(toAPI, fmt.Sprint(": </dev/tcp/127.0.0.1/", portOf(database)), fmt.Sprintf(toUnix, file), fmt.Sprintf(toUnix, `\0`+abstract))

	want(t, b.succeed(call).log, "")
	call.Grants.Network = true
	want(t, b.succeed(call).log, toAPI+"\n")
}

func TestADaemonSurvivesARestartAndANewGrant(t *testing.T) {
	b := newBed(t)
	daemon, inFlight := filepath.Join(b.writable, "daemon"), filepath.Join(b.writable, "in-flight")
	b.succeed(script(holdLock(daemon) + "sleep 600 & echo $! >pid"))
	ended := make(chan error)
	go func() { ended <- b.try(script(holdLock(inFlight) + "timeout 600 sleep 600")).err }()
	eventually(t, "the step runs", func() bool { return readFile(inFlight) != "" })

	b.Close() // to the helper this is just what kill -9 of the server is
	wantError(t, <-ended, "helper")
	b.open()
	b.succeed(script("flock -w 60 " + inFlight + " true"))
	if !locked(daemon) {
		t.Fatal("the daemon did not outlive the server")
	}
	stop := script(`kill "$(cat pid)"`)
	stop.Grants.Network = true
	b.succeed(stop)
	eventually(t, "the daemon has ended", func() bool { return !locked(daemon) })
}

func TestRemovalLeavesNothing(t *testing.T) {
	b := newBed(t)
	daemon := filepath.Join(b.writable, "daemon")
	work := strings.TrimSpace(b.succeed(script(holdLock(daemon) + "mkdir -p a/b; chmod 0 a; setsid sleep 600 & pwd")).log)
	must(t, b.RemoveInstance("test", "shop", "i1"))
	if _, err := os.Stat(work); err == nil {
		t.Error("the work folder is still there")
	}
	must(t, b.RemoveService("test", "shop"))
	if left, _ := filepath.Glob(filepath.Join(b.config.DataDir, "work", "test", "*")); locked(daemon) || len(left) > 0 {
		t.Errorf("the daemon lives: %v; left: %v", locked(daemon), left)
	}
	b.succeed(script("true"))
}

func TestLimits(t *testing.T) {
	b := newBed(t, func(c *operation.Config) {
		c.Limits = operation.Limits{Memory: 64 << 20, Processes: 10, Output: 1 << 20}
	})
	b.fail(script("for i in $(seq 20); do sleep 600 & done; wait"), "more than 10 processes")
	b.fail(script("#!/usr/bin/env python3\nimport time\nheld = b'x' * (100 << 20)\ntime.sleep(600)"), "more than 64 MB")
	b.fail(script("seq 1000000; sleep 600"), "printed more than 1024 kB")
	large := script("true")
	large.Inputs["BIG"] = tosca.StringValue(strings.Repeat("x", 4<<20))
	b.fail(large, "too large", "BIG")
	b.succeed(script("true"))
}

func TestCredentialsComeOnlyByGrant(t *testing.T) {
	file := writeFile(t, t.TempDir(), "config", "token: abcdefghijklmnopqrstuvwxyz\n")
	b := newBed(t, withSettings(t, `{"credentials": {"cloud": {"env": {"API_KEY": "0123456789abcdef"}, "files": {"CONFIG": "`+file+`"}}}}`))
	call := script(`echo "${#API_KEY} $API_KEY"; [ -z "$CONFIG" ] || cat "$CONFIG"`)
	want(t, b.succeed(call).log, "0 \n")
	call.Grants = topology.Grants{Credentials: []string{"cloud"}}
	want(t, b.succeed(call).log, "16 (secret)\ntoken: (secret)\n")
	b.wantNoneOnDisk("abcdefghij")
	call.Grants.Credentials[0] = "clod"
	b.fail(call, `"clod"`)
}

// BenchmarkScript is one step of a shell script that does nothing, as many at once as there are cores.
func BenchmarkScript(bench *testing.B) {
	b := newBed(bench)
	var instances atomic.Int64
	template := script("#!/bin/sh\n:")
	bench.RunParallel(func(pb *testing.PB) {
		for call := template; pb.Next(); {
			call.Instance.ID = fmt.Sprint(instances.Add(1))
			if _, err := b.Run(bench.Context(), call); err != nil {
				bench.Error(err)
			}
		}
	})
}
