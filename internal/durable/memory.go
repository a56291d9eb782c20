package durable

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"slices"
)

// Memory is Files that last only as long as the process. Its users must take turns.
type Memory map[string][]byte

func (Memory) Describe(name string) string { return name }

func (m Memory) Names() ([]string, error) { return slices.Collect(maps.Keys(m)), nil }

func (m Memory) Open(name string) (io.ReadCloser, error) {
	content, found := m[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

func (m Memory) Remove(name string) error {
	delete(m, name)
	return nil
}

func (m Memory) Replace(name string, write func(io.Writer) error) error {
	return m.write(name, nil, write)
}

func (m Memory) Append(name string, write func(io.Writer) error) error {
	return m.write(name, m[name], write)
}

func (m Memory) write(name string, start []byte, write func(io.Writer) error) error {
	content := bytes.NewBuffer(start)
	err := write(content)
	if err == nil {
		m[name] = content.Bytes()
	}
	return err
}
