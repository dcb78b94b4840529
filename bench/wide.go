package main

import (
	"errors"
	"fmt"
	"log"
	"strings"
)

// The wide set times work that no target covers, at one size and at ten times that, to show which
// costs grow faster than the job does.
func wideRows() []row {
	return []row{
		shape{"commands", "instances", 1000, everyCommand}.row(),
		shape{"fields", "instances", 1000, everyField}.row(),
		shape{"runs", "scripts in a run", 200, longRuns}.row(),
		shape{"estate", "hosts", 10_000, largeEstate}.row(),
		shape{"chain", "nodes in a chain", 200, chain}.row(),
		shape{"mesh", "relationships in a full mesh", 2500, mesh}.row(),
		shape{"hub", "dependents of one host", 1000, hub}.row(),
		shape{"services", "small services", 1000, manyServices}.row(),
		shape{"history", "changes", 200, longHistory}.row(),
		shape{"values", "bytes in each of 10 values", 100_000, largeValues}.row(),
		shape{"environments", "environments", 100, manyEnvironments}.row(),
	}
}

// growth is how many times its cost a piece of work may have at ten times the size, noise allowed for.
type growth float64

const (
	flat   growth = 3
	linear growth = 15
)

// shape is a kind of inventory, with the work to time on it.
type shape struct {
	name, unit string
	size       int
	survey     func(s *survey)
}

// survey is the timing of one shape at one size. A failure is noted, and the rest goes on.
type survey struct {
	*environment
	size     int
	readings []reading
	failures []error
}

type reading struct {
	work   string
	growth growth
	figure figure
}

func (sh shape) row() row { return row{name: sh.name, run: sh.run} }

func (sh shape) run(b *bench) error {
	size := b.sized(sh.size)[0]
	// The first survey only warms the server, or the smaller size would pay for that.
	surveys := []*survey{{size: size}, {size: size}, {size: 10 * size}}
	for _, s := range surveys {
		var err error
		if s.environment, err = b.newEnvironment(nil); err != nil {
			return err
		}
		sh.survey(s)
	}
	small, large := surveys[1], surveys[2]
	for i, r := range large.readings {
		b.report.add(fmt.Sprintf("%s, with %s %s", r.work, grouped(large.size), sh.unit), r.figure,
			comparison{"ours with " + grouped(size), small.readings[i].figure, 1 / float64(r.growth)})
	}
	return errors.Join(append(small.failures, large.failures...)...)
}

// measure records the figure of some work.
func (s *survey) measure(work string, g growth, t trial) {
	f, err := t()
	if s.note(work, err); err != nil {
		f = figure{}
	}
	s.readings = append(s.readings, reading{work, g, f})
}

func (s *survey) note(work string, err error) {
	if err != nil {
		log.Printf("%s failed at size %d", work, s.size)
		s.failures = append(s.failures, fmt.Errorf("%s, at size %d: %w", work, s.size, err))
	}
}

// file writes a file for later commands.
func (s *survey) file(name, text string) { s.note("writing "+name, s.write(name, text)) }

// prepare runs a command that is not timed.
func (s *survey) prepare(line string) {
	_, err := s.run(strings.Fields(line)...)
	s.note(line, err)
}

// command times a command once, since it may change what the next one finds.
func (s *survey) command(g growth, line string) {
	s.measure("`"+strings.ReplaceAll(line, s.name, "ENV")+"`", g, func() (figure, error) { return s.run(strings.Fields(line)...) })
}

// deploy times the deployment of a template, which must start this many instances.
func (s *survey) deploy(service, text string, instances int) {
	s.file(service+".yaml", text)
	s.measure("`deploy "+service+"`", linear, func() (figure, error) {
		return s.change(service, instances, "deploy", service, service+".yaml")
	})
}

// ask times a query whose answer must hold the text want.
func (s *survey) ask(g growth, work, query, want string) {
	s.measure(work, g, func() (figure, error) {
		return s.bench.server.watch(func() (figure, error) {
			return median(3, func() (f figure, err error) {
				var body []byte
				f, err = timed(func() error {
					body, err = s.post(query, nil)
					return err
				})
				if err == nil && !strings.Contains(string(body), want) {
					err = fmt.Errorf("wrong answer: %.300s lacks %s", body, want)
				}
				return f, err
			})
		})
	})
}

// refuse times a command that must fail, saying the text want.
func (s *survey) refuse(g growth, line, want string) {
	s.measure("`"+line+"`, which fails", g, func() (figure, error) {
		f, said, err := s.output(strings.Fields(line)...)
		return f, expect("whether it failed with "+want, err != nil && strings.Contains(said, want), true)
	})
}

// subscribe times a subscription, up to the first item that holds the text want.
func (s *survey) subscribe(g growth, field, use, want string) {
	s.measure("subscription `"+field+"`", g, func() (figure, error) {
		return median(3, func() (figure, error) {
			return timed(func() error { return s.listen("subscription { "+field+use+" }", want) })
		})
	})
}

// impact times the question of what depends on an instance.
func (s *survey) impact(address string, count int) {
	s.ask(linear, "impact", fmt.Sprintf(`{ instance(address: %q) { impact { totalCount nodes { address } } } }`, address),
		fmt.Sprintf(`"totalCount":%d,`, count))
}

// console times what the console's first view asks for.
func (s *survey) console(g growth) {
	s.ask(g, "the console's graph", `{ topology { truncated nodes { id address service node type state healthy cordoned }
		edges { source target kind requirement } } services(first: 200) { totalCount nodes { name state instanceCount } } }`, `"STARTED"`)
}
