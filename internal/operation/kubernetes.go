package operation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/inventory/internal/tosca"
)

const (
	kubectl      = "kubectl"
	manifestFile = "manifest.yaml"
)

// object names something in a cluster. The state of a manifest is the list of those it made.
type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace,omitempty"`
	} `json:"metadata"`
}

// reference is the object as kubectl takes it, whatever the version of its API group.
func (o object) reference() string {
	kind := o.Kind
	if group, _, ok := strings.Cut(o.APIVersion, "/"); ok {
		kind += "." + group
	}
	return kind + "/" + o.Metadata.Name
}

func (o object) same(other object) bool {
	return o.reference() == other.reference() && o.Metadata == other.Metadata
}

func (j *job) runManifest(ctx context.Context) (tosca.Values, error) {
	manifest, err := j.renderManifest()
	if err != nil {
		return nil, err
	}
	if err := j.Write(manifestFile, manifest); err != nil {
		return nil, err
	}
	if config := text(j.Properties["kubeconfig"]); config != "" {
		if err := j.Write("kubeconfig", []byte(config)); err != nil {
			return nil, err
		}
		j.Env = append(j.Env, "KUBECONFIG="+j.scratch("kubeconfig"))
	}
	var made []object
	if len(j.State) > 0 {
		if err := json.Unmarshal(j.State, &made); err != nil {
			return nil, fmt.Errorf("the instance's stored state is not that of a manifest: %w", err)
		}
	}
	switch j.Action {
	case destroy:
		if err := j.kubectl(ctx, j.onManifest("delete", "--ignore-not-found")...); err != nil {
			return nil, err
		}
		return nil, j.prune(ctx, made, nil)
	case diff:
		// The difference itself stays out of the log: it holds what the cluster keeps in its objects.
		if _, err := j.query(ctx, "kubectl diff", j.onManifest("diff"), j.kubectlEnv()); exitStatus(err) == 1 {
			return nil, errDrift
		} else if err != nil {
			return nil, err
		}
	default:
		if err := j.applyManifest(ctx, made); err != nil {
			return nil, err
		}
	}
	return j.manifestOutputs(ctx)
}

// renderManifest fills in the inputs. A document with no placeholder is passed on as it is written.
func (j *job) renderManifest() ([]byte, error) {
	var documents [][]byte
	separator := regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\r?$`)
	for _, name := range slices.Sorted(maps.Keys(j.Bundle.Files)) {
		inFolder := strings.HasPrefix(name, j.Primary+"/") && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
		if name != j.Primary && !inFolder {
			continue
		}
		for _, document := range separator.Split(strings.TrimPrefix(string(j.Bundle.Files[name]), byteOrderMark), -1) {
			if !strings.Contains(document, "${") {
				documents = append(documents, []byte(document))
				continue
			}
			v, err := j.parseYAML([]byte(document))
			if err == nil {
				v, err = mapLeaves(v, asOctal)
			}
			if err == nil {
				v, err = placeholders{values: j.Inputs, lenient: true}.fillValue(v)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			documents = append(documents, v.RevealJSON())
		}
	}
	// The first line keeps kubectl from taking the whole file for JSON.
	return append([]byte("---\n"), bytes.Join(documents, []byte("\n---\n"))...), nil
}

// asOctal reads a leading zero as kubectl does, and as file modes such as 0644 need.
func asOctal(v tosca.Value) (tosca.Value, error) {
	if v.Kind() == tosca.Integer && strings.HasPrefix(v.Reveal(), "0") {
		if n, err := strconv.ParseInt(v.Reveal(), 8, 64); err == nil {
			return tosca.IntValue(n), nil
		}
	}
	return v, nil
}

func (j *job) kubectlEnv() []string { return []string{"KUBECACHEDIR=" + j.scratch("cache")} }

func (j *job) onManifest(verb string, options ...string) []string {
	args := append([]string{kubectl, verb, "--filename=" + j.scratch(manifestFile)}, options...)
	if namespace := text(j.Properties["namespace"]); namespace != "" {
		args = append(args, "--namespace="+namespace)
	}
	return args
}

func (j *job) kubectl(ctx context.Context, args ...string) error {
	return j.run(ctx, kubectl+" "+args[1], args, j.kubectlEnv(), j.stdout)
}

func (j *job) applyManifest(ctx context.Context, before []object) error {
	if err := j.kubectl(ctx, j.onManifest("apply")...); err != nil {
		return err
	}
	now, _, err := j.liveObjects(ctx)
	if err != nil {
		return err
	}
	if err := j.prune(ctx, before, now); err != nil {
		return err
	}
	for _, o := range now {
		if args := o.readiness(j.Properties["wait"]); args != nil {
			if err := j.kubectl(ctx, args...); err != nil {
				return err
			}
		}
	}
	return nil
}

// readiness is the command that waits for an object, or nil. The step's own timeout ends the wait.
func (o object) readiness(conditions tosca.Value) []string {
	condition := map[string]string{
		"Deployment": "rollout", "StatefulSet": "rollout", "DaemonSet": "rollout",
		"Job": "condition=Complete", "Pod": "condition=Ready", "CustomResourceDefinition": "condition=Established",
	}[o.Kind]
	for _, key := range []string{o.Kind, o.Kind + "/" + o.Metadata.Name} {
		if given, ok := conditions.Fields()[key]; ok {
			condition = text(given)
		}
	}
	switch condition {
	case "", "none":
		return nil
	case "rollout":
		return []string{kubectl, "rollout", "status", o.reference(), "--namespace=" + o.Metadata.Namespace}
	default:
		return []string{kubectl, "wait", o.reference(), "--namespace=" + o.Metadata.Namespace, "--for=" + condition, "--timeout=-1s"}
	}
}

// prune deletes what an earlier manifest made and this one lacks, and stores what is left.
func (j *job) prune(ctx context.Context, before, now []object) error {
	for _, o := range before {
		if !slices.ContainsFunc(now, o.same) {
			if err := j.kubectl(ctx, kubectl, "delete", o.reference(), "--namespace="+o.Metadata.Namespace, "--ignore-not-found"); err != nil {
				return err
			}
		}
	}
	state, err := json.Marshal(now)
	if err != nil || j.saveState == nil {
		return err
	}
	return j.saveState(state)
}

// liveObjects also returns their content, by kind and name.
func (j *job) liveObjects(ctx context.Context) ([]object, tosca.Value, error) {
	printed, err := j.query(ctx, "kubectl get", j.onManifest("get", "--output=json"), j.kubectlEnv())
	if err != nil {
		return nil, tosca.Value{}, err
	}
	var all tosca.Value
	if err := all.UnmarshalJSON(printed); err != nil {
		return nil, all, errors.New("kubectl get printed no JSON")
	}
	items := []tosca.Value{all}
	if text(all.Fields()["kind"]) == "List" {
		items = all.Fields()["items"].Entries()
	}
	objects, content := make([]object, len(items)), tosca.MapValue(tosca.Values{})
	for i, item := range items {
		if err := json.Unmarshal(item.RevealJSON(), &objects[i]); err != nil {
			return nil, content, err
		}
		if objects[i].Kind == "Secret" {
			item = item.AsSecret()
		}
		content = content.With([]tosca.Value{tosca.StringValue(objects[i].Kind), tosca.StringValue(objects[i].Metadata.Name)}, item)
	}
	return objects, content, nil
}

func (j *job) manifestOutputs(ctx context.Context) (tosca.Values, error) {
	if len(j.Outputs) == 0 {
		return nil, nil
	}
	_, content, err := j.liveObjects(ctx)
	if err != nil {
		return nil, err
	}
	outputs := tosca.Values{}
	for name, template := range j.Properties["outputs"].Fields() {
		pointer, err := placeholders{values: j.Inputs}.fill(text(template), verbatim)
		if err != nil {
			return nil, err
		}
		outputs.Set(name, pointAt(content, "/"+strings.TrimPrefix(pointer, "/")))
	}
	return outputs, nil
}
