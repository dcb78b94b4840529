package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// exchange is a command of a page, and the output that the page shows for it.
type exchange struct {
	command string
	shown   []string
}

// exchanges are those of a page's console blocks.
func exchanges(page string) (all []exchange) {
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				all = append(all, exchange{command: command})
			} else {
				all[len(all)-1].shown = append(all[len(all)-1].shown, line)
			}
		}
	}
	return all
}

// missing is the first line shown that the output lacks, in order. Spacing does not count, "..."
// stands for any text, and the output may have more lines.
func (e exchange) missing(output string) string {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	printed := strings.Split(output, "\n")
	for _, line := range e.shown {
		if squeeze(line) == "" || squeeze(line) == "..." {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), `\.\.\.`, ".*") + "$")
		for len(printed) > 0 && !pattern.MatchString(squeeze(printed[0])) {
			printed = printed[1:]
		}
		if len(printed) == 0 {
			return line
		}
		printed = printed[1:]
	}
	return ""
}

// A command must fail if the page shows it printing an error, and otherwise succeed.
func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"docs/tutorial.md", "docs/tasks.md", "docs/import-export.md", "examples/README.md"} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			page := must(t, func() ([]byte, error) { return os.ReadFile(filepath.Join("..", name)) })
			dir, env := t.TempDir(), append(os.Environ(), must(t, suite.server).settings()...)
			if err := os.CopyFS(dir, os.DirFS(must(t, suite.examples))); err != nil {
				t.Fatal(err)
			}
			all := exchanges(string(page))
			if len(all) == 0 {
				t.Fatal("the page has no commands")
			}
			for _, e := range all {
				cmd := exec.Command("sh", "-c", e.command)
				cmd.Dir, cmd.Env = dir, env
				output, err := cmd.CombinedOutput()
				refused := strings.Contains(strings.Join(e.shown, ""), "error: ")
				if missing := e.missing(string(output)); missing != "" || refused != (err != nil) {
					t.Fatalf("$ %s%s\nended with %v; the page shows %q", e.command, output, err, missing)
				}
			}
		})
	}
}
