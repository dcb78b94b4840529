package orchestrate

import (
	"maps"
	"strings"

	"github.com/stretchr/testify/require"
)

// world is what the scripts have done, worked out from their journal alone.
type world struct {
	// phases are the last lifecycle operation of each instance that exists.
	phases map[string]string
	links  map[string]bool
	keys   map[string]bool
	// shaken are the instances with an operation that failed in this change, whose way out may skip some.
	shaken map[string]bool
	// overlapping says that services change at once, so a target may restart as it is being connected to.
	overlapping bool
	read        int
}

func newWorld() world {
	return world{phases: map[string]string{}, links: map[string]bool{}, keys: map[string]bool{}}
}

func link(source, target string) string { return source + " -> " + target }

// lose makes an instance vanish, with its links.
func (w *world) lose(instance string) {
	delete(w.phases, instance)
	maps.DeleteFunc(w.links, func(link string, _ bool) bool { return strings.Contains(link, instance) })
}

// replay takes in new calls, and fails on one that makes no sense where it comes.
func (w *world) replay(b *bed) {
	follows := map[string][]string{
		"create": {""}, "configure": {"create", "stop"}, "start": {"configure"},
		"stop": {"start"}, "delete": {"stop"},
	}
	calls := b.journal()[w.read:]
	w.read, w.shaken = w.read+len(calls), map[string]bool{}
	for _, c := range calls {
		if c.failed {
			w.shaken[c.instance] = true
			if c.operation == "remove_target" { // a heal goes on all the same
				delete(w.links, link(c.instance, c.target))
			}
			continue
		}
		require.False(b, w.keys[c.key], "%s ran twice", c)
		w.keys[c.key] = true
		switch c.operation {
		case "add_target":
			phase := w.phases[c.target]
			require.True(b, phase == "start" || w.overlapping && (phase == "stop" || phase == "configure"), "%s came after its target's %q", c, phase)
			w.links[link(c.instance, c.target)] = true
		case "remove_target":
			delete(w.links, link(c.instance, c.target))
		case "target_changed":
		default:
			if !w.shaken[c.instance] {
				require.Contains(b, follows[c.operation], w.phases[c.instance], "what came before %s", c)
			}
			if w.phases[c.instance] = c.operation; c.operation == "delete" {
				delete(w.phases, c.instance)
			}
		}
	}
}
