// Goclient is the usual consumer loop on canal-go. Its arguments are host, port,
// user and password. It reports on lines that start with "> ".
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/withlin/canal-go/client"
	"github.com/withlin/canal-go/protocol/entry"
	"google.golang.org/protobuf/proto"
)

func main() {
	port, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for {
		// A canal-go connector that has once subscribed never dials again.
		connector := client.NewSimpleCanalConnector(os.Args[1], port, os.Args[3], os.Args[4], "example", 60_000, 3_600_000)
		fmt.Println("reconnecting after", consume(connector))
		connector.DisConnection()
		time.Sleep(100 * time.Millisecond)
	}
}

// rolledBack is set once the first batch has been given back unread.
var rolledBack bool

func consume(connector *client.SimpleCanalConnector) error {
	if err := connector.Connect(); err != nil {
		return err
	}
	if err := connector.Subscribe(`shop\..*`); err != nil {
		return err
	}
	if err := connector.RollBack(0); err != nil {
		return err
	}
	fmt.Println("> subscribed")
	for printed := false; ; {
		message, err := connector.GetWithOutAck(1000, nil, nil)
		if err != nil {
			return err
		}
		if message.Id != -1 && !rolledBack {
			if err := connector.RollBack(message.Id); err != nil {
				return err
			}
			rolledBack = true
			fmt.Println("> rolled back")
			continue
		}
		for i := range message.Entries {
			if e := &message.Entries[i]; e.GetEntryType() == entry.EntryType_ROWDATA {
				printChange(e)
				printed = true
			}
		}
		if err := connector.Ack(message.Id); err != nil {
			return err
		}
		if message.Id == -1 {
			if printed {
				fmt.Println("> acked")
			}
			printed = false
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func printChange(e *entry.Entry) {
	var change entry.RowChange
	if err := proto.Unmarshal(e.GetStoreValue(), &change); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("> %s %s.%s isDdl=%t sql=%s\n",
		change.GetEventType(), e.GetHeader().GetSchemaName(), e.GetHeader().GetTableName(), change.GetIsDdl(), change.GetSql())
	for _, row := range change.GetRowDatas() {
		for _, c := range row.GetAfterColumns() {
			fmt.Printf("> index=%d sqlType=%d name=%s isKey=%t updated=%t isNull=%t value=%s mysqlType=%s\n", c.GetIndex(),
				c.GetSqlType(), c.GetName(), c.GetIsKey(), c.GetUpdated(), c.GetIsNull(), c.GetValue(), c.GetMysqlType())
		}
	}
}
