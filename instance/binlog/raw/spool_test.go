package raw

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"github.com/canal-server/canal-server/internal/change"
)

func TestSpoolReplaysWhatWasKept(t *testing.T) {
	random, dir, log := rand.New(rand.NewPCG(1, 1)), t.TempDir(), &change.Log{Name: "b.1"}
	spool := NewSpool(dir)
	defer spool.Close()
	var want []Event
	var sizes []int64
	for step := range 200 {
		if kept := max(len(want)-1-random.IntN(4), 0); step%7 == 6 {
			spool.Truncate(sizes[kept])
			want, sizes = want[:kept], sizes[:kept]
		}
		e := Event{
			Type: Type(step), Control: Control(step % 9), Flags: uint16(random.Uint32()), Time: random.Uint32(), ServerID: random.Uint32(),
			Log: log, Offset: random.Int64(), Length: random.Uint32(), writer: writer{mariaDB: true},
			Body: bytes.Repeat([]byte{byte(step)}, 1+random.IntN(2*spoolMemory)>>random.IntN(20)),
		}
		want, sizes = append(want, e), append(sizes, spool.Size())
		if err := spool.Add(&e); err != nil {
			t.Fatal(err)
		}
	}
	err := spool.Replay(func(e *Event) error {
		if len(want) == 0 || !reflect.DeepEqual(*e, want[0]) {
			t.Fatalf("the event of step %d is wrong, with %d to come", e.Type, len(want))
		}
		want = want[1:]
		return nil
	})
	if files, _ := os.ReadDir(dir); err != nil || len(want) > 0 || len(files) > 0 || spool.written == 0 {
		t.Errorf("%v, %d events missing, %d files in sight, %d bytes spilled", err, len(want), len(files), spool.written)
	}
}
