import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * Runs joins in Kafka Streams and prints their results. The arguments are a broker, a state directory, a topic, and then each
 * join as "name firstTable step...", where a step is "table,left,before,after,grace,cell" and a grace of -1 means none is given.
 *
 * The topic has one partition, so every step sees the rows in the order in which they were written. A row is "table,id,k,j",
 * and its record's key is k. A step joins that to the given cell of what the earlier steps made. The last record is "end".
 */
public class StreamsJoins {
    private static final String END = "end", PADDING = ",,,";

    public static void main(String[] args) throws InterruptedException {
        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> rows = builder.stream(args[2]);
        CountDownLatch running = new CountDownLatch(args.length - 3);
        for (int i = 3; i < args.length; i++) {
            String[] words = args[i].split(" ");
            joinAll(rows, words).process(() -> new Processor<String, String, Void, Void>() {
                @Override
                public void process(Record<String, String> result) {
                    if (result.value().equals(END)) {
                        running.countDown();
                    } else if (result.value().startsWith(words[1] + ",")) {
                        System.out.println("> " + words[0] + " " + result.timestamp() + " " + result.value());
                    }
                }
            });
        }
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "_" + args[2]);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, args[0]);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, args[1]);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
        new KafkaStreams(builder.build(), settings).start();
        Runtime.getRuntime().halt(running.await(2, TimeUnit.MINUTES) ? 0 : 1);
    }

    /** The rows that a step does not read travel on beside its results, so that their order survives a change of key. */
    private static KStream<String, String> joinAll(KStream<String, String> rows, String[] words) {
        String first = words[1] + ",";
        for (int i = 2; i < words.length; i++) {
            String[] step = words[i].split(",");
            String added = step[0] + ",";
            if (i > 2) {
                int cell = Integer.parseInt(step[5]);
                rows = rows.selectKey((key, row) -> row.startsWith(first) ? cellOf(row, cell) : key).repartition();
            }
            KStream<String, String> left = rows.filter((key, row) -> row.startsWith(first)), right = rows.filter((key, row) -> row.startsWith(added));
            StreamJoined<String, String, String> stores = StreamJoined.<String, String, String>with(null, null, null).withLoggingDisabled();
            KStream<String, String> joined = Boolean.parseBoolean(step[1])
                ? left.leftJoin(right, StreamsJoins::concatenate, window(step), stores)
                : left.join(right, StreamsJoins::concatenate, window(step), stores);
            rows = joined.merge(rows.filter((key, row) -> !row.startsWith(first) && !row.startsWith(added)));
        }
        return rows;
    }

    private static String concatenate(String left, String right) {
        return left + "," + (right == null ? PADDING : right);
    }

    private static String cellOf(String row, int cell) {
        String text = row.split(",", -1)[cell];
        return text.isEmpty() ? null : text;
    }

    /** Without GRACE PERIOD, ksqlDB asks for the older kind of window, which pads at once. */
    @SuppressWarnings("deprecation")
    private static JoinWindows window(String[] step) {
        Duration before = millis(step[2]), grace = millis(step[4]);
        return (grace.isNegative() ? JoinWindows.of(before) : JoinWindows.ofTimeDifferenceAndGrace(before, grace)).after(millis(step[3]));
    }

    private static Duration millis(String text) {
        return Duration.ofMillis(Long.parseLong(text));
    }
}
