package property

import (
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/go-cmp/cmp"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/test/rig"
)

// tables holds rows in no order. A table without a key may hold one several times.
type tables map[model.Name][]row

// replica rebuilds the tables from the stream, and compares them with the database's after each step.
// The binlog does not say what DDL makes of existing rows, so only there it takes the database's word.
type replica struct {
	t       *testing.T
	tables  tables
	pending []step
	// sawDDL says that the first pending step has brought a DDL entry.
	sawDDL bool
	rows   int
}

func (r *replica) expect(steps []step) { r.pending = append(r.pending, steps...) }

// apply takes each entry that has a change, once.
func (r *replica) apply(at mysql.Position, e rig.Entry) {
	for r.pending[0].end.Compare(at) <= 0 {
		r.finishStep()
	}
	r.sawDDL = r.sawDDL || e.Change.GetIsDdl()
	name := tableOf(e)
	for _, change := range e.Change.RowDatas {
		r.rows++
		if before := streamedRow(change.BeforeColumns); before != "" {
			i := slices.Index(r.tables[name], before)
			if i < 0 {
				r.t.Fatalf("%s\nat %s changes a row that %s does not hold:\n%s\nIt holds:\n%s", r.pending[0].sql, at, name, before, r.tables[name])
			}
			r.tables[name] = slices.Delete(r.tables[name], i, i+1)
		}
		if after := streamedRow(change.AfterColumns); after != "" {
			r.tables[name] = append(r.tables[name], after)
		}
	}
}

func tableOf(e rig.Entry) model.Name {
	return model.Name{Schema: e.Header.GetSchemaName(), Table: e.Header.GetTableName()}
}

func (r *replica) finishStep() {
	s := r.pending[0]
	if s.announced && !r.sawDDL {
		r.t.Fatalf("%s\nended at %s and gave no entry", s.sql, s.end)
	}
	if s.rewrites {
		r.tables = s.tables
	}
	for name, want := range s.tables {
		slices.Sort(want)
		if slices.Sort(r.tables[name]); !slices.Equal(want, r.tables[name]) {
			r.t.Fatalf("%s\nended at %s; %s then differs (-database +stream):\n%s", s.sql, s.end, name, cmp.Diff(want, r.tables[name]))
		}
	}
	r.pending[0] = step{}
	r.pending, r.sawDDL = r.pending[1:], false
}
