// Package raw reads the binlog's events as MySQL and MariaDB write them. It knows nothing of connections,
// definitions or filters. Every event it returns has passed its checksum and has a 64-bit offset.
package raw

import "github.com/canal-server/canal-server/internal/change"

// Type is an event's type code.
type Type byte

// The event types that need handling.
const (
	TypeQuery              Type = 2
	typeStop               Type = 3
	typeRotate             Type = 4
	TypeIntVar             Type = 5
	typeAppendBlock        Type = 9
	typeDeleteFile         Type = 11
	TypeRand               Type = 13
	TypeUserVar            Type = 14
	typeFormat             Type = 15
	TypeXID                Type = 16
	typeBeginLoad          Type = 17
	TypeLoadQuery          Type = 18
	TypeTableMap           Type = 19
	typeWriteV1            Type = 23
	typeUpdateV1           Type = 24
	typeDeleteV1           Type = 25
	TypeIncident           Type = 26
	typeHeartbeat          Type = 27
	TypeRowsQuery          Type = 29
	typeWriteV2            Type = 30
	typeUpdateV2           Type = 31
	typeDeleteV2           Type = 32
	typeGTID               Type = 33
	typeAnonymousGTID      Type = 34
	typePreviousGTIDs      Type = 35
	typeTransactionContext Type = 36
	typeViewChange         Type = 37
	TypeXAPrepare          Type = 38
	typePartialUpdate      Type = 39
	typePayload            Type = 40
	typeHeartbeatV2        Type = 41
	typeTaggedGTID         Type = 42

	TypeAnnotateRows     Type = 160
	typeBinlogCheckpoint Type = 161
	typeMariaGTID        Type = 162
	typeMariaGTIDList    Type = 163
	typeStartEncryption  Type = 164
	typeCompressedQuery  Type = 165
	typeCompressedWrite  Type = 166
	typeCompressedUpdate Type = 167
	typeCompressedDelete Type = 168
)

const (
	flagThreadSpecific = 0x04
	flagArtificial     = 0x20
	flagIgnorable      = 0x80
)

// Event is one binlog event.
type Event struct {
	Type     Type
	Flags    uint16
	Time     uint32
	ServerID uint32

	// Log, Offset and Length place the event. Those inside a compressed transaction share the place of the whole.
	Log    *change.Log
	Offset int64
	Length uint32

	// Body is the event without header and checksum.
	Body []byte

	// Control says what a query means to its transaction.
	Control Control
	// Opens marks the first event of a transaction.
	Opens bool
	// Closes marks an event after which no transaction is open, as with a commit or an event between transactions.
	Closes bool

	writer writer
}

// Position returns where the event starts.
func (e *Event) Position() change.Position {
	return change.Position{File: e.Log.Name, Offset: e.Offset}
}

// End returns where the next event starts.
func (e *Event) End() change.Position {
	return change.Position{File: e.Log.Name, Offset: e.Offset + int64(e.Length)}
}

// Boundary returns the place after an event that Closes.
func (e *Event) Boundary(executed string) change.Boundary {
	return change.Boundary{Position: e.End(), GTID: executed, Time: e.Time, ServerID: e.ServerID, FileCreated: e.Log.Created}
}

// HeadsFile reports whether the event is part of a file's preamble.
func (e *Event) HeadsFile() bool {
	return e.Type == typeFormat || e.Type == typePreviousGTIDs || e.Type == typeMariaGTIDList || e.Type == typeStartEncryption
}

// IsStatement reports whether the event is SQL that does more than steer its transaction.
func (e *Event) IsStatement() bool {
	return e.Control == NoControl && (e.Type == TypeQuery || e.Type == TypeLoadQuery)
}

// IsThreadSpecific reports whether a statement depended on its session, as on a temporary table.
func (e *Event) IsThreadSpecific() bool { return e.Flags&flagThreadSpecific != 0 }

// IsCommit reports whether the event is the ordinary end of a transaction.
func (e *Event) IsCommit() bool { return e.Type == TypeXID || e.Control == Commit }

// Ignorable reports whether the event is known, or marked by its server, to change no data.
func (e *Event) Ignorable() bool {
	switch e.Type {
	case typeStop, typeFormat, typeGTID, typeAnonymousGTID, typeTaggedGTID, typePreviousGTIDs, typeTransactionContext, typeViewChange,
		typeBeginLoad, typeAppendBlock, typeDeleteFile, typeMariaGTID, typeMariaGTIDList, typeBinlogCheckpoint, typeStartEncryption:
		return true
	}
	return e.Flags&flagIgnorable != 0
}

// malformed is the error for an event that does not have its type's form.
func (e *Event) malformed() error {
	return change.Haltf("the event of type %d at %s is malformed; check the file with mysqlbinlog", e.Type, e.Position())
}
