package localdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// ErrInUse is wrapped by the error for a folder that another process holds.
var ErrInUse = errors.New("is in use")

// Lock creates dir if need be and claims it for this process. The kernel drops
// the claim when the process ends, so a crash leaves no stale lock.
func Lock(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w; choose another with --data", err)
	}
	file, holder, err := claim(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	if file == nil {
		return nil, fmt.Errorf("the data folder %s %w by another server (process %d): stop that server, or choose another folder with --data",
			dir, ErrInUse, holder)
	}
	if err := sign(file, os.Getpid()); err != nil {
		file.Close()
		return nil, fmt.Errorf("locking the data folder: %w", err)
	}
	return func() { file.Close() }, nil
}

// claim returns the locked file, or nil and the process that signed it. The
// lock belongs to the open file, so a child that inherits it holds it too.
func claim(path string) (file *os.File, holder int, err error) {
	file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, 0, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return file, 0, file.Truncate(0)
	}
	defer file.Close()
	if !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, 0, err
	}
	text, err := io.ReadAll(file)
	holder, _ = strconv.Atoi(strings.TrimSpace(string(text))) // zero until signed
	return nil, holder, err
}

func sign(file *os.File, pid int) error {
	_, err := fmt.Fprintln(file, pid)
	return err
}
