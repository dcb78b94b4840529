// Command bench times inventory beside its peers and beside hand-written Cypher, in one run on one
// machine, and prints a Markdown table. Every answer is checked before its time counts.
//
// Run it from the repository's root, with `make bench`. It starts a server of its own with default
// settings, or with the Neo4j in NEO4J_URI, which keeps what the run stored.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// bench is one run of the benchmark.
type bench struct {
	ctx    context.Context
	binary string // of inventory
	peers  string // the folder that they are installed in
	dir    string // for generated inputs
	seed   uint64
	sizes  []int // in place of each row's own, unless empty
	// million adds an inventory of 1,000,000 to the match row.
	million bool
	// wide runs the wide set, which has no floor, in place of the targets.
	wide bool
	// window is how long each latency or throughput is sampled.
	window time.Duration

	server *server
	floor  *floor
	report report
}

// row is one kind of work. A row that is offline needs no server.
type row struct {
	name    string
	run     func(*bench) error
	offline bool
}

func targetRows() []row {
	return []row{
		{"validate", (*bench).validate, true},
		{"deploy", (*bench).deploy, false},
		{"scripts", (*bench).scripts, false},
		{"scale", (*bench).scale, false},
		{"query", (*bench).query, false},
		{"match", (*bench).match, false},
	}
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	b := &bench{}
	names := flag.String("rows", "", "run only these, with commas between: "+rowNames(targetRows())+
		" (with import, allocation and memory); with -wide: "+rowNames(wideRows()))
	flag.BoolVar(&b.wide, "wide", false, "time every command and root field, and odd shapes, at one size and at ten times that")
	flag.Func("sizes", "sizes in place of each row's own, with commas between", b.setSizes)
	flag.BoolVar(&b.million, "million", false, "also import 1,000,000 instances and match among them")
	flag.Uint64Var(&b.seed, "seed", 1, "what inputs are generated from")
	flag.DurationVar(&b.window, "window", 2*time.Second, "how long to sample each latency and throughput")
	flag.StringVar(&b.binary, "bin", "bin/inventory", "the binary to time")
	flag.StringVar(&b.peers, "peers", "bench/.cache", "where bench/peers/install put the peers")
	flag.Parse()

	rows := targetRows()
	if b.wide {
		rows = wideRows()
	}
	rows, err := pickRows(rows, *names)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b.ctx = ctx
	if err := b.prepare(); err != nil {
		return err
	}
	defer b.close()
	err = b.runRows(rows)
	b.report.print(os.Stdout)
	return err
}

func (b *bench) prepare() (err error) {
	for _, path := range []*string{&b.binary, &b.peers} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	b.dir, err = os.MkdirTemp("", "inventory-bench-")
	return err
}

// runRows goes on after a row fails, so that one fault does not cost the other figures.
func (b *bench) runRows(rows []row) error {
	var failures []error
	for _, r := range rows {
		if b.ctx.Err() != nil {
			return b.ctx.Err()
		}
		if !r.offline && b.server == nil {
			if err := b.start(); err != nil {
				return err
			}
		}
		log.Printf("%s…", r.name)
		if err := r.run(b); err != nil {
			log.Printf("%s failed: %v", r.name, err)
			failures = append(failures, fmt.Errorf("%s failed", r.name))
		}
	}
	return errors.Join(failures...)
}

func (b *bench) close() {
	if b.floor != nil {
		b.floor.close()
	}
	if b.server != nil {
		b.server.stop()
	}
	os.RemoveAll(b.dir)
}

func (b *bench) setSizes(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return fmt.Errorf("%q is not a size", text)
		}
		b.sizes = append(b.sizes, size)
	}
	return nil
}

// sized gives the sizes at which a row runs.
func (b *bench) sized(own ...int) []int {
	if len(b.sizes) > 0 {
		return b.sizes
	}
	return own
}

// compared reports whether slow peers run at this size: the one that the target names, or any that
// was asked for.
func (b *bench) compared(size, target int) bool { return size == target || len(b.sizes) > 0 }

func pickRows(rows []row, names string) ([]row, error) {
	if names == "" {
		return rows, nil
	}
	var picked []row
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; there are %s", name, rowNames(rows))
		}
		picked = append(picked, rows[i])
	}
	return picked, nil
}

func rowNames(rows []row) string {
	names := make([]string, len(rows))
	for i, r := range rows {
		names[i] = r.name
	}
	return strings.Join(names, ", ")
}
