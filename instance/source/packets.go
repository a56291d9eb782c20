package source

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	packetHeaderSize = 4
	readBufferSize   = 128 << 10
	keptLargeSize    = 4 << 20
)

// packets cuts a dump's bytes into events without copying them. go-mysql's reader copies each twice,
// which for small transactions costs as much as all the rest of our work.
type packets struct {
	socket  net.Conn
	timeout time.Duration
	meter   *Meter
	// asError turns the server's error packet into an error.
	asError func([]byte) error

	buffer []byte
	unread []byte // the part of buffer that has been received and not handed out
	// large is kept for the next event that outgrows buffer, until the source is quiet.
	large    []byte
	sequence byte
}

// Next returns the next event.
func (p *packets) Next() ([]byte, error) {
	payload, err := p.payload()
	switch {
	case err != nil:
		return nil, err
	case len(payload) == 0:
		return nil, errors.New("the source sent an empty packet")
	case payload[0] == mysql.OK_HEADER:
		return payload[1:], nil
	case payload[0] == mysql.EOF_HEADER:
		return nil, errDumpEnded
	}
	return nil, p.asError(payload)
}

// Ready reports whether a whole packet has been received.
func (p *packets) Ready() bool {
	return len(p.unread) >= packetHeaderSize && len(p.unread)-packetHeaderSize >= packetSize(p.unread)
}

func packetSize(header []byte) int { return int(header[0]) | int(header[1])<<8 | int(header[2])<<16 }

func (p *packets) payload() ([]byte, error) {
	size, err := p.header()
	if err != nil {
		return nil, err
	}
	if size <= len(p.buffer) {
		return p.take(size)
	}
	return p.largePayload(size)
}

func (p *packets) header() (size int, err error) {
	header, err := p.take(packetHeaderSize)
	if err != nil {
		return 0, err
	}
	if p.sequence++; header[3] != p.sequence {
		return 0, fmt.Errorf("the source sent packet %d in place of %d", header[3], p.sequence)
	}
	return packetSize(header), nil
}

// largePayload reads an event that outgrows the buffer into memory of its own. One of 16 MiB or more spans packets.
func (p *packets) largePayload(size int) ([]byte, error) {
	const eventSizeAt = 1 + 9
	if err := p.fill(eventSizeAt + 4); err != nil {
		return nil, err
	}
	length := 1 + int(min(mysql.FixedLengthInt(p.unread[eventSizeAt:eventSizeAt+4]), maxEventSize))
	payload := slices.Grow(p.large[:0], length)[:length]
	if length <= keptLargeSize {
		p.large = payload
	}
	for rest := payload; ; {
		if size > len(rest) {
			return nil, errors.New("the source sent an event longer than its header says")
		}
		buffered := copy(rest[:size], p.unread)
		p.unread = p.unread[buffered:]
		if _, err := io.ReadFull(p, rest[buffered:size]); err != nil {
			return nil, err
		}
		if rest = rest[size:]; size < mysql.MaxPayloadLen {
			return payload[:len(payload)-len(rest)], nil
		}
		var err error
		if size, err = p.header(); err != nil {
			return nil, err
		}
	}
}

// maxEventSize is MySQL's own limit, with room for the event's header.
const maxEventSize = 1<<30 + 1<<20

func (p *packets) take(size int) ([]byte, error) {
	if len(p.unread) < size {
		if err := p.fill(size); err != nil {
			return nil, err
		}
	}
	taken := p.unread[:size:size]
	p.unread = p.unread[size:]
	return taken, nil
}

func (p *packets) fill(size int) error {
	kept := copy(p.buffer, p.unread)
	received, err := io.ReadAtLeast(p, p.buffer[kept:], size-kept)
	p.unread = p.buffer[:kept+received]
	return err
}

// Read reads the socket. Heartbeats arrive well within the timeout, so silence means a dead link.
func (p *packets) Read(into []byte) (int, error) {
	now := time.Now()
	if err := p.socket.SetReadDeadline(now.Add(p.timeout)); err != nil {
		return 0, err
	}
	p.meter.Wait(now)
	n, err := p.socket.Read(into)
	if p.meter.Bytes.Add(int64(n)); err != nil || !isHeartbeat(into[:n]) {
		p.meter.Resume()
	} else {
		p.large = nil
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the source has been silent for %s, heartbeats included", p.timeout)
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("the source closed the connection")
	}
	return n, err
}

// isHeartbeat reports whether bytes are one heartbeat, which does not end an idle spell.
func isHeartbeat(received []byte) bool {
	const typeAt, heartbeat = packetHeaderSize + 1 + 4, 27
	return len(received) > typeAt && len(received) == packetHeaderSize+packetSize(received) && received[typeAt] == heartbeat
}
