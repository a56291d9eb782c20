// Package starter gives the starter configuration to the init command, the tarball and the image.
// It is a copy of conf/, where a server that runs from the source tree has its real passwords, which must not be shipped.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Files is laid out as a conf directory.
//
//go:embed canal.properties example/instance.properties
var Files embed.FS

// Write puts the files into dir, readable by the user alone. If any is there already, it writes none.
func Write(dir string) error {
	if err := eachFile(dir, refuseExisting); err != nil {
		return err
	}
	if err := eachFile(dir, writeNew); err != nil {
		return fmt.Errorf("%w; name a directory that this user can write", err)
	}
	return nil
}

func eachFile(dir string, do func(path string, content []byte) error) error {
	return fs.WalkDir(Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := Files.ReadFile(name)
		if err != nil {
			return err
		}
		return do(filepath.Join(dir, name), content)
	})
}

// refuseExisting counts the TOML form too, as a directory with both does not load.
func refuseExisting(path string, _ []byte) error {
	for _, form := range []string{path, strings.TrimSuffix(path, ".properties") + ".toml"} {
		if _, err := os.Lstat(form); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; edit it, or name another directory", form)
		}
	}
	return nil
}

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
