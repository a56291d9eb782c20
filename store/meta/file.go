package meta

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/canal-server/canal-server/internal/durable"
)

// File is the Store of file-instance.xml: Canal's meta.dat.
type File struct {
	Dir         durable.Dir
	Destination string
	Log         *slog.Logger
}

const fileName = "meta.dat"

type metaDat struct {
	Clients     []clientData `json:"clientDatas"`
	Destination string       `json:"destination"`
}

type clientData struct {
	Identity struct {
		Client      ClientID `json:"clientId"`
		Destination string   `json:"destination"`
		Filter      string   `json:"filter"`
	} `json:"clientIdentity"`
	Cursor    *canalCursor `json:"cursor,omitempty"`
	Extension *extension   `json:"x-canal-server,omitempty"`
}

// Load implements Store. A file that is missing is a first start; one that is damaged is an error.
func (f File) Load() ([]Record, error) {
	data, err := os.ReadFile(f.Dir.Describe(fileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	records, err := f.parse(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil {
		return nil, damaged(f.Dir.Describe(fileName), err)
	}
	return records, nil
}

func (f File) parse(data []byte) (records []Record, err error) {
	var content metaDat
	if err := json.Unmarshal(data, &content); err != nil {
		return nil, err
	}
	if content.Destination == "" {
		return nil, errors.New("it names no destination")
	}
	for _, client := range content.Clients {
		if owner := client.Identity.Destination; owner != f.Destination && !f.wasCalled(owner, content) {
			// As in Canal, a directory that was copied from another starts afresh.
			f.Log.Warn("meta.dat holds the cursor of another destination, which is dropped; to go on from there, change the name in that file",
				"other", owner, "cursor", client.Cursor)
			continue
		}
		record := Record{Client: client.Identity.Client, Filter: client.Identity.Filter}
		if err := record.restore(client.Cursor, client.Extension); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// wasCalled tells a directory that was renamed, and keeps its cursors, from a copy.
func (f File) wasCalled(name string, content metaDat) bool {
	_, err := os.Stat(f.Dir.Describe(filepath.Join("..", name, fileName)))
	return errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(content.Clients, func(c clientData) bool { return c.Identity.Destination != name })
}

// Save implements Store.
func (f File) Save(records []Record) error {
	content := metaDat{Destination: f.Destination, Clients: make([]clientData, len(records))}
	for i, record := range records {
		client := &content.Clients[i]
		client.Identity.Client, client.Identity.Destination, client.Identity.Filter = record.Client, f.Destination, record.Filter
		client.Cursor, client.Extension = toCanal(record.Cursor), record.extension()
	}
	return f.Dir.Replace(fileName, func(w io.Writer) error { return json.NewEncoder(w).Encode(content) })
}
