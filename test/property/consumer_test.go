package property

import (
	"crypto/sha256"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"google.golang.org/protobuf/proto"

	"github.com/canal-server/canal-server/test/rig"
)

const patience = 30 * time.Second

// place identifies an entry. Those of a compressed transaction share a position, so they are counted.
type place struct {
	mysql.Position
	count int
}

// consumer feeds a replica through stops, kills and rollbacks, and drops what they make the server repeat.
type consumer struct {
	t       *testing.T
	server  *rig.Server
	client  *rig.Client // nil while the server is down
	random  *rand.Rand
	replica *replica

	last, newest place
	// digests holds each change as it first came: a repeat must be the same.
	digests               map[place][sha256.Size]byte
	stops, kills, repeats int
}

func newConsumer(t *testing.T, server *rig.Server, random *rand.Rand) *consumer {
	c := &consumer{
		t: t, server: server, random: rand.New(rand.NewPCG(random.Uint64(), 0)), // timing must not change the statements
		replica: &replica{t: t, tables: tables{}}, digests: map[place][sha256.Size]byte{},
	}
	c.subscribe()
	t.Cleanup(c.disconnect)
	return c
}

func (c *consumer) subscribe() {
	var err error
	c.client, err = c.server.Subscribe("example", "")
	check(c.t, err)
}

func (c *consumer) disconnect() {
	if c.client != nil {
		c.client.Close()
		c.client, c.last = nil, place{}
	}
}

// interrupt may end the server, wherever the consumer has got to. It stays down until the next read.
func (c *consumer) interrupt() {
	switch roll := c.random.IntN(5); {
	case c.client == nil || roll > 1:
		return
	case roll == 0:
		check(c.t, c.server.Stop())
		c.stops++
	default:
		c.server.Kill()
		c.kills++
	}
	c.disconnect()
}

// readUntil reads until no more than lag steps are unfinished.
func (c *consumer) readUntil(lag int) {
	if c.client == nil {
		check(c.t, c.server.Start())
		c.subscribe()
	}
	for deadline := time.Now().Add(patience); len(c.replica.pending) > lag; {
		batch, err := c.client.Get(1+c.random.Int32N(100), time.Millisecond)
		check(c.t, err)
		switch {
		case time.Now().After(deadline):
			c.t.Fatalf("nothing came within %s of %s; next is:\n%s", patience, c.newest.Position, c.replica.pending[0].sql)
		case batch.ID == rig.EmptyBatch:
		case c.random.IntN(50) == 0:
			check(c.t, c.client.Rollback(0))
		default:
			for _, e := range batch.Entries {
				c.take(e)
			}
			check(c.t, c.client.Ack(batch.ID))
			deadline = time.Now().Add(patience)
		}
	}
}

func positionOf(e rig.Entry) mysql.Position {
	return mysql.Position{Name: e.Header.GetLogfileName(), Pos: uint32(e.Header.GetLogfileOffset())}
}

func (c *consumer) take(e rig.Entry) {
	at := place{Position: positionOf(e)}
	if at.Position == c.last.Position && e.Begin == nil {
		at.count = c.last.count + 1
	}
	if c.last = at; len(e.Change.GetRowDatas()) == 0 && !e.Change.GetIsDdl() {
		return
	}
	encoded, err := proto.Marshal(e.Change)
	check(c.t, err)
	digest := sha256.Sum256(encoded)
	switch first, repeated := c.digests[at]; {
	case repeated && first == digest:
		c.repeats++
	case repeated:
		c.t.Fatalf("the entry at %s came again, changed to:\n%v", at.Position, e.Change)
	case at.Compare(c.newest.Position) < 0:
		c.t.Fatalf("the entry at %s first came after that at %s:\n%v", at.Position, c.newest.Position, e.Change)
	default:
		c.digests[at], c.newest = digest, at
		c.replica.apply(at.Position, e)
	}
}
