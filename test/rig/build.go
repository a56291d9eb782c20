package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/canal-server/canal-server/test/cache"
)

const mainPackage = "github.com/canal-server/canal-server/cmd/canal-server"

// Binary builds canal-server from the working tree, once per process, and returns its path.
func Binary() (string, error) {
	dirs, err := sourceDirs()
	if err != nil {
		return "", err
	}
	// "go test" reuses a result until a file that a test opened has changed. It misses what TestMain opens, so every call opens them.
	for _, dir := range dirs {
		if _, err := os.ReadDir(dir); err != nil {
			return "", err
		}
	}
	return buildOnce()
}

// sourceDirs ends with that of the main package.
var sourceDirs = sync.OnceValues(func() ([]string, error) {
	list, err := goTool("list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", mainPackage)
	return strings.Split(strings.TrimSpace(list), "\n"), err
})

var buildOnce = sync.OnceValues(func() (string, error) {
	dirs, err := sourceDirs()
	if err != nil {
		return "", err
	}
	// One lasting path for each checkout lets the linker skip an unchanged binary.
	checkout := sha256.Sum256([]byte(dirs[len(dirs)-1]))
	dir := filepath.Join(cache.Dir(), fmt.Sprintf("build-%x", checkout[:4]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	binary := filepath.Join(dir, "canal-server")
	_, err = goTool("build", "-buildvcs=false", "-o", binary, mainPackage)
	return binary, err
})

func goTool(args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return string(output), nil
}
