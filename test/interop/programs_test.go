//go:build interop

// Package interop checks canal-server against programs built on Canal's own published libraries,
// and against Kafka and Flink. A test skips, saying why, only if they cannot be fetched.
package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/test/child"
	"github.com/canal-server/canal-server/test/maven"
	"github.com/canal-server/canal-server/test/verify"
)

var javaVersions = []string{"1.0.23", "1.1.8"}

// javaCommand runs a source file of java/ on Maven artifacts.
func javaCommand(t *testing.T, source string, artifacts ...string) []string {
	classPath, err := maven.ClassPath(t.Context(), artifacts...)
	child.Require(t, err)
	return []string{"java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", classPath, filepath.Join("java", source)}
}

// canalArtifacts names one of Canal's libraries, and the messages that it needs but does not always bring.
func canalArtifacts(name, version string) []string {
	return []string{"com.alibaba.otter:" + name + ":" + version, "com.alibaba.otter:canal.protocol:" + version}
}

// goCommand builds a copy of goclient/, so that the go tool may complete its go.mod.
func goCommand(t *testing.T) []string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("goclient")))
	if output, err := exec.CommandContext(t.Context(), "go", "-C", dir, "mod", "download", "github.com/withlin/canal-go").CombinedOutput(); err != nil {
		t.Skipf("the go tool cannot fetch canal-go here:\n%s", output)
	}
	run(t, "go", "-C", dir, "build", "-mod=mod", "-o", "goclient")
	return []string{filepath.Join(dir, "goclient")}
}

// A program reports to its test on lines that start with "> ".
type program struct {
	t       *testing.T
	process *child.Process
	logPath string
	read    int // reports checked so far
}

func start(t *testing.T, command []string, args ...string) *program {
	p := &program{t: t, logPath: filepath.Join(t.TempDir(), "output")}
	var err error
	p.process, err = child.Start(exec.Command(command[0], append(command[1:], args...)...), p.logPath)
	must(t, err)
	t.Cleanup(func() {
		if p.process.Kill(); t.Failed() {
			t.Logf("output of %s:\n%.5000s", command[0], p.output())
		}
	})
	return p
}

func (p *program) output() string {
	output, err := os.ReadFile(p.logPath)
	must(p.t, err)
	return string(output)
}

func (p *program) reports() (reports []string) {
	for line := range strings.Lines(p.output()) {
		if strings.HasPrefix(line, "> ") && strings.HasSuffix(line, "\n") {
			reports = append(reports, line[2:len(line)-1])
		}
	}
	return reports
}

// expect checks the program's next reports.
func (p *program) expect(want ...string) {
	p.t.Helper()
	var got []string
	must(p.t, p.process.Await(func() error {
		if got = p.reports()[p.read:]; len(got) < len(want) {
			return fmt.Errorf("it reported %q, want %q", got, want)
		}
		return nil
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		p.t.Fatalf("reports (-want +got):\n%s", diff)
	}
	p.read += len(want)
}

var must, eventually = verify.NoError, verify.Eventually(time.Minute)

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	_, err := child.Run(exec.CommandContext(t.Context(), program, args...))
	must(t, err)
}
