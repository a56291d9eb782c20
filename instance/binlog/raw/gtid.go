package raw

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/canal-server/canal-server/internal/change"
)

// Executed follows the set of executed transactions. Every entry carries the whole set as text,
// so it is kept as text, in the form that go-mysql prints.
type Executed struct {
	set string

	// The server id of the last transaction, and its text.
	server     uuid.UUID
	serverText string
}

// NewExecuted starts from a set in the form that go-mysql prints.
func NewExecuted(set string) *Executed { return &Executed{set: set, serverText: uuid.Nil.String()} }

func (x *Executed) String() string { return x.set }

// Add adds the transaction that e opens. It returns nil for one without a GTID.
func (x *Executed) Add(e *Event) (*change.GTID, error) {
	f := fields{rest: e.Body}
	switch e.Type {
	case typeGTID:
		f.bytes(1) // flags
		server, number := f.bytes(len(x.server)), int64(f.uint(8))
		if f.short {
			return nil, e.malformed()
		}
		if uuid.UUID(server) != x.server {
			x.server = uuid.UUID(server)
			x.serverText = x.server.String()
		}
		f.bytes(1) // the kind of clock
		gtid := &change.GTID{LastCommitted: int64(f.uint(8)), SequenceNumber: int64(f.uint(8))}
		gtid.Current = x.serverText + ":" + strconv.FormatInt(number, 10)
		if !x.extend(number) {
			if err := x.Merge(gtid.Current); err != nil {
				return nil, e.malformed()
			}
		}
		gtid.Executed = x.set
		return gtid, nil
	case typeTaggedGTID:
		return x.addTagged(e)
	case typeMariaGTID:
		number, domain := f.uint(8), f.uint(4)
		if f.short {
			return nil, e.malformed()
		}
		x.setDomain(domain, uint64(e.ServerID), number)
		return &change.GTID{Executed: x.set}, nil
	}
	return nil, nil
}

// extend is the usual case: number follows the last range of its server, so only those digits change.
func (x *Executed) extend(number int64) bool {
	start := strings.Index(x.set, x.serverText)
	if start < 0 {
		return false
	}
	start += len(x.serverText)
	ranges, _, _ := strings.Cut(x.set[start:], ",")
	var digits [20]byte
	before, follows := strings.CutSuffix(ranges, string(strconv.AppendInt(digits[:0], number-1, 10)))
	if tagged := strings.Trim(ranges, "0123456789:-") != ""; tagged || !follows || !strings.HasSuffix(before, "-") {
		return false
	}
	x.set = x.set[:start+len(before)] + string(strconv.AppendInt(digits[:0], number, 10)) + x.set[start+len(ranges):]
	return true
}

// Merge adds a set of MySQL's.
func (x *Executed) Merge(other string) error {
	set, err := mysql.ParseMysqlGTIDSet(x.set)
	if err == nil {
		err = set.Update(other)
	}
	if err == nil {
		x.set = set.String()
	}
	return err
}

func (x *Executed) addTagged(e *Event) (gtid *change.GTID, err error) {
	defer e.recoverMalformed(&err)
	var tagged replication.GtidTaggedLogEvent
	if tagged.Decode(e.Body) != nil {
		return nil, e.malformed()
	}
	current := fmt.Sprintf("%s:%s:%d", uuid.UUID(tagged.SID), tagged.Tag, tagged.GNO)
	if x.Merge(current) != nil {
		return nil, e.malformed()
	}
	return &change.GTID{Executed: x.set, Current: current, SequenceNumber: tagged.SequenceNumber, LastCommitted: tagged.LastCommitted}, nil
}

// recoverMalformed guards calls to go-mysql's decoders, which trust their input.
func (e *Event) recoverMalformed(err *error) {
	if recover() != nil {
		*err = e.malformed()
	}
}

// setDomain records the latest transaction of one of MariaDB's replication domains.
func (x *Executed) setDomain(domain, server, number uint64) {
	prefix := strconv.FormatUint(domain, 10) + "-"
	latest := prefix + strconv.FormatUint(server, 10) + "-" + strconv.FormatUint(number, 10)
	all := slices.DeleteFunc(strings.Split(x.set, ","), func(gtid string) bool { return gtid == "" || strings.HasPrefix(gtid, prefix) })
	all = append(all, latest)
	slices.SortFunc(all, cmp.Compare)
	x.set = strings.Join(all, ",")
}

// Follow is Add for a file that is read from its head: it also takes the set of all earlier files from there.
func (x *Executed) Follow(e *Event) (err error) {
	defer e.recoverMalformed(&err)
	switch e.Type {
	case typePreviousGTIDs:
		set, err := mysql.DecodeMysqlGTIDSet(e.Body)
		if err != nil || x.Merge(set.String()) != nil {
			return e.malformed()
		}
	case typeMariaGTIDList:
		f := fields{rest: e.Body}
		const countBits = 1<<28 - 1
		for n := f.int(4) & countBits; n > 0 && !f.short; n-- {
			x.setDomain(f.uint(4), f.uint(4), f.uint(8)) // a domain's latest comes last
		}
		if f.short {
			return e.malformed()
		}
	default:
		_, err = x.Add(e)
	}
	return err
}

// CommitTime is for an event that Opens. It is in milliseconds: when the transaction committed on its first server,
// or where the binlog lacks that, the second in which its commit began.
func (e *Event) CommitTime() int64 {
	const timeAt, timeSize, hasOriginal = 42, 7, 1 << 55
	if (e.Type == typeGTID || e.Type == typeAnonymousGTID) && len(e.Body) >= timeAt+timeSize {
		f := fields{rest: e.Body[timeAt:]}
		micros := f.uint(timeSize)
		if micros&hasOriginal != 0 {
			micros = cmp.Or(f.uint(timeSize), micros&^hasOriginal)
		}
		return int64(micros / 1000)
	}
	return int64(e.Time) * 1000
}
