package cluster

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
)

const (
	filesNode    = fenceNode + "/files"
	filesVersion = 1
	// chunkSize is well under ZooKeeper's limit of 1 MiB, and bounds what an append rewrites.
	chunkSize = 128 << 10
)

// files keeps each file as gzip members, cut into the children of a node. That node says which children count,
// so the one write that changes it changes the whole file.
type files struct{ *Term }

// Files is the destination's state files in ZooKeeper.
func (t *Term) Files() durable.Files { return files{t} }

type contents struct {
	Version    int `json:"version"`
	Generation int `json:"generation"`
	Chunks     int `json:"chunks"`
}

func fileNode(name string) string { return filesNode + "/" + name }

func (c contents) chunk(name string, i int) string {
	return fmt.Sprintf("%s/%d-%d", fileNode(name), c.Generation, i)
}

func (f files) Describe(name string) string { return f.Path(fileNode(name)) + " in ZooKeeper" }

// Names clears away the files whose first write never ended.
func (f files) Names() (names []string, err error) {
	nodes, err := f.Children(filesNode)
	for _, name := range nodes {
		if _, unread := f.contents(name); errors.Is(unread, fs.ErrNotExist) {
			err = errors.Join(err, f.Remove(name))
		} else {
			names = append(names, name)
		}
	}
	return names, err
}

func (f files) damaged(name string, cause error) error {
	return change.Haltf("%s is damaged: %w; have the definitions worked out from the source again: canal-server rewind DESTINATION --to cursor", f.Describe(name), cause)
}

func (f files) contents(name string) (c contents, err error) {
	data, err := f.Read(fileNode(name))
	switch {
	case err != nil:
		return c, err
	case len(data) == 0:
		return c, fs.ErrNotExist
	case json.Unmarshal(data, &c) != nil:
		return c, f.damaged(name, errors.New("it does not list its chunks"))
	case c.Version != filesVersion:
		return c, change.Haltf("%s has format %d, and this release reads %d; run the release that wrote it", f.Describe(name), c.Version, filesVersion)
	}
	return c, nil
}

func (f files) readChunk(name string, c contents, i int) ([]byte, error) {
	chunk, err := f.Read(c.chunk(name, i))
	if err == nil && len(chunk) == 0 {
		err = f.damaged(name, fmt.Errorf("its chunk %d is missing", i))
	}
	return chunk, err
}

func (f files) Open(name string) (io.ReadCloser, error) {
	c, err := f.contents(name)
	var packed []byte
	for i := 0; i < c.Chunks && err == nil; i++ {
		var chunk []byte
		chunk, err = f.readChunk(name, c, i)
		packed = append(packed, chunk...)
	}
	if err != nil {
		return nil, err
	}
	// Unpacked at once, so that damage cannot pass for an append that was cut short.
	var plain bytes.Buffer
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		_, err = plain.ReadFrom(unpacked)
	}
	if err != nil {
		return nil, f.damaged(name, err)
	}
	return io.NopCloser(&plain), nil
}

func (f files) Replace(name string, write func(io.Writer) error) error {
	c, err := f.contents(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c = contents{Version: filesVersion, Generation: c.Generation + 1}
	if err := f.extend(name, c, nil, write); err != nil {
		return err
	}
	return f.removeChunks(name, func(chunk string) bool { return !strings.HasPrefix(chunk, fmt.Sprint(c.Generation, "-")) })
}

func (f files) Append(name string, write func(io.Writer) error) error {
	c, err := f.contents(name)
	if err != nil {
		return err
	}
	c.Chunks--
	last, err := f.readChunk(name, c, c.Chunks)
	if err != nil {
		return err
	}
	return f.extend(name, c, last, write)
}

// extend writes start and what follows it as the chunks after those of c. The first of them may count already,
// so it is written last, together with the new contents.
func (f files) extend(name string, c contents, start []byte, write func(io.Writer) error) error {
	packed := bytes.NewBuffer(start)
	packer := gzip.NewWriter(packed)
	if err := errors.Join(write(packer), packer.Close()); err != nil {
		return err
	}
	chunks, first := slices.Collect(slices.Chunk(packed.Bytes(), chunkSize)), c.Chunks
	for i := 1; i < len(chunks); i++ {
		if err := f.set(map[string][]byte{c.chunk(name, first+i): chunks[i]}); err != nil {
			return err
		}
	}
	c.Chunks += len(chunks)
	head, _ := json.Marshal(c) // plain data
	return f.set(map[string][]byte{c.chunk(name, first): chunks[0], fileNode(name): head})
}

func (f files) removeChunks(name string, unwanted func(chunk string) bool) error {
	chunks, err := f.Children(fileNode(name))
	for _, chunk := range chunks {
		if err == nil && unwanted(chunk) {
			err = f.fenced(&zk.DeleteRequest{Path: f.Path(fileNode(name) + "/" + chunk), Version: anyVersion})
		}
	}
	return err
}

func (f files) Remove(name string) error {
	if err := f.removeChunks(name, func(string) bool { return true }); err != nil {
		return err
	}
	return f.fenced(&zk.DeleteRequest{Path: f.Path(fileNode(name)), Version: anyVersion})
}
