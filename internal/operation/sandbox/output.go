package sandbox

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// relayDelay is how long a step's output waits in its pipes. Most steps end sooner, and then cost
	// no polling and no goroutines.
	relayDelay = 50 * time.Millisecond
	// maxPipe is the most that a pipe can hold, and so the most that an ended process can have left in it.
	maxPipe = 1 << 20
)

// outputPipe returns a pipe whose writing end blocks and whose reading end does not.
func outputPipe() (read, write int, err error) {
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return 0, 0, err
	}
	// Steps are started one at a time, so no fork comes in between.
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	_ = syscall.SetNonblock(ends[0], true)
	return ends[0], ends[1], nil
}

// output is the reading end of a step's standard output or error.
type output struct {
	fd   int
	send func([]byte)
	// open counts the pipes that outlive their steps.
	open    *atomic.Int64
	file    *os.File // the same descriptor, once it is polled
	relayed sync.WaitGroup
}

func (o *output) polled() *os.File {
	if o.file == nil {
		o.file = os.NewFile(uintptr(o.fd), "output")
	}
	return o.file
}

func (o *output) startRelay() {
	pipe := o.polled()
	o.relayed.Go(func() {
		buffer := make([]byte, 16<<10)
		for n, err := pipe.Read(buffer); err == nil; n, err = pipe.Read(buffer) {
			o.send(buffer[:n])
		}
	})
}

// finish sends what the pipe still holds. If a process that was left running keeps it open, it is read
// on, so that the process can write without harm.
func (o *output) finish() {
	if o.file != nil {
		_ = o.file.SetReadDeadline(time.Unix(1, 0))
		o.relayed.Wait()
		_ = o.file.SetReadDeadline(time.Time{})
	}
	switch closed := o.drain(); {
	case closed && o.file == nil:
		syscall.Close(o.fd)
	case closed:
		o.file.Close()
	default:
		pipe := o.polled()
		o.open.Add(1)
		go func() {
			defer o.open.Add(-1)
			defer pipe.Close()
			_, _ = io.Copy(io.Discard, pipe)
		}()
	}
}

func (o *output) drain() (closed bool) {
	buffer := make([]byte, 256)
	for left := maxPipe; left > 0; {
		n, _ := syscall.Read(o.fd, buffer)
		if n <= 0 {
			return n == 0
		}
		o.send(buffer[:n])
		if left -= n; n == len(buffer) && n < 16<<10 {
			buffer = make([]byte, 16<<10)
		}
	}
	return false
}
