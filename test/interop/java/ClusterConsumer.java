import com.alibaba.otter.canal.client.CanalConnector;
import com.alibaba.otter.canal.client.CanalConnectors;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.Message;

/** Consumes through the cluster connector, which reconnects by itself. Its argument is ZooKeeper's address. */
public class ClusterConsumer {
    public static void main(String[] args) throws Exception {
        CanalConnector connector = CanalConnectors.newClusterConnector(args[0], "example", "", "");
        connector.connect();
        connector.subscribe("shop\\.t");
        System.out.println("> subscribed");
        for (;; Thread.sleep(20)) {
            Message message = connector.getWithoutAck(1000);
            for (CanalEntry.Entry entry : message.getEntries()) {
                if (entry.getEntryType() == CanalEntry.EntryType.ROWDATA) {
                    CanalEntry.RowData row = CanalEntry.RowChange.parseFrom(entry.getStoreValue()).getRowDatas(0);
                    System.out.println("> " + entry.getHeader().getTableName() + " " + row.getAfterColumns(0).getValue());
                }
            }
            connector.ack(message.getId());
        }
    }
}
