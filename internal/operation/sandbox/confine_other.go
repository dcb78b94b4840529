//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

var errNeedsLinux = errors.New("the sandbox needs Linux")

func describeHelper(cmd *exec.Cmd, unconfined bool) (err error) {
	if !unconfined {
		return errNeedsLinux
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Path, err = os.Executable()
	return err
}

func enterNamespaces(string) (greeting, error) { return greeting{}, errNeedsLinux }

func confineThread(string, Policy, bool) error { return errNeedsLinux }

func limitProcess(int, int64) {}
