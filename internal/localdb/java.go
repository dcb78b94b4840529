package localdb

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/pbnjay/memory"
)

const installJava = "install Java 17 or later (apt install default-jre-headless, brew install openjdk) and put it on PATH or in JAVA_HOME, or use a running Neo4j with --neo4j-uri"

func findJava() (string, error) {
	if javaHome := os.Getenv("JAVA_HOME"); javaHome != "" {
		if java, err := exec.LookPath(filepath.Join(javaHome, "bin", "java")); err == nil {
			return java, nil
		}
	}
	java, err := exec.LookPath("java")
	if err != nil {
		return "", errors.New("the built-in database needs Java, and none was found: " + installJava)
	}
	return java, nil
}

// explain turns what a failed Java process said into what to do about it.
func explain(said string) string {
	for _, sign := range []string{"UnsupportedClassVersionError", "Unrecognized option", "Unable to locate a Java Runtime", "main class @"} {
		if strings.Contains(said, sign) {
			return "Java is missing or too old: " + installJava
		}
	}
	if at := strings.LastIndex(said, "Caused by: "); at >= 0 {
		return firstLines(said[at+len("Caused by: "):], 1)
	}
	lines := strings.Split(strings.TrimSpace(said), "\n")
	return strings.Join(lines[max(0, len(lines)-5):], "\n")
}

func (h *home) classPath() string { return filepath.Join(h.Lib, "*") }

func (h *home) serverCommand() []string {
	command := []string{
		h.java, "-Xmx" + h.Heap,
		"-XX:+ExitOnOutOfMemoryError", "-XX:+DisableExplicitGC", "-XX:-UsePerfData",
		"-XX:+UnlockExperimentalVMOptions", "-XX:+TrustFinalNonStaticFields",
		// Room for Neo4j's classes and for a first large change, which otherwise cost several full collections.
		"-XX:MetaspaceSize=256m", "-XX:InitialRAMPercentage=8",
		"-Dio.netty.tryReflectionSetAccessible=true", "-Djdk.nio.maxCachedBufferSize=1024",
		"--add-opens=java.base/java.nio=ALL-UNNAMED",
		"--add-opens=java.base/java.io=ALL-UNNAMED",
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
	}
	if runtime.GOOS == "linux" {
		command = append(command, "-XX:+UseTransparentHugePages")
	}
	if runtime.NumCPU() <= 4 {
		// G1's concurrent threads would compete with queries for the few cores.
		command = append(command, "-XX:+UseParallelGC")
	}
	return append(command, "-cp", h.classPath(), "org.neo4j.server.CommunityEntryPoint",
		"--home-dir="+h.Dir, "--config-dir="+h.path("conf"), "--console-mode")
}

// size writes a size the way both Java and Neo4j read it. The default is a
// quarter of the memory, which either uses only as it needs it.
func size(what, given string) (string, error) {
	if given == "" {
		return fmt.Sprintf("%dm", min(max(machineMemory()/4>>20, 256), 16<<10)), nil
	}
	parts := regexp.MustCompile(`^([1-9][0-9]*) ?([mg])(i?b)?$`).FindStringSubmatch(strings.ToLower(given))
	if parts == nil {
		return "", fmt.Errorf("the database's %s size %q is not a whole number of megabytes or gigabytes, such as 512m or 4g", what, given)
	}
	return parts[1] + parts[2], nil
}

// machineMemory is the container's limit where there is one.
func machineMemory() uint64 {
	total := memory.TotalMemory()
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(total, limit)
	}
	return total
}
