package tosca

import (
	"encoding/binary"
	"errors"
)

// binaryFormat is the first byte of a value's binary form.
const binaryFormat = 1

var errBinary = errors.New("a stored value is damaged, or from a later release")

// MarshalBinary keeps the marks and holds secrets in the clear, so its result must be encrypted.
// Scalars come back as text, for DataType.Restore.
func (v Value) MarshalBinary() ([]byte, error) { return v.appendBinary([]byte{binaryFormat}), nil }

// appendBinary writes the kind, the marks, a number and a text, and then the entries, of which the
// number is the count.
func (v Value) appendBinary(out []byte) []byte {
	switch v.kind {
	case Scalar:
		v.kind, v.bits = String, 0
	case List, Map:
		v.bits = uint64(len(v.Entries()) + len(v.Fields()))
	default:
	}
	out = append(out, byte(v.kind), byte(v.marks&(secret|unknown)))
	out = appendSized(binary.AppendUvarint(out, v.bits), v.text)
	for _, entry := range v.Entries() {
		out = entry.appendBinary(out)
	}
	for _, key := range sortedKeys(v.Fields()) {
		out = v.nested.fields[key].appendBinary(appendSized(out, key))
	}
	return out
}

func appendSized(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (v *Value) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != binaryFormat {
		return errBinary
	}
	r := binaryReader{rest: data[1:]}
	read := r.value()
	if r.damaged || len(r.rest) > 0 {
		return errBinary
	}
	*v = read
	return nil
}

type binaryReader struct {
	rest    []byte
	damaged bool
}

func (r *binaryReader) number() uint64 {
	n, length := binary.Uvarint(r.rest)
	if length <= 0 {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[length:]
	return n
}

func (r *binaryReader) text() string {
	length := r.number()
	if length > uint64(len(r.rest)) {
		r.damaged = true
		return ""
	}
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}

func (r *binaryReader) value() Value {
	kind, marked := Kind(r.number()), marks(r.number())&(secret|unknown)
	v := Value{kind: kind, bits: r.number(), text: r.text()}
	switch {
	case kind > Map || kind == Scalar:
		r.damaged = true
	case kind == List:
		var entries []Value
		for n := v.bits; n > 0 && !r.damaged; n-- {
			entries = append(entries, r.value())
		}
		v = ListValue(entries...)
	case kind == Map:
		fields := Values{}
		for n := v.bits; n > 0 && !r.damaged; n-- {
			key := r.text()
			fields[key] = r.value()
		}
		v = MapValue(fields)
	}
	v.marks |= marked
	return v
}
