package store

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// shareAbove is how many pieces of work it takes for more goroutines to pay.
const shareAbove = 200

// workers is how many cores one request may use.
func workers() int { return min(runtime.GOMAXPROCS(0), 4) }

// inParallel calls work for each number below count, and returns one of the errors.
func inParallel(count int, work func(n int) error) error {
	stretch := func(from, to int) (err error) {
		for n := from; n < to && err == nil; n++ {
			err = work(n)
		}
		return err
	}
	if count <= shareAbove {
		return stretch(0, count)
	}
	var group errgroup.Group
	for part, parts := 0, workers(); part < parts; part++ {
		group.Go(func() error { return stretch(count*part/parts, count*(part+1)/parts) })
	}
	return group.Wait()
}
