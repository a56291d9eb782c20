package source

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/canal-server/canal-server/instance/binlog/raw"
	"github.com/canal-server/canal-server/internal/change"
)

// Flags of the dump commands.
const (
	dumpStopAtEnd    = 0x01
	dumpAnnotateRows = 0x02 // MariaDB only
)

// Dump is a binlog connection.
type Dump struct {
	events *raw.Reader
	from   change.Boundary
	// end is where the binlog ended before a dump that stops there was asked for.
	end     change.Boundary
	explain func(error) error
	conn    *conn
}

// Follow reads the binlog from a boundary and then waits for more. A replicaID of zero is generated.
func (s *Server) Follow(ctx context.Context, from change.Boundary, replicaID uint32, meter *Meter) (*Dump, error) {
	return s.dump(ctx, from, replicaID, 0, meter)
}

// Scan yields the events from a boundary to the present end of the binlog. An error is the last thing yielded.
func (s *Server) Scan(ctx context.Context, from change.Boundary) iter.Seq2[*raw.Event, error] {
	return func(yield func(*raw.Event, error) bool) {
		if err := s.scan(ctx, from, func(e *raw.Event) bool { return yield(e, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (s *Server) scan(ctx context.Context, from change.Boundary, visit func(*raw.Event) (more bool)) error {
	d, err := s.dump(ctx, from, 0, dumpStopAtEnd, new(Meter))
	if err != nil {
		return err
	}
	defer d.Close()
	for reached := raw.NewPlace(from, from.GTID != ""); ; {
		e, err := d.Next()
		if e != nil {
			err = reached.Pass(e)
		}
		switch {
		case errors.Is(err, errDumpEnded): // which is also how a dump ends when its query is killed
			if reached.Compare(d.end.Position) >= 0 || from.GTID != "" && s.Contains(reached.GTID, d.end.GTID) {
				return nil
			}
			return fmt.Errorf("the source ended a scan of its binlog at %s, before %s", reached.Position, d.end.Position)
		case err != nil:
			return err
		case e != nil && !visit(e):
			return nil
		}
	}
}

func (s *Server) dump(ctx context.Context, from change.Boundary, replicaID uint32, flags uint16, meter *Meter) (*Dump, error) {
	if from.Offset > math.MaxUint32 {
		from.GTID = "" // offsets past 4 GiB can be told only by reading the file from its head
	}
	if replicaID == 0 {
		replicaID = 1<<30 + rand.Uint32N(1<<30) // far from the small ids that people pick
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	var end change.Boundary
	if flags&dumpStopAtEnd != 0 {
		if end.Position, err = c.end(); err == nil && from.GTID != "" {
			end.GTID, err = c.executed()
		}
	}
	if err == nil {
		err = s.requestDump(c, from, replicaID, flags)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("ask %s for its binlog: %w", s.options.Address, err)
	}
	frames := &packets{meter: meter, socket: c.Conn.Conn.Conn, timeout: s.options.Timeout, asError: c.HandleErrorPacket, buffer: make([]byte, readBufferSize)}
	explain := func(err error) error { return s.explain(ctx, err, from) }
	return &Dump{events: raw.NewReader(frames), from: from, end: end, explain: explain, conn: c}, nil
}

func (s *Server) requestDump(c *conn, from change.Boundary, replicaID uint32, flags uint16) error {
	// The long write timeout is for back-pressure: a stalled consumer stops us reading, and that is no fault.
	setup := fmt.Sprintf("SET net_write_timeout = 7200, @master_binlog_checksum = @@global.binlog_checksum, "+
		"@master_heartbeat_period = %d, @mariadb_slave_capability = 4", s.options.Timeout.Nanoseconds()/3)
	if s.mariaDB {
		flags |= dumpAnnotateRows
	}
	command := dumpFromPosition(from.Position, replicaID, flags)
	if from.GTID != "" {
		set, err := s.parseGTIDSet(from.GTID)
		if err != nil {
			return err
		}
		command = dumpAfterSet(set, replicaID, flags)
		if s.mariaDB {
			setup += fmt.Sprintf(", @slave_connect_state = '%s'", set) // printed from numbers
			command = dumpFromPosition(change.Position{}, replicaID, flags)
		}
	}
	if _, err := c.quick(setup); err != nil {
		return err
	}
	c.ResetSequence()
	return c.WritePacket(append(make([]byte, packetHeaderSize), command...))
}

func dumpFromPosition(from change.Position, replicaID uint32, flags uint16) []byte {
	if from.Offset < raw.FirstOffset || from.Offset > math.MaxUint32 {
		from.Offset = raw.FirstOffset // the command has 32 bits; Dump.Next passes over what comes too early
	}
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, uint32(from.Offset))
	command = binary.LittleEndian.AppendUint16(command, flags)
	command = binary.LittleEndian.AppendUint32(command, replicaID)
	return append(command, from.File...)
}

func dumpAfterSet(set mysql.GTIDSet, replicaID uint32, flags uint16) []byte {
	encoded := set.Encode()
	command := binary.LittleEndian.AppendUint16([]byte{mysql.COM_BINLOG_DUMP_GTID}, flags)
	command = binary.LittleEndian.AppendUint32(command, replicaID)
	command = binary.LittleEndian.AppendUint32(command, 0) // no file name
	command = binary.LittleEndian.AppendUint64(command, raw.FirstOffset)
	command = binary.LittleEndian.AppendUint32(command, uint32(len(encoded)))
	return append(command, encoded...)
}

// Next returns the next event, valid until the next call, or nil when something else arrived, such as a heartbeat.
func (d *Dump) Next() (*raw.Event, error) {
	e, err := d.events.Next()
	switch {
	case change.IsHalt(err):
		return nil, err
	case err != nil:
		return nil, d.explain(err)
	case e != nil && e.Offset < d.from.Offset && e.Log.Name == d.from.File && d.from.GTID == "":
		return nil, nil
	}
	return e, nil
}

// Passed returns a place up to which the source has nothing more to send.
func (d *Dump) Passed() change.Position { return d.events.Passed() }

// Ready reports whether Next would return without waiting.
func (d *Dump) Ready() bool { return d.events.Ready() }

// Close ends the connection.
func (d *Dump) Close() { d.conn.close() }
