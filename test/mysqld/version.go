package mysqld

import (
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/canal-server/canal-server/test/cache"
)

// Version is a release series of MySQL or MariaDB.
type Version string

// The values that CANAL_TEST_SERVER accepts, besides "all".
const (
	MySQL57 Version = "mysql57"
	MySQL80 Version = "mysql80"
	MySQL84 Version = "mysql84"
	MySQL9  Version = "mysql9"
	MariaDB Version = "mariadb"
)

const versionEnv = "CANAL_TEST_SERVER"

var allVersions = []Version{MySQL57, MySQL80, MySQL84, MySQL9, MariaDB}

// Versions lists the servers to test against: the default one, or all five
// when CANAL_TEST_SERVER=all.
func Versions() []Version {
	if os.Getenv(versionEnv) == "all" {
		return append([]Version(nil), allVersions...)
	}
	return []Version{Default()}
}

// Default is the server that CANAL_TEST_SERVER names, else the one on PATH,
// else MySQL 8.0. Where only apt can install a server, it is MariaDB.
func Default() Version {
	if named := os.Getenv(versionEnv); named != "" && named != "all" {
		return Version(named)
	}
	if found := onPath(); len(found) > 0 {
		return found[0].version
	}
	if !cache.Exists(packageDir(MySQL80)) && !available("micromamba") && available("apt-get") {
		return MariaDB
	}
	return MySQL80
}

// onPath lists the supported servers that the machine already has.
var onPath = sync.OnceValue(func() (found []installation) {
	for _, name := range []string{"mysqld", "mariadbd"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		banner, err := exec.Command(path, "--version").Output()
		if version := versionOf(string(banner)); err == nil && version != "" {
			found = append(found, installation{version: version, server: path})
		}
	}
	return found
})

// versionOf reads the output of "mysqld --version".
func versionOf(banner string) Version {
	switch {
	case strings.Contains(banner, "MariaDB"):
		return MariaDB
	case strings.Contains(banner, "Ver 5.7."):
		return MySQL57
	case strings.Contains(banner, "Ver 8.0."):
		return MySQL80
	case strings.Contains(banner, "Ver 8.4."):
		return MySQL84
	case strings.Contains(banner, "Ver 9."):
		return MySQL9
	}
	return ""
}

func available(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
