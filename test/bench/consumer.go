package main

import (
	"fmt"
	"iter"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/rig"
)

// patience is how long a server may deliver nothing, or refuse a subscription.
const patience = time.Minute

// withServer runs measure on a server that is configured, but not started.
func withServer(opts rig.Options, measure func(*rig.Server) error) error {
	server, err := rig.New(opts)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := measure(server); err != nil {
		return fmt.Errorf("%w\nserver log:\n%s", err, server.Log())
	}
	return nil
}

// launch starts the server and subscribes. Its port may open before its destination does.
func launch(server *rig.Server) (*rig.Client, error) {
	if err := server.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if client, err := server.Subscribe("example", ""); err == nil || time.Now().After(deadline) {
			return client, err
		}
	}
}

// nextRows gets and acks batches until one holds rows, and returns how many.
func nextRows(client *rig.Client, size int32, wait time.Duration) (int, error) {
	return nextCounted(client, size, wait, rowsInEntry)
}

func nextCounted(client *rig.Client, size int32, wait time.Duration, count func(entry []byte) int) (int, error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if err := client.SendGet(size, wait); err != nil {
			return 0, err
		}
		packet, err := client.ReadFrame()
		if err != nil {
			return 0, err
		}
		batch, rows := countRows(packet, count)
		if batch == 0 {
			return 0, fmt.Errorf("the reply to a get is no batch: %.300q", packet)
		}
		if batch != rig.EmptyBatch {
			err = client.Ack(batch)
		}
		if rows > 0 || err != nil {
			return rows, err
		}
	}
	return 0, errSilent
}

// Field numbers on the way from a Packet to its rows.
const (
	packetType, packetBody     = 3, 5
	batchID, batchEntry        = 1, 2
	entryValue, changeRowDatas = 3, 12
)

// countRows skips over the rows without decoding them, so that the client takes
// little CPU from the server. The batch is 0 for any other packet.
func countRows(packet []byte, count func(entry []byte) int) (batch int64, rows int) {
	var body []byte
	for f := range fields(packet) {
		if f.number == packetType && f.varint != uint64(canalpb.PacketType_MESSAGES) {
			return 0, 0
		} else if f.number == packetBody {
			body = f.bytes
		}
	}
	for f := range fields(body) {
		switch f.number {
		case batchID:
			batch = int64(f.varint)
		case batchEntry:
			rows += count(f.bytes)
		}
	}
	return batch, rows
}

// rowsInEntry needs no entry type: of the three values, only a RowChange has a field 12.
func rowsInEntry(entry []byte) (rows int) {
	for value := range fields(entry) {
		if value.number != entryValue {
			continue
		}
		for f := range fields(value.bytes) {
			if f.number == changeRowDatas {
				rows++
			}
		}
	}
	return rows
}

type field struct {
	number protowire.Number
	varint uint64
	bytes  []byte
}

// fields walks a message of varints and byte strings, which is all that Canal's
// have. It stops at damage, which then shows as missing rows.
func fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for {
			number, kind, tagSize := protowire.ConsumeTag(message)
			if tagSize < 0 {
				return
			}
			f := field{number: number}
			var size int
			if kind == protowire.BytesType {
				f.bytes, size = protowire.ConsumeBytes(message[tagSize:])
			} else {
				f.varint, size = protowire.ConsumeVarint(message[tagSize:])
			}
			if size < 0 || !yield(f) {
				return
			}
			message = message[tagSize+size:]
		}
	}
}
