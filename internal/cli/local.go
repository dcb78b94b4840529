package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

// defaultListen is where a server listens unless it is told otherwise.
const defaultListen = "127.0.0.1:7480"

// defaultDataDir is where a server keeps its data unless it is told otherwise.
func defaultDataDir() string {
	if data := os.Getenv("XDG_DATA_HOME"); data != "" {
		return filepath.Join(data, "inventory")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "share", "inventory")
	}
	return "inventory-data"
}

// localServer is what a server tells the clients of its own account. The server holds a lock on the
// file for as long as it lives, so its token never goes to a program that takes its port afterwards.
type localServer struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func announcementsDir() (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "inventory", "servers"), err
}

// announce lets this account's clients find a server that is listening. Withdraw is never nil.
func announce(address, token string) (withdraw func(), err error) {
	withdraw = func() {}
	u, err := url.Parse(address)
	if err != nil {
		return withdraw, err
	}
	if u.Hostname() == "" || net.ParseIP(u.Hostname()).IsUnspecified() {
		u.Host = net.JoinHostPort("127.0.0.1", u.Port())
	}
	dir, err := announcementsDir()
	if err != nil {
		return withdraw, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return withdraw, err
	}
	for _, path := range announcements(dir) {
		if _, running := readAnnouncement(path); !running {
			os.Remove(path) // a killed server's
		}
	}
	file, err := os.CreateTemp(dir, "*.new")
	if err != nil {
		return withdraw, err
	}
	defer os.Remove(file.Name())
	path := filepath.Join(dir, url.PathEscape(u.Host)+".json")
	err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), json.NewEncoder(file).Encode(localServer{u.String(), token}))
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		file.Close()
		return withdraw, fmt.Errorf("telling local clients where the server is: %w", err)
	}
	return func() {
		os.Remove(path)
		file.Close()
	}, nil
}

// localServers lists this account's servers that are running.
func localServers() []localServer {
	dir, err := announcementsDir()
	if err != nil {
		return nil
	}
	var running []localServer
	for _, path := range announcements(dir) {
		if server, ok := readAnnouncement(path); ok {
			running = append(running, server)
		}
	}
	return running
}

func announcements(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func readAnnouncement(path string) (server localServer, running bool) {
	file, err := os.Open(path)
	if err != nil {
		return server, false
	}
	defer file.Close()
	held := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	if !held {
		return server, false
	}
	err = json.NewDecoder(file).Decode(&server)
	return server, err == nil
}
