import com.alibaba.otter.canal.client.CanalMessageDeserializer;
import com.alibaba.otter.canal.protocol.CanalEntry.*;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Prints what Canal's own deserializer finds in the files given, each the value of a Kafka record. */
public class ReadPackets {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            for (Entry entry : CanalMessageDeserializer.deserializer(Files.readAllBytes(Path.of(file))).getEntries()) {
                if (entry.getEntryType() != EntryType.ROWDATA) {
                    System.out.println("> " + entry.getEntryType());
                    continue;
                }
                RowChange change = RowChange.parseFrom(entry.getStoreValue());
                if (change.getIsDdl()) {
                    System.out.println("> " + change.getSql());
                }
                for (RowData row : change.getRowDatasList()) {
                    System.out.printf("> %s %s %s %s%n", change.getEventType(), entry.getHeader().getTableName(),
                        describe(row.getBeforeColumnsList()), describe(row.getAfterColumnsList()));
                }
            }
        }
    }

    static List<String> describe(List<Column> columns) {
        return columns.stream().map(c -> c.getName() + "=" + (c.getIsNull() ? null : c.getValue())).toList();
    }
}
