package main

import (
	"fmt"
	"io"
	"log"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// figure is one measurement. The zero figure was not measured.
type figure struct {
	// cost is what ratios are taken of: less is better.
	cost float64
	text string
	// memory is the most bytes that the process doing the work held meanwhile, where that is known.
	memory int64
}

func timeFigure(d time.Duration) figure {
	text := threeDigits(d.Seconds()*1000) + " ms"
	if d >= time.Second {
		text = threeDigits(d.Seconds()) + " s"
	}
	return figure{cost: d.Seconds(), text: text}
}

// perSecond restates the time that count things took as their rate.
func (f figure) perSecond(count int) figure {
	f.cost /= float64(count)
	f.text = grouped(int(1/f.cost+0.5)) + "/s"
	return f
}

func memoryFigure(bytes int64) figure {
	if bytes == 0 {
		return figure{}
	}
	return figure{cost: float64(bytes), text: megabytes(bytes)}
}

func (f figure) String() string {
	switch {
	case f.cost == 0:
		return "not measured"
	case f.memory > 0:
		return f.text + ", " + megabytes(f.memory)
	}
	return f.text
}

// comparison sets our figure beside another.
type comparison struct {
	name   string
	theirs figure
	// target is the least that their cost divided by ours may be, or 0 where there is none.
	target float64
}

// report collects the table's lines.
type report struct{ lines []string }

// add records our figure for some work, with a line for each comparison.
func (r *report) add(work string, ours figure, against ...comparison) {
	if len(against) == 0 {
		r.line(work, ours.String(), "", "", "", "", "")
	}
	for i, c := range against {
		cells := append([]string{work, ours.String()}, c.cells(ours)...)
		if i > 0 {
			cells[0], cells[1] = "", ""
		}
		r.line(cells...)
	}
}

func (c comparison) cells(ours figure) []string {
	var ratio, target, met string
	measured := c.theirs.cost > 0 && ours.cost > 0
	if measured {
		ratio = describeRatio(c.theirs.cost / ours.cost)
	}
	if c.target > 0 {
		target = "at least " + describeRatio(c.target)
		if c.target < 1 {
			target = "at most " + describeRatio(c.target)
		} else if c.target == 1 {
			target = "no worse"
		}
	}
	if c.target > 0 && measured {
		met = "**no**"
		if c.theirs.cost/ours.cost >= c.target {
			met = "yes"
		}
	}
	return []string{c.name, c.theirs.String(), ratio, target, met}
}

func (r *report) line(cells ...string) {
	line := "| " + strings.Join(cells, " | ") + " |"
	log.Print(line)
	r.lines = append(r.lines, line)
}

func (r *report) print(w io.Writer) {
	fmt.Fprintln(w, "| work | inventory | against | its figure | ours is | target | met |")
	fmt.Fprintln(w, "|---|--:|---|--:|--:|---|---|")
	fmt.Fprintln(w, strings.Join(r.lines, "\n"))
	fmt.Fprintf(w, "\nMedians on %d cores, %s/%s. Megabytes are the most that the command or the server held, Neo4j aside.\n",
		runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
}

func describeRatio(ratio float64) string {
	if ratio < 1 {
		return threeDigits(1/ratio) + "× worse"
	}
	return threeDigits(ratio) + "× better"
}

func threeDigits(x float64) string {
	if x >= 100 {
		return grouped(int(x + 0.5))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func megabytes(bytes int64) string { return grouped(int(bytes/1e6)) + " MB" }

// grouped writes a count with commas between its thousands.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
