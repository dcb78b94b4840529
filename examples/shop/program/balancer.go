package main

import (
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

// balancer sends requests in turn to the URLs in the folder "targets". It never tries a second
// target, so a request fails if a target stops before it has been taken out.
type balancer struct {
	// Each request holds a read lock, so a reload waits for those in flight.
	sync.RWMutex
	targets []*httputil.ReverseProxy
	turn    atomic.Uint64
}

func newBalancer() http.Handler {
	b := &balancer{}
	b.reload()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			b.reload()
		}
	}()
	return b
}

// reload reads the targets again, and answers the scripts that asked by removing their files.
func (b *balancer) reload() {
	asked, _ := filepath.Glob("reload.*")
	files, _ := filepath.Glob("targets/*")
	var targets []*httputil.ReverseProxy
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if target, err := url.Parse(strings.TrimSpace(string(text))); err == nil && target.Host != "" {
			proxy := httputil.NewSingleHostReverseProxy(target)
			proxy.Transport = oneShot()
			targets = append(targets, proxy)
		}
	}
	b.Lock()
	b.targets = targets
	b.Unlock()
	for _, file := range asked {
		if err := os.Remove(file); err != nil {
			log.Print(err)
		}
	}
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.RLock()
	defer b.RUnlock()
	if len(b.targets) == 0 {
		http.Error(w, "there is no target", http.StatusServiceUnavailable)
		return
	}
	b.targets[b.turn.Add(1)%uint64(len(b.targets))].ServeHTTP(w, r)
}
