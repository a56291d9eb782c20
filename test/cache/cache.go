// Package cache keeps, between test runs, what is slow to fetch or make.
package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Dir is the root of the cache. It is safe to delete.
func Dir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "canal-server-test")
}

// Fill calls fill to create dir, unless an earlier call succeeded. Other
// processes that want the same dir wait.
func Fill(ctx context.Context, dir string, fill func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	defer lock.Close()

	done := dir + ".done"
	if Exists(done) && Exists(dir) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(done), os.RemoveAll(dir)); err != nil {
		return err
	}
	if err := fill(); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return os.WriteFile(done, nil, 0o644)
}

// Exists reports whether there is a file or directory at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
