package store

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// A backup is a Zstandard stream of CBOR items: one BackupHeader, then entries, of which the last
// has End set.
const backupKind = "inventory backup"

// BackupHeader describes a backup.
type BackupHeader struct {
	Kind         string    `json:"kind"`
	Format       int       `json:"format"`
	Taken        time.Time `json:"taken"`
	Environments []string  `json:"environments"`
}

// entry is one of: a node with the relationships that leave it; the ids of instances whose earlier
// entries no longer count; the end.
type entry struct {
	// Element names the node within the file. An entry with no Label only adds relationships to it.
	Element    string `json:"element,omitempty"`
	Label      string `json:"label,omitempty"`
	Properties params `json:"properties,omitempty"`
	Edges      []edge `json:"edges,omitempty"`

	Outdated *outdated `json:"outdated,omitempty"`
	End      bool      `json:"end,omitempty"`
}

type edge struct {
	Type       string `json:"type"`
	To         string `json:"to"`
	Properties params `json:"properties,omitempty"`
}

type outdated struct {
	Env string   `json:"env"`
	IDs []string `json:"ids"`
}

type archiveWriter struct {
	*cbor.Encoder
	stream *zstd.Encoder
}

func newArchiveWriter(out io.Writer) (*archiveWriter, error) {
	mode, badMode := cbor.EncOptions{Time: cbor.TimeRFC3339Nano, TimeTag: cbor.EncTagRequired}.EncMode()
	stream, badStream := zstd.NewWriter(out)
	if err := errors.Join(badMode, badStream); err != nil {
		return nil, err
	}
	return &archiveWriter{mode.NewEncoder(stream), stream}, nil
}

// readArchive reads a backup from its start, and fails unless it is whole.
func readArchive(file io.ReadSeeker, visit func(*entry) error) (header BackupHeader, err error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return header, err
	}
	const most = 1 << 30
	mode, badMode := cbor.DecOptions{
		IntDec: cbor.IntDecConvertSignedOrFail, DefaultMapType: reflect.TypeFor[params](),
		MaxArrayElements: most, MaxMapPairs: most, UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode()
	stream, badStream := zstd.NewReader(file)
	if err := errors.Join(badMode, badStream); err != nil {
		return header, err
	}
	defer stream.Close()
	decoder := mode.NewDecoder(stream)
	if decoder.Decode(&header) != nil || header.Kind != backupKind {
		return header, errors.New("it is not a file that `inventory backup` wrote, or it is damaged")
	}
	if err := checkFormat(header.Format, Format); err != nil {
		return header, err
	}
	for {
		var e entry
		if err = decoder.Decode(&e); err == nil && e.End {
			// The checksum comes after the last entry.
			if _, err = io.Copy(io.Discard, stream); err == nil {
				return header, nil
			}
		}
		if err != nil {
			return header, fmt.Errorf("it is damaged or cut short: %w", err)
		}
		if err := visit(&e); err != nil {
			return header, err
		}
	}
}
