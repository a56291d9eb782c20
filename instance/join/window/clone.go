package window

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

var errMoving = errors.New("the joins' window changes too quickly to be copied; try again")

// Clone copies a store that another process may be using, as a crash would have left it.
func Clone(from, to string) (err error) {
	const attempts = 20
	for range attempts {
		if err = errors.Join(os.RemoveAll(to), os.MkdirAll(to, 0o700)); err == nil {
			err = clone(from, to)
		}
		if !errors.Is(err, errMoving) {
			break
		}
	}
	return err
}

// clone counts on the manifest, which grows before any file is dropped or reused. Tables never change,
// so once they are open they can be copied at leisure.
func clone(from, to string) error {
	before, err := manifests(from)
	entries, listErr := os.ReadDir(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // opening the copy says what to do
	} else if err = errors.Join(err, listErr); err != nil {
		return err
	}
	var tables []*os.File
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(from, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			return errMoving
		} else if err != nil {
			return err
		}
		defer file.Close()
		if strings.HasSuffix(entry.Name(), ".sst") {
			tables = append(tables, file)
		} else if err := copyInto(to, file); err != nil {
			return err
		}
	}
	if after, err := manifests(from); err != nil || !maps.Equal(before, after) {
		return errMoving
	}
	for _, table := range tables {
		err = errors.Join(err, copyInto(to, table))
	}
	return err
}

func manifests(dir string) (sizes map[string]int64, err error) {
	entries, err := os.ReadDir(dir)
	sizes = map[string]int64{}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && strings.HasPrefix(entry.Name(), "MANIFEST") {
			sizes[entry.Name()] = info.Size()
		}
	}
	return sizes, err
}

func copyInto(dir string, file *os.File) error {
	copied, err := os.Create(filepath.Join(dir, filepath.Base(file.Name())))
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, file)
	return errors.Join(err, copied.Close())
}
