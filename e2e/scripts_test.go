package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) { runScripts(t, "testdata") }

// runScripts gives each script an environment of its own, and a copy of testdata/fixtures. The
// fixtures' operations keep their journal in $DESK, and look there for files that make them fail or wait.
func runScripts(t *testing.T, dir string) {
	t.Parallel()
	s := must(t, suite.server)
	examples, _ := filepath.Abs("../examples")
	testscript.Run(t, testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"journal": journal, "until": until, "capture": capture},
		Setup: func(env *testscript.Env) error {
			desk, err := os.MkdirTemp(s.writable, "desk")
			if err != nil {
				return err
			}
			env.Vars = append(append(env.Vars, s.settings()...), "DESK="+desk, "EXAMPLES="+examples, "HOME="+env.WorkDir)
			return copyFixtures(env.WorkDir, desk)
		},
	})
}

func copyFixtures(work, desk string) error {
	for _, name := range []string{"types.yaml", "step.sh", "mail.yaml", "batch.yaml", "servers.csv"} {
		text, err := os.ReadFile(filepath.Join("testdata", "fixtures", name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(work, name), []byte(strings.ReplaceAll(string(text), "$DESK", desk)), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(desk, "journal"), nil, 0o644)
}

// journal [-sorted] LINE... checks that exactly these operations have run since it was last called.
// With no lines, none must have; -skip passes over them.
func journal(ts *testscript.TestScript, _ bool, want []string) {
	path := filepath.Join(ts.Getenv("DESK"), "journal")
	got := strings.FieldsFunc(ts.ReadFile(path), func(r rune) bool { return r == '\n' })
	ts.Check(os.Truncate(path, 0))
	switch {
	case slices.Equal(want, []string{"-skip"}):
		return
	case len(want) > 0 && want[0] == "-sorted":
		want = slices.Sorted(slices.Values(want[1:]))
		slices.Sort(got)
	}
	if !slices.Equal(got, want) {
		ts.Fatalf("these operations ran:\n%s", strings.Join(got, "\n"))
	}
}

// until PATTERN COMMAND... runs a command again and again until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	var output []byte
	if !eventually(func() bool {
		cmd := exec.Command(args[1], args[2:]...)
		cmd.Dir = ts.MkAbs(".")
		for _, name := range []string{"INVENTORY_URL", "INVENTORY_TOKEN", "INVENTORY_ENV"} {
			cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
		}
		output, _ = cmd.CombinedOutput()
		return pattern.Match(output)
	}) {
		ts.Fatalf("the output never matched; at last it was\n%s", output)
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("the output does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}
