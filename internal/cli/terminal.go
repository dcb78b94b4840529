package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// colour is an SGR parameter.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// screen writes for people. It keeps the control characters of names and logs from the terminal.
type screen struct {
	io.Writer
	coloured bool
}

// terminalWidth is zero for a stream that is no terminal, or one that takes no escape sequences.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err == nil && width == 0 {
		return 80
	}
	return max(width, 0)
}

func screenOf(w io.Writer) screen {
	return screen{w, os.Getenv("NO_COLOR") == "" && terminalWidth(w) > 0}
}

// show prints a result: as JSON, or as draw writes it.
func show[T any](a *app, result T, draw func(screen)) error {
	if a.json {
		return a.printJSON(result)
	}
	s, buffer := screenOf(a.stdout), bufio.NewWriter(a.stdout)
	s.Writer = buffer
	draw(s)
	return buffer.Flush()
}

// span is text in one colour.
type span struct {
	text   string
	colour colour
}

func spanf(format string, args ...any) span { return span{text: fmt.Sprintf(format, args...)} }

func (s screen) paint(sp span) string {
	text := strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return ' '
		}
		return r
	}, sp.text)
	if !s.coloured || sp.colour == plain || text == "" {
		return text
	}
	return "\x1b[" + string(sp.colour) + "m" + text + "\x1b[0m"
}

func (s screen) line(spans ...span) {
	var line strings.Builder
	for _, sp := range spans {
		line.WriteString(s.paint(sp))
	}
	fmt.Fprintln(s, line.String())
}

func (s screen) linef(format string, args ...any) { s.line(spanf(format, args...)) }

// row is a line of a table.
type row []span

func cells(texts ...string) row {
	r := make(row, len(texts))
	for i, text := range texts {
		r[i].text = text
	}
	return r
}

// with adds cells to the row.
func (r row) with(texts ...string) row { return append(r, cells(texts...)...) }

// withState adds a cell in the colour of the state that it names.
func (r row) withState(state string) row { return append(r, stateSpan(state)) }

func stateSpan(state string) span {
	switch state {
	case "STARTED", "ACTIVE", "SUCCEEDED":
		return span{state, green}
	case "ERROR", "FAILED":
		return span{state, red}
	}
	return span{state, yellow}
}

// align prints rows with their columns lined up.
func (s screen) align(indent string, rows []row) {
	var widths []int
	for _, r := range rows {
		for i := range r {
			r[i].text = strings.ReplaceAll(strings.ReplaceAll(r[i].text, "\n", " "), "\t", " ")
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(r[i].text))
		}
	}
	for _, r := range rows {
		line := indent
		for i, cell := range r {
			line += s.paint(cell) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell.text)+2)
		}
		fmt.Fprintln(s, strings.TrimRight(line, " "))
	}
}

// rowsOf makes a row of each item, under a header whose titles have commas between them, if any.
func rowsOf[T any](header string, items []T, of func(T) row) []row {
	rows := make([]row, 0, len(items)+1)
	if header != "" && len(items) > 0 {
		rows = append(rows, cells(strings.Split(header, ",")...))
		for i := range rows[0] {
			rows[0][i].colour = bold
		}
	}
	for _, item := range items {
		rows = append(rows, of(item))
	}
	return rows
}

// showList is show for a list. That it is empty is said on standard error.
func showList[T any](a *app, items []T, draw func(screen)) error {
	if len(items) == 0 && !a.json {
		fmt.Fprintln(a.stderr, "There are none.")
	}
	return show(a, items, draw)
}

// showTable prints a list as JSON or as a table.
func showTable[T any](a *app, header string, items []T, of func(T) row) error {
	return showList(a, items, func(s screen) { s.align("", rowsOf(header, items, of)) })
}

// section prints rows under a title, or nothing if there are none.
func (s screen) section(title string, rows []row) {
	if len(rows) > 0 {
		s.line(span{"\n" + title + ":", bold})
		s.align("  ", rows)
	}
}

// values are TOSCA values by name, as the API gives them.
type values map[string]json.RawMessage

func (vs values) rows() []row {
	return rowsOf("", slices.Sorted(maps.Keys(vs)), func(name string) row { return cells(name, valueText(vs[name])) })
}

// String is the values on one line.
func (vs values) String() string {
	pairs := make([]string, 0, len(vs))
	for _, name := range slices.Sorted(maps.Keys(vs)) {
		pairs = append(pairs, name+"="+valueText(vs[name]))
	}
	return strings.Join(pairs, " ")
}

// valueText is a string as it is, nothing for null, and any other value as JSON.
func valueText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it fails only on no value at all
	return compact.String()
}

func timeText(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func durationText(from, to *time.Time) string {
	if from == nil || to == nil {
		return ""
	}
	d := to.Sub(*from)
	if d >= time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Millisecond).String()
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// warn prints a warning, unless the text says itself that it is one.
func (a *app) warn(text string) {
	if strings.Contains(text, "warning: ") {
		screenOf(a.stderr).line(span{text: text})
		return
	}
	screenOf(a.stderr).line(span{"warning: ", yellow}, span{text: text})
}

// canAsk reports whether a person is there to answer.
func (a *app) canAsk() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (a *app) confirm(ctx context.Context, question string) bool {
	fmt.Fprintf(a.stderr, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return false
	}
}
