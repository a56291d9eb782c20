import com.alibaba.otter.canal.client.CanalConnector;
import com.alibaba.otter.canal.client.CanalConnectors;
import com.alibaba.otter.canal.protocol.CanalEntry;
import com.alibaba.otter.canal.protocol.Message;
import com.alibaba.otter.canal.protocol.exception.CanalClientException;
import java.io.PrintStream;
import java.net.InetSocketAddress;

/** The usual consumer loop. Arguments: host, port, user, password. It reports on lines that start with "> ". */
public class Consumer {
    static PrintStream out;
    /** Set once the first batch has been given back unread. */
    static boolean rolledBack;

    public static void main(String[] args) throws Exception {
        out = new PrintStream(System.out, true, "UTF-8");
        InetSocketAddress address = new InetSocketAddress(args[0], Integer.parseInt(args[1]));
        CanalConnector connector = CanalConnectors.newSingleConnector(address, "example", args[2], args[3]);
        while (true) {
            try {
                consume(connector);
            } catch (CanalClientException e) {
                out.println("reconnecting after " + e);
                connector.disconnect();
                Thread.sleep(100);
            }
        }
    }

    static void consume(CanalConnector connector) throws Exception {
        connector.connect();
        connector.subscribe("shop\\..*");
        connector.rollback();
        out.println("> subscribed");
        boolean printed = false;
        while (true) {
            Message message = connector.getWithoutAck(1000);
            if (message.getId() != -1 && !rolledBack) {
                connector.rollback(message.getId());
                rolledBack = true;
                out.println("> rolled back");
                continue;
            }
            for (CanalEntry.Entry entry : message.getEntries()) {
                if (entry.getEntryType() == CanalEntry.EntryType.ROWDATA) {
                    print(entry.getHeader(), CanalEntry.RowChange.parseFrom(entry.getStoreValue()));
                    printed = true;
                }
            }
            connector.ack(message.getId());
            if (message.getId() == -1) {
                if (printed) {
                    out.println("> acked");
                }
                printed = false;
                Thread.sleep(20);
            }
        }
    }

    static void print(CanalEntry.Header header, CanalEntry.RowChange change) {
        out.printf("> %s %s.%s isDdl=%b sql=%s%n",
            change.getEventType(), header.getSchemaName(), header.getTableName(), change.getIsDdl(), change.getSql());
        for (CanalEntry.RowData row : change.getRowDatasList()) {
            for (CanalEntry.Column c : row.getAfterColumnsList()) {
                out.printf("> index=%d sqlType=%d name=%s isKey=%b updated=%b isNull=%b value=%s mysqlType=%s%n", c.getIndex(),
                    c.getSqlType(), c.getName(), c.getIsKey(), c.getUpdated(), c.getIsNull(), c.getValue(), c.getMysqlType());
            }
        }
    }
}
