package tosca

import (
	"fmt"
)

// Validate checks a value that Read gave against the validation clauses of the type and of all
// inside it. A clause that needs what is unknown or out of reach passes.
func (t *DataType) Validate(v Value, in Context) error {
	if t == nil || v.kind == Absent {
		return nil
	}
	if err := t.validateInside(v, in); err != nil {
		return err
	}
	in.Value, in.Filtering = v, false
	for _, clause := range t.Validation {
		verdict, err := clause.Eval(in)
		if err != nil {
			return &ValueError{Reason: fmt.Sprintf("%s cannot be validated: %v", v.Quoted(), err), Definition: clause.Position}
		}
		if verdict.kind == Boolean && !verdict.IsTrue() {
			return &ValueError{Reason: fmt.Sprintf("%s fails the validation %s", v.Quoted(), clause), Definition: clause.Position}
		}
	}
	return nil
}

func (t *DataType) validateInside(v Value, in Context) error {
	for i, entry := range v.Entries() {
		if err := t.Entry.Validate(entry, in); err != nil {
			return under(IntValue(int64(i)), err)
		}
	}
	for _, name := range sortedKeys(v.Fields()) {
		key := StringValue(name).secretIf(v.marks&secret != 0)
		typedKey, err := t.Key.Convert(key)
		if err == nil {
			err = t.Key.Validate(typedKey, in)
		}
		if p := t.Within(name); err == nil && p != nil {
			err = p.Type.Validate(v.nested.fields[name], in)
		}
		if err != nil {
			return under(key, err)
		}
	}
	return nil
}
