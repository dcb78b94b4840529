package store

// ServiceRecord is a service as events hold it. Inputs and Outputs are JSON objects with secrets
// masked, or empty. Its node has a property for each field, by its JSON name, and also: env; state and
// unfinished, which runs write; created and updated; spec, nodes and fired; sealedInputs and
// sealedOutputs.
type ServiceRecord struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	Template string `json:"template"`
	Inputs   string `json:"inputs,omitempty"`
	Outputs  string `json:"outputs,omitempty"`
}
