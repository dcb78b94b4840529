package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// replicas is a service of one base and count apps that use it. Each app also has the given keys.
func replicas(count int, keys string) string {
	return template("base: { type: App }",
		fmt.Sprintf("app: { type: App, count: %d, requirements: [ { uses: base } ]%s }", count, keys))
}

// deployment times a deploy of service.yaml into an empty environment.
func (b *bench) deployment(with files, instances int) (figure, error) {
	env, err := b.newEnvironment(with)
	if err != nil {
		return figure{}, err
	}
	return env.change("shop", instances, "deploy", "shop", "service.yaml")
}

func (b *bench) tofuDeployment(size int, script string) (figure, error) {
	project, err := b.newTofuProject(script)
	if err != nil {
		return figure{}, err
	}
	return project.apply(size, size+1)
}

func (b *bench) deploy() error {
	for _, size := range b.sized(1000, 10_000) {
		repeats := max(3, min(9, 9000/size))
		ours, err := b.warmMedian(repeats, func() (figure, error) {
			return b.deployment(files{"service.yaml": replicas(size, "")}, size+1)
		})
		if err != nil {
			return err
		}
		floor, err := b.warmMedian(repeats, func() (figure, error) { return b.floor.deploy(size) })
		if err != nil {
			return err
		}
		var against []comparison
		if b.compared(size, 1000) {
			against = append(against,
				b.versus(openTofu, 5, 3, func() (figure, error) { return b.tofuDeployment(size, "") }),
				b.versus(opera, 0, 1, func() (figure, error) { return b.operaDeploy(size) }))
		}
		b.report.add(fmt.Sprintf("deploy %s instances, no operations", grouped(size)), ours,
			append(against, comparison{name: floorName, theirs: floor})...)
	}
	return nil
}

// scriptedTypes lets an App have a script.
func scriptedTypes() string {
	return strings.Replace(typesFile, "  App:\n", "  App:\n    interfaces: { Lifecycle: { type: Lifecycle } }\n", 1)
}

// creating is the key that gives an App its script.
func creating(script string) string {
	return ", interfaces: { Lifecycle: { operations: { create: " + script + " } } }"
}

func (b *bench) scripts() error {
	journal := filepath.Join(b.server.writable, "journal")
	script := fmt.Sprintf("#!/bin/sh\necho >> '%s'\n", journal)
	for _, size := range b.sized(1000) {
		ours, err := b.warmMedian(5, journalled(journal, size, func() (figure, error) {
			return b.deployment(files{"types.yaml": scriptedTypes(), "service.yaml": replicas(size, creating("create.sh")), "create.sh": script}, size+1)
		}))
		if err != nil {
			return err
		}
		floor, err := median(3, journalled(journal, size, func() (figure, error) { return b.xargs(script, size) }))
		if err != nil {
			return err
		}
		b.report.add(fmt.Sprintf("deploy %s instances, one script each", grouped(size)), ours,
			b.versus(openTofu, 2, 3, journalled(journal, size, func() (figure, error) { return b.tofuDeployment(size, script) })),
			comparison{name: "floor: xargs", theirs: floor})
	}
	return nil
}

// journalled checks that a trial ran the script that appends a byte to the journal this many times.
func journalled(journal string, runs int, t trial) trial {
	return func() (figure, error) {
		if err := os.WriteFile(journal, nil, 0o644); err != nil {
			return figure{}, err
		}
		f, err := t()
		if err != nil {
			return f, err
		}
		written, err := os.ReadFile(journal)
		if err != nil {
			return f, err
		}
		return f, expect("the count of scripts that ran", len(written), runs)
	}
}

func (b *bench) xargs(script string, runs int) (figure, error) {
	dir, err := b.folder(files{"create.sh": script})
	if err != nil {
		return figure{}, err
	}
	cmd := b.command(dir, "xargs", "-n1", "-P", strconv.Itoa(runtime.NumCPU()), "/bin/sh")
	cmd.Stdin = strings.NewReader(strings.Repeat("create.sh\n", runs))
	f, _, err := timeProcess(cmd)
	return f, err
}

func (b *bench) scale() error {
	const few = 50
	// The first pass only warms the server, or the smallest size would pay for that.
	if _, err := b.scaling(few); err != nil {
		return err
	}
	small, err := b.scaling(few)
	if err != nil {
		return err
	}
	for _, size := range b.sized(1000, 5000, 10_000) {
		ours, err := b.scaling(size)
		if err != nil {
			return err
		}
		against := []comparison{{fmt.Sprint("ours on ", few), small, 1.0 / 2}}
		if b.compared(size, 5000) {
			against = append(against, b.versus(openTofu, 200, 1, func() (figure, error) { return b.tofuScaling(size) }))
		}
		b.report.add(fmt.Sprintf("scale %s instances by one", grouped(size)), ours, against...)
	}
	return nil
}

func (b *bench) scaling(size int) (figure, error) {
	env, err := b.newEnvironment(files{"service.yaml": replicas(size, "")})
	if err != nil {
		return figure{}, err
	}
	if _, err := env.run("deploy", "shop", "service.yaml"); err != nil {
		return figure{}, err
	}
	return median(21, func() (figure, error) {
		size++
		return env.change("shop", size+1, "scale", "shop", "app", strconv.Itoa(size))
	})
}

func (b *bench) tofuScaling(size int) (figure, error) {
	project, err := b.newTofuProject("")
	if err != nil {
		return figure{}, err
	}
	if _, err := project.apply(size, size+1); err != nil {
		return figure{}, err
	}
	return project.apply(size+1, 1)
}
