import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.RowKind;

/**
 * Runs statements and then a query of one column in Flink, and prints the rows that the changelog leaves.
 * No key is involved, so a retraction cancels only a row that it equals in full.
 */
public class FlinkTable {
    public static void main(String[] args) {
        TableEnvironment flink = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        flink.getConfig().set("parallelism.default", "1").set("rest.bind-address", "127.0.0.1").set("jobmanager.bind-host", "127.0.0.1");
        for (int i = 0; i < args.length - 1; i++) {
            flink.executeSql(args[i]).print();
        }
        Map<String, Integer> counts = new TreeMap<>();
        flink.executeSql(args[args.length - 1]).collect().forEachRemaining(row -> {
            boolean adds = row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER;
            counts.merge((String) row.getField(0), adds ? 1 : -1, Integer::sum);
        });
        counts.forEach((row, count) -> {
            if (count != 0) {
                System.out.printf("> %d of %s%n", count, row);
            }
        });
        System.exit(0);
    }
}
