import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.JoinWindows;

/** The benchmark's join, with the defaults of Kafka Streams. The arguments are a broker, a state directory and the topic for results. */
public class StreamsJoin {
    @SuppressWarnings("deprecation") // the window that ksqlDB asks for without GRACE PERIOD
    public static void main(String[] args) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream("employee")
            .join(builder.<String, String>stream("salary"),
                (name, money) -> "{\"NAME\":\"" + name + "\",\"MONEY\":" + money + "}", JoinWindows.of(Duration.ofMinutes(60)))
            .to(args[2]);
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "bench");
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, args[0]);
        settings.put(StreamsConfig.STATE_DIR_CONFIG, args[1]);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.setStateListener((state, former) -> System.out.println("> " + state));
        streams.start();
    }
}
