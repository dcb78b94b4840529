package operation_test

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/operation"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// bed is a runner with a data folder, and a folder that its operations may write to.
type bed struct {
	*operation.Runner
	tb             testing.TB
	config         operation.Config
	root, writable string
}

func newBed(tb testing.TB, adjust ...func(*operation.Config)) *bed {
	b := &bed{tb: tb, root: tb.TempDir()}
	b.writable = filepath.Join(b.root, "writable")
	must(tb, os.Mkdir(b.writable, 0o755))
	b.config = operation.Config{DataDir: filepath.Join(b.root, "data"), SandboxWrite: []string{b.writable}, ParseYAML: ingest.ParseValue}
	for _, f := range adjust {
		f(&b.config)
	}
	b.open()
	tb.Cleanup(func() {
		must(tb, b.RemoveService("test", "shop"))
		b.Close()
	})
	return b
}

func (b *bed) open() {
	var err error
	b.Runner, err = operation.New(b.config)
	must(b.tb, err)
}

func withSettings(tb testing.TB, yaml string) func(*operation.Config) {
	return func(c *operation.Config) { c.SettingsFile = writeFile(tb, tb.TempDir(), "operations.yaml", yaml) }
}

// outcome is what a call gave and said.
type outcome struct {
	operation.Result
	log string
	err error
}

func (b *bed) try(call operation.Call) outcome {
	var log strings.Builder
	call.Log = &log
	result, err := b.Run(b.tb.Context(), call)
	return outcome{result, log.String(), err}
}

func (b *bed) succeed(call operation.Call) outcome {
	b.tb.Helper()
	o := b.try(call)
	if o.err != nil {
		b.tb.Fatalf("%v\nlog:\n%s", o.err, o.log)
	}
	return o
}

func (b *bed) fail(call operation.Call, naming ...string) outcome {
	b.tb.Helper()
	o := b.try(call)
	wantError(b.tb, o.err, naming...)
	return o
}

// wantNoneOnDisk fails if any file of the data folder holds the text.
func (b *bed) wantNoneOnDisk(secret string) {
	b.tb.Helper()
	must(b.tb, filepath.WalkDir(b.config.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(readFile(path), secret) {
			b.tb.Errorf("%s holds the secret", path)
		}
		return err
	}))
}

// artifact is the file or folder name among files, which are given as name, content, name, content.
func artifact(name, typeName string, files ...string) *tosca.Artifact {
	a := &tosca.Artifact{Path: name, Files: map[string][]byte{}, Digest: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files))), Properties: map[string]*tosca.Expr{}}
	for i := 0; i < len(files); i += 2 {
		a.Files[files[i]] = []byte(files[i+1])
	}
	if typeName != "" {
		a.Type = &tosca.Type{TypeID: tosca.TypeID{Name: typeName}}
	}
	return a
}

func callOf(primary *tosca.Artifact, outputs ...string) operation.Call {
	call := operation.Call{
		Environment: "test", Service: "shop", Operation: "create", StepKey: rand.Text(),
		Instance:       topology.End{ID: "i1", Address: topology.Address{Service: "shop", Path: "web", Index: 2}},
		Implementation: &tosca.Implementation{Primary: primary, Timeout: 2 * time.Minute},
		Inputs:         tosca.Values{}, Outputs: map[string]*tosca.Output{},
	}
	for _, output := range outputs {
		name, typeName, _ := strings.Cut(output, ":")
		call.Outputs[name] = &tosca.Output{Property: tosca.Property{Name: name, Type: tosca.Builtin(typeName), Required: true}}
	}
	return call
}

// script is a call of a script. Outputs are written name or name:type.
func script(source string, outputs ...string) operation.Call {
	return callOf(artifact("op.sh", "", "op.sh", source), outputs...)
}

func values(tb testing.TB, yaml string) tosca.Values {
	tb.Helper()
	v, err := ingest.ParseValue([]byte(yaml))
	must(tb, err)
	return v.Fields()
}

func host(tb testing.TB, yaml string) *topology.Instance {
	return &topology.Instance{
		Address: topology.Address{Service: "shop", Path: "machine"}, Shape: &tosca.Shape{},
		Holdings: topology.Holdings{Properties: values(tb, yaml)},
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func want(tb testing.TB, got, wanted string) {
	tb.Helper()
	if got != wanted {
		tb.Errorf("got  %q\nwant %q", got, wanted)
	}
}

func wantOutputs(tb testing.TB, o outcome, json string) {
	tb.Helper()
	want(tb, string(tosca.MapValue(o.Outputs).RevealJSON()), json)
}

func wantError(tb testing.TB, err error, naming ...string) {
	tb.Helper()
	if err == nil {
		tb.Fatalf("no error; want one naming %q", naming)
	}
	for _, word := range naming {
		if !strings.Contains(err.Error(), word) {
			tb.Errorf("the error does not name %q:\n%v", word, err)
		}
	}
}

func writeFile(tb testing.TB, dir, name, content string) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	must(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			tb.Fatalf("still not so: %s", what)
		}
	}
}

// holdLock is shell text whose processes hold a lock on the file for as long as any of them lives,
// which a test can see from outside their process namespace.
func holdLock(file string) string {
	return fmt.Sprintf("exec 9>%[1]s; flock 9; echo held >%[1]s\n", file)
}
