//go:build tools

package e2e

import "testing"

func TestTools(t *testing.T) { runScripts(t, "testdata/tools") }
