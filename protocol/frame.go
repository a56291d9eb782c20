// Package protocol reads and writes the frames of Canal's client protocol: a 4-byte length, then a Packet.
// Its subpackages are the formats of the changes themselves.
package protocol

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
)

const lengthSize = 4

// NoBatch is the id of an empty batch.
const NoBatch = -1

// ReadPacket reads one frame of at most limit bytes. It returns io.EOF only between frames.
func ReadPacket(r io.Reader, limit int) (*canalpb.Packet, error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > int64(limit) {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d; is this a Canal client?", size, limit)
	}
	payload, err := io.ReadAll(io.LimitReader(r, size)) // grows with what arrives, not with what is announced
	if int64(len(payload)) < size {
		return nil, fmt.Errorf("a frame is cut short: %v", cmp.Or(err, io.EOF)) //nolint:errorlint // must not pass for a clean end
	}
	packet := new(canalpb.Packet)
	return packet, proto.Unmarshal(payload, packet)
}

// Field numbers of Packet, and of the messages that the server sends in it.
const (
	packetVersion = 2
	packetType    = 3
	packetBody    = 5

	handshakeSeeds  = 2
	ackErrorCode    = 1
	ackErrorMessage = 2
	messagesBatchID = 1
)

func appendNumber(dst []byte, field protowire.Number, n int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), uint64(n))
}

func appendBytes(dst []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), value)
}

// appendPacket appends a packet whose body goes on for more bytes, which the caller adds.
func appendPacket(dst []byte, kind canalpb.PacketType, body []byte, more int) []byte {
	dst = appendNumber(appendNumber(dst, packetVersion, 1), packetType, int64(kind))
	if len(body)+more == 0 {
		return dst
	}
	dst = protowire.AppendVarint(protowire.AppendTag(dst, packetBody, protowire.BytesType), uint64(len(body)+more))
	return append(dst, body...)
}

func frame(kind canalpb.PacketType, body []byte, more int) []byte {
	dst := appendPacket(make([]byte, lengthSize, 32+len(body)), kind, body, more)
	binary.BigEndian.PutUint32(dst, uint32(len(dst)-lengthSize+more))
	return dst
}

// Handshake is the server's first frame.
func Handshake(seed []byte) []byte {
	return frame(canalpb.PacketType_HANDSHAKE, appendBytes(nil, handshakeSeeds, seed), 0)
}

// Success is the reply to a login, subscribe or unsubscribe that worked.
func Success() []byte { return frame(canalpb.PacketType_ACK, nil, 0) }

// Failure is an error reply.
func Failure(code int, message string) []byte {
	text := bytes.ToValidUTF8([]byte(message), []byte("?"))
	return frame(canalpb.PacketType_ACK, appendBytes(appendNumber(nil, ackErrorCode, int64(code)), ackErrorMessage, text), 0)
}

// BatchHead is the part of a get's reply that goes before size bytes of entries.
func BatchHead(id int64, size int) []byte {
	return frame(canalpb.PacketType_MESSAGES, appendNumber(nil, messagesBatchID, id), size)
}

// AppendPacketHead is BatchHead without the frame's length, as a message queue carries it.
func AppendPacketHead(dst []byte, id int64, size int) []byte {
	return append(dst, BatchHead(id, size)[lengthSize:]...)
}
