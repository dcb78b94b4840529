package remote

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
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
