package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

var errStateInUse = errors.New("another process is using its state")

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; set canal.file.data.dir to a directory that this user can write", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("%w; set canal.file.data.dir to a directory that this user can write", err)
	case !locked:
		return nil, fmt.Errorf("%w in %s; stop that one, or give each its own canal.file.data.dir", errStateInUse, dir)
	}
	return lock, nil
}
