package e2e

import (
	"errors"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	canalpb "github.com/canal-server/canal-server/proto"
	"github.com/canal-server/canal-server/test/mysqld"
	"github.com/canal-server/canal-server/test/rig"
)

// TestTranscripts sends what real clients sent to Canal, and expects Canal's replies.
func TestTranscripts(t *testing.T) {
	for _, tr := range loadTranscripts(t) {
		t.Run(tr.name, func(t *testing.T) {
			t.Parallel()
			r := startReplay(t, tr)
			for _, step := range tr.steps {
				if r.play(step); r.closed {
					return
				}
			}
			r.expectNothingPending()
		})
	}
}

// A replay is one connection that follows a transcript.
type replay struct {
	t        *testing.T
	source   *oracle
	conn     rig.Conn
	password string

	seed        []byte
	request     *canalpb.Packet // the last one sent
	fetched     bool            // whether a batch with entries has arrived
	batchOffset int64           // recorded batch ids minus ours, which count from 1
	closed      bool
}

func startReplay(t *testing.T, tr transcript) *replay {
	db := database(t, mysqld.Options{})
	if db.Version == mysqld.MariaDB && strings.HasPrefix(tr.name, "raw-edge-cases/requests") {
		t.Skip("its batches are cut by size, and MariaDB's transactions have no BEGIN entry")
	}
	must(t, db.Exec("CREATE DATABASE w; CREATE TABLE w.t (id INT PRIMARY KEY)"))
	var opts rig.Options
	for _, name := range []string{"example", "second", "third", "errors"} {
		// The recorded server, unlike MariaDB, logged no statement text beside rows.
		opts.Destinations = append(opts.Destinations,
			rig.Destination{Name: name, Source: db.Addr, Settings: []string{"canal.instance.filter.query.dml=true"}})
	}
	if strings.Contains(tr.name, "-auth") {
		opts.Settings = []string{"canal.user=canal", "canal.passwd=" + rig.StoredPassword("canal")}
	}
	conn, err := net.Dial("tcp", rig.ForTest(t, opts).Addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return &replay{t: t, source: newOracle(t, db), conn: rig.Conn{Conn: conn}, password: tr.password}
}

func (r *replay) play(s step) {
	switch {
	case s.sql != "":
		r.source.exec(s.sql)
	case s.request != nil:
		r.send(s.request)
	case s.refusal != nil:
		r.expectRefusal(*s.refusal)
	case s.reply.GetType() == canalpb.PacketType_HANDSHAKE:
		r.expectHandshake()
	case s.reply.GetType() == canalpb.PacketType_MESSAGES:
		r.expectBatch(r.batchIn(s.reply))
	default:
		r.receive(canalpb.PacketType_ACK)
	}
}

// send changes only what belongs to the recorded connection: the password token and batch ids.
func (r *replay) send(payload []byte) {
	r.request = decode(r.t, payload, new(canalpb.Packet))
	switch r.request.GetType() {
	case canalpb.PacketType_CLIENTAUTHENTICATION:
		if auth := decode(r.t, r.request.Body, new(canalpb.ClientAuth)); len(auth.Password) > 0 {
			auth.Password = rig.Token(r.password, r.seed)
			r.request.Body = encode(r.t, auth)
		}
	case canalpb.PacketType_CLIENTACK, canalpb.PacketType_CLIENTROLLBACK: // their fields are the same
		if ack := decode(r.t, r.request.Body, new(canalpb.ClientAck)); ack.GetBatchId() > 0 {
			*ack.BatchId -= r.batchOffset
			r.request.Body = encode(r.t, ack)
		}
	}
	must(r.t, r.conn.WriteFrame(encode(r.t, r.request)))
}

// receive reads a reply that is not an error.
func (r *replay) receive(kind canalpb.PacketType) *canalpb.Packet {
	r.t.Helper()
	packet, err := r.conn.Receive()
	must(r.t, err)
	valid := packet.Type != nil && packet.GetType() == kind && packet.GetVersion() == 1 && packet.GetCompression() == canalpb.Compression_NONE
	if !valid || kind == canalpb.PacketType_ACK && len(packet.Body) > 0 {
		r.t.Fatalf("after %v: got %v, want a plain %s", r.request, packet, kind)
	}
	return packet
}

func (r *replay) expectHandshake() {
	packet := r.receive(canalpb.PacketType_HANDSHAKE)
	r.seed = decode(r.t, packet.Body, new(canalpb.Handshake)).Seeds
	if packet.Version == nil || len(r.seed) != 8 {
		r.t.Fatalf("handshake %v lacks its version or 8 seed bytes", packet)
	}
}

func (r *replay) batchIn(packet *canalpb.Packet) rig.Batch {
	batch, err := rig.DecodeBatch(decode(r.t, packet.Body, new(canalpb.Messages)))
	must(r.t, err)
	return batch
}

func (r *replay) expectBatch(want rig.Batch) {
	got := r.batchIn(r.receive(canalpb.PacketType_MESSAGES))
	if want.ID != rig.EmptyBatch {
		// The recorded client paused after each statement. We ask again instead.
		for deadline := time.Now().Add(30 * time.Second); got.ID == rig.EmptyBatch && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
			must(r.t, r.conn.WriteFrame(encode(r.t, r.request)))
			got = r.batchIn(r.receive(canalpb.PacketType_MESSAGES))
		}
		if !r.fetched {
			r.fetched, r.batchOffset = true, want.ID-1
		}
		want.ID -= r.batchOffset
	}
	if got.ID != want.ID {
		r.t.Fatalf("got batch %d %q, want batch %d %q", got.ID, rig.Lines(got.Entries...), want.ID, rig.Lines(want.Entries...))
	}
	if r.source.db.Version == mysqld.MariaDB {
		want.Entries = slices.DeleteFunc(want.Entries, func(e rig.Entry) bool { return e.Begin != nil })
	}
	r.source.compare(want.Entries, got.Entries, false)
}

// expectRefusal holds our two departures. Clients read no reply to an ack or a
// rollback, so an error there is either withheld or followed by a close; and a
// failed login gets no second try.
func (r *replay) expectRefusal(want rig.Refusal) {
	kind := r.request.GetType()
	unanswered := kind == canalpb.PacketType_CLIENTACK || kind == canalpb.PacketType_CLIENTROLLBACK
	if unanswered && !r.fetched {
		return
	}
	var got *rig.Refusal
	err := r.conn.Expect(canalpb.PacketType_ACK, new(canalpb.Ack))
	if phrase := r.withOurBatchIDs(want.Message); !errors.As(err, &got) || got.Code != want.Code || !strings.Contains(got.Message, phrase) {
		r.t.Fatalf("after %v: got %v, want error %d with %q", r.request, err, want.Code, phrase)
	}
	if r.closed = unanswered || kind == canalpb.PacketType_CLIENTAUTHENTICATION; r.closed {
		r.expectClose()
	}
}

var batchIDInText = regexp.MustCompile(`(batchId|firstly):\d+`)

func (r *replay) withOurBatchIDs(text string) string {
	return batchIDInText.ReplaceAllStringFunc(text, func(match string) string {
		label, digits, _ := strings.Cut(match, ":")
		id, err := strconv.ParseInt(digits, 10, 64)
		must(r.t, err)
		return label + ":" + strconv.FormatInt(id-r.batchOffset, 10)
	})
}

// expectNothingPending catches a reply to a last ack or rollback.
func (r *replay) expectNothingPending() {
	must(r.t, r.conn.Conn.(*net.TCPConn).CloseWrite())
	r.expectClose()
}

func (r *replay) expectClose() {
	if packet, err := r.conn.Receive(); !errors.Is(err, io.EOF) {
		r.t.Fatalf("after %v: got %v (%v), want the connection closed", r.request, packet, err)
	}
}
