package raw

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/canal-server/canal-server/internal/change"
)

const (
	payloadHeaderEnd   = 0
	payloadCompression = 2

	compressionZstd = 0
	compressionNone = 255

	// keptBuffer is the largest buffer that is kept for the next event.
	keptBuffer = 1 << 20
	// maxWindow is what zstd's highest level uses. The decoder sets aside as much as a payload asks for.
	maxWindow = 128 << 20
)

// payload streams the events inside one of MySQL's compressed transactions, which may be far larger than memory.
type payload struct {
	events io.Reader // nil between payloads
	packed bytes.Reader
	zstd   *zstd.Decoder
	header [headerSize]byte
	body   bytes.Buffer
	limit  io.LimitedReader
}

func (p *payload) open() bool { return p.events != nil }

func (p *payload) start(e *Event) (err error) {
	f := fields{rest: e.Body}
	compression := compressionNone
	for field := f.packed(); field != payloadHeaderEnd; field = f.packed() {
		value := fields{rest: f.packedBytes()}
		if field == payloadCompression {
			compression = value.packed()
		}
	}
	p.packed.Reset(f.rest)
	switch {
	case f.short || (compression != compressionNone && compression != compressionZstd):
		return e.malformed()
	case compression == compressionNone:
		p.events = &p.packed
		return nil
	case p.zstd == nil:
		// With a concurrency of one it starts no goroutine, and so needs no closing.
		if p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err != nil {
			return err
		}
	}
	p.events = p.zstd
	return p.zstd.Reset(&p.packed)
}

// next replaces e, which is the payload or an event from it, with the following inner event.
func (p *payload) next(e *Event) (found bool, err error) {
	if p.body.Reset(); p.body.Cap() > keptBuffer {
		p.body = bytes.Buffer{}
	}
	_, err = io.ReadFull(p.events, p.header[:])
	if errors.Is(err, io.EOF) {
		p.events = nil
		p.packed.Reset(nil)
		return false, nil
	}
	if err == nil {
		p.limit = io.LimitedReader{R: p.events, N: int64(eventSize(p.header[:])) - headerSize}
		if _, err = p.body.ReadFrom(&p.limit); err == nil && p.limit.N != 0 {
			err = io.ErrUnexpectedEOF
		}
	}
	if err != nil {
		return false, change.Haltf("unpack the compressed transaction at %s: %w", e.Position(), err)
	}
	*e = Event{Log: e.Log, Offset: e.Offset, Length: e.Length, Body: p.body.Bytes(), writer: e.writer}
	e.setHeader(p.header[:])
	return true, nil
}
