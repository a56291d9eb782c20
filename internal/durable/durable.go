// Package durable keeps state files that survive a crash or a power cut.
package durable

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Files is a place for state files. Only one process at a time may use it.
type Files interface {
	Names() ([]string, error)
	// Open fails with fs.ErrNotExist for a file that is not there.
	Open(name string) (io.ReadCloser, error)
	// Replace gives a file new content. At any moment the file is wholly old or wholly new.
	Replace(name string, write func(io.Writer) error) error
	// Append adds to a file that exists. After a crash or an error, the file may end in part of what was written.
	Append(name string, write func(io.Writer) error) error
	Remove(name string) error
	// Describe says where a file is, for a message.
	Describe(name string) string
}

// Dir is Files in a directory. They are private to the user.
type Dir string

func (d Dir) Describe(name string) string { return filepath.Join(string(d), name) }

func (d Dir) Names() (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (d Dir) Open(name string) (io.ReadCloser, error) { return os.Open(d.Describe(name)) }

func (d Dir) Remove(name string) error { return os.Remove(d.Describe(name)) }

func (d Dir) Replace(name string, write func(io.Writer) error) error {
	path := d.Describe(name)
	next := path + ".next" // a fixed name, so that crashes leave no litter
	if err := fill(next, os.O_CREATE|os.O_TRUNC, write); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return err
	}
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d Dir) Append(name string, write func(io.Writer) error) error {
	return fill(d.Describe(name), os.O_APPEND, write)
}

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
