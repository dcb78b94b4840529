package place

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

// ErrDeniedPort is wrapped by the error for a port that Dial refuses.
var ErrDeniedPort = errors.New("that is the database's port, which no operation may reach")

// Dial connects from this process on a template's behalf, to any port but the denied ones.
func Dial(ctx context.Context, address string, denied []int) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 15 * time.Second, Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err == nil && slices.Contains(denied, int(to.Port())) {
			return ErrDeniedPort
		}
		return err
	}}
	return dialer.DialContext(ctx, "tcp", address)
}
