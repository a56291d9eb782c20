import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/** Runs a connector for each argument, which lists its properties, and reports its records with and without schemas. */
public class Debezium {
    public static void main(String[] args) {
        for (String list : args) {
            Properties properties = new Properties();
            for (String property : list.split(" ")) {
                String[] parts = property.split("=", 2);
                properties.setProperty(parts[0], parts[1]);
            }
            new Thread(DebeziumEngine.create(Connect.class).using(properties)
                .using((success, message, error) -> { System.out.println(message); if (error != null) error.printStackTrace(); System.exit(1); })
                .notifying(event -> report(event.value())).build()).start();
        }
    }

    static synchronized void report(SourceRecord record) {
        if (record.topic().startsWith("__debezium-heartbeat")) {
            System.out.println("streaming " + record.topic());
            return;
        }
        for (boolean schemas : new boolean[] {true, false}) {
            String line = "record " + schemas + "\t" + record.topic() + "\t" + json(record.keySchema(), record.key(), schemas)
                + "\t" + json(record.valueSchema(), record.value(), schemas);
            for (Header header : record.headers()) {
                if (header.key().endsWith("key")) line += "\t" + header.key() + "=" + json(header.schema(), header.value(), false);
            }
            System.out.println(line);
        }
    }

    static String json(Schema schema, Object value, boolean schemas) {
        if (value == null) return "";
        JsonConverter converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", schemas), false);
        return new String(converter.fromConnectData("", schema, value), StandardCharsets.UTF_8);
    }
}
