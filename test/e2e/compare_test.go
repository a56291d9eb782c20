package e2e

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/canal-server/canal-server/test/rig"
)

// varies stands in for any non-zero value of a field that differs between runs.
const varies = 1

// compare checks whole entries, the presence of each field included. It alters
// both lists. Recorded positions count only if the binlog has the same layout.
func (o *oracle) compare(want, got []rig.Entry, sameLayout bool) {
	o.t.Helper()
	o.verify(got)
	if len(want) != len(got) {
		o.t.Fatalf("got %d entries, want %d (-want +got):\n%s", len(got), len(want), cmp.Diff(rig.Lines(want...), rig.Lines(got...)))
	}
	for i := range want {
		o.respell(want[i], positionOf(got[i]))
		if !sameLayout || want[i].Header.LogfileName == nil {
			takePosition(want[i], got[i])
		}
		mask(want[i])
		mask(got[i])
		if diff := cmp.Diff(want[i], got[i], protocmp.Transform()); diff != "" {
			o.t.Errorf("entry %d, %.80q (-want +got):\n%s", i+1, rig.Lines(want[i])[0], diff)
		}
	}
}

// respell replaces Canal's mysqlType, which often echoes the DDL, with the server's own.
func (o *oracle) respell(e rig.Entry, at position) {
	types := o.typesAt(at)
	for _, row := range e.Change.GetRowDatas() {
		for _, column := range slices.Concat(row.BeforeColumns, row.AfterColumns) {
			column.MysqlType = new(types[e.Table()+"."+column.GetName()])
		}
	}
}

// takePosition leaves the position to verify.
func takePosition(want, got rig.Entry) {
	w, g := want.Header, got.Header
	w.LogfileName, w.LogfileOffset, w.EventLength = g.LogfileName, g.LogfileOffset, g.EventLength
}

func mask(e rig.Entry) {
	maskNumber(e.Header.ExecuteTime)
	if e.Header.Gtid != nil {
		e.Header.Gtid = new(strings.Join(slices.Sorted(strings.SplitSeq(e.Header.GetGtid(), ",")), ","))
	}
	switch {
	case e.Begin != nil:
		maskNumber(e.Begin.ThreadId)
	case e.Change != nil:
		maskNumber(e.Change.TableId)
	case e.End.TransactionId != nil && e.End.GetTransactionId() != "0":
		e.End.TransactionId = new(strconv.Itoa(varies))
	}
}

func maskNumber(field *int64) {
	if field != nil && *field != 0 {
		*field = varies
	}
}
