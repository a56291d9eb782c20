package mysqld

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/canal-server/canal-server/test/cache"
	"github.com/canal-server/canal-server/test/child"
)

var condaPackages = map[Version]string{
	MySQL57: "mysql=5.7.20",
	MySQL80: "mysql-server=8.0.33",
	MySQL84: "mysql-server=8.4.2",
	MySQL9:  "mysql-server=9.6.0",
}

// An installation is a server's programs on disk.
type installation struct {
	version Version
	server  string   // path of mysqld or mariadbd
	env     []string // what they need on top of our own environment
}

func (in installation) baseDir() string { return filepath.Dir(filepath.Dir(in.server)) }

func (in installation) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), in.env...)
	return cmd
}

func packageDir(version Version) string { return filepath.Join(cache.Dir(), string(version)) }

// install finds the server on PATH or in the cache, fetching it on first use.
func install(ctx context.Context, version Version) (installation, error) {
	if !slices.Contains(allVersions, version) {
		return installation{}, fmt.Errorf("unknown server %q: set %s to all or one of %v", version, versionEnv, allVersions)
	}
	for _, in := range onPath() {
		if in.version == version {
			return in, nil
		}
	}
	dir := packageDir(version)
	if version != MariaDB {
		err := cache.Fill(ctx, dir, func() error { return fetchFromConda(ctx, version, dir) })
		return installation{version: version, server: filepath.Join(dir, "bin", "mysqld")}, err
	}
	if err := cache.Fill(ctx, dir, func() error { return fetchFromDebian(ctx, dir) }); err != nil {
		return installation{}, err
	}
	usr, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*-linux-gnu"))
	root, _ := filepath.Glob(filepath.Join(dir, "lib/*-linux-gnu"))
	libraries := "LD_LIBRARY_PATH=" + strings.Join(append(usr, root...), ":")
	return installation{version: version, server: filepath.Join(dir, "usr/sbin/mariadbd"), env: []string{libraries}}, nil
}

func fetchFromConda(ctx context.Context, version Version, dir string) error {
	if !available("micromamba") {
		return fmt.Errorf("the tests need a %s server: put its mysqld on PATH, "+
			"or install micromamba (https://mamba.readthedocs.io) and they will fetch it", version)
	}
	fmt.Fprintf(os.Stderr, "Installing %s from conda-forge into %s\n", condaPackages[version], dir)
	_, err := child.Run(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge", condaPackages[version]))
	return err
}

// fetchFromDebian unpacks MariaDB, and the libraries this machine lacks, into dir.
func fetchFromDebian(ctx context.Context, dir string) error {
	if !available("apt-get") {
		return errors.New("the tests need a MariaDB server: put mariadbd on PATH")
	}
	packages := []string{"mariadb-server-core", "mariadb-client-core"}
	plan, err := child.Run(exec.CommandContext(ctx, "apt-get",
		append([]string{"install", "--simulate", "--no-install-recommends"}, packages...)...))
	if err != nil {
		return fmt.Errorf("%w\nrun apt-get update, or put mariadbd on PATH", err)
	}
	for line := range strings.Lines(plan) {
		if strings.HasPrefix(line, "Inst lib") {
			packages = append(packages, strings.Fields(line)[1])
		}
	}
	return cache.UnpackDebian(ctx, dir, packages...)
}
