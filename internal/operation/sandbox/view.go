package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/inventory/internal/operation/place"
)

// systemFolders are shown to every command, read-only. The last two are where links in /etc lead.
func systemFolders() []string {
	return []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/run/systemd/resolve/stub-resolv.conf", "/run/resolvconf/resolv.conf"}
}

// PrivateSystemFiles lists what in /etc is not for everyone to read. A server that runs as root
// owns those files, so their permissions alone would not keep them from its commands.
func PrivateSystemFiles() []string {
	var private []string
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			private = append(private, path)
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return private
}

type access uint8

const (
	hidden access = iota
	readable
	writable
)

// rule gives the access to a path and all beneath it, unless a deeper rule says otherwise.
type rule struct {
	path, source string
	access       access
}

// rules are in the order to mount them, parents first. A path that passes through a link is shown
// under both its names.
func (p Policy) rules() []rule {
	var rules []rule
	add := func(paths []string, a access) {
		for _, path := range paths {
			source, err := filepath.EvalSymlinks(path)
			if err != nil {
				continue
			}
			rules = append(rules, rule{source, source, a})
			if source != path && a != hidden {
				rules = append(rules, rule{path, source, a})
			}
		}
	}
	add(append(systemFolders(), p.Read...), readable)
	add(p.Write, writable)
	shown := len(rules)
	add(p.Hide, hidden)
	var covers []rule
	for _, hide := range rules[shown:] {
		for _, show := range rules[:shown] {
			if rest, ok := beneath(hide.source, show.source); ok && rest != "" {
				covers = append(covers, rule{filepath.Join(show.path, rest), hide.source, hidden})
			}
		}
	}
	rules = append(rules[:shown], covers...)
	slices.SortFunc(rules, func(a, b rule) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.access, b.access)) })
	return slices.Compact(rules)
}

// beneath returns the rest of path if it is dir or inside it.
func beneath(path, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

func (p Policy) shows(path string) bool {
	shown := false
	for _, r := range p.rules() {
		if _, ok := beneath(path, r.path); ok {
			shown = r.access != hidden
		}
	}
	return shown
}

// Probe tries the sandbox out, and says why this machine cannot make one.
func (p *Pool) Probe(network bool) error {
	owner := place.Owner{Environment: ".probe", Service: "offline"}
	if network {
		owner.Service = "network"
	}
	defer os.Remove(filepath.Join(p.dir, place.FolderName(owner.Environment)))
	w, err := p.Open(owner, place.Bundle{Digest: "none"}, network)
	if err == nil {
		_, err = w.Run(context.Background(), place.Command{Args: []string{"true"}, Stdout: io.Discard, Stderr: io.Discard})
		w.Close()
	}
	return errors.Join(err, p.RemoveService(owner.Environment, owner.Service))
}
