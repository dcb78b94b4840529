package orchestrate

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"example.com/inventory/internal/ingest"
	"example.com/inventory/internal/store"
	"example.com/inventory/internal/topology"
	"example.com/inventory/internal/tosca"
)

// The cache is bounded by count, and by the size of the files that its templates were read from.
const (
	cachedTemplates     = 256
	cachedTemplateBytes = 16 << 20
)

type loadedTemplate struct {
	template *tosca.Template
	warnings ingest.Diagnostics
	size     int
}

// templateCache keeps templates that were checked and are stored, which never change.
type templateCache struct {
	loading singleflight.Group
	mutex   sync.Mutex
	entries *simplelru.LRU[string, loadedTemplate]
	size    int
}

func newTemplateCache() *templateCache {
	c := &templateCache{}
	c.entries, _ = simplelru.NewLRU(cachedTemplates, func(_ string, t loadedTemplate) { c.size -= t.size }) // fails only for a size below one
	return c
}

func (c *templateCache) cached(key string) (loadedTemplate, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.entries.Get(key)
}

// get loads a template once, however many ask at a time.
func (c *templateCache) get(key string, load func() (loadedTemplate, error)) (loadedTemplate, error) {
	if t, ok := c.cached(key); ok {
		return t, nil
	}
	loaded, err, _ := c.loading.Do(key, func() (any, error) { return load() })
	if err != nil {
		return loadedTemplate{}, err
	}
	return c.keep(key, loaded.(loadedTemplate)), nil
}

// keep returns the template that the cache holds for the key, which is the given one if it held none.
func (c *templateCache) keep(key string, t loadedTemplate) loadedTemplate {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if held, ok := c.entries.Get(key); ok {
		return held
	}
	c.entries.Add(key, t)
	// A few always stay, however large: a plan uses the old and the new version together.
	for c.size += t.size; c.size > cachedTemplateBytes && c.entries.Len() > 4; {
		c.entries.RemoveOldest()
	}
	return t
}

func (e *Env) templateKey(digest string, additions []string) string {
	return e.name + "\x00" + digest + "\x00" + strings.Join(additions, "\x00")
}

// checked takes what ingest gives for a bundle.
func checked(bundle *ingest.Bundle, template *tosca.Template, diagnostics ingest.Diagnostics) (loadedTemplate, error) {
	if err := diagnostics.Err(); err != nil {
		return loadedTemplate{}, &topology.Refusal{Code: topology.Invalid, Err: err}
	}
	t := loadedTemplate{template: template, warnings: diagnostics}
	for _, file := range bundle.Files {
		t.size += len(file)
	}
	return t, nil
}

func stored(bundle *ingest.Bundle) store.Bundle {
	return store.Bundle{Entry: bundle.Entry, Files: bundle.Files}
}

// Upload checks a bundle and stores it, with its other definitions, and returns its warnings. A bad one
// is refused with its ingest.Diagnostics.
func (e *Env) Upload(ctx context.Context, bundle *ingest.Bundle, actor string) (*tosca.Template, ingest.Diagnostics, error) {
	bundles := append([]*ingest.Bundle{bundle}, bundle.OtherDefinitions()...)
	loaded := make([]loadedTemplate, len(bundles))
	for n, b := range bundles {
		var known bool
		if loaded[n], known = e.o.templates.cached(e.templateKey(b.Digest(), nil)); !known {
			template, diagnostics := e.o.inTurn(ingest.Load, b)
			var err error
			if loaded[n], err = checked(b, template, diagnostics); err != nil {
				return nil, nil, err
			}
		}
	}
	defer e.o.changed.raise(e.name)
	for n, b := range bundles {
		if err := e.store.AddTemplate(ctx, actor, loaded[n].template, stored(b)); err != nil {
			return nil, nil, err
		}
		loaded[n] = e.o.templates.keep(e.templateKey(loaded[n].template.Digest, nil), loaded[n])
	}
	return loaded[0].template, loaded[0].warnings, nil
}

// Try checks a bundle as Upload does, but stores nothing. It returns an Env that knows the template,
// for dry runs and explanations only.
func (e *Env) Try(bundle *ingest.Bundle) (*Env, *tosca.Template, ingest.Diagnostics, error) {
	template, diagnostics := e.o.inTurn(ingest.Load, bundle)
	if _, err := checked(bundle, template, diagnostics); err != nil {
		return nil, nil, nil, err
	}
	trying := e.o.Env(e.name)
	trying.trial = template
	return trying, template, diagnostics, nil
}

// UploadAddition stores what a request to add will name, and returns its digest. Submit checks it.
func (e *Env) UploadAddition(ctx context.Context, bundle *ingest.Bundle) (string, error) {
	digest := bundle.Digest()
	return digest, e.store.AddBundle(ctx, digest, stored(bundle))
}

// Addition is UploadAddition for files that a workflow gives.
func (e *Env) Addition(ctx context.Context, entry string, files map[string][]byte) (string, error) {
	bundle, diagnostics := ingest.NewBundle(entry, files)
	if err := diagnostics.Err(); err != nil {
		return "", &topology.Refusal{Code: topology.Invalid, Err: err}
	}
	return e.UploadAddition(ctx, bundle)
}

// Template returns a template extended by each addition in turn, or a refusal.
func (e *Env) Template(ctx context.Context, digest string, additions []string) (*tosca.Template, error) {
	if e.trial != nil && digest == e.trial.Digest && len(additions) == 0 {
		return e.trial, nil
	}
	loaded, err := e.o.templates.get(e.templateKey(digest, additions), func() (loadedTemplate, error) {
		// Others may be waiting for this load, so it outlasts its caller.
		return e.load(context.WithoutCancel(ctx), digest, additions)
	})
	return loaded.template, err
}

func (e *Env) load(ctx context.Context, digest string, additions []string) (loadedTemplate, error) {
	read := ingest.Load
	if last := len(additions) - 1; last >= 0 {
		base, err := e.Template(ctx, digest, additions[:last])
		if err != nil {
			return loadedTemplate{}, err
		}
		digest = additions[last]
		read = func(b *ingest.Bundle) (*tosca.Template, ingest.Diagnostics) { return ingest.Extend(base, b) }
	}
	files, err := e.store.Bundle(ctx, digest)
	if err != nil {
		return loadedTemplate{}, err
	}
	if files == nil {
		return loadedTemplate{}, topology.Refuse(topology.NotFound, "this environment has no template %q", digest)
	}
	bundle, diagnostics := ingest.NewBundle(files.Entry, files.Files)
	if err := diagnostics.Err(); err != nil {
		return loadedTemplate{}, fmt.Errorf("reading the stored template %s: %w", digest, err)
	}
	template, diagnostics := e.o.inTurn(read, bundle)
	return checked(bundle, template, diagnostics)
}

// Implementations returns the templates that substitute a type with one of these names, the most
// recently added first.
func (e *Env) Implementations(ctx context.Context, types []string) ([]*tosca.Template, error) {
	digests, err := e.store.Implementations(ctx, types)
	templates := make([]*tosca.Template, len(digests))
	for n, digest := range digests {
		if templates[n], err = e.Template(ctx, digest, nil); err != nil {
			return nil, err
		}
	}
	return templates, err
}

// largeBundle is the size past which bundles are checked one at a time, since checking YAML can take
// sixty times its size in memory.
const largeBundle = 1 << 20

func (o *Orchestrator) inTurn(read func(*ingest.Bundle) (*tosca.Template, ingest.Diagnostics), b *ingest.Bundle) (*tosca.Template, ingest.Diagnostics) {
	size := 0
	for _, file := range b.Files {
		size += len(file)
	}
	if size > largeBundle {
		o.checking.Lock()
		defer o.checking.Unlock()
	}
	return read(b)
}
