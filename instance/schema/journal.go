package schema

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/canal-server/canal-server/internal/change"
	"github.com/canal-server/canal-server/internal/durable"
)

const (
	journalVersion = 1
	// keptChanges is how many changes behind the slowest cursor survive compaction.
	keptChanges = 5000
)

// journal is a History's file: a header, then revisions, each a line of JSON behind its CRC-32 in hex.
// Changes are appended, so their cost does not grow with the number of tables.
type journal struct {
	files durable.Files
	name  string
	// lines counts the revisions in the file, and compactAt the number at which it is written anew.
	lines, compactAt int
	// sound is false while the file is missing or may end in half a line.
	sound bool
}

type journalHeader struct {
	Version int             `json:"version"`
	Start   change.Position `json:"start"`
	Time    uint32          `json:"time"`
	GTID    string          `json:"gtid,omitempty"`
}

func writeLine[T journalHeader | revision](w io.Writer, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintf(w, "%08x %s\n", crc32.ChecksumIEEE(text), text)
	}
	return err
}

func readLine[T journalHeader | revision](r *bufio.Reader) (value T, err error) {
	line, err := r.ReadBytes('\n')
	if err != nil {
		if errors.Is(err, io.EOF) && len(line) > 0 {
			err = io.ErrUnexpectedEOF
		}
		return value, err
	}
	sum, text, _ := bytes.Cut(line[:len(line)-1], []byte(" "))
	if string(sum) != fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) {
		return value, errors.New("its checksum is wrong")
	}
	return value, json.Unmarshal(text, &value)
}

func (j *journal) load(id string) (*History, error) {
	file, err := j.files.Open(j.name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReaderSize(file, 64<<10)
	header, err := readLine[journalHeader](lines)
	if err != nil {
		return nil, j.damaged(1, err)
	}
	if header.Version != journalVersion {
		return nil, change.Haltf("%s has format %d, and this release reads %d; run the release that wrote it", j.files.Describe(j.name), header.Version, journalVersion)
	}
	h := newHistory(id, change.Boundary{Position: header.Start, Time: header.Time, GTID: header.GTID})
	for ; ; j.lines++ {
		r, err := readLine[revision](lines)
		// Half a line is an append that a crash cut short. No cursor was saved after it, so it will be read again.
		if j.sound = errors.Is(err, io.EOF); j.sound || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		}
		if err != nil {
			return nil, j.damaged(j.lines+2, err)
		}
		h.insert(r)
	}
	j.planCompaction(len(h.inForceAt(h.start)))
	return h, nil
}

func (j *journal) damaged(line int, cause error) error {
	return change.Haltf("%s is damaged at line %d: %w; restore it, or have the definitions worked out from the source again: canal-server rewind DESTINATION --to cursor", j.files.Describe(j.name), line, cause)
}

// planCompaction waits for the file to double, so that rewriting it costs a constant amount for each change.
func (j *journal) planCompaction(needed int) { j.compactAt = 2 * (needed + keptChanges) }

// save makes the history durable. No reader is before cursor.
func (j *journal) save(h *History, cursor change.Position) error {
	h.mu.Lock()
	revisions, rewrite := h.unsaved, !j.sound || j.lines+len(h.unsaved) >= j.compactAt
	h.unsaved = nil
	if rewrite {
		h.forget(cursor, keptChanges)
		revisions, j.lines = h.all(), 0
		j.planCompaction(len(revisions))
	}
	header := journalHeader{Version: journalVersion, Start: h.start, Time: h.startTime, GTID: h.startSet}
	h.mu.Unlock()

	writeRevisions := func(w io.Writer) error {
		for _, r := range revisions {
			if err := writeLine(w, r); err != nil {
				return err
			}
		}
		return nil
	}
	var err error
	if rewrite {
		err = j.files.Replace(j.name, func(w io.Writer) error { return errors.Join(writeLine(w, header), writeRevisions(w)) })
	} else if len(revisions) > 0 {
		err = j.files.Append(j.name, writeRevisions)
	}
	j.lines, j.sound = j.lines+len(revisions), err == nil
	return err
}
