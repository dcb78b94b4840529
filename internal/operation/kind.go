package operation

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/inventory/internal/tosca"
)

// kind is how an artifact is run.
type kind string

const (
	scriptKind        kind = "script"
	functionKind      kind = "function"
	httpKind          kind = "http"
	playbookKind      kind = "ansible"
	moduleKind        kind = "opentofu"
	manifestKind      kind = "kubernetes"
	toolKind          kind = "tool"
	configurationKind kind = "configuration"
)

// kindOf goes by the artifact's type and its ancestors, then by its file. A configured tool comes first.
func (r *Runner) kindOf(a *tosca.Artifact) (kind, Tool, error) {
	if a.Type != nil {
		for _, id := range append([]tosca.TypeID{a.Type.TypeID}, a.Type.Ancestors...) {
			if k, tool := r.kindNamed(id.Name); k != "" {
				return k, tool, nil
			}
		}
	}
	extension := strings.TrimPrefix(path.Ext(a.Path), ".")
	for _, name := range slices.Sorted(maps.Keys(r.settings.Tools)) {
		if tool := r.settings.Tools[name]; slices.Contains(tool.Extensions, extension) {
			return toolKind, tool, nil
		}
	}
	source, isFile := a.Files[a.Path]
	switch {
	case bytes.HasPrefix(bytes.TrimPrefix(source, []byte(byteOrderMark)), []byte("#!")), slices.Contains([]string{"sh", "bash", "py"}, extension):
		return scriptKind, Tool{}, nil
	case extension == "yaml" || extension == "yml":
		return playbookKind, Tool{}, nil
	case extension == "tf" || extension == "tofu" || !isFile && hasModule(a):
		return moduleKind, Tool{}, nil
	}
	return "", Tool{}, errors.New("nothing runs this kind of file: start it with a #! line, give it an artifact type of the profile inventory:1.0, " +
		"or map its type to a tool in the server's --operations file")
}

// kindNamed knows a type by the last part of its name, so that other profiles' types work too.
func (r *Runner) kindNamed(name string) (kind, Tool) {
	if tool, ok := r.settings.Tools[name]; ok {
		return toolKind, tool
	}
	switch strings.ToLower(name[strings.LastIndexAny(name, ".:")+1:]) {
	case "bash", "shell", "python", "script":
		return scriptKind, Tool{}
	case "http":
		return httpKind, Tool{}
	case "ansible", "playbook":
		return playbookKind, Tool{}
	case "opentofu", "terraform":
		return moduleKind, Tool{}
	case "kubernetes":
		return manifestKind, Tool{}
	case "inlineconfiguration":
		return configurationKind, Tool{}
	}
	return "", Tool{}
}

// KeepsState reports whether calls of an implementation use Call.State and Call.SaveState.
func (r *Runner) KeepsState(impl *tosca.Implementation) bool {
	k, _, _ := r.kindOf(impl.Primary)
	return k == moduleKind || k == manifestKind
}
