package mq

import "sync"

// batch is messages and the memory that holds them.
type batch struct {
	messages []Message
	// bytes is the chunk that is being filled. The chunks before it are in full, and hold fullSize bytes.
	bytes    []byte
	full     [][]byte
	fullSize int
	rows     int64
	// letters are notes for the dead-letter topic, which no format wraps.
	letters []Message
}

// chunkSize is that from which memory is added in chunks. Growing one buffer would keep all its earlier copies, as messages point into them.
const chunkSize = 256 << 10

var spareChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// makeRoom goes on in another chunk if this one is unlikely to take so many more bytes.
func (b *batch) makeRoom(size int) {
	const least = 16 << 10
	if cap(b.bytes) >= chunkSize && len(b.bytes) > 0 && cap(b.bytes)-len(b.bytes) < max(size, least) {
		b.full, b.fullSize = append(b.full, b.bytes), b.fullSize+len(b.bytes)
		b.bytes = spareChunks.Get().(*[chunkSize]byte)[:0]
	}
}

// empty readies a batch for its next use, once the broker has confirmed it.
func (b *batch) empty() {
	for _, chunk := range b.full {
		if cap(chunk) <= 2*chunkSize { // and not stretched by a large value
			spareChunks.Put((*[chunkSize]byte)(chunk[:chunkSize]))
		}
	}
	if clear(b.messages); cap(b.bytes) > 4*batchSize {
		b.bytes = nil
	}
	*b = batch{messages: b.messages[:0], bytes: b.bytes[:0]}
}

// size counts what a message costs here and in a broker's client, which for a small record is most of it.
func (b *batch) size() int {
	const overhead = 384
	return b.fullSize + len(b.bytes) + overhead*len(b.messages)
}

// extent is how far a batch has been filled.
type extent struct {
	messages, letters int
	rows              int64
}

func (b *batch) extent() extent { return extent{len(b.messages), len(b.letters), b.rows} }

func (b *batch) truncate(to extent) {
	b.messages, b.letters, b.rows = b.messages[:to.messages], b.letters[:to.letters], to.rows
}

// keep takes b.bytes after an append, and returns what was appended.
func (b *batch) keep(grown []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	added := grown[len(b.bytes):]
	b.bytes = grown
	return added, nil
}
