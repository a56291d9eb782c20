// Package maven finds the Java libraries that tests run, fetching them on first use.
package maven

import (
	"context"
	"crypto/sha256"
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

// ClassPath holds artifacts, each written as group:name:version, and all that they depend on.
func ClassPath(ctx context.Context, artifacts ...string) (string, error) {
	for _, tool := range []string{"mvn", "javac"} {
		if _, err := exec.LookPath(tool); err != nil {
			return "", fmt.Errorf("a JDK and Maven are %w: %w", child.ErrUnavailable, err)
		}
	}
	pom := project(artifacts)
	dir := filepath.Join(cache.Dir(), fmt.Sprintf("maven-%.6x", sha256.Sum256(pom)))
	listing := filepath.Join(dir, "classpath")
	if jars, err := os.ReadFile(listing); err == nil && slices.ContainsFunc(filepath.SplitList(string(jars)), func(jar string) bool { return !cache.Exists(jar) }) {
		_ = os.RemoveAll(dir) // Maven's repository has been cleared; if this fails, Java names the class it lacks
	}
	err := cache.Fill(ctx, dir, func() error {
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o600)); err != nil {
			return err
		}
		output, err := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", dir, "-Dmdep.outputFile="+listing,
			"org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath").CombinedOutput()
		if err != nil && strings.Contains(string(output), "ResolutionException") {
			err = child.ErrUnavailable
		}
		if err != nil {
			return fmt.Errorf("fetch %s with Maven: %w\n%s", artifacts, err, output)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	classPath, err := os.ReadFile(listing)
	return string(classPath), err
}

func project(artifacts []string) []byte {
	pom := []byte("<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>test</artifactId><version>0</version><dependencies>\n")
	for _, artifact := range artifacts {
		part := strings.Split(artifact, ":")
		pom = fmt.Appendf(pom, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n", part[0], part[1], part[2])
	}
	return append(pom, "</dependencies></project>\n"...)
}
