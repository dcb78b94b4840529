package server

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

// Certificates are the files of a TLS certificate, which may be renewed while the server runs.
type Certificates struct {
	Chain, Key string

	mutex  sync.Mutex
	loaded *tls.Certificate
	at     time.Time
}

// Current reads the files again at most once a minute. While they cannot be read, as between the
// writing of one and of the other, the certificate that was read before stays in use.
func (c *Certificates) Current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.at) > time.Minute {
		certificate, err := tls.LoadX509KeyPair(c.Chain, c.Key)
		if err == nil {
			c.loaded = &certificate
		} else if c.loaded == nil {
			return nil, fmt.Errorf("reading the TLS certificate %s and its key %s: %w", c.Chain, c.Key, err)
		}
		c.at = time.Now()
	}
	return c.loaded, nil
}
