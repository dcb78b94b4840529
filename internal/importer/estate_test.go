package importer

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The fixture is what Terraform 1.11 showed of a network, two machines with a sensitive password, a
// database in a module on the first machine, and an application that uses the database.
func TestStateGivesRowsWithDirectDependenciesAndNoSecrets(t *testing.T) {
	rows, err := ReadFile(t.Context(), "testdata/state.json", nil, Options{Type: "Thing", Columns: map[string]string{"id": "", "input": "", "net": "", "range": "input.cidr"}})
	if err != nil {
		t.Fatal(err)
	}
	want := `terraform_data.app Thing after module.db.a%2Fb.terraform_data.engine
terraform_data.net Thing cidr=10.0.0.0/16 range=10.0.0.0/16
terraform_data.vm.0 Thing zone=east after terraform_data.net
terraform_data.vm.1 Thing zone=east after terraform_data.net
module.db.a%2Fb.terraform_data.engine Thing after terraform_data.vm.0
`
	if got := printed(rows); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	whole, _ := ReadFile(t.Context(), "testdata/state.json", nil, Options{Type: "Thing"})
	fixture, _ := os.ReadFile("testdata/state.json")
	password := regexp.MustCompile(`"password": "(.+)"`).FindSubmatch(fixture)[1]
	if strings.Contains(printed(whole), string(password)) {
		t.Errorf("the password is in\n%s", printed(whole))
	}
}

func TestOnlyManagedResourcesOfTheGivenTypesAreRead(t *testing.T) {
	const state = `{"format_version": "1.0", "values": {
		"outputs": {"key": {"sensitive": true, "value": "s3cr3t-key"}},
		"root_module": {"resources": [
			{"address": "data.vm.x", "mode": "data", "type": "vm"},
			{"address": "disk.d", "mode": "managed", "type": "disk"},
			{"address": "vm.a", "mode": "managed", "type": "vm", "deposed_key": "00ab"},
			{"address": "vm.a", "mode": "managed", "type": "vm", "depends_on": ["disk.d"],
				"values": {"size": 9007199254740993, "boot": "run --key s3cr3t-key", "pins": [1, 2], "nics": [{"ip": "192.0.2.1"}]},
				"sensitive_values": {"pins": [true, false]}}]}}}`
	options := Options{Types: map[string]string{"vm": "Host"}, Columns: map[string]string{"ip": "nics.0.ip", "nics": "", "first": "pins.0", "second": "pins.1"}}
	wantRows(t, state, options, "vm.a Host ip=192.0.2.1 pins=[2] second=2 size=9007199254740993\n")
}

func TestOtherJSONIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 4, "terraform_version": "1.9.0"}`:    "a state file must go through",
		`{"format_version": "1.2", "planned_values": {}}`: "is a plan",
		"{\n\"format_version\": 1.0.0}":                   "f:2: invalid character",
		`{"name": "package"}`:                             "JSON must be what",
		"{\"a\": [\"h1\"]}\n{\"b\": [\"h2\"]}":            "f:2: more follows",
		`{}`:                                              "has no hosts",
	} {
		wantError(t, text, Options{Type: "Host"}, want)
	}
}

func TestAnsibleVariablesApplyInAnsiblesOrder(t *testing.T) {
	const listing = `{
		"all": {"children": ["europe", "spare"], "vars": {"zone": "nowhere", "ansible_become_password": "x"}},
		"europe": {"children": ["db"], "vars": {"zone": "europe", "tier": 1}},
		"db": {"hosts": ["d1", "d2"], "vars": {"zone": "paris"}},
		"spare": ["s1", "s2"],
		"_meta": {"hostvars": {"s2": {"ansible_connection": "local"},
			"d2": {"zone": {"__ansible_unsafe": "{{ lyon }}"}, "ansible_host": "192.0.2.2", "key": {"__ansible_vault": "..."}}}}}`
	wantRows(t, listing, Options{Type: "Host", Types: map[string]string{"europe": "Server", "db": "Database"}}, `d1 Database groups=["europe","db"] private_address=d1 tier=1 zone=paris
d2 Database ansible_host=192.0.2.2 groups=["europe","db"] private_address=192.0.2.2 tier=1 zone={{ lyon }}
s1 Host groups=["spare"] private_address=s1 zone=nowhere
s2 Host ansible_connection=local groups=["spare"] zone=nowhere
`)
}
