package orchestrate

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/inventory/internal/topology"
)

// What is kept of the output of one step, and of all of a run's steps on one server.
const (
	stepLogBytes = 1 << 20
	runLogBytes  = 64 << 20
	// Output that comes within joinTime of a step's last joins it, up to joinBytes.
	joinTime  = 50 * time.Millisecond
	joinBytes = 16 << 10
)

// logBuffer holds what steps have printed since the run's last write.
type logBuffer struct {
	filled chan struct{}
	mutex  sync.Mutex
	logs   []*pendingLog
	size   int
}

type pendingLog struct {
	topology.Log
	text  strings.Builder
	taken bool
}

func newLogBuffer() *logBuffer { return &logBuffer{filled: make(chan struct{}, 1)} }

func (b *logBuffer) take() []topology.Log {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	logs := make([]topology.Log, len(b.logs))
	for n, pending := range b.logs {
		pending.Text, pending.taken = pending.text.String(), true
		logs[n] = pending.Log
	}
	b.logs = nil
	return logs
}

// stepLog is where one step's lines go. The buffer's mutex guards it.
type stepLog struct {
	buffer *logBuffer
	source topology.Log
	last   *pendingLog
	size   int
	cut    bool
}

func (b *logBuffer) of(report topology.StepReport) *stepLog {
	return &stepLog{buffer: b, source: topology.Log{Step: report.ID, Instance: report.Instance, Name: report.Name}}
}

func (l *stepLog) Write(lines []byte) (int, error) {
	b, written := l.buffer, len(lines)
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if l.cut {
		return written, nil
	}
	if l.cut = l.size+written > stepLogBytes || b.size+written > runLogBytes; l.cut {
		lines = fmt.Appendf(nil, "[the rest is not kept: the limit is %d MiB for a step and %d MiB for a run]\n", stepLogBytes>>20, runLogBytes>>20)
	}
	now := time.Now().UTC()
	if l.last == nil || l.last.taken || l.last.text.Len() > joinBytes || now.Sub(l.last.Time) > joinTime {
		l.last = &pendingLog{Log: l.source}
		l.last.Time, b.logs = now, append(b.logs, l.last)
	}
	l.last.text.Write(lines)
	l.size, b.size = l.size+len(lines), b.size+len(lines)
	nudge(b.filled)
	return written, nil
}
