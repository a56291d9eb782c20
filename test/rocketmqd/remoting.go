package rocketmqd

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// Codes of requests, and of replies.
const (
	pull, saveTopic, configure, register, findRoute = 11, 17, 25, 103, 105
	success, unsupported, noTopic, nothingFound     = 0, 3, 17, 19
)

// command is a request or a reply in RocketMQ's protocol.
type command struct {
	Code   int               `json:"code"`
	Opaque int               `json:"opaque"`
	Flag   int               `json:"flag"`
	Remark string            `json:"remark,omitempty"`
	Fields map[string]string `json:"extFields"`
	body   []byte
}

func (c command) write(to io.Writer) error {
	header, err := json.Marshal(c)
	if err != nil {
		return err
	}
	sizes := binary.BigEndian.AppendUint32(nil, uint32(4+len(header)+len(c.body)))
	_, err = to.Write(slices.Concat(binary.BigEndian.AppendUint32(sizes, uint32(len(header))), header, c.body))
	return err
}

func readCommand(from io.Reader) (c command, err error) {
	var sizes struct{ Frame, Header uint32 }
	if err := binary.Read(from, binary.BigEndian, &sizes); err != nil {
		return c, err
	}
	frame := make([]byte, sizes.Frame-4)
	if _, err := io.ReadFull(from, frame); err != nil {
		return c, err
	}
	c.body = frame[sizes.Header:]
	return c, json.Unmarshal(frame[:sizes.Header], &c)
}

// call signs a request and sends it to the broker.
func (b *Broker) call(request command, accepted ...int) (reply command, err error) {
	conn, err := net.Dial("tcp", b.addr)
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	defer time.AfterFunc(time.Minute, func() { conn.Close() }).Stop()
	request.Fields["AccessKey"] = AccessKey
	signature := hmac.New(sha1.New, []byte(SecretKey))
	for _, name := range slices.Sorted(maps.Keys(request.Fields)) {
		signature.Write([]byte(request.Fields[name]))
	}
	signature.Write(request.body)
	request.Fields["Signature"] = base64.StdEncoding.EncodeToString(signature.Sum(nil))
	if err := request.write(conn); err != nil {
		return reply, err
	}
	if reply, err = readCommand(conn); err == nil && !slices.Contains(accepted, reply.Code) {
		err = fmt.Errorf("the broker answers request %d with code %d: %s", request.Code, reply.Code, reply.Remark)
	}
	return reply, err
}

// Read returns some of a queue's messages from an offset on, or none if there are none yet.
func (b *Broker) Read(topic string, queue, offset int) ([]*primitive.MessageExt, error) {
	const hasSubscription = "4"
	reply, err := b.call(command{Code: pull, Fields: map[string]string{
		"consumerGroup": "reader", "topic": topic, "queueId": strconv.Itoa(queue), "queueOffset": strconv.Itoa(offset), "maxMsgNums": "1000",
		"sysFlag": hasSubscription, "subscription": "*", "subVersion": "0", "commitOffset": "0", "suspendTimeoutMillis": "0",
	}}, success, noTopic, nothingFound)
	return primitive.DecodeMessage(reply.body), err
}

// Set changes a line of broker.conf while the broker runs.
func (b *Broker) Set(setting string) error {
	_, err := b.call(command{Code: configure, Fields: map[string]string{}, body: []byte(setting)}, success)
	return err
}

// SetQueues creates a topic, or changes how many of its queues are writable. The name server hears of it a moment later.
func (b *Broker) SetQueues(topic string, writable int) error {
	const readAndWrite = "6"
	_, err := b.call(command{Code: saveTopic, Fields: map[string]string{
		"topic": topic, "defaultTopic": "TBW102", "readQueueNums": "8", "writeQueueNums": strconv.Itoa(writable),
		"perm": readAndWrite, "topicFilterType": "SINGLE_TAG", "order": "false",
	}}, success)
	return err
}
