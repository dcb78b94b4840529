package operation_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// scriptRules are what a script can count on wherever it runs. hosts send it there.
func scriptRules(t *testing.T, b *bed, hosts ...*topology.Instance) {
	on := func(source string, outputs ...string) operation.Call {
		call := script(source, outputs...)
		call.Hosts = hosts
		return call
	}
	rules := map[string]func(*testing.T, *bed, func(string, ...string) operation.Call){
		"inputs": inputsAreVariables, "outputs": outputSources, "bad outputs": badOutputsFail, "failure": failureShowsStderr,
		"artifacts": artifactsTravel, "secrets": secretsAreMasked, "daemon": daemonOutlivesItsStep, "timeout": timeoutEndsChildren,
		"parallel": manyStepsAtOnce,
	}
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			own := *b
			own.tb = t
			rule(t, &own, on)
		})
	}
}

func TestUnconfinedScripts(t *testing.T) {
	scriptRules(t, newBed(t, func(c *operation.Config) { c.Unconfined = true }))
}

type scriptMaker = func(source string, outputs ...string) operation.Call

func inputsAreVariables(t *testing.T, b *bed, on scriptMaker) {
	const odd = "a b'\"; $(echo ran) `id` $HOME\nsecond é"
	call := on("#!/bin/bash\n" + `printf '%s|' "$TEXT" "$LIST" "$N" "$(printenv with-dash)" "$TOSCA_INSTANCE" "$TOSCA_OPERATION" "$TOSCA_TARGET" "$TOSCA_STEP_KEY"`)
	call.Inputs = values(t, `{"LIST": [1, {"a": "b"}], "N": 7, "with-dash": "x", "TOSCA_INSTANCE": "forged"}`)
	call.Inputs["TEXT"] = tosca.StringValue(odd)
	call.Target = topology.End{ID: "i2", Address: topology.Address{Service: "data", Path: "db"}}
	want(t, b.succeed(call).log, odd+`|[1,{"a":"b"}]|7|x|shop/web[2]|create|data/db[0]|`+call.StepKey+"|\n")

	call.Inputs["TEXT"] = tosca.Unknown()
	b.fail(call, "TEXT", "not known yet")
}

func outputSources(t *testing.T, b *bed, on scriptMaker) {
	for name, source := range map[string]string{
		"lines":             "#!/bin/sh\nprintf 'a=x=y\\r\\n\\nn=7\\n' >>\"$TOSCA_OUTPUTS\"",
		"json":              `echo '{"a": "x=y", "n": 7}' >"$TOSCA_OUTPUTS"`,
		"export":            "#!/bin/sh\nexport a=x=y n=7",
		"export, exit":      "#!/bin/bash -eu\nexport a=x=y n=7; exit",
		"own trap":          "#!/bin/sh\ntrap 'echo bye' EXIT\nexport a=x=y n=7\ntrue && exit 0\nexit 1",
		"own trap, bash":    "#!/usr/bin/env bash\ntrap 'echo bye' EXIT\nmain() { export a=x=y n=7; exit 0; }\n[[ $0 == \"${BASH_SOURCE[0]}\" ]] && main",
		"not sourced":       "#!/bin/bash\n(return 0 2>/dev/null) || export a=x=y n=$((LINENO + 5))",
		"own trap, no exit": "#!/bin/sh\n# ends at its last line\ntrap : EXIT\nexport a=x=y n=7",
		"printed json":      `a=unexported; echo '{"a": "x=y", "n": 7}'`,
		"printed yaml":      "echo 'a: x=y'; echo 'n: 7'",
		"precedence":        `echo a=x=y >"$TOSCA_OUTPUTS"; export a=second n=7; echo '{"a": "third", "n": 8}'`,
		"windows":           "\ufeff#!/bin/sh\r\nexport a=x=y\r\nexport n=7\r\n",
		"python":            "#!/usr/bin/env python3\nimport json\nprint(json.dumps({'a': 'x=y', 'n': 7}))",
	} {
		o := b.try(on(source, "a:string", "n:integer"))
		if got := string(tosca.MapValue(o.Outputs).RevealJSON()); got != `{"a":"x=y","n":7}` {
			t.Errorf("%s: got %s, %v", name, got, o.err)
		}
	}
}

func badOutputsFail(t *testing.T, b *bed, on scriptMaker) {
	b.fail(on("echo all is well", "port:integer"), "did not return its output port")
	b.fail(on(`echo port=high >"$TOSCA_OUTPUTS"`, "port:integer"), "port", "integer")
	b.fail(on(`echo 8080 >"$TOSCA_OUTPUTS"`, "port:integer"), "line 1", "name=value")
	b.fail(on("export port=80; false", "port:integer"), "status 1")
}

func failureShowsStderr(t *testing.T, b *bed, on scriptMaker) {
	o := b.fail(on("seq 5000 >&2; printf 'disk full' >&2; echo chatter; exit 3"), "op.sh exited with status 3", "5000\ndisk full")
	if strings.Contains(o.err.Error(), "chatter") || len(o.err.Error()) > 500 || strings.Count(o.log, "\n") != 5002 {
		t.Errorf("the log has %d lines, and the error is\n%v", strings.Count(o.log, "\n"), o.err)
	}
}

func artifactsTravel(t *testing.T, b *bed, on scriptMaker) {
	files := []string{
		"bin/op.sh", `. "$(dirname "$0")/../lib/words.sh"; cat "$PAGE"; ls "$TOSCA_ARTIFACTS"; echo kept >note`,
		"lib/words.sh", "echo hello", "site/index.html", "page\n", "service.yaml", "the template",
	}
	call := on("")
	call.Implementation = &tosca.Implementation{Primary: artifact("bin/op.sh", "", files...), Dependencies: []*tosca.Artifact{artifact("lib", "", files...)}}
	call.Inputs["PAGE"] = artifact("site/index.html", "", files...).Location()
	want(t, b.succeed(call).log, "hello\npage\nbin\nlib\nsite\n")

	want(t, b.succeed(on("cat note")).log, "kept\n")
	other := on("ls")
	other.Instance.ID = "i2"
	want(t, b.succeed(other).log, "")
}

func secretsAreMasked(t *testing.T, b *bed, on scriptMaker) {
	const secret, made = "hunter2-first\nhunter2-second", "made-by-the-step"
	call := on(`printf %s "${KEY:0:5}"; sleep 0.05; echo "${KEY:5}"; printf %s "$KEY" | base64; echo "using $KEY" >&2; exit 1`)
	call.Inputs["KEY"] = tosca.StringValue(secret).AsSecret()
	o := b.fail(call, "using "+tosca.Mask)
	if said := o.log + o.err.Error(); strings.Contains(said, "hunte") || strings.Contains(said, "aHVudGVy") {
		t.Errorf("a secret shows:\n%s", said)
	}

	call = on(`set -x; echo "{\"password\": \"made-by-$WHO\", \"url\": \"db://$KEY\", \"port\": 1}"`, "password:string", "url:string", "port:integer")
	call.Inputs = tosca.Values{"KEY": tosca.StringValue("hunter2").AsSecret(), "WHO": tosca.StringValue("the-step")}
	call.Outputs["password"].Secret = true
	o = b.succeed(call)
	wantOutputs(t, o, `{"password":"`+made+`","port":1,"url":"db://hunter2"}`)
	want(t, string(o.Outputs.AppendJSON(nil)), `{"password":"(secret)","port":1,"url":"(secret)"}`)
	if strings.Contains(o.log, made) || !strings.Contains(o.log, "+ echo") {
		t.Errorf("the log is\n%s", o.log)
	}
	b.wantNoneOnDisk("hunter2")
	b.wantNoneOnDisk(made)
}

func locked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func daemonOutlivesItsStep(t *testing.T, b *bed, on scriptMaker) {
	lock, beats := filepath.Join(b.writable, "daemon"), filepath.Join(b.writable, "beats")
	// It keeps the step's output open and goes on writing to it.
	b.succeed(on(holdLock(lock) + "(set -e; while sleep 0.02; do echo out; echo err >&2; echo >>" + beats + "; done) & echo $! >pid"))
	eventually(t, "the daemon keeps running", func() bool { return len(readFile(beats)) > 10 })
	b.succeed(on(`kill "$(cat pid)"`))
	eventually(t, "the daemon has ended", func() bool { return !locked(lock) })
}

func timeoutEndsChildren(t *testing.T, b *bed, on scriptMaker) {
	lock := filepath.Join(b.writable, "slow")
	call := on(holdLock(lock) + "echo working >&2; sleep 600 & sleep 600")
	call.Implementation.Timeout = time.Second
	if o := b.fail(call, "timed out after 1s"); !errors.Is(o.err, context.DeadlineExceeded) {
		t.Errorf("%v is not a deadline's error", o.err)
	}
	eventually(t, "the step's children have ended", func() bool { return !locked(lock) })
}

func manyStepsAtOnce(t *testing.T, b *bed, on scriptMaker) {
	var steps sync.WaitGroup
	for n := range 24 {
		steps.Go(func() {
			call := on(`echo "$N"; echo "n=$N" >"$TOSCA_OUTPUTS"`, "n:integer")
			call.Inputs["N"] = tosca.IntValue(int64(n))
			o := b.try(call)
			want(t, fmt.Sprint(o.Outputs["n"], " ", o.log, o.err), fmt.Sprintf("%d %d\n<nil>", n, n))
		})
	}
	steps.Wait()
}
