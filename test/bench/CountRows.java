import com.alibaba.otter.canal.client.CanalConnector;
import com.alibaba.otter.canal.client.CanalConnectors;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.Message;
import java.net.InetSocketAddress;

/** Parses each row, and prints how many each batch had. Arguments: host, port. */
public class CountRows {
    public static void main(String[] args) throws Exception {
        CanalConnector connector = CanalConnectors.newSingleConnector(new InetSocketAddress(args[0], Integer.parseInt(args[1])), "example", "", "");
        connector.connect();
        connector.subscribe();
        while (true) {
            Message message = connector.getWithoutAck(1000, 10L, java.util.concurrent.TimeUnit.MILLISECONDS);
            int rows = 0;
            for (CanalEntry.Entry entry : message.getEntries()) {
                if (entry.getEntryType() == CanalEntry.EntryType.ROWDATA) {
                    rows += CanalEntry.RowChange.parseFrom(entry.getStoreValue()).getRowDatasCount();
                }
            }
            connector.ack(message.getId());
            System.out.println(rows);
        }
    }
}
