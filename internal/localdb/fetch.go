package localdb

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Version is the release of Neo4j Community that is fetched.
const Version = "5.26.30"

// jarsDigest is the output of `LC_ALL=C sha256sum *.jar | sha256sum` in the
// folder of fetched jars.
const jarsDigest = "b39dcc8742460b796812b2494bde19cb6474ab73862fe3ac9af878e5012afeb8"

const pom = `<project><modelVersion>4.0.0</modelVersion>
<groupId>inventory</groupId><artifactId>database</artifactId><version>1</version><packaging>pom</packaging>
<dependencies><dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>` + Version + `</version></dependency></dependencies></project>
`

const otherWays = "use an installed Neo4j 5.26 with --neo4j-lib DIR, or a running one with --neo4j-uri"

// library returns the folder of Neo4j's jars, fetching them on first use.
func library(ctx context.Context, given string, log *slog.Logger) (string, error) {
	if given != "" {
		if found, _ := filepath.Glob(filepath.Join(given, "neo4j-kernel-*.jar")); len(found) == 0 {
			return "", fmt.Errorf("--neo4j-lib: %s holds no neo4j-kernel jar; name the lib folder of an installed Neo4j 5.26", given)
		}
		return filepath.Abs(given)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder to keep Neo4j in: %w; set XDG_CACHE_HOME, or %s", err, otherWays)
	}
	lib := filepath.Join(cache, "inventory", "neo4j-"+Version)
	if _, err := os.Stat(lib); err == nil {
		return lib, nil
	}
	maven, err := exec.LookPath("mvn")
	if err != nil {
		return "", errors.New("the first start downloads Neo4j with Maven, and mvn is not on PATH: install it (apt install maven, brew install maven), or " + otherWays)
	}
	log.Info("downloading Neo4j with Maven; this happens once", "version", Version, "size", "123 MB", "into", lib)
	return lib, fetch(ctx, maven, lib)
}

// fetch moves the jars to lib in one rename, so lib is whole or absent.
func fetch(ctx context.Context, maven, lib string) error {
	if err := os.MkdirAll(filepath.Dir(lib), 0o755); err != nil {
		return fmt.Errorf("creating the download cache: %w; set XDG_CACHE_HOME, or %s", err, otherWays)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(lib), "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(filepath.Join(scratch, "pom.xml"), []byte(pom), 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, maven, "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=lib")
	cmd.Dir = scratch
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("downloading Neo4j %s failed (%w): check the network and Maven's mirror and proxy in ~/.m2/settings.xml, or %s. Maven said:\n%s",
			Version, err, otherWays, firstLines(string(said), 4))
	}
	jars := filepath.Join(scratch, "lib")
	digest, err := folderDigest(jars)
	if err != nil {
		return fmt.Errorf("reading the downloaded Neo4j: %w", err)
	}
	if digest != jarsDigest {
		return fmt.Errorf("the downloaded Neo4j %s is not the expected one (digest %s): remove ~/.m2/repository/org/neo4j and try again, or %s",
			Version, digest, otherWays)
	}
	if err := os.Rename(jars, lib); err != nil && !errors.Is(err, os.ErrExist) { // another process may have been first
		return err
	}
	return nil
}

func folderDigest(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	all := sha256.New()
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", err
		}
		one := sha256.New()
		_, err = io.Copy(one, file)
		file.Close()
		if err != nil {
			return "", err
		}
		fmt.Fprintf(all, "%x  %s\n", one.Sum(nil), entry.Name())
	}
	return fmt.Sprintf("%x", all.Sum(nil)), nil
}

func firstLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[:min(n, len(lines))], "\n")
}
