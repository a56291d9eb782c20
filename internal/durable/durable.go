// Package durable writes state files that survive a crash or a power cut. They are private to the user.
package durable

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Replace gives a file new content. At any moment the file is wholly old or wholly new.
func Replace(path string, write func(io.Writer) error) error {
	// A fixed name, so that crashes leave no litter. Only the holder of the directory's lock writes here.
	next := path + ".next"
	if err := fill(next, os.O_CREATE|os.O_TRUNC, write); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Append adds to a file that exists. After a crash or an error, the file may end in part of what was written.
func Append(path string, write func(io.Writer) error) error { return fill(path, os.O_APPEND, write) }

func fill(path string, flags int, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = write(buffered); err == nil {
		if err = buffered.Flush(); err == nil {
			err = file.Sync()
		}
	}
	return errors.Join(err, file.Close())
}
