package meta

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/canal-server/canal-server/internal/change"
)

// Nodes is a destination's part of ZooKeeper. Paths are relative to it.
type Nodes interface {
	Children(path string) ([]string, error)
	// Read returns nothing for a node that is not there.
	Read(path string) ([]byte, error)
	// Write sets all the nodes or none.
	Write(nodes map[string][]byte) error
	// Path is the full name of a node, for a message.
	Path(path string) string
}

// ZooKeeper is the Store of a cluster, in the nodes that Canal's default-instance.xml uses.
type ZooKeeper struct {
	Nodes Nodes
	// Local counts until the first save, and then holds a copy, so that leaving the cluster is never a first start.
	Local Store
	// NeedsCursor is set when another server has been active, so that a first start would skip its backlog.
	NeedsCursor bool
}

// extensionsNode holds our extra member for each client. It is apart from the cursor, which Canal overwrites.
const extensionsNode = "x-canal-server/clients"

// typedCursor starts with the marker without which Canal cannot read a cursor.
type typedCursor struct {
	Type string `json:"@type"`
	*canalCursor
}

// Load implements Store. What it adopts it saves at once, since the next server to lead has no other way to learn what this one's disk holds.
func (z ZooKeeper) Load() ([]Record, error) {
	records, adopted, err := z.Peek()
	if err == nil && adopted {
		err = z.Save(records)
	}
	return records, err
}

// Peek is Load without a write. It also reports whether Local's records count.
func (z ZooKeeper) Peek() (records []Record, adopted bool, err error) {
	extensions, err := z.extensions()
	if err == nil {
		records, err = z.loadAll(extensions)
	}
	if err != nil || len(extensions) > 0 {
		return records, false, err
	}
	local, err := z.Local.Load()
	records = earlierOfEach(records, local)
	if err == nil && z.NeedsCursor && !slices.ContainsFunc(records, Record.HasCursor) {
		err = change.Haltf("another server has been active, but its cursor is not in ZooKeeper; stop this server and start the one that has the meta.dat, " +
			"or copy that file here and resume, or say where the consumer had got: canal-server rewind DESTINATION --to PLACE")
	}
	return records, len(local) > 0, err
}

func (z ZooKeeper) loadAll(extensions map[ClientID]*extension) ([]Record, error) {
	children, err := z.Nodes.Children("")
	if err != nil {
		return nil, err
	}
	clients := slices.Collect(maps.Keys(extensions))
	for _, child := range children {
		if id, err := strconv.ParseInt(child, 10, 16); err == nil {
			clients = append(clients, ClientID(id))
		}
	}
	slices.Sort(clients)
	var records []Record
	for _, client := range slices.Compact(clients) {
		record, err := z.load(client, extensions[client])
		if err != nil {
			return nil, err
		}
		// Cluster clients make their own nodes. One that is given no place now gets the earliest when it subscribes.
		if len(extensions) == 0 || extensions[client] != nil || record.HasCursor() {
			records = append(records, record)
		}
	}
	return records, nil
}

func (z ZooKeeper) extensions() (extensions map[ClientID]*extension, err error) {
	err = z.decode(extensionsNode, func(data []byte) error { return json.Unmarshal(data, &extensions) })
	return extensions, err
}

func (z ZooKeeper) load(client ClientID, ours *extension) (Record, error) {
	filter, err := z.Nodes.Read(fmt.Sprint(client, "/filter"))
	if err != nil {
		return Record{}, err
	}
	record, path := Record{Client: client, Filter: string(filter)}, fmt.Sprint(client, "/cursor")
	var cursor *canalCursor
	if err := z.decode(path, func(data []byte) error {
		cursor = new(canalCursor)
		return json.Unmarshal(data, cursor)
	}); err != nil {
		return record, err
	}
	if cursor == nil && ours != nil { // Canal deletes the cursor of a client that unsubscribes
		cursor = toCanal(ours.Checkpoint)
	}
	if err := record.restore(cursor, ours); err != nil {
		return record, damaged(z.Nodes.Path(path), err)
	}
	if !record.Overridden.IsZero() { // Canal has served a client, which may not subscribe again
		record.State = Subscribed
	}
	return record, nil
}

func (z ZooKeeper) decode(path string, parse func([]byte) error) error {
	data, err := z.Nodes.Read(path)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := parse(data); err != nil {
		return damaged(z.Nodes.Path(path), err)
	}
	return nil
}

func earlierOfEach(records, others []Record) []Record {
	for _, other := range others {
		switch i := slices.IndexFunc(records, func(r Record) bool { return r.Client == other.Client }); {
		case i < 0:
			records = append(records, other)
		case records[i].Cursor.IsZero(), !other.Cursor.IsZero() && other.Cursor.CompareAge(records[i].Cursor) < 0:
			records[i] = other
		}
	}
	return records
}

// Save implements Store.
func (z ZooKeeper) Save(records []Record) error {
	former, err := z.extensions()
	if err != nil && !change.IsHalt(err) { // an operator's rewind replaces one that is damaged
		return err
	}
	nodes, extensions := map[string][]byte{}, map[ClientID]*extension{}
	for client := range former { // the place of the first start may have passed to another client
		nodes[fmt.Sprint(client, "/cursor")] = nil
	}
	copies := slices.Clone(records)
	for i, record := range records {
		extensions[record.Client] = record.extension()
		nodes[fmt.Sprint(record.Client, "/filter")] = []byte(record.Filter)
		if cursor := toCanal(record.Cursor); cursor != nil {
			nodes[fmt.Sprint(record.Client, "/cursor")], _ = json.Marshal(typedCursor{"com.alibaba.otter.canal.protocol.position.LogPosition", cursor}) // plain data
		}
		copies[i].Cursor.History, copies[i].Overridden.History = "", "" // a history file here is not kept up to date
	}
	if nodes[extensionsNode], err = json.Marshal(extensions); err == nil {
		err = z.Nodes.Write(nodes)
	}
	if err != nil {
		return err
	}
	return z.Local.Save(copies)
}
