package window

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// mostSublevels is how deep level 0 may get before writes wait.
const mostSublevels = 24

// options bound a store's memory, however many rows it has. Keys come in no order, so the aim is that a search
// reads one small block: the cache, half of which the two memtables take, is left to filters and indexes.
func options(disk vfs.FS, onDamage func()) *pebble.Options {
	o := &pebble.Options{
		FS: disk, Comparer: comparer, Logger: quiet{}, FormatMajorVersion: pebble.FormatMinSupported,
		CacheSize: 72 << 20, MemTableSize: 16 << 20, MemTableStopWritesThreshold: 2,
		L0CompactionThreshold: 8, L0StopWritesThreshold: math.MaxInt32, LBaseMaxBytes: 256 << 20, FlushSplitBytes: math.MaxInt32,
		// A quiet store would otherwise keep dropped rows on disk until a memtable fills.
		FlushDelayDeleteRange: time.Minute,
		// By default, damage ends the process.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) { onDamage() }},
	}
	o.Experimental.ReadSamplingMultiplier = -1
	for i := range o.Levels {
		o.TargetFileSizes[i] = 16 << 20
		o.Levels[i] = pebble.LevelOptions{
			BlockSize: 2 << 10, IndexBlockSize: 256 << 10, FilterPolicy: bloom.FilterPolicy(10),
			Compression: func() *sstable.CompressionProfile { return sstable.NoCompression },
		}
	}
	return o
}

// comparer orders bytewise, and never shortens a key, whose last byte must stay.
var comparer = &pebble.Comparer{
	Name:                 "canal-server.window.1",
	Split:                prefixSize,
	Compare:              pebble.DefaultComparer.Compare,
	ComparePointSuffixes: pebble.DefaultComparer.ComparePointSuffixes, // a -race build may use it before defaults are set
	Equal:                pebble.DefaultComparer.Equal,
	AbbreviatedKey:       func(key []byte) uint64 { return binary.BigEndian.Uint64(key) },
	Separator:            func(dst, a, _ []byte) []byte { return append(dst, a...) },
	Successor:            func(dst, a []byte) []byte { return append(dst, a...) },
	ImmediateSuccessor:   pebble.DefaultComparer.ImmediateSuccessor,
}

// prefixSize also takes the empty key, with which Pebble bounds an empty memtable.
func prefixSize(key []byte) int {
	if len(key) == 0 {
		return 0
	}
	return len(key) - int(key[len(key)-1])
}

// quiet leaves Pebble's errors to be reported by the calls that return them.
type quiet struct{}

func (quiet) Infof(string, ...any)              {}
func (quiet) Errorf(string, ...any)             {}
func (quiet) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
