package rig

import (
	"crypto/sha1"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	canalpb "github.com/canal-server/canal-server/proto"
)

// Waits with a special meaning for Get.
const (
	NoWait      = -time.Millisecond
	WaitForever = time.Duration(0)
)

// EmptyBatch is the id of a batch that holds nothing.
const EmptyBatch = -1

// Client makes the requests of Canal's stock clients.
type Client struct {
	Conn
	Destination string
	ID          string
	Seed        []byte // from the handshake
}

// Batch is the reply to a get.
type Batch struct {
	ID      int64
	Entries []Entry
}

// Dial connects as client 1001 and reads the handshake.
func Dial(addr, destination string) (*Client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return Greet(conn, destination)
}

// Greet is Dial on a connection that is already open.
func Greet(conn net.Conn, destination string) (*Client, error) {
	c := &Client{Conn: Conn{Conn: conn}, Destination: destination, ID: "1001"}
	var handshake canalpb.Handshake
	if err := c.Expect(canalpb.PacketType_HANDSHAKE, &handshake); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c.Seed = handshake.Seeds
	return c, nil
}

// StoredPassword is the form of a password that canal.passwd holds.
func StoredPassword(password string) string {
	once := sha1.Sum([]byte(password))
	return fmt.Sprintf("%X", sha1.Sum(once[:]))
}

// Token proves knowledge of password to the server that sent seed.
func Token(password string, seed []byte) []byte {
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	token := sha1.Sum(slices.Concat(seed, twice[:]))
	subtle.XORBytes(token[:], token[:], once[:])
	return hex.AppendEncode(nil, token[:])
}

func (c *Client) Login(user, password string) error {
	return c.call(canalpb.PacketType_CLIENTAUTHENTICATION, &canalpb.ClientAuth{Username: &user, Password: Token(password, c.Seed)})
}

func (c *Client) Subscribe(filter string) error {
	return c.call(canalpb.PacketType_SUBSCRIPTION, &canalpb.Sub{Destination: &c.Destination, ClientId: &c.ID, Filter: &filter})
}

func (c *Client) Unsubscribe() error {
	return c.call(canalpb.PacketType_UNSUBSCRIPTION, &canalpb.Unsub{Destination: &c.Destination, ClientId: &c.ID})
}

func (c *Client) call(kind canalpb.PacketType, request proto.Message) error {
	if err := c.Send(kind, request); err != nil {
		return err
	}
	return c.Expect(canalpb.PacketType_ACK, new(canalpb.Ack))
}

// Get waits up to wait for a full batch, then returns what there is.
func (c *Client) Get(size int32, wait time.Duration) (Batch, error) {
	if err := c.SendGet(size, wait); err != nil {
		return Batch{}, err
	}
	var messages canalpb.Messages
	if err := c.Expect(canalpb.PacketType_MESSAGES, &messages); err != nil {
		return Batch{}, err
	}
	return DecodeBatch(&messages)
}

// SendGet asks for a batch and leaves the reply unread.
func (c *Client) SendGet(size int32, wait time.Duration) error {
	const milliseconds = 2
	return c.Send(canalpb.PacketType_GET, &canalpb.Get{
		Destination: &c.Destination, ClientId: &c.ID, FetchSize: &size,
		Timeout: new(wait.Milliseconds()), Unit: new(int32(milliseconds)),
	})
}

// Ack has no reply.
func (c *Client) Ack(batch int64) error {
	return c.Send(canalpb.PacketType_CLIENTACK, &canalpb.ClientAck{Destination: &c.Destination, ClientId: &c.ID, BatchId: &batch})
}

// Rollback has no reply. Batch 0 means all of them.
func (c *Client) Rollback(batch int64) error {
	return c.Send(canalpb.PacketType_CLIENTROLLBACK, &canalpb.ClientRollback{Destination: &c.Destination, ClientId: &c.ID, BatchId: &batch})
}

// Collect gets and acks batches until enough accepts all their entries. On an
// error it still returns what arrived.
func (c *Client) Collect(enough func([]Entry) bool) ([]Entry, error) {
	var entries []Entry
	for deadline := time.Now().Add(replyTimeout); !enough(entries); {
		if time.Now().After(deadline) {
			return entries, fmt.Errorf("nothing more arrived within %s", replyTimeout)
		}
		batch, err := c.Get(1000, 10*time.Millisecond)
		if err != nil {
			return entries, err
		}
		if batch.ID == EmptyBatch {
			continue
		}
		entries, deadline = append(entries, batch.Entries...), time.Now().Add(replyTimeout)
		if err := c.Ack(batch.ID); err != nil {
			return entries, err
		}
	}
	return entries, nil
}
