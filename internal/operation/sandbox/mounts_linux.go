package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const scratchInside = "/run/inventory"

// buildRoot gives the thread a root folder that holds only what the policy shows.
func buildRoot(dir string, policy Policy) error {
	policy.Read = append(slices.Clip(policy.Read), filepath.Join(dir, artifactsDir))
	policy.Write = append(slices.Clip(policy.Write), filepath.Join(dir, instancesDir))
	m := mounter{root: filepath.Join(dir, rootDir)}
	m.memory("/", "755")
	m.memory("/tmp", "1777")
	m.memory("/var/tmp", "1777")
	for _, r := range policy.rules() {
		if r.access == hidden {
			m.hide(r.path)
		} else {
			m.bind(r.source, r.path, r.access)
		}
	}
	m.devices()
	m.bind(filepath.Join(dir, scratchDir), scratchInside, writable)
	m.mount("proc", m.folder("/proc"), "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	m.seal(m.root, 0, unix.MOUNT_ATTR_RDONLY)
	if m.err != nil {
		return m.err
	}
	// This stacks the old root on the new one, and then takes it off.
	if err := errors.Join(unix.Chdir(m.root), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/")); err != nil {
		return fmt.Errorf("changing the root folder: %w", err)
	}
	return nil
}

// mounter mounts beneath root, and does nothing more after its first error.
type mounter struct {
	root string
	err  error
}

func (m *mounter) fail(what, path string, err error) {
	if m.err == nil && err != nil {
		m.err = fmt.Errorf("%s %s: %w", what, path, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	if m.err == nil {
		m.fail("mounting", target, unix.Mount(source, target, kind, flags, options))
	}
}

// folder makes a mount point. The folders that lead to it are not for commands to write in.
func (m *mounter) folder(path string) string {
	target := filepath.Join(m.root, path)
	if m.err == nil {
		m.fail("creating", target, os.MkdirAll(target, 0o555))
	}
	return target
}

func (m *mounter) memory(path, mode string) {
	m.mount("tmpfs", m.folder(path), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, memoryMount+mode)
}

func (m *mounter) bind(source, path string, a access) {
	target := filepath.Join(m.root, path)
	if info, err := os.Lstat(target); err == nil && info.Mode().Type() == fs.ModeSymlink {
		return // it leads to the same source, which is shown under its own name
	}
	if info, err := os.Stat(source); err == nil && info.IsDir() {
		m.folder(path)
	} else if _, err := os.Lstat(target); err != nil {
		m.folder(filepath.Dir(path))
		m.fail("creating", target, os.WriteFile(target, nil, 0o444))
	}
	m.mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
	attributes := uint64(unix.MOUNT_ATTR_NOSUID)
	if a != writable {
		attributes |= unix.MOUNT_ATTR_RDONLY
	}
	m.seal(target, unix.AT_RECURSIVE, attributes)
}

func (m *mounter) seal(target string, flags uint, attributes uint64) {
	if m.err == nil {
		m.fail("restricting", target, unix.MountSetattr(unix.AT_FDCWD, target, flags, &unix.MountAttr{Attr_set: attributes}))
	}
}

// hide covers a folder with an empty one, and a file with a device that cannot be opened.
func (m *mounter) hide(path string) {
	target := filepath.Join(m.root, path)
	switch info, err := os.Lstat(target); {
	case err != nil: // already covered
	case info.IsDir():
		m.memory(path, "555")
	default:
		m.mount(os.DevNull, target, "", unix.MS_BIND, "")
		m.seal(target, 0, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
	}
}

func (m *mounter) devices() {
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		m.bind("/dev/"+name, "/dev/"+name, readable) // a device on a read-only mount still takes writes
	}
	m.memory("/dev/shm", "1777")
	m.mount("devpts", m.folder("/dev/pts"), "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,max=256")
	links := map[string]string{"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx"}
	for name, to := range links {
		m.fail("linking", name, os.Symlink(to, filepath.Join(m.root, "dev", name)))
	}
}
