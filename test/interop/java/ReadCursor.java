import com.alibaba.otter.canal.meta.FileMixedMetaManager;
import com.alibaba.otter.canal.protocol.ClientIdentity;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.protocol.position.LogPosition;

/** Prints what Canal's own reader finds in example/meta.dat under the directory given. */
public class ReadCursor {
    public static void main(String[] args) {
        FileMixedMetaManager meta = new FileMixedMetaManager();
        meta.setDataDir(args[0]);
        meta.start();
        for (ClientIdentity client : meta.listAllSubscribeInfo("example")) {
            LogPosition cursor = (LogPosition) meta.getCursor(client);
            EntryPosition at = cursor.getPostion();
            System.out.printf("> client=%d filter=%s source=%s:%d%n", client.getClientId(), client.getFilter(),
                cursor.getIdentity().getSourceAddress().getAddress().getHostAddress(), cursor.getIdentity().getSourceAddress().getPort());
            System.out.printf("> %s:%d serverId=%d timestamp=%d%n", at.getJournalName(), at.getPosition(), at.getServerId(), at.getTimestamp());
        }
        System.exit(0); // stop() would write the file
    }
}
