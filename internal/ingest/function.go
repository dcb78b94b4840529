package ingest

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"example.com/inventory/internal/tosca"
)

var signatureGrammar = grammar{"a signature", []string{"arguments", "optional_arguments", "variadic", "result", "implementation"}, nil}

// fillFunction reads a function. Within a service template it refines the one that it hides: each
// signature gives an implementation to the one at its place, and those after them are new.
func (d *decl) fillFunction() {
	f, function := d.file, d.function
	if function.Name = d.name.Value; strings.Contains(function.Name, "$") {
		f.errorf(d.name, "the name of a function cannot hold a $")
	}
	if d.hides != nil && get(get(get(f.root, "service_template"), "functions"), d.name.Value) == d.body {
		d.hides.fill()
		function.Signatures = slices.Clone(d.hides.function.Signatures)
		if d.hides.file != nil && d.hides.file.loader == f.loader {
			defer func() { *d.hides.function = *function }() // types have called it already
		}
	}
	inherited := len(function.Signatures)
	signatures := f.list(get(d.body, "signatures"), "signatures")
	if len(signatures)+inherited == 0 && isMap(d.body) {
		f.errorf(d.name, "the function %q needs at least one entry under signatures", function.Name)
	}
	for i, n := range signatures {
		if i < inherited && isNull(n) || !f.check(n, &signatureGrammar) {
			continue
		}
		implementation := f.implementation(get(n, "implementation"), &site{})
		switch {
		case i >= inherited:
			function.Signatures = append(function.Signatures, f.signature(n, implementation))
		case implementation != nil:
			function.Signatures[i].Implementation = implementation
		}
	}
}

func (f *file) signature(n *yaml.Node, implementation *tosca.Implementation) tosca.Signature {
	schemas := func(key string) (types []*tosca.DataType) {
		for _, schema := range f.list(get(n, key), key) {
			types = append(types, f.innerSchema(schema, nil, &site{}))
		}
		return types
	}
	s := tosca.Signature{Arguments: schemas("arguments"), Optional: schemas("optional_arguments"),
		Variadic: f.flag(n, "variadic", false), Implementation: implementation}
	if result := get(n, "result"); result != nil {
		s.Result = f.innerSchema(result, nil, &site{})
	}
	return s
}
