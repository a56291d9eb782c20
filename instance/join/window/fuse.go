package window

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// fuse is the file system that Pebble sees. Pebble meets a failed write with a panic, on any of its goroutines,
// or stalls its writer for ever. So it is told of none. The first one blows the fuse, and nothing reaches the disk after that.
// The files then stay as a crash would have left them, while Pebble stays fit to be closed.
type fuse struct {
	vfs.FS
	fault atomic.Pointer[error]
}

// blown returns the failure, if there has been one. Until it has said nil, no write may count as done.
func (f *fuse) blown() error {
	if fault := f.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (f *fuse) note(err error) {
	if err != nil {
		f.fault.CompareAndSwap(nil, new(err))
	}
}

func (f *fuse) try(write func() error) error {
	if f.blown() == nil {
		f.note(write())
	}
	return nil
}

func (f *fuse) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f *fuse) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.ReuseForWrite(from, to, category) })
}

func (f *fuse) create(open func() (vfs.File, error)) (vfs.File, error) {
	if f.blown() == nil {
		file, err := open()
		if f.note(err); err == nil {
			return fusedFile{file, f}, nil
		}
	}
	standIn, err := vfs.NewMem().Create("discarded", vfs.WriteCategoryUnspecified)
	return fusedFile{standIn, f}, err
}

func (f *fuse) OpenDir(name string) (vfs.File, error) {
	dir, err := f.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return fusedFile{dir, f}, nil
}

// Open keeps a table that was never written from being taken for a damaged one.
func (f *fuse) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if f.blown() != nil {
		time.Sleep(20 * time.Millisecond) // a failed compaction is tried again at once
		return nil, errors.New("an earlier write has failed")
	}
	return f.FS.Open(name, options...)
}

func (f *fuse) Rename(from, to string) error {
	return f.try(func() error { return f.FS.Rename(from, to) })
}

// Remove may fail, as Pebble copes with that.
func (f *fuse) Remove(name string) (err error) {
	if f.blown() == nil {
		err = f.FS.Remove(name)
	}
	return err
}

type fusedFile struct {
	vfs.File
	fuse *fuse
}

func (f fusedFile) Write(data []byte) (int, error) {
	return len(data), f.fuse.try(func() error {
		_, err := f.File.Write(data)
		return err
	})
}

func (f fusedFile) Sync() error     { return f.fuse.try(f.File.Sync) }
func (f fusedFile) SyncData() error { return f.fuse.try(f.File.SyncData) }

func (f fusedFile) SyncTo(length int64) (whole bool, _ error) {
	err := f.fuse.try(func() (err error) {
		whole, err = f.File.SyncTo(length)
		return err
	})
	return whole, err
}

func (f fusedFile) Close() error {
	f.fuse.note(f.File.Close())
	return nil
}
