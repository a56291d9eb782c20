package zookeeperd

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/canal-server/canal-server/test/cache"
	"github.com/canal-server/canal-server/test/child"
)

// jars names, for each Debian package, what a server without an admin port needs of it.
var jars = map[string][]string{
	"libzookeeper-java":          {"zookeeper", "zookeeper-jute"},
	"libslf4j-java":              {"slf4j-api", "slf4j-simple"},
	"libdropwizard-metrics-java": {"metrics-core"},
	"libsnappy-java":             {"snappy-java"},
	"libcommons-io-java":         {"commons-io"},
}

// install returns the server's class path.
func install(ctx context.Context) (string, error) {
	for _, tool := range []string{"java", "apt-get"} {
		if _, err := exec.LookPath(tool); err != nil {
			return "", fmt.Errorf("a ZooKeeper from Debian is %w: %w", child.ErrUnavailable, err)
		}
	}
	dir := filepath.Join(cache.Dir(), "zookeeper")
	var packages, classPath []string
	for name, needed := range jars {
		packages = append(packages, name)
		for _, jar := range needed {
			classPath = append(classPath, filepath.Join(dir, "usr/share/java", jar+".jar"))
		}
	}
	return strings.Join(classPath, ":"), cache.Fill(ctx, dir, func() error { return cache.UnpackDebian(ctx, dir, packages...) })
}
