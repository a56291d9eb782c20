package meta

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/internal/change"
)

// formatVersion is the version of our extra member.
const formatVersion = 1

// canalCursor is Canal's LogPosition. Members are in Canal's order, which is alphabetical.
type canalCursor struct {
	Identity struct {
		SlaveID       int          `json:"slaveId"`
		SourceAddress canalAddress `json:"sourceAddress"`
	} `json:"identity"`
	Position canalPosition `json:"postion"` //nolint:misspell // Canal's spelling
}

type canalPosition struct {
	GTID        string `json:"gtid"`
	Included    bool   `json:"included"`
	JournalName string `json:"journalName"`
	Position    int64  `json:"position"`
	ServerID    int64  `json:"serverId"`
	Timestamp   int64  `json:"timestamp"`
}

// canalAddress is host:port.
type canalAddress string

type addressMembers struct {
	Address string `json:"address"`
	Port    int    `json:"port"`
}

func (a canalAddress) MarshalJSON() ([]byte, error) {
	host, port, _ := net.SplitHostPort(string(a)) // an address that was never known is saved empty
	number, _ := strconv.Atoi(port)
	return json.Marshal(addressMembers{host, number})
}

// UnmarshalJSON also takes the text form, "host/ip:port", that some of Canal's JSON libraries write.
func (a *canalAddress) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*a = canalAddress(text[strings.LastIndexByte(text, '/')+1:])
		return nil
	}
	var members addressMembers
	err := json.Unmarshal(data, &members)
	*a = canalAddress(net.JoinHostPort(members.Address, strconv.Itoa(members.Port)))
	return err
}

func toCanal(c change.Checkpoint) *canalCursor {
	if c.IsZero() {
		return nil
	}
	cursor := &canalCursor{Position: canalPosition{
		GTID: c.GTID, JournalName: c.File, Position: c.Offset, ServerID: int64(c.ServerID), Timestamp: int64(c.Time) * 1000,
	}}
	cursor.Identity.SlaveID, cursor.Identity.SourceAddress = -1, canalAddress(c.Address)
	return cursor
}

func (c *canalCursor) checkpoint() (change.Checkpoint, error) {
	if c == nil {
		return change.Checkpoint{}, nil
	}
	p := c.Position
	if p.JournalName == "" && p.GTID == "" && p.Timestamp <= 0 {
		return change.Checkpoint{}, errors.New("a cursor has no file, GTID set or time")
	}
	return change.Checkpoint{Address: string(c.Identity.SourceAddress), Boundary: change.Boundary{
		Position: change.Position{File: p.JournalName, Offset: p.Position},
		GTID:     p.GTID, Time: uint32(p.Timestamp / 1000), ServerID: uint32(p.ServerID),
	}}, nil
}

// extension is our extra member.
type extension struct {
	Version    int                      `json:"version"`
	State      State                    `json:"state"`
	Replaces   *string                  `json:"filterReplaces,omitempty"`
	Checkpoint change.Checkpoint        `json:"checkpoint,omitzero"`
	Snapshots  []change.SnapshotRequest `json:"snapshots,omitempty"`
	Paused     bool                     `json:"paused,omitempty"`
	Skips      []change.Stretch         `json:"skips,omitempty"`
}

func (r *Record) extension() *extension {
	ours := r.Cursor
	if ours.Source == "" && !r.Overridden.IsZero() { // no reader has followed the edit yet
		ours = r.Overridden
	}
	return &extension{Version: formatVersion, State: r.State, Replaces: r.Replaces, Checkpoint: ours, Snapshots: r.Snapshots, Paused: r.Paused, Skips: r.Skips}
}

// restore fills in a record from Canal's cursor and, if there is one, our member.
func (r *Record) restore(cursor *canalCursor, ours *extension) (err error) {
	r.State = Subscribed
	if r.Cursor, err = cursor.checkpoint(); err != nil || ours == nil {
		return err
	}
	if ours.Version != formatVersion {
		return fmt.Errorf("it has format %d, and this release reads %d", ours.Version, formatVersion)
	}
	r.State, r.Replaces, r.Snapshots, r.Paused, r.Skips = ours.State, ours.Replaces, ours.Snapshots, ours.Paused, ours.Skips
	if written := toCanal(ours.Checkpoint); written != nil && cursor != nil && written.Position == cursor.Position {
		r.Cursor = ours.Checkpoint
	} else if !r.Cursor.IsZero() {
		r.Overridden, r.Cursor.Epoch = ours.Checkpoint, ours.Checkpoint.Epoch+1
	}
	return nil
}
