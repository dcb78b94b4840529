package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const limitInterval = 200 * time.Millisecond

// enforceLimits kills the steps that have too many processes or too much memory. It counts a step
// as a whole, which resource limits cannot; they stand behind it, further out.
func (s *session) enforceLimits(done <-chan struct{}) {
	ticker := time.NewTicker(limitInterval)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ticker.C:
		}
		steps := s.inFlight(limitInterval / 2)
		if len(steps) == 0 {
			continue
		}
		count, memory := map[int]int{}, map[int]int64{}
		for _, p := range processes() {
			count[p.session]++
			memory[p.session] += p.memory
		}
		for pid, id := range steps {
			if limit := s.policy.Processes; limit > 0 && count[pid] > limit {
				s.signal(id, syscall.SIGKILL, fmt.Sprintf("it ran more than %d processes, the limit for one step", limit))
			} else if limit := s.policy.Memory; limit > 0 && memory[pid] > limit {
				s.signal(id, syscall.SIGKILL, fmt.Sprintf("it used more than %d MB of memory, the limit for one step", limit>>20))
			}
		}
	}
}

type process struct {
	pid, group, session int
	memory              int64
}

// processes lists nothing on a system without /proc.
func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var found []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields of proc_pid_stat(5) from the third on, after a name that may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 22 {
			continue
		}
		number := func(field int) int {
			n, _ := strconv.Atoi(string(fields[field-3]))
			return n
		}
		found = append(found, process{pid: pid, group: number(5), session: number(6), memory: int64(number(24)) * int64(os.Getpagesize())})
	}
	return found
}

// signalSession signals a step's process group, and the children that made groups of their own.
func signalSession(leader int, sig syscall.Signal) {
	_ = syscall.Kill(-leader, sig)
	for _, p := range processes() {
		if p.session == leader && p.group != leader {
			_ = syscall.Kill(p.pid, sig)
		}
	}
}
