// Cluster consumes through canal-go's cluster connector, which reconnects by itself.
// Its argument is ZooKeeper's address. It reports on lines that start with "> ".
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/withlin/canal-go/client"
	"github.com/withlin/canal-go/protocol/entry"
	"google.golang.org/protobuf/proto"
)

func main() {
	node, err := client.NewCanalClusterNode("example", os.Args[1:], 5*time.Second)
	must(err)
	connector, err := client.NewClusterCanalConnector(node, "", "", "example", 60_000, 3_600_000)
	must(err)
	must(connector.Connect())
	must(connector.Subscribe(`shop\.t`))
	fmt.Println("> subscribed")
	for ; ; time.Sleep(20 * time.Millisecond) {
		message, err := connector.GetWithOutAck(1000, nil, nil)
		must(err)
		for i := range message.Entries {
			if e := &message.Entries[i]; e.GetEntryType() == entry.EntryType_ROWDATA {
				var change entry.RowChange
				must(proto.Unmarshal(e.GetStoreValue(), &change))
				fmt.Println(">", e.GetHeader().GetTableName(), change.GetRowDatas()[0].GetAfterColumns()[0].GetValue())
			}
		}
		must(connector.Ack(message.Id))
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
