package sandbox

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxTasks bounds the processes and threads of one service, its daemons included.
	maxTasks = 32768
	// memoryMount are the options of each folder that is kept in memory.
	memoryMount = "size=1g,nr_inodes=256k,mode="
)

func describeHelper(cmd *exec.Cmd, unconfined bool) error {
	cmd.Path = "/proc/self/exe" // still right after an upgrade has replaced the file
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if unconfined {
		return nil
	}
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC
	cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = same(os.Geteuid()), same(os.Getegid())
	cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_RESOURCE, unix.CAP_DAC_OVERRIDE}
	return nil
}

// enterNamespaces furnishes the namespaces that the helper was started in.
func enterNamespaces(dir string) (greeting, error) {
	outerPID, err := os.Readlink("/proc/self")
	if err != nil {
		return greeting{}, err
	}
	scratch := filepath.Join(dir, scratchDir)
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	m.mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	m.mount("tmpfs", scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, memoryMount+"700")
	if m.err != nil {
		return greeting{}, m.err
	}
	limitService()
	// The server may have inherited open files from whatever started it.
	if err := unix.CloseRange(listenerFD, math.MaxInt32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return greeting{}, err
	}
	// Commands share the helper's user. This keeps them out of its memory, descriptors and mounts.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return greeting{}, err
	}
	return greeting{ScratchOutside: filepath.Join("/proc", outerPID, "root", scratch), ScratchInside: scratchInside}, nil
}

// limitService sets the outer bounds, each where the kernel has it.
func limitService() {
	set := func(path string, n int) { _ = os.WriteFile(path, []byte(strconv.Itoa(n)), 0) }
	set("/proc/sys/user/max_user_namespaces", 0)
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // a core file would put secrets on disk
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: maxTasks, Max: maxTasks})
	// Root is exempt from that. Before Linux 6.14 pid_max is the whole machine's, and not ours to set.
	if major, minor := kernelVersion(); major > 6 || major == 6 && minor >= 14 {
		set("/proc/sys/kernel/pid_max", maxTasks)
	}
}

func kernelVersion() (major, minor int) {
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	}
	return major, minor
}

// limitProcess bounds what one process can allocate between two counts, or after its step. It leaves
// room for memory that is reserved and never used.
func limitProcess(pid int, memory int64) {
	if memory > 0 {
		limit := uint64(2*memory + 1<<30)
		_ = unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil) // it may have ended
	}
}

// confineThread takes the calling goroutine's thread for good, and restricts it alone.
func confineThread(dir string, policy Policy, network bool) error {
	runtime.LockOSThread()
	namespaces := unix.CLONE_FS | unix.CLONE_NEWNS
	if !network {
		namespaces |= unix.CLONE_NEWNET
	}
	if err := unix.Unshare(namespaces); err != nil {
		return fmt.Errorf("unshare: %w", err)
	}
	if !network {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("raising the loopback interface: %w", err)
		}
	}
	if err := buildRoot(dir, policy); err != nil {
		return err
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	abi, err := restrictSockets(dir, policy, network)
	if err != nil {
		return err
	}
	// On the host's network, only Landlock's scopes tell the host's abstract sockets from our own.
	return filterSystemCalls(!network || abi >= landlockScopes)
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// dropPrivileges empties the bounding set too, or root would get its capabilities back on exec.
func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
	)
}
