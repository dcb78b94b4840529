package remote

import (
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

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
