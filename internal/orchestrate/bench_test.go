package orchestrate

import (
	"fmt"
	"testing"
)

func BenchmarkDeployWithAScriptEach(b *testing.B) {
	s := newBed(b).start("a")
	request := s.deployment("", `
  node_templates:
    a: { type: Made, count: 1000 }
node_types:
  Made:
    interfaces: { Lifecycle: { type: Lifecycle, operations: { create: step.sh } } }`)
	for n := 0; b.Loop(); n++ {
		request.Service = fmt.Sprint("s", n)
		s.do(request)
	}
}
