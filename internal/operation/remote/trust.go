package remote

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// trust decides whether a host is the one that was meant.
type trust struct {
	learned string
	mu      sync.Mutex
}

// checker judges the key of one login's host.
type checker struct {
	trust *trust
	login *Login
	// pinned is the login's own HostKey, if that is a whole key.
	pinned ssh.PublicKey
}

func (t *trust) checker(l *Login) (c *checker, err error) {
	c = &checker{trust: t, login: l}
	if l.HostKey != "" && !strings.HasPrefix(l.HostKey, "SHA256:") {
		if c.pinned, _, _, _, err = ssh.ParseAuthorizedKey([]byte(l.HostKey)); err != nil {
			return nil, errors.New("host_key is neither a public key (ssh-ed25519 AAAA...) nor a fingerprint (SHA256:...)")
		}
	}
	return c, nil
}

// files are those of the login that exist. Only a login that accepts new keys believes the learned ones.
func (t *trust) files(l *Login) []string {
	files := []string{l.KnownHosts}
	if l.AcceptNew {
		files = append(files, t.learned)
	}
	return slices.DeleteFunc(files, func(path string) bool { _, err := os.Stat(path); return err != nil })
}

func (c *checker) lookUp(key ssh.PublicKey) error {
	known, err := knownhosts.New(c.trust.files(c.login)...)
	if err != nil {
		return err
	}
	return known(c.login.Address, &net.TCPAddr{}, key)
}

// algorithms has the host show a key of a type that we know it by.
func (c *checker) algorithms() []string {
	var types []string
	if c.pinned != nil {
		types = append(types, c.pinned.Type())
	} else if nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)); err == nil && c.login.HostKey == "" {
		if mismatch := (*knownhosts.KeyError)(nil); errors.As(c.lookUp(nobody), &mismatch) {
			for _, known := range mismatch.Want {
				types = append(types, known.Key.Type())
			}
		}
	}
	if i := slices.Index(types, ssh.KeyAlgoRSA); i >= 0 {
		types = slices.Replace(types, i, i+1, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
	}
	return append(append(types, ssh.KeyAlgoED25519), ssh.SupportedAlgorithms().HostKeys...)
}

func (c *checker) verify(key ssh.PublicKey) error {
	shown := ssh.FingerprintSHA256(key)
	if c.login.HostKey != "" {
		if strings.TrimSpace(c.login.HostKey) == shown || c.pinned != nil && bytes.Equal(c.pinned.Marshal(), key.Marshal()) {
			return nil
		}
		return fmt.Errorf("the host's key is %s, which is not its host_key", shown)
	}
	c.trust.mu.Lock()
	defer c.trust.mu.Unlock()
	var mismatch *knownhosts.KeyError
	switch err := c.lookUp(key); {
	case !errors.As(err, &mismatch):
		return err
	case len(mismatch.Want) > 0:
		return fmt.Errorf("the host's key has changed to %s; if it was rebuilt, remove line %d of %s", shown, mismatch.Want[0].Line, mismatch.Want[0].Filename)
	case !c.login.AcceptNew:
		return fmt.Errorf("the host's key %s is not known: if it is right, give it as the host's ssh.host_key, or add it to the credential's known_hosts", shown)
	}
	file, err := os.OpenFile(c.trust.learned, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, knownhosts.Line([]string{c.login.Address}, key))
	return errors.Join(err, file.Close())
}

// OpenSSHConfig is the name of the configuration among OpenSSHFiles. It finds the others in the folder
// that the variable TOSCA_SCRATCH names.
const OpenSSHConfig = "ssh/config"

// Alias is the name under which OpenSSHFiles offers the login at that index.
func Alias(index int) string { return fmt.Sprint("host", index) }

// OpenSSHFiles returns the files with which the ssh program makes the same logins, trusting the same
// keys. With meetFirst it connects to the first host, so that a key is learned or an error is ours.
func (p *Pool) OpenSSHFiles(ctx context.Context, logins []*Login, meetFirst bool) (map[string][]byte, error) {
	files := map[string][]byte{OpenSSHConfig: nil}
	plain := regexp.MustCompile(`^[\w.:@][\w.:@-]*$`)
	for i, l := range logins {
		for alias := Alias(i); l != nil; alias, l = alias+"-jump", l.Jump {
			name, port, err := net.SplitHostPort(l.Address)
			if err != nil || !plain.MatchString(name) || !plain.MatchString(port) || !plain.MatchString(l.User) {
				return nil, fmt.Errorf("%q is not a user and an address", l.User+"@"+l.Address)
			}
			known, err := p.knownKeys(ctx, l, meetFirst && i == 0)
			if err != nil {
				return nil, err
			}
			files["ssh/"+alias+".key"], files["ssh/"+alias+".known"] = []byte(strings.TrimSpace(l.Key)+"\n"), known
			config := fmt.Appendf(files[OpenSSHConfig], openSSHHost, alias, name, port, l.User)
			if l.Jump != nil {
				config = fmt.Appendf(config, "  ProxyJump %s-jump\n", alias)
			}
			files[OpenSSHConfig] = config
		}
	}
	return files, nil
}

const openSSHHost = `Host %[1]s
  HostName %[2]s
  Port %[3]s
  User %[4]s
  IdentityFile "${TOSCA_SCRATCH}/ssh/%[1]s.key"
  UserKnownHostsFile "${TOSCA_SCRATCH}/ssh/%[1]s.known"
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
  IdentitiesOnly yes
  BatchMode yes
`

// knownKeys gives the text of a known_hosts file for one login.
func (p *Pool) knownKeys(ctx context.Context, l *Login, meet bool) (known []byte, err error) {
	check, err := p.trust.checker(l)
	if err != nil {
		return nil, err
	}
	key := check.pinned
	if meet {
		c, release, err := p.connect(ctx, l)
		if err != nil {
			return nil, err
		}
		key = c.hostKey
		release()
	}
	if _, isCertificate := key.(*ssh.Certificate); key != nil && !isCertificate {
		return []byte(knownhosts.Line([]string{l.Address}, key) + "\n"), nil
	}
	for _, path := range p.trust.files(l) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		known = append(append(known, data...), '\n')
	}
	return known, nil
}
