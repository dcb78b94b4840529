package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// trial sets work up, does it and checks it. It returns the figure of the work alone.
type trial func() (figure, error)

// median runs a trial several times. With more than one, a first run that warms caches is dropped.
func median(repeats int, t trial) (figure, error) {
	if repeats > 1 {
		if _, err := t(); err != nil {
			return figure{}, err
		}
	}
	figures := make([]figure, repeats)
	for i := range figures {
		var err error
		if figures[i], err = t(); err != nil {
			return figure{}, err
		}
	}
	return middle(figures), nil
}

// warmMedian first repeats a trial for a few windows, since Java compiles what only this work uses.
func (b *bench) warmMedian(repeats int, t trial) (figure, error) {
	for start := time.Now(); time.Since(start) < 3*b.window; {
		if _, err := t(); err != nil {
			return figure{}, err
		}
	}
	return median(repeats, t)
}

// middle is the figure of median cost, with the most memory that any had.
func middle(figures []figure) figure {
	slices.SortFunc(figures, func(a, b figure) int { return int((a.cost - b.cost) * 1e9) })
	result := figures[len(figures)/2]
	for _, f := range figures {
		result.memory = max(result.memory, f.memory)
	}
	return result
}

// timed times one call.
func timed(work func() error) (figure, error) {
	start := time.Now()
	err := work()
	return timeFigure(time.Since(start)), err
}

// latency is the median time of calls made one after another for a window, after as long to warm up.
func latency(window time.Duration, call func(n int) error) (figure, error) {
	const fewest = 9 // or one slow first call could be the only sample
	var figures []figure
	for n, start := 0, time.Now(); time.Since(start) < 2*window || len(figures) < fewest; n++ {
		f, err := timed(func() error { return call(n) })
		if err != nil {
			return figure{}, err
		}
		if time.Since(start) > window {
			figures = append(figures, f)
		}
	}
	return middle(figures), nil
}

// throughput is how many calls a second several clients complete together.
func throughput(window time.Duration, clients int, call func(n int) error) (figure, error) {
	var calls atomic.Int64
	var group errgroup.Group
	start := time.Now()
	for range clients {
		group.Go(func() error {
			for time.Since(start) < window {
				if err := call(int(calls.Add(1))); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return timeFigure(time.Since(start)).perSecond(int(calls.Load())), err
}

// command prepares a process that runs in dir.
func (b *bench) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, program, args...)
	cmd.Dir = dir
	return cmd
}

// timeProcess times a whole process, from before its start to after its end. It returns what the
// process printed, and an error unless its status is 0.
func timeProcess(cmd *exec.Cmd) (figure, string, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	var peak int64
	f, err := timed(func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		watched := watchMemory(cmd.Process.Pid)
		defer func() { peak = watched() }()
		return cmd.Wait()
	})
	f.memory = peak
	said := output.String()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, said[max(0, len(said)-2000):])
	}
	return f, said, err
}

// watchMemory samples a process until the returned function is called, which gives the most it held.
// The kernel's own high-water mark will not do: a child inherits its parent's.
func watchMemory(pid int) (stop func() int64) {
	done, peak := make(chan struct{}), make(chan int64)
	go func() {
		tick := time.NewTicker(10 * time.Millisecond)
		defer tick.Stop()
		for most := int64(0); ; {
			select {
			case <-tick.C:
				most = max(most, residentBytes(pid))
			case <-done:
				peak <- max(most, residentBytes(pid))
				return
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-peak
	}
}

// residentBytes is 0 for a process that has ended, and where there is no /proc.
func residentBytes(pid int) int64 {
	var size, resident int64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return 0
	}
	return resident * int64(os.Getpagesize())
}

// expect fails a trial whose answer is wrong.
func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("wrong answer: %s is %.300v, not %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}
