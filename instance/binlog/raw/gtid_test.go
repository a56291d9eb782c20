package raw

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"
)

func TestExecutedMatchesGoMySQL(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	servers, last := []uuid.UUID{{1}, {2}, {3}}, []uint64{0, 5, 95}
	want, err := mysql.ParseMysqlGTIDSet(fmt.Sprintf("%s:1-5:tag:1-6,%s:1-95", servers[1], servers[2]))
	if err != nil {
		t.Fatal(err)
	}
	executed := NewExecuted(want.String())
	for range 1000 {
		i := random.IntN(len(servers))
		last[i]++
		if random.IntN(20) == 0 { // a gap, or a step back
			last[i] = max(last[i]+random.Uint64N(20), 11) - 10
		}
		body := binary.LittleEndian.AppendUint64(append([]byte{0}, servers[i][:]...), last[i])
		current := fmt.Sprint(servers[i], ":", last[i])
		got, err := executed.Add(&Event{Type: typeGTID, Body: body})
		if err != nil || want.Update(current) != nil || got.Current != current || got.Executed != want.String() {
			t.Fatalf("after %s: got %+v, %v, want %s", current, got, err, want)
		}
	}
}
