package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"example.com/inventory/internal/operation/place"
)

// supervisor runs the function step, with $scratch, $mark and $grace set.
//
// The step writes to pipes that outlive the session, so a process that it leaves running neither holds
// the session open nor dies of a closed pipe. The mark, with the exit status, says where its own output
// ends. A watchdog ends the process group if our input gives a line (cancelled) or closes (we are gone).
const supervisor = `
rm -f "$0"
mkfifo "$0.out" "$0.err" || exit
relay() { trap '' HUP PIPE TERM; cat 2>/dev/null; exec cat >/dev/null 2>&1; }
relay <"$0.out" 2>/dev/null &
relay <"$0.err" >&2 2>/dev/null &
exec 3<&0 </dev/null >"$0.out" 2>"$0.err"
(
	read -r _ <&3
	cancelled=$?
	trap '' TERM
	if [ "$cancelled" = 0 ]; then
		kill -TERM 0
		sleep "$grace"
	fi
	rm -rf "$scratch"
	kill -KILL 0
) >/dev/null 2>&1 &
watchdog=$!
exec 3<&-
trap : TERM
(step)
status=$?
kill "$watchdog"
printf '%s%03d' "$mark" "$status"
printf '%s%03d' "$mark" "$status" >&2
`

// script passes the variables through a file, since a command line is there for every user to see.
func (w *workspace) script(c place.Command, mark string) []byte {
	script := fmt.Appendf(nil, "scratch=%s mark=%s grace=%d\nstep() {\ncd %s || exit\n",
		place.Quote(w.folders.Scratch), mark, int(place.Grace.Seconds()), place.Quote(w.folders.Work))
	script = append(script, "export LANG=\"${LANG:-C.UTF-8}\"\n"...)
	var viaEnv []string
	for _, entry := range c.Env {
		if name, _, _ := strings.Cut(entry, "="); place.IsShellName(name) {
			script = fmt.Appendf(script, "export %s\n", place.Quote(entry))
		} else {
			viaEnv = append(viaEnv, entry)
		}
	}
	script = append(script, "exec"...)
	if viaEnv != nil {
		script = append(script, " /usr/bin/env --"...)
	}
	for _, word := range append(viaEnv, c.Args...) {
		script = append(append(script, ' '), place.Quote(word)...)
	}
	return append(append(script, "\n}"...), supervisor...)
}

func (w *workspace) Run(ctx context.Context, c place.Command) (int, error) {
	mark := rand.Text()
	name := "run-" + rand.Text()
	_ = w.Write(name, w.script(c, mark))
	if err := w.flush(ctx); err != nil {
		return 0, fmt.Errorf("copying the step's files: %w", err)
	}
	session, err := w.connection.session(ctx)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	stdin, err1 := session.StdinPipe()
	stdout, err2 := session.StdoutPipe()
	stderr, err3 := session.StderrPipe()
	if err := errors.Join(err1, err2, err3, session.Start("exec sh "+place.Quote(path.Join(w.folders.Scratch, name)))); err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() {
		_, _ = io.WriteString(stdin, "stop\n")
		time.AfterFunc(place.Grace+2*time.Second, func() { session.Close() })
	})()

	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		_, _ = copyToMark(c.Stderr, stderr, mark) // standard output tells how it ended
	}()
	status, err := copyToMark(c.Stdout, stdout, mark)
	go func() { _, _ = io.Copy(io.Discard, stdout) }() // the two share a window
	<-relayed
	if ctx.Err() != nil {
		return status, context.Cause(ctx)
	}
	return status, err
}

const statusDigits = 3

// copyToMark copies up to the mark, and returns the exit status that follows it.
func copyToMark(to io.Writer, from io.Reader, mark string) (int, error) {
	var held []byte
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		held = append(held, buffer[:n]...)
		before, after, found := bytes.Cut(held, []byte(mark))
		if found && len(after) >= statusDigits {
			_, _ = to.Write(before)
			return strconv.Atoi(string(after[:statusDigits]))
		}
		if err != nil {
			_, _ = to.Write(before)
			return 0, errors.New("the connection to the host ended before the step did")
		}
		// The mark has no line break, so all up to the last one is output.
		if safe := max(bytes.LastIndexByte(held, '\n')+1, len(held)-len(mark)-statusDigits); safe > 0 {
			_, _ = to.Write(held[:safe])
			held = append(held[:0], held[safe:]...)
		}
	}
}
