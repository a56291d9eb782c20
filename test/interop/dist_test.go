//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/canal-server/canal-server/test/rig"
)

func TestTarballRunsElsewhere(t *testing.T) {
	dist, home := t.TempDir(), filepath.Join(t.TempDir(), "a new home")
	must(t, os.Mkdir(home, 0o755))
	run(t, "make", "-C", "../..", "dist", "DIST="+dist, "VERSION=v9.9.9", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	run(t, "tar", "-xzf", filepath.Join(dist, "canal-server-v9.9.9-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz"), "-C", home)

	scripts, err := filepath.Glob("../../bin/*")
	must(t, err)
	for _, name := range append(scripts, "LICENSE", "LICENSE-LIBRARIES", "README.md", "docs/install.md", "deploy/systemd/canal-server.service") {
		if info, err := os.Stat(filepath.Join(home, strings.TrimPrefix(name, "../../"))); !strings.HasSuffix(name, ".pid") && (err != nil || info.Size() == 0) {
			t.Errorf("the tarball lacks %s: %v", name, err)
		}
	}
	if version, err := exec.Command(home+"/bin/canal-server", "version").Output(); err != nil || !strings.HasPrefix(string(version), "canal-server v9.9.9 ") {
		t.Errorf("the version is %q, %v", version, err)
	}

	// The shipped conf is used, with only the ports and the source changed.
	db, opts := shop(t)
	server, err := rig.New(opts)
	must(t, err)
	defer server.Close()
	for _, name := range []string{"canal.properties", "example/instance.properties"} {
		shipped, err := os.ReadFile(filepath.Join(home, "conf", name))
		must(t, err)
		changes, err := os.ReadFile(filepath.Join(server.ConfDir, name))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(home, "conf", name), append(shipped, changes...), 0o600))
	}
	run(t, home+"/bin/startup.sh")
	defer run(t, home+"/bin/stop.sh")

	must(t, db.Exec("INSERT INTO shop.t VALUES ('a', '李雷')"))
	client, err := server.Subscribe("example", "")
	must(t, err)
	defer client.Close()
	_, err = client.Collect(func(entries []rig.Entry) bool {
		return slices.Contains(rig.Lines(entries...), "INSERT shop.t id=a name=李雷")
	})
	must(t, err)
}
