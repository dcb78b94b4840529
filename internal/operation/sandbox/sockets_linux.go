package sandbox

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what we use.
const (
	landlockPorts       = 4 // Linux 6.7
	landlockScopes      = 6
	landlockSocketFiles = 9
)

// restrictSockets closes what namespaces leave open: the denied ports and the abstract sockets of the
// host's network, and the host's socket files inside folders that are shown. It makes Landlock's three
// system calls itself, because go-landlock restricts every thread and would bring in cgo.
func restrictSockets(dir string, policy Policy, network bool) (abi int, err error) {
	if version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		abi = int(version)
	}
	var handled unix.LandlockRulesetAttr
	if network && len(policy.DeniedPorts) > 0 {
		if abi < landlockPorts {
			return abi, errors.New("keeping a service with the network away from the database needs Landlock of Linux 6.7 or later")
		}
		handled.Handled_access_net = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	if network && abi >= landlockScopes {
		handled.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi >= landlockSocketFiles {
		// Once any right on files is handled, moving them between folders takes a rule too.
		handled.Handled_access_fs = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX | unix.LANDLOCK_ACCESS_FS_REFER
	}
	if handled == (unix.LandlockRulesetAttr{}) {
		return abi, nil
	}
	if err := enforce(handled, dir, policy.DeniedPorts); err != nil {
		return abi, fmt.Errorf("applying Landlock: %w", err)
	}
	return abi, nil
}

func enforce(handled unix.LandlockRulesetAttr, dir string, denied []int) (err error) {
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset))
	if handled.Handled_access_fs != 0 {
		err = errors.Join(allowBeneath(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER),
			allowBeneath(ruleset, filepath.Join(dir, instancesDir), unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX))
	}
	// Landlock can only allow, so every other port is named, once for a helper.
	for port := 0; err == nil && handled.Handled_access_net != 0 && port <= math.MaxUint16; port++ {
		if !slices.Contains(denied, port) {
			const ruleNetPort = 2
			err = addRule(ruleset, ruleNetPort, unsafe.Pointer(&[2]uint64{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(port)}))
		}
	}
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allowBeneath(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return addRule(ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}))
}

func addRule(ruleset, kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// filterSystemCalls refuses the ways around the rules above: kinds of socket that no namespace holds,
// TCP connections that Landlock does not see (MPTCP, SMC, Fast Open, io_uring), the account's key
// rings, and the calling conventions of other architectures.
func filterSystemCalls(unixSockets bool) error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("the sandbox does not support %s", runtime.GOARCH)
	}
	const x32 = 0x40000000
	f := slices.Concat(
		load(archOffset), unless(unix.BPF_JEQ, arch, refuse(unix.ENOSYS)),
		load(numberOffset), when(unix.BPF_JGE, x32, refuse(unix.ENOSYS)),
	)
	for _, number := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		f = append(f, when(unix.BPF_JEQ, number, refuse(unix.ENOSYS))...)
	}
	for _, send := range []struct{ number, flags uint32 }{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
		f = append(f, when(unix.BPF_JEQ, send.number,
			load(argumentOffset(send.flags)), when(unix.BPF_JSET, unix.MSG_FASTOPEN, refuse(unix.EOPNOTSUPP)), allow())...)
	}
	socket := slices.Concat(load(argumentOffset(0)), when(unix.BPF_JEQ, unix.AF_NETLINK, allow()))
	if unixSockets {
		socket = append(socket, when(unix.BPF_JEQ, unix.AF_UNIX, allow())...)
	}
	f = slices.Concat(f, when(unix.BPF_JEQ, unix.SYS_SOCKET, socket,
		unless(unix.BPF_JEQ, unix.AF_INET, unless(unix.BPF_JEQ, unix.AF_INET6, refuse(unix.EAFNOSUPPORT))),
		load(argumentOffset(2)), when(unix.BPF_JGT, unix.IPPROTO_RAW, refuse(unix.EPROTONOSUPPORT)), allow(),
	), allow())

	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("applying the system call filter: %w", errno)
	}
	return nil
}

// filter is a piece of a classic BPF program over struct seccomp_data.
type filter []unix.SockFilter

const (
	numberOffset = 0
	archOffset   = 4
)

// argumentOffset is that of an argument's low half, on a little-endian machine.
func argumentOffset(n uint32) uint32 { return 16 + 8*n }

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func when(test uint16, value uint32, then ...filter) filter {
	body := slices.Concat(then...)
	return append(filter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

func unless(test uint16, value uint32, body filter) filter {
	return append(filter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(len(body))}}, body...)
}

func allow() filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}} }

func refuse(errno unix.Errno) filter {
	return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}
