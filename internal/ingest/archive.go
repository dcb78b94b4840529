package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	zipMagic  = "PK\x03\x04"
	gzipMagic = "\x1f\x8b"
)

func isArchive(data []byte) bool {
	return bytes.HasPrefix(data, []byte(zipMagic)) || bytes.HasPrefix(data, []byte(gzipMagic)) ||
		len(data) > 263 && (string(data[257:263]) == "ustar\x00" || string(data[257:263]) == "ustar ") && data[99] == 0
}

// unpack reads a CSAR into memory.
func unpack(name string, data []byte) (*Bundle, Diagnostics) {
	u := unpacker{links: map[string]string{}}
	read := u.readTar
	if bytes.HasPrefix(data, []byte(zipMagic)) {
		read = u.readZip
	}
	err := read(data)
	if err == nil {
		err = u.copyLinks()
	}
	if err != nil {
		return nil, refusal(name, "cannot read the archive: %v", err)
	}
	files := withoutWrapper(u.files)
	entry, err := findEntry(files)
	if err != nil {
		return nil, refusal(name, "%v", err)
	}
	if _, ok := files[entry]; !ok {
		return nil, refusal(name, "TOSCA.meta names the entry %q, which the archive lacks", entry)
	}
	return &Bundle{Entry: entry, Files: files}, nil
}

type unpacker struct {
	packing
	links   map[string]string
	entries int
}

func (u *unpacker) readZip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, entry := range archive.File {
		content, err := entry.Open()
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name, err)
		}
		err = u.take(entry.Name, entry.Mode(), int64(min(entry.UncompressedSize64, MaxBundleSize+1)), content)
		if err = errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) readTar(data []byte) error {
	var stream io.Reader = bytes.NewReader(data)
	if bytes.HasPrefix(data, []byte(gzipMagic)) {
		unzipped, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		stream = io.LimitReader(unzipped, 2*MaxBundleSize) // headers take room too
	}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case header.Typeflag == tar.TypeSymlink:
			err = u.take(header.Name, fs.ModeSymlink, int64(len(header.Linkname)), strings.NewReader(header.Linkname))
		case header.Typeflag == tar.TypeLink:
			err = u.link(header.Name, header.Linkname)
		case header.Typeflag != tar.TypeXGlobalHeader:
			err = u.take(header.Name, header.FileInfo().Mode(), header.Size, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) take(name string, mode fs.FileMode, size int64, content io.Reader) error {
	clean, inside := cleanPath(name)
	switch u.entries++; {
	case !inside && clean != ".":
		return fmt.Errorf("the entry %q leaves the archive", name)
	case u.entries > 2*MaxFiles:
		return errTooMany
	case mode.IsDir() || strings.HasPrefix(clean, "__MACOSX/") || strings.HasPrefix(path.Base(clean), "._"):
		return nil
	case size > int64(MaxBundleSize-u.size):
		return errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(content, size+1))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	case mode&fs.ModeSymlink == 0:
		return u.add(clean, data)
	case path.IsAbs(string(data)):
		return u.link(name, string(data))
	}
	u.size += len(data)
	return u.link(name, path.Join(path.Dir(clean), string(data)))
}

func (u *unpacker) link(name, target string) error {
	clean, inside := cleanPath(target)
	if !inside {
		return fmt.Errorf("the link %q leaves the archive", name)
	}
	if len(u.links) >= MaxFiles {
		return errTooMany
	}
	u.links[name] = clean
	return nil
}

func (u *unpacker) copyLinks() error {
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		data, ok := u.files[u.links[name]]
		if !ok {
			return fmt.Errorf("the link %q does not lead to a file in the archive", name)
		}
		if err := u.add(name, data); err != nil {
			return err
		}
	}
	return nil
}

// withoutWrapper drops the one top folder that an archive has when a folder was packed whole.
func withoutWrapper(files map[string][]byte) map[string][]byte {
	inner := make(map[string][]byte, len(files))
	wrapper := ""
	for name, data := range files {
		top, rest, nested := strings.Cut(name, "/")
		if !nested || wrapper != "" && top != wrapper {
			return files
		}
		wrapper, inner[rest] = top, data
	}
	return inner
}
