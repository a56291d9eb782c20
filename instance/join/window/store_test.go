package window

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

var testShelf = Shelf{ID: 1, Segment: 10}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func valuesIn(t *testing.T, s *Store) (values []string) {
	t.Helper()
	var search Search
	must(t, search.Each(s, testShelf, nil, 0, 9, func(row Row) error {
		values = append(values, string(row.Value))
		return nil
	}))
	must(t, search.Close())
	return values
}

// failing fails one of the writes for which chosen is true, counted from zero. That ends the context.
func failing(number int32, fault error, chosen func(errorfs.Op) bool) (disk vfs.FS, failed context.Context) {
	failed, fail := context.WithCancel(context.Background())
	var seen atomic.Int32
	return errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if chosen(op) && seen.Add(1) == number+1 {
			fail()
			return fault
		}
		return nil
	})), failed
}

func isWrite(op errorfs.Op) bool {
	return slices.Contains([]errorfs.OpKind{
		errorfs.OpCreate, errorfs.OpReuseForWrite, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpFileSyncTo,
	}, op.Kind)
}

func TestAnyFailedWriteIsReportedAndLosesNothingSynced(t *testing.T) {
	for number := int32(0); ; number++ {
		dir := t.TempDir()
		s, err := Open(dir, Moment{})
		must(t, err)
		must(t, errors.Join(s.Add(testShelf, nil, 1, []byte("first")), s.Sync()))
		synced, want := s.Now(), []string{"first"}
		must(t, s.Close())

		disk, failed := failing(number, syscall.EIO, isWrite)
		if s, err = open(disk, dir, synced); err == nil {
			for i := 0; i < 3 && err == nil; i++ {
				if err = errors.Join(s.Add(testShelf, nil, 1, fmt.Append(nil, i)), s.Sync()); err == nil {
					synced, want = s.Now(), append(want, fmt.Sprint(i))
				}
				err = errors.Join(err, s.explain(s.db.Flush()))
			}
			err = errors.Join(err, s.explain(s.db.Compact(failed, noteKey(""), Shelf{ID: 2}.appendKey(nil, 0, nil, 0, 0), false)))
			err = errors.Join(err, s.explain(s.Close()))
		}
		if failed.Err() == nil {
			if must(t, err); number < 30 {
				t.Fatalf("there were only %d writes to fail", number)
			}
			return
		}
		if !errors.Is(err, ErrUnwritable) || errors.Is(err, ErrLost) {
			t.Fatalf("write %d: got %v", number, err)
		}
		s, err = Open(dir, synced)
		must(t, err)
		if got := valuesIn(t, s); !slices.Equal(got, want) {
			t.Errorf("write %d: got %q, want %q", number, got, want)
		}
		must(t, s.Close())
	}
}

func TestAFullDiskInTheBackgroundNeitherStallsNorHalts(t *testing.T) {
	disk, _ := failing(0, syscall.ENOSPC, func(op errorfs.Op) bool { return isWrite(op) && strings.HasSuffix(op.Path, ".sst") })
	s, err := open(disk, t.TempDir(), Moment{})
	must(t, err)
	defer s.Close()
	for i := 0; i < 100 && err == nil; i++ {
		err = s.Add(testShelf, nil, 1, make([]byte, 1<<20))
	}
	if !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrUnwritable) {
		t.Errorf("got %v", err)
	}
}

func TestVoidsArePrunedAndTheirRowsStayGone(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir, Moment{})
	must(t, err)
	var want []string
	var kept Moment
	for i := range mostRetiredVoids + 10 {
		want = append(want, fmt.Sprint(i))
		must(t, s.Add(testShelf, nil, 1, []byte(want[i])))
		kept = s.Now()
		must(t, s.Add(testShelf, nil, 1, []byte("void")))
		s.Retire(kept)
		must(t, s.Revert(kept))
	}
	must(t, s.Close())
	s, err = Open(dir, kept)
	must(t, err)
	defer s.Close()
	if got := valuesIn(t, s); !slices.Equal(got, want) || len(s.Void) > 20 {
		t.Errorf("there are %d voids, and the rows are %q", len(s.Void), got)
	}
}
