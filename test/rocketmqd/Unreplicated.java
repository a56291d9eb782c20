import org.apache.rocketmq.store.ha.DefaultHAService;

/** Keeps the port for replicas shut, since the broker can only open it on every interface. */
public class Unreplicated extends DefaultHAService {
    @Override
    public void start() {
        groupTransferService.start();
    }
}
