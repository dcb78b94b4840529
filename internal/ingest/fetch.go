package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const fetchTimeout = 30 * time.Second

// read returns a file's content and counts it into the bundle.
func (g *gatherer) read(o origin) ([]byte, error) {
	if data, ok := g.contents[o]; ok {
		return data, nil
	}
	if len(g.contents) >= MaxFiles {
		return nil, errTooMany
	}
	var data []byte
	var err error
	switch name, onDisk := g.diskPath(o); {
	case o.area == archived, onDisk && !isFile(name):
		err = fs.ErrNotExist
	case onDisk:
		data, err = readFile(name, MaxBundleSize-g.size)
	default:
		data, err = fetch(g.ctx, o.path, MaxBundleSize-g.size)
	}
	if err == nil {
		g.contents[o] = data
		g.size += len(data)
	}
	return data, err
}

// diskPath is where an origin lies on disk. For a URL that is by the longest prefix that is mapped.
func (g *gatherer) diskPath(o origin) (string, bool) {
	if o.area != web {
		return o.path, o.area != archived
	}
	longest := ""
	for prefix := range g.Maps {
		if strings.HasPrefix(o.path, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	rest, _, _ := strings.Cut(o.path[len(longest):], "?")
	if plain, err := url.PathUnescape(rest); err == nil {
		rest = plain
	}
	return filepath.Join(g.Maps[longest], filepath.FromSlash(path.Clean("/"+rest))), longest != ""
}

// isFile is false for devices and pipes, which might never end.
func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func readFile(name string, limit int) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // the caller names the file
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > int64(limit) {
		return nil, errTooLarge
	}
	return readAll(f, limit)
}

func readAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, errTooLarge
	}
	return data, err
}

func fetch(ctx context.Context, address string, limit int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; --map URL_PREFIX=DIR reads it from a folder instead", cmp.Or(errors.Unwrap(err), err))
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return readAll(response.Body, limit)
	case http.StatusNotFound:
		return nil, fs.ErrNotExist
	}
	return nil, fmt.Errorf("the server answered %s", response.Status)
}

func relativeURL(base, written string) []origin {
	from, err := url.Parse(base)
	if err != nil {
		return nil
	}
	return []origin{{web, from.ResolveReference(&url.URL{Path: written}).String()}}
}

// urlName is a relative path for a URL, without the credentials that it may hold.
func urlName(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(address)))
	}
	host := strings.ReplaceAll(parsed.Host, ":", "_")
	if parsed.RawQuery != "" {
		host += fmt.Sprintf("_%.8x", sha256.Sum256([]byte(parsed.RawQuery)))
	}
	return path.Clean("/"+host) + path.Clean("/"+parsed.Path)
}
