package source

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/canal-server/canal-server/instance/binlog/raw"
)

// Files reads binlog files from disk as if a server were sending them.
type Files struct {
	// Version is that of the server that wrote the first.
	Version string

	paths  []string
	file   *os.File
	events *bufio.Reader
	frame  bytes.Buffer
}

// OpenFiles takes the files in the order given.
func OpenFiles(paths []string) (*Files, error) {
	f := &Files{paths: paths}
	if err := f.open(paths[0]); err != nil {
		return nil, err
	}
	const versionAt, versionSize = replication.EventHeaderSize + 2, 50
	head, err := f.events.Peek(versionAt + versionSize)
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s ends before its first event", paths[0])
	}
	f.Version = string(bytes.TrimRight(head[versionAt:], "\x00"))
	f.Close()
	return f, nil
}

func (f *Files) open(path string) (err error) {
	if f.file, err = os.Open(path); err != nil {
		return err
	}
	f.events = bufio.NewReaderSize(f.file, readBufferSize)
	magic := make([]byte, raw.FirstOffset)
	if _, err := io.ReadFull(f.events, magic); err != nil || !bytes.Equal(magic, replication.BinLogFileHeader) {
		f.Close()
		return fmt.Errorf("%s is not a binlog file; if it is compressed, unpack it, and if it is encrypted, fetch it with mysqlbinlog --raw", path)
	}
	return nil
}

// Close closes the file that is being read.
func (f *Files) Close() {
	if f.file != nil {
		f.file.Close()
		f.file = nil
	}
}

// Ready implements raw.Frames.
func (*Files) Ready() bool { return true }

// Next implements raw.Frames. It ends with io.EOF.
func (f *Files) Next() ([]byte, error) {
	if f.file != nil {
		header, err := f.events.Peek(replication.EventHeaderSize)
		if len(header) > 0 {
			f.frame.Reset()
			if err == nil {
				_, err = io.CopyN(&f.frame, f.events, max(int64(binary.LittleEndian.Uint32(header[9:])), 1))
			}
			if errors.Is(err, io.EOF) {
				err = fmt.Errorf("%s ends inside an event, so it is an incomplete copy", f.file.Name())
			}
			return f.frame.Bytes(), err
		}
		if f.Close(); !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if len(f.paths) == 0 {
		return nil, io.EOF
	}
	path := f.paths[0]
	f.paths = f.paths[1:]
	return rotateTo(filepath.Base(path)), f.open(path)
}

// rotateTo is the event with which a server announces a file.
func rotateTo(name string) []byte {
	body := append(binary.LittleEndian.AppendUint64(nil, raw.FirstOffset), name...)
	header := make([]byte, replication.EventHeaderSize)
	header[4] = byte(replication.ROTATE_EVENT)
	binary.LittleEndian.PutUint32(header[9:], uint32(len(header)+len(body)))
	binary.LittleEndian.PutUint16(header[17:], replication.LOG_EVENT_ARTIFICIAL_F)
	return slices.Concat(header, body)
}
