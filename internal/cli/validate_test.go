package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestValidate(t *testing.T) {
	t.Chdir(t.TempDir())
	const service = "tosca_definitions_version: tosca_simple_yaml_1_3\ntopology_template:\n  inputs: { n: { type: integer } }\n  node_templates: { vm: { type: Compute } }\n"
	for name, text := range map[string]string{"good.yaml": service, "bad.yaml": strings.Replace(service, "Compute", "Compte", 1), "inputs.yaml": "n: many"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]struct {
		status         int
		stdout, stderr string
	}{
		"good.yaml":                      {0, "good.yaml is valid: 1 node template, 0 warnings\n", ""},
		"bad.yaml":                       {1, "", `bad.yaml:4:33: error: there is no node type "Compte"; did you mean "Compute"?`},
		"good.yaml --inputs inputs.yaml": {1, "", "inputs.yaml:1:4: error: n: many is not a valid integer"},
		"absent.yaml":                    {1, "", "absent.yaml: error: no such file"},
		"good.yaml --map nonsense":       {2, "", "URL_PREFIX=DIR"},
	} {
		if status, stdout, stderr := invoke(t, strings.Fields("validate "+args)...); status != want.status || stdout != want.stdout || !strings.Contains(stderr, want.stderr) {
			t.Errorf("%s: got %d, %q and %q", args, status, stdout, stderr)
		}
	}
	var got verdict
	status, stdout, _ := invoke(t, "validate", "bad.yaml", "--json")
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || status != 1 || got.Valid || got.Diagnostics[0].Suggestion != "Compute" {
		t.Errorf("got %d, %s and %v", status, stdout, err)
	}
}
