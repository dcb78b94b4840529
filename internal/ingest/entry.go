package ingest

import (
	"encoding/csv"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

var metaFiles = [...]string{"TOSCA-Metadata/TOSCA.meta", "TOSCA.meta"}

// findEntry picks the entry of a CSAR or a folder from TOSCA.meta and the files at its root.
func findEntry(files map[string][]byte) (string, error) {
	first, hasFirst := files[metaFiles[0]]
	second, hasSecond := files[metaFiles[1]]
	if hasFirst && hasSecond {
		return "", fmt.Errorf("there are two TOSCA.meta files, and there may be only one")
	}
	if entry := parseMeta(slices.Concat(first, second)).entry; entry != "" {
		if _, inside := cleanPath(entry); !inside {
			return "", fmt.Errorf("TOSCA.meta names the entry %q, which is outside its folder", entry)
		}
		return entry, nil
	}
	var all, services []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.Contains(name, "/") || !isYAMLName(name) {
			continue
		}
		if s, problem := parseSource(name, files[name]); problem != nil || get(s.root, versionKey) != nil {
			all = append(all, name)
			if problem != nil || get(s.root, "service_template", "topology_template") != nil {
				services = append(services, name)
			}
		}
	}
	switch {
	case len(services) == 1:
		return services[0], nil
	case len(all) == 1:
		return all[0], nil
	case len(all) == 0:
		return "", fmt.Errorf("there is no TOSCA file at the top, and no TOSCA.meta with Entry-Definitions")
	}
	return "", fmt.Errorf("any of %s could be the entry: give one of them, or name it as Entry-Definitions in TOSCA.meta", shorten(strings.Join(all, ", "), maxSourceWidth))
}

func isYAMLName(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".yaml" || extension == ".yml"
}

// meta is what the first block of a TOSCA.meta file says.
type meta struct {
	entry  string
	others []string
}

func parseMeta(data []byte) meta {
	var m meta
	text := strings.NewReplacer("\ufeff", "", "\r\n ", " ", "\n ", " ").Replace(string(data))
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); {
		case value == "":
		case strings.EqualFold(key, "Entry-Definitions") && m.entry == "":
			m.entry, _ = cleanPath(strings.Trim(value, `"`))
		case strings.EqualFold(key, "Other-Definitions"):
			words := csv.NewReader(strings.NewReader(value))
			words.Comma, words.LazyQuotes = ' ', true
			names, _ := words.Read() // with lazy quotes, one line cannot be malformed
			for _, name := range names {
				if clean, inside := cleanPath(name); inside {
					m.others = append(m.others, clean)
				}
			}
		}
	}
	return m
}
