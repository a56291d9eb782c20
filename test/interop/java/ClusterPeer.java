import com.alibaba.otter.canal.common.zookeeper.ZkClientx;
import com.alibaba.otter.canal.common.zookeeper.running.ServerRunningData;
import com.alibaba.otter.canal.common.zookeeper.running.ServerRunningListener;
import com.alibaba.otter.canal.common.zookeeper.running.ServerRunningMonitor;
import com.alibaba.otter.canal.meta.ZooKeeperMetaManager;
import com.alibaba.otter.canal.protocol.ClientIdentity;
import com.alibaba.otter.canal.protocol.position.LogPosition;

/**
 * The ZooKeeper side of a Canal server, on Canal's own election and cursor classes. Once active, it reports the cursor
 * and moves it. Arguments: ZooKeeper's address, the address to announce, and the offset to move the cursor to.
 */
public class ClusterPeer {
    public static void main(String[] args) throws Exception {
        ZkClientx zookeeper = ZkClientx.getZkClient(args[0]);
        ServerRunningData self = new ServerRunningData();
        self.setAddress(args[1]);
        ServerRunningMonitor election = new ServerRunningMonitor(self);
        election.setDestination("example");
        election.setZkClient(zookeeper);
        election.setListener(new ServerRunningListener() {
            public void processStart() {}
            public void processStop() {}
            public void processActiveEnter() {}
            public void processActiveExit() {}
        });
        election.start();
        Runtime.getRuntime().addShutdownHook(new Thread(election::stop));
        System.out.println("> active=" + election.check());
        election.waitForActive();

        ZooKeeperMetaManager meta = new ZooKeeperMetaManager();
        meta.setZkClientx(zookeeper);
        meta.start();
        for (ClientIdentity client : meta.listAllSubscribeInfo("example")) {
            LogPosition cursor = (LogPosition) meta.getCursor(client);
            String found = cursor.getPostion().getJournalName() + ":" + cursor.getPostion().getPosition();
            cursor.getPostion().setPosition(Long.parseLong(args[2]));
            meta.updateCursor(client, cursor);
            System.out.printf("> client=%d filter=%s cursor=%s%n", client.getClientId(), client.getFilter(), found);
        }
        Thread.sleep(Long.MAX_VALUE);
    }
}
