//go:build interop

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/rpc"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/canal-server/canal-server/test/rig"
)

// consumerEnv makes the test binary a client that can be killed. It holds a consumerPlan in JSON.
const consumerEnv = "CANAL_TEST_CONSUMER"

type consumerPlan struct {
	Checkers string
	// Servers lists for each destination the addresses that may serve it.
	Servers map[string][]string
}

func TestMain(m *testing.M) {
	if text := os.Getenv(consumerEnv); text != "" {
		log.Fatal(runConsumer(text))
	}
	m.Run()
}

func runConsumer(text string) error {
	var plan consumerPlan
	if err := json.Unmarshal([]byte(text), &plan); err != nil {
		return err
	}
	checkers, err := rpc.Dial("tcp", plan.Checkers)
	if err != nil {
		return err
	}
	for destination, servers := range plan.Servers {
		go func() {
			for i := 0; ; i++ {
				_ = consume(servers[i%len(servers)], destination, checkers) // a server that never serves shows as loss
				time.Sleep(20 * time.Millisecond)
			}
		}()
	}
	select {}
}

// consume acks a batch only once it has been checked.
func consume(server, destination string, checkers *rpc.Client) error {
	const patience = time.Second
	conn, err := net.Dial("tcp", server)
	if err != nil {
		return err
	}
	defer conn.Close()
	silence := time.AfterFunc(patience, func() { conn.Close() })
	defer silence.Stop()
	client, err := rig.Greet(conn, destination)
	if err != nil {
		return err
	}
	for err = errors.Join(client.Login("", ""), client.Subscribe("")); err == nil; silence.Reset(patience) {
		var batch rig.Batch
		if batch, err = client.Get(64, 20*time.Millisecond); err != nil || batch.ID == rig.EmptyBatch {
			continue
		}
		if err = checkers.Call("Checkers.Add", Delivery{destination, rowsOf(batch)}, new(bool)); err == nil {
			err = client.Ack(batch.ID)
		}
	}
	return err
}

func rowsOf(batch rig.Batch) (rows []Row) {
	for _, entry := range batch.Entries {
		for _, data := range entry.Change.GetRowDatas() {
			row := Row{}
			for _, column := range data.AfterColumns {
				row[column.GetName()] = column.GetValue()
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Checkers holds a checker for each destination.
type Checkers map[string]*Checker

// Delivery is a batch on its way from the client's process to its checker.
type Delivery struct {
	Destination string
	Rows        []Row
}

// Add has the form that net/rpc needs.
func (c Checkers) Add(d Delivery, _ *bool) error {
	c[d.Destination].Add(d.Rows...)
	return nil
}

// serve takes one client at a time, so that the last batch of a killed one comes before the first of the next.
func (c Checkers) serve(listener net.Listener) error {
	server := rpc.NewServer()
	err := server.Register(c)
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			server.ServeConn(conn)
		}
	}
	return err
}

// addRecord takes a flat message from the topic that is named after its destination or subscription.
func (c Checkers) addRecord(record *kgo.Record) {
	var message struct{ Data []Row }
	if err := json.Unmarshal(record.Value, &message); err != nil {
		message.Data = []Row{{"unreadable": fmt.Sprint(err)}}
	}
	c[strings.Replace(record.Topic, "_", "@", 1)].Add(message.Data...)
}

func isKafka(destination string) bool { return strings.Contains(destination, "kafka") }
