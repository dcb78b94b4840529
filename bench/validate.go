package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// validate times the checking of one file. The target is against the faster peer, so both carry it.
func (b *bench) validate() error {
	for _, size := range b.sized(2, 10_000) {
		text := b.simpleProfile(size)
		dir, err := b.folder(files{"good.yaml": text, "bad.yaml": withMistake(b.simpleProfile(min(size, 20)))})
		if err != nil {
			return err
		}
		target, ourRepeats, peerRepeats := 10.0, 31, 5
		if size > 100 {
			target, ourRepeats, peerRepeats = 20, 5, 1
		}
		ours, err := median(ourRepeats, b.validation(dir, b.binary, "validate"))
		if err != nil {
			return err
		}
		floor, err := median(ourRepeats, func() (figure, error) {
			return timed(func() error { return yaml.Unmarshal([]byte(text), &yaml.Node{}) })
		})
		if err != nil {
			return err
		}
		b.report.add(fmt.Sprintf("validate %s node templates", grouped(size)), ours,
			b.versus(opera, target, peerRepeats, b.validation(dir, b.path(opera), "validate")),
			b.versus(toscaParser, target, peerRepeats, b.validation(dir, b.path(toscaParser), "--template-file")),
			comparison{name: "floor: yaml.v3, with no process to start", theirs: floor})
	}
	return nil
}

// validation times a program on good.yaml, once it has refused bad.yaml.
func (b *bench) validation(dir, program string, args ...string) trial {
	checked := false
	return func() (figure, error) {
		if !checked {
			if _, _, err := timeProcess(b.command(dir, program, append(slices.Clone(args), "bad.yaml")...)); err == nil {
				return figure{}, errors.New("wrong answer: it accepts a file with mistakes")
			}
			checked = true
		}
		f, _, err := timeProcess(b.command(dir, program, append(slices.Clone(args), "good.yaml")...))
		return f, err
	}
}

// withMistake adds a last node whose type has no such property, and whose host does not exist.
func withMistake(text string) string {
	return text + strings.Join([]string{
		"    mistake:",
		"      type: tosca.nodes.SoftwareComponent",
		"      properties: { colour: red }",
		"      requirements: [ { host: nowhere } ]",
		"",
	}, "\n")
}
