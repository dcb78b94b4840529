package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// invoke runs a command line in this process.
func invoke(t *testing.T, args ...string) (status int, stdout, stderr string) {
	var out, complaints strings.Builder
	status = (&app{stdin: strings.NewReader(""), stdout: &out, stderr: &complaints}).execute(t.Context(), args)
	return status, out.String(), complaints.String()
}

func emptyAccount(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	for _, name := range []string{"INVENTORY_URL", "INVENTORY_TOKEN", "INVENTORY_ENV"} {
		t.Setenv(name, "")
	}
}

// witness is a server that answers with the token that it was sent, as its one environment.
func witness(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"data": {"result": [%q]}}`, r.URL.Path+" <"+r.Header.Get("Authorization")+">")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func announced(t *testing.T, url, token string) {
	withdraw, err := announce(url, token)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(withdraw)
}

func wantSeen(t *testing.T, want string, flags ...string) {
	t.Helper()
	if _, stdout, stderr := invoke(t, append([]string{"get", "environments"}, flags...)...); !strings.Contains(stdout+stderr, want) {
		t.Errorf("%v: got %q, want %q", flags, stdout+stderr, want)
	}
}

func TestTheLocalTokenGoesOnlyToItsOwnServer(t *testing.T) {
	emptyAccount(t)
	own, other := witness(t), witness(t)
	wantSeen(t, "inventory serve")
	announced(t, own, "local")
	wantSeen(t, "/graphql <Bearer local>")
	wantSeen(t, "/graphql/prod <Bearer local>", "--url", strings.Replace(own, "127.0.0.1", "localhost", 1)+"/", "--env", "prod")
	wantSeen(t, "<>", "--url", other)

	announced(t, other, "second")
	wantSeen(t, "several servers")
	wantSeen(t, "<Bearer second>", "--url", other)
	t.Setenv("INVENTORY_TOKEN", "given\n")
	wantSeen(t, "<Bearer given>", "--url", own)
}

func TestAKilledServersTokenGoesNowhere(t *testing.T) {
	emptyAccount(t)
	squatter := witness(t)
	dir, _ := announcementsDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "left.json"), fmt.Appendf(nil, `{"url": %q, "token": "local"}`, squatter), 0o600); err != nil {
		t.Fatal(err)
	}
	wantSeen(t, "runs no server")
	wantSeen(t, "<>", "--url", squatter)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	emptyAccount(t)
	redirecting := httptest.NewServer(http.RedirectHandler(witness(t), http.StatusTemporaryRedirect))
	defer redirecting.Close()
	announced(t, redirecting.URL, "local")
	wantSeen(t, "307 Temporary Redirect")
}

func TestWrongUsageExitsWithTwoBeforeAnyRequest(t *testing.T) {
	emptyAccount(t)
	for _, line := range []string{
		"frobnicate", "get", "get widgets", "deploy shop", "deploy shop a.yaml --template t", "deploy shop a.yaml -i novalue",
		"scale shop web", "scale shop web many", "scale shop web +1", "scale shop web -1", "scale shop web 2 --remove 1",
		"scale shop web 2 --max-unavailable 0", "undeploy", "import dc hosts.csv --type Host", "validate a.yaml --map nofolder",
		"get instances --where zone", "tree --at yesterday", "notify a/b[0] I.n -o x", "grant shop", "export", "template",
		"get runs --state done", "token create ci --role boss", "tree --at 1h --type Host",
	} {
		if status, stdout, stderr := invoke(t, strings.Fields(line)...); status != exitUsage || stdout != "" || !strings.Contains(stderr, "--help") {
			t.Errorf("%s: got status %d, %q and %q", line, status, stdout, stderr)
		}
	}
}
