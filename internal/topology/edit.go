package topology

import (
	"maps"

	"example.com/inventory/internal/tosca"
)

// ApplyTo makes the edit to an instance in memory, but for Delete. Maps of values are replaced, not
// changed, since instances may share them.
func (e *Edit) ApplyTo(i *Instance) {
	if e.State != "" {
		i.State = e.State
	}
	if !e.Seen.IsZero() {
		i.Seen = e.Seen
	}
	if e.Server != "" {
		i.Server = e.Server
	}
	i.Flags = i.Flags&^e.Clear | e.Set
	i.Applied = e.mergeApplied(i.Applied)
	for _, a := range e.Values {
		if a.Capability == "" {
			i.Assign(a)
		} else if capability := i.Capabilities[a.Capability]; capability != nil {
			capability.Assign(a)
		}
	}
}

// ApplyToRelationship is ApplyTo for a relationship.
func (e *Edit) ApplyToRelationship(r *Relationship) {
	r.Flags = r.Flags&^e.Clear | e.Set
	r.Applied = e.mergeApplied(r.Applied)
	for _, a := range e.Values {
		r.Assign(a)
	}
}

func (e *Edit) mergeApplied(applied tosca.Values) tosca.Values {
	if len(e.Applied) == 0 {
		return applied
	}
	merged := make(tosca.Values, len(applied)+len(e.Applied))
	maps.Copy(merged, applied)
	for name, value := range e.Applied {
		if value.Kind() == tosca.Null {
			delete(merged, name)
		} else {
			merged[name] = value
		}
	}
	return merged
}

// Assign sets one value, in a copy of the map that holds it.
func (h *Holdings) Assign(a Assignment) {
	values := &h.Properties
	if a.Attribute {
		values = &h.Attributes
	}
	changed := make(tosca.Values, len(*values)+1)
	maps.Copy(changed, *values)
	if a.Value.IsAbsent() {
		delete(changed, a.Name)
	} else {
		changed[a.Name] = a.Value
	}
	*values = changed
}
