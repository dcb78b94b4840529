package main

import (
	"slices"
	"testing"
	"time"
)

func TestTheTableSaysWhichTargetsAreMet(t *testing.T) {
	var r report
	r.add("work", timeFigure(200*time.Millisecond),
		comparison{"slow", timeFigure(1300 * time.Millisecond), 5},
		comparison{"floor", timeFigure(50 * time.Millisecond), 1.0 / 2},
		comparison{"absent", figure{}, 2})
	r.add("rate", timeFigure(4*time.Second).perSecond(100_000), comparison{"floor", timeFigure(time.Second).perSecond(50_000), 0})
	want := []string{
		"| work | 200 ms | slow | 1.3 s | 6.5× better | at least 5× better | yes |",
		"|  |  | floor | 50 ms | 4× worse | at most 2× worse | **no** |",
		"|  |  | absent | not measured |  | at least 2× better |  |",
		"| rate | 25,000/s | floor | 50,000/s | 2× worse |  |  |",
	}
	if !slices.Equal(r.lines, want) {
		t.Errorf("got\n%q\nwant\n%q", r.lines, want)
	}
}
