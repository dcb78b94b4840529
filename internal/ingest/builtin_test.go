package ingest

import "testing"

func TestBuiltinProfilesLoadWithNoDiagnostics(t *testing.T) {
	for slot := range builtins {
		if problems := loadBuiltin(slot).problems; len(problems) > 0 {
			t.Errorf("%v", problems)
		}
	}
}
