package rig

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
)

// replyTimeout turns a missing reply into a failure instead of a hang.
const replyTimeout = 30 * time.Second

// Conn carries frames: a 4-byte length, then one Packet.
type Conn struct {
	net.Conn
	frame []byte
}

// WriteFrame sends payload, whatever it holds, behind its length.
func (c *Conn) WriteFrame(payload []byte) error {
	_, err := c.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...))
	return err
}

// ReadFrame returns the next payload, which is valid until the next call.
func (c *Conn) ReadFrame() ([]byte, error) {
	if err := c.SetReadDeadline(time.Now().Add(replyTimeout)); err != nil {
		return nil, err
	}
	var length [4]byte
	if _, err := io.ReadFull(c, length[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(length[:]))
	c.frame = slices.Grow(c.frame[:0], size)[:size]
	_, err := io.ReadFull(c, c.frame)
	return c.frame, err
}

// Send writes one packet.
func (c *Conn) Send(kind canalpb.PacketType, body proto.Message) error {
	encoded, err := proto.Marshal(body)
	if err != nil {
		return err
	}
	payload, err := proto.Marshal(&canalpb.Packet{Type: &kind, Body: encoded})
	if err != nil {
		return err
	}
	return c.WriteFrame(payload)
}

// Receive reads one packet.
func (c *Conn) Receive() (*canalpb.Packet, error) {
	payload, err := c.ReadFrame()
	if err != nil {
		return nil, err
	}
	packet := new(canalpb.Packet)
	return packet, proto.Unmarshal(payload, packet)
}

// Expect reads one packet of the given kind into body. An ACK that holds an error gives a *Refusal.
func (c *Conn) Expect(kind canalpb.PacketType, body proto.Message) error {
	packet, err := c.Receive()
	if err != nil {
		return err
	}
	if packet.GetType() == canalpb.PacketType_ACK {
		var ack canalpb.Ack
		if err := proto.Unmarshal(packet.Body, &ack); err != nil {
			return err
		}
		if ack.GetErrorCode() > 0 {
			return &Refusal{Code: ack.GetErrorCode(), Message: ack.GetErrorMessage()}
		}
	}
	if packet.GetType() != kind {
		return fmt.Errorf("got a %s packet, want %s", packet.GetType(), kind)
	}
	return proto.Unmarshal(packet.Body, body)
}

// Refusal is an error that the server sent.
type Refusal struct {
	Code    int32
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprintf("error %d: %s", r.Code, r.Message) }
