package cli

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"example.com/inventory/internal/localdb/dbtest"
)

func TestASettingComesFromAFlagTheEnvironmentOrTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "server.yaml")
	settle := func(text string, args ...string) (*serveFlags, error) {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		cmd := &cobra.Command{RunE: func(*cobra.Command, []string) error { return nil }, SilenceErrors: true, SilenceUsage: true}
		flags := addServeFlags(cmd)
		cmd.SetArgs(append(args, "--config", file))
		return flags, cmd.Execute()
	}
	t.Setenv("INVENTORY_MAX_RUNS", "2")
	t.Setenv("INVENTORY_PARALLELISM", "2")
	t.Setenv("INVENTORY_SANDBOX_READ", "/c;/d")
	f, err := settle("max-runs: 3\nparallelism: 3\nlease: 3s\nsandbox-write: [/a, /b]\nno-sandbox: true\nstep-memory: 1 GiB\n", "--max-runs", "1")
	require.NoError(t, err)
	require.Equal(t, []any{1, 2, 3 * time.Second, []string{"/a", "/b"}, []string{"/c", "/d"}, true, int64(1 << 30)},
		[]any{f.runs.MaxRuns, f.runs.Parallelism, f.runs.Lease, f.operations.SandboxWrite, f.operations.SandboxRead, f.operations.Unconfined, f.operations.Limits.Memory})

	for text, says := range map[string]string{"max-run: 1": `"max-run"`, "lease: soon": "the setting lease", "listen: [a, b]": "one value", "- listen": "must map"} {
		_, err := settle(text)
		require.ErrorContains(t, err, says)
	}
}

func TestServeRefusesBeforeItStartsADatabase(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for says, args := range map[string][]string{
		"is in use":       {"--listen", taken.Addr().String()},
		"beyond loopback": {"--listen", ":0"},
		"go together":     {"--tls-key", "key.pem"},
		"TLS certificate": {"--tls-cert", "none.pem", "--tls-key", "none.pem"},
		"not an https":    {"--listen", "127.0.0.1:0", "--oidc-issuer", "ftp://localhost"},
	} {
		data := t.TempDir()
		status, _, stderr := invoke(t, append([]string{"serve", "--data", data}, args...)...)
		require.NotEqual(t, exitDone, status)
		require.Contains(t, stderr, says)
		require.NoDirExists(t, filepath.Join(data, "neo4j"))
	}
}

// selfSigned writes a certificate for loopback, with its key, to one file.
func selfSigned(t *testing.T) (file string, roots *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	own := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	file, roots = filepath.Join(t.TempDir(), "server.pem"), x509.NewCertPool()
	require.NoError(t, os.WriteFile(file, text, 0o600))
	roots.AppendCertsFromPEM(text)
	return file, roots
}

func TestServeOverTLSWithATokenOfItsOwn(t *testing.T) {
	database, release, err := dbtest.Open(t.Context())
	require.NoError(t, err)
	defer release()
	emptyAccount(t)
	t.Setenv("INVENTORY_ADMIN_TOKEN", "")
	t.Setenv("NEO4J_USERNAME", database.Username)
	t.Setenv("NEO4J_PASSWORD", database.Password)
	data := t.TempDir()
	certificate, roots := selfSigned(t)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	results, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- (&app{stdout: stdout, stderr: t.Output()}).execute(ctx, []string{
			"serve", "--json", "--data", data, "--listen", "127.0.0.1:0", "--neo4j-uri", database.URI, "--tls-cert", certificate, "--tls-key", certificate,
		})
	}()
	var serving struct{ URL string }
	require.NoError(t, json.NewDecoder(bufio.NewReader(results)).Decode(&serving))
	token, err := os.ReadFile(filepath.Join(data, "admin-token"))
	require.NoError(t, err)
	require.Equal(t, []localServer{{serving.URL, strings.TrimSpace(string(token))}}, localServers())

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, serving.URL+"/graphql?query={viewer{role}}", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+localServers()[0].Token)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.JSONEq(t, `{"data": {"viewer": {"role": "ADMIN"}}}`, string(answer))

	_, _, stderr := invoke(t, "serve", "--data", data)
	require.Contains(t, stderr, "in use")
	stop()
	require.Equal(t, exitDone, <-status)
	require.Empty(t, localServers())
}
