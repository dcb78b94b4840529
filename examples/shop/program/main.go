// Command program is the software of the example shop: a store, a web process or a balancer. It
// serves HTTP on a free loopback port, writes its URL to the file "url", and on SIGTERM finishes the
// requests in flight.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

func main() {
	roles := map[string]func() http.Handler{"store": store, "web": web, "balancer": newBalancer}
	if len(os.Args) != 2 || roles[os.Args[1]] == nil {
		log.Fatal("usage: program store|web|balancer")
	}
	if err := serve(roles[os.Args[1]]()); err != nil {
		log.Fatal(err)
	}
}

func serve(handler http.Handler) error {
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	if err := os.WriteFile("url", []byte("http://"+listener.Addr().String()+"\n"), 0o644); err != nil {
		return err
	}
	// Once its work folder is deleted nothing could stop it any more, so it stops itself.
	for ; err == nil && stopped.Err() == nil; _, err = os.Stat("url") {
		select {
		case <-stopped.Done():
		case <-time.After(time.Second):
		}
	}
	return server.Shutdown(context.Background())
}

// oneShot opens a connection for each request, so that a server that stops has no idle ones to wait for.
func oneShot() *http.Transport { return &http.Transport{DisableKeepAlives: true} }

// store counts visits.
func store() http.Handler {
	var visits atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, visits.Add(1)) })
}

// web greets a visitor with the store's count.
func web() http.Handler {
	client := &http.Client{Transport: oneShot()}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply, err := client.Post(os.Getenv("STORE_URL"), "", nil)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer reply.Body.Close()
		visit, _ := io.ReadAll(reply.Body)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintf(w, "%s from %s, visit %s\n", os.Getenv("GREETING"), os.Getenv("TOSCA_INSTANCE"), visit)
	})
}
