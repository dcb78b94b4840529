package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// demo is a running examples/demo.sh.
type demo struct {
	*testing.T
	process *exec.Cmd
	ended   chan struct{}
	dir     string
	env     []string
	shop    string
}

func startDemo(t *testing.T) *demo {
	d := &demo{T: t, dir: t.TempDir(), ended: make(chan struct{})}
	// With no URL and no token, commands must find the server as they do in a user's second terminal.
	d.env = append(os.Environ(), must(t, func() ([]string, error) { return serverSettings(d.dir) })...)
	d.env = append(d.env, "INVENTORY_URL=", "INVENTORY_TOKEN=", newEnvironment())
	log := must(t, func() (*os.File, error) { return os.Create(filepath.Join(d.dir, "output")) })
	defer log.Close()
	d.process = exec.Command("bash", "examples/demo.sh", "--neo4j-uri", must(t, suite.database).URI)
	d.process.Dir, d.process.Stdout, d.process.Stderr = must(t, suite.examples), log, log
	d.process.Env = append([]string{"DEMO_DIR=" + d.dir, "DEMO_LISTEN=" + must(t, freeAddress)}, d.env...)
	if err := d.process.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = d.process.Wait()
		close(d.ended)
	}()
	t.Cleanup(d.stop)
	var said []byte
	eventually(func() bool {
		said, _ = os.ReadFile(log.Name())
		return regexp.MustCompile("Press Ctrl-C|has stopped").Match(said)
	})
	shop := regexp.MustCompile(`The shop: +(http\S+)`).FindSubmatch(said)
	if shop == nil {
		t.Fatalf("the demo did not come up:\n%s", said)
	}
	d.shop = string(shop[1])
	return d
}

func (d *demo) stop() {
	_ = d.process.Process.Signal(syscall.SIGTERM)
	<-d.ended
}

func (d *demo) inventory(args ...string) string {
	d.Helper()
	cmd := exec.Command("inventory", args...)
	cmd.Env = d.env
	said, err := cmd.CombinedOutput()
	if err != nil {
		d.Fatalf("inventory %s: %v\n%s", strings.Join(args, " "), err, said)
	}
	return string(said)
}

func visit(url string) (page string, err error) {
	reply, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, body)
	}
	return string(body), err
}

// underLoad runs a command while two visitors reload the shop, and fails if one of their requests does.
func (d *demo) underLoad(args ...string) {
	d.Helper()
	done := make(chan struct{})
	var visitors sync.WaitGroup
	defer visitors.Wait()
	defer close(done)
	for range 2 {
		visitors.Go(func() {
			for {
				if _, err := visit(d.shop); err != nil {
					d.Errorf("a request failed during %v: %v", args, err)
					return
				}
				select {
				case <-done:
					return
				case <-time.After(2 * time.Millisecond):
				}
			}
		})
	}
	d.inventory(args...)
}

// wantWebs checks that the balancer spreads requests over so many web processes, all with this greeting.
func (d *demo) wantWebs(count int, greeting string) {
	d.Helper()
	webs := map[string]bool{}
	for range 2 * count {
		page, err := visit(d.shop)
		web, _, _ := strings.Cut(page, ",")
		if webs[web] = true; err != nil || !strings.HasPrefix(page, greeting+" from shop/web[") {
			d.Fatalf("got %q, %v", page, err)
		}
	}
	if len(webs) != count {
		d.Errorf("these answered: %v", webs)
	}
}

func TestTheDemoDropsNoRequestAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	d := startDemo(t)
	d.wantWebs(3, "Hello")

	d.underLoad("update", "shop", "-i", "greeting=Welcome")
	d.wantWebs(3, "Welcome")

	if guests := d.inventory("impact", "platform/host[0]"); !strings.Contains(guests, "shop/web") {
		t.Fatalf("the host has nothing to drain:\n%s", guests)
	}
	d.underLoad("drain", "platform/host[0]")
	if guests := d.inventory("impact", "platform/host[0]"); strings.Contains(guests, "shop/") {
		t.Errorf("after the drain the host still has\n%s", guests)
	}
	d.wantWebs(3, "Welcome")

	d.underLoad("scale", "shop", "web", "5")
	d.wantWebs(5, "Welcome")
	d.underLoad("scale", "shop", "web", "2")
	d.wantWebs(2, "Welcome")
	d.inventory("check")

	urls := regexp.MustCompile(`http://[0-9.:]+`).FindAllString(d.inventory("get", "instances", "--show", "url"), -1)
	if len(urls) != 4 {
		t.Errorf("the store, the balancer and two web processes are at %v", urls)
	}
	d.stop()
	for _, url := range urls {
		if _, err := visit(url); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("%s outlived the demo: %v", url, err)
		}
	}
	for process := range strings.Lines(string(must(t, exec.Command("ps", "-A", "-ww", "-o", "args").Output))) {
		if strings.Contains(process, d.dir) {
			t.Errorf("this outlived the demo: %s", process)
		}
	}
}
